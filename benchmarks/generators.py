"""Seeded graphs of each shape, for machines without data and for studies of growth."""

from typing import NamedTuple

import numpy as np


class Edges(NamedTuple):
    """An edge list, which may hold loops and repeats, and the node count of each graph in it."""

    src: np.ndarray
    dst: np.ndarray
    graph_sizes: np.ndarray


def _skewed_nodes(rng: np.random.Generator, num_nodes: int, count: int) -> np.ndarray:
    # The node of rank r is drawn in proportion to r^(-2/3): degrees have exponent 2.5.
    return (num_nodes * rng.random(count) ** 3).astype(np.int64)


def _shuffled(rng: np.random.Generator, src: np.ndarray, dst: np.ndarray, size: int) -> Edges:
    # Real ids do not come sorted by degree, and that order would flatter the kernels.
    label = rng.permutation(size)
    return Edges(label[src], label[dst], np.array([size]))


def power_law(num_edges: int) -> Edges:
    """Hubs and few triangles, with seven edges a node, as in a citation graph."""
    rng = np.random.default_rng(1)
    size = num_edges // 7
    src, dst = (_skewed_nodes(rng, size, num_edges) for _ in range(2))
    return _shuffled(rng, src, dst, size)


def social(num_edges: int) -> Edges:
    """Hubs and many cliques: most edges stay inside a circle of 32 friends."""
    rng = np.random.default_rng(2)
    circle = 32
    size = circle * max(1, num_edges // (10 * circle))
    src = rng.integers(size, size=num_edges)
    friend = src // circle * circle + rng.integers(circle, size=num_edges)
    dst = np.where(rng.random(num_edges) < 0.7, friend, _skewed_nodes(rng, size, num_edges))
    return _shuffled(rng, src, dst, size)


def dense(num_edges: int) -> Edges:
    """About a tenth of all pairs, with uneven degrees."""
    rng = np.random.default_rng(3)
    size = int((16 * num_edges) ** 0.5)
    src, dst = ((size * rng.random(num_edges) ** 1.5).astype(np.int64) for _ in range(2))
    return _shuffled(rng, src, dst, size)


def road(num_edges: int) -> Edges:
    """A square grid with streets missing and a few diagonals: low degrees, a large diameter."""
    rng = np.random.default_rng(4)
    side = int((num_edges / 1.43) ** 0.5)
    node = np.arange(side * side).reshape(side, side)
    streets = [
        (node[:, :-1], node[:, 1:], 0.7),
        (node[:-1], node[1:], 0.7),
        (node[:-1, :-1], node[1:, 1:], 0.03),
    ]
    kept = [np.stack([a, b])[:, rng.random(a.shape) < share] for a, b, share in streets]
    src, dst = np.concatenate(kept, axis=1)
    return Edges(src, dst, np.array([node.size]))


def molecules(num_edges: int) -> Edges:
    """Many small graphs: branched chains of about 25 atoms, with a few rings each."""
    rng = np.random.default_rng(5)
    sizes = 2 + rng.lognormal(3.06, 0.4, max(1, num_edges // 27)).astype(np.int64)
    atom = np.arange(sizes.sum())
    place = atom - np.repeat(np.cumsum(sizes) - sizes, sizes)
    back = np.minimum(place, rng.choice([1, 2, 3], len(atom), p=[0.75, 0.15, 0.1]))
    ring = atom[(place >= 6) & (rng.random(len(atom)) < 0.15)]
    ring_back = rng.choice([4, 5, 6], len(ring), p=[0.15, 0.55, 0.3])
    src = np.concatenate([atom[place > 0], ring])
    dst = np.concatenate([(atom - back)[place > 0], ring - ring_back])
    return Edges(src, dst, sizes)


def star(num_edges: int) -> Edges:
    """One node beside all the others, which have a few random edges among themselves."""
    rng = np.random.default_rng(6)
    size = num_edges // 3
    src, dst = rng.integers(size, size=(2, num_edges))
    src[:size], dst[:size] = 0, np.arange(size)
    return _shuffled(rng, src, dst, size)


def few_large(num_edges: int) -> Edges:
    """Always 30 graphs, so that more edges make each of them larger."""
    rng = np.random.default_rng(7)
    count = 30
    size = num_edges // (3 * count)
    src, dst = rng.integers(size, size=(2, num_edges)) + np.arange(num_edges) % count * size
    return Edges(src, dst, np.full(count, size))
