"""The product of two nodes' states, for many pairs."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnnx.ops import plain
from gnnx.ops.launch import chunk_bounds, matrix, row_loop, run_rows
from gnnx.structure import Pattern


def pair_product(x: Tensor, pairs: np.ndarray) -> Tensor:
    """Return ``x[u] * x[v]`` for each row (u, v) of `pairs`: (N, D) and (P, 2) -> (P, D)."""
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"The pairs have shape {pairs.shape}: give (pairs, 2).")
    pattern = Pattern(pairs[:, 0], pairs[:, 1], len(x), len(x))
    return _PairProduct.apply(x, pattern) if x.is_cpu else plain.pair_product(x, pattern)


class _PairProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, pairs: Pattern) -> Tensor:
        values = matrix(x, "features")
        ctx.save_for_backward(x)
        ctx.pairs = pairs
        out = x.new_empty(len(pairs), x.shape[1])
        bounds = chunk_bounds(len(pairs), x.shape[1])
        run_rows(_forward, bounds, pairs.src, pairs.dst, values, out.numpy())
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (x,) = ctx.saved_tensors
        grad_x = x.new_zeros(x.shape)
        args = (matrix(x, "features"), matrix(grad, "gradients"), grad_x.numpy())
        for rows in (ctx.pairs.by_src, ctx.pairs.by_dst):
            bounds = chunk_bounds(len(x), x.shape[1], rows.indptr)
            run_rows(_backward, bounds, *rows, *args)
        return grad_x, None


@row_loop
def _forward(
    chunk: int, start: int, stop: int, first: Array, second: Array, x: Array, out: Array
) -> None:
    for pair in range(start, stop):
        u, v = first[pair], second[pair]
        for j in range(x.shape[1]):
            out[pair, j] = x[u, j] * x[v, j]


@row_loop
def _backward(
    chunk: int,
    start: int,
    stop: int,
    indptr: Array,
    other: Array,
    edge: Array,
    x: Array,
    grad: Array,
    grad_x: Array,
) -> None:
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            v, pair = other[p], edge[p]
            for j in range(x.shape[1]):
                grad_x[u, j] += grad[pair, j] * x[v, j]
