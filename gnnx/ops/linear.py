"""Linear maps of dense and sparse rows."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from gnnx.names import known_name
from gnnx.ops.launch import rounded_rows
from gnnx.structure import Pattern

# torch multiplies float32 through MKL, which takes twice as long as oneDNN on AMD processors.
_HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN compiles for each new shape, which smaller products do not repay.
_MIN_ONEDNN_WORK = 1 << 23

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
    if _precision.get() == "bf16" and _is_large(x, weight):
        return _Bf16Linear.apply(x, weight, bias)
    if _suits_onednn(x, weight):
        return _OnednnLinear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


def product(x: Tensor, weight: Tensor) -> Tensor:
    """``x @ weight.T`` as `linear` computes it, with no gradient, for a few shapes that recur."""
    return _product(x, weight) if _suits_onednn(x, weight) else x @ weight.T


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return _HAS_ONEDNN and x.is_cpu and _is_large(x, weight) and bool(torch.backends.mkldnn.enabled)


def _is_large(x: Tensor, weight: Tensor) -> bool:
    return (
        x.ndim == 2
        and x.shape[0] * weight.numel() >= _MIN_ONEDNN_WORK
        and x.dtype == weight.dtype == torch.float32
        and x.shape[1] == weight.shape[1]
    )


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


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
    cut = rounded_rows(x.shape[0], up=False)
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
        return _product(_padded(x), weight, bias).resize_(x.shape[0], weight.shape[0])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted, grad = ctx.saved_tensors, ctx.needs_input_grad, grad.contiguous()
        return (
            _product(_padded(grad), weight.T).resize_(x.shape) if wanted[0] else None,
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
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted, padded = ctx.saved_tensors, ctx.needs_input_grad, _padded_bf16(grad)
        return (
            (padded @ weight).float().resize_(grad.shape[0], x.shape[1]) if wanted[0] else None,
            (padded.T @ x).float() if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
        )
