"""Headerless CSV files of numbers, and the checks on what they hold."""

import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gnnx.transforms.cache import Arrays, cached
from gnnx_kernels.readers.integers import read_integers
from gnnx_kernels.readers.text import open_bytes, read_text

# Part of the cache key: raise it when the same files would be read into other arrays.
_READER_VERSION = 1
_TOP_BYTES = 1 << 16


def read_table(
    path: Path, *, rows: int | None = None, columns: int | None = None, missing: bool = False
) -> np.ndarray:
    """Read a 2-D array of the given shape. With `missing`, an empty field or line is NaN."""
    try:
        table = _parse(path, columns, keep_blanks=missing)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8: save it as UTF-8 text.") from None
    except (ValueError, OSError, EOFError, zlib.error) as error:
        problem = f"cannot be read as a table of numbers ({str(error).strip().rstrip('.')})"
        raise damaged(path, problem) from None
    if table.dtype.kind == "f":
        table = _without_blanks(table, path, rows, missing)
    if columns is not None and table.shape[1] != columns:
        raise damaged(path, f"has {table.shape[1]} columns where {columns} are expected")
    if rows is not None and len(table) != rows:
        raise damaged(path, f"has {len(table):,} rows where the other files call for {rows:,}")
    return table


def find_table(path: Path) -> Path | None:
    """This file, gzipped or plain."""
    return next(
        (each for each in (path.with_name(f"{path.name}.gz"), path) if each.is_file()), None
    )


def cached_files(
    kind: str, files: dict[str, Path], read: Callable[[dict[str, Path]], Arrays]
) -> Arrays:
    """Return ``read(files)``, which runs only if no files with this content were read before."""
    key: list[str | bytes | int] = [_READER_VERSION, kind]
    for name, path in files.items():
        with open(path, "rb") as file:
            key += [name, path.parent.name, hashlib.file_digest(file, "sha256").digest()]
    return cached("datasets", key, lambda: read(files))


def as_ids(
    values: np.ndarray, limit: int | np.ndarray, path: Path, kind: str, lowest: int = 0
) -> np.ndarray:
    """Return `values` as int64, if all are whole numbers from `lowest` to below `limit`."""
    bad = (values < lowest) | (values >= limit)
    if values.dtype.kind == "f":
        bad |= values != np.floor(values)
    if bad.any():
        at = tuple(np.argwhere(bad)[0])
        highest = np.broadcast_to(limit, values.shape)[at] - 1
        allowed = f"where {lowest} to {highest} is allowed"
        raise damaged(path, f"has the {kind} {values[at]} in row {at[0] + 1}, {allowed}")
    return values.astype(np.int64, copy=False)


def damaged(path: Path, problem: str) -> ValueError:
    return ValueError(f"{path} {problem}: correct the file, or restore it from its source.")


def _parse(path: Path, columns: int | None, keep_blanks: bool) -> np.ndarray:
    # Only the top is read at first, to spare holding a large file of fractions twice.
    with open_bytes(path) as file:
        top = file.read(_TOP_BYTES) + file.readline()
    first = next(filter(None, map(bytes.strip, top.splitlines())), b"")
    separators = ";\t, " if columns == 2 else ";\t,"  # elsewhere, "1 234" could be one number
    separator = next((each for each in separators if each.encode() in first), ",")
    if not top.translate(None, b"0123456789-;\t, \r\n") and first:
        text = read_text(path)
        table = read_integers(text, separator)  # which skips blank rows
        if table is not None and not (keep_blanks and len(table) != text.count(b"\n")):
            return table
    if not first:
        return np.empty((0, columns or 0), np.int64)

    import pandas as pd  # slow to import, and not needed for whole numbers or cached tables

    # The width is given, as pandas cannot tell it from a first line that is empty.
    width = len(first.split(None if separator == " " else separator.encode()))
    frame = pd.read_csv(
        path,
        sep=r"\s+" if separator == " " else separator,
        header=None,
        names=range(width),
        skip_blank_lines=not keep_blanks,
        skipinitialspace=True,
        low_memory=False,
    )
    if not isinstance(frame.index, pd.RangeIndex):  # what pandas makes of spare cells
        raise ValueError("its rows differ in length")
    if width > 1 and frame[width - 1].isna().all():  # a separator ends each line
        frame = frame.iloc[:, :-1]
    for name in frame.select_dtypes(exclude="number"):
        cells = frame[name][pd.to_numeric(frame[name], errors="coerce").isna()].dropna()
        found = f"{cells.iloc[0]!r} in row {cells.index[0] + 1}" if len(cells) else "text"
        raise ValueError(f"it has {found}, and needs comma-separated numbers with no header")
    return frame.to_numpy(copy=True)  # pandas hands out read-only views


def _without_blanks(table: np.ndarray, path: Path, rows: int | None, missing: bool) -> np.ndarray:
    blank = np.isnan(table).all(axis=1)
    if not missing:
        table = table[~blank]
    elif rows is not None and blank[rows:].all():
        table = table[:rows]
    bad = np.isinf(table) if missing else ~np.isfinite(table)
    if bad.any():
        raise damaged(path, f"has an empty or infinite value in row {np.argwhere(bad)[0, 0] + 1}")
    # Rows of bare commas, as spreadsheets leave them, make pandas read integers as floats.
    if blank.any() and not missing and (table == np.floor(table)).all():
        return table.astype(np.int64)
    return table
