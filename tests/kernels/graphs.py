"""Graphs to test on: tiny drawn ones, and a mid-sized one of each shape."""

from functools import cache

import networkx as nx
import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

TRIANGLE = [0, 1, 2], [1, 2, 0]
PATH = [0, 1], [1, 2]


@st.composite
def multigraphs(draw, max_nodes=9):
    """``(n, src, dst)``, sparse to dense, with isolated nodes, loops and repeats."""
    n = draw(st.integers(1, max_nodes))
    count = draw(st.sampled_from([0, n, 2 * n, n * n]))
    node = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(node, node), min_size=count // 2, max_size=count))
    return n, [u for u, _ in edges], [v for _, v in edges]


def _road():
    grid = nx.triangular_lattice_graph(40, 70)
    keep = np.random.default_rng(0).random(grid.number_of_edges()) < 0.45
    grid.remove_edges_from([edge for edge, kept in zip(grid.edges, keep, strict=True) if not kept])
    return grid


SHAPES = {
    "social": lambda: nx.powerlaw_cluster_graph(1500, 4, 0.6, seed=0),
    "dense": lambda: nx.gnp_random_graph(600, 0.3, seed=0),
    "road": _road,
    "molecules": lambda: nx.disjoint_union_all(
        nx.gnm_random_graph(size, size + size // 8, seed=seed)
        for seed, size in enumerate([1, 2, 3, 40, 17, 25] * 30)
    ),
    "threads": lambda: nx.disjoint_union_all(
        nx.barabasi_albert_graph(size, 2, seed=size) for size in [600, *range(20, 60)]
    ),
}


@cache
def matrix(shape):
    return sp.csr_array(nx.to_scipy_sparse_array(SHAPES[shape](), dtype=float))


def edges_of(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return tuple(np.array(graph.edges).T)
