"""The product of two nodes' states, for many pairs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.tensors import array, first_derivatives, matrix, new_rows, widened
from gnnx.structure import Pattern, checked_ids


def pair_product(x: Tensor, pairs: np.ndarray) -> Tensor:
    """Return ``x[u] * x[v]`` for each row (u, v) of `pairs`: (N, D) and (P, 2) -> (P, D)."""
    x, pairs = widened(x), checked_pairs(pairs, len(x))
    pattern = Pattern(pairs[:, 0], pairs[:, 1], len(x), len(x))
    return _PairProduct.apply(x, pattern) if x.is_cpu else plain.pair_product(x, pattern)


def checked_pairs(pairs: np.ndarray, num_nodes: int) -> np.ndarray:
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"The pairs have shape {tuple(pairs.shape)}: give (pairs, 2).")
    return checked_ids(np.asarray(pairs), num_nodes, "node id")


class _PairProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, pairs: Pattern) -> Tensor:
        values = matrix(x, "features")
        ctx.save_for_backward(x)
        ctx.pairs = pairs
        out = new_rows(x, len(pairs), x.shape[1])
        bounds = chunk_bounds(len(pairs), x.shape[1])
        run_rows(_forward, bounds, (pairs.src, pairs.dst, values), (out.numpy(),))
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (x,) = ctx.saved_tensors
        grad_x = new_rows(x, *x.shape).zero_()
        operands = array(x), array(grad)
        for rows in (ctx.pairs.by_src, ctx.pairs.by_dst):
            bounds = chunk_bounds(len(x), x.shape[1], rows.indptr)
            run_rows(_backward, bounds, (*rows, *operands), (grad_x.numpy(),))
        return grad_x, None


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    first, second, x = reads
    (out,) = writes
    for pair in range(start, stop):
        u, v = first[pair], second[pair]
        for j in range(x.shape[1]):
            out[pair, j] = x[u, j] * x[v, j]


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    indptr, other, edge, x, grad = reads
    (grad_x,) = writes
    for u in range(start, stop):
        for p in range(indptr[u], indptr[u + 1]):
            v, pair = other[p], edge[p]
            for j in range(x.shape[1]):
                grad_x[u, j] += grad[pair, j] * x[v, j]
