"""Triangles and 4-cliques on a GPU, by the method of `oriented`.

Each edge points to its end of higher degree, which leaves no node more than sqrt(2 x edges)
successors. `LANES` threads share an edge u -> v and pair v with each later successor of u. One
kernel marks the linked pairs in u's bit matrix, and the next counts from it.
"""

from typing import Any

import numpy as np

from gnnx_kernels.cuda_graph import CudaGraph
from gnnx_kernels.inputs import EdgeList
from gnnx_kernels.overlap.weights import weight
from gnnx_kernels.runtime.compiler import i64, u32
from gnnx_kernels.runtime.cuda import (
    LANES,
    Array,
    cuda,
    kernel,
    launch,
    lower_bound,
    offsets_of,
    routine,
    share_of,
    staged,
    tiles,
    xp,
)


@routine
def _find(graph: Any, src: int, dst: int) -> int:
    """The position of an edge, or -1."""
    indptr, indices = graph
    position = lower_bound(indices, indptr[src], indptr[src + 1], dst)
    return position if position < indptr[src + 1] and indices[position] == dst else -1


@routine
def _task(item: int, indptr: Array, tile: Any) -> tuple[int, int, int, int]:
    """For an item's edge u -> v: u's first edge, its successors, v's place in them, u's matrix.

    Word w of row i is at ``matrix + w * successors + i``, so that lanes read side by side.
    """
    sources, matrices, first_node, first_word = tile
    edge = indptr[first_node] + item // LANES
    node = sources[edge]
    first = indptr[node]
    return first, indptr[node + 1] - first, edge - first, matrices[node] - first_word


@kernel
def _link(count: int, graph: Any, tile: Any, bits: Array) -> None:
    indptr, indices = graph
    for item in share_of(count):
        first, size, i, matrix = _task(item, indptr, tile)
        for j in range(i + 1 + item % LANES, size, LANES):
            if _find(graph, indices[first + i], indices[first + j]) >= 0:
                cuda.atomic.or_(bits, matrix + (j >> 5) * size + i, u32(1 << (j & 31)))
                cuda.atomic.or_(bits, matrix + (i >> 5) * size + j, u32(1 << (i & 31)))


@kernel
def _count(count: int, graph: Any, tile: Any, bits: Array, shift: int, packed: Array) -> None:
    """Add ``2 * cliques << shift | triangles`` to each edge.

    A 4-clique is met at the three triangles of its lowest node: once for each edge opposite that
    node, and twice for each edge that leaves it.
    """
    indptr, indices = graph
    for item in share_of(count):
        first, size, i, matrix = _task(item, indptr, tile)
        own, end = 0, matrix + ((size + 31) >> 5) * size
        for j in range(i + 1 + item % LANES, size, LANES):
            if i64(bits[matrix + (j >> 5) * size + i]) >> (j & 31) & 1:
                cliques, words = 0, matrix
                while words < end:
                    cliques += cuda.popc(u32(bits[words + i] & bits[words + j]))
                    words += size
                opposite = _find(graph, indices[first + i], indices[first + j])
                cuda.atomic.add(packed, opposite, 2 * cliques << shift | 1)
                cuda.atomic.add(packed, first + j, cliques << shift | 1)
                own += cliques << shift | 1
        if own:
            cuda.atomic.add(packed, first + i, own)


@kernel
def _look_up(count: int, graph: Any, ends: Any, packed: Array, shift: int, results: Any) -> None:
    (src, dst), (triangles, cliques) = ends, results
    for edge in share_of(count):
        position = _find(graph, min(src[edge], dst[edge]), max(src[edge], dst[edge]))
        counts = packed[position] if position >= 0 else 0
        triangles[edge], cliques[edge] = counts & ((1 << shift) - 1), counts >> (shift + 1)


class _Counts:
    """A graph's counts, to be read at any pairs of its nodes."""

    def __init__(self, graph: CudaGraph) -> None:
        upward, self.rank = graph.by_degree(upward=True)
        self.graph, self.shift = upward.arrays, graph.max_degree.bit_length()
        # An edge has fewer 4-cliques than the graph has edges.
        if (2 * graph.num_edges).bit_length() + self.shift > 63:
            raise ValueError("This graph's counts could pass 63 bits on a GPU; pass device='cpu'.")
        self.packed = xp.zeros(upward.indices.size, np.int64)
        sources, sizes = upward.sources(), upward.degrees()
        matrices = offsets_of(sizes * ((sizes + 31) >> 5))
        for start, stop, first, last in tiles(matrices, 4):
            items = LANES * int(upward.indptr[stop] - upward.indptr[start])
            work = self.graph, (sources, matrices, start, first), xp.zeros(last - first, np.uint32)
            launch(_link, items, *work)
            launch(_count, items, *work, self.shift, self.packed)

    def read(self, src: Array, dst: Array, results: tuple[Array, Array]) -> None:
        ends = self.rank[src], self.rank[dst]
        launch(_look_up, src.size, self.graph, ends, self.packed, self.shift, results)

    def weights(self, src: Array, dst: Array, powers: Array) -> Array:
        counts = xp.empty(src.size, np.int64), xp.empty(src.size, np.int64)
        self.read(src, dst, counts)
        return weight(*counts, powers) * (src != dst)


def _ends(graph: CudaGraph, edges: EdgeList | None) -> tuple[Array, Array]:
    """The caller's edges on the device. A stored zero becomes a loop, as both get 0."""
    if edges is None:
        return graph.sources(), graph.indices
    src = edges.src if edges.present is None else np.where(edges.present, edges.src, edges.dst)
    return xp.asarray(src), xp.asarray(edges.dst)


def overlap_counts(graph: CudaGraph, edges: EdgeList | None, out: Any) -> Any:
    shape = (graph.indices if edges is None else edges.src).shape
    with graph.results(out, 2, shape, np.int64) as results:
        if shape[0]:
            with staged(results[0]) as triangles, staged(results[1]) as cliques:
                _Counts(graph).read(*_ends(graph, edges), (triangles, cliques))
    return results


def structural_coefficients(
    graph: CudaGraph, edges: EdgeList | None, powers: np.ndarray, normalize: bool, out: Any
) -> Any:
    shape = (graph.indices if edges is None else edges.src).shape
    with graph.results(out, 1, shape, np.float64) as (result,):
        if not shape[0]:
            return result
        counts, table, (src, dst) = _Counts(graph), xp.array(powers), _ends(graph, edges)
        weights = counts.weights(src, dst, table)
        if normalize and graph.num_edges:
            own = (src, dst) if edges is None else _ends(graph, None)
            sums = xp.zeros(graph.num_nodes)
            xp.add.at(sums, own[1], weights if edges is None else counts.weights(*own, table))
            weights /= xp.where(sums > 0, sums, 1.0)[dst]  # a loop on an isolated node keeps its 0
        with staged(result) as values:
            values[...] = weights
    return result
