"""Named columns, from a file or from a graph's fields, and the values that their cells spell."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd

from gnnx.names import known_name
from gnnx_kernels.readers.comments import SPREADSHEET_ERRORS
from gnnx_kernels.readers.rows import is_amount, is_number
from gnnx_kernels.readers.text import excerpt

_MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "?", "-", "--", "\u2013", "\u2014"),
    *(error.lower() for error in SPREADSHEET_ERRORS),
}
# Among words these could be a class or a category. Among numbers they are not.
_NO_NUMBER = _MISSING | {"none", "nil", "missing", "unknown", "nd", "n.d.", "n/d", "."}
# A number, or one with a sign, a unit or a separator that keeps it from being read as one.
_NUMBER_LIKE = re.compile(r"[<>=~≤≥$€£('\"\s]*[+\u2212-]?\.?\d[\d.,'\s]*([eE][+-]?\d+)?\D{0,6}")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}((,\d{3})+(\.\d+)?|(\.\d{3})+(,\d+)?)")
_ITEM = r"[+-]?\.?\d[\d.eE+-]*"
_LIST = re.compile(rf"[\[(]\s*{_ITEM}[\s,\])]|{_ITEM}\s*,\s*{_ITEM}|{_ITEM}(\s+{_ITEM}){{2}}")
# Cells are joined by NUL, since one may span lines.
_LIST_MARKS = str.maketrans("[](),\n\0", " " * 6 + "\n")
_SAMPLE_CELLS = 1000
_LARGEST = float(np.finfo(np.float32).max)


T = TypeVar("T")


class Words(NamedTuple):
    """A column of text as its distinct words, of which "" is the missing one, and each row's."""

    codes: np.ndarray
    distinct: list[str]

    def mapped(self, meaning: Callable[[str], float]) -> np.ndarray:
        """For each row, the meaning of its word."""
        return np.array([meaning(word) for word in self.distinct])[self.codes]


def _remembered(read: Callable[[Any, str], T]) -> Callable[[Any, str], T]:
    """Several rules look at each column, and it is parsed for the first of them only."""

    @wraps(read)
    def remembering(table: "Table", name: str) -> T:
        if (read, name) not in table.parsed:
            table.parsed[read, name] = read(table, name)
        return table.parsed[read, name]

    return remembering


@dataclass(frozen=True)
class Table:
    """Each column is an array of numbers with one or two axes, or of text objects.

    `rows` has each row's place in the source, which `take` keeps for messages.
    """

    origin: str
    columns: dict[str, np.ndarray]
    rows: np.ndarray
    parsed: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    is_file: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def without(self, names: Iterable[str | None]) -> Self:
        dropped = set(names)
        return replace(self, columns={k: v for k, v in self.columns.items() if k not in dropped})

    def find(self, name: str) -> str | None:
        """The column with this name or, failing that, with its letters and digits."""
        if name in self.columns:
            return name
        return next((own for own in self.columns if spelling(own) == spelling(name)), None)

    def require(self, name: str) -> str:
        if not self.columns:
            raise ValueError(f"{self.origin} lack the column {name!r}: add it.")
        return self.find(name) or known_name(name, self.columns, f"column of {self.origin}")

    def where(self, row: int) -> str:
        return f"{self.origin}, row {self.rows[row]} (from 0)"

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> NoReturn:
        """Name the first row that `bad` marks, and its cell in this column."""
        rows = np.nonzero(bad)[0]
        row = int(rows[self.rows[rows].argmin()])
        cell = self.columns[name][row]
        shown = excerpt(f"{cell:.15g}" if isinstance(cell, float) else cell)
        raise ValueError(f"{self.where(row)}: {shown} in {name!r} {problem}.")

    @_remembered
    def has_words(self, name: str) -> bool:
        """Whether a column holds text that is not meant as numbers."""
        if self.columns[name].dtype != object:
            return False
        distinct = pd.unique(self.columns[name])[:_SAMPLE_CELLS]
        cells = [cell for cell in distinct if cell.lower() not in _NO_NUMBER]
        numeric = sum(bool(_NUMBER_LIKE.fullmatch(cell) or _LIST.match(cell)) for cell in cells)
        return 2 * numeric < len(cells)

    def as_written(self, name: str) -> np.ndarray:
        """A column as its source spells it."""
        return self.columns[name]

    @_remembered
    def words(self, name: str) -> Words:
        """A column as text. Each word has its commonest spelling."""
        column = self.columns[name]
        column = self.as_written(name) if column.dtype.kind == "i" else column  # 01 is not 1
        codes, cells = pd.factorize(column.reshape(len(self)), use_na_sentinel=False)
        text = [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells]
        usual: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            usual.setdefault(word_key(text[index]), text[index])
        meant = {"Na", "-"} if "+" in text else {"Na"}  # sodium, and a test's result
        text = [
            "" if cell.lower() in _MISSING and cell not in meant else usual[word_key(cell)]
            for cell in text
        ]
        merged, distinct = pd.factorize(np.array(text, object))
        return Words(merged[codes], distinct.tolist())

    @_remembered
    def numbers(self, name: str) -> np.ndarray:
        """A column as numbers of shape (rows, width), with NaN where it is missing."""
        values = self.columns[name]
        if values.dtype == object:
            values = self._parsed(name)
        values = values[:, None] if values.ndim == 1 else values
        if values.dtype.kind == "f" and (huge := np.abs(values) > _LARGEST).any():
            self.refuse(name, huge, "is infinite or too large: correct it, or leave it empty")
        return values

    def _parsed(self, name: str) -> np.ndarray:
        codes, distinct = pd.factorize(self.columns[name])
        known = np.array([cell.lower() not in _NO_NUMBER for cell in distinct], bool)
        cells = [cell.replace("\u2212", "-") for cell in distinct[known]]

        def refuse(flags: Iterable[object], problem: str) -> None:
            bad = np.zeros(len(distinct), bool)
            bad[known] = list(map(bool, flags))
            if bad.any():
                self.refuse(name, bad[codes], problem)

        if mark := self._doubtful_mark(cells):
            refuse(
                (mark in cell for cell in cells),
                "may have a thousands separator: save the column without those, and with decimal "
                "points, as comma-separated values",
            )
        if self._are_lists(cells[:: len(cells) // _SAMPLE_CELLS + 1]):
            if could_be_numbers(cells):
                refuse(cells, "could be one number or two: write it as 1.5, or as [1, 5]")
            text = "\0".join(cells).translate(_LIST_MARKS)
            try:
                values = np.loadtxt(io.StringIO(text), ndmin=2, comments=None)
            except ValueError:
                values = np.empty(0)
            if len(values) != len(cells):
                items = text.split("\n")
                width = len(items[0].split())
                refuse(
                    (len(p) != width or not all(map(is_number, p)) for p in map(str.split, items)),
                    f"is not a list of {width} numbers, as the first is: correct it",
                )
        else:
            refuse(
                (not is_amount(cell) for cell in cells),
                "is not a plain number, as others there are: correct it or leave it empty",
            )
            values = np.array([cell.replace(",", ".") for cell in cells], float)[:, None]
        full = np.full((len(distinct), values.shape[1]), np.nan)
        full[known] = values
        return full[codes]

    def _doubtful_mark(self, cells: list[str]) -> str | None:
        """The comma or point that could as well mark thousands as decimals, if there is one."""
        has_commas = any("," in cell for cell in cells) and could_be_numbers(cells)
        marks = ",." if has_commas else ""
        return next((mark for mark in marks if could_be_thousands(cells, mark)), None)

    def _are_lists(self, cells: list[str]) -> bool:
        return 2 * sum(bool(_LIST.match(cell)) for cell in cells) > len(cells)


def spelling(name: str) -> str:
    """What stays of a name when its case and punctuation change."""
    return re.sub(r"[\W_]", "", name).casefold() or name


def word_key(word: str) -> str:
    """Words are the same in any case, but symbols such as Co and CO are not."""
    plain = unicodedata.normalize("NFKC", word).casefold().removesuffix(".")
    return plain if len(plain) > 2 else word


def could_be_numbers(cells: list[str]) -> bool:
    """Whether each cell could be one number in some way of writing, and they are not one-hot."""
    is_one_hot = set(cells) <= {"0,0", "0,1", "1,0", "1,1"}
    return not is_one_hot and all(is_amount(cell) or _THOUSANDS.fullmatch(cell) for cell in cells)


def could_be_thousands(cells: Iterable[str], mark: str) -> bool:
    """Whether some cells have this mark, and each of those has it where thousands end."""
    marked = [cell for cell in cells if mark in cell]
    return bool(marked) and all(map(_THOUSANDS.fullmatch, marked))
