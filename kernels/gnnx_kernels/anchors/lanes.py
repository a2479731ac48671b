"""Search many sets at once, one to a vector lane.

A key is ``hops << shift | the anchor's place in its set``, so one minimum finds the nearest anchor
and breaks ties. On a small-world graph or a molecule the keys settle within a few sweeps. Small
sets need only 16 bits, so two blocks of them share the lanes, one in each half.
"""

from typing import Any

import numpy as np

from gnnx_kernels.anchors.blocks import find_block, write_row
from gnnx_kernels.csr import degree, row
from gnnx_kernels.runtime.compiler import i64, kernel, routine, u32, u64
from gnnx_kernels.runtime.intrinsics import prefetch
from gnnx_kernels.runtime.simd import (
    LANES,
    gather,
    less,
    load,
    minimum_of_halves,
    splat,
    store,
    where_less,
)
from gnnx_kernels.runtime.threads import claim, pending

_EDGES_AHEAD, _NODES_AHEAD = u64(24), 16
_SWEEPS_PER_SET = 0.5  # past this budget, queues are the better bet
_LEAST_SWEEPS = 5
_HALF_SET = 1 << 11  # a set of this size leaves a half key room for 30 hops
_DONE, _TOO_SLOW, _TOO_DEEP = range(3)


@routine
def _relax(sweeps: Any, tile: Any, step: int, halves: bool, budget: float, scratch: Any) -> bool:
    """Sweep the tile until no key falls. False if the budget runs out first.

    Sweeping up and down by turns carries keys along paths either way, but only upward sweeps can
    ask for memory ahead, which is what counts on a graph with hubs.
    """
    ((indptr, indices), _, alternate), (first, size), (keys, dirty, _) = sweeps, tile, scratch
    spent, start, stride, last = 0, 0, 1, u64(indices.size - 1)
    while spent <= budget:
        before = spent
        for i in range(size):
            node = u64(start + stride * i)
            if dirty[node]:
                dirty[node] = 0
                offer = load(keys, node * LANES) + splat(u32(step))
                spent += degree(indptr, first + node) + 1
                for edge in row(indptr, first + node):
                    prefetch(keys, (indices[min(edge + _EDGES_AHEAD, last)] - first) * LANES)
                    neighbour = u64(indices[edge] - first)
                    held = load(keys, neighbour * LANES)
                    if halves:
                        least = minimum_of_halves(offer, held)
                    else:
                        least = where_less(offer, held, offer, held)
                    store(keys, neighbour * LANES, least)
                    dirty[neighbour] |= less(least, held)
        if spent == before:
            return True
        spent += size // 8
        if alternate:
            start, stride = size - 1 - start, -stride
    return False


@routine
def _largest_set(bounds: np.ndarray) -> int:
    largest = 0
    for column in range(bounds.size - 1):
        largest = max(largest, degree(bounds, column))
    return largest


@routine
def _search(sweeps: Any, tile: Any, sets: Any, max_hops: int, scratch: Any, results: Any) -> int:
    ((indptr, _), rank, _), (first, size), (members, column, bounds) = sweeps, tile, sets
    keys, dirty, starts = scratch
    count, largest, shift = bounds.size - 1, _largest_set(bounds), 0
    while largest > 1 << shift:
        shift += 1
    halves = count > LANES
    mask, both = (0xFFFF, 0x10001) if halves else (0xFFFFFFFF, 1)
    horizon = min(max_hops + 1, (mask >> shift) - 1)
    if horizon < 1 or bounds[count] - bounds[0] >= 0xFFFFFFFF:
        return _TOO_DEEP
    unreached = horizon << shift
    for node in range(size):
        store(keys, node * LANES, splat(u32(unreached * both)))
        dirty[node] = 0
    for j in range(count):
        starts[j], lane, half = bounds[j] - bounds[0], j % LANES, j // LANES * 16
        for place in range(degree(bounds, j) - 1, -1, -1):  # the first of a repeat wins
            soon = members[u64(bounds[j] + max(place - _NODES_AHEAD, 0))]
            prefetch(keys, (rank[soon] if rank.size else soon - first) * LANES)
            anchor = members[u64(bounds[j] + place)]
            node = rank[anchor] if rank.size else anchor - first
            slot = u64(node * LANES + lane)
            keys[slot], dirty[u64(node)] = keys[slot] & ~(mask << half) | place << half, 1
    budget = max(_SWEEPS_PER_SET * count, _LEAST_SWEEPS)
    budget *= indptr[first + size] - indptr[first] + size
    if not _relax(sweeps, tile, both << shift, halves, budget, scratch):
        return _TOO_SLOW
    nothing, own = splat(u32(0xFFFFFFFF)), members[bounds[0] :]
    rim, limit, on_rim = splat(u32(horizon - 1 << shift)), splat(u32(unreached)), 0
    for node in range(size):
        if rank.size:
            prefetch(keys, rank[u64(min(node + _NODES_AHEAD, size - 1))] * LANES)
        packed = load(keys, (rank[node] if rank.size else node) * LANES)
        for j in range(0, count, LANES):
            key = packed >> splat(u32(j // LANES * 16)) & splat(u32(mask))
            place = (key & splat(u32((1 << shift) - 1))) + load(starts, j)
            anchors = gather(own, where_less(key, limit, place, nothing), nothing, nothing)
            hops = where_less(key, limit, key >> splat(u32(shift)), nothing)
            write_row(results, first + node, column + j, min(LANES, count - j), hops, anchors)
            on_rim |= less(key, limit) & ~less(key, rim)
    return _DONE if horizon > max_hops or not on_rim else _TOO_DEEP


@kernel
def search(
    work: np.ndarray, problem: Any, sweeps: Any, scratch: Any, results: Any, done: Any, hard: Any
) -> None:
    """Fill the blocks that lanes suit, and mark them `done`.

    `sweeps` has the graph, each node's `rank` in it if it is renumbered, and whether to alternate.
    `hard[tile]` is the largest set that was too slow: smaller ones would be slower still.
    """
    _, cuts, members, bounds, max_hops = problem
    num_sets = results[0].shape[1]
    while pending(work):
        for item in claim(work):
            second = item % ((num_sets + LANES - 1) // LANES) % 2
            block = i64(item) - second
            index, tile, column, pair = find_block(block, cuts, bounds, num_sets, i64(2 * LANES))
            shared = pair.size - 1 > LANES and _largest_set(pair) <= _HALF_SET
            if shared and second:
                continue
            # The parts of the pair to try: 0 is both in halves, 1 the first and 2 the second.
            for part in range(3) if shared else range(1 + second, 2 + second):
                skipped = LANES * (part == 2)
                own = pair[skipped : skipped + (LANES if part else 2 * LANES) + 1]
                largest = _largest_set(own)
                if 0 < largest <= hard[index]:
                    break
                sets = members, column + skipped, own
                outcome = _search(sweeps, tile, sets, max_hops, scratch, results)
                if outcome == _TOO_SLOW and own.size > LANES:
                    hard[index] = max(hard[index], largest)
                for covered in range(int(part == 2), 1 + int(part != 1)):
                    done[block + covered] = outcome == _DONE
                if part == 0 and outcome != _TOO_DEEP:
                    break
