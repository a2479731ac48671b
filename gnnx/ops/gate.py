"""A mean in which each edge has a sigmoid gate for each column."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnnx.ops import plain
from gnnx.ops.exponential import exp
from gnnx.ops.launch import chunk_bounds, gradient, like, matrix, row_loop, run_rows
from gnnx.structure import Pattern


def gated_mean(
    edges: Pattern, x: Tensor, scores: Tensor, floor: Tensor, *, weight: Tensor | None = None
) -> Tensor:
    """Average the neighbours through gates, of which only the `scores` are stored.

        gate[e] = weight[e] * sigmoid(scores[e])
        out[v] = (sum of gate[e] * x[u]) / (floor[v] + sum of gate[e]) over e: u -> v

    Shapes: x (num_src, D); scores (E, D); floor (num_dst,); weight (E,); out (num_dst, D).

    >>> edge = Pattern(np.array([0]), np.array([0]), 1, 1)
    >>> gated_mean(edge, torch.tensor([[6.0]]), torch.zeros(1, 1), torch.ones(1)).item()
    2.0
    """
    if not x.is_cpu:
        return plain.gated_mean(edges, x, scores, floor, weight)
    return _GatedMean.apply(x, scores, floor, weight, edges)


class _GatedMean(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, scores: Tensor, floor: Tensor, weight: Tensor | None, edges: Pattern
    ) -> Tensor:
        values = matrix(x, "features", edges.num_src)
        width = values.shape[1]
        ctx.edges = edges
        ctx.operands = (
            values,
            like(values, scores, "gate scores", len(edges), width),
            like(values, weight, "edge weights", len(edges)),
        )
        out, ctx.totals = x.new_empty(edges.num_dst, width), x.new_empty(edges.num_dst, width)
        bounds = chunk_bounds(edges.num_dst, width, edges.by_dst.indptr)
        args = (*edges.by_dst, *ctx.operands, like(values, floor, "floors", edges.num_dst))
        run_rows(_forward, bounds, *args, ctx.totals.numpy(), out.numpy())
        ctx.save_for_backward(x, out, scores, weight)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, out, *_), edges, wanted = ctx.saved_tensors, ctx.edges, ctx.needs_input_grad
        _, scores, weight = ctx.operands
        grad = grad / ctx.totals
        grad_x, grad_scores = x.new_zeros(x.shape), x.new_empty(scores.shape)
        grad_weight = np.empty_like(weight)
        bounds = chunk_bounds(edges.num_src, x.shape[1], edges.by_src.indptr)
        args = (*edges.by_src, *ctx.operands, matrix(out, "means"), matrix(grad, "gradients"))
        run_rows(_backward, bounds, *args, grad_x.numpy(), grad_scores.numpy(), grad_weight)
        grad_floor = -(grad * out).sum(1) if wanted[2] else None
        return grad_x, grad_scores, grad_floor, gradient(grad_weight, wanted[3]), None


@row_loop
def _forward(
    chunk: int,
    start: int,
    stop: int,
    indptr: Array,
    other: Array,
    edge: Array,
    x: Array,
    scores: Array,
    weight: Array,
    floor: Array,
    totals: Array,
    out: Array,
) -> None:
    width, one = x.shape[1], x.dtype.type(1)
    for v in range(start, stop):
        least = floor[v]
        for j in range(width):
            out[v, j], totals[v, j] = 0, least
        for p in range(indptr[v], indptr[v + 1]):
            u, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            for j in range(width):
                gate = w / (one + exp(-scores[e, j]))
                out[v, j] += gate * x[u, j]
                totals[v, j] += gate
        for j in range(width):
            out[v, j] /= totals[v, j]


@row_loop
def _backward(
    chunk: int,
    start: int,
    stop: int,
    indptr: Array,
    other: Array,
    edge: Array,
    x: Array,
    scores: Array,
    weight: Array,
    out: Array,
    grad: Array,
    grad_x: Array,
    grad_scores: Array,
    grad_weight: Array,
) -> None:
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            v, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            total = zero
            for j in range(x.shape[1]):
                gate = one / (one + exp(-scores[e, j]))
                passed = gate * grad[v, j]
                change = passed * (x[u, j] - out[v, j])
                grad_x[u, j] += w * passed
                grad_scores[e, j] = w * change * (one - gate)
                total += change
            if len(weight):
                grad_weight[e] = total
