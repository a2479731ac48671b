"""Linear maps of dense and sparse rows."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import starmap
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from gnnx.names import known_name
from gnnx.ops.tensors import MAX_ROUNDED_ROWS, first_derivatives, new_rows, rounded_rows, widened
from gnnx.structure import Pattern

# torch multiplies float32 through MKL, which takes twice as long as oneDNN on AMD processors.
_HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN compiles for each new shape, which smaller products do not repay.
_MIN_ONEDNN_WORK = 1 << 23
# malloc maps a block of this many bytes afresh at each call, which is slow: see `new_rows`.
_FRESH_BYTES, _BLOCK_ROWS = 1 << 25, 4096

PRECISIONS = ("float32", "bf16")
_precision = ContextVar("precision", default="float32")


class SparseRows(NamedTuple):
    """A sparse matrix as edges from its columns to its rows. `propagate` multiplies by it."""

    entries: Pattern
    values: Tensor

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseRows":
        stored = matrix.tocoo()
        entries = Pattern(stored.col, stored.row, stored.shape[1], stored.shape[0])
        return cls(entries, torch.tensor(stored.data, dtype=torch.float32))


@contextmanager
def precision(name: str) -> Iterator[None]:
    """With "bf16", `linear` rounds the operands and result of its large float32 products to that.

    Their gradients follow. Tensors stay float32. It is faster only with bf16 instructions.
    """
    token = _precision.set(known_name(name, PRECISIONS, "precision"))
    try:
        yield
    finally:
        _precision.reset(token)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, through the faster of torch's float32 libraries."""
    work = _float32_work(x, weight)
    if not work:
        _check_operands(x, weight)
    elif work >= _MIN_ONEDNN_WORK and _precision.get() == "bf16":
        return _Bf16Linear.apply(x, weight, bias)
    elif work >= _MIN_ONEDNN_WORK and _uses_onednn(x):
        return _OnednnLinear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


def product(x: Tensor, weight: Tensor) -> Tensor:
    """``x @ weight.T`` as `linear` computes it, with no gradient, for a few shapes that recur."""
    is_large = _float32_work(x, weight) >= _MIN_ONEDNN_WORK
    return _product(x, weight) if is_large and _uses_onednn(x) else x @ weight.T


def _check_operands(x: Tensor, weight: Tensor) -> None:
    if x.shape[-1:] != weight.shape[-1:]:
        raise ValueError(
            f"The features have shape {tuple(x.shape)}: give rows of {weight.shape[-1]} columns."
        )
    if widened(x).dtype != widened(weight).dtype:
        raise TypeError(
            f"The features are {x.dtype}, but the layer's weights are {weight.dtype}: convert one "
            "to the other with .to()."
        )


def _uses_onednn(x: Tensor) -> bool:
    return _HAS_ONEDNN and x.is_cpu and bool(torch.backends.mkldnn.enabled)


def _float32_work(x: Tensor, weight: Tensor) -> int:
    """The multiplications in a product of two dense float32 matrices that fit, or else 0."""
    fits = x.ndim == weight.ndim == 2 and x.shape[1] == weight.shape[1]
    is_plain = x.dtype is weight.dtype is torch.float32 and x.layout is torch.strided
    return x.shape[0] * weight.numel() if fits and is_plain else 0


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


def _needs_blocks(rows: int, width: int) -> bool:
    return rows > MAX_ROUNDED_ROWS and 4 * rows * width >= _FRESH_BYTES


def _map_rows(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`_product` for any number of rows."""
    rows, width = x.shape[0], weight.shape[0]
    if not _needs_blocks(rows, width):
        return _product(_padded(x), weight, bias).resize_((rows, width))
    out = new_rows(x, rows, width)
    for block, target in zip(x.split(_BLOCK_ROWS), out.split(_BLOCK_ROWS), strict=True):
        target.copy_(_product(_padded(block), weight, bias)[: len(block)])
    return out


def _padded(x: Tensor) -> Tensor:
    """`x` and more rows, which hold anything, up to `rounded_rows`.

    oneDNN keeps megabytes of code for each shape, and every batch of graphs has its own. The ops
    leave room for these rows after their results, which then need no copy.
    """
    x, shape = x.contiguous(), (rounded_rows(x.shape[0]), x.shape[1])
    end = (x.storage_offset() + shape[0] * shape[1]) * x.element_size()
    if end <= x.untyped_storage().nbytes():
        return x.as_strided(shape, (shape[1], 1))
    return torch.cat([x, x.new_zeros(shape[0] - x.shape[0], shape[1])])


def _weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """``grad.T @ x``. The rows that would make a new shape for oneDNN are multiplied apart."""
    rows = x.shape[0]
    if _needs_blocks(rows, max(x.shape[1], grad.shape[1])):
        blocks = zip(grad.split(_BLOCK_ROWS), x.split(_BLOCK_ROWS), strict=True)
        return reduce(torch.add, starmap(_weight_gradient, blocks))
    cut = rounded_rows(rows, up=False)
    # oneDNN copies its first operand when that is transposed, so with many rows the narrower one
    # goes there, though the result then has to be transposed.
    if x.shape[1] < grad.shape[1] < cut // 8:
        total = _product(x[:cut].T, grad[:cut].T).T.contiguous()
    else:
        total = _product(grad[:cut].T, x[:cut].T)
    return total.addmm_(grad[cut:].T, x[cut:])


class _OnednnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        x, weight = x.contiguous(), weight.contiguous()
        ctx.save_for_backward(x, weight)
        return _map_rows(x, weight, bias)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted, grad = ctx.saved_tensors, ctx.needs_input_grad, grad.contiguous()
        return (
            _map_rows(grad, weight.T) if wanted[0] else None,
            _weight_gradient(grad, x) if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
        )


def _padded_bf16(x: Tensor) -> Tensor:
    padded = x.new_empty(rounded_rows(x.shape[0]), x.shape[1], dtype=torch.bfloat16)
    padded[: x.shape[0]] = x
    padded[x.shape[0] :].zero_()
    return padded


class _Bf16Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padded, weight = _padded_bf16(x), weight.bfloat16()
        ctx.save_for_backward(padded, weight)
        out = functional.linear(padded, weight, None if bias is None else bias.bfloat16())
        return out.float().resize_(x.shape[0], weight.shape[0])

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted, padded = ctx.saved_tensors, ctx.needs_input_grad, _padded_bf16(grad)
        return (
            (padded @ weight).float().resize_(grad.shape[0], x.shape[1]) if wanted[0] else None,
            (padded.T @ x).float() if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
        )
