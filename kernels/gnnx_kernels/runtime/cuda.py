"""The one module that imports numba-cuda and CuPy. It is loaded when a GPU is first asked for.

numba-cuda compiles and launches the kernels. CuPy, as `xp`, allocates, sorts and scans. Under
Numba's simulator (``NUMBA_ENABLE_CUDASIM=1``, for tests) NumPy stands in for CuPy.

All work goes inside ``with on(device)``, so on one stream. CuPy's pool reuses a freed buffer only
on the stream that it came from, so scratch may be dropped while its kernels are still queued.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import config

from gnnx_kernels.devices import device_of

SIMULATED = bool(getattr(config, "ENABLE_CUDASIM", False))
xp: Any = np
cuda: Any
try:
    import numba_cuda  # noqa: F401 (without it, the next line gives Numba's own outdated target)
    from numba import cuda

    if not SIMULATED:
        import cupy

        xp = cupy
except ImportError as error:
    raise ValueError(
        f"Running on a GPU needs numba-cuda and CuPy ({str(error).strip().splitlines()[0]}); run "
        "pip install '.[cuda]' in the clone of gnnx, or pass device='cpu'."
    ) from error

Array = Any
"""An array of `xp`."""

# The simulator starts a Python thread for each thread of a grid.
BLOCK = 2 if SIMULATED else 256
LANES = (
    2 if SIMULATED else 32
)  # threads that share an item. Only speed relies on their being a warp
PIECE = 2 if SIMULATED else 32  # the edges that one thread takes in a row
_FEWEST_BLOCKS = 1 if SIMULATED else 128  # Numba warns of fewer
_MOST_BLOCKS = 2 if SIMULATED else 8192
MOST_LAYERS = 65_535
MOST_SCRATCH = 1 << 32  # larger tiles are no faster, and CuPy's pool would keep them from torch


def kernel(function: Callable[..., None]) -> Any:
    """An entry point for `launch`, cached on disk where there is a place to."""
    try:
        return cuda.jit(function, cache=True)
    except RuntimeError:  # neither the package nor the home folder is writable
        return cuda.jit(function)


def routine(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return cuda.jit(function, device=True)


@routine
def share_of(count: int) -> range:
    """This thread's items."""
    return range(cuda.grid(1), count, cuda.gridsize(1))


@routine
def lower_bound(values: Array, start: int, stop: int, target: int) -> int:
    """The first position in the sorted ``values[start:stop]`` that holds at least `target`."""
    while start < stop:
        middle = (start + stop) >> 1
        if values[middle] < target:
            start = middle + 1
        else:
            stop = middle
    return start


def find(name: str) -> str:
    """``"cuda:N"`` for the name of a GPU that is there."""
    count = 1 if SIMULATED else xp.cuda.runtime.getDeviceCount() if xp.is_available() else 0
    if not count:
        raise ValueError("No CUDA GPU with a working driver was found; pass device='cpu'.")
    if name == "cuda":
        torch = _torch_on_gpu()
        current = torch.cuda.current_device() if torch else 0 if SIMULATED else xp.cuda.Device().id
        return f"cuda:{current}"
    if _index(name) >= count:
        raise ValueError(f"There is no {name}; choose from cuda:0 to cuda:{count - 1}.")
    return f"cuda:{_index(name)}"


def _index(device: str) -> int:
    return int(device.removeprefix("cuda:"))


def _torch_on_gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


class _Handle(NamedTuple):
    """A stream's address, in the protocol that CuPy reads and that torch 2.6 lacks."""

    address: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.address


@contextmanager
def on(device: str) -> Iterator[None]:
    """Work on the caller's stream: CuPy's current one or, if that is the default, torch's."""
    if SIMULATED:
        yield
        return
    with xp.cuda.Device(_index(device)):
        stream, torch = xp.cuda.get_current_stream(), _torch_on_gpu()
        if torch and not stream.ptr:
            address = torch.cuda.current_stream(_index(device)).cuda_stream
            stream = xp.cuda.Stream.from_external(_Handle(address)) if address else stream
        with stream:
            yield


@cache  # Numba keeps its launch configurations by the stream object
def _numba_stream(address: int) -> Any:
    return cuda.external_stream(address) if address else 0


def _argument(value: Any) -> Any:
    """A kernel's argument, in a form that Numba neither copies nor waits for."""
    if isinstance(value, tuple):
        return tuple(map(_argument, value))
    if type(value) is int:
        return value
    if not isinstance(value, xp.ndarray) or not value.flags.c_contiguous:
        raise TypeError(f"A kernel takes ints and device arrays in C order, not {value!r}.")
    if not value.size:  # it has no address
        value = xp.empty((1,) * value.ndim, value.dtype)
    return value if SIMULATED else cuda.as_cuda_array(value, sync=False)


def launch(entry: Any, count: int, *arguments: Any, layers: int = 1) -> None:
    """Queue ``entry(count, *arguments)``, whose threads each take their `share_of(count)`.

    The grid is repeated for each of `layers`, which a thread reads from ``blockIdx.y``.
    """
    if count:
        blocks = min(max(-(-count // BLOCK), _FEWEST_BLOCKS), _MOST_BLOCKS)
        stream = 0 if SIMULATED else _numba_stream(xp.cuda.get_current_stream().ptr)
        entry[(blocks, layers), BLOCK, stream](*_argument((count, *arguments)))


def scratch_bytes() -> int:
    """What one tile of work may take: at most half of the free memory."""
    if SIMULATED:
        return MOST_SCRATCH
    free = xp.cuda.runtime.memGetInfo()[0] + xp.get_default_memory_pool().free_bytes()
    return min(free // 2, MOST_SCRATCH)


def tiles(totals: Array, item_bytes: int) -> Iterator[tuple[int, int, int, int]]:
    """Cut rows, whose items begin at `totals`, into runs that fit; a run has at least one row.

    Yields each run's first row and the row after its last, and then the same for its items.
    """
    room, rows = scratch_bytes() // item_bytes, totals.size - 1
    start, first, total = 0, 0, int(totals[-1])
    while total - first > room and start < rows:
        stop = max(int(xp.count_nonzero(totals <= first + room)) - 1, start + 1)
        last = int(totals[stop])
        yield start, stop, first, last
        start, first = stop, last
    if start < rows:
        yield start, rows, first, total


def offsets_of(lengths: Array) -> Array:
    """Where runs of these lengths begin, and then their total."""
    offsets = xp.zeros(lengths.size + 1, np.int64)
    offsets[1:] = xp.cumsum(lengths, dtype=np.int64)
    return offsets


def owners_of(offsets: Array, total: int) -> Array:
    """The run that each item is in."""
    return xp.searchsorted(offsets[1:], xp.arange(total), side="right").astype(np.int32)


def view(array: Any) -> Array:
    """Any library's array on a GPU as one of `xp`, without a copy, ready on the current stream."""
    if isinstance(array, xp.ndarray):
        return array
    if hasattr(array, "as_tensor"):  # PyG's index types only wrap their memory
        array = array.as_tensor()
    with on(device_of(array)):  # torch exports from its current device only
        return xp.from_dlpack(array)


def to_host(array: Array) -> np.ndarray:
    return np.asarray(array) if SIMULATED else array.get()


@contextmanager
def staged(result: Any) -> Iterator[Array]:
    """A device array in C order whose values are in `result`, wherever that is, after the block."""
    on_host = isinstance(result, np.ndarray)
    if not on_host and result.flags.c_contiguous:
        yield result
        return
    buffer = xp.empty(result.shape, result.dtype)
    yield buffer
    result[...] = to_host(buffer) if on_host else buffer
