"""Scores of node pairs that need no network, to show beside a model's."""

import numpy as np

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.train.encode import closeness
from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import kernel


def pair_heuristics(
    dataset: Dataset, parts: dict[str, np.ndarray]
) -> dict[str, dict[str, np.ndarray]]:
    """For the pairs of each part: 1 / (hops + 1), or 0 with no path, and the common neighbours."""
    graph = gk.as_graph((dataset.src, dataset.dst), num_nodes=dataset.num_nodes)
    return {
        "distance": {
            part: closeness(gk.pair_distances(graph, *pairs.T)) for part, pairs in parts.items()
        },
        "common neighbours": {
            part: _common_neighbours(graph, pairs) for part, pairs in parts.items()
        },
    }


def _common_neighbours(graph: gk.Graph, pairs: np.ndarray) -> np.ndarray:
    # The end of higher degree is marked once for all of its pairs, and the other one is read.
    degrees = np.diff(graph.indptr)[pairs]
    marked, read = np.where(degrees[:, 0] < degrees[:, 1], pairs.T[::-1], pairs.T).astype(np.int64)
    counts, marks = np.empty(len(pairs), np.int64), np.full(graph.num_nodes, -1, np.int32)
    _count_marked(*graph.arrays, marked, read, np.argsort(marked), marks, counts)
    return counts


@kernel
def _count_marked(
    indptr: np.ndarray,
    indices: np.ndarray,
    marked: np.ndarray,
    read: np.ndarray,
    order: np.ndarray,
    marks: np.ndarray,
    counts: np.ndarray,
) -> None:
    node = -1
    for pair in order:
        if marked[pair] != node:
            node = marked[pair]
            for edge in row(indptr, node):
                marks[indices[edge]] = node
        count = 0
        for edge in row(indptr, read[pair]):
            count += marks[indices[edge]] == node
        counts[pair] = count
