"""ID-GNN's synthetic tasks (You et al. 2021): clustering and distance on random graphs."""

from collections.abc import Callable
from functools import partial

import numpy as np

import gnnx_kernels as gk
from gnnx.data.dataset import Dataset, Edges, TaskName, constant_features, undirected
from gnnx.data.splits import SHARES, split_by_groups

_NODES = 64
_DEGREE = 4
_BINS = 10
_PAIRS_A_GRAPH = 1000
_FARTHEST_CLASS = 4


def node_clustering(name: str, family: str) -> Dataset:
    """Which of up to ten equally common ranges holds a node's clustering coefficient?"""
    edges = _graphs(family, 100)
    labels, classes = _binned(_clustering(edges))
    return _dataset(name, "node", edges, labels, classes, np.arange(len(labels)) // _NODES)


def graph_clustering(name: str, family: str) -> Dataset:
    """Which of ten equally common ranges holds the mean clustering coefficient of a graph?"""
    edges = _graphs(family, 500)
    labels, classes = _binned(_clustering(edges).reshape(-1, _NODES).mean(axis=1))
    return _dataset(name, "graph", edges, labels, classes, np.arange(len(labels)))


def paths(name: str, family: str) -> Dataset:
    """Are two random nodes of a graph 0, 1, 2, 3 or more edges apart?"""
    edges = _graphs(family, 100)
    graph = np.repeat(np.arange(len(edges.graph_sizes)), _PAIRS_A_GRAPH)
    pairs = np.random.default_rng(0).integers(_NODES, size=(len(graph), 2))
    pairs += _NODES * graph[:, None]
    labels = np.minimum(gk.pair_distances(edges[:2], *pairs.T), _FARTHEST_CLASS)
    classes = (*map(str, range(_FARTHEST_CLASS)), f"{_FARTHEST_CLASS} or more")
    return _dataset(name, "pair", edges, labels, classes, graph, pairs)


def _graphs(family: str, count: int) -> Edges:
    """Connected graphs, each with its own chance of closing a triangle or of rewiring an edge."""
    import networkx as nx  # slow to import

    generate = {
        "scale-free": partial(nx.powerlaw_cluster_graph, _NODES, _DEGREE // 2),
        "small-world": partial(nx.connected_watts_strogatz_graph, _NODES, _DEGREE),
    }[family]
    chances = np.random.default_rng(0).random(count)
    edges = np.vstack(
        [np.array(generate(p, seed=i).edges) + i * _NODES for i, p in enumerate(chances)]
    )
    src, dst, _ = undirected(edges[:, 0], edges[:, 1], count * _NODES)
    return Edges(src, dst, np.full(count, _NODES))


def _clustering(edges: Edges) -> np.ndarray:
    _, degree, closed = gk.closed_walks(edges[:2], 3).T
    return closed / np.maximum(degree * (degree - 1), 1)


def _binned(values: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Equal values share a bin, so there may be fewer than ten."""
    lowest = np.unique(np.sort(values)[np.arange(_BINS) * len(values) // _BINS])
    return np.digitize(values, lowest) - 1, tuple(f"from {value:.3f}" for value in lowest)


def _dataset(
    name: str,
    task: TaskName,
    edges: Edges,
    labels: np.ndarray,
    classes: tuple[str, ...],
    graph_of_label: np.ndarray,
    pairs: np.ndarray | None = None,
) -> Dataset:
    return Dataset(
        name,
        task,
        "acc",
        *edges,
        node_features=constant_features(int(edges.graph_sizes.sum())),
        labels=labels[:, None].astype(np.float32),
        split=split_by_groups(graph_of_label, SHARES, seed=0),
        pairs=pairs,
        classes=classes,
    )


_TASKS = {"clustering": node_clustering, "paths": paths, "graph-clustering": graph_clustering}
SETS: dict[str, Callable[[], Dataset]] = {
    f"{family}-{task}": partial(make, f"{family}-{task}", family)
    for family in ("scale-free", "small-world")
    for task, make in _TASKS.items()
}
