"""Triangles and 4-cliques in any graph.

Each edge points to its end of higher degree, which leaves every node few successors. A node's
successors and the edges among them form a small bit matrix: each such edge closes a triangle, and
the popcount of its two rows counts the 4-cliques that the node is the lowest of.

One uint64 for each edge holds both counts: ``cliques << shift | triangles``.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, lower_bound, row
from gnnx_kernels.graph import Graph
from gnnx_kernels.layout import vectors_per_row
from gnnx_kernels.runtime.compiler import i64, inline, kernel, u64
from gnnx_kernels.runtime.intrinsics import pick, popcount, prefetch
from gnnx_kernels.runtime.memory import aligned, threads_that_fit
from gnnx_kernels.runtime.threads import (
    available_threads,
    cancelled,
    claim,
    pending,
    run,
    run_serial,
)


@inline
def _rank(indptr: np.ndarray, node: int) -> int:
    return i64(degree(indptr, node)) << 32 | i64(node)


@kernel
def _orient(work: np.ndarray, graph: Any, spans: np.ndarray, successors: np.ndarray) -> None:
    """List the successors of each node in ``successors[spans[v, 0]:spans[v, 1]]``.

    A claim of nodes packs its lists at the start of its own rows, so claims are independent.
    """
    indptr, indices = graph
    while pending(work):
        end = u64(0)
        for i, node in enumerate(claim(work)):
            if i == 0:
                end = u64(indptr[node])
            own, start = _rank(indptr, node), end
            for edge in row(indptr, node):
                successors[end] = indices[edge]
                end += u64(_rank(indptr, indices[edge]) > own)
            spans[node, 0], spans[node, 1] = start, end


@kernel
def _compact(spans: np.ndarray, successors: np.ndarray, starts: np.ndarray) -> int:
    """Close the gaps that `_orient` left. Returns the longest list."""
    end, longest, gap, moved = 0, 0, 0, 0
    for node in range(spans.shape[0] + 1):
        if node == spans.shape[0] or spans[node, 0] - end != gap:
            for place in range(u64(moved), u64(end)):
                successors[place] = successors[place + u64(gap)]
            if node == spans.shape[0]:
                break
            gap, moved = spans[node, 0] - end, end
        starts[node] = end
        end += spans[node, 1] - spans[node, 0]
        longest = max(longest, spans[node, 1] - spans[node, 0])
    starts[spans.shape[0]] = end
    return longest


@inline
def _shared(bits: np.ndarray, one: int, other: int, width: int) -> int:
    """The bits that the rows beginning at two places have in common."""
    count = 0
    for word in range(u64(width)):
        count += popcount(bits[u64(one) + word] & bits[u64(other) + word])
    return count


@inline
def _count_around(first: int, size: int, width: int, shift: int, scratch: Any, packed: Any) -> None:
    """Count the cliques of the node whose successors begin at `first`, in rows of `width` words."""
    _, ends, edges, _, heads, bits, sums = scratch
    for word in range(size * width):
        bits[word] = 0
    for i in range(size):
        sums[i] = 0
        word, last = u64(0), u64(0)
        for hit in row(ends, i):  # heads rise, so a word can be carried in a register
            head = u64(heads[hit])
            place = head >> u64(6)
            word = (word if place == last else u64(0)) | u64(1) << (head & u64(63))
            bits[u64(i * width) + place], last = word, place
    for i in range(size):
        for hit in row(ends, i):
            bits[u64(heads[hit] * width + (i >> 6))] |= u64(1 << (i & 63))
    for i in range(size):
        twice = 0
        for hit in row(ends, i):
            cliques = _shared(bits, i * width, heads[hit] * width, width)
            packed[u64(edges[hit])] += u64(cliques << shift | 1)
            sums[heads[hit]] += cliques
            twice += cliques
        sums[i] += twice
    for i in range(size):
        triangles = _shared(bits, i * width, i * width, width)
        packed[first + i] += u64(sums[i] >> 1 << shift | triangles)


@inline
def _count_in_words(first: int, size: int, shift: int, scratch: Any, packed: Any) -> None:
    """`_count_around` for rows of one word. They hold few edges, too few for a loop each."""
    _, ends, edges, tails, heads, bits, sums = scratch
    for i in range(size):
        bits[i], sums[i] = 0, 0
    for hit in range(ends[size]):
        bits[tails[hit]] |= u64(1) << heads[hit]
        bits[heads[hit]] |= u64(1) << tails[hit]
    for hit in range(ends[size]):
        cliques = popcount(bits[tails[hit]] & bits[heads[hit]])
        packed[u64(edges[hit])] += u64(cliques << shift | 1)
        sums[tails[hit]] += cliques
        sums[heads[hit]] += cliques
    for i in range(size):
        packed[u64(first + i)] += u64(sums[i] >> 1 << shift | popcount(bits[i]))


@kernel
def _count(work: np.ndarray, oriented: Any, shift: int, scratch: Any, packed: np.ndarray) -> None:
    starts, successors = oriented
    place, ends, edges, tails, heads, _, _ = scratch
    while pending(work):
        for node in claim(work):
            first, size = i64(starts[node]), i64(degree(starts, node))
            if size < 2:
                continue
            for i in range(size):
                neighbour = successors[u64(first + i)]
                place[neighbour] = i + 1
                prefetch(successors, starts[neighbour])
            hits = u64(0)
            for i in range(size):
                ends[i] = hits
                for edge in row(starts, successors[u64(first + i)]):
                    found = place[successors[edge]]
                    edges[hits], tails[hits], heads[hits] = edge, i, found - 1
                    hits += u64(found != 0)
            ends[size] = hits
            for edge in row(starts, node):
                place[successors[edge]] = 0
            if hits == 0:
                continue
            if size <= 64:
                _count_in_words(first, size, shift, scratch, packed)
            elif size <= 128:  # each constant width compiles to loops of its own
                _count_around(first, size, i64(2), shift, scratch, packed)
            elif size <= 256:
                _count_around(first, size, i64(4), shift, scratch, packed)
            elif size <= 512:
                _count_around(first, size, i64(8), shift, scratch, packed)
            elif not cancelled(work):
                _count_around(first, size, 8 * vectors_per_row(size), shift, scratch, packed)


@kernel
def _add_up(work: np.ndarray, target: np.ndarray, source: np.ndarray) -> None:
    while pending(work):
        for i in claim(work):
            target[i] += source[i]


@kernel
def _unpack(work: np.ndarray, graph: Any, counted: Any, cursor: np.ndarray, results: Any) -> None:
    """Give both directions of each edge its counts.

    Nodes come in rising order, which is the order of each list of successors, so a cursor for
    each list finds the edges that point the other way.
    """
    (indptr, indices), (starts, successors, packed, shift) = graph, counted
    triangles, cliques = results
    while pending(work):
        for i, node in enumerate(claim(work)):
            if i == 0:
                for other in range(cursor.size):
                    stop = starts[other + 1] if node else 0
                    cursor[other] = lower_bound(successors, starts[other], stop, i64(node))
            own, stop = i64(starts[node]), starts[node + u64(1)]
            for edge in row(indptr, node):
                neighbour = indices[edge]
                forward = (own < stop) & (successors[u64(own)] == neighbour)
                counts = packed[u64(pick(forward, own, cursor[neighbour]))]
                cursor[neighbour] += 1 - forward
                own += forward
                triangles[edge] = counts & u64((1 << shift) - 1)
                cliques[edge] = counts >> u64(shift)


def fill(graph: Graph, results: Any, threads: int | None) -> None:
    size, entries, positions = graph.num_nodes, graph.indices.size, graph.indptr.dtype
    spans, successors = np.empty((size, 2), positions), np.empty(entries + 1, np.uint32)
    run(_orient, graph.arrays, spans, successors, items=size, cost=2 * entries, threads=threads)
    starts = np.empty(size + 1, positions)
    longest = run_serial(_compact, spans, successors, starts, cost=entries)
    oriented, shift = (starts, successors), graph.max_degree.bit_length()
    most_hits = min(graph.num_edges, longest * longest // 2) + 1

    def worker(work: np.ndarray) -> np.ndarray:
        scratch = (
            np.zeros(size, np.uint32),
            np.empty(longest + 1, np.int64),
            np.empty(most_hits, positions),
            np.empty(most_hits, np.uint32),
            np.empty(most_hits, np.uint32),
            aligned(longest * 8 * vectors_per_row(longest), np.uint64),
            np.empty(longest, np.int64),
        )
        packed = np.zeros(graph.num_edges, np.uint64)
        _count(work, oriented, shift, scratch, packed)
        return packed

    # Each thread has its own counts, which pays only while adding them up is the smaller job.
    cost = min(graph.wedges, entries * longest) + 4 * entries
    fitting = threads_that_fit(threads, 4 * entries + 4 * size + 16 * most_hits)
    if cost > 1 << 24:
        fitting = min(available_threads(fitting), cost // entries)
    packed, *others = run(worker, items=size, cost=cost, threads=fitting)
    while others:
        run(_add_up, packed, others.pop(), items=packed.size, cost=packed.size, threads=threads)

    def unpack(work: np.ndarray) -> None:
        _unpack(work, graph.arrays, (*oriented, packed, shift), np.empty(size, positions), results)

    # Each claim sets all the cursors afresh, so there is only one for a thread.
    parts = 1 if entries < 1 << 16 else min(available_threads(threads), entries // size + 1)
    run(unpack, items=size, cost=4 * entries, threads=parts, grain=-(-size // parts))
