"""Gather, edge term, ReLU, weight and sum in one pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.lanes import CACHED_VALUES, LOOKAHEAD, fetch_ahead
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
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
from gnnx.structure import Pattern, checked_ids
from gnnx_kernels.runtime.compiler import inline, u32, u64
from gnnx_kernels.runtime.intrinsics import prefetch
from gnnx_kernels.runtime.simd import LANES, load, splat, store

# Below this width, the compiler's own vector loops spend longer starting than adding.
_NARROW = 64


class EdgeTerm(NamedTuple):
    """Edge e's vector is ``table[rows[e]]``, or ``table[e]`` with no `rows`."""

    table: Tensor
    rows: np.ndarray | None = None

    def by_edge(self) -> Tensor:
        """A row for each edge."""
        if self.rows is None:
            return self.table
        count = len(self.rows)
        return propagate(Pattern(self.rows, np.arange(count), len(self.table), count), self.table)


def propagate(
    edges: Pattern,
    x: Tensor,
    *,
    weight: Tensor | None = None,
    term: EdgeTerm | None = None,
    self_weight: Tensor | None = None,
    base: Tensor | None = None,
) -> Tensor:
    """Sum the messages along `edges`.

        out[v] = base[v] + self_weight[v] * x[v] + sum of weight[e] * message[e] over e: u -> v

    The message is ``x[u]``, or ``relu(x[u] + term[e])`` with an edge term. Every tensor gets its
    gradient.

    Shapes: x (num_src, D); weight (E,); self_weight (num_dst,); base and out (num_dst, D).

    >>> path = Pattern(np.array([0, 1, 1, 2]), np.array([1, 0, 2, 1]), 3, 3)
    >>> propagate(path, torch.tensor([[1.0], [2.0], [3.0]])).flatten().tolist()
    [2.0, 4.0, 2.0]
    """
    if self_weight is not None and edges.num_src != edges.num_dst:
        raise ValueError("A self weight needs edges within one set of nodes: pass `base` instead.")
    x = widened(x)
    if not x.is_cpu:
        return plain.propagate(edges, x, weight, term, self_weight, base)
    table, rows = term or (None, None)
    return _Propagate.apply(x, weight, table, self_weight, base, edges, rows)


def end_sums(edges: Pattern, x: Tensor, base: Tensor | None = None) -> Tensor:
    """Return ``base[e] + x[u, :D] + x[v, D:]`` for each edge e: u -> v: (N, 2 D) -> (E, D)."""
    x = widened(x)
    if not x.is_cpu:
        return plain.end_sums(edges, x, base)
    check_matrix(x, "features", edges.ends.num_src // 2)
    return propagate(edges.ends, x.reshape(2 * len(x), x.shape[1] // 2), base=base)


def term_arrays(
    edges: Pattern, x: Array, table: Tensor | None, rows: Array | None
) -> tuple[Array, Array]:
    """An `EdgeTerm`, checked, as compiled loops read it. A part that is missing is empty."""
    if table is None or rows is None:
        return like(x, table, "edge features", len(edges), x.shape[1]), np.empty(0, np.int32)
    if rows.shape != (len(edges),):
        raise ValueError(f"Got edge features for {len(rows)} edges: give {len(edges)}.")
    rows = checked_ids(rows, table.shape[0], "edge feature row")
    return like(x, table, "edge features", table.shape[0], x.shape[1]), rows


def table_copies(table: Array, rows: Array, bounds: Sequence[int]) -> Array:
    """Zeros for a term's gradient. If edges share its rows, each chunk gets a copy of its own."""
    return np.zeros((len(bounds) - 1 if len(rows) else 1, *table.shape), table.dtype)


class _Propagate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor | None,
        table: Tensor | None,
        self_weight: Tensor | None,
        base: Tensor | None,
        edges: Pattern,
        rows: np.ndarray | None,
    ) -> Tensor:
        values = matrix(x, "features", edges.num_src)
        width = values.shape[1]
        ctx.save_for_backward(x, weight, table, self_weight)  # so that torch notices in-place edits
        ctx.edges = edges
        ctx.operands = (
            like(values, weight, "edge weights", len(edges)),
            *term_arrays(edges, values, table, rows),
            like(values, self_weight, "self weights", edges.num_dst),
        )
        start = like(values, base, "base rows", edges.num_dst, width)
        out = new_rows(x, edges.num_dst, width)
        bounds = chunk_bounds(edges.num_dst, width, edges.by_dst.indptr)
        run_rows(_forward, bounds, (*edges.by_dst, values, *ctx.operands, start), (out.numpy(),))
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, edges, wanted = ctx.saved_tensors[0], ctx.edges, ctx.needs_input_grad
        values = array(x)
        weight, table, rows, self_weight = ctx.operands
        bounds = chunk_bounds(edges.num_src, values.shape[1], edges.by_src.indptr)
        grad_x = new_rows(x, *x.shape)
        grad_weight = np.empty(len(weight) * wanted[1], values.dtype)
        grad_table = table_copies(table, rows, bounds)
        grad_self = np.empty(len(self_weight) * wanted[3], values.dtype)
        reads = (*edges.by_src, values, *ctx.operands, array(grad))
        run_rows(_backward, bounds, reads, (grad_x.numpy(), grad_weight, grad_table, grad_self))
        return (
            grad_x,
            gradient(grad_weight, wanted[1]),
            summed_gradient(grad_table, wanted[2]),
            gradient(grad_self, wanted[3]),
            grad if wanted[4] else None,
            None,
            None,
        )


@inline
def _fetch_operands(x: Array, other: Array, edge: Array, weight: Array, p: int, count: int) -> None:
    for slot in range(p, p + count):
        if len(weight) > CACHED_VALUES and slot + LOOKAHEAD < len(edge):
            prefetch(weight, np.int64(edge[slot + LOOKAHEAD]))
        fetch_ahead(x, other, slot)


@inline
def _add_narrow_rows(
    out: Array, row: int, x: Array, indptr: Array, other: Array, edge: Array, weight: Array
) -> None:
    """Add the row's weighted neighbours, keeping the sum of each block of columns in a register."""
    width, one = x.shape[1], x.dtype.type(1)
    for j in range(0, width, LANES):
        block = load(out, row * width + j)
        for p in range(u64(indptr[row]), u64(indptr[row + 1])):
            w = weight[u32(edge[p])] if len(weight) else one
            block += splat(w) * load(x, other[p] * width + j)
        store(out, row * width + j, block)


@row_loop
def _add_rows(
    out: Array, row: int, x: Array, indptr: Array, other: Array, edge: Array, weight: Array
) -> None:
    """Add the row's weighted neighbours, four to each load and store of the sum."""
    if x.shape[1] < _NARROW and x.shape[1] % LANES == 0 and x.size <= CACHED_VALUES:
        _add_narrow_rows(out, row, x, indptr, other, edge, weight)
        return
    w0 = w1 = w2 = w3 = x.dtype.type(1)
    end = indptr[row + 1]
    rest = end - (end - indptr[row]) % 4
    for p in range(indptr[row], rest, 4):
        _fetch_operands(x, other, edge, weight, p, 4)
        a, b, c, d = other[p], other[p + 1], other[p + 2], other[p + 3]
        if len(weight):
            w0, w1 = weight[edge[p]], weight[edge[p + 1]]
            w2, w3 = weight[edge[p + 2]], weight[edge[p + 3]]
        for j in range(x.shape[1]):
            out[row, j] += w0 * x[a, j] + w1 * x[b, j] + w2 * x[c, j] + w3 * x[d, j]
    for p in range(rest, end):
        _fetch_operands(x, other, edge, weight, p, 1)
        a = other[p]
        if len(weight):
            w0 = weight[edge[p]]
        for j in range(x.shape[1]):
            out[row, j] += w0 * x[a, j]


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    indptr, other, edge, x, weight, table, rows, self_weight, base = reads
    (out,) = writes
    width = x.shape[1]
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for v in range(start, stop):
        if len(base):
            for j in range(width):
                out[v, j] = base[v, j]
        else:
            for j in range(width):
                out[v, j] = zero
        if len(self_weight):
            w = self_weight[v]
            for j in range(width):
                out[v, j] += w * x[v, j]
        if not len(table):
            _add_rows(out, v, x, indptr, other, edge, weight)
            continue
        for p in range(indptr[v], indptr[v + 1]):
            fetch_ahead(x, other, p)
            u, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            t = rows[e] if len(rows) else e
            for j in range(width):
                z = x[u, j] + table[t, j]
                out[v, j] += w * (zero if z < 0 else z)


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    indptr, other, edge, x, weight, table, rows, self_weight, grad = reads
    grad_x, grad_weight, grad_table, grad_self = writes
    width = x.shape[1]
    zero, one = x.dtype.type(0), x.dtype.type(1)
    copy = chunk if len(rows) else 0
    for u in range(start, stop):
        if len(self_weight):
            w = self_weight[u]
            for j in range(width):
                grad_x[u, j] = w * grad[u, j]
        else:
            for j in range(width):
                grad_x[u, j] = zero
        if len(grad_self):
            total = zero
            for j in range(width):
                total += grad[u, j] * x[u, j]
            grad_self[u] = total
        if not len(table):
            _add_rows(grad_x, u, grad, indptr, other, edge, weight)
            if not len(grad_weight):
                continue
        for p in range(indptr[u], indptr[u + 1]):
            fetch_ahead(grad, other, p)
            v, e = other[p], edge[p]
            w = weight[e] if len(weight) else one
            t = rows[e] if len(rows) else e
            if len(table):
                for j in range(width):
                    passed = w * grad[v, j]
                    passed = passed if x[u, j] + table[t, j] > 0 else zero
                    grad_x[u, j] += passed
                    grad_table[copy, t, j] += passed
            if len(grad_weight):
                total = zero
                if len(table):
                    for j in range(width):
                        total += grad[v, j] * max(x[u, j] + table[t, j], zero)
                else:
                    for j in range(width):
                        total += grad[v, j] * x[u, j]
                grad_weight[e] = total
