import itertools
import json

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx.data import Dataset, Features, undirected
from gnnx.data.expressive import BREC_CATEGORIES
from gnnx.expressiveness import expressiveness, trained
from gnnx.expressiveness.config import resolve
from gnnx.expressiveness.graphs import colour_classes, relabelled
from gnnx.expressiveness.untrained import Trial, tally

RING = nx.cycle_graph(6)
TRIANGLES = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
ROOK = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
SHRIKHANDE = nx.Graph(
    ((x, y), ((x + dx) % 4, (y + dy) % 4))
    for x, y in np.ndindex(4, 4)
    for dx, dy in ((0, 1), (1, 0), (1, 1))
)


def packed(name, graphs, features=None):
    sizes = np.array([len(graph) for graph in graphs])
    edges = np.array(nx.disjoint_union_all(graphs).edges, np.int64).reshape(-1, 2)
    return Dataset(name, "graph", "acc", *undirected(*edges.T, sizes.sum())[:2], sizes, features)


def unpacked(dataset):
    union = nx.Graph(zip(dataset.src.tolist(), dataset.dst.tolist(), strict=True))
    union.add_nodes_from(
        (node, {"id": row[0]}) for node, row in enumerate(dataset.node_features.values)
    )
    parts = np.split(np.arange(dataset.num_nodes), dataset.graph_sizes.cumsum()[:-1])
    return [union.subgraph(part.tolist()) for part in parts]


def separated(graphs, **options):
    trial = Trial(packed("some", graphs), seed=0)
    counts = trial.of_network(resolve({"layers": 3} | options), lambda _: None)
    assert counts["control"] == 0
    return counts["separated"]


def test_relabelling_keeps_each_graph_and_its_features():
    graphs = [nx.lollipop_graph(4, 5), nx.empty_graph(1), nx.path_graph(7)]
    data = packed("some", graphs, Features(np.arange(17)[:, None], (17,)))
    copies = relabelled(data, np.array([2, 0, 1, 0]), np.random.default_rng(0))
    for copy, index in zip(unpacked(copies), [2, 0, 1, 0], strict=True):
        restored = nx.relabel_nodes(copy, dict(copy.nodes("id")))
        original = unpacked(data)[index]
        assert set(restored) == set(original)
        assert set(map(frozenset, restored.edges)) == set(map(frozenset, original.edges))
    ids = copies.node_features.values[:, 0]
    assert (ids[7:16] != ids[17:]).any()


@settings(max_examples=20)
@given(seed=st.integers(0, 999), edges=st.integers(4, 9))
@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_wl_classes_are_those_of_networkx(seed, edges):
    graphs = [nx.gnm_random_graph(6, edges, seed=seed + i) for i in range(8)] + [RING, TRIANGLES]
    hashes = [nx.weisfeiler_lehman_graph_hash(graph, iterations=12) for graph in graphs]
    classes = colour_classes(packed("some", graphs))
    for a, b in itertools.combinations(range(10), 2):
        assert (classes[a] == classes[b]) == (hashes[a] == hashes[b])


def test_wl_reads_node_features():
    labels = Features(np.array([[0], [0], [1], [0], [1], [0], [1], [0], [0]]), (2,))
    first, middle, last = colour_classes(packed("some", [nx.path_graph(3)] * 3, labels))
    assert first == last != middle


@pytest.mark.parametrize(
    "options, rings, strongly_regular",
    [
        ({"model": "gin"}, 0, 0),
        ({"model": "gat"}, 0, 0),
        ({"model": "gin", "encodings": "walks"}, 1, 0),
        ({"model": "idgnn-fast"}, 1, 0),
        ({"model": "idgnn"}, 1, 0),
        ({"model": "graphsnn"}, 1, 1),
        ({"model": "idgnn-plus"}, 1, 1),
        ({"model": "pgnn"}, 0, 0),
    ],
)
def test_each_model_tells_apart_what_it_can(options, rings, strongly_regular):
    assert separated([RING, TRIANGLES], **options) == rings
    assert separated([ROOK, SHRIKHANDE], **options) == strongly_regular


def test_all_pairs_are_counted_but_isomorphic_ones():
    assert separated([RING, TRIANGLES, RING, ROOK, RING]) == 10 - 3


def test_the_control_has_no_say_in_the_threshold():
    trial = Trial(packed("exp", [RING] * 4), seed=0)
    first = np.array([[0.0], [0.09], [0.0], [0.11]])
    counts = trial.count(np.vstack([first, first + 0.001, first + 5 * (first > 0.1)]))
    assert counts == {"separated": 1, "pairs": 2, "threshold": pytest.approx(0.1), "control": 1}


def test_brec_is_counted_by_category():
    counts = tally("brec", np.arange(400) % 2 | (np.array(BREC_CATEGORIES) == "CFI") > 0)
    found = {name: tuple(each.values()) for name, each in counts["categories"].items()}
    assert found == {
        "Basic": (30, 60),
        "Regular": (70, 140),
        "Extension": (50, 100),
        "CFI": (100, 100),
    }
    assert counts["separated"] == 250 and counts["missed"][:2] == [0, 2]


def test_one_noisy_category_hides_no_pair_of_another():
    trial = Trial(packed("brec", [RING]), seed=0)
    first = np.tile([[0.0], [1.0]], (400, 1))
    noise = np.where(np.repeat(BREC_CATEGORIES, 2) == "Regular", 0.1, 1e-9)[:, None]
    counts = trial.count(np.vstack([first, first + noise, first]))
    assert (counts["separated"], counts["threshold"]) == (260, pytest.approx(10))
    assert counts["categories"]["CFI"]["threshold"] == pytest.approx(1e-7)


def test_a_run_on_csl_writes_every_model_side_by_side(tmp_path):
    state = torch.get_rng_state()
    run = expressiveness("CSL", out=tmp_path, show_progress=False, width=4, cycle_length=3)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["model"], result["separated"], result["pairs"]) == ("idgnn-plus", 45, 45)
    counts = {name: each["separated"] for name, each in result["comparison"].items()}
    assert [counts[name] for name in ("1-WL", "gcn", "sage", "gat", "gin")] == [0] * 5
    assert counts["gin + walks"] == counts["gin + returns"] == 45
    assert counts["gin + cycles"] == 9  # one skip has triangles
    assert not any(each["control"] for each in result["comparison"].values())
    assert "45 of 45" in run.summary() and torch.equal(state, torch.get_rng_state())
    with pytest.raises(FileExistsError):
        expressiveness("csl", out=tmp_path)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"dataset": "cora"}, "expressiveness set"),
        ({"epochs": 3}, "epochs has no effect"),
        ({"model": "wl-svm"}, "SVM"),
        ({"model": "gin", "backbone": "gcn"}, "layer of its own"),
        ({"protocol": "brec"}, "--dataset brec"),
        ({"dataset": "brec", "protocol": "brec", "model": "pgnn"}, "Anchors"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        expressiveness(**{"dataset": "csl"} | options, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_authors_evaluator_separates_only_what_differs(monkeypatch):
    evaluator = pytest.importorskip("brec.evaluator")
    tailed = [nx.disjoint_union(each, nx.lollipop_graph(4, 5)) for each in (RING, TRIANGLES)]
    graphs = [*tailed, tailed[0], tailed[0], *[nx.empty_graph(1)] * 796]

    def first_two_pairs(*bounds):
        return range(*bounds) if len(bounds) == 1 else range(bounds[0], 2)

    monkeypatch.setattr(evaluator, "range", first_two_pairs, raising=False)
    monkeypatch.setattr(evaluator, "EPOCH", 2)
    options = resolve({"protocol": "brec", "layers": 2})
    counts = trained.run_protocol(packed("some", graphs), options, lambda _: None)
    assert counts == {"separated": 1, "pairs": 2, "threshold": 72.34, "control": 0}
