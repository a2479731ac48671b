"""A softmax over each node's edges and the sum that it weights, for several heads at once."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.exponential import exp
from gnnx.ops.lanes import fetch_ahead
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.norm import norm_relu_dropout
from gnnx.ops.propagate import EdgeTerm, table_copies, term_arrays
from gnnx.ops.tensors import (
    array,
    check_matrix,
    first_derivatives,
    gradient,
    like,
    matrix,
    new_rows,
    summed_gradient,
    widened,
)
from gnnx.structure import Pattern

_PADDING = 16  # keeps two threads' scratch off one cache line


def attend(
    edges: Pattern,
    x: Tensor,
    scores: Tensor,
    *,
    weight: Tensor | None = None,
    term: EdgeTerm | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Average the messages along `edges`, each head by its own scores.

        share[e, h] = weight[e] * exp(scores[e, h]), divided by its sum over the edges into v
        out[v, head h] = sum of dropout(share[e, h]) * message[e, head h] over e: u -> v

    The heads divide the columns into equal blocks. Messages are as in `propagate`. A node with no
    edge of positive weight gets zeros.

    Shapes: x (num_src, D); scores (E, heads); weight (E,); out (num_dst, D).

    >>> star = Pattern(np.array([1, 2]), np.array([0, 0]), 3, 1)
    >>> attend(star, torch.tensor([[0.0], [2.0], [4.0]]), torch.zeros(2, 1)).item()
    3.0
    """
    x, scores = widened(x), widened(scores)
    if not x.is_cpu:
        return plain.attend(edges, x, scores, weight, term, dropout)
    kept = None
    if dropout:
        # One long row, since a row of a few heads would not fill a vector.
        kept = norm_relu_dropout(scores.new_ones(1, scores.numel()), dropout=dropout)
        kept = kept.view(scores.shape)
    table, rows = term or (None, None)
    return _Attend.apply(x, scores, weight, table, kept, edges, rows)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        scores: Tensor,
        weight: Tensor | None,
        table: Tensor | None,
        kept: Tensor | None,
        edges: Pattern,
        rows: Array | None,
    ) -> Tensor:
        values = matrix(x, "features", edges.num_src)
        check_matrix(scores, "scores", len(edges))
        width, heads = values.shape[1], scores.shape[1]
        if not heads or width % heads:
            raise ValueError(f"{heads} heads cannot share {width} columns: give a multiple.")
        ctx.edges = edges
        ctx.operands = (
            like(values, weight, "edge weights", len(edges)),
            *term_arrays(edges, values, table, rows),
            like(values, kept, "dropout mask", len(edges), heads),
        )
        ctx.shares = np.empty((len(edges), heads), values.dtype)  # before the edges' weights
        out = new_rows(x, edges.num_dst, width).zero_()
        bounds = chunk_bounds(edges.num_dst, width, edges.by_dst.indptr)
        logits = like(values, scores, "scores", len(edges), heads)
        scratch = np.empty((len(bounds) - 1, 2, heads + _PADDING), values.dtype)
        reads = (*edges.by_dst, values, *ctx.operands, logits)
        run_rows(_forward, bounds, reads, (scratch, ctx.shares, out.numpy()))
        ctx.save_for_backward(x, out, weight, table)
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, out, *_), edges, wanted = ctx.saved_tensors, ctx.edges, ctx.needs_input_grad
        (weight, table, rows, _), shares = ctx.operands, ctx.shares
        bounds = chunk_bounds(edges.num_src, x.shape[1], edges.by_src.indptr)
        # What each head loses elsewhere when one of its shares grows.
        average = (grad * out).unflatten(1, (shares.shape[1], -1)).sum(2)
        grad_x, grad_scores = new_rows(x, *x.shape).zero_(), np.empty_like(shares)
        grad_weight, grad_table = np.zeros_like(weight), table_copies(table, rows, bounds)
        reads = (*edges.by_src, array(x), *ctx.operands, shares, array(grad), average.numpy())
        run_rows(_backward, bounds, reads, (grad_x.numpy(), grad_scores, grad_weight, grad_table))
        return (
            grad_x,
            gradient(grad_scores, wanted[1]),
            gradient(grad_weight, wanted[2]),
            summed_gradient(grad_table, wanted[3]),
            *[None] * 3,
        )


@row_loop
def _softmax(edge: Array, scores: Array, weight: Array, scratch: Array, shares: Array) -> None:
    """Fill the shares of one node's edges. One of weight 0 must not set the scale of the rest."""
    heads = scores.shape[1]
    zero, one = scores.dtype.type(0), scores.dtype.type(1)
    top, total = scratch[0], scratch[1]
    for h in range(heads):
        top[h], total[h] = -np.inf, zero
    for e in edge:
        if not len(weight) or weight[e] > 0:
            for h in range(heads):
                top[h] = max(top[h], scores[e, h])
    for e in edge:
        w = weight[e] if len(weight) else one
        for h in range(heads):
            shares[e, h] = exp(scores[e, h] - top[h])
            total[h] += w * shares[e, h]
    for e in edge:
        for h in range(heads):
            shares[e, h] = zero if total[h] == 0 else shares[e, h] / total[h]


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    indptr, other, edge, x, weight, table, rows, kept, scores = reads
    scratch, shares, out = writes
    heads = scores.shape[1]
    size = np.uint64(x.shape[1] // heads)
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for v in range(start, stop):
        _softmax(edge[indptr[v] : indptr[v + 1]], scores, weight, scratch[chunk], shares)
        for p in range(indptr[v], indptr[v + 1]):
            fetch_ahead(x, other, p)
            fetch_ahead(scores, edge, p)
            fetch_ahead(shares, edge, p)
            u, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            t = rows[e] if len(rows) else e
            for h in range(heads):
                share = w * shares[e, h] * (kept[e, h] if len(kept) else one)
                first = np.uint64(h) * size
                if len(table):
                    for j in range(first, first + size):
                        z = x[u, j] + table[t, j]
                        out[v, j] += share * (zero if z < 0 else z)
                else:
                    for j in range(first, first + size):
                        out[v, j] += share * x[u, j]


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    indptr, other, edge, x, weight, table, rows, kept, shares, grad, average = reads
    grad_x, grad_scores, grad_weight, grad_table = writes
    heads = shares.shape[1]
    size = np.uint64(x.shape[1] // heads)
    zero, one = x.dtype.type(0), x.dtype.type(1)
    copy = chunk if len(rows) else 0
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            fetch_ahead(grad, other, p)
            fetch_ahead(shares, edge, p)
            fetch_ahead(grad_scores, edge, p)
            v, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            t = rows[e] if len(rows) else e
            for h in range(heads):
                boost = kept[e, h] if len(kept) else one
                share, product = w * shares[e, h] * boost, zero
                first = np.uint64(h) * size
                if len(table):
                    for j in range(first, first + size):
                        z = x[u, j] + table[t, j]
                        passed = grad[v, j] if z > 0 else zero
                        product += passed * z
                        grad_x[u, j] += share * passed
                        grad_table[copy, t, j] += share * passed
                else:
                    for j in range(first, first + size):
                        product += grad[v, j] * x[u, j]
                        grad_x[u, j] += share * grad[v, j]
                change = shares[e, h] * (boost * product - average[v, h])
                grad_scores[e, h] = w * change
                if len(weight):
                    grad_weight[e] += change
