"""Turn a file, compressed or not, into UTF-8 lines."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import IO, Any

from gnnx_kernels.runtime.memory import require_memory

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
}
_BLOCK_BYTES = 1 << 24
# Memory that reading needs for each byte of text.
_BYTES_A_BYTE = 6


class BadLine(ValueError):
    """A fault at a known line, counted from 1."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line, self.problem = line, problem

    def __str__(self) -> str:
        return f"line {self.line}: {self.problem}"


class NotText(BadLine):
    """Bytes that are not text in the encoding that they were read with."""


def plain_name(path: Path) -> str:
    """The file's name without the suffix of its compression."""
    return path.stem if path.suffix.lower() in _OPENERS else path.name


def find_sibling(path: Path, name: str) -> Path | None:
    """The file beside `path` that has this name, compressed or not."""
    candidates = (path.with_name(name + suffix) for suffix in ("", *_OPENERS))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, and undo the compression that its suffix names."""
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def read_text(path: Path, encoding: str | None = None) -> bytes:
    """The file's text as UTF-8, with no byte-order mark and every line ending in ``\\n``."""
    data = _read_bytes(path)
    if encoding is not None or not data.isascii():
        try:
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding: try cp1252 or utf-16.") from None
        except UnicodeDecodeError as error:
            problem = f"the text is not {encoding or 'UTF-8'}; save it as UTF-8 text."
            raise NotText(line_at(data, error.start), problem) from None
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (nul := data.find(b"\0")) >= 0:
        problem = "it has a NUL byte, which text does not; save it as UTF-8 text without one."
        raise NotText(line_at(data, nul), problem)
    return data if data.endswith(b"\n") else data + b"\n"


def line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def line_start(data: bytes, line: int) -> int:
    return sum(map(len, islice(io.BytesIO(data), line - 1)))


def excerpt(text: str | bytes) -> str:
    """Quote a short, printable piece of a file for an error message."""
    text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() not in _OPENERS:
        _require_room(path.stat().st_size)
        return path.read_bytes()
    text = io.BytesIO()
    with open_bytes(path) as file:
        try:
            while text.write(file.read(_BLOCK_BYTES)):
                _require_room(text.tell())
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"it is damaged or cut short ({error}); copy it again.") from None
    return text.getvalue()


def _require_room(text_bytes: int) -> None:
    require_memory(text_bytes * _BYTES_A_BYTE, "reading it", "build a SciPy matrix in pieces")
