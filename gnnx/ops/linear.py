"""Linear maps of dense rows, sparse rows and category ids."""

import platform
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from gnnx.ops.propagate import propagate
from gnnx.structure import Pattern

# torch multiplies float32 through MKL, which takes twice as long as oneDNN on AMD processors.
_HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN compiles for each new shape, which smaller products do not repay.
_MIN_ONEDNN_WORK = 1 << 23
# More rows than this are taken to be a whole graph, whose shape stays the same at every step.
_MAX_PADDED_ROWS = 1 << 15


class SparseRows(NamedTuple):
    """A sparse matrix as edges from its columns to its rows. `propagate` multiplies by it."""

    entries: Pattern
    values: Tensor

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseRows":
        stored = matrix.tocoo()
        entries = Pattern(stored.col, stored.row, stored.shape[1], stored.shape[0])
        return cls(entries, torch.tensor(stored.data, dtype=torch.float32))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, through the faster of torch's float32 libraries."""
    if _suits_onednn(x, weight):
        return _OnednnLinear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


def product(x: Tensor, weight: Tensor) -> Tensor:
    """``x @ weight.T`` as `linear` computes it, with no gradient, for a few shapes that recur."""
    return _product(x, weight) if _suits_onednn(x, weight) else x @ weight.T


def embedding_sum(table: Tensor, ids: np.ndarray, categories: Sequence[int]) -> Tensor:
    """Sum one row for each column of `ids`, from the columns' tables stacked in `table`.

    Shapes: table (sum(categories), D); ids (N, len(categories)) -> (N, D).
    """
    check_categories(ids, categories)
    starts = np.cumsum([0, *categories[:-1]], dtype=np.int32)
    owners = np.repeat(np.arange(len(ids), dtype=np.int32), len(categories))
    return propagate(Pattern((ids + starts).ravel(), owners, len(table), len(ids)), table)


def check_categories(ids: np.ndarray, categories: Sequence[int]) -> None:
    if ids.dtype.kind not in "iu" or ids.shape[1:] != (len(categories),):
        raise TypeError(
            f"Got {ids.dtype} features of shape {ids.shape}: give integer category ids, "
            f"{len(categories)} to a row."
        )
    bad = (ids < 0) | (ids >= np.array(categories, np.int32))
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise ValueError(
            f"Feature {column} of row {row} is {ids[row, column]}: "
            f"use a category from 0 to {categories[column] - 1}."
        )


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        _HAS_ONEDNN
        and x.ndim == 2
        and len(x) * weight.numel() >= _MIN_ONEDNN_WORK
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and x.shape[1] == weight.shape[1]
        and torch.backends.mkldnn.enabled
    )


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _padded(x: Tensor) -> Tensor:
    """Round the row count up by at most a sixteenth, with zeros.

    oneDNN keeps megabytes of code for each shape, and every batch of graphs has its own.
    """
    extra = -len(x) % (1 << max(len(x).bit_length() - 5, 0))
    if not extra or len(x) > _MAX_PADDED_ROWS:
        return x.contiguous()
    return torch.cat([x, x.new_zeros(extra, x.shape[1])])


class _OnednnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padded, weight = _padded(x), weight.contiguous()
        ctx.save_for_backward(padded, weight)
        return _product(padded, weight, bias).resize_(len(x), len(weight))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        padded, wanted = _padded(grad), ctx.needs_input_grad
        return (
            _product(padded, weight.T).resize_(len(grad), x.shape[1]) if wanted[0] else None,
            _product(padded.T, x.T) if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
        )
