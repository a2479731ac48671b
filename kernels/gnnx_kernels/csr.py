"""Compiled passes that inspect edges and build CSR arrays from them."""

import os
from typing import Any, NamedTuple

import numpy as np

from gnnx_kernels.runtime.compiler import i64, inline, kernel, routine, u32, u64
from gnnx_kernels.runtime.intrinsics import pick, prefetch
from gnnx_kernels.runtime.simd import LANES, splat, store
from gnnx_kernels.runtime.threads import claim, pending, run, run_serial

NARROW_LIMIT = 2**31 - 1  # positions in a CSR with more entries need 64 bits
_BLOCK = 4096
LOCATED_TOGETHER = 128
_HASH_KEY = int.from_bytes(os.urandom(7))


class EdgeFacts(NamedTuple):
    """What one pass over a list of edges tells."""

    low: int
    high: int
    descents: int  # edges that do not come after the one before in (src, dst) order
    loops: int
    # Each edge adds a keyed 64-bit hash of its ends and its reverse takes that away. The sum is 0
    # if every edge has a reverse, and otherwise with a chance of 2^-64. An exact test would need
    # a random access for each edge, which costs more than some kernels do.
    imbalance: int


def position_type(entries: int) -> type[np.signedinteger]:
    return np.int32 if entries <= NARROW_LIMIT else np.int64


@inline
def row(indptr: np.ndarray, node: int) -> range:
    """The positions of a node's neighbours."""
    return range(u64(indptr[node]), u64(indptr[node + 1]))


@inline
def degree(indptr: np.ndarray, node: int) -> int:
    return indptr[node + 1] - indptr[node]


@inline
def lower_bound(values: np.ndarray, start: int, stop: int, target: int) -> int:
    """The first position in the sorted ``values[start:stop]`` that holds at least `target`."""
    first, size = i64(start), i64(stop) - i64(start)
    while size > 0:
        half = size >> 1
        first = pick(values[u64(first + half)] < target, first + size - half, first)
        size = half
    return first


@inline
def find_edge(indptr: np.ndarray, indices: np.ndarray, src: int, dst: int) -> int:
    """The position of an edge, or -1."""
    stop = indptr[src + 1]
    position = lower_bound(indices, indptr[src], stop, dst)
    return position if position < stop and indices[position] == dst else -1


@inline
def mix(word: Any) -> Any:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014)."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@kernel
def degree_facts(indptr: np.ndarray) -> tuple[int, int, int]:
    """The least and greatest degree, and the number of two-step walks."""
    least, most, squares = 0, 0, 0
    for node in range(indptr.size - 1):
        count = degree(indptr, node)
        least, most, squares = min(least, count), max(most, count), squares + count * count
    return least, most, squares


@kernel
def _scan_edges(src: np.ndarray, dst: np.ndarray, key: int) -> tuple[Any, ...]:
    low, high, descents, loops, imbalance = 0, -1, 0, 0, 0
    for edge in range(src.size):
        lower, upper = i64(min(src[edge], dst[edge])), i64(max(src[edge], dst[edge]))
        low, high = min(low, lower), max(high, upper)
        hashed = i64(mix(u64((lower << 32) + upper + key)))
        imbalance += hashed if src[edge] < dst[edge] else -hashed if lower != upper else 0
        loops += lower == upper
    for edge in range(src.size - 1):
        tied = (src[edge] == src[edge + 1]) & (dst[edge] >= dst[edge + 1])
        descents += (src[edge] > src[edge + 1]) | tied
    return low, high, descents, loops, imbalance


def scan_edges(src: np.ndarray, dst: np.ndarray) -> EdgeFacts:
    return EdgeFacts(*run_serial(_scan_edges, src, dst, _HASH_KEY, cost=src.size))


@routine
def write_sources(indptr: np.ndarray, start: int, stop: int, sources: np.ndarray) -> None:
    """Put the source of entries `start` to `stop` in `sources`, which has `LANES` to spare."""
    node = lower_bound(indptr, 0, indptr.size, start + 1) - 1
    position = start
    while position < stop:
        end = min(indptr[u64(node + 1)], stop)
        store(sources, position - start, splat(np.int32(node)))  # most rows need no loop
        for rest in range(position + LANES, end, LANES):
            store(sources, rest - start, splat(np.int32(node)))
        position, node = end, node + 1


@kernel
def _scan_rows(
    work: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    key: int,
    sources: np.ndarray,
) -> tuple[int, int]:
    num_nodes = indptr.size - 1
    flaws, imbalance = 0, 0
    while pending(work):
        for block in claim(work):
            start = i64(block) * _BLOCK
            stop = min(start + _BLOCK, indices.size)
            write_sources(indptr, start, stop, sources)
            dst = indices[start:stop]
            low, high, descents, loops, part = _scan_edges(sources[: dst.size], dst, key)
            flaws += (low < 0) + (high >= num_nodes) + descents + loops
            if start > indptr[sources[0]]:  # a row that runs on from the block before
                flaws += indices[start - 1] >= indices[start]
            imbalance += part
            stored = values[start:stop]
            for entry in range(stored.size):
                flaws += stored[entry] == 0
    return flaws, imbalance


def is_clean(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, directed: bool, threads: int | None
) -> bool:
    """Whether a matrix with a sound `indptr` already is a graph's CSR."""

    def scan(work: np.ndarray) -> tuple[int, int]:
        sources = np.empty(min(_BLOCK, indices.size) + LANES, np.int32)
        return _scan_rows(work, indptr, indices, values, _HASH_KEY, sources)

    flaws = imbalance = 0
    blocks = -(-indices.size // _BLOCK)
    for found, part in run(scan, items=blocks, cost=indices.size + indptr.size, threads=threads):
        flaws, imbalance = flaws + found, imbalance + part
    return not flaws and (directed or imbalance % 2**64 == 0)


@kernel
def count_offsets(keys: np.ndarray, offsets: np.ndarray) -> None:
    """Turn zeroed `offsets` into the start of each key's group."""
    for i in range(keys.size):
        offsets[u64(keys[i] + 1)] += 1
    for key in range(offsets.size - 1):
        offsets[key + 1] += offsets[key]


@kernel
def _sort_edges(
    src: np.ndarray,
    dst: np.ndarray,
    mirror: bool,
    indptr: np.ndarray,
    indices: np.ndarray,
    senders: np.ndarray,
    scratch: np.ndarray,
) -> int:
    """Two counting sorts, by destination and then by source. Returns the distinct entries."""
    num_nodes = indptr.size - 1
    inbox, cursor = scratch[0], scratch[1]
    for edge in range(src.size):
        u, v = u32(src[edge]), u32(dst[edge])
        if u != v:
            indptr[u + 1] += 1
            if mirror:
                indptr[v + 1] += 1
            else:
                inbox[v + 1] += 1
    for node in range(num_nodes):
        indptr[node + 1] += indptr[node]
        inbox[node + 1] = indptr[node + 1] if mirror else inbox[node + 1] + inbox[node]
        cursor[node] = indptr[node]
    for edge in range(src.size):
        u, v = u32(src[edge]), u32(dst[edge])
        if u != v:
            senders[u64(inbox[v])] = u
            inbox[v] += 1
            if mirror:
                senders[u64(inbox[u])] = v
                inbox[u] += 1
    start = u64(0)
    for node in range(num_nodes):
        for position in range(start, u64(inbox[node])):
            u = senders[position]
            indices[u64(cursor[u])] = node
            cursor[u] += 1
        start = u64(inbox[node])
    kept = 0
    for node in range(num_nodes):
        previous, first = -1, indptr[node]
        indptr[node] = kept
        for position in range(u64(first), u64(cursor[node])):
            neighbour = indices[position]
            indices[u64(kept)] = neighbour
            kept += neighbour != previous
            previous = neighbour
    indptr[num_nodes] = kept
    return kept


def build(
    src: np.ndarray, dst: np.ndarray, num_nodes: int, facts: EdgeFacts, directed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The CSR of edges whose ends are in range: rows sorted, without loops or repeats."""
    mirror = not directed and facts.imbalance != 0
    entries = (src.size - facts.loops) * (1 + mirror)
    indptr: np.ndarray = np.zeros(num_nodes + 1, position_type(entries))
    if not mirror and not facts.descents:
        if facts.loops:
            src, dst = src[src != dst], dst[src != dst]
        run_serial(count_offsets, src, indptr, cost=2 * entries + num_nodes)
        return indptr, dst.astype(np.int32)
    indices, senders = np.empty(entries, np.int32), np.empty(entries, np.uint32)
    scratch = np.zeros((2, num_nodes + 1), indptr.dtype)
    arguments = src, dst, mirror, indptr, indices, senders, scratch
    kept = run_serial(_sort_edges, *arguments, cost=20 * entries + 4 * num_nodes)
    return indptr, indices if kept == entries else indices[:kept].copy()


@kernel
def locate_edges(
    work: np.ndarray, graph: Any, ends: Any, either_way: bool, positions: np.ndarray
) -> None:
    """Find each edge; with `either_way`, in the shorter of its two ends' rows.

    A first pass asks for the rows, so that the searches do not each wait for memory.
    """
    (indptr, indices), (src, dst) = graph, ends
    while pending(work):
        for block in claim(work):
            start = block * u64(LOCATED_TOGETHER)
            edges = range(start, min(start + u64(LOCATED_TOGETHER), u64(src.size)))
            for edge in edges:
                u, v = u32(src[edge]), u32(dst[edge])
                node = pick(either_way & (degree(indptr, v) < degree(indptr, u)), v, u)
                prefetch(indices, indptr[u64(node)])
                positions[edge] = node
            for edge in edges:
                node = u32(positions[edge])
                positions[edge] = find_edge(
                    indptr, indices, node, src[edge] + i64(dst[edge]) - node
                )
