"""Cut out the subgraph around each root: once to measure it, and once to write it."""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, find_edge, row
from gnnx_kernels.runtime.compiler import kernel, u64
from gnnx_kernels.runtime.threads import cancelled, claim, pending

_ENTRIES_PER_SEARCH = 16  # reading this many neighbours costs about one binary search


@kernel
def cut(
    work: np.ndarray,
    problem: Any,
    scratch: Any,
    offsets: np.ndarray,
    packed: Any,
    write: bool,
) -> None:
    """Fill `packed` from `offsets`, or else put root i's nodes and edges in `offsets[:, i + 1]`."""
    (indptr, indices), roots, hops = problem
    (place, queue), (src, dst, edge_ids, node_ids, hop) = scratch, packed
    while pending(work):
        for item in claim(work):
            if cancelled(work):
                return
            base = offsets[0, item] if write else 0
            end = u64(offsets[1, item] if write else 0)
            queue[0], place[roots[item]] = roots[item], 1  # a place counts from 1; 0 is outside
            head, size, level = u64(0), u64(1), 0
            while head < size:
                for inner in range(head, size):
                    node = queue[inner]
                    head += u64(1)
                    if write:
                        node_ids[u64(base + inner)], hop[u64(base + inner)] = (
                            node,
                            level,
                        )
                    if level == hops and degree(indptr, node) > _ENTRIES_PER_SEARCH * size:
                        for other in range(size):  # a hub on the rim: most of its row is outside
                            edge = find_edge(indptr, indices, node, queue[other])
                            if edge >= 0:
                                if write:
                                    src[end], dst[end] = base + inner, base + other
                                    edge_ids[end] = edge
                                end += u64(1)
                        continue
                    for position in row(indptr, node):
                        neighbour = indices[position]
                        new = u64((level < hops) & (place[neighbour] == 0))
                        queue[size] = neighbour
                        size += new
                        found = place[neighbour] + new * size
                        place[neighbour] = found
                        if write and found:
                            src[end], dst[end] = base + inner, base + found - 1
                            edge_ids[end] = position
                        end += u64(found != 0)
                level += 1
            for inner in range(size):
                place[queue[inner]] = 0
            if not write:
                offsets[0, item + u64(1)], offsets[1, item + u64(1)] = size, end
