"""Read two columns of a text table with pandas, as integers or as text."""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from gnnx_kernels.readers.rows import SPACE, Row, split_rows
from gnnx_kernels.readers.text import BadLine, line_start

_CHUNK_ROWS = 1 << 17
_SCAN_BYTES = 1 << 18
_SAMPLE_ROWS = 200
_MAX_FIXED_WIDTH = 48
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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

    def integers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Both columns, without blank lines, or None unless every cell is an integer."""
        blocks = []
        try:
            with self._read(self.lines(), chunksize=_CHUNK_ROWS, low_memory=False) as chunks:
                for chunk in chunks:
                    blocks.append([chunk[column].to_numpy() for column in self.columns])
                    if any(column.dtype != np.int64 for column in blocks[-1]):
                        return None
        except (ValueError, OverflowError):
            return None
        src, dst = map(np.concatenate, zip(*blocks, strict=True))
        return src, dst

    def cells(self) -> tuple[np.ndarray, list[str]]:
        """Both columns as 2 x rows positions among their distinct cells, and those cells.

        Blank and short rows are there too, with empty cells.
        """
        rows = islice(self.rows(), _SAMPLE_ROWS)
        longest = max(len(row.cell(column).encode()) for row in rows for column in self.columns)
        width = (longest + 4) // 8 * 8 + 8
        # Cells as bytes of one width are several times faster than a Python string for each.
        if width <= _MAX_FIXED_WIDTH and (found := _factorize_bytes(self._columns(f"S{width}"))):
            positions, distinct = found
            return positions.reshape(2, -1), [cell.decode() for cell in distinct.tolist()]
        positions, distinct = pd.factorize(self._columns("object"))
        return positions.reshape(2, -1), distinct.tolist()

    def may_pad_numbers(self) -> bool:
        """Whether any cell is like 007 or +7, which `integers` would confuse with 7."""
        text = np.frombuffer(self.data, np.uint8, offset=self.start)
        before_cell = np.zeros(256, bool)
        before_cell[list(b' \t\n"' + self.separator.encode())] = True
        has_plus = b"+" in self.data
        for start in range(0, len(text), _SCAN_BYTES):
            block = text[start : start + _SCAN_BYTES + 1]
            is_digit = block - ord("0") < 10
            leads = block[:-1] == ord("0")
            if has_plus:
                leads |= block[:-1] == ord("+")
            leads &= is_digit[1:]
            leads[1:] &= ~is_digit[:-2]
            at = np.flatnonzero(leads) + start
            # The text ends with a newline, so index -1 rightly puts one before its start.
            opens_cell = before_cell[text[at - 1 - (text[at - 1] == ord("-"))]]
            third = text.take(at + 2, mode="clip")
            in_date = np.isin(third, list(b"-./:")) & ~before_cell[third]
            if (opens_cell & ~in_date).any():
                return True
        return False

    def _columns(self, dtype: str) -> np.ndarray:
        """The sources, then the targets."""
        # pandas fails on a chunk whose rows are all short: hence one chunk, below a made-up row.
        full_row = self.separator.join("x" * (max(self.columns) + 1)).encode() + b"\n"
        stream = io.BytesIO(full_row + memoryview(self.data)[self.start :])
        try:
            frame = self._read(stream, dtype=dtype, skip_blank_lines=False, low_memory=False)
        except pd.errors.ParserError:
            last = deque(self.rows(), maxlen=1)[0]
            raise BadLine(last.line, "a quote is never closed; close or remove it.") from None
        return np.concatenate([np.asarray(frame[column], dtype)[1:] for column in self.columns])

    def _read(self, stream: io.BytesIO, **options: Any) -> Any:
        return pd.read_csv(
            stream,
            sep=r"\s+" if self.separator == SPACE else self.separator,
            header=None,
            names=range(max(self.columns) + 1),
            usecols=self.columns,
            index_col=False,
            na_filter=False,
            skipinitialspace=True,
            **options,
        )


def _factorize_bytes(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """`pandas.factorize` by a hash of each cell; None if a cell was cut or two hashes collide."""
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
