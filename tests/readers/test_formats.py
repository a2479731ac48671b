import gzip
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from gnnx_kernels import read_graph
from tests.readers.helpers import named_edges, write

BANNER = "%%MatrixMarket matrix coordinate"
ONE_WAY = {(1, 2), (2, 3)}
BOTH_WAYS = {(1, 2), (2, 1), (2, 3), (3, 2)}


@pytest.mark.parametrize(
    ("name", "content", "edges"),
    [
        ("g.gr", "c a path\np tw 5 2\n1 2\nc between\n\n2 3\n", BOTH_WAYS),
        ("g.GR", "c roads\r\np sp 5 2\r\nc arcs\r\na 1 2 70\r\na 2 3 0\r\n", ONE_WAY),
        ("g.col", "p edge 5 4\nn 1 9\ne 1 2\ne 2 3\n", BOTH_WAYS),
        ("g.txt", "p ocr 2 3 2\n1 2\n2 3", BOTH_WAYS),
        ("g.gr", "p tw 5 0\n", set()),
        ("g.mtx", f"{BANNER} pattern symmetric\n% a path\n5 5 2\n2 1\n3 2\n", BOTH_WAYS),
        ("g.mtx", f"{BANNER} real general\r\n5 5 3\r\n1 2 0.5\r\n2 3 -1\r\n4 5 0\r\n", ONE_WAY),
        ("g.txt", f"\n{BANNER[1:]} pattern general\n5 5 2\n1 2\n2 3", ONE_WAY),
        ("g.mtx", f"{BANNER} pattern general\n5 5 0\n", set()),
    ],
)
def test_declared_nodes_are_kept_and_numbered_from_one(tmp_path, name, content, edges):
    graph = read_graph(write(tmp_path, content, name), directed=True)
    assert graph.node_ids.tolist() == [1, 2, 3, 4, 5]
    assert named_edges(graph) == edges


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.gr", "c\np tw 3 2\n1 2\nc\n2 4\n", "line 5: '2 4' is not an edge"),
        ("g.gr", "p tw 3 2\n0 1\n1 2\n", "line 2: '0 1' is not an edge"),
        ("g.gr", "p sp 3 2\na 1 2 5\na 2\n", "line 3: 'a 2' is not an edge"),
        ("g.gr", "c\np tw 3 2\n1 2\n", "line 2: it declares 2 edges, but the file has 1"),
        ("g.gr", "1 2\n2 3\n", "problem line"),
        ("g.gr", "p tw 99999999999 0\n", "declares 99,999,999,999 nodes"),
        ("g.mtx", f"{BANNER} pattern general\n% c\n3 3 2\n1 2\n2 4\n", "line 5: "),
        ("g.mtx", f"{BANNER} pattern general\n3 3 2\n1 2\n", "not valid Matrix Market"),
        ("g.mtx", f"{BANNER} pattern general\n3 3 99999999999\n1 2\n", "99,999,999,999 entries"),
        ("g.mtx", f"{BANNER} pattern general\n2 3 1\n1 2\n", "`bipartite=True`"),
        ("g.mtx", "3 3 1\n1 2\n", "line 1: Matrix Market starts with"),
        ("g.g6", "Bw\n\nD?\n", "line 3: 'D\\?' is not a whole graph6"),
        ("g.g6", "Bw\n1 2\n", "line 2: "),
        ("g.g6", "~~~~~~~~\n", "line 1: "),
        ("g.g6", "\n", "no graphs"),
        ("g.npz", "1 2\n", "not a sparse matrix"),
        ("g.xlsx", "PK", "save it as CSV"),
        ("g.net", '*Vertices 3\n1 "a"\n*Edges\n1 2\n', "Pajek"),
        ("g.gml", "graph [\n]\n", "NetworkX"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_graph(write(tmp_path, content, name))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file"):
        read_graph(tmp_path / "edges.txt")
    with pytest.raises(IsADirectoryError, match="folder"):
        read_graph(tmp_path)


def test_options_of_edge_lists_are_not_ignored_elsewhere(tmp_path):
    with pytest.raises(ValueError, match="DIMACS"):
        read_graph(write(tmp_path, "p tw 2 1\n1 2\n"), columns=(1, 0))


def test_dense_and_rectangular_matrix_market(tmp_path):
    path = tmp_path / "g.mtx"
    scipy.io.mmwrite(path, np.array([[0, 1, 0], [0, 0, 2]]))
    graph = read_graph(path, directed=True, bipartite=True)
    assert graph.num_nodes == 5
    assert named_edges(graph) == {("left:1", "right:2"), ("left:2", "right:3")}


MATRIX = scipy.sparse.csr_array(([1.0, 2.0, 0.0], ([1, 2, 3], [2, 3, 4])), shape=(6, 6))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_scipy_npz(tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "g.npz", MATRIX.asformat(layout))
    graph = read_graph(tmp_path / "g.npz", directed=True)
    assert graph.node_ids.tolist() == list(range(6))
    assert named_edges(graph) == ONE_WAY


@pytest.mark.parametrize("prefix", ["adj_", "adj_matrix."])
def test_npz_of_an_attributed_graph_is_read_without_its_pickles(tmp_path, prefix):
    arrays = {
        prefix + name: getattr(MATRIX, name) for name in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "g.npz", **arrays, names=np.array({0: "a"}, dtype=object))
    assert named_edges(read_graph(tmp_path / "g.npz", directed=True)) == ONE_WAY


@pytest.mark.parametrize(
    "change",
    [
        {"indices": np.array([2, 3, 10**6])},
        {"indptr": np.array([0, 9000, 1, 2, 3, 3, 3])},
        {"data": np.array([{}, {}, {}], dtype=object)},
        {"format": "nonesuch"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_malformed_npz_is_refused(tmp_path, change):
    arrays = {name: getattr(MATRIX, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "g.npz", **{"format": "csr", **arrays, **change})
    with pytest.raises(ValueError, match="not a sparse matrix"):
        read_graph(tmp_path / "g.npz")


def test_graph6_gives_the_disjoint_union(tmp_path):
    graphs = [nx.gnp_random_graph(n, 0.3, seed=n) for n in (1, 5, 70, 0, 2, 8, 5, 62, 63)]
    content = b"".join(nx.to_graph6_bytes(graph, header=i == 0) for i, graph in enumerate(graphs))
    union = read_graph(write(tmp_path, gzip.compress(content), "g.g6.gz"))
    assert union.graph_sizes.tolist() == [len(graph) for graph in graphs]
    assert named_edges(union) == set(map(frozenset, nx.disjoint_union_all(graphs).edges))
    assert read_graph(write(tmp_path, "Bw", "one.g6")).graph_sizes is None


def test_a_tu_edge_file_takes_its_graphs_from_the_indicator(tmp_path):
    path = write(tmp_path, "1, 2\n2, 1\n4, 5\n5, 4\n", "SET_A.txt")
    write(tmp_path, "1\n1\n1\n2\n2\n3\n", "SET_graph_indicator.txt")
    graph = read_graph(path)
    assert graph.graph_sizes.tolist() == [3, 2, 1]
    assert named_edges(graph) == {frozenset({1, 2}), frozenset({4, 5})}
    write(tmp_path, "1\n1\n1\n2\n", "SET_graph_indicator.txt")
    with pytest.raises(ValueError, match="does not agree with SET_graph_indicator"):
        read_graph(path)


def test_an_ogb_edge_file_does_not_merge_its_graphs(tmp_path):
    path = write(tmp_path, gzip.compress(b"0,1\n1,2\n0,1\n"), "edge.csv.gz")
    write(tmp_path, gzip.compress(b"3\n1\n2\n"), "num-node-list.csv.gz")
    write(tmp_path, gzip.compress(b"2\n0\n1\n"), "num-edge-list.csv.gz")
    graph = read_graph(path, directed=True)
    assert graph.graph_sizes.tolist() == [3, 1, 2]
    assert named_edges(graph) == {(0, 1), (1, 2), (4, 5)}
    write(tmp_path, gzip.compress(b"1\n0\n2\n"), "num-edge-list.csv.gz")
    with pytest.raises(ValueError, match="does not agree"):
        read_graph(path)


def test_a_file_of_integers_is_read_without_the_libraries_that_are_slow_to_import(tmp_path):
    check = (
        "import sys, gnnx_kernels as gk; assert gk.read_graph(sys.argv[1]).num_edges == 2; "
        "assert not {'pandas', 'torch', 'dgl', 'gnnx', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check, write(tmp_path, "1 2\n2 3\n")], check=True)
