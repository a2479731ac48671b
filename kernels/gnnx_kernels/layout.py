"""Other arrangements of a graph that several kernels work on."""

import numpy as np

from gnnx_kernels.csr import count_offsets, position_type, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.runtime.compiler import inline, kernel
from gnnx_kernels.runtime.memory import aligned
from gnnx_kernels.runtime.simd import LANES
from gnnx_kernels.runtime.threads import claim, pending, run, run_serial

VECTOR_BITS = 32 * LANES
HUB_WEDGES_PER_EDGE = 10


def has_hubs(graph: Graph) -> bool:
    """Whether the node at the end of a random edge has many neighbours."""
    return graph.wedges > HUB_WEDGES_PER_EDGE * graph.indices.size


@kernel
def _fill_groups(keys: np.ndarray, cursor: np.ndarray, order: np.ndarray) -> None:
    for i in range(keys.size):
        key = np.uint64(keys[i])
        order[np.uint64(cursor[key])] = i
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
            renumbered[np.uint64(cursor[neighbour])] = rank
            cursor[neighbour] += 1


def by_degree(graph: Graph) -> tuple[Graph, np.ndarray]:
    """An undirected graph renumbered by rising degree, and each new node's old number."""
    degrees = graph.degrees()
    order = sort_by(degrees, graph.max_degree + 1)
    indptr = np.zeros_like(graph.indptr)
    indptr[1:] = degrees[order].cumsum()
    cursor = np.empty_like(indptr)
    cursor[order] = indptr[:-1]
    indices = np.empty_like(graph.indices)
    run_serial(_renumber, *graph.arrays, order, cursor, indices, cost=10 * indices.size)
    return Graph(indptr, indices), order


@kernel
def _find_cuts(indptr: np.ndarray, indices: np.ndarray, least: int, cuts: np.ndarray) -> int:
    num_nodes = indptr.size - 1
    count, reach, due = 0, 0, least
    for node in range(num_nodes - 1):
        stop = indptr[node + 1]
        if stop > 0:  # an empty row reads an earlier row's end again, which changes nothing
            reach = max(reach, np.int64(indices[np.uint64(stop - 1)]))  # type: ignore[call-overload]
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


def vectors_per_row(num_nodes: int) -> int:
    return -(-num_nodes // VECTOR_BITS)


@inline
def set_bit(words: np.ndarray, start: int, bit: int) -> None:
    """Set a bit in the row of 32-bit words that begins at `start`."""
    words[np.uint64(start + (bit >> 5))] |= np.uint32(1 << (bit & 31))


@kernel
def _set_bits(
    work: np.ndarray, indptr: np.ndarray, indices: np.ndarray, width: int, bits: np.ndarray
) -> None:
    while pending(work):
        for node in claim(work):
            start, word, last = np.int64(node) * width, 0, -1
            for edge in row(indptr, node):
                neighbour = np.int64(indices[edge])
                # The word is carried in a register: reading it back would stall on each edge.
                word = (word & -np.int64(neighbour >> 5 == last)) | 1 << (neighbour & 31)
                last = neighbour >> 5
                bits[np.uint64(start + last)] = word


def bit_matrix(graph: Graph, threads: int | None) -> np.ndarray:
    """The adjacency matrix as rows of uint32, each padded to whole vectors."""
    size, width = graph.num_nodes, LANES * vectors_per_row(graph.num_nodes)
    bits = aligned(size * width, np.uint32, zeroed=True)
    run(_set_bits, *graph.arrays, width, bits, items=size, cost=graph.indices.size, threads=threads)
    return bits.reshape(size, width)
