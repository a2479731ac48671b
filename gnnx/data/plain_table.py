"""The quick way to read a table that holds only whole numbers, as OGB's and most of TU's do."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from gnnx_kernels.runtime.compiler import kernel

_ZERO, _NINE, _COMMA, _SPACE, _NEWLINE = b"09, \n"
_MOST_DIGITS = 18  # so that a number fits in int64
_TOP_BYTES = 1 << 16


def read_plain(path: Path) -> np.ndarray | None:
    """The table, if every line ends in a newline and lists equally many numbers of digits alone.

    They are separated by commas, which spaces may follow. Any other file gives None.
    """
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            if file.read(_TOP_BYTES).translate(None, b"0123456789, \n"):
                return None  # without holding all of a large file of fractions in memory
            file.seek(0)
            text = file.read()
    except (OSError, EOFError, zlib.error):
        return None
    if not text.endswith(b"\n"):
        return None
    rows, columns = text.count(b"\n"), text.count(b",", 0, text.index(b"\n")) + 1
    if 2 * rows * columns > len(text):
        return None
    table = np.empty((rows, columns), np.int64)
    return table if _fill(np.frombuffer(text, np.uint8), table) else None


@kernel
def _fill(text: np.ndarray, table: np.ndarray) -> bool:
    """Whether `text` is plain. It has a newline for each row of `table`, the last at its end."""
    at, last = 0, table.shape[1] - 1
    for row in range(len(table)):
        for column in range(last + 1):
            while column and text[at] == _SPACE:
                at += 1
            start, value = at, 0
            while _ZERO <= text[at] <= _NINE:
                value = 10 * value + (text[at] - _ZERO)
                at += 1
            ending = _NEWLINE if column == last else _COMMA
            if not 0 < at - start <= _MOST_DIGITS or text[at] != ending:
                return False
            table[row, column] = value
            at += 1
    return True
