"""List each simple cycle once, from its highest node."""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, row
from gnnx_kernels.runtime.compiler import i64, kernel, routine, u64
from gnnx_kernels.runtime.intrinsics import atomic_add
from gnnx_kernels.runtime.threads import cancelled, claim, pending

FAR = 255  # hops of a node that is above the root, too far from it, or on the path


@routine
def _measure(graph: Any, root: int, radius: int, hops: np.ndarray, queue: np.ndarray) -> Any:
    """Note the hops from `root` through lower nodes. Returns how many nodes `queue` holds."""
    indptr, indices = graph
    queue[0], head, tail = root, 0, 1
    for level in range(1, radius + 1):
        for place in range(u64(head), u64(tail)):
            head += 1
            for edge in row(indptr, queue[place]):
                neighbour = indices[edge]
                if neighbour >= root:
                    break
                if hops[neighbour] == FAR:
                    hops[neighbour], queue[u64(tail)] = level, neighbour
                    tail += 1
    return tail


@kernel
def list_cycles(work: np.ndarray, graph: Any, rows: Any, scratch: Any, counts: np.ndarray) -> None:
    """Add to zeroed `counts`, whose row for node v is `rows[v]`, or v if `rows` is None.

    A path goes on only while it can still get back to the root in time, and it closes only above
    its first step, so that each cycle is met in one direction.
    """
    (indptr, indices), (hops, queue, path, cursor, saved, found) = graph, scratch
    num_nodes, columns = counts.shape
    length = columns + 2
    for depth in range(length):
        for column in range(columns):
            found[depth, column] = 0  # cycles, by length, through the path as far as this depth
    while pending(work):
        for item in claim(work):
            root = num_nodes - 1 - i64(item)
            start = i64(indptr[u64(root)])
            if degree(indptr, root) < 2 or indices[u64(start + 1)] >= root:
                continue
            reached = _measure(graph, root, length // 2, hops, queue)
            depth, path[0], cursor[0], fresh = 0, root, start, 0
            while depth >= 0:
                node, edge = path[u64(depth)], cursor[u64(depth)]
                if edge < indptr[u64(node + 1)] and indices[u64(edge)] < root:
                    onward = i64(indices[u64(edge)])
                    cursor[u64(depth)] = edge + 1
                    away = hops[u64(onward)]
                    if depth + away >= length:
                        continue
                    depth += 1
                    path[depth], cursor[depth] = onward, indptr[u64(onward)]
                    saved[depth], hops[u64(onward)] = away, FAR
                    if away == 1 and depth > 1 and onward > path[1]:
                        found[depth, depth - 2] += 1
                        fresh = depth + 1
                    if depth == length - 1:
                        cursor[depth] = indptr[u64(onward + 1)]
                    continue
                if depth < fresh:  # `fresh` depths from the root have cycles to hand in
                    target = node if rows is None else rows[node]
                    for column in range(max(depth - 2, 0), columns):
                        if found[depth, column]:
                            atomic_add(counts, target * columns + column, found[depth, column])
                            if depth:
                                found[depth - 1, column] += found[depth, column]
                            found[depth, column] = 0
                    fresh = depth
                if depth:
                    hops[u64(node)] = saved[depth]
                if cancelled(work):
                    return
                depth -= 1
            for place in range(1, reached):
                hops[queue[place]] = FAR
