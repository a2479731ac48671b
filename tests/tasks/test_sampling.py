"""Neighbour sampling, held to the same network on the whole graph."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from torch.testing import assert_close

from gnnx.data import Features
from gnnx.data.splits import resplit
from gnnx.dgl_compat import dgl
from gnnx.train.loop import fit
from gnnx.train.tasks import blockwise
from gnnx.train.tasks.neighbours import Neighbours
from tests.tasks.sets import caves, graph_lists, packed, task_for

LAYERS = [
    *({"model": name} for name in ("gcn", "gin", "sage", "gat", "gatedgcn", "ecc", "idgnn-fast")),
    *({"model": "sage", "aggregator": name} for name in ("max", "lstm")),
    *({"model": "graphsnn", "backbone": name} for name in ("gin", "gcn", "sage")),
]
STACKS = {
    "plain": {},
    "edge features": {"skip": "concat", "encodings": "walks,anchors,degree"},
    "sparse": {"skip": "add", "jumping": "concat", "pre_layers": 1},
    "no features": {"skip": "add", "post_layers": 2},
}


def hubs(kind="plain"):
    """A graph of uneven degrees, and one isolated node."""
    graph, rng = nx.powerlaw_cluster_graph(60, 2, 0.5, seed=0), np.random.default_rng(0)
    graph.add_node(60)
    data = packed([graph], labels=rng.integers(3, size=(61, 1)).astype(np.float32))
    values = rng.random((61, 4), np.float32)
    if kind != "no features":
        stored = sparse.csr_array(values * (values > 0.5)) if kind == "sparse" else values
        data = replace(data, node_features=Features(stored))
    if kind == "edge features":
        data = replace(data, edge_features=Features(rng.integers(3, size=(len(data.src), 1)), (3,)))
    return resplit(data, (0.5, 0.25, 0.25), 0)


@given(graphs=graph_lists(), fanout=st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_blocks_hold_distinct_true_edges_up_to_the_fanout_and_nest(graphs, fanout):
    data = packed([*graphs, nx.wheel_graph(7)])
    neighbours, heard = Neighbours(data), np.array([data.num_nodes - 7, data.num_nodes - 1])
    wanted = np.empty(0, int)
    for block, count in zip(neighbours.blocks(heard, fanout)[::-1], fanout, strict=True):
        assert np.array_equal(block.nodes[: block.targets], heard)
        assert np.array_equal(block.nodes[block.src], data.src[block.edges])
        assert np.array_equal(block.nodes[block.dst], data.dst[block.edges])
        assert len(set(block.edges)) == len(block.edges)
        assert sorted(block.nodes) == sorted({*heard, *data.src[block.edges]})
        wanted = np.append(wanted, np.minimum(neighbours.degrees[heard[len(wanted) :]], count))
        assert np.array_equal(np.bincount(block.dst, minlength=len(heard)), wanted)
        heard = block.nodes


@pytest.mark.parametrize("kind", STACKS)
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: "-".join(layer.values()))
def test_scoring_and_a_sample_of_all_edges_equal_the_whole_graph(layer, kind, monkeypatch):
    monkeypatch.setattr(blockwise, "_VALUES_AT_ONCE", 600)
    torch.manual_seed(0)
    task = task_for(hubs(kind), layers=3, fanout=99, **layer, **STACKS[kind])
    network, ids = task.new_network().eval(), np.array([60, 59, 0, 31, 59])
    with torch.no_grad():
        whole = network(task.graphs.whole)[ids]
        assert_close(task.predict(network, ids), whole, rtol=1e-4, atol=1e-4)
        sampled = task.blockwise.sampled(network, ids[:4], task.fanout)
        assert_close(sampled, whole[:4], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "layer",
    [{"model": name} for name in ("gcn", "gin", "sage", "ecc")]
    + [{"model": "graphsnn", "backbone": name} for name in ("gin", "gcn", "sage")],
    ids=lambda layer: "-".join(layer.values()),
)
def test_a_linear_layer_is_right_on_average(layer):
    torch.manual_seed(0)
    dgl.seed(0)
    task = task_for(hubs(), layers=1, fanout=2, activation="none", norm="none", **layer)
    network, ids = task.new_network().eval(), np.arange(8)
    with torch.no_grad():
        samples = torch.stack([task.blockwise.sampled(network, ids, [2]) for _ in range(100)])
        error = samples.mean(0) - network(task.graphs.whole)[ids]
    assert samples.std(0).max() > 1e-3
    assert (error.abs() < 4.5 * samples.std(0) / 10 + 1e-5).all()


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: "-".join(layer.values()))
def test_every_layer_learns_from_samples(layer):
    settings = {"fanout": "3,2", "batch_size": 21, "epochs": 12, "eval_every": 12, "lr": 0.03}
    task = task_for(caves(4, features=True), width=16, dropout=0, **settings, **layer)
    assert task.steps_per_epoch == 2
    assert fit(task, 0).test > 0.85


def test_a_sampled_run_repeats_with_its_seed_and_never_builds_the_whole_graph():
    task = task_for(hubs(), fanout=1, batch_size=8, epochs=2)
    first, again, other = (fit(task, seed).history for seed in (0, 0, 1))
    assert first == again != other
    assert "whole" not in vars(task.graphs)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "pgnn"}, "not a stack"),
        ({"model": "idgnn"}, "not a stack"),
        ({"model": "graphsnn", "backbone": "gat"}, "two hops"),
        ({"fanout": "5,5,5"}, "3 numbers for 2 layers"),
        ({"task": "link"}, "for node tasks"),
    ],
)
def test_what_cannot_be_sampled_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        task_for(hubs(), **{"fanout": 5} | settings)
