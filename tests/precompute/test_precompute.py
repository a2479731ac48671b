import json
import subprocess
import sys
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import gnnx_kernels as gk
from gnnx.cli import main
from gnnx.data import load_structure
from gnnx.precompute import precompute

# A triangle with a tail, and a separate edge.
EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (4, 5)]
IDS = {
    "from zero": [0, 1, 2, 3, 4, 5],
    "sparse": [7, 9000000000, 12, 3, 500, 40],
    "text": ["007", "7", "NA", "Zoë", "b", "a"],
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def gnnx(monkeypatch, capsys):
    """Run the command line, and return its exit status and all that it printed."""

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["gnnx", "precompute", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def write_edges(tmp_path, ids=IDS["from zero"]):
    rows = "".join(f"{ids[u]},{ids[v]}\n" for u, v in EDGES)
    (tmp_path / "edges.csv").write_text(f"source,target\n{rows}", encoding="utf-8")
    return nx.relabel_nodes(nx.Graph(EDGES), dict(enumerate(ids)))


def load(path="out.npz"):
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize(
    ("kernel", "first", "last"),
    [
        ("walks", [0, 2, 2], [0, 1, 0]),
        ("returns", [0, 5 / 12, 1 / 6], [0, 1, 0]),
        ("cycles", [1], [0]),
    ],
)
def test_rows_follow_the_files_own_ids(tmp_path, gnnx, ids, kernel, first, last):
    write_edges(tmp_path, ids)
    assert gnnx(f"edges.csv --kernel {kernel} --length 3 --out out.npz")[0] == 0
    saved = load()
    by_id = dict(zip(saved["node_ids"].tolist(), saved[kernel].tolist(), strict=True))
    assert sorted(by_id) == sorted(ids)
    assert by_id[ids[0]] == pytest.approx(first)
    assert by_id[ids[5]] == pytest.approx(last)
    assert saved["format"] == 1
    assert json.loads(saved["settings"].item())["length"] == 3


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_nearest_holds_the_files_own_ids(tmp_path, ids):
    graph = write_edges(tmp_path, ids)
    precompute("edges.csv", "anchors", "out.npz")
    precompute("edges.csv", "anchors", "rows.npz", rows=True)
    saved, rows = load(), load("rows.npz")["nearest_row"]
    reached = saved["distance"] >= 0
    assert not reached.all()
    assert set(saved["nearest"][~reached].tolist()) == {"" if isinstance(ids[0], str) else -1}
    assert np.array_equal(saved["node_ids"][rows[reached]], saved["nearest"][reached])
    for row, column in np.argwhere(reached):
        ends = saved["node_ids"][row].item(), saved["nearest"][row, column].item()
        assert nx.shortest_path_length(graph, *ends) == saved["distance"][row, column]


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_coefficients_name_their_edges_by_the_files_own_ids(tmp_path, gnnx, ids):
    graph = write_edges(tmp_path, ids)
    assert gnnx("edges.csv --kernel coefficients --no-normalize --lam 2 --out out.npz")[0] == 0
    saved = load()
    edges = zip(saved["src"].tolist(), saved["dst"].tolist(), strict=True)
    weights = dict(zip(edges, saved["coefficients"].tolist(), strict=True))
    assert set(weights) == set(graph.to_directed().edges)
    # edges / (nodes * (nodes - 1)) * nodes^lam of the overlap: a triangle, and a lone edge
    assert weights[ids[0], ids[1]] == pytest.approx(3 / 6 * 3**2)
    assert weights[ids[5], ids[4]] == pytest.approx(1 / 2 * 2**2)


def test_options_reach_the_reader_and_the_kernel(tmp_path, gnnx):
    (tmp_path / "e.txt").write_text("junk 1 2\nx:p:q\n9:a:b\n9:b:c\n9:c:a\n")
    options = "--skip-lines 1 --separator : --header --columns p,2 --directed --threads 1"
    assert gnnx(f"e.txt --kernel WALKS --length 3 {options} --out out.npz")[0] == 0
    assert load()["walks"].tolist() == [[0, 0, 1]] * 3


def test_anchors_repeat_unless_the_seed_changes(tmp_path):
    (tmp_path / "path.txt").write_text("".join(f"{i} {i + 1}\n" for i in range(99)))
    for out, seed in (("a.npz", None), ("b.npz", None), ("c.npz", 1)):
        precompute("path.txt", "anchors", out, seed=seed, max_hops=2)
    a, b, c = (load(f"{name}.npz")["distance"] for name in "abc")
    assert (a.shape, a.min(), a.max()) == ((100, 36), -1, 2)
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_each_graph_of_a_file_draws_its_own_anchors(tmp_path):
    (tmp_path / "two.g6").write_bytes(nx.to_graph6_bytes(nx.cycle_graph(9), header=False) * 2)
    precompute("two.g6", "anchors", "out.npz")
    saved = load()
    assert saved["graph_sizes"].tolist() == [9, 9]
    assert np.array_equal(saved["nearest"][:9] + 9, saved["nearest"][9:])


@pytest.mark.parametrize(("leaves", "columns"), [(3, 4), (100, 3)])
def test_cycles_stop_at_five_nodes_on_a_graph_with_hubs(tmp_path, leaves, columns):
    (tmp_path / "star.txt").write_text("".join(f"0 {i + 1}\n" for i in range(leaves)))
    assert precompute("star.txt", "cycles", "out.npz")["cycles"] == (leaves + 1, columns)


def test_a_data_set_by_name(gnnx):
    assert gnnx("rings --kernel walks --length 2 --out out.npz")[0] == 0
    src, _, sizes = load_structure("rings")
    saved = load()
    assert np.array_equal(saved["graph_sizes"], sizes)
    assert np.array_equal(saved["walks"][:, 1], np.bincount(src, minlength=sizes.sum()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edges.csv --kernel walk --out out.npz", "did you mean 'walks'"),
        ("edges.csv --kernel walks --length -1 --out out.npz", "-1"),
        ("edges.csv --kernel anchors --length 3 --out out.npz", "no --length: it takes --copies"),
        ("edges.csv --kernel cycles --directed --out out.npz", "no --directed"),
        ("edges.csv --kernel walks --threads 0 --out out.npz", "threads"),
        ("edges.csv --kernel walks --columns source --out out.npz", "--columns 0,1"),
        ("edge.csv --kernel walks --out out.npz", "no file edge.csv"),
        ("bad.txt --kernel walks --out out.npz", "bad.txt, line 3"),
        ("vague.txt --kernel walks --out out.npz", "--header or --no-header"),
        ("rings --kernel walks --header --out out.npz", "--header applies to a graph file"),
        ("nonesuch --kernel walks --out out.npz", "Unknown data set"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_old_result(tmp_path, gnnx, arguments, message):
    write_edges(tmp_path)
    (tmp_path / "bad.txt").write_text("1 2\n\n3\n4 5\n")
    (tmp_path / "vague.txt").write_text("Ann Bo\nCy Di\n")
    (tmp_path / "out.npz").write_text("old")
    status, printed = gnnx(arguments)
    assert (status, printed.count("\n")) == (1, 1)
    assert message in printed
    assert [path.read_text() for path in tmp_path.glob("*.npz")] == ["old"]


@pytest.mark.parametrize("out", ["graph.npz", "link.npz", "hard.npz", "no/out.npz", ".", "out.csv"])
def test_a_bad_output_is_refused_before_the_work(tmp_path, monkeypatch, out):
    source = tmp_path / "graph.npz"
    scipy.sparse.save_npz(source, scipy.sparse.csr_array(np.ones((3, 3))))
    (tmp_path / "link.npz").symlink_to(source)
    (tmp_path / "hard.npz").hardlink_to(source)
    monkeypatch.setattr(gk, "read_graph", Mock(side_effect=AssertionError("the work began")))
    with pytest.raises((ValueError, OSError)):
        precompute("graph.npz", "walks", out)
    assert scipy.sparse.load_npz(source).nnz == 9


def test_a_data_set_does_not_replace_an_archive_that_may_be_its_own():
    np.savez("raw.npz", edge_index=np.arange(3))
    with pytest.raises(ValueError, match="not an earlier result"):
        precompute("rings", "walks", "raw.npz")
    for length in (2, 3):
        precompute("rings", "walks", "out.npz", length=length)
    assert load()["walks"].shape[1] == 3


def test_a_terminal_shows_progress_and_torch_is_never_imported(tmp_path, monkeypatch):
    write_edges(tmp_path)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    script = (
        "import sys; from gnnx.precompute import precompute; import gnnx.cli; "
        "precompute('edges.csv', 'walks', 'out.npz', progress=True); "
        "assert not {'torch', 'dgl'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"100%" in done.stderr
