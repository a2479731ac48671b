import copy
import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx.dgl_compat import dgl
from gnnx.ops import contrastive_loss
from gnnx.robust.contrastive import candidates as candidates_module
from gnnx.robust.contrastive.candidates import Candidates
from gnnx.robust.contrastive.groc import edge_gradients


def pairs_of(view):
    return {(u, v) for u, v in torch.stack(view.graph.edges(), 1).tolist() if u < v}


def listed(graph, anchors, hops):
    """The removals and insertions, by their definition."""
    near = {v: set(nx.ego_graph(graph, v, hops)) for v in anchors}
    region = set().union(*near.values())
    insertions = {(min(u, v), max(u, v)) for v in anchors for u in region - near[v]}
    return sorted(tuple(sorted(edge)) for edge in graph.subgraph(region).edges), sorted(insertions)


def test_worked_example(graph_of, task_of, monkeypatch):
    x = np.array([[1, 0], [0, 1], [1, 1], [1, -1], [2, 1], [0, 1]], np.float32)
    path = graph_of([(i, i + 1) for i in range(5)], 6, x)
    options = {"layers": 1, "embedding_width": 2, "activation": "none", "temperature": 0.5}
    task = task_of(path, method="groc", edge_drop=0.2, edge_insert=0.2, **options)
    network, clean, anchors = task.new_network(), task.views.clean, np.array([1, 4])
    network.head = torch.nn.Identity()
    network.encoder.encoder.embed.weight.data = torch.eye(2)
    views = [clean, replace(clean, node_features=clean.node_features * torch.tensor([1, 0]))]

    candidates = Candidates(task.views.adjacency, anchors, 1)
    of_edges, sent, gradients = edge_gradients(network, views, candidates)[0]
    assert of_edges == pytest.approx([-0.035622, -0.000257, 0.0132, -0.069441, 0.051984], abs=2e-6)
    ranked = candidates.best_insertions(sent, gradients, 99).tolist()
    assert ranked == [[2, 4], [1, 4], [1, 5], [0, 4], [1, 3]]
    scores = [(gradients[u] @ sent[v] + gradients[v] @ sent[u]).item() for u, v in ranked]
    assert scores == pytest.approx([0.028929, 0.026011, 0.024807, -0.022056, -0.065138], abs=2e-6)

    monkeypatch.setattr(task.views, "masked", lambda rng: views)
    assert pairs_of(task.views.draw(network, anchors, None)[0]) == pairs_of(clean) - {(3, 4)} | {
        (2, 4)
    }


@settings(max_examples=40)
@given(
    nodes=st.integers(2, 12),
    hops=st.integers(1, 3),
    count=st.integers(1, 20),
    at_once=st.sampled_from([1, 20, 1000]),
    seed=st.integers(0, 999),
)
def test_blocks_match_the_listed_insertions(nodes, hops, count, at_once, seed):
    rng, graph = np.random.default_rng(seed), nx.gnp_random_graph(nodes, 0.15, seed=seed)
    anchors = rng.permutation(nodes)[: rng.integers(2, nodes + 1)]
    _, insertions = listed(graph, anchors.tolist(), hops)
    candidates = Candidates(nx.to_scipy_sparse_array(graph, dtype=bool), anchors, hops)
    assert candidates.num_insertions == len(insertions)

    sent, gradients = torch.from_numpy(rng.integers(-1, 2, (2, nodes, 2))).double()  # many ties
    expected = torch.zeros_like(sent)
    for u, v in insertions:
        expected[[u, v]] += sent[[v, u]] / len(insertions)
    torch.testing.assert_close(candidates.neighbour_sum(sent), expected)

    ranked = sorted(insertions, key=lambda pair: -(gradients[[*pair]] * sent[[*pair[::-1]]]).sum())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates_module, "_SCORES_AT_ONCE", at_once)
        assert [*map(tuple, candidates.best_insertions(sent, gradients, count))] == ranked[:count]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "gcn"},
        {"model": "gin", "norm": "batch", "skip": "add", "dropout": 0.5},
        {"model": "sage", "unit_length": True},
        {"model": "idgnn-fast", "jumping": "concat"},
        {"model": "gat", "edge_insert": 0},
    ],
    ids=lambda options: options["model"],
)
def test_views_follow_the_gradient_of_the_graph_with_every_insertion_listed(
    blocks, task_of, options
):
    torch.manual_seed(0)
    rates = {"edge_drop": (0.1, 0.2), "edge_insert": (0.02, 0.05), "activation": "tanh"}
    task, anchors = task_of(blocks, method="groc", **rates | options), np.array([3, 10, 47, 80])
    network, config = task.new_network(), task.config
    before = copy.deepcopy(network.state_dict())
    chosen = task.views.draw(network, anchors, np.random.default_rng(1))
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert network.training
    assert all(each.grad is None and each.requires_grad for each in network.parameters())

    edges = sorted(pairs_of(task.views.clean))
    removals, insertions = listed(nx.Graph(edges), anchors.tolist(), 2)
    pairs = edges + insertions * any(config.edge_insert)
    graph = dgl.graph(pairs + [pair[::-1] for pair in pairs], num_nodes=90)
    start = [1.0] * len(edges) + [1 / len(insertions)] * (len(pairs) - len(edges))
    weights = torch.tensor([start, start], requires_grad=True)
    rows = [
        network.eval().project(replace(view, graph=graph, edge_weight=weight.repeat(2)), anchors)
        for view, weight in zip(task.views.masked(np.random.default_rng(1)), weights, strict=True)
    ]
    contrastive_loss(*rows, config.temperature).backward()
    for view, gradient, drop, insert in zip(
        chosen, weights.grad.tolist(), config.edge_drop, config.edge_insert, strict=True
    ):
        of_pair = dict(zip(pairs, gradient, strict=True))
        removed = sorted(removals, key=of_pair.get)[: int(drop * len(removals))]
        added = sorted(pairs[len(edges) :], key=lambda pair: -of_pair[pair])
        added = added[: int(insert * len(insertions))]
        assert removed and bool(added) == bool(insert)
        assert pairs_of(view) == set(edges) - set(removed) | set(added)


def test_with_nothing_to_insert_it_only_removes(graph_of, task_of):
    clique = graph_of([*itertools.combinations(range(5), 2)], 5, np.eye(5, dtype=np.float32))
    task = task_of(clique, method="groc", edge_drop=0.29, edge_insert=0.9)
    views = task.views.draw(task.new_network(), np.arange(2), np.random.default_rng(0))
    assert [len(pairs_of(view)) for view in views] == [8, 8]


@pytest.mark.parametrize(("nodes", "sizes"), [(3, [3]), (4, [2, 2]), (5, [3, 2])])
def test_each_node_is_an_anchor_once_and_never_alone(graph_of, task_of, nodes, sizes):
    task, batches = task_of(graph_of([(0, 1)], nodes), method="groc", batch_size=2), []
    draw = task.views.draw
    task.views.draw = lambda *given: batches.append(given[1]) or draw(*given)
    list(task.losses(task.new_network(), np.random.default_rng(0)))
    assert [*map(len, batches)] == sizes
    assert sorted(np.concatenate(batches)) == [*range(nodes)]
