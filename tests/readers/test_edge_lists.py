import bz2
import gzip
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx_kernels import read_graph
from tests.readers.helpers import named_edges, write

NUMBERS = {(1, 2), (2, 3), (3, 1), (3, 40)}
NUMBER_FILES = {
    "spaces": "1 2\n2 3\n3 1\n3 40\n",
    "aligned": "  1   2\n  2   3\n\n  3   1  \n   \n  3  40",
    "aligned with tabs": "1\t\t2\n2\t\t3\n3\t1\n3\t40\n",
    "tabs and spaces": "1\t2\n2 3\n3\t1\n3 40\n",
    "comma and space": "1, 2\n2, 3\n3, 1\n3, 40\n",
    "bars": "1|2\n2|3\n3|1\n3|40\n",
    "arrows": "1 -> 2\n2 -> 3\n3 -> 1\n3 -> 40\n",
    "old mac": "1,2\r2,3\r3,1\r3,40\r",
    "snap": "# A graph\r\n# Nodes: 4 Edges: 4\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n2\t3\r\n3\t1\r\n"
    "3\t40\r\n",
    "konect": "% asym positive\n% 4 40 40\n1 2 1 1200000000\n2 3 1\n3 1 5 1200000007\n3 40 1\n",
    "comments throughout": "1,2 # first\n#1,7\n2,3\n  % aside\n3,1 #x\n3,40\n# end",
    "commented header": "# weight source target\n9 1 2\n9 2 3\n9 3 1\n9 3 40\n",
    "snap header, reversed": "ToNodeId\t# FromNodeId\n2\t1\n3\t2\n1\t3\n40\t3\n",
    "numbered rows": "#,source,target\n1,1,2\n2,2,3\n3,3,1\n4,3,40\n",
    "networkx": "1 2 {}\n2 3 {'weight': 2, 'x': 1}\n3 1 {'weight': 1}\n3 40 {}\n",
    "some weights": "1 2\n2 3 7\n3 1 0.5\n3 40\n",
    "any header": "left,right\n1,2\n2,3\n3,1\n3,40\n",
    "header of several words": "Source Node Target Node\n1 2\n2 3\n3 1\n3 40\n",
    "header with another separator": "source,target\n1 2\n2 3\n3 1\n3 40\n",
    "named last": "Weight;TARGET ;Source\n0,5;2;1\n1,5;3;2\n2;1;3\n1;40;3\n",
    "numbered names": "weight,node1,node2\n5,1,2\n5,2,3\n5,3,1\n5,3,40\n",
    "names with a stem": "to_stop,from_stop\n2,1\n3,2\n1,3\n40,3\n",
    "attributes first": "id,date,buyer,seller\n0,2024-01-02,1,2\n1,2024-01-03,2,3\n"
    "2,2024-01-04,3,1\n3,2024-01-05,3,40\n",
    "from and to are dates": "buyer,seller,from,to\n1,2,2024-01-02,2024-02-02\n"
    "2,3,2024-01-02,\n3,1,2024-01-02,\n3,40,2024-01-02,\n",
    "pandas index": ",u,v\n0,1,2\n1,2,3\n2,3,1\n3,3,40\n",
    "pandas index without names": ",0,1\n0,1,2\n1,2,3\n2,3,1\n3,3,40\n",
    "title": "Road network, 2024\n\n1 2\n2 3\n3 1\n3 40\n",
    "underlined title": "Edge list\n=========\n1 2\n2 3\n// aside\n3 1\n3 40\n",
    "title and header": "Roads\nleft right\n1 2\n2 3\n3 1\n3 40\n",
    "spreadsheet": "\ufeffsep=;\r\n;Roads;;\r\n;;;\r\n;from;to;\r\n;-;-;\r\n;1;2;\r\n;2;3;\r\n"
    ";;;\r\n;3;1;\r\n;3;40;\r\n;;;\r\n",
    "export details": "Exported,2024\nBy,Ann\n\nfrom,to\n1,2\n2,3\n3,1\n3,40\n",
    "quoted": '"source","target","note"\n"1","2","a, b"\n"2","3","two\n# lines"\n"3","1",""\n'
    '"3","40","#1"\n',
    "joined files": "source,target\n1,2\n2,3\nsource,target\n3,1\n3,40\n",
    "markdown": "| from | to |\n|---|---|\n| 1 | 2 |\n| 2 | 3 |\n| 3 | 1 |\n| 3 | 40 |\n",
    "code fence": "```csv\n1,2\n2,3\n3,1\n3,40\n```\n",
    "floats": "1.0,2.0\n2,3.0\n3.000000e+00,1.000000e+00\n3,4e+01\n",
}

WORDS = {("Ann", "Bo"), ("Bo", "Cy"), ("Di", "Ed")}
WORD_FILES = {
    "no header": "Ann Bo\nBo Cy\nDi Ed\n",
    "weights": "Di,Ed,0.5\nAnn,Bo,1\nBo,Cy,2\n",
    "decimal commas": "Di Ed 0,5\nAnn Bo 1,5\nBo Cy 2,0\n",
    "semicolons and decimal commas": "Di;Ed;0,5\nAnn;Bo;1,5\nBo;Cy;2,0\n",
    "kinds": "Di,Ed,friend\nAnn,Bo,friend\nBo,Cy,foe\n",
    "networkx": "Di Ed {'a': 1, 'b': 2}\nAnn Bo {'a': 1, 'b': 2}\nBo Cy {}\n",
    "header": "source,target\nDi,Ed\nAnn,Bo\nBo,Cy\n",
    "usual words": "Person,Friend\nDi,Ed\nAnn,Bo\nBo,Cy\n",
    "numbered names": "node1\tnode2\nDi\tEd\nAnn\tBo\nBo\tCy\n",
    "two rows of names": "Who,,Tie\nperson_b,person_a,strength\nEd,Di,1\nBo,Ann,2\nCy,Bo,3\n",
    "title with a year": "Club, 2024\n\nV1,V2\nDi,Ed\nAnn,Bo\nBo,Cy\n",
    "a name above numbers": "host,guest,nights\nDi,Ed,1\nAnn,Bo,2\nBo,Cy,3\n",
    "commented header": "#source target\nDi Ed\nAnn Bo\nBo Cy\n",
    "title": "Who knows whom\n\nAnn Bo\nBo Cy\nDi Ed\n",
    "title of two words": "Friends network\nfrom to\nDi Ed\nAnn Bo\nBo Cy\n",
    "title with a comma": "Friends, 2024\n\nto;from\nEd;Di\nBo;Ann\nCy;Bo\n",
    "comments": "# who knows whom\nAnn Bo # since school\n% more\nBo Cy\nDi Ed\n",
    "padding": "from , to\n Di ,Ed\n,\nAnn, Bo \nBo\xa0,Cy\n",
}


@pytest.mark.parametrize("content", NUMBER_FILES.values(), ids=NUMBER_FILES)
def test_layouts_of_numbered_nodes(tmp_path, content):
    graph = read_graph(write(tmp_path, content), directed=True)
    assert graph.node_ids.tolist() == [1, 2, 3, 40]
    assert named_edges(graph) == NUMBERS


@pytest.mark.parametrize("content", WORD_FILES.values(), ids=WORD_FILES)
def test_layouts_of_named_nodes(tmp_path, content):
    graph = read_graph(write(tmp_path, content), directed=True)
    assert graph.node_ids.tolist() == ["Ann", "Bo", "Cy", "Di", "Ed"]
    assert named_edges(graph) == WORDS


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("7 9000000000\n9000000000 12\n", [7, 12, 9000000000]),
        ("007 7\n7 NA\n", ["007", "7", "NA"]),
        ("NA,7\n7,007\n", ["007", "7", "NA"]),
        ("7,NA\n007,7\n", ["007", "7", "NA"]),
        ("007,NA\n7,007\n", ["007", "7", "NA"]),
        ("source,target\n007,7\nNA,7\n", ["007", "7", "NA"]),
        ('"7","007"\n"7","8"\n', ["007", "7", "8"]),
        ("+49 49\n49 -3\n", ["+49", "-3", "49"]),
        ("-07 -7\n-7 1\n", ["-07", "-7", "1"]),
        ("-1 0\n0 1\n", [-1, 0, 1]),
        (f"{2**63 - 1} {-(2**63)}\n{2**53 + 1} {2**53}\n", [-(2**63), 2**53, 2**53 + 1, 2**63 - 1]),
        (f"{2**64 - 1} 1\n1 {2**70}\n", ["1", str(2**70), str(2**64 - 1)]),
        ("null,nan\nnan,None\nTrue,null\n", ["None", "True", "nan", "null"]),
        ("1.1 1.10\n1.10 1.2\n", ["1.1", "1.10", "1.2"]),
        ("10.0.0.1,10.0.0.2\n10.0.0.3,10.0.0.4\n", [f"10.0.0.{i}" for i in (1, 2, 3, 4)]),
        ("C#,F#\nF#,50%\n", ["50%", "C#", "F#"]),
        ('"New York" Boston\nBoston "San José"\n', ["Boston", "New York", "San José"]),
        ("Doe, J\tRoe, K\nRoe, K\tPoe, E\n", ["Doe, J", "Poe, E", "Roe, K"]),
        ("Doe, J;Roe, K\nRoe, K;Poe, E\n", ["Doe, J", "Poe, E", "Roe, K"]),
        ("New York,Boston\nBoston,San Jose\n", ["Boston", "New York", "San Jose"]),
        ("Ann,Bo\nBo\tJr,Ann\n", ["Ann", "Bo", "Bo\tJr"]),
        ("Zoe\u0308,Bo\nBo,Zo\xeb\n", ["Bo", "Zo\xeb"]),
        ("node1 node2\nnode3 node4\nnode2 node3\n", ["node1", "node2", "node3", "node4"]),
        ("n1 n2\nn3 n4\n", ["n1", "n2", "n3", "n4"]),
        ("p q 1 2\nq c 3 4\n", ["c", "p", "q"]),
        ("a b\nc d\n", ["a", "b", "c", "d"]),
        ("source target\nsource a\n", ["a", "source", "target"]),
        ("a b\n1 2\n2 b\n2 3\n3 4\n", ["1", "2", "3", "4", "a", "b"]),
        ("5 5\n1 2\n", [1, 2, 5]),
        ("a A\nA b\nA B\n", ["A", "B", "a", "b"]),
        ("ann Bo\nAnn Bo\n", ["Ann", "Bo", "ann"]),
    ],
)
def test_ids_are_kept(tmp_path, content, ids):
    assert read_graph(write(tmp_path, content)).node_ids.tolist() == ids


CHAIN = "".join(f"{i} {i + 1}\n" for i in range(1, 301))
CSV_CHAIN = CHAIN.replace(" ", ",")


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("# c\n\n1 2\n\n# c\n3\n4 5\n", 6, "lacks a source or a target"),
        ("Title\r\n\r\nfrom,to\r\n1,2\r\n,3\r\n", 5, "lacks a source or a target"),
        ("a,b\n1,2\n2,3\n3,\n", 4, "lacks a source or a target"),
        ('from,to,note\n1,2,"a\nb\nc"\n3,,x\n', 5, "lacks a source or a target"),
        ("1\t2\t5\n2\t\t5\n3\t4\t5\n", 2, "lacks a source or a target"),
        (CHAIN + "7\n", 301, "lacks a source or a target"),
        (CHAIN + "Total 300\n", 301, "'Total' is not a number"),
        (CHAIN + "3 x\n" + CHAIN, 301, "'x' is not a number"),
        ("1 2\n2 3.5\n", 2, "'3.5' is not a whole number"),
        ('1,2\n2,"1,500"\n', 2, "'1,500' is not a whole number"),
        ("1;2\n2;1.500\n", 2, "'1.500' is not a whole number"),
        ("1;2\n2;4.000\n", 2, "a thousand times"),
        ("1,2\n2,1.23457E+11\n", 2, "not a whole number"),
        ("0.5,1,2\n1.5,2,3\n", 1, "not a whole number"),
        ("1: 2\n2: 3\n", 1, "not a whole number"),
        ("1 2\n2,3\n3,4\n4,5\n", 1, "one cell"),
        ("(a, b)\n(b, c)\n(a, c)\n", 1, "half a pair of brackets"),
        ('1,2\n2,"3\n3,4\n', 2, "never closed"),
        ('from,to\na,"b\nb,c"\n', 2, "line break"),
        ("from,to\na,b\nDoe, J,b\n", 3, "3 cells where the table has 2"),
        ("from,to\n" + CSV_CHAIN + "4,1,500\n", 302, "3 cells where the table has 2"),
        ('from,to\n"Doe, J",a\nRoe, K,b\n', 3, "3 cells where the table has 2"),
        ("Boston Austin\nNew York Boston\nAustin Reno\n", 2, "more cells than other rows"),
        ("a b\nb c\n" * 100 + "New York b\n", 201, "3 cells where the table has 2"),
        ("1 2 3 4\n2 3\n3 4 5\n", 1, "adjacency list"),
        ("1,2\n#DIV/0!,3\n3,4\n", 2, "a spreadsheet's error"),
        ("Ann,0.5\nBo,2\n", 1, "looks like a weight"),
        ("Ann Bo\nBo Cy\nCy Ann\nANN Di\n", 4, "could be 'Ann' in another spelling"),
        ("5\n1 2\n2 3\n", 1, "skip_lines=1"),
        (b"from,to\na,b\nZo\xeb,b\n", 3, "not UTF-8"),
        (b"1 2\n2 3\0\n", 2, "NUL"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_row_is_named_with_its_line(tmp_path, content, line, cause):
    with pytest.raises(ValueError, match=rf"edges.txt, line {line}: .*{re.escape(cause)}"):
        read_graph(write(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "option", "edges"),
    [
        ("host,guest\nAnn,Bo\n", {"header": True}, {("Ann", "Bo")}),
        ("Ann,Bo\nCy,Di\n", {"header": False}, {("Ann", "Bo"), ("Cy", "Di")}),
        ("u v\np q\n", {"header": False}, {("u", "v"), ("p", "q")}),
        ("Survey of 2024\nAnn Bo 0.5\nBo Cy 2\n", {"skip_lines": 1}, {("Ann", "Bo"), ("Bo", "Cy")}),
        ("Club Members 2024\nAnn Bo 3\n", {"skip_lines": 1}, {("Ann", "Bo")}),
        ("week number 3\n\nann bo 3\n", {"skip_lines": 1}, {("ann", "bo")}),
        ("Graph 1\n1 2\n", {"header": True}, {(1, 2)}),
        (
            "4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n",
            {"skip_lines": 1},
            {(1, 2), (2, 3), (3, 4), (4, 1), (1, 3)},
        ),
        ("#a,#b\nc,#a\nc,d\n", {"comments": ""}, {("#a", "#b"), ("c", "#a"), ("c", "d")}),
        ("#a,b\nc,a\nc,d\n", {"comments": "#"}, {("c", "a"), ("c", "d")}),
        ("a,b\nb,Room # 5\n", {"comments": ""}, {("a", "b"), ("b", "Room # 5")}),
        ("a,b;c\nd,a;c\n", {"separator": ";"}, {("a,b", "c"), ("d,a", "c")}),
        ("userId,movieId\n1,1\n", {"bipartite": True}, {("left:1", "right:1")}),
        ("1:2\n2:3\n", {"separator": ":"}, {(1, 2), (2, 3)}),
        ("a knows b\nb likes c\n", {"columns": (0, 2)}, {("a", "b"), ("b", "c")}),
        ('"x" "y"\n"1" 5 6\n"2" 6 7\n', {"columns": (1, 2)}, {(5, 6), (6, 7)}),
        ("1 2\n2 2.5\n", {"text_ids": True}, {("1", "2"), ("2", "2.5")}),
        ("from,to\nZoë,Bo\n".encode("utf-16"), {"encoding": "utf-16"}, {("Zoë", "Bo")}),
    ],
    ids=lambda value: "" if isinstance(value, set) else str(value)[:30],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(
    tmp_path, content, option, edges
):
    path = write(tmp_path, content)
    with pytest.raises(ValueError, match=f"`{next(iter(option))}="):
        read_graph(path)
    assert named_edges(read_graph(path, directed=True, **option)) == edges


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no edges"),
        ("# nothing\n\n", "no edges"),
        ("source,target\n", "no edges"),
        ("person_a,person_b\n", "could be a header"),
        ("source,weight\n1,0.5\n", "does not name two columns"),
        ("1\n2\n3\n", "one cell"),
        ("0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        ("0,2,5\n2,0,3\n5,3,0\n", "adjacency matrix"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
        (",0,1,2\n0,0,1,1\n1,1,0,0\n2,1,0,0\n", "adjacency matrix"),
        ("1 2 3 4 5 6 7 8\n2 3 4 5 6 7 8 1\n", "two long rows"),
    ],
)
def test_what_is_no_edge_list_is_refused(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_graph(write(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "edges"),
    [("0,1\n0,1\n,\n1,2\n", {(0, 1), (1, 2)}), ("a,b\na,b\nb,c\n", {("a", "b"), ("b", "c")})],
)
def test_an_edge_that_reads_like_the_header_is_kept(tmp_path, content, edges):
    assert named_edges(read_graph(write(tmp_path, content), header=True, directed=True)) == edges


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    lines=st.lists(st.sampled_from(["1|2", "2|3", '"3"|"4"', "", "  ", "# note", " 4|1 "])),
    separator=st.sampled_from(",\t "),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_line_numbers_count_every_kind_of_line(tmp_path_factory, lines, separator, newline):
    content = newline.join(["# top", "from|to", "1|2", *lines, "5", "1|3"]).replace("|", separator)
    with pytest.raises(ValueError, match=f"line {len(lines) + 4}: '5' lacks"):
        read_graph(write(tmp_path_factory.getbasetemp(), content))


def test_columns_are_chosen_by_name_in_any_case(tmp_path):
    path = write(tmp_path, "Trips\nDriver,Pick Up,Drop Off\nAnn,x,y\nBo,y,z\n")
    graph = read_graph(path, directed=True, columns=("pick up", "DROP OFF"))
    assert named_edges(graph) == {("x", "y"), ("y", "z")}
    with pytest.raises(ValueError, match="no column 'fare'"):
        read_graph(path, columns=("driver", "fare"))


@pytest.mark.parametrize(
    "option",
    [
        {"columns": (0,)},
        {"columns": (0, 0)},
        {"columns": (0, -1)},
        {"columns": (0, 5)},
        {"columns": "ab"},
        {"separator": "::"},
        {"skip_lines": -1},
        {"skip_lines": 10**12},
        {"header": 0},
        {"encoding": "nonesuch"},
    ],
)
def test_bad_options_are_refused(tmp_path, option):
    with pytest.raises((ValueError, TypeError)):
        read_graph(write(tmp_path, "1 2\n2 3\n"), **option)


def test_the_two_sides_of_a_bipartite_file_stay_apart(tmp_path):
    expected = {("left:1", "right:1"), ("left:1", "right:2"), ("left:2", "right:1")}
    konect = write(tmp_path, "% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n", "out.ratings")
    assert named_edges(read_graph(konect, directed=True)) == expected
    plain = write(tmp_path, "1 1\n1 2\n2 1\n")
    assert named_edges(read_graph(plain, directed=True, bipartite=True)) == expected
    assert read_graph(konect, bipartite=False).node_ids.tolist() == [1, 2]


def test_a_file_that_says_it_is_undirected_goes_both_ways(tmp_path):
    path = write(tmp_path, "% sym unweighted\n1 2\n")
    assert named_edges(read_graph(path, directed=True)) == {(1, 2), (2, 1)}


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("XZ", lzma), ("bz2", bz2)])
def test_compressed_files_are_read_unless_cut_short(tmp_path, suffix, module):
    packed = module.compress(CHAIN.encode())
    assert read_graph(write(tmp_path, packed, f"edges.txt.{suffix}")).num_edges == 300
    with pytest.raises(ValueError, match="cut short"):
        read_graph(write(tmp_path, packed[:-20], f"edges.txt.{suffix}"))


@pytest.mark.parametrize(
    ("last_row", "last_id"),
    [("0,007", "007"), ("0,12.0", 12), ("0,-4", -4), ("0," + "9" * 60, "9" * 60)],
)
def test_a_late_row_of_a_long_file_counts_like_an_early_one(tmp_path, last_row, last_id):
    ends = np.random.default_rng(0).integers(0, 12, (140_000, 2))
    path = write(tmp_path, pd.DataFrame(ends).to_csv(index=False, header=False) + last_row)
    graph = read_graph(path, directed=True)
    kind = type(last_id)
    expected = {(kind(u), kind(v)) for u, v in np.unique(ends, axis=0).tolist() if u != v}
    assert named_edges(graph) == expected | {(kind(0), last_id)}


node_sets = st.one_of(
    st.lists(st.integers(-5, 10**12), min_size=2, max_size=6, unique=True),
    st.lists(st.from_regex(r"[A-Zé][a-z_]{2,5}[0-9]?", fullmatch=True), min_size=2, max_size=6),
)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    edges=node_sets.flatmap(
        lambda nodes: st.lists(st.tuples(*[st.sampled_from(nodes)] * 2), min_size=1, max_size=12)
    ),
    separator=st.sampled_from([",", ", ", ";", "\t", " ", "|"]),
    order=st.permutations(range(3)),
    top=st.sampled_from(["", "# a comment\n", "Some title for it\n\n"]),
    header=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    quote=st.sampled_from(["", '"']),
)
def test_any_table_gives_back_the_edges_that_were_written(
    tmp_path_factory, edges, separator, order, top, header, newline, quote
):
    rows = [("Source", "Target", "Weight")] * header + [(u, v, 0.5) for u, v in edges]
    columns = order if header else range(3)
    lines = [separator.join(f"{quote}{row[i]}{quote}" for i in columns) for row in rows]
    path = write(tmp_path_factory.getbasetemp(), top + newline.join(lines))
    graph = read_graph(path, directed=True)
    assert graph.node_ids.tolist() == sorted({node for edge in edges for node in edge})
    assert named_edges(graph) == {(u, v) for u, v in edges if u != v}
