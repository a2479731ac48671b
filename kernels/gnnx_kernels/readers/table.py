"""Read the cells of a text table with pandas, which is slow to import and so loaded late."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnx_kernels.readers.integers import read_integers
from gnnx_kernels.readers.rows import SPACE, Row, split_rows
from gnnx_kernels.readers.text import BadLine, line_start

if TYPE_CHECKING:
    import pandas as pd

_CHUNK_ROWS = 1 << 17
_SAMPLE_ROWS = 200
_MAX_FIXED_WIDTH = 48
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def read_frame(
    data: bytes, first_line: int, separator: str, width: int, **options: Any
) -> "pd.DataFrame":
    """The rows from `first_line` on, blank ones too, in columns numbered from 0.

    A row with more than `width` cells is refused, unless `options` for `pandas.read_csv` has
    ``usecols``.
    """
    import pandas as pd

    # pandas takes the width from the first row, and fails on a chunk whose rows are all short:
    # hence one chunk, below a made-up row.
    body = memoryview(data)[line_start(data, first_line) :]
    full_row = separator.join("0" * width).encode() + b"\n"
    try:
        frame = pd.read_csv(
            io.BytesIO(full_row + body),
            sep=r"\s+" if separator == SPACE else separator,
            header=None,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )
    except pd.errors.ParserError:
        for row in split_rows(io.BytesIO(body), separator, first_line):
            if len(row.cells) > width and "usecols" not in options:
                raise too_long(row.line, separator) from None
        raise BadLine(row.line, "a quote is never closed; close or remove it.") from None
    return frame.iloc[1:]


def too_long(line: int, separator: str) -> BadLine:
    return BadLine(
        line,
        "the row has more cells than the header has names; name every column, and put "
        f"quotes around any cell that holds {separator!r}.",
    )


@dataclass(frozen=True)
class Table:
    """The rows of a file from `first_line` on, and the two columns to read."""

    data: bytes
    first_line: int
    separator: str
    columns: tuple[int, int]

    @cached_property
    def start(self) -> int:
        return line_start(self.data, self.first_line)

    def lines(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream

    def rows(self) -> Iterator[Row]:
        return split_rows(self.lines(), self.separator, self.first_line)

    def row(self, index: int) -> Row:
        """The row with this position in `cells`."""
        if b'"' in self.data:  # a quoted cell can span lines
            return next(islice(self.rows(), index, None))
        lines = islice(self.lines(), index, None)
        return next(split_rows(lines, self.separator, self.first_line + index))

    def integers(self) -> np.ndarray | None:
        """Both columns as rows x 2, without blank rows, or None unless all are plain integers."""
        return read_integers(self.data, self.separator, self.start, self.columns)

    def cells(self) -> tuple[np.ndarray, list[str]]:
        """Both columns as 2 x rows positions among their distinct cells, and those cells.

        Blank and short rows are there too, with empty cells.
        """
        import pandas as pd

        rows = islice(self.rows(), _SAMPLE_ROWS)
        longest = max(len(row.cell(column).encode()) for row in rows for column in self.columns)
        width = (longest + 4) // 8 * 8 + 8
        # Cells as bytes of one width are several times faster than a Python string for each.
        if width <= _MAX_FIXED_WIDTH and (found := _factorize_bytes(self._columns(f"S{width}"))):
            positions, distinct = found
            return positions.reshape(2, -1), b"\0".join(distinct.tolist()).decode().split("\0")
        positions, distinct = pd.factorize(self._columns("object"))
        return positions.reshape(2, -1), distinct.tolist()

    def _columns(self, dtype: str) -> np.ndarray:
        """The sources, then the targets."""
        layout = self.data, self.first_line, self.separator, max(self.columns) + 1
        frame = read_frame(*layout, usecols=self.columns, dtype=dtype, na_filter=False)
        return np.concatenate([np.asarray(frame[column], dtype) for column in self.columns])


def _factorize_bytes(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """`pandas.factorize` by a hash of each cell; None if a cell was cut or two hashes collide."""
    import pandas as pd

    if cells.view(np.uint8).reshape(len(cells), -1)[:, -1].any():
        return None
    words = cells.view(np.uint64).reshape(len(cells), -1)
    hashes = np.zeros(len(cells), np.uint64)
    for start in range(0, len(cells), _CHUNK_ROWS):
        mixed = hashes[start : start + _CHUNK_ROWS]
        for word in words[start : start + _CHUNK_ROWS].T:
            mixed ^= word
            mixed *= _ODD_MULTIPLIER
            mixed ^= mixed >> np.uint64(32)
    positions, distinct_hashes = pd.factorize(hashes)
    distinct = np.empty(len(distinct_hashes), cells.dtype)
    distinct[positions] = cells
    for start in range(0, len(cells), _CHUNK_ROWS):
        block = slice(start, start + _CHUNK_ROWS)
        if distinct.take(positions[block]).tobytes() != cells[block].tobytes():
            return None
    return positions, distinct
