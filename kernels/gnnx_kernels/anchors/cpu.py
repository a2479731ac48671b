"""Three searches for the nearest anchor, each filling up to 16 columns of one tile of nodes.

A tile is a run of nodes with no edge leaving it. `members[bounds[j]:bounds[j + 1]]`, in the order
listed, are the anchors that set j has in the tile.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, row
from gnnx_kernels.runtime.compiler import i64, inline, kernel, routine, u32, u64
from gnnx_kernels.runtime.intrinsics import lowest_bit, prefetch
from gnnx_kernels.runtime.simd import (
    LANES,
    gather,
    less,
    load,
    splat,
    store,
    store_first,
    where_less,
)
from gnnx_kernels.runtime.threads import cancelled, claim, pending

STAGED_ROWS = 64
_ROWS_AHEAD, _EDGES_AHEAD = 16, u64(24)  # how early memory is asked for
_SWEEP_BUDGET = 0.5  # passes over the tile, for each set, before queues are the better bet


@kernel
def group_anchors(
    anchors: np.ndarray,
    offsets: np.ndarray,
    tile_of: np.ndarray,
    bounds: np.ndarray,
    members: np.ndarray,
) -> None:
    """Sort the anchors by tile and then by set. `bounds` is zeroed, with one entry to spare."""
    num_sets = offsets.size - 1
    for column in range(num_sets):
        for i in row(offsets, column):
            bounds[tile_of[u64(anchors[i])] * num_sets + column + 2] += 1
    for i in range(bounds.size - 1):
        bounds[i + 1] += bounds[i]
    for column in range(num_sets):
        for i in row(offsets, column):
            group = u64(tile_of[u64(anchors[i])] * num_sets + column + 1)
            members[u64(bounds[group])] = anchors[i]
            bounds[group] += 1


@routine
def _relax(graph: Any, tile: Any, step: int, budget: float, alternate: bool, scratch: Any) -> bool:
    """Sweep the tile until no key falls. False if the budget runs out first.

    Sweeping up and down by turns carries keys along paths either way, but only upward sweeps can
    ask for memory ahead, which is what counts on a graph with hubs.
    """
    (indptr, indices), (first, size), (keys, dirty) = graph, tile, scratch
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
                    store(keys, neighbour * LANES, where_less(offer, held, offer, held))
                    dirty[neighbour] |= less(offer, held)
        if spent == before:
            return True
        spent += size // 8
        if alternate:
            start, stride = size - 1 - start, -stride
    return False


@routine
def _search_in_lanes(
    sweeps: Any, tile: Any, sets: Any, max_hops: int, scratch: Any, results: Any
) -> bool:
    """Search all the sets at once, one to a lane. False if queues would do better.

    A key is ``hops << shift | place in members``, so one minimum finds the nearest anchor and
    breaks ties. On a small-world graph the keys settle within a few sweeps.
    """
    (graph, rank, alternate), (first, size), (members, bounds, column) = sweeps, tile, sets
    indptr, (keys, dirty) = graph[0], scratch
    lanes, base, shift = bounds.size - 1, bounds[0], 0
    while (bounds[lanes] - base) >> shift:
        shift += 1
    horizon = min(max_hops + 1, (1 << 32 >> shift) - 2)
    if horizon < 1:
        return False
    unreached = horizon << shift
    for node in range(size):
        store(keys, node * LANES, splat(u32(unreached)))
        dirty[node] = 0
    for lane in range(lanes):
        for i in range(bounds[lane + 1] - 1, bounds[lane] - 1, -1):  # the first of a repeat wins
            node = rank[members[i]] if rank.size else members[i] - first
            keys[node * LANES + lane], dirty[node] = i - base, 1
    budget = _SWEEP_BUDGET * lanes * (indptr[first + size] - indptr[first] + size)
    if not _relax(graph, tile, 1 << shift, budget, alternate, scratch):
        return False
    nothing, own = splat(u32(0xFFFFFFFF)), members[base:]
    rim, limit, on_rim = splat(u32(horizon - 1 << shift)), splat(u32(unreached)), 0
    for node in range(size):
        key = load(keys, (rank[node] if rank.size else node) * LANES)
        place = where_less(key, limit, key & splat(u32((1 << shift) - 1)), nothing)
        hops = where_less(key, limit, key >> splat(u32(shift)), nothing)
        _write(results, first + node, column, lanes, hops, gather(own, place, nothing, nothing))
        on_rim |= less(key, limit) & ~less(key, rim)
    return horizon > max_hops or not on_rim  # or else the keys ran out of bits


@inline
def _write(results: Any, node: int, column: int, lanes: int, hops: Any, anchors: Any) -> None:
    distance, nearest = results
    width = distance.shape[1]
    for lane in (0, LANES - 1):
        prefetch(distance, (node + _ROWS_AHEAD) * width + column + lane)
        prefetch(nearest, (node + _ROWS_AHEAD) * width + column + lane)
    store_first(distance, node * width + column, hops, lanes)
    store_first(nearest, node * width + column, anchors, lanes)


@kernel
def search_in_lanes(
    work: np.ndarray, problem: Any, sweeps: Any, scratch: Any, results: Any, done: Any, hard: Any
) -> None:
    """Fill the blocks that lanes suit, and mark them `done`.

    `sweeps` has the graph, each node's `rank` in it if it is renumbered, and whether to alternate.
    `hard[tile]` is the largest block of anchors that was too slow: fewer would be slower still.
    """
    _, cuts, members, bounds, max_hops = problem
    while pending(work):
        for item in claim(work):
            index, tile, sets = _block(item, cuts, members, bounds, results[0].shape[1])
            lanes = sets[1].size - 1
            crowd = (sets[1][lanes] - sets[1][0]) // lanes
            if crowd > hard[index] or crowd == 0:
                done[item] = _search_in_lanes(sweeps, tile, sets, max_hops, scratch, results)
                if not done[item] and lanes == LANES:
                    hard[index] = max(hard[index], crowd)


@routine
def _block(
    item: int, cuts: np.ndarray, members: np.ndarray, bounds: np.ndarray, num_sets: int
) -> Any:
    """An item's tile number, its first node and size, and its sets."""
    index, block = divmod(i64(item), (num_sets + LANES - 1) // LANES)
    column = block * LANES
    group = index * num_sets + column
    own = bounds[group : group + min(LANES, num_sets - column) + 1]
    return index, (cuts[index], cuts[index + 1] - cuts[index]), (members, own, column)


@routine
def _expand_rows(graph: Any, first: int, span: Any, queue: np.ndarray, unseen: np.ndarray) -> int:
    """Append the unseen neighbours of ``queue[head:tail]``, each with its parent's anchor."""
    (indptr, indices), (head, tail) = graph, span
    end = u64(tail)
    for place in range(u64(head), u64(tail)):
        entry, soon = queue[place], queue[min(place + u64(8), end - u64(1))]
        prefetch(indices, indptr[u64(first + (soon & 0xFFFFFFFF))])
        anchor, node = entry & ~0xFFFFFFFF, u64(first + (entry & 0xFFFFFFFF))
        edge, last = i64(indptr[node]), indptr[node + u64(1)] - 1
        while edge <= last:
            # Four at a time, repeating the last: on roads the loop then runs once, predictably.
            for ahead in range(4):
                neighbour = u64(indices[u64(min(edge + ahead, last))] - first)
                queue[end] = anchor | i64(neighbour)
                end += u64(unseen[neighbour])
                unseen[neighbour] = 0
            edge += 4
    return i64(end)


@routine
def _expand_bits(matrix: Any, span: Any, queue: np.ndarray, unseen: np.ndarray) -> int:
    """`_expand_rows` on a bit matrix, where `unseen` is one more row.

    Columns are in order of rising degree. Hubs are found first, so soon only the start of each
    row is read.
    """
    (bits, order, _), (head, tail), zero = matrix, span, splat(u32(0))
    end, width = u64(tail), bits.shape[1]
    limit = width
    for place in range(u64(head), u64(tail)):
        anchor, node = queue[place] & ~0xFFFFFFFF, queue[place] & 0xFFFFFFFF
        for start in range(0, limit, LANES):
            both = load(bits, node * width + start) & load(unseen, start)
            words = less(zero, both)
            if words == 0:
                continue
            store(unseen, start, load(unseen, start) ^ both)
            store(unseen, width, both)
            while words:  # one bit a turn, so that there is a single loop to mispredict
                word = u64(width + lowest_bit(words))
                found = unseen[word]
                column = (start + lowest_bit(words)) << 5 | lowest_bit(found)
                queue[end] = anchor | order[u64(column)]
                end += u64(1)
                unseen[word] = found & (found - 1)
                words &= words - (found & (found - 1) == 0)
        while limit and not less(zero, load(unseen, limit - LANES)):
            limit -= LANES
        if limit == 0:
            break
    return i64(end)


@kernel
def search_in_queues(
    work: np.ndarray, problem: Any, scratch: Any, results: Any, done: np.ndarray, matrix: Any
) -> None:
    """Fill the blocks not yet `done`, with a breadth-first search for each set.

    A queue entry is ``anchor << 32 | node``. Each level stays in the order that the anchors are
    listed in, so the first to reach a node is the one that wins the tie.
    """
    graph, cuts, members, bounds, max_hops = problem
    found, queue, unseen, unseen_bits, staged = scratch
    width = results[0].shape[1]
    while pending(work):
        for item in claim(work):
            if done[item]:
                continue
            _, (first, size), (_, own, column) = _block(item, cuts, members, bounds, width)
            for lane in range(own.size - 1):
                if cancelled(work):
                    return
                for node in range(size):
                    found[lane, node], unseen[node] = -1, 1
                for word in range(unseen_bits.size):
                    unseen_bits[word] = (1 << min(max(size - 32 * word, 0), 32)) - 1
                head, tail, hops = 0, 0, 0
                for i in row(own, lane):
                    node = u64(members[i] - first)
                    queue[tail] = i64(members[i]) << 32 | i64(node)
                    tail += unseen[node]
                    unseen[node] = 0
                    if matrix is not None:
                        bit = matrix[2][node]
                        unseen_bits[bit >> 5] &= ~(1 << (bit & 31))
                while head < tail:
                    for place in range(u64(head), u64(tail)):
                        entry = queue[place]
                        found[lane, u32(entry)] = entry & ~0xFFFFFFFF | hops
                    if hops == max_hops or tail == size:
                        break
                    span, head, hops = (head, tail), tail, hops + 1
                    if matrix is None:
                        tail = _expand_rows(graph, first, span, queue, unseen)
                    else:
                        tail = _expand_bits(matrix, span, queue, unseen_bits)
            for start in range(0, size, STAGED_ROWS):
                rows = min(STAGED_ROWS, size - start)
                for lane in range(own.size - 1):
                    for i in range(rows):
                        entry = found[lane, u64(start + i)]
                        staged[i, 0, lane], staged[i, 1, lane] = entry, entry >> 32
                for i in range(rows):
                    near, anchors = load(staged, 2 * i * LANES), load(staged, (2 * i + 1) * LANES)
                    _write(results, first + start + i, column, own.size - 1, near, anchors)
