"""Read two columns of a text table with pandas, as integers or as text."""

import io
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from gnnx_kernels.readers.rows import SPACE, Row, split_rows
from gnnx_kernels.readers.text import BadLine

_CHUNK_ROWS = 1 << 17
_SCAN_BYTES = 1 << 18


@dataclass(frozen=True)
class Table:
    """The rows of a file from `first_line` on, and the two columns to read."""

    data: bytes
    first_line: int
    separator: str
    columns: tuple[int, int]

    def integers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Both columns, without blank lines, or None unless every cell is an integer."""
        blocks = []
        try:
            with self._read(self.data, chunksize=_CHUNK_ROWS) as chunks:
                for chunk in chunks:
                    blocks.append([chunk[column].to_numpy() for column in self.columns])
                    if any(column.dtype != np.int64 for column in blocks[-1]):
                        return None
        except (ValueError, OverflowError):
            return None
        src, dst = map(np.concatenate, zip(*blocks, strict=True))
        return src, dst

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Both columns as text, with an entry for every row, blank or short ones too."""
        # pandas wants some row to reach the last column, so the first one is made up.
        full_row = self.separator.join("x" * (max(self.columns) + 1)).encode() + b"\n"
        try:
            frame = self._read(full_row + self.data, dtype=object, skip_blank_lines=False)
        except pd.errors.ParserError:
            *_, last = split_rows(self.data, self.separator, self.first_line)
            raise BadLine(last.line, "a quote is never closed; close or remove it.") from None
        src, dst = (frame[column].to_numpy()[1:] for column in self.columns)
        return src, dst

    def row(self, index: int) -> Row:
        """The row with this position in `cells`."""
        if b'"' in self.data:  # a quoted cell can span lines
            return next(islice(split_rows(self.data, self.separator, self.first_line), index, None))
        line = next(islice(io.BytesIO(self.data), index, None))
        return next(split_rows(line, self.separator, self.first_line + index))

    def may_pad_numbers(self) -> bool:
        """Whether any cell is like 007 or +7, which `integers` would confuse with 7."""
        text = np.frombuffer(self.data, np.uint8)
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
            in_date = (
                np.isin(text.take(at + 2, mode="clip"), list(b"-./:"))
                & ~before_cell[text.take(at + 2, mode="clip")]
            )
            if (opens_cell & ~in_date).any():
                return True
        return False

    def _read(self, data: bytes, **options: Any) -> Any:
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if self.separator == SPACE else self.separator,
            header=None,
            names=range(max(self.columns) + 1),
            usecols=self.columns,
            index_col=False,
            na_filter=False,
            skipinitialspace=True,
            low_memory="chunksize" not in options,
            **options,
        )
