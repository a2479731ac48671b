"""Closed walks of up to four steps on a GPU, by the method of `short._count_by_degree`.

A wedge is a walk top - side - far whose first node is its highest in degree order. One kernel
counts the wedges from each top to each far node, in a hash table for that top, and the next reads
the 4-cycles and triangles from those counts. A thread takes at most `PIECE` wedges.
"""

from typing import Any

import numpy as np

from gnnx_kernels.cuda_graph import CudaGraph
from gnnx_kernels.runtime.compiler import i64
from gnnx_kernels.runtime.cuda import (
    PIECE,
    Array,
    cuda,
    kernel,
    launch,
    lower_bound,
    offsets_of,
    routine,
    share_of,
    tiles,
    xp,
)

# A prime above any table's size, so a table with a slot for each lower node has no collision.
_SCATTER = 2_654_435_761


@kernel
def _measure(count: int, graph: Any, sources: Array, wedges: Array) -> None:
    """The wedges that begin with each edge."""
    indptr, indices = graph
    for edge in share_of(count):
        top, side = sources[edge], indices[edge]
        stop = indptr[side + 1] if side < top else indptr[side]
        wedges[edge] = lower_bound(indices, indptr[side], stop, top) - indptr[side]


@routine
def _task(item: int, graph: Any, work: Any) -> tuple[int, int, int, int]:
    """An item's top and side, and the run of the side's row that holds its far nodes."""
    (indptr, indices), (sources, wedges, pieces, first_piece) = graph, work
    piece = first_piece + item
    edge = lower_bound(pieces, 0, pieces.size, piece + 1) - 1
    side, done = indices[edge], (piece - pieces[edge]) * PIECE
    return sources[edge], side, indptr[side] + done, indptr[side] + min(done + PIECE, wedges[edge])


@routine
def _slot(table: Any, top: int, far: int, insert: bool) -> int:
    """The slot of a node below `top`, or else an empty one.

    A key only ever changes from -1 to a node, so a stale read is put right by the swap. A table is
    either half empty or free of collisions, so the search ends.
    """
    regions, first, keys, _ = table
    start, size = regions[top] - first, regions[top + 1] - regions[top]
    slot = i64(far) * _SCATTER % size
    while True:
        key = keys[start + slot]
        if key < 0 and insert:
            key = cuda.atomic.cas(keys, start + slot, -1, far)
        if key < 0 or key == far:
            return start + slot
        slot = slot + 1 if slot + 1 < size else 0


@kernel
def _tally(count: int, graph: Any, work: Any, table: Any) -> None:
    indices, counts = graph[1], table[3]
    for item in share_of(count):
        top, _, start, stop = _task(item, graph, work)
        for edge in range(start, stop):
            cuda.atomic.add(counts, _slot(table, top, indices[edge], True), 1)


@kernel
def _collect(count: int, graph: Any, work: Any, table: Any, sums: Array) -> None:
    """Add the walks round triangles to row 0 of `sums`, and round 4-cycles to row 1."""
    (indptr, indices), counts = graph, table[3]
    for item in share_of(count):
        top, side, start, stop = _task(item, graph, work)
        cycles = 0
        for edge in range(start, stop):
            others = i64(counts[_slot(table, top, indices[edge], False)]) - 1
            if others:
                cuda.atomic.add(sums, (1, indices[edge]), others)
                cycles += others
        if cycles:
            cuda.atomic.add(sums, (1, side), 2 * cycles)
            cuda.atomic.add(sums, (1, top), cycles)
        if start == indptr[side]:  # once for an edge; one with no wedge has no triangle here
            triangles = i64(counts[_slot(table, top, side, False)])
            if triangles:
                cuda.atomic.add(sums, (0, side), 2 * triangles)
                cuda.atomic.add(sums, (0, top), triangles)


def _row_sums(indptr: Array, values: Array) -> Array:
    totals = offsets_of(values)[indptr]
    return totals[1:] - totals[:-1]


def fill(graph: CudaGraph, result: Array) -> None:
    """Write the first ``result.shape[1]`` columns, four at most, for a graph with an edge."""
    degrees = graph.degrees()
    columns = [0, degrees]
    if result.shape[1] > 2:
        three, four = _round_cycles(graph)
        turning_back = degrees * (degrees - 1) + _row_sums(graph.indptr, degrees[graph.indices])
        columns += [three, four + turning_back]
    for column, values in enumerate(columns[: result.shape[1]]):
        result[:, column] = values


def _round_cycles(graph: CudaGraph) -> tuple[Array, Array]:
    ranked, rank = graph.by_degree(upward=False)
    sources, wedges = ranked.sources(), xp.empty(ranked.indices.size, np.int64)
    launch(_measure, wedges.size, ranked.arrays, sources, wedges)
    pieces = offsets_of((wedges + (PIECE - 1)) // PIECE)
    slots = xp.minimum(2 * _row_sums(ranked.indptr, wedges), xp.arange(graph.num_nodes))
    regions, piece_of_node = offsets_of(slots), pieces[ranked.indptr]
    sums = xp.zeros((2, graph.num_nodes), np.int64)
    for start, stop, first, last in tiles(regions, 8):
        first_piece, last_piece = int(piece_of_node[start]), int(piece_of_node[stop])
        work = sources, wedges, pieces, first_piece
        table = (
            regions,
            first,
            xp.full(last - first, -1, np.int32),
            xp.zeros(last - first, np.int32),
        )
        launch(_tally, last_piece - first_piece, ranked.arrays, work, table)
        launch(_collect, last_piece - first_piece, ranked.arrays, work, table, sums)
        del table  # before the next is made
    return sums[0][rank], sums[1][rank]
