"""Breadth-first search from both ends of a pair, always growing the cheaper side.

A side is ``(indptr, indices, hops, queue)``, where `hops` counts from 1 and is 0 for a node not
yet reached. Its state is ``(head, tail, radius, edges of the frontier)``.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, find_edge, row
from gnnx_kernels.runtime.compiler import i64, kernel, routine, u64
from gnnx_kernels.runtime.threads import cancelled, claim, pending


@routine
def _restart(side: Any, state: Any, node: int) -> Any:
    indptr, _, hops, queue = side
    for place in range(u64(state[1])):
        hops[queue[place]] = 0
    queue[0], hops[node] = node, 1
    return 0, 1, 0, i64(degree(indptr, node))


@routine
def _grow(side: Any, state: Any, other: np.ndarray, hidden: int, whole: bool) -> Any:
    """Add a level, and say if it meets the `other` side. Unless `whole`, a meeting ends it."""
    (indptr, indices, hops, queue), (head, tail, radius, _) = side, state
    end, edges, met = tail, 0, False
    for place in range(u64(head), u64(tail)):
        for edge in row(indptr, queue[place]):
            neighbour = indices[edge]
            if hops[neighbour] == 0 and not (radius == 0 and neighbour == hidden):
                if other[neighbour]:
                    met = True
                    if not whole:
                        return (tail, end, radius + 1, edges), met
                hops[neighbour], queue[u64(end)] = radius + 2, neighbour
                end, edges = end + 1, edges + degree(indptr, neighbour)
    return (tail, end, radius + 1, edges), met


@kernel
def search(
    work: np.ndarray, forward: Any, backward: Any, pairs: Any, hide: bool, result: np.ndarray
) -> None:
    """Pairs come sorted by source, and share the source's side while it stays the same.

    Work spent on their far ends counts as a reason to grow that side, so many pairs from one
    source cost little more than one search.
    """
    src, dst, order = pairs
    ahead = behind = (i64(0), i64(0), i64(0), i64(0))
    kept, credit = -1, 0
    while pending(work):
        for item in claim(work):
            pair = order[item]
            source, target = src[pair], dst[pair]
            if source == target:
                result[pair] = 0
                continue
            adjacent = find_edge(forward[0], forward[1], source, target) >= 0
            if adjacent and (not hide or _share_neighbour(forward, backward, source, target)):
                result[pair] = 2 if hide else 1
                continue
            if adjacent or source != kept:
                ahead, kept, credit = _restart(forward, ahead, source), source, 0
            if forward[2][target]:
                result[pair] = forward[2][target] - 1
                continue
            shared = not adjacent and item + 1 < order.size and src[order[item + 1]] == source
            behind, met = _restart(backward, behind, target), False
            while not met and ahead[0] < ahead[1] and behind[0] < behind[1]:
                if cancelled(work):
                    return
                if ahead[3] <= behind[3] + credit:
                    credit = max(0, credit - ahead[3])
                    ahead, met = _grow(
                        forward, ahead, backward[2], target if adjacent else -1, shared
                    )
                else:
                    spent = behind[3]
                    behind, met = _grow(
                        backward, behind, forward[2], source if adjacent else -1, False
                    )
                    credit += spent if shared and not met else 0
            result[pair] = ahead[2] + behind[2] if met else -1
            if not shared:
                kept = -1


@routine
def _share_neighbour(forward: Any, backward: Any, source: int, target: int) -> bool:
    if degree(forward[0], source) > degree(backward[0], target):
        forward, backward, source, target = backward, forward, target, source
    for edge in row(forward[0], source):
        if find_edge(backward[0], backward[1], target, forward[1][edge]) >= 0:
            return True
    return False
