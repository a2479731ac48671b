"""The cosine of two centred rows, for many pairs, with no centred copy and no row for each pair."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnnx.ops import plain
from gnnx.ops.launch import chunk_bounds, like, matrix, row_loop, run_rows
from gnnx.structure import Pattern

# Added to squared lengths. A row that equals the mean keeps only rounding, which must count as 0.
_FLOOR = 1e-8


def centred_cosine(x: Tensor, pairs: np.ndarray, membership: Pattern) -> Tensor:
    """Return the cosine of ``x[u] - m`` and ``x[v] - m`` for each row (u, v) of `pairs`.

    m is the mean row of the node's own graph. `membership` is `Structure.membership`.

    Shapes: x (N, D); pairs (P, 2) -> (P,).
    """
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"The pairs have shape {pairs.shape}: give (pairs, 2).")
    if not x.is_cpu:
        pattern = Pattern(pairs[:, 0], pairs[:, 1], len(x), len(x))
        return plain.centred_cosine(x, pattern, membership, _FLOOR)
    # Both directions, so that a row's gradient is a sum over one list.
    first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
    return _CentredCosine.apply(x, Pattern(first, second, len(x), len(x)), membership)


class _CentredCosine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, pairs: Pattern, membership: Pattern) -> Tensor:
        values, count = matrix(x, "positions", membership.num_src), len(pairs) // 2
        cosines, inverse_lengths = x.new_empty(count), np.empty(len(pairs), values.dtype)
        ctx.operands = (values, membership.dst, _means(values, membership), inverse_lengths)
        bounds = chunk_bounds(count, x.shape[1])
        run_rows(_forward, bounds, pairs.src, pairs.dst, *ctx.operands, cosines.numpy())
        ctx.save_for_backward(x, cosines)
        ctx.pairs, ctx.membership = pairs, membership
        return cosines

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        x, cosines = ctx.saved_tensors
        (values, graph_of, _, _), rows = ctx.operands, ctx.pairs.by_src
        per_pair = (like(values, each, "gradients", len(cosines)) for each in (cosines, grad))
        grad_x = np.zeros(values.shape, values.dtype)
        bounds = chunk_bounds(len(x), x.shape[1], rows.indptr)
        run_rows(_backward, bounds, *rows, *ctx.operands, *per_pair, grad_x)
        means = _means(grad_x, ctx.membership)
        run_rows(_subtract, chunk_bounds(*x.shape), graph_of, means, grad_x)
        return torch.from_numpy(grad_x), None, None


def _means(values: Array, membership: Pattern) -> Array:
    """Each graph's mean row. The sums are float64, as the rows differ little from their mean."""
    indptr = membership.by_dst.indptr
    sums = np.zeros((membership.num_dst, values.shape[1]))
    run_rows(_sum, chunk_bounds(len(sums), values.shape[1], indptr), indptr, values, sums)
    return (sums / np.maximum(np.diff(indptr), 1)[:, None]).astype(values.dtype)


@row_loop
def _sum(chunk: int, start: int, stop: int, indptr: Array, x: Array, sums: Array) -> None:
    for graph in range(start, stop):
        for u in range(indptr[graph], indptr[graph + 1]):
            for j in range(x.shape[1]):
                sums[graph, j] += x[u, j]


@row_loop
def _subtract(chunk: int, start: int, stop: int, graph_of: Array, means: Array, x: Array) -> None:
    for u in range(start, stop):
        mean = means[graph_of[u]]
        for j in range(x.shape[1]):
            x[u, j] -= mean[j]


@row_loop
def _forward(
    chunk: int,
    start: int,
    stop: int,
    first: Array,
    second: Array,
    x: Array,
    graph_of: Array,
    means: Array,
    inverse_lengths: Array,
    cosines: Array,
) -> None:
    number, count = x.dtype.type, len(cosines)
    for pair in range(start, stop):
        u, v = first[pair], second[pair]
        mean_u, mean_v = means[graph_of[u]], means[graph_of[v]]
        uu = uv = vv = number(0)
        for j in range(x.shape[1]):
            of_u, of_v = x[u, j] - mean_u[j], x[v, j] - mean_v[j]
            uu += of_u * of_u
            uv += of_u * of_v
            vv += of_v * of_v
        inverse_lengths[pair] = 1 / np.sqrt(uu + number(_FLOOR))
        inverse_lengths[pair + count] = 1 / np.sqrt(vv + number(_FLOOR))
        cosines[pair] = uv * inverse_lengths[pair] * inverse_lengths[pair + count]


@row_loop
def _backward(
    chunk: int,
    start: int,
    stop: int,
    indptr: Array,
    other: Array,
    edge: Array,
    x: Array,
    graph_of: Array,
    means: Array,
    inverse_lengths: Array,
    cosines: Array,
    grad: Array,
    grad_x: Array,
) -> None:
    count = len(cosines)
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            v, end = other[p], edge[p]
            mean_u, mean_v = means[graph_of[u]], means[graph_of[v]]
            pair, far_end = (end, end + count) if end < count else (end - count, end - count)
            scaled = grad[pair] * inverse_lengths[end]
            along_v = scaled * inverse_lengths[far_end]
            along_u = scaled * inverse_lengths[end] * cosines[pair]
            for j in range(x.shape[1]):
                grad_x[u, j] += along_v * (x[v, j] - mean_v[j]) - along_u * (x[u, j] - mean_u[j])
