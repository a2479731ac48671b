"""Running compiled loops over the rows of torch tensors, on torch's number of threads.

Each op is a `row_loop` function ``rows(chunk, start, stop, *arrays)``, which `run_rows` calls. It
uses `prange` and not the kernels' thread pool because torch's OpenMP threads spin between matrix
products, and a second pool would only compete with them.
"""

import os
import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch

from gnnx_kernels.runtime import jit

# Enough fastmath to vectorise sums: all of it would assume that there is no NaN, and so hide one.
# The loops allocate nothing, so they can do without reference counts, which are atomic.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
row_loop = jit(_nrt=False, **_OPTIONS)

_MIN_WORK_PER_CHUNK = 1 << 16
# More rows than this are taken to be a whole graph, whose shape stays the same at every step.
_MAX_ROUNDED_ROWS = 1 << 15

# Held during a parallel launch, since Numba's workqueue layer aborts on two at once.
_launching = threading.Lock()
if hasattr(os, "register_at_fork"):
    # Held for good in a forked child, where OpenMP would hang or abort.
    os.register_at_fork(after_in_child=lambda: _launching.acquire(blocking=False))


def chunk_bounds(num_rows: int, row_work: int, indptr: np.ndarray | None = None) -> np.ndarray:
    """Cut rows into one chunk a thread, of equal rows plus CSR entries. Small jobs stay whole."""
    units = num_rows if indptr is None else num_rows + int(indptr[-1])
    chunks = max(1, min(torch.get_num_threads(), units * row_work // _MIN_WORK_PER_CHUNK))
    if chunks == 1:
        return np.array([0, num_rows])
    bounds = np.arange(chunks + 1) * units // chunks
    return bounds if indptr is None else np.searchsorted(indptr + np.arange(num_rows + 1), bounds)


def run_rows(rows: Callable, bounds: np.ndarray, *args: Any) -> None:
    """Run `rows` on every chunk. The result is the same whether or not that is done in parallel."""
    chunks = len(bounds) - 1
    if chunks == 1 or not _launching.acquire(blocking=False):
        for chunk in range(chunks):
            rows(chunk, bounds[chunk], bounds[chunk + 1], *args)
        return
    torch_threads = torch.get_num_threads()
    numba_threads = numba.get_num_threads()
    wanted = min(chunks, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    try:
        if wanted != numba_threads:
            numba.set_num_threads(wanted)
        _parallel(rows)(bounds, args)
    finally:
        if wanted != numba_threads:
            numba.set_num_threads(numba_threads)
        if torch.get_num_threads() != torch_threads:  # Numba resets OpenMP's count when it starts
            torch.set_num_threads(torch_threads)
        _launching.release()


def _each_chunk(bounds: np.ndarray, args: tuple) -> None:
    for chunk in numba.prange(len(bounds) - 1):
        ROWS(np.int64(chunk), bounds[chunk], bounds[chunk + 1], *args)  # type: ignore[name-defined]  # noqa: F821


@cache
def _parallel(rows: Any) -> Callable:
    """A copy of `_each_chunk` whose global `ROWS` is `rows`.

    Numba cannot cache a function that takes or closes over another. The copy claims the name and
    file of `rows`, so it gets a cache entry of its own, which goes stale when that file changes.
    """
    source, name = rows.py_func, f"{rows.__name__}_parallel"
    code = _each_chunk.__code__.replace(
        co_name=name, co_qualname=name, co_filename=source.__code__.co_filename
    )
    names = {"__name__": source.__module__, "numba": numba, "np": np, "ROWS": rows}
    return jit(FunctionType(code, names), parallel=True, **_OPTIONS)


def matrix(tensor: torch.Tensor, name: str, rows: int | None = None) -> np.ndarray:
    """Return the memory of a 2-D float tensor, which fixes the type for an op's other arrays."""
    check_matrix(tensor, name, rows)
    return tensor.detach().contiguous().numpy()


def check_matrix(tensor: torch.Tensor, name: str, rows: int | None = None) -> None:
    if tensor.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"The {name} must be float32 or float64, not {tensor.dtype}: use .float().")
    if tensor.ndim != 2 or rows not in (None, tensor.shape[0]):
        expected = "rows" if rows is None else rows
        raise ValueError(f"The {name} have shape {tuple(tensor.shape)}: give ({expected}, width).")


def check_shape(tensor: torch.Tensor, name: str, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(f"The {name} have shape {tuple(tensor.shape)}: give {shape}.")


def like(reference: np.ndarray, tensor: torch.Tensor | None, name: str, *shape: int) -> np.ndarray:
    """Return `tensor`, which must have this shape, in the type of `reference`. None is empty."""
    if tensor is None:
        return np.empty((0,) * len(shape), reference.dtype)
    check_shape(tensor, name, *shape)
    return np.ascontiguousarray(tensor.detach().numpy(), reference.dtype)


def rounded_rows(rows: int, up: bool = True) -> int:
    """A row count within a sixteenth of this one, so that batches have few shapes between them."""
    step = 1 << max(rows.bit_length() - 5, 0) if rows <= _MAX_ROUNDED_ROWS else 1
    return rows + -rows % step if up else rows - rows % step


def new_rows(x: torch.Tensor, rows: int, width: int) -> torch.Tensor:
    """An empty result in the type of `x`, with room behind it for `rounded_rows`."""
    return x.new_empty(rounded_rows(rows), width).resize_(rows, width)


def gradient(values: np.ndarray, wanted: bool) -> torch.Tensor | None:
    return torch.from_numpy(values) if wanted else None
