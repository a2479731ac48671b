"""Gathering and summing rows on any device, in a fixed order: no atomic addition, no host sync."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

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
        rows = x if src is EACH else x.index_select(0, src.ids)
        return rows if weight is None else rows * weight[:, None]
    if not len(dst.ids) or not x.numel():
        return x.new_zeros(dst.count, x.shape[1])
    # A bag of embeddings is a row of a sparse product, so no message is stored.
    order, starts = dst.groups
    return functional.embedding_bag(
        order if src is EACH else src.ids.index_select(0, order),
        x.detach().contiguous(),
        starts,
        mode="sum",
        per_sample_weights=None if weight is None else weight.detach().index_select(0, order),
    )


class _Carry(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, src: Ends, dst: Ends) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        ctx.ends = src, dst
        return _carried(x, weight, src, dst)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (src, dst) = ctx.saved_tensors, ctx.ends
        grad_x = _carried(grad, weight, dst, src) if ctx.needs_input_grad[0] else None
        if x is None:
            return grad_x, None, None, None
        products = _carried(grad, None, dst, EACH) * _carried(x, None, src, EACH)
        return grad_x, products.sum(dim=1), None, None
