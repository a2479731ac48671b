"""A disk cache of NumPy arrays, keyed by the content that they were computed from."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from filelock import FileLock

from gnnx.files import atomic_write, cache_dir
from gnnx.transforms.npz import write_npz

# Raise this whenever the layout of an entry, or the meaning of a stored result, changes.
FORMAT = 1

Arrays = dict[str, np.ndarray]
KeyPart = np.ndarray | bytes | str | int | float | None

_in_use = ContextVar("in_use", default=True)


@contextmanager
def uncached() -> Iterator[None]:
    """Leave the cache alone in this block, which is for graphs that are seen once."""
    token = _in_use.set(False)
    try:
        yield
    finally:
        _in_use.reset(token)


def cached(kind: str, key: Sequence[KeyPart], compute: Callable[[], Arrays]) -> Arrays:
    """Return ``compute()``, from ``cache_dir() / kind`` if it was stored under this key before.

    Of several processes that want one entry, one computes it and the rest wait. A damaged entry
    is rebuilt. If the cache cannot be written, the result is returned without being stored.
    """
    if not _in_use.get():
        return compute()
    path = cache_dir() / kind / f"{_digest(key)}.npz"
    if (arrays := _load(path)) is not None:
        return arrays
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (arrays := _load(path)) is not None:
            return arrays
        arrays = compute()
        with suppress(OSError), atomic_write(path) as temporary:
            write_npz(temporary, arrays)
        return arrays


def _digest(key: Sequence[KeyPart]) -> str:
    digest = hashlib.sha256(f"format {FORMAT}".encode())
    for part in key:
        if isinstance(part, np.ndarray):
            digest.update(f"\narray {part.dtype.str} {part.shape}\n".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, bytes):
            digest.update(f"\nbytes {len(part)}\n".encode())
            digest.update(part)
        else:
            digest.update(f"\n{part.item() if isinstance(part, np.generic) else part!r}".encode())
    return digest.hexdigest()[:32]


def _load(path: Path) -> Arrays | None:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                with archive.open(name) as file:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(file)
                    if file.read(1):  # the checksum is tested only at the end of the member
                        return None
    except Exception:  # damage surfaces as almost any error, from zipfile, zlib or tokenize
        return None
    return arrays
