"""Text tables with a header, as people and spreadsheets save them."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnnx.data.own.table import Table, could_be_numbers, could_be_thousands
from gnnx_kernels.readers.ids import plain_integers, tidied, tidy, whole_number
from gnnx_kernels.readers.integers import read_integers
from gnnx_kernels.readers.rows import SPACE, Row, is_number, sample_rows, split_rows
from gnnx_kernels.readers.table import read_frame, too_long
from gnnx_kernels.readers.text import BadLine, line_start, read_text

_SEPARATORS = "\t;,|"
_TOP_LINES = 200
_TITLE_ROWS = 10
_POINT_ZERO = re.compile(r"^(0|-?[1-9]\d*)\.0+$")


@dataclass(frozen=True)
class _Text:
    """A file's text, and where its table is."""

    data: bytes
    separator: str
    header: Row
    width: int

    @property
    def first_line(self) -> int:
        return self.header.line + 1 + "".join(self.header.cells).count("\n")

    @cached_property
    def start(self) -> int:
        return line_start(self.data, self.first_line)

    @cached_property
    def lines(self) -> np.ndarray:
        """The line on which each row below the header starts."""
        if b'"' not in self.data:  # only a quoted cell can span lines
            return self.first_line + np.arange(self.data.count(b"\n", self.start))
        return np.array([row.line for row in self.rows()])

    def rows(self) -> Iterator[Row]:
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return split_rows(stream, self.separator, self.first_line)

    def read(self, **options: Any) -> pd.DataFrame:
        options |= {"keep_default_na": False, "na_values": [""]}
        return read_frame(self.data, self.first_line, self.separator, self.width, **options)


@dataclass(frozen=True)
class Sheet(Table):
    """Columns in which every cell is a plain number are float64 or int64, and the rest text."""

    text: _Text
    positions: dict[str, int]
    expects_lists: bool = True
    is_file = True

    @property
    def lines(self) -> np.ndarray:
        return self.text.lines[self.rows]

    def where(self, row: int) -> str:
        return f"{self.origin}, line {self.lines[row]}"

    def numbers(self, name: str) -> np.ndarray:
        """Always floats, as text does not say whether whole numbers are categories."""
        return super().numbers(name).astype(np.float64, copy=False)

    def as_written(self, name: str) -> np.ndarray:
        """A column as the file spells it: text, or integers where that comes to the same."""
        column, position, text = self.columns[name], self.positions[name], self.text
        if column.dtype == object:
            return column
        # pandas reads 007 and +7 as 7, and the strict parser does not.
        is_integer = column.dtype.kind == "i"
        if (
            is_integer
            and read_integers(text.data, text.separator, text.start, [position]) is not None
        ):
            return column
        return _tidied(text.read(usecols=[position], dtype=str)[position])[self.rows]

    def ids(self, name: str) -> np.ndarray:
        """Keys: int64 if all are plain integers, else text. 7.0 is 7, and 007 is not."""
        column = self.as_written(name)
        if column.dtype != object:
            return column
        if (empty := column == "").any():
            row = int(empty.argmax())
            raise ValueError(
                f"{self.where(row)}: {name!r} is empty; fill it in, or remove the row."
            )
        cells = column.tolist()
        if (plain := plain_integers(cells)) is not None:
            return plain
        numbers = list(takewhile(lambda number: number is not None, map(whole_number, cells)))
        if len(numbers) == len(cells):
            return np.array(numbers, np.int64)
        if ".0" not in "".join(cells):
            return column
        return np.array([_POINT_ZERO.sub(r"\1", cell) for cell in cells], object)

    def _doubtful_mark(self, cells: list[str]) -> str | None:
        """Semicolons go with decimal commas, and so with points between thousands."""
        if self.text.separator != "," and could_be_thousands(cells, "."):
            has_whole = not all("." in cell for cell in cells)
            if has_whole or re.compile(rb"\d,\d").search(self.text.data, self.text.start):
                return "."
        return None if self.text.separator == ";" else super()._doubtful_mark(cells)

    def _are_lists(self, cells: list[str]) -> bool:
        """A comma is a decimal mark if a cell lacks one, or if commas do not separate columns."""
        if could_be_numbers(cells):
            may_be = self.expects_lists and self.text.separator == ","
            return may_be and all("," in cell for cell in cells)
        return super()._are_lists(cells)


def read_sheet(
    path: Path, rate: Callable[[list[str]], int], wanted: str, separator: str = ""
) -> Sheet:
    """Read the table below the row that `rate` finds most like its header.

    `rate` gives 0 to any row that cannot be the header, and `wanted` says what such a row lacks.
    """
    with _naming(path):
        data = read_text(path)
        if data[-200:].rstrip().endswith(b"\n```"):  # as pasted from Markdown
            data = data.rstrip().removesuffix(b"```")
        if (text := _find_table(data, rate, separator)) is None:
            raise ValueError(f"no row near the top names {wanted}; add a header that does.")
        return _read(str(path), text)


def read_word_and_rest(path: Path, names: list[str]) -> Sheet:
    """Read a file with no header as two columns: the first word of each line, and the rest."""
    with _naming(path):
        data = re.sub(rb"(?m)^ *(\S+) +", rb"\1\t", read_text(path).replace(b"\t", b" "))
        return _read(str(path), _Text(data, "\t", Row(0, names), 2))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}{',' if isinstance(error, BadLine) else ':'} {error}") from None


def _find_table(data: bytes, rate: Callable[[list[str]], int], separator: str) -> _Text | None:
    """The table that starts near the top. A title above it has fewer or worse names."""
    top = b"".join(islice(io.BytesIO(data), _TOP_LINES))
    separators = [each for each in separator + _SEPARATORS if each.encode() in top]
    samples = {each: sample_rows(top, each) for each in separators or [","]}
    spaced = sample_rows(top, SPACE)
    if not separators and all(len(row.cells) > 1 for row in spaced):
        samples = {SPACE: spaced}
    for likely in (slice(_TITLE_ROWS), slice(_TITLE_ROWS, None)):
        rated = [
            ((rating, len(row.filled), -row.line), each, row)
            for each, rows in samples.items()
            for row in rows[likely]
            if (rating := rate(tidied(row.cells)))
        ]
        if rated:
            _, separator, header = max(rated, key=lambda entry: entry[0])
            width = max(len(row.cells) for row in samples[separator] if row.line >= header.line)
            return _Text(data, separator, header, width + 1)  # a separator may end a line
    return None


def _read(origin: str, text: _Text) -> Sheet:
    names = [" ".join(tidy(cell).split()) for cell in text.header.cells]
    names += [""] * (text.width - len(names))
    # pandas would read TRUE as True, and 1.234 as a little over one.
    sample = list(islice((row for row in text.rows() if row.filled), _TOP_LINES))
    cells = [[row.cell(position) or "0" for row in sample] for position in range(text.width)]
    words = {
        position: str
        for position, own in enumerate(cells)
        if not all(map(is_number, own)) or could_be_thousands(own, ".")
    }
    frame = text.read(dtype=words)
    columns = [
        column.to_numpy() if column.dtype in (np.int64, np.float64) else _tidied(column)
        for _, column in frame.items()
    ]
    empty = np.array([c == "" if c.dtype == object else np.isnan(c) for c in columns])
    kept = ~empty.all(axis=0)
    # Files that were joined repeat their header.
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if all(column.dtype == object for _, column in named):
        kept &= np.any([column != name for name, column in named], axis=0)
    last = max(position for position, name in enumerate(names) if name)
    if (overflow := ~empty[last + 1 :].all(axis=0)).any():
        raise too_long(text.lines[overflow.argmax()], text.separator)
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if name in positions:
            raise BadLine(text.header.line, f"two columns are called {name!r}; rename one.")
        if name or not empty[position].all():
            positions[name or f"Unnamed: {position}"] = position
    chosen = {name: columns[position] for name, position in positions.items()}
    sheet = Sheet(origin, chosen, np.arange(len(frame)), text, positions)
    return sheet if kept.all() else sheet.take(np.flatnonzero(kept))


def _tidied(column: pd.Series) -> np.ndarray:
    codes, cells = pd.factorize(column)  # an empty cell has the code -1
    return np.array([*tidied(list(map(str, cells.tolist()))), ""], object)[codes]
