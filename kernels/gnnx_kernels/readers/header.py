"""Tell an edge list's titles and header from its first edge."""

import re
from dataclasses import dataclass

from gnnx_kernels.readers import names
from gnnx_kernels.readers.rows import SPACE, Row, is_amount, is_number, usual_width
from gnnx_kernels.readers.text import BadLine

_MAX_TITLE_ROWS = 30
_YEAR = re.compile(r"(19|20)\d\d")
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
        if _heads_row_labels(rows[0], rows[1:]):
            return Top(rows[0], rows[1:])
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


def _with_header(header: Row, below: list[Row]) -> Top:
    # A row of dashes below the header is a rule, or the units of columns that have none.
    if below and all(re.fullmatch(r"[-=_:+]+", cell) for cell in below[0].filled[:2]):
        below = below[1:]
    return Top(header, below)


def _heads_row_labels(row: Row, below: list[Row]) -> bool:
    """Whether `row` is a header as pandas writes it, with no name above the row labels."""
    labels = [edge.cells[0] for edge in below if len(edge.cells) == len(row.cells)]
    if row.cells[0] or len(row.cells) < 3 or len(labels) < len(below) or not all(labels):
        return False
    counted = [str(column) for column in range(len(row.cells) - 1)]
    return row.cells[1:] == counted or row.cells[1 : len(labels) + 1] == labels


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
    width = usual_width(numbers)
    spacing = numbers[1].line - numbers[0].line if len(numbers) > 1 else 2
    words_below = {cell for row in numbers for cell in row.filled[:2] if not is_number(cell)}
    # The rows that touch the numbers and are shaped like them may be edges between words.
    block: list[Row] = []
    for row in reversed(above):
        touches = row.line + spacing >= (block or numbers)[0].line
        recurs = not words_below.isdisjoint(row.filled[:2])
        if not (recurs or (touches and 2 <= len(row.filled) <= width)):
            break
        block.insert(0, row)
    for row in above:
        _refuse_lone_number(row)
    ids = [cell for row in block for cell in row.filled[:2]]
    if any(map(is_number, ids)) or not words_below.isdisjoint(ids):
        if any(map(is_number, block[0].filled[:2])):
            return Top(None, block + numbers, in_doubt=True)
        return _above_text(block[0], block[1:] + numbers)
    if sum(map(_could_be_header, block)) > 1:
        named = any(names.is_node_name(c) or names.is_attribute(c) for c in block[-1].filled)
        if not (named or _reads_as_header(block[-1])):
            raise BadLine(
                block[0].line,
                f"{block[0]} and the row below could be headers or edges; pass `header=False` if "
                f"they are edges, or else `skip_lines={block[-1].line - 1}`.",
            )
    last = next(filter(_could_be_header, reversed(above)), None)
    if last is None or (last not in block and any(map(is_number, last.filled))):
        return Top(None, numbers)
    fits = len(numbers[0].cells) - len(last.cells) in (0, 1) or len(last.filled) == width
    return Top(last if fits else None, numbers)


def _could_be_header(row: Row) -> bool:
    return len(row.filled) >= 2 and any(character.isalpha() for character in "".join(row.filled))


def _above_text(first: Row, below: list[Row]) -> Top:
    """Decide on the first row of a table whose ids are words."""
    cells_below = {cell for row in below if row.cells != first.cells for cell in row.filled}
    over_numbers = [
        cell
        for column, cell in enumerate(first.cells)
        if (values := [row.cell(column) for row in below if row.cell(column)])
        and all(map(is_amount, values))
    ]
    labels = [cell for cell in over_numbers if cell.lower() not in _MISSING and cell[0].isalpha()]
    edges = [first, *below]
    if any(map(names.is_attribute, labels)):
        return _with_header(first, below)
    if not cells_below.isdisjoint(first.filled[:2]):
        return Top(None, edges)
    if all(_looks_like(cell, cells_below or {cell}) for cell in first.filled[:2]) and not labels:
        named = names.likely_ends(first.cells) or (
            not below and names.is_node_name(first.filled[0])
        )
        return Top(None, edges, in_doubt=bool(named))
    if _reads_as_header(first) or any(not re.search(r"\d", label) for label in labels):
        return _with_header(first, below)
    has_weight = any(map(is_amount, over_numbers if below else first.filled))
    is_edge = (
        (has_weight and not _could_be_title(first, below))
        or any(re.search(r"^\{|@|://", cell) for cell in first.filled)
        or any(cell in cells_below and not is_amount(cell) for cell in first.filled)
    )
    return Top(None, edges, in_doubt=not is_edge)


def _could_be_title(first: Row, below: list[Row]) -> bool:
    """Whether a row that ends in a number may be "Survey of 2024", and no edge with a weight."""

    def style(row: Row) -> list[tuple[bool, bool]]:
        return [(cell[0].isupper(), bool(_YEAR.fullmatch(cell))) for cell in row.filled]

    if not below:
        return False
    gap = below[0].line - first.line
    if len(below) > 1 and gap > below[1].line - below[0].line:
        return True
    signs = (
        len(below) == 1 and gap > 1,
        first.filled[-1].isdecimal(),
        style(first) not in map(style, below),
    )
    return sum(signs) >= 2


def _reads_as_header(row: Row) -> bool:
    return len(row.filled) >= 2 and (
        bool(names.likely_ends(row.cells))
        or names.are_numbered(*row.filled[:2])
        or sum(map(names.is_node_name, row.filled)) >= 2
    )


def _is_title(row: Row, below: list[Row], separator: str) -> bool:
    if row.starts_with_numbers:
        return False
    _refuse_lone_number(row)
    if not set(row.filled).isdisjoint(cell for edge in below for cell in edge.filled):
        return False
    if len(row.filled) == 1:
        return True
    width = usual_width(below)
    signs = (
        below[0].line > row.line + 1,
        len(row.filled) != width,
        len(below) > 1 and _reads_as_header(below[0]) and not _reads_as_header(row),
    )
    return sum(signs) >= 2 or (separator == SPACE and len(row.filled) > width >= 2)


def _looks_like(cell: str, others: set[str]) -> bool:
    """Whether `cell` follows the pattern of most `others`: n1 that of n22, or a that of b."""

    def pattern(text: str) -> str:
        return "letter" if len(text) == 1 and text.isalpha() else re.sub(r"\d+", "0", text)

    return 2 * sum(pattern(other) == pattern(cell) for other in others) >= max(len(others), 1)


def _refuse_lone_number(row: Row) -> None:
    """Neither ``5`` nor, above rows with commas, ``1 2`` is a title."""
    if len(row.filled) == 1 and re.fullmatch(r"\d[\d\s,;|]*", row.filled[0]):
        raise BadLine(
            row.line,
            f"{row} is one cell, but an edge has two ends; write it as the other rows are, or if "
            f"it is a count or a title, pass `skip_lines={row.line}`.",
        )
