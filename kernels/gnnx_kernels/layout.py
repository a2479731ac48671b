"""Other arrangements of a graph that several kernels work on."""

from typing import Any

import numpy as np

from gnnx_kernels.csr import count_offsets, position_type, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.runtime.compiler import i64, inline, kernel, u64
from gnnx_kernels.runtime.memory import aligned
from gnnx_kernels.runtime.simd import LANES, less, load, splat, store
from gnnx_kernels.runtime.threads import claim, pending, run, run_serial

VECTOR_BITS = 32 * LANES
HUB_WEDGES_PER_EDGE = 10


def has_hubs(graph: Graph) -> bool:
    """Whether the node at the end of a random edge has many neighbours."""
    return graph.wedges > HUB_WEDGES_PER_EDGE * graph.indices.size


@kernel
def _fill_groups(keys: np.ndarray, cursor: np.ndarray, order: np.ndarray) -> None:
    for i in range(keys.size):
        key = u64(keys[i])
        order[u64(cursor[key])] = i
        cursor[key] += 1


def sort_by(keys: np.ndarray, num_keys: int) -> np.ndarray:
    """A stable argsort, in linear time, of int64 keys from 0 to ``num_keys - 1``."""
    offsets: np.ndarray = np.zeros(num_keys + 1, position_type(keys.size))
    order = np.empty(keys.size, np.int64)
    run_serial(count_offsets, keys, offsets, cost=4 * keys.size + num_keys)
    run_serial(_fill_groups, keys, offsets, order, cost=8 * keys.size)
    return order


@kernel
def _renumber(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    cursor: np.ndarray,
    renumbered: np.ndarray,
) -> None:
    # Writing each edge from its far end, in the new order, leaves every row sorted.
    for rank in range(order.size):
        for edge in row(indptr, order[rank]):
            neighbour = indices[edge]
            renumbered[u64(cursor[neighbour])] = rank
            cursor[neighbour] += 1


def degree_order(graph: Graph) -> np.ndarray:
    return sort_by(graph.degrees(), graph.max_degree + 1)


def inverse(order: np.ndarray) -> np.ndarray:
    rank = np.empty_like(order)
    rank[order] = np.arange(order.size)
    return rank


def by_degree(graph: Graph) -> tuple[Graph, np.ndarray]:
    """An undirected graph renumbered by rising degree, and each new node's old number."""
    degrees, order = graph.degrees(), degree_order(graph)
    indptr = np.zeros_like(graph.indptr)
    indptr[1:] = degrees[order].cumsum()
    cursor = np.empty_like(indptr)
    cursor[order] = indptr[:-1]
    indices = np.empty_like(graph.indices)
    run_serial(_renumber, *graph.arrays, order, cursor, indices, cost=10 * indices.size)
    return Graph(indptr, indices, trusted=True), order


@kernel
def _find_cuts(indptr: np.ndarray, indices: np.ndarray, least: int, cuts: np.ndarray) -> int:
    num_nodes = indptr.size - 1
    count, reach, due = 0, 0, least
    for node in range(num_nodes - 1):
        stop = indptr[node + 1]
        if stop > 0:  # an empty row reads an earlier row's end again, which changes nothing
            reach = max(reach, i64(indices[u64(stop - 1)]))
        if node + 1 >= due:
            if reach <= node:
                count, due = count + 1, node + 1 + least
                cuts[count] = node + 1
            elif reach == num_nodes - 1:
                break
    cuts[0], cuts[count + 1] = 0, num_nodes
    return count + 2


def tiles(graph: Graph, least: int) -> np.ndarray:
    """Offsets that cut the nodes into runs of `least` or more with no edge between two runs."""
    if graph.directed or graph.num_nodes <= least:
        return np.array((0, graph.num_nodes), np.int64)
    cuts = np.empty(graph.num_nodes // least + 2, np.int64)
    return cuts[: _find_cuts(*graph.arrays, least, cuts)]


@inline
def vectors_per_row(num_nodes: int) -> int:
    return -(-num_nodes // VECTOR_BITS)


@kernel
def _set_bits(
    work: np.ndarray, graph: Any, columns: np.ndarray, flags: np.ndarray, halves: np.ndarray
) -> None:
    (indptr, indices), zero = graph, splat(np.uint8(0))
    while pending(work):
        for node in claim(work):
            for edge in row(indptr, node):  # bytes, as setting bits would stall on each word
                flags[u64(columns[indices[edge]])] = 1
            for half in range(halves.shape[1]):
                halves[node, half] = less(zero, load(flags, half * LANES))
                store(flags, half * LANES, zero)


def bit_matrix(graph: Graph, columns: np.ndarray, threads: int | None) -> np.ndarray:
    """The adjacency matrix as uint32 rows of whole vectors, with node v at bit `columns[v]`."""
    size, width = graph.num_nodes, LANES * vectors_per_row(graph.num_nodes)
    bits = aligned(size * width, np.uint32).reshape(size, width)

    def worker(work: np.ndarray) -> None:
        _set_bits(work, graph.arrays, columns, np.zeros(32 * width, np.uint8), bits.view(np.uint16))

    run(worker, items=size, cost=graph.indices.size + bits.size, threads=threads)
    return bits
