"""Walks of any length, spread from 16 nodes at once, one to a vector lane.

With f_k the weight that walks of k steps from v leave on each node, the diagonal entry for i + j
steps is the dot product of f_i and f_j, so half the steps suffice and only two are kept. While
the walks are local they run on a renumbered copy of the ball that they have reached. Once that
covers much of their tile (a molecule, or a whole connected graph), they run on the tile itself.

`share[d]` is the part of a node's weight that each of its d edges carries: 1 to count walks, and
1 / d for probabilities. Weights are float64, or for counts uint32, which halves the memory
traffic. A directed graph comes beside its reverse, with node v's twin at ``v + twin``, since
there a dot product pairs walks from v with walks to v.
"""

from typing import Any

import numpy as np
from numba import types

from gnnx_kernels.csr import degree, row
from gnnx_kernels.runtime.compiler import i64, inline, inline_overload, kernel, routine, u32, u64
from gnnx_kernels.runtime.intrinsics import prefetch
from gnnx_kernels.runtime.simd import LANES, as_floats, load, splat, store
from gnnx_kernels.runtime.threads import cancelled, claim, pending

WIDE_BALL = 0.3  # the part of a tile's edges from which a pass over all of them is faster
_TINY_TILE = 64  # in a tile of no more nodes, a ball saves nothing
_CACHED_NODES = 4096  # a table of more is worth asking for ahead
_AHEAD = u64(24)


def _times(weights: Any, share: float) -> Any:
    """``weights * share``, in compiled code. Whole weights are counts, whose shares are 1."""


@inline_overload(_times)
def _choose_times(weights: Any, share: Any) -> Any:
    if weights.dtype == types.float64:
        return lambda weights, share: weights * splat(share)
    return lambda weights, share: weights


@inline
def _fetch(table: np.ndarray, node: int) -> None:
    prefetch(table, node * LANES)
    if table.itemsize == 8:
        prefetch(table, node * LANES + LANES // 2)


@routine
def _start_in_ball(ball: Any, twin: int, sources: np.ndarray, table: np.ndarray) -> int:
    """Make a ball of the sources, with f_0 in `table`. Returns its size."""
    place, nodes, size, zero = ball[0], ball[1], 1, splat(table.dtype.type(0))
    store(table, 0, zero)
    for side in range(1 + (twin > 0)):
        for lane in range(sources.size):
            node = sources[lane] + side * twin
            place[node], nodes[size] = size, node
            store(table, size * LANES, zero)
            table[size * LANES + lane] = 1
            size += 1
    return size


@routine
def _start_in_tile(
    graph: Any, tile: Any, loops: bool, share: Any, sources: Any, table: Any, sums: np.ndarray
) -> None:
    """Write the first step's weights and sums straight from the sources' edges."""
    (indptr, indices), (first, end) = graph, tile
    for i in range(end - first):
        store(table, i * LANES, splat(table.dtype.type(0)))
    store(sums, 0, splat(0.0))
    store(sums, LANES, splat(0.0))
    for lane in range(u64(sources.size)):
        source = u32(sources[lane])
        sent = share[u64(degree(indptr, source))]
        kept = shared = sent * sent * loops
        table[u64((source - first) * LANES + lane)] = kept
        for edge in row(indptr, source):
            weight = sent * share[u64(degree(indptr, indices[edge]))]
            table[u64((indices[edge] - first) * LANES + lane)] = weight
            shared += weight
        sums[lane], sums[u64(LANES) + lane] = kept, sent * shared


@routine
def _grow(graph: Any, loops: bool, ball: Any, inner: int, size: int, arcs: int) -> Any:
    """Add the edges of the ball's outer layer, ``nodes[inner:size]``, and the nodes they reach."""
    (indptr, indices), (place, nodes, _, tails, heads) = graph, ball
    end, count = u64(size), u64(arcs)
    for tail in range(u64(inner), u64(size)):
        for edge in row(indptr, nodes[tail]):
            neighbour = indices[edge]
            new = u64(place[neighbour] == 0)
            head = place[neighbour] + new * end
            place[neighbour], nodes[end] = head, neighbour
            tails[count], heads[count] = tail, head
            end, count = end + new, count + u64(1)
        if loops:
            tails[count], heads[count] = tail, tail
            count += u64(1)
    return i64(end), i64(count)


@routine
def _weigh(indptr: Any, twin: int, share: np.ndarray, ball: Any, start: int, stop: int) -> int:
    """Note the shares of the ball's new nodes, and count their edges."""
    nodes, shares, arcs = ball[1], ball[2], 0
    for i in range(u64(start), u64(stop)):
        node = u64(nodes[i] - twin if nodes[i] >= twin else i64(nodes[i]))
        shares[i] = share[u64(degree(indptr, node))]
        arcs += degree(indptr, node)
    return arcs


@routine
def _step_in_ball(
    ball: Any, twin: int, inner: int, size: int, arcs: int, old: Any, new: Any
) -> Any:
    """One step from the first `inner` nodes. Returns f_(k-1) . f_k and f_k . f_k."""
    place, nodes, shares, tails, heads = ball
    for i in range(size):
        store(new, i * LANES, splat(new.dtype.type(0)))
    for arc in range(u64(arcs)):
        if size > _CACHED_NODES:
            _fetch(new, heads[min(arc + _AHEAD, u64(arcs - 1))])
        tail, head = tails[arc], heads[arc]
        sent = _times(load(old, tail * LANES), shares[tail])
        store(new, head * LANES, load(new, head * LANES) + sent)
    odd = even = splat(0.0)
    for i in range(1, size):
        if twin == 0 or nodes[i] < twin:
            other = place[nodes[i] + twin] if twin else i
            shared = as_floats(_times(load(new, i * LANES), shares[i]))
            even += shared * as_floats(load(new, other * LANES))
            if other < inner:
                odd += shared * as_floats(load(old, other * LANES))
    return odd, even


@routine
def _close_in_ball(graph: Any, loops: bool, ball: Any, size: int, old: np.ndarray) -> Any:
    """f_(k-1) . f_k without taking the step: only edges inside the ball count, from one end."""
    (indptr, indices), (place, nodes, shares, _, _) = graph, ball
    odd = splat(0.0)
    for i in range(1, size):
        node, around = nodes[i], splat(old.dtype.type(0))
        edge = i64(indptr[node + 1]) - 1
        while edge >= indptr[node] and indices[u64(edge)] > node:
            other = place[indices[u64(edge)]]
            around += _times(load(old, other * LANES), shares[other])
            edge -= 1
        own = as_floats(_times(load(old, i * LANES), shares[i]))
        odd += own * (as_floats(around) + own * splat(0.5 * loops))
    return odd + odd


@routine
def _step_in_tile(
    graph: Any, tile: Any, loops: bool, share: Any, old: Any, new: Any, keep: bool
) -> Any:
    """`_step_in_ball` for a whole tile, on weights that are stored times their share."""
    (indptr, indices), (first, end) = graph, tile
    odd = even = splat(0.0)
    zero, last = splat(old.dtype.type(0)), u64(indices.size - 1)
    for node in range(u64(first), u64(end)):
        before = load(old, (node - first) * LANES)
        weights = before if loops else zero
        if end - first > _CACHED_NODES:
            for edge in row(indptr, node):
                _fetch(old, indices[min(edge + _AHEAD, last)] - first)
                weights += load(old, (indices[edge] - first) * LANES)
        else:
            for edge in row(indptr, node):
                weights += load(old, (indices[edge] - first) * LANES)
        shared = _times(weights, share[u64(degree(indptr, node))])
        odd += as_floats(weights) * as_floats(before)
        even += as_floats(weights) * as_floats(shared)
        if keep:
            store(new, (node - first) * LANES, shared)
    return odd, even


@routine
def _close_in_floats(graph: Any, tile: Any, old: np.ndarray) -> Any:
    """`_step_in_tile` for a last step whose counts, which are not stored, may pass 32 bits."""
    (indptr, indices), (first, end) = graph, tile
    odd = even = splat(0.0)
    for node in range(u64(first), u64(end)):
        weights = splat(0.0)
        for edge in row(indptr, node):
            _fetch(old, indices[min(edge + _AHEAD, u64(indices.size - 1))] - first)
            weights += as_floats(load(old, (indices[edge] - first) * LANES))
        odd += weights * as_floats(load(old, (node - first) * LANES))
        even += weights * weights
    return odd, even


@routine
def _may_overflow(sums: np.ndarray, step: int, length: int, max_degree: int) -> bool:
    """Whether a count could pass 32 bits in the next step, or is bound to by `length`.

    By Cauchy-Schwarz, f_(k+1) is at most ``sqrt(degree * f_k . f_k)``. Those dot products grow
    by a rising factor, so the latest factor gives the least that they will reach.
    """
    for lane in range(LANES):
        latest = sums[(step - 1) * LANES + lane]
        factor = latest / max(sums[(step - 3) * LANES + lane], 1.0) if step > 2 else latest
        for _ in range(step + 2, min(length, step + 128), 2):
            latest *= factor
        if latest * max_degree >= 1.8e19:
            return True
    return False


@kernel
def spread(
    work: np.ndarray, problem: Any, ball: Any, tables: Any, sums: np.ndarray, result: np.ndarray
) -> None:
    """Fill `result[rows[i]]` for the `sources[i]` of each block, and mark the block as done.

    A block is ``(first source, sources, tile's start, tile's end)``, with no sources once done.
    The ball's nodes are numbered from 1; `place` is 0 elsewhere, and a table's row 0 is zero.
    """
    graph, twin, loops, share, sources, rows, blocks = problem
    indptr, (place, nodes, shares, _, _), (old, new) = graph[0], ball, tables
    length = result.shape[1]
    risky = old.itemsize == 4 and (length + 1) // 2 * np.log2(share.size) > 32
    shares[0] = 0.0
    while pending(work):
        for block in claim(work):
            first, lanes = blocks[block, 0], blocks[block, 1]
            start, end = tile = blocks[block, 2], blocks[block, 3]
            if lanes == 0:
                continue
            own = sources[first : first + lanes]
            inner, size, arcs, ahead = 1, 1, 0, 0
            wide = twin == 0 and end - start <= _TINY_TILE
            if wide:
                _start_in_tile(graph, tile, loops, share, own, old, sums)
            else:
                size = _start_in_ball(ball, twin, own, old)
                ahead = _weigh(indptr, twin, share, ball, 1, size)
            for step in range(2 * wide, length, 2):
                if cancelled(work):
                    return
                last = step + 2 >= length
                overflows = risky and step > 0 and _may_overflow(sums, step, length - 2, share.size)
                if overflows and not (wide and last):
                    break
                if not wide and twin == 0:
                    if step + 1 == length:
                        store(sums, step * LANES, _close_in_ball(graph, loops, ball, size, old))
                        continue
                    if arcs + ahead > WIDE_BALL * (indptr[end] - indptr[start] + end - start):
                        for node in range(u64(start), u64(end)):
                            weights = _times(load(old, place[node] * LANES), shares[place[node]])
                            store(new, (node - start) * LANES, weights)
                        old, new, wide = new, old, True
                if overflows:
                    odd, even = _close_in_floats(graph, tile, old)
                elif wide:
                    odd, even = _step_in_tile(graph, tile, loops, share, old, new, not last)
                else:
                    grown, arcs = _grow(graph, loops, ball, inner, size, arcs)
                    inner, size = size, grown
                    ahead = _weigh(indptr, twin, share, ball, inner, size)
                    odd, even = _step_in_ball(ball, twin, inner, size, arcs, old, new)
                store(sums, step * LANES, odd)
                store(sums, (step + 1) * LANES, even)
                old, new = new, old
            else:
                blocks[block, 1] = 0
                for lane in range(lanes):
                    part, target = share[u64(degree(indptr, own[lane]))], u64(rows[first + lane])
                    factor = 1 / part if part else 0.0
                    for step in range(length):
                        result[target, step] = sums[u64(step * LANES + lane)] * factor
            for i in range(1, size):
                place[nodes[i]] = 0


@kernel
def cut_blocks(cuts: np.ndarray, source_cuts: np.ndarray, blocks: np.ndarray) -> tuple[int, int]:
    """Cut each tile's sources into blocks. Returns their number and the largest tile's size."""
    count, largest = 0, 0
    for tile in range(cuts.size - 1):
        largest = max(largest, cuts[tile + 1] - cuts[tile])
        for first in range(source_cuts[tile], source_cuts[tile + 1], LANES):
            blocks[count, 0], blocks[count, 1] = first, min(LANES, source_cuts[tile + 1] - first)
            blocks[count, 2], blocks[count, 3] = cuts[tile], cuts[tile + 1]
            count += 1
    return count, largest
