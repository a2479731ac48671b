"""Parse a table of plain integers, the bulk of most graph files, several times as fast as pandas.

Anything unusual gives None, and is left to a general reader, which can say what is wrong.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnnx_kernels.runtime.compiler import i64, inline, kernel, u64

_ZERO, _NINE, _MINUS, _QUOTE, _SPACE, _TAB, _NEWLINE = b'09-" \t\n'
_MOST_DIGITS = 19  # any such number fits in 64 bits without a sign


def read_integers(
    data: bytes, separator: str = ",", start: int = 0, columns: Sequence[int] | None = None
) -> np.ndarray | None:
    """The rows of ``data[start:]`` as a 2-D int64 array, or None unless all cells are plain.

    A plain cell is one that `str` could give, such as ``7`` or ``-7`` but not ``007``, ``+7`` or
    ``7.0``, with any spaces around it. Empty rows are skipped. With `columns`, only those are read
    and the others may hold anything; otherwise every row must be as long as the first. A space as
    `separator` stands for any run of spaces and tabs.
    """
    if not data.endswith(b"\n"):  # the parser counts on that to stop it
        data += b"\n"
    has_others = columns is not None
    if columns is None:
        first = data[start : data.find(b"\n", start)]
        cells = first.split(None if separator == " " else separator.encode())
        columns = range(max(len(cells), 1))
    slots = np.full(max(columns) + 1, -1)
    slots[list(columns)] = range(len(columns))
    text = np.frombuffer(data, np.uint8)[start:]
    # Room for the shortest rows there could be. Pages that are never written cost nothing.
    table = np.empty((len(text) // (2 * len(columns)) + 1, len(columns)), np.int64)
    rows = _parse(text, ord(separator), slots, has_others, table)
    if rows < 0:
        return None
    table.resize((rows, len(columns)), refcheck=False)
    return table


@inline
def _skip_blanks(text: np.ndarray, at: int, separator: int) -> int:
    while text[at] == _SPACE or (text[at] == _TAB and separator != _TAB):
        at += u64(1)
    return at


@inline
def _ends_cell(byte: int, separator: int) -> bool:
    return byte in (separator, _NEWLINE) or (separator == _SPACE and byte == _TAB)


@inline
def _skip_cell(text: np.ndarray, at: int, separator: int) -> int:
    """Where the cell ends: past the text, if it opens a quote and never closes it."""
    has_quotes, quoted = text[at] == _QUOTE, False
    while at < u64(text.size - 1) and (quoted or not _ends_cell(text[at], separator)):
        quoted ^= has_quotes and text[at] == _QUOTE
        at += u64(1)
    return u64(text.size) if quoted else at


@inline
def _read_number(text: np.ndarray, at: int) -> Any:
    """The number that starts here, where it ends, and whether it is plain."""
    negative = text[at] == _MINUS
    first = end = at + u64(negative)
    value = u64(0)
    while _ZERO <= text[end] <= _NINE:
        value, end = u64(10) * value + u64(text[end] - _ZERO), end + u64(1)
    is_padded = text[first] == _ZERO and end > at + u64(1)
    is_plain = 0 < i64(end - first) <= _MOST_DIGITS and i64(value) >= 0 and not is_padded
    return -i64(value) if negative else i64(value), end, is_plain


@kernel
def _parse(
    text: np.ndarray, separator: int, slots: np.ndarray, has_others: bool, table: np.ndarray
) -> int:
    """Put column c in ``table[:, slots[c]]``. Returns the number of rows, or -1."""
    at, rows, column, found = u64(0), 0, 0, 0
    while at < u64(text.size):
        at = _skip_blanks(text, at, separator)
        if not _ends_cell(text[at], separator):
            if column < slots.size and slots[u64(column)] >= 0:
                value, end, is_plain = _read_number(text, at)
                at = end if separator == _SPACE else _skip_blanks(text, end, separator)
                if not (is_plain and _ends_cell(text[at], separator)):
                    return -1
                table[u64(rows), u64(slots[u64(column)])] = value
                found += 1
            else:
                at = _skip_cell(text, at, separator)
                if not has_others or at == u64(text.size):
                    return -1
        column += 1
        if text[at] == _NEWLINE:
            if 0 < found < table.shape[1]:
                return -1
            rows, column, found = rows + (found > 0), 0, 0
        at += u64(1)
    return rows
