"""Order the nodes so that 16 in a row reach much the same part of the graph."""

from typing import Any

import numpy as np

from gnnx_kernels import layout
from gnnx_kernels.csr import degree, mix, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.runtime.compiler import i64, kernel, routine, u64
from gnnx_kernels.runtime.simd import LANES
from gnnx_kernels.runtime.threads import run_serial


@kernel
def _largest_neighbours(indptr: np.ndarray, indices: np.ndarray, hubs: np.ndarray) -> None:
    for node in range(hubs.size):
        hub, most = node, indptr[node + 1] - indptr[node]
        for edge in row(indptr, node):
            neighbour = indices[edge]
            if indptr[neighbour + 1] - indptr[neighbour] > most:
                hub, most = neighbour, indptr[neighbour + 1] - indptr[neighbour]
        hubs[node] = hub


def by_hub(graph: Graph) -> np.ndarray:
    """Nodes that share their largest neighbour come together."""
    hubs = np.empty(graph.num_nodes, np.int64)
    run_serial(_largest_neighbours, *graph.arrays, hubs, cost=4 * graph.indices.size)
    return layout.sort_by(hubs, hubs.size)


@kernel
def _grow_patches(
    indptr: np.ndarray, indices: np.ndarray, free: np.ndarray, order: np.ndarray
) -> None:
    tail = u64(0)
    for seed in range(free.size):
        if free[seed]:
            head, full = tail, u64((i64(tail) // LANES + 1) * LANES)
            order[tail], free[seed] = seed, 0
            tail += u64(1)
            while head < tail < full:
                for edge in row(indptr, order[head]):
                    neighbour = indices[edge]
                    taken = free[neighbour] & (tail < full)
                    order[tail] = neighbour
                    free[neighbour] -= taken
                    tail += u64(taken)
                head += u64(1)


def by_patch(graph: Graph) -> np.ndarray:
    """Connected patches, for graphs without hubs."""
    order, free = np.empty(graph.num_nodes + 1, np.int64), np.ones(graph.num_nodes, np.uint8)
    run_serial(_grow_patches, *graph.arrays, free, order, cost=8 * graph.indices.size)
    return order[:-1]


@routine
def _same_neighbours(indptr: np.ndarray, indices: np.ndarray, one: int, other: int) -> bool:
    same = degree(indptr, one) == degree(indptr, other)
    for i in range(degree(indptr, one)):
        if not same:
            break
        same = indices[indptr[one] + i] == indices[indptr[other] + i]
    return same


@kernel
def _match_rows(indptr: np.ndarray, indices: np.ndarray, table: Any, first: np.ndarray) -> None:
    for node in range(first.size):
        digest = u64(0)
        for edge in row(indptr, node):
            digest += mix(u64(indices[edge] + 1))
        slot = i64(digest >> u64(1)) & (table.size - 1)
        while table[slot] >= 0 and not _same_neighbours(indptr, indices, node, table[slot]):
            slot = (slot + 1) & (table.size - 1)
        if table[slot] < 0:
            table[slot] = node
        first[node] = table[slot]


def first_alike(graph: Graph) -> np.ndarray:
    """For each node, the first with the same neighbours, such as the first leaf of its hub."""
    table = np.full(2 << graph.num_nodes.bit_length(), -1, np.int32)
    first = np.empty(graph.num_nodes, np.int64)
    run_serial(
        _match_rows, *graph.arrays, table, first, cost=4 * graph.indices.size + 20 * first.size
    )
    return first


@kernel
def copy_rows(first: np.ndarray, result: np.ndarray) -> None:
    """Nodes with the same neighbours have the same walks, so only the first was computed."""
    for node in range(first.size):
        if first[node] != node:
            for column in range(result.shape[1]):
                result[node, column] = result[first[node], column]
