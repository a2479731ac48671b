"""Counting the shapes of small random subgraphs."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnnx.data import Dataset
from gnnx.data.dataset import pair_keys

GRAPHLET_SAMPLES = 500
_GRAPHLET_NODES = 6


def graphlet_counts(dataset: Dataset, seed: int, samples: int = GRAPHLET_SAMPLES) -> np.ndarray:
    """Count the isomorphism classes of random induced subgraphs of 3 to 6 nodes: (graphs, classes).

    Sizes are uniform, up to the graph's own. Each row sums to `samples`.
    """
    rng = np.random.default_rng(seed)
    graphs = np.repeat(np.arange(dataset.num_graphs), samples)
    nodes = dataset.graph_sizes[graphs].astype(np.int64)
    sizes = rng.integers(np.minimum(nodes, 3), np.minimum(nodes, _GRAPHLET_NODES) + 1)
    starts = dataset.offsets[0][graphs]
    # The edges' keys are sorted, and the last is there for searches that pass them all.
    keys = pair_keys(dataset.src[::2], dataset.dst[::2], dataset.num_nodes)
    keys = np.append(keys, np.iinfo(np.int64).max)

    chosen = np.zeros((len(graphs), _GRAPHLET_NODES), np.int64)
    masks = np.zeros(len(graphs), np.int64)
    for new in range(_GRAPHLET_NODES):
        # Draw among the nodes that are left, by stepping over each that is taken.
        node = starts + rng.integers(0, np.maximum(nodes - new, 1))
        for taken in np.sort(chosen[:, :new], axis=1).T:
            node += node >= taken
        chosen[:, new] = node
        for old in range(new):
            pair = pair_keys(chosen[:, old], node, dataset.num_nodes)
            is_edge = (keys[np.searchsorted(keys, pair)] == pair) & (new < sizes)
            masks |= is_edge.astype(np.int64) << _bit(old, new)

    # Unused places are isolated nodes, so a size and a class on six nodes make a class.
    shapes = _classes_of_masks()
    classes, columns = np.unique(sizes * len(shapes) + shapes[masks], return_inverse=True)
    cells = np.bincount(
        graphs * len(classes) + columns, minlength=dataset.num_graphs * len(classes)
    )
    return cells.reshape(dataset.num_graphs, len(classes))


def _bit(lower: Any, upper: Any) -> Any:
    return upper * (upper - 1) // 2 + lower


@cache
def _classes_of_masks() -> np.ndarray:
    """The class of each graph on six nodes. A swap and a rotation generate every relabelling."""
    upper, lower = np.tril_indices(_GRAPHLET_NODES, -1)
    masks = np.arange(1 << len(upper))
    edges = masks[:, None] >> _bit(lower, upper) & 1
    nodes = np.arange(_GRAPHLET_NODES)
    images = [
        edges @ (1 << _bit(*np.sort([move[lower], move[upper]], axis=0)))
        for move in (np.r_[1, 0, nodes[2:]], np.roll(nodes, 1))
    ]
    moves = sparse.coo_array((np.ones(2 * len(masks)), (np.tile(masks, 2), np.concatenate(images))))
    return connected_components(moves, directed=False)[1]
