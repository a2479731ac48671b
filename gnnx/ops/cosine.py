"""The cosine of two centred rows, for many pairs, with no row for each pair."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.lanes import lane_sum
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.pairs import checked_pairs
from gnnx.ops.tensors import array, first_derivatives, matrix, new_rows, widened
from gnnx.structure import Pattern
from gnnx_kernels.runtime.compiler import inline, u64
from gnnx_kernels.runtime.simd import LANES, load, splat, store

# Added to squared lengths. A row that equals the mean keeps only rounding, which must count as 0.
_FLOOR = 1e-8


def centred_cosine(x: Tensor, pairs: np.ndarray, membership: Pattern) -> Tensor:
    """Return the cosine of ``x[u] - m`` and ``x[v] - m`` for each row (u, v) of `pairs`.

    m is the mean row of the node's own graph. `membership` is `Structure.membership`.

    Shapes: x (N, D); pairs (P, 2) -> (P,).
    """
    x, pairs = widened(x), checked_pairs(pairs, len(x))
    if not x.is_cpu:
        pattern = Pattern(pairs[:, 0], pairs[:, 1], len(x), len(x))
        return plain.centred_cosine(x, pattern, membership, _FLOOR)
    return _CentredCosine.apply(x, pairs, membership.by_dst.indptr)


class _CentredCosine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, pairs: Array, offsets: Array) -> Tensor:
        values = matrix(x, "positions", offsets[-1])
        unit, inverse_lengths = new_rows(x, *x.shape), np.empty(len(values), values.dtype)
        rows, cosines = unit.numpy(), np.empty(len(pairs), values.dtype)
        _by_graph(_to_unit_rows, (offsets, values), (inverse_lengths, rows))
        run_rows(_dots, chunk_bounds(len(pairs), x.shape[1]), (pairs, rows), (cosines,))
        ctx.save_for_backward(unit)
        ctx.operands = pairs, offsets, inverse_lengths
        return torch.from_numpy(cosines)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        (unit,), (pairs, offsets, inverse_lengths) = ctx.saved_tensors, ctx.operands
        grad_x = new_rows(unit, *unit.shape).zero_()
        rows, result = unit.numpy(), grad_x.numpy()
        # Pairs share rows, so each chunk takes some columns of them all, and nothing is sorted.
        bounds = chunk_bounds(-(-unit.shape[1] // LANES), len(pairs) * LANES)
        run_rows(_through_dots, bounds, (pairs, rows, array(grad)), (result,))
        _by_graph(_through_unit_rows, (offsets, rows, inverse_lengths), (result,))
        return grad_x, None, None


def _by_graph(loop: Any, reads: Arrays, writes: Arrays) -> None:
    """Run `loop` by graphs, with scratch for `_centre`. `reads` starts with offsets and rows."""
    offsets, width = reads[0], reads[1].shape[1]
    bounds = chunk_bounds(len(offsets) - 1, width, offsets)
    run_rows(loop, bounds, reads, (np.empty((len(bounds) - 1, width + LANES)), *writes))


@row_loop
def _centre(x: Array, sums: Array, out: Array) -> None:
    """Take off the mean row. The sums are float64, as the rows differ little from their mean."""
    for j in range(x.shape[1]):
        sums[j] = 0
    for u in range(len(x)):
        for j in range(x.shape[1]):
            sums[j] += x[u, j]
    share = 1 / max(len(x), 1)
    for u in range(len(x)):
        for j in range(x.shape[1]):
            out[u, j] = x[u, j] - sums[j] * share


@row_loop
def _to_unit_rows(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    offsets, x = reads
    sums, inverse_lengths, unit = writes
    for graph in range(start, stop):
        first, last = offsets[graph], offsets[graph + 1]
        _centre(x[first:last], sums[chunk], unit[first:last])
        for u in range(first, last):
            scale = inverse_lengths[u] = x.dtype.type(1 / np.sqrt(_dot(unit, u, unit, u) + _FLOOR))
            for j in range(x.shape[1]):
                unit[u, j] *= scale


@row_loop
def _through_unit_rows(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    offsets, unit, inverse_lengths = reads
    sums, grad = writes
    for graph in range(start, stop):
        first, last = offsets[graph], offsets[graph + 1]
        for u in range(first, last):
            along, scale = _dot(grad, u, unit, u), inverse_lengths[u]
            for j in range(unit.shape[1]):
                grad[u, j] = scale * (grad[u, j] - along * unit[u, j])
        _centre(grad[first:last], sums[chunk], grad[first:last])


@inline
def _dot(a: Array, u: int, b: Array, v: int) -> float:
    width = a.shape[1]
    rest, lanes = width - width % LANES, splat(a.dtype.type(0))
    for j in range(0, rest, LANES):
        lanes += load(a, u * width + j) * load(b, v * width + j)
    total = lane_sum(lanes)
    for k in range(u64(rest), u64(width)):
        total += a[u64(u), k] * b[u64(v), k]
    return total


@row_loop
def _dots(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    pairs, unit = reads
    (cosines,) = writes
    for pair in range(u64(start), u64(stop)):
        cosines[pair] = _dot(unit, pairs[pair, 0], unit, pairs[pair, 1])


@row_loop
def _through_dots(part: Part, reads: Arrays, writes: Arrays) -> None:
    """Its `part` counts blocks of `LANES` columns."""
    _, start, stop = part
    pairs, unit, grad = reads
    (grad_unit,) = writes
    width = unit.shape[1]
    first, last = min(start * LANES, width), min(stop * LANES, width)
    rest = last - (last - first) % LANES
    for pair in range(len(pairs)):
        for end in range(2):
            u, v, share = pairs[pair, end], pairs[pair, 1 - end], grad[pair]
            for j in range(first, rest, LANES):
                passed = splat(share) * load(unit, v * width + j)
                store(grad_unit, u * width + j, load(grad_unit, u * width + j) + passed)
            for k in range(u64(rest), u64(last)):
                grad_unit[u64(u), k] += share * unit[u64(v), k]
