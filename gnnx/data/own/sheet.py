"""Text tables with a header, as people and spreadsheets save them."""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnnx.data.own.table import Table, could_be_numbers, could_be_thousands
from gnnx_kernels.readers import table as edge_tables
from gnnx_kernels.readers.ids import tidy, whole_number
from gnnx_kernels.readers.rows import SPACE, Row, is_number, sample_rows, split_rows
from gnnx_kernels.readers.text import BadLine, line_start, read_text

_SEPARATORS = "\t;,|"
_SAMPLE_BYTES = 1 << 20


@dataclass(frozen=True)
class _Text:
    """A file's text, and where its table is."""

    data: bytes
    separator: str
    header: Row
    width: int

    @cached_property
    def body(self) -> bytes:
        """The header and all below it."""
        below = self.data[line_start(self.data, self.header.line) :]
        return below.rstrip(b"\n").removesuffix(b"\n```")  # as pasted from Markdown

    @cached_property
    def lines(self) -> np.ndarray:
        """The line on which each row below the header starts."""
        if b'"' not in self.body:  # only a quoted cell can span lines
            return self.header.line + 1 + np.arange(self.body.count(b"\n"))
        return np.array([row.line for row in self.rows()])

    def rows(self) -> list[Row]:
        rows = split_rows(io.BytesIO(self.body), self.separator, self.header.line)
        return list(islice(rows, 1, None))

    def read(self, **options: Any) -> pd.DataFrame:
        # A made-up row above the others keeps pandas from taking a long first row for an index.
        below = self.body[line_start(self.body, 2 + "".join(self.header.cells).count("\n")) :]
        full_row = self.separator.join("0" * self.width).encode() + b"\n"
        try:
            frame = pd.read_csv(
                io.BytesIO(full_row + below),
                sep=r"\s+" if self.separator == SPACE else self.separator,
                header=None,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError:
            rows = self.rows()
            if long := next((row for row in rows if len(row.cells) > self.width), None):
                raise self.too_long(long.line) from None
            raise BadLine(rows[-1].line, "a quote is never closed; close or remove it.") from None
        return frame.iloc[1:]

    def too_long(self, line: int) -> BadLine:
        return BadLine(
            line,
            "the row has more cells than the header has names; name every column, and put "
            f"quotes around any cell that holds {self.separator!r}.",
        )


@dataclass(frozen=True)
class Sheet(Table):
    """Columns in which every cell is a plain number are float64 or int64, and the rest text."""

    text: _Text
    positions: dict[str, int]
    expects_lists: bool = True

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
        if self.columns[name].dtype.kind != "f":
            return self.columns[name]
        position = self.positions[name]
        return _tidied(self.text.read(usecols=[position], dtype=str)[position])[self.rows]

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
        codes, cells = pd.factorize(column)
        numbers = [whole_number(cell) for cell in cells]
        if None not in numbers:
            return np.array(numbers, np.int64)[codes]
        text = [cell if n is None else str(n) for cell, n in zip(cells, numbers, strict=True)]
        return np.array(text, object)[codes]

    def _doubtful_mark(self, cells: list[str]) -> str | None:
        """Semicolons go with decimal commas, and so with points between thousands."""
        if self.text.separator != "," and could_be_thousands(cells, "."):
            has_whole = not all("." in cell for cell in cells)
            if has_whole or re.search(rb"\d,\d", self.text.body):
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
    try:
        text = _locate(read_text(path, _encoding_of(path)), rate, wanted, separator)
        return _read(str(path), text)
    except BadLine as error:
        # There is no setting for the encoding that read_text offers.
        raise ValueError(f"{path}, {str(error).partition(', or name')[0].rstrip('.')}.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _encoding_of(path: Path) -> str | None:
    """A spreadsheet's "Unicode text" is UTF-16, and says so in its first two bytes."""
    with open(path, "rb") as file:
        return "utf-16" if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else None


def _find_header(top: bytes, rate: Callable[[list[str]], int], separator: str = "") -> _Text | None:
    """The table that starts in these first lines. A title above it has fewer or worse names."""
    separators = [each for each in separator + _SEPARATORS if each.encode() in top]
    samples = {each: sample_rows(top, each) for each in separators or [","]}
    spaced = sample_rows(top, SPACE)
    if not separators and all(len(row.cells) > 1 for row in spaced):
        samples = {SPACE: spaced}
    rated = [
        ((rate([*map(tidy, row.cells)]), len(row.filled), -row.line), each, row)
        for each, rows in samples.items()
        for row in rows
    ]
    if not rated or not (best := max(rated, key=lambda entry: entry[0]))[0][0]:
        return None
    _, separator, header = best
    width = max(len(row.cells) for row in samples[separator] if row.line >= header.line)
    return _Text(top, separator, header, width + 1)  # one more for a separator that ends a line


def _locate(data: bytes, rate: Callable[[list[str]], int], wanted: str, separator: str) -> _Text:
    top = b"".join(islice(io.BytesIO(data), 200))
    if (found := _find_header(top, rate, separator)) is None:
        raise ValueError(f"no row near the top names {wanted}; add a header that does.")
    return _Text(data, found.separator, found.header, found.width)


def _read(origin: str, text: _Text) -> Sheet:
    names = [" ".join(tidy(cell).split()) for cell in text.header.cells]
    names += [""] * (text.width - len(names))
    # pandas would read 007 as 7, TRUE as True, and 1.234 as a little over one.
    padded = edge_tables.Table(
        text.data, text.header.line, text.separator, (0, 1)
    ).may_pad_numbers()
    sample = sample_rows(text.body[:_SAMPLE_BYTES].decode(errors="ignore").encode(), text.separator)
    cells = [[row.cell(position) or "0" for row in sample[1:]] for position in range(text.width)]
    words = {
        position: str
        for position, own in enumerate(cells)
        if padded or not all(map(is_number, own)) or could_be_thousands(own, ".")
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
        raise text.too_long(text.lines[overflow.argmax()])
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if name in positions:
            raise BadLine(text.header.line, f"two columns are called {name!r}; rename one.")
        if name or not empty[position].all():
            positions[name or f"Unnamed: {position}"] = position
    chosen = {name: columns[position] for name, position in positions.items()}
    return Sheet(origin, chosen, np.arange(len(frame)), text, positions).take(np.flatnonzero(kept))


def _tidied(column: pd.Series) -> np.ndarray:
    codes, cells = pd.factorize(column)  # an empty cell has the code -1
    return np.array([*(tidy(str(cell)) for cell in cells.tolist()), ""], object)[codes]
