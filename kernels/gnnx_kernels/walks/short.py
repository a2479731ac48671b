"""Closed walks of up to four steps on an undirected graph.

With c[w] two-step walks from v to w, diag(A^3)[v] sums c over v's neighbours and diag(A^4)[v]
sums c squared. Each method adds those two up in `sums`.
"""

from functools import reduce
from operator import iadd

import numpy as np

from gnnx_kernels import layout
from gnnx_kernels.csr import degree, lower_bound, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.runtime.compiler import i64, kernel, u32, u64
from gnnx_kernels.runtime.intrinsics import pick, prefetch
from gnnx_kernels.runtime.memory import threads_that_fit
from gnnx_kernels.runtime.simd import LANES, load, popcounts, splat, total
from gnnx_kernels.runtime.threads import cancelled, claim, pending, run

WEDGES_PER_EDGE = 24  # from here on, sorting by degree saves more than it costs
WEDGES_PER_BIT_VECTOR = 4.0


@kernel
def _count_directly(
    work: np.ndarray, indptr: np.ndarray, indices: np.ndarray, tally: np.ndarray, sums: np.ndarray
) -> None:
    floor = 0  # tallies are counted from a rising floor, so they never need clearing
    while pending(work):
        for node in claim(work):
            three, four = 0, 0
            for edge in row(indptr, node):
                for onward in row(indptr, indices[edge]):
                    count = max(tally[indices[onward]], floor)
                    tally[indices[onward]] = count + 1
                    four += 2 * (count - floor) + 1
            for edge in row(indptr, node):
                three += max(tally[indices[edge]] - floor, 0)
            floor += degree(indptr, node)
            sums[0, node], sums[1, node] = three, four


@kernel
def _count_by_degree(
    work: np.ndarray, indptr: np.ndarray, indices: np.ndarray, tally: np.ndarray, sums: np.ndarray
) -> None:
    """Find each triangle and 4-cycle once, from its highest node (Chiba and Nishizeki, 1985).

    Nodes are numbered by rising degree, so a hub's row is walked only from a larger hub. Here
    `sums` is nodes x 2, which keeps a node's two sums on one cache line.
    """
    num_nodes, last = indptr.size - 1, u64(indices.size - 1)
    counts, touched = tally[:num_nodes], tally[num_nodes:]
    while pending(work):
        for item in claim(work):
            top = u32(num_nodes - 1 - item)
            first = u64(indptr[top])
            lower = range(first, u64(lower_bound(indices, first, indptr[top + 1], top)))
            reached, three, four = u64(0), 0, 0
            for edge in lower:
                prefetch(indptr, indices[min(edge + u64(12), last)])
                soon = indices[min(edge + u64(6), last)]
                prefetch(indices, indptr[soon])
                prefetch(indices, indptr[soon] + LANES)
                prefetch(sums, 2 * soon)
                onward = u64(indptr[indices[edge]])
                while indices[onward] != top:
                    far = indices[onward]
                    touched[reached] = far
                    reached += u64(counts[far] == 0)
                    counts[far] += 1
                    onward += u64(1)
            if cancelled(work):
                return
            for edge in lower:
                side, others = indices[edge], 0
                onward = u64(indptr[side])
                while indices[onward] != top:
                    others += counts[indices[onward]] - 1
                    onward += u64(1)
                sums[side, 0] += 2 * counts[side]
                sums[side, 1] += 2 * others
                three += counts[side]
            for place in range(reached):
                far = touched[place]
                both_ways = i64(counts[far]) * (counts[far] - 1)
                counts[far] = 0
                # Most add nothing, and do so to a row that is in the cache.
                sums[u64(pick(both_ways > 0, far, place)), 1] += both_ways
                four += both_ways
            for edge in row(indptr, top):  # walks that turn back on themselves
                four += degree(indptr, top) + degree(indptr, indices[edge]) - 1
            sums[top, 0] += three
            sums[top, 1] += four


@kernel
def _count_in_bits(
    work: np.ndarray, bits: np.ndarray, common: np.ndarray, sums: np.ndarray
) -> None:
    """Count common neighbours by popcount, each pair once and four nodes at a time."""
    num_nodes, width = bits.shape
    while pending(work):
        for item in claim(work):
            first = 4 * i64(item)
            last = min(first + 3, num_nodes - 1)
            second, third = min(first + 1, last), min(first + 2, last)
            for other in range(first, num_nodes):
                a = b = c = d = splat(u32(0))
                for start in range(0, width, LANES):
                    shared = load(bits, other * width + start)
                    a += popcounts(shared & load(bits, first * width + start))
                    b += popcounts(shared & load(bits, second * width + start))
                    c += popcounts(shared & load(bits, third * width + start))
                    d += popcounts(shared & load(bits, last * width + start))
                place = u64(other)
                common[0, place], common[1, place] = total(a), total(b)
                common[2, place], common[3, place] = total(c), total(d)
            for node in range(first, last + 1):
                counts = common[node - first]
                three, four = 0, i64(counts[node]) ** 2
                for other in range(u64(node + 1), u64(num_nodes)):
                    count = i64(counts[other])
                    linked = bits[node, other >> u64(5)] >> (other & u64(31)) & 1
                    sums[0, other] += linked * count
                    sums[1, other] += count * count
                    three, four = three + linked * count, four + count * count
                sums[0, node] += three
                sums[1, node] += four


@kernel
def _write(indptr: np.ndarray, sums: np.ndarray, result: np.ndarray) -> None:
    length = result.shape[1]
    for node in range(indptr.size - 1):
        result[node, 0] = 0
        if length > 1:
            result[node, 1] = degree(indptr, node)
        if length > 2:
            result[node, 2] = sums[0, node]
        if length > 3:
            result[node, 3] = sums[1, node]


def fill(graph: Graph, result: np.ndarray, threads: int | None) -> None:
    """Write the first ``result.shape[1]`` columns, four at most."""
    sums = three_and_four(graph, threads) if result.shape[1] > 2 else np.empty((2, 0), np.int64)
    _write(graph.indptr, sums, result)


def three_and_four(graph: Graph, threads: int | None) -> np.ndarray:
    """diag(A^3) and diag(A^4), as two rows of int64."""
    size, wedges = graph.num_nodes, graph.wedges
    threads = threads_that_fit(threads, 24 * size)
    if wedges <= WEDGES_PER_EDGE * graph.indices.size:
        sums = np.empty((2, size), np.int64)

        def directly(work: np.ndarray) -> None:
            _count_directly(work, *graph.arrays, np.zeros(size, np.int64), sums)

        run(directly, items=size, cost=2 * wedges + 8 * size, threads=threads)
        return sums

    vectors = size * size * (layout.vectors_per_row(size) + 3) // 2
    if wedges > WEDGES_PER_BIT_VECTOR * vectors:
        bits = layout.bit_matrix(graph, np.arange(size), threads)

        def in_bits(work: np.ndarray) -> np.ndarray:
            sums = np.zeros((2, size), np.int64)
            _count_in_bits(work, bits, np.empty((4, size), np.uint32), sums)
            return sums

        return reduce(iadd, run(in_bits, items=-(-size // 4), cost=vectors, threads=threads))

    ranked, order = layout.by_degree(graph)

    def by_degree(work: np.ndarray) -> np.ndarray:
        sums = np.zeros((size, 2), np.int64)
        _count_by_degree(work, *ranked.arrays, np.zeros(2 * size + 1, np.uint32), sums)
        return sums

    sums = np.empty((2, size), np.int64)
    sums[:, order] = reduce(iadd, run(by_degree, items=size, cost=wedges, threads=threads)).T
    return sums
