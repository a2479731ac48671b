"""The largest of each node's messages, column by column."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.propagate import EdgeTerm, table_copies, term_arrays
from gnnx.ops.tensors import array, first_derivatives, matrix, new_rows, summed_gradient, widened
from gnnx.structure import Pattern


def relu_max(edges: Pattern, x: Tensor, *, term: EdgeTerm | None = None) -> Tensor:
    """Return each column's largest ``relu(x[u] + term[e])`` over the edges e: u -> v.

    A node with no edge gets zeros. In a tie, the first edge gets the gradient; on a GPU, all
    of them share it.

    Shapes: x (num_src, D) -> (num_dst, D).

    >>> star = Pattern(np.array([0, 1]), np.array([0, 0]), 2, 1)
    >>> relu_max(star, torch.tensor([[1.0, -2.0], [3.0, -1.0]])).tolist()
    [[3.0, 0.0]]
    """
    x = widened(x)
    if not x.is_cpu:
        return plain.relu_max(edges, x, term)
    table, rows = term or (None, None)
    return _ReluMax.apply(x, table, edges, rows)


class _ReluMax(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, table: Tensor | None, edges: Pattern, rows: Array | None
    ) -> Tensor:
        values = matrix(x, "features", edges.num_src)
        out = new_rows(x, edges.num_dst, values.shape[1]).zero_()
        ctx.edges, ctx.term = edges, term_arrays(edges, values, table, rows)
        ctx.winners = np.full(out.shape, -1, np.int32)
        bounds = chunk_bounds(edges.num_dst, out.shape[1], edges.by_dst.indptr)
        run_rows(_forward, bounds, (*edges.by_dst, values, *ctx.term), (out.numpy(), ctx.winners))
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        edges, (table, rows) = ctx.edges, ctx.term
        grad_x = new_rows(grad, edges.num_src, grad.shape[1]).zero_()
        bounds = chunk_bounds(edges.num_src, grad.shape[1], edges.by_src.indptr)
        grad_table = table_copies(table, rows, bounds)
        reads = (*edges.by_src, rows, ctx.winners, array(grad))
        run_rows(_backward, bounds, reads, (grad_x.numpy(), grad_table))
        return grad_x, summed_gradient(grad_table, ctx.needs_input_grad[1]), None, None


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    indptr, other, edge, x, table, rows = reads
    out, winners = writes
    for v in range(start, stop):
        for p in range(indptr[v], indptr[v + 1]):
            u, e = other[p], edge[p]
            t = rows[e] if len(rows) else e
            for j in range(x.shape[1]):
                z = x[u, j] + table[t, j] if len(table) else x[u, j]
                best, winner = out[v, j], winners[v, j]
                wins = (z > best) | (z != z)  # a NaN must show
                out[v, j] = z if wins else best
                winners[v, j] = e if wins else winner


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    indptr, other, edge, rows, winners, grad = reads
    grad_x, grad_table = writes
    zero = grad.dtype.type(0)
    copy = chunk if len(rows) else 0
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            v, e = other[p], edge[p]
            t = rows[e] if len(rows) else e
            for j in range(grad.shape[1]):
                passed = grad[v, j]
                passed = passed if winners[v, j] == e else zero
                grad_x[u, j] += passed
                if grad_table.shape[1]:
                    grad_table[copy, t, j] += passed
