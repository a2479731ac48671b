"""Closed walks of five and six steps on roads and molecules, where a node starts few walks.

A node lists the ends of its walks of two and three steps, and pairs those that are the same. A
row fits in a vector, so the lists grow with no loop whose length could be mispredicted.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.runtime.compiler import i64, kernel, u64
from gnnx_kernels.runtime.simd import LANES, load, store
from gnnx_kernels.runtime.threads import claim, pending, run

MAX_LENGTH = 6
WEDGES_PER_EDGE = 3.5  # with more, walks from nearby nodes overlap enough to be spread together


def suits(graph: Graph) -> bool:
    return graph.max_degree <= LANES and graph.wedges <= WEDGES_PER_EDGE * graph.indices.size


@kernel
def _count(work: np.ndarray, graph: Any, scratch: Any, result: np.ndarray) -> None:
    """A tally is ``start + 1 << 32 | walks of two steps << 16 | walks of three``.

    Starts rise, so the tallies of earlier ones lie below `floor` and never need clearing.
    """
    (indptr, indices), (tally, after_two, after_three) = graph, scratch
    while pending(work):
        for start in claim(work):
            floor, own = i64(start + u64(1)) << 32, i64(degree(indptr, start))
            twos = threes = u64(0)
            three = four = five = pairs = 0
            for edge in row(indptr, start):
                store(after_two, twos, load(indices, indptr[indices[edge]]))
                twos += u64(degree(indptr, indices[edge]))
            for i in range(twos):
                node = after_two[i]
                seen = max(tally[node], floor)
                tally[node] = seen + (1 << 16)
                four += 2 * (seen >> 16 & 0xFFFF) + 1
                store(after_three, threes, load(indices, indptr[node]))
                threes += u64(degree(indptr, node) * (node != start))
            for edge in row(indptr, start):  # the walks that were back at the start, all at once
                seen = max(tally[indices[edge]], floor)
                tally[indices[edge]] = seen + own
                three += seen >> 16 & 0xFFFF
            for i in range(threes):
                seen = max(tally[after_three[i]], floor)
                tally[after_three[i]] = seen + 1
                five += seen >> 16 & 0xFFFF
                pairs += seen & 0xFFFF
            result[start, 0], result[start, 1], result[start, 2] = 0, own, three
            result[start, 3], result[start, 4] = four, five + own * three
            if result.shape[1] == MAX_LENGTH:
                result[start, 5] = 2 * pairs + i64(threes) + own * own * own


def fill(graph: Graph, result: np.ndarray, threads: int | None) -> None:
    """Write the five or six columns of `result`, for an undirected graph that `suits`."""
    indptr, indices = graph.arrays
    padded = indptr, np.concatenate([indices, np.zeros(LANES, np.uint32)])  # for the last rows
    size = graph.num_nodes

    def worker(work: np.ndarray) -> None:
        lists = np.empty((2, LANES**3 + LANES), np.uint32)
        _count(work, padded, (np.zeros(size, np.int64), lists[0], lists[1]), result)

    run(worker, items=size, cost=6 * graph.wedges + 10 * size, threads=threads)
