"""Batch normalisation, ReLU and dropout as one operation, which stores only its input."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnnx.ops import plain
from gnnx.ops.launch import chunk_bounds, gradient, like, matrix, new_rows, row_loop, run_rows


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
    if norm is not None and not (
        norm.affine and norm.track_running_stats and norm.momentum is not None
    ):
        raise ValueError("Give a BatchNorm1d that is affine and has a momentum, as by default.")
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
        affine[1] = ctx.inverse_std = 1
        if norm is not None:
            affine[1] = like(values, gain, "norm's weights", values.shape[1])
            affine[2] = bias.detach().numpy()
            if ctx.from_batch:
                mean, variance = _update_statistics(norm, values, ctx.bounds)
            else:
                mean, variance = norm.running_mean.numpy(), norm.running_var.numpy()
            ctx.inverse_std = 1 / np.sqrt(variance + norm.eps)
            affine[0] = mean
            affine[1] *= ctx.inverse_std
        floor = number(0 if relu else -np.inf)
        seed = int(torch.randint(2**62, ())) if dropout else 0
        ctx.operands = (affine, floor, seed, int(dropout * 2**32), number(1 / (1 - dropout)))
        ctx.save_for_backward(x)
        out = new_rows(x, *x.shape)
        start = like(values, base, "base rows", *values.shape)
        run_rows(_forward, ctx.bounds, values, *ctx.operands, start, out.numpy())
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        values = matrix(x, "features")
        grad_x = new_rows(x, *x.shape)
        sums = np.zeros((len(ctx.bounds) - 1, 2, values.shape[1]), values.dtype)
        args = (values, *ctx.operands, matrix(grad, "gradients"), grad_x.numpy(), sums)
        run_rows(_backward, ctx.bounds, *args)
        grad_bias, grad_gain = sums.sum(axis=0)
        grad_gain *= ctx.inverse_std
        if ctx.from_batch:
            mean, scale, _ = ctx.operands[0]
            share = scale / len(values)
            slope = share * grad_gain * ctx.inverse_std
            line = np.array([mean, slope, share * grad_bias], values.dtype)
            run_rows(_subtract, ctx.bounds, values, line, grad_x.numpy())
        wanted = ctx.needs_input_grad
        of_norm = gradient(grad_gain, wanted[1]), gradient(grad_bias, wanted[2])
        return grad_x, *of_norm, grad if wanted[3] else None, None, None, None


def _update_statistics(norm: Any, x: Array, bounds: Array) -> tuple[Array, Array]:
    sums = np.zeros((len(bounds) - 1, 2, x.shape[1]))
    run_rows(_moments, bounds, x, sums)
    mean, square = sums.sum(axis=0) / len(x)
    variance = np.maximum(square - mean * mean, 0)
    unbiased = variance * (len(x) / (len(x) - 1))
    for buffer, value in ((norm.running_mean, mean), (norm.running_var, unbiased)):
        running = buffer.numpy()
        running += norm.momentum * (value - running)
    norm.num_batches_tracked.numpy()[...] += 1
    return mean, variance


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
def _moments(chunk: int, start: int, stop: int, x: Array, sums: Array) -> None:
    for i in range(start, stop):
        for j in range(x.shape[1]):
            value = np.float64(x[i, j])
            sums[chunk, 0, j] += value
            sums[chunk, 1, j] += value * value


@row_loop
def _forward(
    chunk: int,
    start: int,
    stop: int,
    x: Array,
    affine: Array,
    floor: float,
    seed: int,
    threshold: int,
    boost: float,
    base: Array,
    out: Array,
) -> None:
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
def _backward(
    chunk: int,
    start: int,
    stop: int,
    x: Array,
    affine: Array,
    floor: float,
    seed: int,
    threshold: int,
    boost: float,
    grad: Array,
    grad_x: Array,
    sums: Array,
) -> None:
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
def _subtract(chunk: int, start: int, stop: int, x: Array, line: Array, grad_x: Array) -> None:
    """Take off the part of the gradient that only moves the batch's mean and variance."""
    for i in range(start, stop):
        for j in range(x.shape[1]):
            grad_x[i, j] -= (x[i, j] - line[0, j]) * line[1, j] + line[2, j]
