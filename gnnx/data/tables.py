"""Headerless CSV files of numbers, and the checks on what they hold."""

import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from gnnx.data.plain_table import read_plain
from gnnx.transforms.cache import Arrays, cached

# Part of the cache key: raise it when the same files would be read into other arrays.
_READER_VERSION = 1


def read_table(
    path: Path, *, rows: int | None = None, columns: int | None = None, missing: bool = False
) -> np.ndarray:
    """Read a 2-D array of the given shape. With `missing`, an empty field or line is NaN."""
    if (table := read_plain(path)) is None:
        table = _read_any(path, rows, columns, missing)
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


def _read_any(path: Path, rows: int | None, columns: int | None, missing: bool) -> np.ndarray:
    import pandas as pd  # slow to import, and not needed for plain or cached tables

    try:
        # The width is counted apart, as pandas cannot tell it from a first line that is empty.
        seps = ";\t, " if columns == 2 else ";\t,"  # elsewhere, "1 234" could be one number
        widths = {sep: pd.read_csv(path, sep=sep, header=None, nrows=1).shape[1] for sep in seps}
        sep = next((each for each in widths if widths[each] > 1), ",")
        frame = pd.read_csv(
            path,
            sep=sep,
            header=None,
            names=range(widths[sep]),
            skip_blank_lines=not missing,
            skipinitialspace=True,
            low_memory=False,
        )
        if widths[sep] > 1 and frame[widths[sep] - 1].isna().all():  # a separator ends each line
            frame = frame.iloc[:, :-1]
    except pd.errors.EmptyDataError:
        frame = pd.DataFrame(np.empty((0, columns or 0), np.int64))
    except (ValueError, OSError, EOFError, zlib.error) as error:
        raise damaged(
            path, f"cannot be read as a table with no title ({str(error).strip()})"
        ) from None
    for name in frame.select_dtypes(exclude="number"):
        text = frame[name][pd.to_numeric(frame[name], errors="coerce").isna()].dropna()
        where = f"{text.iloc[0]!r} in row {text.index[0] + 1}" if len(text) else "text"
        raise ValueError(
            f"{path} has {where}: save it as comma-separated numbers with no header or title."
        )
    table = frame.to_numpy(copy=True)  # pandas hands out read-only views
    if table.dtype.kind == "f":
        blank = np.isnan(table).all(axis=1)
        table = _without_blanks(table, blank, path, rows, missing)
        # Rows of bare commas, as spreadsheets leave them, make pandas read integers as floats.
        if blank.any() and not missing and (table == np.floor(table)).all():
            table = table.astype(np.int64)
    return table


def _without_blanks(
    table: np.ndarray, blank: np.ndarray, path: Path, rows: int | None, missing: bool
) -> np.ndarray:
    if not missing:
        table = table[~blank]
    elif rows is not None and blank[rows:].all():
        table = table[:rows]
    bad = np.isinf(table) if missing else ~np.isfinite(table)
    if bad.any():
        raise damaged(path, f"has an empty or infinite value in row {np.argwhere(bad)[0, 0] + 1}")
    return table
