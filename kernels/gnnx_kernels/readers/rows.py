"""Split the first lines of an edge list into cells, and find the separator that does so."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from gnnx_kernels.readers import names
from gnnx_kernels.readers.text import BadLine, excerpt

SPACE = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = ("\t", ";", ",", "|", SPACE)
_SAMPLE_ROWS = 100

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_ARROW = re.compile(r"<?[-=]+>|--|→|:")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if holds_value(cell)]

    @cached_property
    def starts_with_numbers(self) -> bool:
        return len(self.filled) >= 2 and all(map(is_number, self.filled[:2]))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def __str__(self) -> str:
        return excerpt(" ".join(self.filled))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_amount(cell: str) -> bool:
    """Whether this is a number, with a decimal point or a decimal comma."""
    return is_number(cell.replace(",", ".", 1))


def holds_value(cell: str) -> bool:
    return bool(cell) and not _ARROW.fullmatch(cell)


def split_rows(source: Iterable[bytes], separator: str, first_line: int = 1) -> Iterator[Row]:
    """Every row, blank ones too, with the line that it starts on. Slow: for samples and errors."""
    lines = (line.decode() for line in source)
    if separator == SPACE:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error:
        raise BadLine(line, "a cell is too long to be an id; close any open quote.") from None


def sample_rows(data: bytes, separator: str) -> list[Row]:
    rows = split_rows(io.BytesIO(data), separator)
    return list(islice((row for row in rows if row.filled), _SAMPLE_ROWS))


def usual_width(rows: list[Row]) -> int:
    """The most common number of filled cells; of two equally common, the one seen last."""
    return Counter(len(row.filled) for row in reversed(rows)).most_common(1)[0][0]


def find_separator(data: bytes) -> str:
    """The separator under which the first lines look most like an edge list."""
    top = b"".join(islice((line for line in io.BytesIO(data) if line.strip()), _SAMPLE_ROWS))
    samples = {each: sample_rows(top, each) for each in _SEPARATORS if each.encode() in top}
    if "\t" in samples:
        samples.setdefault(SPACE, sample_rows(top, SPACE))
    numeric = {each: sum(row.starts_with_numbers for row in samples[each]) for each in samples}
    if by_numbers := [each for each in samples if 2 * numeric[each] > len(samples[each])]:
        return max(by_numbers, key=lambda each: (numeric[each], _regularity(samples[each])))
    fitting = [each for each in samples if _splits_most(samples[each][1:] or samples[each])]
    for separator in fitting:
        if any(names.sure_ends(row.cells) for row in samples[separator][:5]):
            return separator
    regularity = {each: _regularity(samples[each]) for each in fitting if each != SPACE}
    if "\t" in fitting and regularity["\t"] == max(regularity.values()):
        return "\t"
    if SPACE in fitting and all(_has_edge_data(row) for row in samples[SPACE]):
        return SPACE
    delimiters = list(regularity)
    if len(delimiters) > 1:
        if not re.search(rb"(?<!\d),(?! )|,(?![\d ])", top):  # only "Doe, J" and "0,5"
            delimiters = [each for each in delimiters if each != ","]
        best = max(regularity[each] for each in delimiters)
        delimiters = [each for each in delimiters if regularity[each] == best]
    if len(delimiters) > 1:
        raise ValueError(
            f"both {delimiters[0]!r} and {delimiters[1]!r} could separate its columns; say which, "
            f"as in `separator={delimiters[0]!r}`."
        )
    return next(iter(delimiters or fitting or samples), SPACE)


def _splits_most(rows: list[Row]) -> bool:
    """Whether at least half of the rows, from the first that splits, have two cells or more."""
    splits = [len(row.cells) >= 2 for row in rows]
    return any(splits) and 2 * sum(splits) >= len(splits) - min(splits.index(True), 3)


def _regularity(rows: list[Row]) -> int:
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _has_edge_data(row: Row) -> bool:
    """Whether two plain words come before a weight, or NetworkX's dictionary of attributes."""
    if len(row.cells) < 3 or re.search("[,;|]", "".join(row.cells[:2])):
        return False
    return row.cells[2].startswith("{") or is_amount(row.cells[2])
