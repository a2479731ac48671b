"""The classic kernels against counts made with NetworkX, and the planted data sets."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from math import comb

import networkx as nx
import numpy as np
import pytest

from gnnx.data import Dataset, Features, undirected
from gnnx.data.planted import MOTIFS, planted
from gnnx.train import graphlets
from gnnx.train.graph_kernels import gram_matrices, node_labels
from gnnx.train.graphlets import graphlet_counts

GRAPHS = [
    nx.empty_graph(1),
    nx.empty_graph(4),
    nx.path_graph(2),
    nx.disjoint_union(nx.empty_graph(1), nx.path_graph(4)),
    nx.cycle_graph(6),
    nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)),
    nx.gnm_random_graph(7, 10, seed=0),
    nx.empty_graph(0),
]


def packed(graphs):
    union = nx.disjoint_union_all(graphs)
    src, dst, _ = undirected(*np.array(union.edges).T, len(union))
    return Dataset("few", "graph", "acc", src, dst, np.array([len(graph) for graph in graphs]))


def cosines(counts):
    dots = np.array([[sum(a[key] * b[key] for key in a) for b in counts] for a in counts], float)
    lengths = np.sqrt(np.where(dots.diagonal() > 0, dots.diagonal(), 1))
    return dots / np.outer(lengths, lengths)


def label(node):
    return node % 3 // 2


LABELS = np.array([[label(node)] for graph in GRAPHS for node in graph])


def test_shortest_path_kernel():
    counts = [
        Counter(
            (label(u), label(v), hops)
            for u, reached in nx.all_pairs_shortest_path_length(graph)
            for v, hops in reached.items()
            if u != v
        )
        for graph in GRAPHS
    ]
    ((_, gram),) = gram_matrices("sp", packed(GRAPHS), LABELS, 0)
    np.testing.assert_allclose(gram, cosines(counts), rtol=1e-6)


def test_wl_kernel_counts_rounds_zero_to_depth():

    def colour(graph, v, rounds):
        if not rounds:
            return label(v)
        around = sorted(colour(graph, u, rounds - 1) for u in graph[v])
        return colour(graph, v, rounds - 1), tuple(around)

    for own, gram in gram_matrices("wl", packed(GRAPHS), LABELS, 0):
        rounds = range(own["depth"] + 1)
        counts = [Counter((r, colour(g, v, r)) for r in rounds for v in g) for g in GRAPHS]
        np.testing.assert_allclose(gram, cosines(counts), rtol=1e-6)


def test_graphlet_samples_follow_the_exact_shares():
    shapes = [shape for shape in nx.graph_atlas_g() if len(shape) <= 6]
    shares = []
    for graph in GRAPHS:
        sizes, share = range(min(len(graph), 3), min(len(graph), 6) + 1), Counter()
        for nodes in (nodes for size in sizes for nodes in combinations(graph, size)):
            induced = nx.Graph(graph.subgraph(nodes))
            alike = (i for i, shape in enumerate(shapes) if len(shape) == len(nodes))
            index = next(i for i in alike if nx.is_isomorphic(shapes[i], induced))
            share[index] += 1 / len(sizes) / comb(len(graph), len(nodes))
        shares.append(share)
    counts = graphlet_counts(packed(GRAPHS), 0, samples=20_000)
    assert (counts.sum(axis=1) == 20_000).all()  # no class is counted once too often
    assert counts.shape[1] == len(set().union(*shares))
    for row, share in zip(counts, shares, strict=True):
        np.testing.assert_allclose(
            np.sort(row[row > 0]) / 20_000, sorted(share.values()), atol=0.01
        )
    ((_, gram),) = gram_matrices("graphlet", packed(GRAPHS), LABELS, 0)
    np.testing.assert_allclose(gram, cosines(shares), atol=0.1)


def test_node_labels_leave_measurements_out():
    data = packed(GRAPHS)
    kinds = np.arange(data.num_nodes) % 3
    values = np.c_[np.eye(3)[kinds], np.random.default_rng(0).random(len(kinds))]
    data = replace(data, node_features=Features(values.astype(np.float32)))
    assert np.array_equal(node_labels(data), 2 - kinds)


def test_there_are_156_graphs_on_six_nodes():
    assert len(np.unique(graphlets._classes_of_masks())) == 156


@pytest.mark.parametrize(
    ("kernel", "sizes", "excess"),
    [
        ("graphlet", [1] * 5001, "5,001 graphs"),
        ("sp", [30_000], "900,000,000 pairs"),
        ("sp", [101], "101 distinct node labels"),
    ],
)
def test_size_limits(kernel, sizes, excess):
    none = np.empty(0, np.int32)
    dataset = Dataset("big", "graph", "acc", none, none, np.array(sizes))
    with pytest.raises(ValueError, match=excess):
        gram_matrices(kernel, dataset, np.arange(sum(sizes))[:, None])


@pytest.mark.parametrize("kernel", ["sp", "wl"])
def test_the_matrices_are_grakels(kernel):
    grakel = pytest.importorskip("grakel")
    graphs = [nx.gnm_random_graph(5 + seed % 9, 4 + seed % 13, seed) for seed in range(60)]
    labels = np.array([[label(node)] for graph in graphs for node in graph])
    theirs = [
        [{v: dict.fromkeys(graph[v], 1.0) for v in graph}, {v: label(v) for v in graph}]
        for graph in graphs
    ]
    peer = grakel.ShortestPath if kernel == "sp" else grakel.WeisfeilerLehman  # of depth 5
    _, gram = gram_matrices(kernel, packed(graphs), labels)[-1]
    np.testing.assert_allclose(gram, peer(normalize=True).fit_transform(theirs), rtol=1e-6)


SHAPES = {
    "caveman": nx.ring_of_cliques(3, 4),
    "cycle": nx.cycle_graph(12),
    "grid": nx.grid_2d_graph(3, 4),
    "ladder": nx.ladder_graph(6),
    "star": nx.star_graph(11),
}


@pytest.mark.parametrize("motif", MOTIFS)
def test_class_one_has_the_motif_and_class_zero_as_many_edges(motif):
    data = planted(motif, 40)
    union = nx.empty_graph(data.num_nodes)
    union.add_edges_from(zip(data.src.tolist(), data.dst.tolist(), strict=True))
    start = 0
    for size, (planted_here,) in zip(data.graph_sizes, data.labels, strict=True):
        added = range(start, start + 12)
        assert 32 <= size <= 52
        assert union.subgraph(added).number_of_edges() == SHAPES[motif].number_of_edges()
        assert nx.cut_size(union, added) == 1
        assert nx.cut_size(union, range(start, start + size)) == 0
        assert nx.is_isomorphic(union.subgraph(added), SHAPES[motif]) == planted_here
        start += size
    assert data.labels.mean() == 0.5
