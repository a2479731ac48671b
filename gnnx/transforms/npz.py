"""Write what `numpy.savez` would, at the speed of the disk's cache and with no copy of an array."""

import io
import os
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

_BLOCK_BYTES = 1 << 22


def write_npz(
    path: Path,
    arrays: Mapping[str, np.ndarray],
    lookups: Mapping[str, np.ndarray] | None = None,
    report: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Fill the empty file at `path`, and `report` the fraction written.

    An array that is named in `lookups` is saved as ``lookups[name][array]``.
    """
    lookups = lookups or {}
    dtypes = {name: lookups.get(name, array).dtype for name, array in arrays.items()}
    total = sum(array.size * dtypes[name].itemsize for name, array in arrays.items())
    # Opening with "w" would truncate the file, which makes ext4 flush it when it is closed.
    with _WriteBehind(io.FileIO(path, "r+")) as file, zipfile.ZipFile(file, "w") as archive:
        if total and hasattr(os, "posix_fallocate"):  # faster, and a full disk is found at once
            os.posix_fallocate(file.fileno(), 0, total)
        written = 0
        for name, array in arrays.items():
            header = {"descr": dtypes[name].str, "fortran_order": False, "shape": array.shape}
            values, step = array.reshape(-1), _BLOCK_BYTES // dtypes[name].itemsize + 1
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for start in range(0, len(values), step):
                    block = np.ascontiguousarray(values[start : start + step])
                    if name in lookups:
                        block = lookups[name].take(block)
                    written += member.write(block.view(np.uint8).data)
                    report(written / total)


class _WriteBehind(io.BufferedWriter):
    """Writes a whole block on another thread, while zipfile takes the checksum of the next."""

    def __init__(self, raw: io.FileIO) -> None:
        super().__init__(raw)
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[int] | None = None

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def write(self, data: Any) -> int:
        self._wait()
        if len(data) < _BLOCK_BYTES:
            return super().write(data)
        self._pending = self._thread.submit(super().write, data)
        return len(data)

    def tell(self) -> int:
        self._wait()
        return super().tell()

    def seek(self, *position: int) -> int:
        self._wait()
        return super().seek(*position)

    def close(self) -> None:
        self._thread.shutdown()
        super().close()
