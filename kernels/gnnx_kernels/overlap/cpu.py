"""Triangles and 4-cliques through each edge.

Each edge points to its end of higher degree, which leaves every node few successors. A node's
successors and the edges among them form a small bit matrix: each such edge closes a triangle, and
the popcount of its two rows counts the 4-cliques that the node is the lowest of.

One uint64 for each edge holds both counts: ``cliques << shift | triangles``.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import degree, find_edge, lower_bound, row
from gnnx_kernels.layout import VECTOR_BITS, set_bit
from gnnx_kernels.runtime.compiler import inline, kernel, routine
from gnnx_kernels.runtime.intrinsics import atomic_add, pick, popcount, prefetch
from gnnx_kernels.runtime.simd import LANES, load, popcounts, splat, store, total
from gnnx_kernels.runtime.threads import cancelled, claim, pending

BLOCK = 1024


@inline
def _rank(indptr: np.ndarray, node: int) -> int:
    return np.int64(degree(indptr, node)) << 32 | np.int64(node)  # type: ignore[return-value]


@kernel
def orient(work: np.ndarray, graph: Any, spans: np.ndarray, successors: np.ndarray) -> None:
    """List the successors of each node in ``successors[spans[v, 0]:spans[v, 1]]``.

    A claim of nodes packs its lists at the start of its own rows, so claims are independent.
    """
    indptr, indices = graph
    while pending(work):
        end = np.uint64(0)
        for i, node in enumerate(claim(work)):
            if i == 0:
                end = np.uint64(indptr[node])
            own, start = _rank(indptr, node), end
            for edge in row(indptr, node):
                successors[end] = indices[edge]
                end += np.uint64(_rank(indptr, indices[edge]) > own)
            spans[node, 0], spans[node, 1] = start, end


@kernel
def compact(spans: np.ndarray, successors: np.ndarray, starts: np.ndarray) -> int:
    """Close the gaps that `orient` left. Returns the longest list."""
    end, longest, gap, moved = 0, 0, 0, 0
    for node in range(spans.shape[0] + 1):
        if node == spans.shape[0] or spans[node, 0] - end != gap:
            for place in range(np.uint64(moved), np.uint64(end)):
                successors[place] = successors[place + np.uint64(gap)]
            if node == spans.shape[0]:
                break
            gap, moved = spans[node, 0] - end, end
        starts[node] = end
        end += spans[node, 1] - spans[node, 0]
        longest = max(longest, spans[node, 1] - spans[node, 0])
    starts[spans.shape[0]] = end
    return longest


@routine
def _count_in_words(first: int, size: int, shift: int, scratch: Any, packed: np.ndarray) -> None:
    """Count around a node with at most 64 successors, whose rows are single words."""
    _, ends, edges, heads, words, _, sums = scratch
    for i in range(size):
        words[i], sums[i] = 0, 0
    for i in range(size):
        own = words[i]
        for hit in row(ends, i):
            own |= np.uint64(1) << np.uint64(heads[hit])
            words[heads[hit]] |= np.uint64(1) << np.uint64(i)
        words[i] = own
    for i in range(size):
        twice = 0
        for hit in row(ends, i):
            cliques = popcount(words[i] & words[heads[hit]])
            packed[np.uint64(edges[hit])] += np.uint64(cliques << shift | 1)
            sums[heads[hit]] += cliques
            twice += cliques
        sums[i] += twice
    for i in range(size):
        packed[first + i] += np.uint64(sums[i] >> 1 << shift | popcount(words[i]))


@kernel
def count(work: np.ndarray, oriented: Any, shift: int, scratch: Any, packed: np.ndarray) -> None:
    starts, successors = oriented
    place, ends, edges, heads, _, bits, sums = scratch
    while pending(work):
        for node in claim(work):
            first, size = np.int64(starts[node]), np.int64(degree(starts, node))
            if size < 2:
                continue
            for i in range(size):
                neighbour = successors[np.uint64(first + i)]
                place[neighbour] = i + 1
                prefetch(successors, starts[neighbour])
            hits = np.uint64(0)
            for i in range(size):
                ends[i] = hits
                for edge in row(starts, successors[np.uint64(first + i)]):
                    found = place[successors[edge]]
                    edges[hits], heads[hits] = edge, found - 1
                    hits += np.uint64(found != 0)
            ends[size] = hits
            for edge in row(starts, node):
                place[successors[edge]] = 0
            if hits == 0:
                continue
            if size <= 64:
                _count_in_words(first, size, shift, scratch, packed)
                continue
            if cancelled(work):
                return
            width = LANES * ((size + VECTOR_BITS - 1) // VECTOR_BITS)
            for start in range(0, size * width, LANES):
                store(bits, start, splat(np.uint32(0)))
            for i in range(size):
                sums[i] = 0
                word, last = 0, -1
                for hit in row(ends, i):
                    head = np.int64(heads[hit])
                    word = (word & -np.int64(head >> 5 == last)) | 1 << (head & 31)
                    last = head >> 5
                    bits[np.uint64(i * width + last)] = word
            for i in range(size):
                for hit in row(ends, i):
                    set_bit(bits, heads[hit] * width, i)
            for i in range(size):
                twice = 0
                for hit in row(ends, i):
                    common = splat(np.uint32(0))
                    for start in range(0, width, LANES):
                        other = load(bits, heads[hit] * width + start)
                        common += popcounts(load(bits, i * width + start) & other)
                    cliques = np.int64(total(common))
                    packed[np.uint64(edges[hit])] += np.uint64(cliques << shift | 1)
                    sums[heads[hit]] += cliques
                    twice += cliques
                sums[i] += twice
            for i in range(size):
                triangles = 0
                for start in range(0, width, LANES):
                    triangles += total(popcounts(load(bits, i * width + start)))
                packed[first + i] += np.uint64(sums[i] >> 1 << shift | triangles)


@kernel
def add_up(work: np.ndarray, target: np.ndarray, source: np.ndarray) -> None:
    while pending(work):
        for i in claim(work):
            target[i] += source[i]


@kernel
def unpack(
    work: np.ndarray,
    graph: Any,
    oriented: Any,
    shift: int,
    packed: np.ndarray,
    cursor: np.ndarray,
    results: Any,
) -> None:
    """Give both directions of each edge its counts. `cursor` begins as a copy of `starts`."""
    (indptr, indices), (starts, successors), (triangles, cliques) = graph, oriented, results
    while pending(work):
        for node in claim(work):
            own, stop = np.int64(starts[node]), starts[node + np.uint64(1)]
            for edge in row(indptr, node):
                neighbour = indices[edge]
                forward = (own < stop) & (successors[np.uint64(own)] == neighbour)
                place = np.uint64(pick(forward, own, cursor[neighbour]))
                # Nodes come in rising order, so this only passes those that other threads took.
                while successors[place] != pick(forward, neighbour, node):
                    place += np.uint64(1)
                cursor[neighbour] = pick(forward, cursor[neighbour], place + 1)
                own += forward
                triangles[edge] = packed[place] & np.uint64((1 << shift) - 1)
                cliques[edge] = packed[place] >> np.uint64(shift)


@routine
def _credit(graph: Any, counts: np.ndarray, u: int, v: int) -> None:
    indptr, indices = graph
    atomic_add(counts, lower_bound(indices, indptr[u], indptr[u + 1], v), 1)
    atomic_add(counts, lower_bound(indices, indptr[v], indptr[v + 1], u), 1)


@kernel
def count_sparse(work: np.ndarray, graph: Any, suspects: np.ndarray, results: Any) -> None:
    """List the cliques of a graph that has hardly any, such as roads or molecules.

    Only a node with two higher neighbours can be the lowest of a triangle.
    """
    (indptr, indices), (triangles, cliques) = graph, results
    while pending(work):
        for block in claim(work):
            first, count = np.int64(block) * BLOCK, np.uint64(0)
            for node in range(np.uint64(first), np.uint64(min(first + BLOCK, indptr.size - 1))):
                second_last = indices[np.uint64(max(indptr[node + np.uint64(1)] - 2, 0))]
                suspects[count] = node
                count += np.uint64((degree(indptr, node) > 1) & (second_last > node))
            for suspect in range(count):
                low = np.int64(suspects[suspect])
                start, stop = np.int64(indptr[np.uint64(low)]), np.int64(indptr[np.uint64(low + 1)])
                edge = stop - 2
                while edge >= start and indices[np.uint64(edge)] > low:
                    middle = np.int64(indices[np.uint64(edge)])
                    for later in range(np.uint64(edge + 1), np.uint64(stop)):
                        high = np.int64(indices[later])
                        if _adjacent(indptr, indices, middle, high):
                            for u, v in ((low, middle), (low, high), (middle, high)):
                                _credit(graph, triangles, u, v)
                            for last in range(np.int64(later) + 1, stop):
                                _credit_clique(graph, cliques, low, middle, high, indices[last])
                    edge -= 1


@inline
def _adjacent(indptr: np.ndarray, indices: np.ndarray, node: int, other: int) -> bool:
    edge, last, found = np.int64(indptr[np.uint64(node)]), indptr[np.uint64(node + 1)] - 1, False
    while edge <= last:
        for ahead in range(4):  # repeating the last, so that the loop nearly always runs once
            found |= indices[np.uint64(min(edge + ahead, last))] == other
        edge += 4
    return found


@routine
def _credit_clique(graph: Any, cliques: np.ndarray, a: int, b: int, c: int, last: int) -> None:
    indptr, indices = graph
    d = np.int64(last)
    if find_edge(indptr, indices, b, d) >= 0 and find_edge(indptr, indices, c, d) >= 0:
        for u, v in ((a, b), (a, c), (a, d), (b, c), (b, d), (c, d)):
            _credit(graph, cliques, u, v)


@inline
def _coefficient(powers: np.ndarray, triangles: int, cliques: int) -> float:
    return (1 + 2 * triangles + cliques) * powers[np.uint64(triangles)]


@kernel
def weigh(
    work: np.ndarray,
    indptr: np.ndarray,
    counts: Any,
    powers: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """GraphSNN's raw weights, and their sum at each node."""
    triangles, cliques = counts
    while pending(work):
        for node in claim(work):
            sums[node] = 0.0
            for edge in row(indptr, node):
                weights[edge] = _coefficient(powers, triangles[edge], cliques[edge])
                sums[node] += weights[edge]


@kernel
def normalise(work: np.ndarray, indices: np.ndarray, sums: np.ndarray, weights: np.ndarray) -> None:
    while pending(work):
        for edge in claim(work):
            weights[edge] /= sums[indices[edge]]
