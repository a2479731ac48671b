"""Walks of any length, spread from 16 nodes at once, one to a vector lane.

With f_k the weight that walks of k steps from v leave on each node, the diagonal entry for i + j
steps is the dot product of f_i and f_j, so half the steps suffice and only two are kept. While
the walks are local they run on a renumbered copy of the ball that they have reached, which for a
molecule stays in the first-level cache. Once the ball covers much of the graph, they run on it all.

`share[d]` is the part of a node's weight that each of its d edges carries: 1 to count walks, and
1 / d for probabilities. A directed graph comes beside its reverse, with node v's twin at
``v + twin``, since there a dot product pairs walks from v with walks to v.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, row
from gnnx_kernels.runtime.compiler import kernel, routine
from gnnx_kernels.runtime.simd import LANES, load, splat, store
from gnnx_kernels.runtime.threads import cancelled, claim, pending

WIDE_BALL = 0.4  # the part of all edges from which a pass over the whole graph is faster


@routine
def _grow(graph: Any, loops: bool, ball: Any, inner: int, size: int, arcs: int) -> Any:
    """Add the edges of the ball's outer layer, ``nodes[inner:size]``, and the nodes they reach."""
    (indptr, indices), (place, nodes, _, tails, heads) = graph, ball
    end, count = np.uint64(size), np.uint64(arcs)
    for tail in range(np.uint64(inner), np.uint64(size)):
        for edge in row(indptr, nodes[tail]):
            neighbour = indices[edge]
            new = np.uint64(place[neighbour] == 0)
            head = place[neighbour] + new * end
            place[neighbour], nodes[end] = head, neighbour
            tails[count], heads[count] = tail, head
            end, count = end + new, count + np.uint64(1)
        if loops:
            tails[count], heads[count] = tail, tail
            count += np.uint64(1)
    return np.int64(end), np.int64(count)


@routine
def _step_in_ball(ball: Any, twin: int, inner: int, size: int, arcs: int, old: Any, new: Any) -> Any:
    """One step from the first `inner` nodes. Returns f_(k-1) . f_k and f_k . f_k."""
    place, nodes, shares, tails, heads = ball
    odd = even = zero = splat(0.0)
    for i in range(size):
        store(new, i * LANES, zero)
    for arc in range(arcs):
        tail, head = tails[arc], heads[arc]
        sent = load(old, tail * LANES) * splat(shares[tail])
        store(new, head * LANES, load(new, head * LANES) + sent)
    if twin == 0:
        for i in range(1, inner):
            weights = load(new, i * LANES)
            shared = weights * splat(shares[i])
            odd, even = odd + shared * load(old, i * LANES), even + shared * weights
        for i in range(inner, size):
            weights = load(new, i * LANES)
            even += weights * weights * splat(shares[i])
    else:
        for i in range(1, size):
            if nodes[i] < twin:
                other = place[nodes[i] + twin]
                shared = load(new, i * LANES) * splat(shares[i])
                even += shared * load(new, other * LANES)
                if other < inner:
                    odd += shared * load(old, other * LANES)
    return odd, even


@routine
def _close_in_ball(graph: Any, loops: bool, ball: Any, size: int, old: np.ndarray) -> Any:
    """f_(k-1) . f_k without taking the step: only edges inside the ball count, from one end."""
    (indptr, indices), (place, nodes, shares, _, _) = graph, ball
    odd = splat(0.0)
    for i in range(1, size):
        node = nodes[i]
        own = load(old, i * LANES) * splat(shares[i])
        around = own * splat(0.5 * loops)
        edge = np.int64(indptr[node + 1]) - 1
        while edge >= indptr[node] and indices[np.uint64(edge)] > node:
            other = place[indices[np.uint64(edge)]]
            around += load(old, other * LANES) * splat(shares[other])
            edge -= 1
        odd += own * around
    return odd + odd


@routine
def _step_in_graph(graph: Any, loops: bool, share: Any, old: Any, new: Any, keep: bool) -> Any:
    """`_step_in_ball` for all nodes, on weights that are stored times their share."""
    indptr, indices = graph
    odd = even = zero = splat(0.0)
    for node in range(indptr.size - 1):
        before = load(old, node * LANES)
        weights, more = before if loops else zero, zero
        edge, stop = np.uint64(indptr[node]), np.uint64(indptr[node + 1])
        while edge + np.uint64(1) < stop:  # two sums, so that one need not wait for the other
            weights += load(old, indices[edge] * LANES)
            more += load(old, indices[edge + np.uint64(1)] * LANES)
            edge += np.uint64(2)
        if edge < stop:
            weights += load(old, indices[edge] * LANES)
        weights += more
        shared = weights * splat(share[np.uint64(degree(indptr, node))])
        odd, even = odd + weights * before, even + weights * shared
        if keep:
            store(new, node * LANES, shared)
    return odd, even


@kernel
def spread(
    work: np.ndarray, problem: Any, ball: Any, tables: Any, sums: np.ndarray, result: np.ndarray
) -> None:
    """Fill `result[rows[i]]` for each block of `sources[i]`.

    The ball's nodes are numbered from 1; `place` is 0 elsewhere, and a table's row 0 is zero.
    """
    graph, twin, loops, share, sources, rows = problem
    indptr, (place, nodes, shares, _, _), (old, new) = graph[0], ball, tables
    length, num_nodes, zero = result.shape[1], indptr.size - 1, splat(0.0)
    wide_arcs = WIDE_BALL * indptr[num_nodes]
    can_widen = twin == 0 and nodes.size > num_nodes + 1
    shares[0] = 0.0
    while pending(work):
        for block in claim(work):
            first = np.int64(block) * LANES
            lanes = min(LANES, sources.size - first)
            inner, size, arcs, wide = 1, 1, 0, False
            store(old, 0, zero)
            for i in range(2 * lanes if twin else lanes):
                lane, side = (i - lanes, twin) if i >= lanes else (i, 0)
                node = sources[first + lane] + side
                place[node], nodes[size] = size, node
                store(old, size * LANES, zero)
                old[size * LANES + lane] = 1.0
                size += 1
            ahead = _weigh(indptr, twin, share, ball, 1, size)
            for step in range(0, length, 2):
                if cancelled(work):
                    return
                if not wide and twin == 0 and step + 1 == length:
                    store(sums, step * LANES, _close_in_ball(graph, loops, ball, size, old))
                    break
                if not wide and can_widen and arcs + ahead > wide_arcs:
                    for node in range(num_nodes):
                        i = place[node]
                        store(new, node * LANES, load(old, i * LANES) * splat(shares[i]))
                    old, new, wide = new, old, True
                if wide:
                    odd, even = _step_in_graph(graph, loops, share, old, new, step + 2 < length)
                else:
                    grown, arcs = _grow(graph, loops, ball, inner, size, arcs)
                    inner, size = size, grown
                    ahead = _weigh(indptr, twin, share, ball, inner, size)
                    odd, even = _step_in_ball(ball, twin, inner, size, arcs, old, new)
                store(sums, step * LANES, odd)
                store(sums, (step + 1) * LANES, even)
                old, new = new, old
            for lane in range(lanes):
                own, target = shares[lane + 1], np.uint64(rows[first + lane])
                factor = 1 / own if own else 0.0
                for step in range(length):
                    result[target, step] = sums[np.uint64(step * LANES + lane)] * factor
            for i in range(1, size):
                place[nodes[i]] = 0


@routine
def _weigh(indptr: Any, twin: int, share: np.ndarray, ball: Any, start: int, stop: int) -> int:
    """Note the shares of the ball's new nodes, and count their edges."""
    nodes, shares, arcs = ball[1], ball[2], 0
    for i in range(np.uint64(start), np.uint64(stop)):
        node = np.uint64(nodes[i] - twin if nodes[i] >= twin else np.int64(nodes[i]))
        shares[i] = share[np.uint64(degree(indptr, node))]
        arcs += degree(indptr, node)
    return arcs
