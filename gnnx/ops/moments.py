"""The small matrices that sum up each graph's walks, made one graph at a time."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.lanes import where_positive
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.tensors import array, first_derivatives, gradient, like, matrix, widened
from gnnx.structure import Structure
from gnnx_kernels.runtime import jit
from gnnx_kernels.runtime.compiler import u64
from gnnx_kernels.runtime.simd import LANES, load, splat, store

_BLOCK_ROWS = 64  # of a product, which stay in the cache while all their terms are added


def walk_moments(
    structure: Structure, left: Tensor, right: Tensor, steps: int, weight: Tensor | None = None
) -> Tensor:
    """Return ``left.T @ A**p @ right`` over the nodes of each graph, for p from 0 to `steps`.

    ``A[v, u]`` is the total weight of the edges u -> v. Walk counts grow as degree**p, so the
    work and the result are in float64. No power is stored for the backward pass, and scratch is
    O(largest graph x steps x width) a thread. Every tensor gets its gradient.

    Shapes: left (N, C); right (N, D); weight (E,) -> (steps + 1, graphs, C, D).

    >>> path = Structure(np.array([0, 1, 1, 2]), np.array([1, 0, 2, 1]), np.array([3]))
    >>> walk_moments(path, torch.ones(3, 1), torch.ones(3, 1), 3).flatten().tolist()
    [3.0, 4.0, 6.0, 8.0]
    """
    if steps < 0:
        raise ValueError(f"Cannot take walks of {steps} steps: give 0 or more.")
    left, right = widened(left), widened(right)
    if not left.is_cpu:
        _node_offsets(structure)
        return plain.walk_moments(structure, left, right, steps, weight)
    return _WalkMoments.apply(left, right, weight, structure, steps)


class Walks:
    """The `walk_moments` of checked float64 arrays. An empty `weight` stands for ones."""

    def __init__(self, structure: Structure, x: Array, y: Array, weight: Array, steps: int) -> None:
        offsets = _node_offsets(structure)
        self.moments = np.empty((steps + 1, len(offsets) - 1, x.shape[1], y.shape[1]))
        # A node costs a multiply-add for each moment, of which about eight fit in an op's unit.
        self.bounds = chunk_bounds(len(offsets) - 1, self.moments[:, :1].size // 8, offsets)
        self.operands = (offsets, *structure.edges.by_dst, weight, x, y)
        run_rows(_forward, self.bounds, self.operands, (self.moments,))

    def gradients(self, grad: Array, of_y: bool, of_weight: bool) -> tuple[Array, Array, Array]:
        """Those of x, y and the weights. One that is not asked for is empty; the last needs y's."""
        *_, weight, x, y = self.operands
        grad_y = np.empty((len(y) * of_y, y.shape[1]))
        results = np.zeros(x.shape), grad_y, np.zeros(len(weight) * of_weight)
        run_rows(_backward, self.bounds, (*self.operands, grad), results)
        return results


def _node_offsets(structure: Structure) -> Array:
    """Where each graph starts. The loops index by it, so no edge may join two graphs."""

    def checked() -> Array:
        offsets = np.zeros(len(structure.graph_sizes) + 1, np.int64)
        if not _fill_offsets(offsets, structure.graph_sizes, *structure.edges.by_dst[:2]):
            raise ValueError("An edge joins two graphs of the batch: make it with dgl.batch.")
        return offsets

    return structure.derived("checked node offsets", checked)


class _WalkMoments(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        left: Tensor,
        right: Tensor,
        weight: Tensor | None,
        structure: Structure,
        steps: int,
    ) -> Tensor:
        x, y = (
            matrix(side, "features", structure.num_nodes).astype(np.float64)
            for side in (left, right)
        )
        weights = like(x, weight, "edge weights", len(structure.edges)).copy()
        ctx.walks = Walks(structure, x, y, weights, steps)
        return torch.from_numpy(ctx.walks.moments)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        wanted = ctx.needs_input_grad
        results = ctx.walks.gradients(array(grad), True, wanted[2])
        return *map(gradient, results, wanted), None, None


@row_loop
def _fill_offsets(offsets: Array, sizes: Array, indptr: Array, other: Array) -> bool:
    """Returns whether every edge stays within its graph."""
    for graph in range(len(sizes)):
        first = offsets[graph]
        last = offsets[graph + 1] = first + sizes[graph]
        if not first <= last < len(indptr):
            return False
        strays = 0
        for u in other[indptr[first] : indptr[last]]:
            strays += (u < first) | (u >= last)
        if strays:
            return False
    return True


@row_loop
def _add_product(out: Array, a: Array, b: Array) -> None:
    """``out += a @ b``. BLAS would start threads of its own beside torch's."""
    for first in range(0, len(out), _BLOCK_ROWS):
        _add_block(out[first : first + _BLOCK_ROWS], a[first : first + _BLOCK_ROWS], b)


@row_loop
def _add_block(out: Array, a: Array, b: Array) -> None:
    rest = len(b) - len(b) % 4
    for k in range(0, rest, 4):
        for i in range(len(out)):
            a0, a1, a2, a3 = a[i, k], a[i, k + 1], a[i, k + 2], a[i, k + 3]
            for j in range(out.shape[1]):
                out[i, j] += a0 * b[k, j] + a1 * b[k + 1, j] + a2 * b[k + 2, j] + a3 * b[k + 3, j]
    for k in range(rest, len(b)):
        for i in range(len(out)):
            a0 = a[i, k]
            for j in range(out.shape[1]):
                out[i, j] += a0 * b[k, j]


@jit(fastmath={"contract"})
def _powers(first: int, last: int, lengths: int, edges: Arrays, y: Array) -> Array:
    """``A**p @ y`` as (nodes, lengths, width), for the graph of the nodes from `first` to `last`.

    A sum stays in a vector, whose lanes past the width are left out when it is stored.
    """
    indptr, other, edge, weight = edges
    nodes, width = last - first, y.shape[1]
    flat, columns_left = np.zeros(nodes * lengths * width + LANES), np.arange(width, -LANES, -1.0)
    powers = flat[:-LANES].reshape(nodes, lengths, width)
    _copy(powers[:, 0], y[first:last])
    for p in range(1, lengths):
        for j in range(0, width, LANES):
            for v in range(nodes):
                total = splat(0.0)
                for slot in range(u64(indptr[first + v]), u64(indptr[first + v + 1])):
                    w = weight[edge[slot]] if len(weight) else 1.0
                    row = (other[slot] - first) * lengths + p - 1
                    total += splat(w) * load(flat, row * width + j)
                place = (v * lengths + p) * width + j
                store(flat, place, load(flat, place) + where_positive(load(columns_left, j), total))
    return powers


@row_loop
def _pass_back(grads: Array, powers: Array, first: int, edges: Arrays, grad_weight: Array) -> None:
    """Hand each power's gradient down to the power before it, and to the edges between them."""
    indptr, other, edge, weight = edges
    nodes, lengths, width = powers.shape
    for p in range(lengths - 1, 0, -1):
        for v in range(nodes):
            for slot in range(indptr[first + v], indptr[first + v + 1]):
                u = other[slot] - first
                w = weight[edge[slot]] if len(weight) else 1.0
                for j in range(width):
                    grads[u, p - 1, j] += w * grads[v, p, j]
                if len(grad_weight):
                    total = 0.0
                    for j in range(width):
                        total += grads[v, p, j] * powers[u, p - 1, j]
                    grad_weight[edge[slot]] += total


@row_loop
def _copy(target: Array, source: Array) -> None:
    """Numba's own slice assignment is several times slower."""
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] = source[i, j]


# A node's powers lie side by side, so one product with a long inner loop serves all lengths.
@jit
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    offsets, indptr, other, edge, weight, x, y = reads
    edges = indptr, other, edge, weight
    (out,) = writes
    lengths, _, rows, width = out.shape
    for graph in range(start, stop):
        first, last = offsets[graph], offsets[graph + 1]
        powers = _powers(first, last, lengths, edges, y)
        moments = np.zeros((rows, lengths * width))
        _add_product(moments, x[first:last].T, powers.reshape(last - first, lengths * width))
        for p in range(lengths):
            _copy(out[p, graph], moments[:, p * width : (p + 1) * width])


@jit
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    offsets, indptr, other, edge, weight, x, y, grad = reads
    edges = indptr, other, edge, weight
    grad_x, grad_y, grad_weight = writes
    lengths, _, rows, width = grad.shape
    columns = lengths * width
    wide, tall = np.empty((rows, columns)), np.empty((columns, rows))
    for graph in range(start, stop):
        first, last = offsets[graph], offsets[graph + 1]
        for p in range(lengths):
            _copy(wide[:, p * width : (p + 1) * width], grad[p, graph])
        _copy(tall, wide.T)
        powers = _powers(first, last, lengths, edges, y)
        _add_product(grad_x[first:last], powers.reshape(last - first, columns), tall)
        if not len(grad_y):
            continue
        grads = np.zeros(powers.shape)
        _add_product(grads.reshape(last - first, columns), x[first:last], wide)
        _pass_back(grads, powers, first, edges, grad_weight)
        _copy(grad_y[first:last], grads[:, 0])
