"""Triangles and 4-cliques where no node has more than 32 neighbours: molecules, roads, meshes.

A node's neighbours get one bit each, so each edge's common neighbours fit in a word, and a node
fills its own row of the result alone.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree
from gnnx_kernels.runtime.compiler import i64, inline, kernel, u32, u64
from gnnx_kernels.runtime.intrinsics import popcount
from gnnx_kernels.runtime.simd import LANES, load, popcounts, splat, total, where_less
from gnnx_kernels.runtime.threads import claim, pending

MAX_DEGREE = 32
BLOCK = 1024
_OWN_BITS = u32(1) << np.arange(MAX_DEGREE, dtype=np.uint32)


@inline
def _union(graph: Any, node: int, bits: np.ndarray) -> int:
    """The bits of a node's neighbours."""
    indptr, indices = graph
    edge, last, found = i64(indptr[node]), indptr[node + 1] - 1, 0
    while edge <= last:
        for ahead in range(8):  # repeating the last, so that the loop mostly runs once
            found |= bits[indices[u64(min(edge + ahead, last))]]
        edge += 8
    return found


@inline
def _fill_row(graph: Any, node: int, scratch: Any, results: Any) -> None:
    (indptr, indices), (bits, common, _), (triangles, cliques) = graph, scratch, results
    first, size = u64(indptr[node]), u64(degree(indptr, node))
    for i in range(size):
        bits[indices[first + i]] = _OWN_BITS[i]
    for i in range(size):
        common[i] = _union(graph, indices[first + i], bits)
    zero = splat(u32(0))
    for i in range(size):
        bits[indices[first + i]] = 0
        own, twice = splat(common[i]), zero
        for start in range(0, i64(size), LANES):
            linked = popcounts(own & load(common, start))
            twice += where_less(zero, own & load(_OWN_BITS, start), linked, zero)
        triangles[first + i], cliques[first + i] = popcount(common[i]), total(twice) >> 1


@kernel
def count_everywhere(work: np.ndarray, graph: Any, scratch: Any, results: Any) -> None:
    while pending(work):
        for node in claim(work):
            _fill_row(graph, u32(node), scratch, results)


@inline
def _adjacent(graph: Any, node: int, other: int) -> bool:
    indptr, indices = graph
    edge, last, found = i64(indptr[node]), indptr[node + 1] - 1, False
    while edge <= last:
        for ahead in range(4):
            found |= indices[u64(min(edge + ahead, last))] == other
        edge += 4
    return found


@kernel
def count_at_triangles(work: np.ndarray, graph: Any, scratch: Any, results: Any) -> None:
    """Fill only the rows of nodes on a triangle, for a graph that has few. The rest stay zero.

    Only a node with two higher neighbours can be a triangle's lowest. Two threads may fill the
    same row, but with the same values.
    """
    (indptr, indices), suspects = graph, scratch[2]
    while pending(work):
        for block in claim(work):
            first, count = i64(block) * BLOCK, u64(0)
            for node in range(u32(first), u32(min(first + BLOCK, indptr.size - 1))):
                second_last = indices[u64(max(indptr[node + 1] - 2, 0))]
                suspects[count] = node
                count += u64((degree(indptr, node) > 1) & (second_last > node))
            for suspect in range(count):
                low = suspects[suspect]
                edge, stop = i64(indptr[low + 1]) - 2, u64(indptr[low + 1])
                while edge >= indptr[low] and indices[u64(edge)] > low:
                    middle = indices[u64(edge)]
                    for later in range(u64(edge + 1), stop):
                        if _adjacent(graph, middle, indices[later]):
                            for corner in (low, middle, indices[later]):
                                _fill_row(graph, corner, scratch, results)
                    edge -= 1
