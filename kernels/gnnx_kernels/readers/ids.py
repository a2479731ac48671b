"""Turn an edge list's two columns into sorted node ids and positions among them."""

import re
import unicodedata
from collections import defaultdict
from decimal import Decimal
from itertools import islice

import numpy as np

from gnnx_kernels.csr import position_type
from gnnx_kernels.readers.comments import SPREADSHEET_ERRORS
from gnnx_kernels.readers.integers import read_integers
from gnnx_kernels.readers.rows import Row, is_number
from gnnx_kernels.readers.table import Table
from gnnx_kernels.readers.text import BadLine, excerpt
from gnnx_kernels.runtime.memory import require_memory

MAX_ID_LENGTH = 1000
# With this many numbered nodes, a word or two among them is a mistake, such as a row of totals.
_MANY_NUMBERS = 10
# Nobody types the ids of a larger graph.
_MAX_TYPED_NODES = 10_000
_MAX_MISSPELLINGS = 3
_REMEDY = "; correct it, or keep every id as text with `text_ids=True`."

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DIGITS = re.compile(r"[+-]?[0-9]+")
_WHOLE_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.0+|(\.[0-9]+)?[eE]\+[0-9]{1,2})")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.000")
_HAS_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"(?![eE][+-]\d)[^\W\d]")  # a letter, unless it starts an exponent
_DOTTED = re.compile(r"[0-9]+([-./:][0-9]+)+")  # as an IP address, a date or an arXiv id is

Ends = tuple[np.ndarray, np.ndarray, np.ndarray]  # src, dst and the node ids that they index


def read_ends(table: Table, header: Row | None, text_ids: bool) -> Ends:
    """Read the table's edges. Ids are int64 if all are plain integers, and otherwise text."""
    if not text_ids and (ends := table.integers()) is not None and len(ends):
        return _index_integers(ends)
    cells = _Cells(table, header)
    if not text_ids and (numbers := _as_integers(cells)) is not None:
        ids = numbers
    else:
        if not text_ids:
            _refuse_misspelling(cells)
        size = 3 * 4 * len(cells.values) * cells.longest  # NumPy pads ids to the longest
        require_memory(size, "its ids", "shorten the longest")
        ids = np.array(cells.values, f"U{cells.longest}")
    node_ids, positions = np.unique(ids, return_inverse=True)
    return positions[cells.src], positions[cells.dst], node_ids


def _index_integers(ends: np.ndarray) -> Ends:
    """Number the ids of a table with two columns, in rising order."""
    low, high = int(ends.min()), int(ends.max())
    if high - low > 4 * ends.size:
        import pandas as pd  # slow to import, but its hashing is faster than NumPy's sorting

        positions, node_ids = pd.factorize(ends.ravel(), sort=True)
        return positions[::2], positions[1::2], node_ids
    if low:
        ends = ends - low
    present = np.zeros(high - low + 1, bool)
    present[ends.ravel()] = True
    node_ids = np.flatnonzero(present) + low
    if len(node_ids) < len(present):
        ends = (np.cumsum(present, dtype=position_type(len(present))) - 1).take(ends)
    return ends[:, 0], ends[:, 1], node_ids


class _Cells:
    """The edges of a table as positions in `values`, its distinct cells, tidied."""

    def __init__(self, table: Table, header: Row | None) -> None:
        self.table = table
        (src, dst), distinct = table.cells()
        values = np.array(tidied(distinct), dtype=object)
        empty = values == ""
        self.kept = ~(empty[src] & empty[dst])
        if header is not None:  # files that were joined repeat their header
            source, target = tidied([header.cell(column) for column in table.columns])
            named = (values == source) | (values == target)
            if named.any() and not is_number(source):
                repeats = (values == source)[src] & (values == target)[dst]
                if np.array_equal(repeats, named[src] | named[dst]):
                    self.kept &= ~repeats
        if not self.kept.any():
            raise ValueError("it has no edges in the columns that were read; check which they are.")
        if not self.kept.all():
            src, dst, used = _index_integers(np.stack([src, dst], axis=1)[self.kept])
            values = values[used]
        self.src, self.dst, self.values = src, dst, values.tolist()
        if "" in self.values:
            row, _ = self.first_with([not value for value in self.values])
            raise BadLine(
                row.line,
                f"{row} lacks a source or a target; give the edge both ends, or remove the row.",
            )
        self.longest = max(map(len, self.values))
        if self.longest > MAX_ID_LENGTH or "\n" in "".join(self.values):
            self.refuse(
                [len(value) > MAX_ID_LENGTH or "\n" in value for value in self.values],
                f"has a line break or over {MAX_ID_LENGTH} characters; close any open quote.",
            )

    def first_with(self, flags: list[bool]) -> tuple[Row, str]:
        """The first row that has a flagged value, and that value."""
        flagged = np.array(flags)
        edge = np.argmax(flagged[self.src] | flagged[self.dst])
        value = self.src[edge] if flagged[self.src[edge]] else self.dst[edge]
        return self.table.row(int(np.flatnonzero(self.kept)[edge])), self.values[value]

    def refuse(self, flags: list[bool], problem: str) -> None:
        if any(flags):
            row, value = self.first_with(flags)
            raise BadLine(row.line, f"the id {excerpt(value)} {problem}")


def tidy(cell: str) -> str:
    """Undo differences that nobody can see: outer spaces, no-break spaces, split accents."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\ufeff", "")
    return cell.strip()


def tidied(cells: list[str]) -> list[str]:
    """`tidy` for many cells at once. They are joined by NUL, which `read_text` refuses."""
    return list(map(str.strip, tidy("\0".join(cells)).split("\0"))) if cells else []


def plain_integers(cells: list[str]) -> np.ndarray | None:
    """The cells as int64 if all are written as 12 or 12.0: the usual case of `whole_number`."""
    table = read_integers("\n".join([*cells, ""]).replace(".0\n", "\n").encode(), "\0")
    return table[:, 0] if table is not None and table.shape == (len(cells), 1) else None


def _as_integers(cells: _Cells) -> np.ndarray | None:
    """The ids as integers if they all are, or None if they are plainly not meant to be."""
    values = cells.values
    if (plain := plain_integers(values)) is not None:
        return plain
    if all(value[0] in "([" or value[-1] in ")]" or value[-2:] in ("),", "],") for value in values):
        unpaired = [v.count("(") + v.count("[") != v.count(")") + v.count("]") for v in values]
        cells.refuse(unpaired, "has half a pair of brackets" + _REMEDY)
    if not set(SPREADSHEET_ERRORS).isdisjoint(values):
        errors = [value in SPREADSHEET_ERRORS for value in values]
        cells.refuse(errors, "is a spreadsheet's error" + _REMEDY)
    few = max(2, len(values) // 1000)
    if len(list(islice(filter(_WORD.search, values), few + 1))) > few:
        return None
    numbers = [whole_number(value) for value in values]
    if None not in numbers:
        if not all(value.endswith(".000") for value in values):
            thousands = [_THOUSANDS.fullmatch(value) is not None for value in values]
            cells.refuse(thousands, "could be one number or a thousand times that" + _REMEDY)
        return np.array(numbers, np.int64)
    others = [
        number is None and not _DIGITS.fullmatch(value)
        for number, value in zip(numbers, values, strict=True)
    ]
    if not any(map(_WORD.search, values)) and all(map(_HAS_DIGIT.search, values)):
        if not all(map(_DOTTED.fullmatch, values)):
            cells.refuse(others, "is not a whole number" + _REMEDY)
    elif len(values) - sum(others) >= _MANY_NUMBERS and sum(others) <= few:
        cells.refuse(others, "is not a number, as the other ids are" + _REMEDY)
    return None


def _refuse_misspelling(cells: _Cells) -> None:
    """One "ANN" or "Ann." among several "Ann" may be the same node. Many such pairs are not."""
    spellings: defaultdict[str, list[int]] = defaultdict(list)
    if len(cells.values) <= _MAX_TYPED_NODES:
        for position, value in enumerate(cells.values):
            spellings[unicodedata.normalize("NFKC", value).casefold().rstrip(".")].append(position)
    twins = [group for name, group in spellings.items() if len(group) > 1 and len(name) > 1]
    if not 0 < len(twins) <= _MAX_MISSPELLINGS:
        return
    uses = np.bincount(np.concatenate([cells.src, cells.dst]))
    for group in twins:
        rare, *_, usual = sorted(group, key=uses.__getitem__)
        if uses[rare] == 1 < uses[usual] and cells.values[rare] != cells.values[usual]:
            cells.refuse(
                [position == rare for position in range(len(uses))],
                f"could be {excerpt(cells.values[usual])} in another spelling" + _REMEDY,
            )


def whole_number(value: str) -> int | None:
    """Read 12, and the 12.0 or 1.2e+01 that spreadsheets, R and numpy.savetxt make of it."""
    if _INTEGER.fullmatch(value):
        number = int(value)
    elif _WHOLE_DECIMAL.fullmatch(value):
        decimal = Decimal(value)
        # Spreadsheets show long ids as 1.23457E+11, and save them so: digits are lost.
        rounded = decimal >= 10**11 and int(decimal.as_tuple().exponent) > 0
        if rounded or decimal != int(decimal):
            return None
        number = int(decimal)
    else:
        return None
    return number if -(2**63) <= number < 2**63 else None
