"""Between torch's tensors and the arrays of compiled loops, which trust their shapes."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx_kernels.runtime.memory import aligned

_FLOATS: dict[torch.dtype, Any] = {torch.float32: np.float32, torch.float64: np.float64}
_HALVES = (torch.float16, torch.bfloat16)
# More rows than this are taken to be a whole graph, whose shape stays the same at every step.
MAX_ROUNDED_ROWS = 1 << 15
HUGE_PAGES_FROM = 1 << 22  # NumPy asks for them from this many bytes on


def check_matrix(tensor: Tensor, name: str, rows: int | None = None) -> None:
    if tensor.dtype not in _FLOATS:
        remedy = (
            "use torch.autocast in place of .half()" if tensor.dtype in _HALVES else "use .float()"
        )
        raise TypeError(f"The {name} must be float32 or float64, not {tensor.dtype}: {remedy}.")
    if tensor.layout is not torch.strided:
        raise TypeError(f"The {name} are a sparse tensor: use .to_dense().")
    if tensor.ndim != 2 or rows not in (None, tensor.shape[0]):
        expected = "rows" if rows is None else rows
        raise ValueError(f"The {name} have shape {tuple(tensor.shape)}: give ({expected}, width).")


def check_shape(tensor: Tensor, name: str, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(f"The {name} have shape {tuple(tensor.shape)}: give {shape}.")


def widened(x: Tensor) -> Tensor:
    """What `torch.autocast` has halved, as float32: long sums need the digits."""
    if x.dtype in _HALVES and (torch.is_autocast_enabled() or torch.is_autocast_enabled("cpu")):
        return x.float()
    return x


def array(tensor: Tensor) -> Array:
    """A tensor's memory, in C order. For use inside an autograd function."""
    return tensor.contiguous().numpy()


def matrix(tensor: Tensor, name: str, rows: int | None = None) -> Array:
    """The `array` of a 2-D float tensor, which fixes the type for an op's other arrays."""
    check_matrix(tensor, name, rows)
    return tensor.contiguous().numpy()


def like(reference: Array, tensor: Tensor | None, name: str, *shape: int) -> Array:
    """The `array` of a tensor of this shape, in the type of `reference`. None is empty."""
    if tensor is None:
        return np.empty((0,) * len(shape), reference.dtype)
    check_shape(tensor, name, *shape)
    exact = tensor.float() if tensor.dtype in _HALVES else tensor
    return np.ascontiguousarray(exact.numpy(), reference.dtype)


def rounded_rows(rows: int, up: bool = True) -> int:
    """A row count within a sixteenth of this one, so that batches have few shapes between them."""
    step = 1 << max(rows.bit_length() - 5, 0) if rows <= MAX_ROUNDED_ROWS else 1
    return rows + -rows % step if up else rows - rows % step


def new_rows(x: Tensor, rows: int, width: int) -> Tensor:
    """An empty result in the type of `x`, with room behind it for `rounded_rows`.

    A large one is fresh memory at each call. In torch's small pages, touching that for the first
    time takes several times as long as most ops do, so it comes from NumPy, in huge pages.
    """
    room = rounded_rows(rows)
    if room * width * x.element_size() < HUGE_PAGES_FROM:
        out = x.new_empty((room, width))
    else:
        out = torch.from_numpy(aligned(room * width, _FLOATS[x.dtype]).reshape(room, width))
    return out if room == rows else out.resize_((rows, width))


def gradient(values: Array, wanted: bool) -> Tensor | None:
    return torch.from_numpy(values) if wanted else None


def summed_gradient(copies: Array, wanted: bool) -> Tensor | None:
    """The `gradient` that the chunks have each summed into a copy of their own."""
    return gradient(copies[0] if len(copies) == 1 else copies.sum(axis=0), wanted)


def first_derivatives(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Refuse to record a backward pass.

    torch's `once_differentiable` lets that through if the incoming gradient is a constant, as
    from ``out.sum()``, and the second derivative then silently lacks the op's share.
    """

    @wraps(backward)
    def guarded(ctx: Any, *grads: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise NotImplementedError(
                "gnnx's layers have first derivatives only: leave out create_graph=True, or use "
                "DGL's own layers."
            )
        return backward(ctx, *grads)

    return guarded
