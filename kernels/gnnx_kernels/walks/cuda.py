"""The diagonals of matrix powers on a GPU.

A source's weights start as 1 on itself. A step moves ``weight[u] * share[u]`` along each of u's
edges. On an undirected graph, the diagonal at i + j steps is the sum of the weights after i steps
times those after j, times ``share / share[source]``, so half of the steps suffice. On a directed
graph it is the source's own weight, whichever way the edges are followed.

Each source takes the first method that suits it:

1. In a small tile, such as a molecule, one thread walks over the whole tile.
2. While its walks stay in a small ball, as on roads, one thread walks in a hash table.
3. Otherwise it is one column of a dense table, and all the threads share each step's edges.
"""

from typing import Any

import numpy as np

from gnnx_kernels.cuda_graph import CudaGraph
from gnnx_kernels.runtime.compiler import i64
from gnnx_kernels.runtime.cuda import (
    LANES,
    PIECE,
    Array,
    cuda,
    kernel,
    launch,
    routine,
    scratch_bytes,
    share_of,
    staged,
    to_host,
    xp,
)
from gnnx_kernels.walks import cuda_short
from gnnx_kernels.walks.overflow import check_finite

SMALL_TILE = 512
SMALL_BALL = 1024
_MOST_WALKERS = 1 << 18  # about as many threads as a large card holds at once
_MOST_COLUMNS = 1024


@routine
def _steps(length: int, directed: int) -> int:
    return length if directed else (length + 1) >> 1


@routine
def _record(result: Array, source: int, step: int, directed: int, own: float, sums: Any) -> None:
    """Store what is known after `step` steps, counted from 0."""
    if directed:
        result[source, step] = own
    else:
        result[source, 2 * step] = sums[0]
        if 2 * step + 1 < result.shape[1]:
            result[source, 2 * step + 1] = sums[1]


@kernel
def _walk_tiles(count: int, problem: Any, todo: Any, weights: Array, result: Array) -> None:
    """`count` walkers share the sources. A walker's scratch is its place on the last axis."""
    (indptr, indices, share, loops, directed), (sources, tile_of, cuts) = problem, todo
    for walker in share_of(count):
        for item in range(walker, sources.size, count):
            source = sources[item]
            first, stop = cuts[tile_of[source]], cuts[tile_of[source] + 1]
            for node in range(first, stop):  # what a node passes on: its weight times its share
                weights[0, node - first, walker] = share[node] if node == source else 0.0
            for step in range(_steps(result.shape[1], directed)):
                old, own, odd, even = step & 1, 0.0, 0.0, 0.0
                for node in range(first, stop):
                    before = weights[old, node - first, walker]
                    weight = before if loops else 0.0
                    for edge in range(indptr[node], indptr[node + 1]):
                        weight += weights[old, indices[edge] - first, walker]
                    passed = weight * share[node]
                    weights[1 - old, node - first, walker] = passed
                    odd, even = odd + weight * before, even + weight * passed
                    own = weight if node == source else own
                sums = odd / share[source], even / share[source]
                _record(result, source, step, directed, own, sums)


@routine
def _slot(keys: Array, walker: int, node: int) -> int:
    """A node's slot in a walker's table, which is never full, or else the empty one for it."""
    size = keys.shape[0]
    slot = (i64(node) * 0x9E3779B1 & 0xFFFFFFFF) * size >> 32
    while keys[slot, walker] >= 0 and keys[slot, walker] != node:
        slot = slot + 1 if slot + 1 < size else 0
    return slot


@routine
def _spread(problem: Any, ball: Any, walker: int, old: int, size: int) -> tuple[int, bool]:
    """One step from the `size` nodes reached. Returns their new number, and whether all fit."""
    (indptr, indices, share, loops, _), (keys, reached, weights) = problem, ball
    for i in range(size):
        slot = reached[i, walker]
        passed = weights[old, slot, walker] * share[keys[slot, walker]]
        weights[1 - old, slot, walker] = passed if loops else 0.0
    grown = size
    for i in range(size):
        node = keys[reached[i, walker], walker]
        passed = weights[old, reached[i, walker], walker] * share[node]
        for edge in range(indptr[node], indptr[node + 1]):
            slot = _slot(keys, walker, indices[edge])
            if keys[slot, walker] < 0:
                if grown == reached.shape[0]:
                    return grown, False
                keys[slot, walker], reached[grown, walker] = indices[edge], slot
                weights[0, slot, walker] = weights[1, slot, walker] = 0.0
                grown += 1
            weights[1 - old, slot, walker] += passed
    return grown, True


@kernel
def _walk_balls(count: int, problem: Any, todo: Any, ball: Any, result: Array) -> None:
    """As `_walk_tiles`. A source whose ball grows too large is left with `done` unset."""
    (_, _, share, _, directed), (sources, done), (keys, reached, weights) = problem, todo, ball
    for walker in share_of(count):
        for item in range(walker, sources.size, count):
            source = sources[item]
            home, size, fits = _slot(keys, walker, source), 1, True
            keys[home, walker], reached[0, walker], weights[0, home, walker] = source, home, 1.0
            for step in range(_steps(result.shape[1], directed)):
                old, odd, even = step & 1, 0.0, 0.0
                size, fits = _spread(problem, ball, walker, old, size)
                if not fits:
                    break
                for i in range(size):
                    slot = reached[i, walker]
                    weight = weights[1 - old, slot, walker]
                    passed = weight * share[keys[slot, walker]]
                    odd, even = odd + passed * weights[old, slot, walker], even + passed * weight
                sums = odd / share[source], even / share[source]
                _record(result, source, step, directed, weights[1 - old, home, walker], sums)
            done[item] = fits
            for i in range(size):
                keys[reached[i, walker], walker] = -1


@kernel
def _step_columns(count: int, problem: Any, pieces: Any, old: Array, new: Array) -> None:
    """Add to the zeroed `new`. Both tables hold weights times shares."""
    (_, indices, share, loops, _), (owners, bounds, firsts) = problem, pieces
    for item in share_of(count):
        piece, column = item // LANES, cuda.blockIdx.y * LANES + item % LANES
        if column < old.shape[1]:
            node = owners[piece]
            weight = old[node, column] if loops and piece == firsts[node] else 0.0
            for edge in range(bounds[piece], bounds[piece + 1]):
                weight += old[indices[edge], column]
            if weight != 0:
                cuda.atomic.add(new, (node, column), weight * share[node])


@kernel
def _sum_columns(count: int, share: Array, old: Array, new: Array, sums: Array) -> None:
    for item in share_of(count):
        first, column = item // LANES * PIECE, cuda.blockIdx.y * LANES + item % LANES
        if column < old.shape[1]:
            odd, even = 0.0, 0.0
            for node in range(first, min(first + PIECE, old.shape[0])):
                weight = new[node, column] / share[node]
                odd, even = odd + weight * old[node, column], even + weight * new[node, column]
            if even != 0:
                cuda.atomic.add(sums, (0, column), odd)
                cuda.atomic.add(sums, (1, column), even)


def _walkers(sources: Array, bytes_each: int) -> int:
    return min(sources.size, _MOST_WALKERS, max(scratch_bytes() // bytes_each, 1))


def _in_tiles(graph: CudaGraph, problem: Any, result: Array) -> Array:
    """Fill the rows of small tiles (see `layout.tiles`), and return the other nodes."""
    size, src, dst = graph.num_nodes, graph.sources(), graph.indices
    spans = xp.zeros(size + 1, np.int32)  # its running sum: the edges that pass before each node
    xp.add.at(spans[1:], xp.minimum(src, dst), 1)
    xp.add.at(spans[1:], xp.maximum(src, dst), -1)
    is_cut = xp.cumsum(spans) == 0
    cuts, tile_of = xp.flatnonzero(is_cut), xp.cumsum(is_cut[:-1], dtype=np.int64) - 1
    sizes = (cuts[1:] - cuts[:-1])[tile_of]
    sources = xp.flatnonzero(sizes <= SMALL_TILE)
    if sources.size:
        largest = int(sizes[sources].max())
        walkers = _walkers(sources, 16 * largest)
        weights = xp.empty((2, largest, walkers))
        launch(_walk_tiles, walkers, problem, (sources, tile_of, cuts), weights, result)
    return xp.flatnonzero(sizes > SMALL_TILE)


def _in_balls(sources: Array, problem: Any, result: Array) -> Array:
    """Fill the rows of the sources that reach few nodes, and return the others."""
    walkers, done = _walkers(sources, 44 * SMALL_BALL), xp.empty(sources.size, np.uint8)
    ball = (
        xp.full((2 * SMALL_BALL, walkers), -1, np.int32),
        xp.empty((SMALL_BALL, walkers), np.int32),
        xp.empty((2, 2 * SMALL_BALL, walkers)),
    )
    launch(_walk_balls, walkers, problem, (sources, done), ball, result)
    return sources[done == 0]


def _in_columns(graph: CudaGraph, sources: Array, problem: Any, result: Array) -> None:
    (size, length), share, pieces = result.shape, problem[2], graph.pieces()
    width = min(max(scratch_bytes() // (16 * size), 1), _MOST_COLUMNS, sources.size)
    old, new, layers = xp.empty((size, width)), xp.empty((size, width)), -(-width // LANES)
    for start in range(0, sources.size, width):
        own = sources[start : start + width]
        columns, diagonals = xp.arange(own.size), xp.zeros((length + 1, width))
        old.fill(0)
        old[own, columns] = share[own]
        for done in range(0, length, 1 if graph.directed else 2):
            new.fill(0)
            launch(_step_columns, pieces[0].size * LANES, problem, pieces, old, new, layers=layers)
            if graph.directed:
                diagonals[done, : own.size] = new[own, columns]
            else:
                arguments = share, old, new, diagonals[done : done + 2]
                launch(_sum_columns, -(-size // PIECE) * LANES, *arguments, layers=layers)
            old, new = new, old
        result[own] = (diagonals[:length, : own.size] / share[own]).T


def _fill(graph: CudaGraph, share_of_degree: np.ndarray, loops: bool, result: Array) -> None:
    # No closed walk passes a node with no way on, so its share need only be safe to divide by.
    share = xp.array(np.where(share_of_degree > 0, share_of_degree, 1.0))[graph.degrees()]
    problem = *graph.arrays, share, int(loops), int(graph.directed)
    left = _in_tiles(graph, problem, result)
    if left.size:
        left = _in_balls(left, problem, result)
    if left.size:
        _in_columns(graph, left, problem, result)


def closed_walks(graph: CudaGraph, length: int, out: Any) -> Any:
    with graph.results(out, 1, (graph.num_nodes, length), np.float64) as (result,):
        with staged(result) as walks:
            if not graph.num_edges:
                walks.fill(0)
            elif length <= 4 and not graph.directed:
                cuda_short.fill(graph, walks)
            else:
                _fill(graph, np.ones(graph.max_degree + 1), False, walks)
                check_finite(graph, length, lambda: to_host(walks.max(axis=0)))
        return result


def return_probabilities(
    graph: CudaGraph, length: int, share: np.ndarray, loops: bool, out: Any
) -> Any:
    with graph.results(out, 1, (graph.num_nodes, length), np.float64) as (result,):
        with staged(result) as returns:
            if graph.num_edges:
                _fill(graph, share, loops, returns)
            else:
                returns.fill(int(loops))
        return result
