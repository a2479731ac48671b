"""Figures and tables as Markdown, and the marked places of a page that they are written into."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gnnx.files import atomic_write

_UNITS = (1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns")


def figure(value: float) -> str:
    """Three digits, or all of a larger number's whole ones."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = next((pair for pair in _UNITS if abs(seconds) * pair[0] >= 0.9995), _UNITS[-1])
    return f"{figure(seconds * scale)} {unit}"


def size(count: float | None) -> str:
    if count is None:
        return ""
    return f"{count / 1e9:.2f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def escaped(text: str) -> str:
    """A bar would end a cell, and two tildes would strike out the text between them."""
    return re.sub(r"[|~]", r"\\\g<0>", text)


def markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[str]] = ()) -> str:
    return "\n".join([markdown_row(header), "|---" * len(header) + "|", *map(markdown_row, rows)])


def rewrite_block(page: Path, name: str, text: str) -> None:
    """Replace what stands between ``<!-- name -->`` and the next ``<!-- end -->``."""
    start, end = f"<!-- {name} -->\n", "<!-- end -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    if end not in rest:
        raise ValueError(f"{page} has no place for this: add the lines {start.strip()} and {end}.")
    with atomic_write(page) as path:
        path.write_text(f"{before}{start}{text.rstrip()}\n{rest[rest.index(end) :]}", "utf-8")
