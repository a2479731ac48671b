"""Running compiled loops over the rows of torch tensors, on torch's number of threads.

Each op is a `row_loop` function ``loop(part, reads, writes)``, which `run_rows` calls for each
chunk of rows. It uses `prange` and not the kernels' thread pool because torch's OpenMP threads spin
between matrix products, and a second pool would only compete with them.
"""

import os
import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch

from gnnx_kernels.runtime import jit

Part = tuple[int, int, int]  # a chunk's number, its first row, and the row after its last
Arrays = tuple[Any, ...]  # arrays and numbers, but no tuples: `prange` cannot pass those on

# Enough fastmath to vectorise sums: all of it would assume that there is no NaN, and so hide one.
# The loops allocate nothing, so they can do without reference counts, which are atomic.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
row_loop = jit(_nrt=False, **_OPTIONS)

_MIN_WORK_PER_CHUNK = 1 << 16

# Held during a parallel launch, since Numba's workqueue layer aborts on two at once.
_launching = threading.Lock()
if hasattr(os, "register_at_fork"):
    # Held for good in a forked child, where OpenMP would hang or abort.
    os.register_at_fork(after_in_child=lambda: _launching.acquire(blocking=False))


def chunk_bounds(num_rows: int, row_work: int, indptr: np.ndarray | None = None) -> Sequence[int]:
    """Cut rows into one chunk a thread, of equal rows plus CSR entries. Small jobs stay whole."""
    units = num_rows if indptr is None else num_rows + int(indptr[-1])
    chunks = min(torch.get_num_threads(), units * row_work // _MIN_WORK_PER_CHUNK)
    if chunks <= 1:
        return 0, num_rows
    bounds = [units * chunk // chunks for chunk in range(chunks + 1)]
    if indptr is None:
        return bounds
    return [bisect_left(range(num_rows), cut, key=lambda row: row + indptr[row]) for cut in bounds]


def run_rows(loop: Callable, bounds: Sequence[int], reads: Arrays, writes: Arrays) -> None:
    """Run `loop` on every chunk. The result is the same whether or not that is done in parallel."""
    chunks = len(bounds) - 1
    if chunks == 1 or not _launching.acquire(blocking=False):
        for chunk in range(chunks):
            loop((chunk, bounds[chunk], bounds[chunk + 1]), reads, writes)
        return
    torch_threads = torch.get_num_threads()
    numba_threads = numba.get_num_threads()
    wanted = min(chunks, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    try:
        if wanted != numba_threads:
            numba.set_num_threads(wanted)
        _parallel(loop)(np.array(bounds), reads, writes)
    finally:
        if wanted != numba_threads:
            numba.set_num_threads(numba_threads)
        if torch.get_num_threads() != torch_threads:  # Numba resets OpenMP's count when it starts
            torch.set_num_threads(torch_threads)
        _launching.release()


def _each_chunk(bounds: np.ndarray, reads: Arrays, writes: Arrays) -> None:
    for chunk in numba.prange(len(bounds) - 1):
        LOOP((np.int64(chunk), bounds[chunk], bounds[chunk + 1]), reads, writes)  # type: ignore[name-defined]  # noqa: F821


@cache
def _parallel(loop: Any) -> Callable:
    """A copy of `_each_chunk` whose global `LOOP` is `loop`.

    Numba cannot cache a function that takes or closes over another. The copy claims the name and
    file of `loop`, so it gets a cache entry of its own, which goes stale when that file changes.
    """
    source, name = loop.py_func, f"{loop.__name__}_parallel"
    code = _each_chunk.__code__.replace(
        co_name=name, co_qualname=name, co_filename=source.__code__.co_filename
    )
    names = {"__name__": source.__module__, "numba": numba, "np": np, "LOOP": loop}
    return jit(FunctionType(code, names), parallel=True, **_OPTIONS)
