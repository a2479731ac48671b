"""Tell an edge list's titles and header from its first edge."""

import re
from dataclasses import dataclass

from gnnx_kernels.readers import names
from gnnx_kernels.readers.rows import SPACE, Row, is_number, usual_width
from gnnx_kernels.readers.text import BadLine

_MAX_TITLE_ROWS = 30
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?"}


@dataclass(frozen=True)
class Top:
    """The first rows of a table, divided."""

    header: Row | None
    edges: list[Row]
    # The first edge may be a header after all: the rest of the file has to settle that.
    in_doubt: bool = False


def divide_top(rows: list[Row], separator: str, header: bool | None) -> Top:
    """Divide `rows` into titles, which are dropped, a header and edges."""
    first_numbers = next((i for i, row in enumerate(rows) if row.starts_with_numbers), len(rows))
    if header is not False:
        for i, row in enumerate(rows[: min(first_numbers, _MAX_TITLE_ROWS)]):
            if _names_the_ends(row, rows[:i], rows[i + 1 :]):
                return _with_header(row, rows[i + 1 :])
    numbers = rows[first_numbers:]
    if header is None and 2 * sum(row.starts_with_numbers for row in numbers) > len(numbers):
        return _above_numbers(rows[:first_numbers], numbers)
    while len(rows) > 1 and _is_title(rows[0], rows[1:], separator):
        rows = rows[1:]
    if header is None:
        return _above_text(rows[0], rows[1:])
    return _with_header(rows[0], rows[1:]) if header else Top(None, rows)


def doubt_error(row: Row) -> BadLine:
    return BadLine(
        row.line,
        f"{row} could be a header or an edge; say which with `header=True` or `header=False`.",
    )


def _with_header(header: Row, below: list[Row]) -> Top:
    # A row of dashes below the header is a rule, or the units of columns that have none.
    if below and all(re.fullmatch(r"[-=_:+]+", cell) for cell in below[0].filled[:2]):
        below = below[1:]
    return Top(header, below)


def _names_the_ends(row: Row, above: list[Row], below: list[Row]) -> bool:
    ends = names.sure_ends(row.cells)
    if not ends and not above:
        ends = next(iter(names.likely_ends(row.cells)), None)
    if ends is None:
        return False
    ids = {edge.cell(end) for edge in below if edge.cells != row.cells for end in ends}
    if any(row.cells[end] in ids or _looks_like(row.cells[end], ids) for end in ends):
        return False
    wide_above = [title for title in above if len(title.filled) >= 2]
    if any(title.filled[0] in ids for title in wide_above):
        return False
    # Many rows of words with no gap below them are edges, and "from to" is one more.
    return len(wide_above) <= 3 or above[-1].line + 1 < row.line or all(map(is_number, ids))


def _above_numbers(above: list[Row], numbers: list[Row]) -> Top:
    """Divide a table whose rows start with numbers from `numbers` on."""
    cells_below = {cell for row in numbers for cell in row.filled if not is_number(cell)}
    width = usual_width(numbers)
    for i, row in enumerate(above):
        if len(row.filled) == 1 and is_number(row.filled[0]):
            raise _lone_number_error(row)
        if len(row.filled) >= 2 and not cells_below.isdisjoint(row.filled[:2]):
            return Top(None, above[i:] + numbers)
    wide = [row for row in above if len(row.filled) >= 2 and re.search(r"\w", "".join(row.filled))]
    if not wide:
        return Top(None, numbers)
    last = wide[-1]
    touching = last.line + 1 == numbers[0].line and len(last.filled) <= width
    if touching and last.cells[0] and any(map(is_number, last.filled[:2])):
        return Top(None, above[above.index(last) :] + numbers, in_doubt=True)
    if touching and len(wide) > 1 and wide[-2].line + 1 == last.line:
        named = any(names.is_node_name(cell) or names.is_attribute(cell) for cell in last.filled)
        if len(wide[-2].filled) == width and not (named or names.likely_ends(last.cells)):
            raise BadLine(
                wide[-2].line,
                f"{wide[-2]} and {last} could be headers or edges; pass `header=False` if they "
                f"are edges, or else `skip_lines={last.line - 1}`.",
            )
    fits = len(last.cells) == len(numbers[0].cells) or len(last.filled) == width
    return Top(last if fits else None, numbers)


def _above_text(first: Row, below: list[Row]) -> Top:
    """Decide on the first row of a table whose ids are words."""
    cells_below = {cell for row in below if row.cells != first.cells for cell in row.filled}
    is_edge = Top(None, [first, *below])
    if not cells_below.isdisjoint(first.filled[:2]):
        return is_edge
    if names.likely_ends(first.cells) and not _looks_like(first.filled[0], cells_below):
        return _with_header(first, below)
    for column, cell in enumerate(first.cells):
        values = [row.cell(column) for row in below if row.cell(column)]
        over_numbers = bool(values) and all(is_number(v.replace(",", ".")) for v in values)
        if over_numbers and cell.lower() not in _MISSING and not re.search(r"\d", cell):
            return _with_header(first, below)
    if any(is_number(cell) or re.search(r"^\{|@|://", cell) for cell in first.filled):
        return is_edge if first.cells[0] else Top(None, is_edge.edges, in_doubt=True)
    if all(_looks_like(cell, cells_below or {cell}) for cell in first.filled[:2]):
        return Top(None, is_edge.edges, in_doubt=bool(names.likely_ends(first.cells)))
    if sum(map(names.is_node_name, first.filled)) >= 2:
        return _with_header(first, below)
    return Top(None, is_edge.edges, in_doubt=cells_below.isdisjoint(first.filled))


def _is_title(row: Row, below: list[Row], separator: str) -> bool:
    if row.starts_with_numbers:
        return False
    if len(row.filled) == 1 and is_number(row.filled[0]):
        raise _lone_number_error(row)
    if any(cell in edge.filled for edge in below for cell in row.filled):
        return False
    if len(row.filled) == 1:
        return True
    width = usual_width(below)
    set_apart = below[0].line > row.line + 1 and len(row.filled) != width
    return set_apart or (separator == SPACE and len(row.filled) > width >= 2)


def _looks_like(cell: str, others: set[str]) -> bool:
    """Whether `cell` follows the pattern of most `others`: n1 that of n22, or a that of b."""

    def pattern(text: str) -> str:
        return "letter" if len(text) == 1 and text.isalpha() else re.sub(r"\d+", "0", text)

    return 2 * sum(pattern(other) == pattern(cell) for other in others) >= max(len(others), 1)


def _lone_number_error(row: Row) -> BadLine:
    return BadLine(
        row.line,
        f"{row} is one number, but an edge has two ends; complete it, or if it is a count, "
        f"pass `skip_lines={row.line}`.",
    )
