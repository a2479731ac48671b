"""Allocate results and scratch, and refuse what cannot fit before the work starts."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from gnnx_kernels.runtime.compiler import kernel
from gnnx_kernels.runtime.threads import available_threads, claim, pending, run

_ALWAYS_FITS = 1 << 26  # asking the system would cost more than a small call
_CACHE_LINE, _PAGE = 64, 4096
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
USE_OUT = "pass a memory map as out= (see numpy.lib.format.open_memmap)"


def available_bytes() -> int:
    import psutil  # slow to import, and small calls never get here

    limits = [psutil.virtual_memory().available]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (limit := path.read_text().strip()).isdecimal():
            limits.append(int(limit) - psutil.Process().memory_info().rss)
    return max(0, min(limits))


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise MemoryError if `size` more bytes do not fit."""
    if size > _ALWAYS_FITS and size > (available := available_bytes()):
        raise MemoryError(
            f"{what} would take {size / 1e9:,.1f} GB but {available / 1e9:,.1f} GB of memory "
            f"is free; {remedy}."
        )


def threads_that_fit(threads: int | None, scratch_bytes: float) -> int | None:
    """Lower `threads` until their scratch takes at most half of the free memory."""
    if scratch_bytes <= _ALWAYS_FITS:
        return threads
    require_memory(scratch_bytes, "One thread's scratch", "split the graph or free some memory")
    fitting = max(1, int(available_bytes() / 2 / scratch_bytes))
    return min(available_threads(threads), fitting)


def result_arrays(
    out: Any, count: int, shape: tuple[int, ...], dtype: type, zeroed: bool = False
) -> tuple[np.ndarray, ...]:
    """`count` arrays for a result: new ones, or the caller's `out` once it is checked."""
    if out is None:
        size = count * math.prod(shape) * np.dtype(dtype).itemsize
        if size > _ALWAYS_FITS:
            require_memory(size, f"The result ({' x '.join(f'{n:,}' for n in shape)})", USE_OUT)
        return tuple([(np.zeros if zeroed else np.empty)(shape, dtype) for _ in range(count)])
    arrays = checked_out(
        tuple(out) if isinstance(out, tuple | list) else (out,), count, shape, dtype
    )
    if zeroed:
        for array in arrays:
            array.fill(0)
    return arrays


def checked_out(
    arrays: tuple[Any, ...], count: int, shape: tuple[int, ...], dtype: type, library: Any = np
) -> tuple[Any, ...]:
    """The caller's `arrays`, if they are `library`'s and can take the result."""
    if len(arrays) != count or not all(_fits(array, shape, dtype, library) for array in arrays):
        wanted = "a writable array" if count == 1 else f"a tuple of {count} writable arrays"
        raise ValueError(
            f"out must be {wanted} of shape {shape} and dtype {np.dtype(dtype)}, in C order."
        )
    if count > 1 and library.may_share_memory(*arrays):
        raise ValueError("The arrays in out overlap; pass a separate one for each result.")
    return arrays


def _fits(array: Any, shape: tuple[int, ...], dtype: type, library: Any) -> bool:
    return (
        isinstance(array, library.ndarray)
        and (array.shape, array.dtype) == (shape, dtype)
        and (array.flags.carray if library is np else array.flags.c_contiguous)
    )


@kernel
def _touch(work: np.ndarray, data: np.ndarray) -> None:
    while pending(work):
        for page in claim(work):
            data[page * _PAGE] = 0


def claim_pages(*arrays: np.ndarray, threads: int | None) -> None:
    """Touch the memory of new arrays, in parallel.

    Threads that fill a result by columns would reach each fresh page together, and all wait for it.
    """
    for array in arrays:
        if array.nbytes > _ALWAYS_FITS // 8:
            data, pages = array.reshape(-1).view(np.uint8), array.nbytes // _PAGE
            run(_touch, data, items=pages, cost=100 * pages, threads=threads, grain=1024)


def aligned(size: int, dtype: type, zeroed: bool = False) -> np.ndarray:
    """Scratch that starts on a cache line, so that no vector in it straddles two."""
    array: np.ndarray = (np.zeros if zeroed else np.empty)(size + _CACHE_LINE, dtype)
    if size < 4096:  # finding the address would cost more than it saves
        return array[:size]
    start = -array.ctypes.data % _CACHE_LINE // array.itemsize
    return array[start : start + size]


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written, so that one compiled version serves all arguments."""
    view = array.view()
    view.setflags(write=False)
    return view
