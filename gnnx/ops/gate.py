"""A mean in which each edge has a sigmoid gate for each column."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.exponential import exp
from gnnx.ops.lanes import fetch_ahead
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.tensors import array, first_derivatives, gradient, like, matrix, new_rows, widened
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
    x, scores = widened(x), widened(scores)
    if not x.is_cpu:
        return plain.gated_mean(edges, x, scores, floor, weight)
    return _GatedMean.apply(x, scores, floor, weight, edges)


class _GatedMean(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, scores: Tensor, floor: Tensor, weight: Tensor | None, edges: Pattern
    ) -> Tensor:
        operands = _operands(edges, x, scores, weight)
        out, totals = (new_rows(x, edges.num_dst, x.shape[1]) for _ in range(2))
        bounds = chunk_bounds(edges.num_dst, x.shape[1], edges.by_dst.indptr)
        reads = (*edges.by_dst, *operands, like(operands[0], floor, "floors", edges.num_dst))
        run_rows(_forward, bounds, reads, (totals.numpy(), out.numpy()))
        # As tensors, which torch frees after the backward pass, even while the loss is kept.
        ctx.save_for_backward(x, scores, weight, totals, out)
        ctx.edges = edges
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, scores, weight, totals, out), edges = ctx.saved_tensors, ctx.edges
        wanted, grad = ctx.needs_input_grad, grad / totals
        grad_x, grad_scores = new_rows(x, *x.shape).zero_(), new_rows(x, *scores.shape)
        operands = _operands(edges, x, scores, weight)
        grad_weight = np.empty_like(operands[2])
        bounds = chunk_bounds(edges.num_src, x.shape[1], edges.by_src.indptr)
        reads = (*edges.by_src, *operands, array(out), array(grad))
        run_rows(_backward, bounds, reads, (grad_x.numpy(), grad_scores.numpy(), grad_weight))
        grad_floor = -(grad * out).sum(1) if wanted[2] else None
        return grad_x, grad_scores, grad_floor, gradient(grad_weight, wanted[3]), None


def _operands(edges: Pattern, x: Tensor, scores: Tensor, weight: Tensor | None) -> Arrays:
    values = matrix(x, "features", edges.num_src)
    return (
        values,
        like(values, scores, "gate scores", len(edges), values.shape[1]),
        like(values, weight, "edge weights", len(edges)),
    )


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    indptr, other, edge, x, scores, weight, floor = reads
    totals, out = writes
    width, one = x.shape[1], x.dtype.type(1)
    for v in range(start, stop):
        least = floor[v]
        for j in range(width):
            out[v, j], totals[v, j] = 0, least
        for p in range(indptr[v], indptr[v + 1]):
            fetch_ahead(x, other, p)
            fetch_ahead(scores, edge, p)
            u, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            for j in range(width):
                gate = w / (one + exp(-scores[e, j]))
                out[v, j] += gate * x[u, j]
                totals[v, j] += gate
        for j in range(width):
            out[v, j] /= totals[v, j]


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    indptr, other, edge, x, scores, weight, out, grad = reads
    grad_x, grad_scores, grad_weight = writes
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            fetch_ahead(out, other, p)
            fetch_ahead(grad, other, p)
            fetch_ahead(scores, edge, p)
            fetch_ahead(grad_scores, edge, p)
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
