"""A breadth-first search for each set, for long paths and dense graphs."""

from typing import Any

import numpy as np

from gnnx_kernels.anchors.blocks import find_block, write_row
from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import i64, kernel, routine, u32, u64
from gnnx_kernels.runtime.intrinsics import lowest_bit, prefetch
from gnnx_kernels.runtime.simd import (
    LANES,
    less,
    load,
    splat,
    store,
)
from gnnx_kernels.runtime.threads import cancelled, claim, pending

STAGED_ROWS = 64


@routine
def _expand_rows(graph: Any, first: int, span: Any, queue: np.ndarray, unseen: np.ndarray) -> int:
    """Append the unseen neighbours of ``queue[head:tail]``, each with its parent's anchor."""
    (indptr, indices), (head, tail) = graph, span
    end = u64(tail)
    for place in range(u64(head), u64(tail)):
        entry, soon = queue[place], queue[min(place + u64(8), end - u64(1))]
        later = queue[min(place + u64(16), end - u64(1))]
        prefetch(indptr, first + (later & 0xFFFFFFFF))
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
def search(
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
            _, (first, size), column, own = find_block(item, cuts, bounds, width, i64(LANES))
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
                    write_row(results, first + start + i, column, own.size - 1, near, anchors)
