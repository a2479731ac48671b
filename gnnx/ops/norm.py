"""Batch normalisation, ReLU and dropout as one operation, which stores only its input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.tensors import array, first_derivatives, gradient, like, matrix, new_rows, widened
from gnnx_kernels.runtime import jit


def norm_relu_dropout(
    x: Tensor,
    norm: torch.nn.BatchNorm1d | None = None,
    relu: bool = True,
    dropout: float = 0.0,
    base: Tensor | None = None,
) -> Tensor:
    """Return ``base + dropout(relu(norm(x)))`` for x of shape (rows, width); each step is optional.

    In training mode `norm` updates its running statistics, as it does when called. A single row,
    which has no variance, is normalised by them instead. Dropout follows torch's seed.
    """
    if not 0 <= dropout < 1:
        raise ValueError(f"Dropout is {dropout}: give a rate of at least 0 and below 1.")
    x = widened(x)
    if norm is not None and not (norm.affine and norm.track_running_stats and norm.momentum):
        x, norm = norm(x), None  # only the default kind is fused
    if not x.is_cpu:
        return plain.norm_relu_dropout(x, norm, relu, dropout, base)
    if norm is None:
        if relu or dropout:
            return _NormReluDropout.apply(x, None, None, base, None, relu, dropout)
        return x if base is None else base + x
    return _NormReluDropout.apply(x, norm.weight, norm.bias, base, norm, relu, dropout)


class _NormReluDropout(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        gain: Tensor,
        bias: Tensor,
        base: Tensor | None,
        norm: Any,
        relu: bool,
        dropout: float,
    ) -> Tensor:
        values = matrix(x, "features")
        number = values.dtype.type
        ctx.bounds = chunk_bounds(*values.shape)
        ctx.from_batch = norm is not None and norm.training and len(values) > 1
        # Rows: the mean, scale and shift of each column.
        affine = np.zeros((3, values.shape[1]), number)
        if norm is None:
            affine[1] = 1
        else:
            affine[1] = like(values, gain, "norm's weights", values.shape[1])
            affine[2] = bias.numpy()
            ctx.inverse_std = _standardise(affine, norm, values, ctx.bounds, ctx.from_batch)
        ctx.has_norm = norm is not None
        floor = number(0 if relu else -np.inf)
        seed = int(torch.randint(2**62, ())) if dropout else 0
        ctx.operands = (affine, floor, seed, int(dropout * 2**32), number(1 / (1 - dropout)))
        ctx.save_for_backward(x)
        out = new_rows(x, *x.shape)
        start = like(values, base, "base rows", *values.shape)
        run_rows(_forward, ctx.bounds, (values, *ctx.operands, start), (out.numpy(),))
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        values, grad_x = array(x), new_rows(x, *x.shape)
        result = grad_x.numpy()
        sums = np.zeros((len(ctx.bounds) - 1, 2, values.shape[1]), values.dtype)
        run_rows(_backward, ctx.bounds, (values, *ctx.operands, array(grad)), (result, sums))
        wanted = ctx.needs_input_grad
        if ctx.has_norm:
            line = np.empty_like(ctx.operands[0])
            _sum_gradients(sums, len(values), ctx.operands[0], ctx.inverse_std, line)
            if ctx.from_batch:
                run_rows(_subtract, ctx.bounds, (values, line), (result,))
        of_norm = gradient(sums[0, 1], wanted[1]), gradient(sums[0, 0], wanted[2])
        return grad_x, *of_norm, grad if wanted[3] else None, None, None, None


def _standardise(
    affine: Array, norm: Any, x: Array, bounds: Sequence[int], from_batch: bool
) -> Array:
    """Fold the mean and deviation into `affine`, and return the deviation's inverse."""
    mean, variance = norm.running_mean.numpy(), norm.running_var.numpy()
    if not from_batch:
        inverse_std = 1 / np.sqrt(variance + norm.eps)
        affine[0] = mean
        affine[1] *= inverse_std
        return inverse_std
    if not mean.shape == variance.shape == x.shape[1:]:
        raise ValueError(f"The norm's statistics do not have {x.shape[1]} columns: make it anew.")
    sums, inverse_std = np.zeros((len(bounds) - 1, 2, x.shape[1])), np.empty(x.shape[1])
    run_rows(_moments, bounds, (x,), (sums,))
    _use_moments(sums, len(x), norm.eps, norm.momentum, mean, variance, affine, inverse_std)
    norm.num_batches_tracked.numpy()[()] += 1
    return inverse_std


# These three work on one row. NumPy would take a dozen calls, each longer than all the arithmetic.
@jit(error_model="numpy")
def _add_chunks(sums: Array, j: int) -> None:
    for chunk in range(1, len(sums)):
        sums[0, 0, j] += sums[chunk, 0, j]
        sums[0, 1, j] += sums[chunk, 1, j]


@jit(error_model="numpy")
def _use_moments(
    sums: Array,
    rows: int,
    eps: float,
    momentum: float,
    running_mean: Array,
    running_var: Array,
    affine: Array,
    inverse_std: Array,
) -> None:
    for j in range(len(inverse_std)):
        _add_chunks(sums, j)
        mean = sums[0, 0, j] / rows
        variance = sums[0, 1, j] / rows - mean * mean
        variance = 0.0 if variance < 0 else variance
        running_mean[j] += momentum * (mean - running_mean[j])
        running_var[j] += momentum * (variance * (rows / (rows - 1)) - running_var[j])
        inverse_std[j] = 1 / np.sqrt(variance + eps)
        affine[0, j] = mean
        affine[1, j] *= inverse_std[j]


@jit(error_model="numpy")
def _sum_gradients(sums: Array, rows: int, affine: Array, inverse_std: Array, line: Array) -> None:
    """Leave the bias's and the gain's in ``sums[0]``, and in `line` what `_subtract` takes."""
    for j in range(len(inverse_std)):
        _add_chunks(sums, j)
        sums[0, 1, j] *= inverse_std[j]
        share = affine[1, j] / affine.dtype.type(rows)
        line[0, j] = affine[0, j]
        line[1, j] = share * sums[0, 1, j] * inverse_std[j]
        line[2, j] = share * sums[0, 0, j]


@row_loop
def _row_key(seed: int, row: int) -> np.uint32:
    """SplitMix64. The mask is a function of seed, row and column, so backward draws it again."""
    z = np.uint64(seed) + np.uint64(row) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint32(z >> np.uint64(32))


@row_loop
def _kept(key: np.uint32, column: int, threshold: int) -> Any:
    """MurmurHash3's finaliser, cut to 32 bits at each step so that it fills the vector lanes."""
    if not threshold:
        return True
    z = np.uint32(key + np.uint32(column) * np.uint32(0x9E3779B9))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32(np.uint32(z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return z >= np.uint32(threshold)


@row_loop
def _moments(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    (x,) = reads
    (sums,) = writes
    for i in range(start, stop):
        for j in range(x.shape[1]):
            value = np.float64(x[i, j])
            sums[chunk, 0, j] += value
            sums[chunk, 1, j] += value * value


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    x, affine, floor, seed, threshold, boost, base = reads
    (out,) = writes
    zero = x.dtype.type(0)
    for i in range(start, stop):
        key = _row_key(seed, i)
        for j in range(x.shape[1]):
            y = (x[i, j] - affine[0, j]) * affine[1, j] + affine[2, j]
            out[i, j] = (floor if y < floor else y) * (boost if _kept(key, j, threshold) else zero)
        if len(base):
            for j in range(x.shape[1]):
                out[i, j] += base[i, j]


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    x, affine, floor, seed, threshold, boost, grad = reads
    grad_x, sums = writes
    zero = x.dtype.type(0)
    for i in range(start, stop):
        key = _row_key(seed, i)
        for j in range(x.shape[1]):
            centred = x[i, j] - affine[0, j]
            is_open = (centred * affine[1, j] + affine[2, j] > floor) & _kept(key, j, threshold)
            passed = grad[i, j] * (boost if is_open else zero)
            grad_x[i, j] = passed * affine[1, j]
            sums[chunk, 0, j] += passed
            sums[chunk, 1, j] += passed * centred


@row_loop
def _subtract(part: Part, reads: Arrays, writes: Arrays) -> None:
    """Take off the part of the gradient that only moves the batch's mean and variance."""
    _, start, stop = part
    x, line = reads
    (grad_x,) = writes
    for i in range(start, stop):
        for j in range(x.shape[1]):
            grad_x[i, j] -= (x[i, j] - line[0, j]) * line[1, j] + line[2, j]
