from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse

import gnnx_kernels as gk
from gnnx.data import Features
from gnnx.ops import SparseRows
from gnnx.robust.contrastive import importance

KITE = [(0, 1), (0, 2), (0, 3), (1, 2), (3, 4)]
CENTRALITIES = ["degree", "pagerank", "eigenvector"]


def arcs(view):
    return set(zip(*(ends.tolist() for ends in view.graph.edges()), strict=True))


def test_worked_example_by_destination(graph_of, task_of):
    data = graph_of(KITE, 5)
    rates = task_of(data, method="gca", edge_drop=0.3).views.edge_rates[0]
    assert rates == pytest.approx(np.array([0, 0.344451, 0.344451, 0.344451, 0.7])[data.dst], 1e-5)


@pytest.mark.parametrize("setting", ["both_ends", "symmetric"])
def test_worked_example_by_both_ends(graph_of, task_of, setting):
    views = task_of(graph_of(KITE, 5), method="gca", edge_drop=0.3, **{setting: True}).views
    expected = np.repeat([0, 0, 0, 0.456035, 0.7], 1 if setting == "symmetric" else 2)
    assert views.edge_rates[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("is_sparse", [True, False])
def test_worked_example_of_columns_beside_one_of_zeros(graph_of, task_of, is_sparse):
    x = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]], np.float32)
    # Sparse features count by presence, and dense ones by size.
    x = sparse.csr_array(x * np.float32([5, 1, 2, 1])) if is_sparse else -x
    views = task_of(graph_of(KITE, 5, x), method="gca", feature_drop="0.3/0").views
    assert views.column_rates[0] == pytest.approx([0, 0.201017, 0.698983, 0.7], abs=1e-6)
    assert not views.column_rates[1].any()


@pytest.mark.parametrize("centrality", CENTRALITIES)
def test_a_regular_graph_drops_evenly(graph_of, task_of, centrality):
    two_rings = [(start + i, start + (i + 1) % 7) for start in (0, 7) for i in range(7)]
    data = graph_of(two_rings, 14, np.eye(14, dtype=np.float32))
    views = task_of(data, method="gca", centrality=centrality).views
    assert [set(rates) for rates in views.edge_rates] == [{0.2}, {0.4}]
    assert [set(rates) for rates in views.column_rates] == [{0.3}, {0.4}]


def test_centralities_match_networkx():
    graph = nx.karate_club_graph()
    leading = list(nx.eigenvector_centrality_numpy(graph).values())
    graph.add_nodes_from([34, 35, 36])
    graph.add_edge(34, 35)
    adjacency = nx.to_scipy_sparse_array(graph, weight=None, dtype=bool)
    ranks = list(nx.pagerank(graph, weight=None, tol=1e-13, max_iter=500).values())
    assert importance.pagerank(adjacency) == pytest.approx(ranks, abs=1e-10)
    assert importance.eigenvector(adjacency)[:34] == pytest.approx(leading)
    assert not importance.eigenvector(adjacency)[34:].any()


@pytest.mark.parametrize("symmetric", [False, True])
def test_views_drop_at_their_rates(graph_of, task_of, symmetric):
    views = task_of(graph_of(KITE, 5), method="gca", symmetric=symmetric).views
    data, rng = views.dataset, np.random.default_rng(0)
    drawn = [[arcs(view) for view in views.draw(None, None, rng)] for _ in range(300)]
    for each, rates in zip(zip(*drawn, strict=True), views.edge_rates, strict=True):
        dropped = [
            [arc not in kept for kept in each] for arc in zip(data.src, data.dst, strict=True)
        ]
        assert np.mean(dropped, 1) == pytest.approx(np.repeat(rates, 1 + symmetric), abs=0.08)
        assert all(kept == {(v, u) for u, v in kept} for kept in each) == symmetric


@pytest.mark.parametrize("is_sparse", [True, False])
def test_whole_columns_are_masked_and_nothing_is_rescaled(graph_of, task_of, is_sparse):
    x = np.full((5, 400), 2, np.float32)
    views = task_of(graph_of(KITE, 5, sparse.csr_array(x) if is_sparse else x)).views
    for view, rate in zip(views.masked(np.random.default_rng(0)), (0.3, 0.4), strict=True):
        assert isinstance(view.node_features, SparseRows) == is_sparse
        masked = view.node_features.values.view(5, 400) if is_sparse else view.node_features
        assert (masked == masked[0]).all()
        assert masked.unique().tolist() == pytest.approx([0, 1 / 400 if is_sparse else 2])
        assert (masked == 0).float().mean() == pytest.approx(rate, abs=0.06)


def test_signed_sparse_features_are_not_scaled(graph_of, task_of):
    signed = sparse.csr_array(np.eye(5, dtype=np.float32) * -3)
    assert task_of(graph_of(KITE, 5, signed)).views.clean.node_features.values.tolist() == [-3] * 5


@pytest.mark.parametrize("symmetric", [False, True])
def test_edges_keep_their_features(blocks, task_of, symmetric):
    names = (blocks.src * 100 + blocks.dst)[:, None].astype(np.float32)
    views = task_of(replace(blocks, edge_features=Features(names)), symmetric=symmetric).views
    for view in views.draw(None, None, np.random.default_rng(0)):
        src, dst = view.graph.edges()
        assert torch.equal(view.edge_features[:, 0], (src * 100 + dst).float())


def test_a_view_is_encoded_again_and_never_cached(blocks, task_of, cache):
    views = task_of(blocks, model="graphsnn", encodings="returns").views
    stored = set(cache.rglob("*"))
    for view in views.draw(None, None, np.random.default_rng(0)):
        assert view.graph.num_edges() < len(blocks.src)
        assert view.encodings.numpy() == pytest.approx(gk.return_probabilities(view.graph, 4))
        assert view.coefficients.numpy() == pytest.approx(gk.structural_coefficients(view.graph))
    assert set(cache.rglob("*")) == stored != set()
