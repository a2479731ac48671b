"""Peers that run on a GPU. Each takes its data to `device` first, and returns the call to time.

With ``device="cpu"`` the same code runs on host arrays, which is how it is tested without a card.
"""

import importlib
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.graphs import BenchGraph

BLOCK_PRODUCTS = 1 << 28  # cuSPARSE needs scratch for every product of a call


def _torch_matrix(graph: BenchGraph, values: np.ndarray, device: str) -> Any:
    import torch

    matrix = graph.matrix
    indptr, indices, entries = map(torch.from_numpy, (matrix.indptr, matrix.indices, values))
    return torch.sparse_csr_tensor(indptr, indices, entries, matrix.shape).to(device)


def level_products(graph: BenchGraph, device: str, anchor_sets: list[Any]) -> Callable[[], Any]:
    """One sparse-dense product for each level of all the searches. It gives no nearest anchors."""
    import torch

    adjacency = _torch_matrix(graph, np.ones(graph.matrix.nnz, np.float32), device)
    columns = np.arange(len(anchor_sets)).repeat([len(anchors) for anchors in anchor_sets])
    seeds = tuple(
        torch.from_numpy(ids).to(device) for ids in (np.concatenate(anchor_sets), columns)
    )

    def search() -> Any:
        shape, level = (graph.num_nodes, len(anchor_sets)), 0
        distance = torch.full(shape, -1, dtype=torch.int32, device=device)
        frontier = torch.zeros(shape, dtype=torch.bool, device=device)
        frontier[seeds] = True
        while frontier.any():
            distance.masked_fill_(frontier, level)
            frontier, level = (adjacency @ frontier.float() > 0) & (distance < 0), level + 1
        return distance

    return search


def cusparse_powers(graph: BenchGraph, device: str, length: int) -> Callable[[], Any]:
    """Closed walks to length 4 from rows of the square alone, a block of rows at a time."""
    names = ("numpy", "scipy.sparse") if device == "cpu" else ("cupy", "cupyx.scipy.sparse")
    xp, sparse = map(importlib.import_module, names)
    arrays = graph.matrix.data, graph.matrix.indices, graph.matrix.indptr
    adjacency = sparse.csr_matrix(tuple(map(xp.asarray, arrays)), shape=graph.matrix.shape)
    blocks = np.cumsum(graph.walks_from(2)) // BLOCK_PRODUCTS
    cuts = [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), graph.num_nodes]

    def count() -> Any:
        walks, ones = xp.zeros((graph.num_nodes, 4)), xp.ones(graph.num_nodes)
        for start, stop in pairwise(cuts):
            rows = adjacency[start:stop]
            square = rows @ adjacency
            for column, part in enumerate((rows, rows.multiply(square), square.power(2)), 1):
                walks[start:stop, column] = part @ ones
        return walks[:, :length]

    return count


def torch_powers(graph: BenchGraph, device: str, length: int) -> Callable[[], Any]:
    """The diagonal of each sparse power of D^-1 A, as PyG's ``AddRandomWalkPE`` takes it."""
    import torch

    step = _torch_matrix(graph, 1 / graph.degrees[graph.sources], device)

    def walk() -> Any:
        returns = torch.zeros((length, graph.num_nodes), dtype=torch.float64, device=device)
        power = step
        for done in range(length):
            power = power @ step if done else step
            columns = power.col_indices()
            rows = torch.repeat_interleave(power.crow_indices().diff(), output_size=len(columns))
            loops = (rows == columns).nonzero()[:, 0]
            returns[done, rows[loops]] = power.values()[loops]
        return returns.T

    return walk
