"""Gathering and summing rows on any device, in a fixed order: no atomic addition, no host sync."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnnx.ops.tensors import first_derivatives
from gnnx.structure import EACH, Ends


def take(x: Tensor, rows: np.ndarray) -> Tensor:
    """``x[rows]``. On each device, this is the form whose gradient is the same at every run."""
    ids = torch.from_numpy(rows)
    return x.index_select(0, ids) if x.is_cpu else x[ids.to(x.device)]


def carry(x: Tensor, src: Ends, dst: Ends, weight: Tensor | None = None) -> Tensor:
    """Add ``weight[e] * x[src[e]]`` to row ``dst[e]`` of zeros, for each edge e.

    `EACH` stands for the edges' own rows: as `dst` it gathers, and as `src` it scatters.
    """
    return _Carry.apply(x, weight, src, dst)


def _carried(x: Tensor, weight: Tensor | None, src: Ends, dst: Ends) -> Tensor:
    if dst is EACH:
        if src is EACH:
            return x if weight is None else x * weight[:, None]
        if weight is None:
            return x.index_select(0, src.ids)
        return _bags(x, src.ids, src.places, weight)
    order, starts, firsts = dst.groups
    rows = order if src is EACH else dst.in_order(src.ids)
    sums = _bags(x, rows, starts, None if weight is None else dst.in_order(weight))
    if firsts is None:
        return sums
    return _bags(sums, torch.arange(len(sums), device=x.device), firsts, None)


def _bags(x: Tensor, rows: Tensor, starts: Tensor, weight: Tensor | None) -> Tensor:
    """The weighted sum of each run of these rows of `x`, in one launch that stores none of them."""
    if not len(rows) or not x.numel():
        return x.new_zeros(len(starts), x.shape[1])
    weight = None if weight is None else weight.detach()
    table = x.detach().contiguous()
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weight)


class _Carry(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, src: Ends, dst: Ends) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        ctx.ends = src, dst
        return _carried(x, weight, src, dst)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (src, dst) = ctx.saved_tensors, ctx.ends
        grad_x = _carried(grad, weight, dst, src) if ctx.needs_input_grad[0] else None
        if x is None:
            return grad_x, None, None, None
        products = _carried(grad, None, dst, EACH) * _carried(x, None, src, EACH)
        return grad_x, products.sum(dim=1), None, None
