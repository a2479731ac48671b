"""The least-squares link loss, against a sum over every pair."""

from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gnnx.data.links import as_link_dataset
from gnnx.recipes import read_recipe
from gnnx.settings import parse
from gnnx.structure import structure_of
from gnnx.train import Config, predict, train
from gnnx.train.loop import fit
from gnnx.train.resolve import with_defaults
from gnnx.train.tasks import make_task
from gnnx.train.tasks.squared import sum_of_squares
from tests.tasks.sets import caves, graph_of_each_node, packed, pair_set, task_for

SQUARED = {"task": "link", "link_loss": "squared", "post_layers": 1, "dropout": 0}
ONE_STEP = SQUARED | {"target_folds": 0, "schedule": "constant", "warmup_epochs": 0}


def listed_loss(network, task):
    """Score every ordered pair of each graph, one by one."""
    data = task.dataset
    graphs, edges = graph_of_each_node(data), pair_set(data.src)
    pairs = np.argwhere(graphs[:, None] == graphs)
    degrees = np.array([sum(node in edge for edge in edges) for node in range(data.num_nodes)])
    weights = torch.tensor(1 / (degrees + degrees.mean() / 10)[pairs].prod(axis=1))
    labels = torch.tensor([float((min(u, v), max(u, v)) in edges) for u, v in pairs])
    scores = network.score_pairs(network(task.graphs.whole), pairs)[:, 0]
    return (weights * (scores - labels).square()).sum() / (weights * labels).sum()


@pytest.mark.parametrize("post_layers", [0, 1])
@pytest.mark.parametrize("num_graphs", [1, 4])
def test_loss_and_gradients_match_listing_every_pair(num_graphs, post_layers):
    settings = SQUARED | {"post_layers": post_layers, "target_folds": 0, "batch_size": 1000}
    task = task_for(caves(num_graphs, features=True), **settings)
    torch.manual_seed(0)
    network = task.new_network()
    (loss,) = task.losses(network, np.random.default_rng(0))
    expected = listed_loss(network, task).float()
    assert_close(loss, expected, rtol=1e-4, atol=1e-5)
    ours, listed = (torch.autograd.grad(each, network.parameters()) for each in (loss, expected))
    assert_close(ours, listed, rtol=1e-3, atol=1e-4)


@given(
    sizes=st.lists(st.integers(1, 4), min_size=1, max_size=3),
    dropout=st.sampled_from([0, 0.25, 0.6]),
    seed=st.integers(0, 99),
)
def test_dropout_is_the_mean_over_every_mask(sizes, dropout, seed):
    rng = np.random.default_rng(seed)
    graphs = np.repeat(np.arange(len(sizes)), sizes)
    x, head = rng.normal(size=(len(graphs), 4)), rng.normal(size=4)
    weights, expected = rng.random(len(graphs)), 0
    for kept in map(np.array, product([0, 1], repeat=3)):
        chance = np.where(kept, 1 - dropout, dropout).prod()
        scores = x * (head * [*kept / (1 - dropout), 1]) @ x.T
        counted = np.outer(weights, weights) * (graphs[:, None] == graphs)
        expected += chance * (counted * scores**2).sum()
    total = sum_of_squares(*map(torch.tensor, (x, head, weights, sizes)), dropout)
    assert total.item() == pytest.approx(expected)


@pytest.mark.parametrize(("num_graphs", "batch_size"), [(1, 4), (5, 2)])
def test_a_step_sees_neither_its_own_edges_nor_held_out_ones(num_graphs, batch_size, monkeypatch):
    task = task_for(caves(num_graphs), encodings="anchors", batch_size=batch_size, **SQUARED)
    network, seen, fitted = task.new_network(), [], []
    network.register_forward_pre_hook(lambda _, args: seen.append(args[0]))
    monkeypatch.setattr(
        "gnnx.train.tasks.squared.mean_score", lambda *args: fitted.append(args[-1]) or 0
    )
    assert len(list(task.losses(network, np.random.default_rng(0)))) == task.steps_per_epoch
    training, targets = pair_set(task.dataset.src), []
    for inputs, pairs in zip(seen, fitted, strict=True):
        ids = np.arange(task.dataset.num_nodes) if inputs.nodes is None else inputs.nodes
        edges = structure_of(inputs.graph).edges
        assert pair_set(ids[np.c_[edges.src, edges.dst]]) <= training - pair_set(ids[pairs])
        targets += pair_set(ids[pairs])
    assert sorted(targets) == sorted(training)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (packed([nx.planted_partition_graph(3, 30, 1, 0)]), {}),
        (caves(6, features=True), {}),
        # Only unlike nodes are joined, which needs weights of both signs.
        (packed([nx.complete_bipartite_graph(30, 30)]), {"post_layers": 1}),
    ],
)
def test_it_learns_to_find_held_out_edges(data, settings):
    task = task_for(data, task="link", link_loss="squared", lr=0.02, epochs=40, **settings)
    assert fit(task, 0).test > 0.9


def test_the_ddi_default_is_one_seed_of_its_recipe_and_the_other_recipes_keep_their_own():
    data = replace(as_link_dataset(caves(), seed=0), name="ogbl-ddi")
    anchors, plain, ogb = (
        with_defaults(parse(read_recipe(f"ddi-{name}"), Config), data)
        for name in ("anchors", "plain", "gcn-ogb")
    )
    default = with_defaults(parse({"dataset": "ogbl-ddi"}, Config), data)
    assert dict(default) == dict(anchors, seeds=1)
    assert dict(plain) == dict(anchors, encodings=())
    assert (ogb.link_loss, ogb.encodings, ogb.vector_rate) == ("sampled", (), 1)


def test_vectors_start_the_same_at_any_rate_and_move_by_it():
    def start_and_end(rate):
        task = task_for(caves(), vector_rate=rate, epochs=1, lr=1e-3, averaging=0, **ONE_STEP)
        torch.manual_seed(0)
        networks = task.new_network(), fit(task, 0).network
        return [network.encoder(task.graphs.whole).detach() for network in networks]

    (start, slow), (same_start, fast) = start_and_end(1), start_and_end(20)
    assert_close(same_start, start)
    assert (slow - start).abs().max().item() == pytest.approx(1e-3, rel=0.01)
    assert (fast - start).abs().max().item() == pytest.approx(20e-3, rel=0.01)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"post_layers": 2}, "set post_layers=1"),
        ({"model": "pgnn"}, "choose another model"),
        ({"model": "idgnn"}, "choose another model"),
        ({"task": "node"}, "leave it out of a node task"),
    ],
)
def test_what_has_no_linear_form_is_refused(settings, remedy):
    with pytest.raises(ValueError, match=remedy):
        fit(task_for(caves(), **SQUARED | settings), 0)


def test_predictions_are_the_fitted_scores_and_not_their_sigmoid():
    data = as_link_dataset(caves(), seed=0)
    run = train(dataset=data, epochs=2, width=8, show_progress=False, **SQUARED)
    pairs = np.vstack(data.held_out["test"])
    network = run.networks[0].eval()
    scores = network.score_pairs(network(make_task(data, run.config).graphs.whole), pairs)
    table = predict(run, pairs, graph=data)
    np.testing.assert_allclose(table["prediction"], scores.detach()[:, 0], atol=1e-6)
