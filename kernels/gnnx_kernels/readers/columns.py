"""Find the two columns of an edge list that hold the ends of each edge."""

import re
from collections.abc import Sequence

from gnnx_kernels.readers import names
from gnnx_kernels.readers.rows import SPACE, Row, holds_value, is_amount, is_number
from gnnx_kernels.readers.text import BadLine, excerpt

NAME_THEM = "name the source and target columns, as in `columns=(0, 1)`"
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{4}.*")


def chosen_columns(columns: Sequence[int | str], header: Row | None) -> tuple[int, int]:
    """The positions of the columns that the caller named."""
    known = [" ".join(cell.casefold().split()) for cell in header.cells] if header else []
    positions = []
    for column in columns:
        if isinstance(column, str):
            name = " ".join(column.casefold().split())
            if name not in known:
                raise ValueError(f"it has no column {column!r}; its header is {header}.")
            column = known.index(name)
        positions.append(column)
    if positions[0] == positions[1]:
        raise ValueError(f"the source and target are the same column; {NAME_THEM}.")
    return positions[0], positions[1]


def find_columns(header: Row | None, edges: list[Row], separator: str) -> tuple[int, int]:
    """The columns that the header names, or else the first two that can hold nodes."""
    columns = _likeliest_columns(header, edges, separator)
    for column, other in (columns, columns[::-1]):
        cells = [row.cell(column) for row in edges]
        fractional = [row for row in edges if re.search(r"[.,]\d*[1-9]", row.cell(column))]
        beside_words = any(row.cell(other)[:1].isalpha() for row in edges)
        if fractional and beside_words and all(map(is_amount, cells)):
            row = fractional[0]
            raise BadLine(
                row.line,
                f"{excerpt(row.cell(column))} looks like a weight, not an id; {NAME_THEM}.",
            )
    return columns


def _likeliest_columns(header: Row | None, edges: list[Row], separator: str) -> tuple[int, int]:
    used = sorted({i for row in edges for i, cell in enumerate(row.cells) if holds_value(cell)})
    if header is not None:
        _refuse_matrix(edges, header)
        if len(header.cells) == len(edges[0].cells) - 1 and _counts_rows(edges):
            raise BadLine(
                header.line,
                f"the header {header} is one cell shorter than the rows, which may start with a "
                "row number; name the source and target columns, as in `columns=(1, 2)`.",
            )
        # Where spaces separate columns, a name of two words shifts the ones after it.
        if separator != SPACE or len(header.cells) <= max(len(row.cells) for row in edges):
            return _named_columns(header, edges, used)
    if len(used) < 2:
        raise BadLine(
            edges[0].line,
            f"{edges[0]} is one cell, but an edge needs a source and a target; if it has both, "
            "name what separates them, as in `separator=':'`.",
        )
    if len(used) > 2:
        _refuse_matrix(edges, None)
        _refuse_edge_index(edges)
        _refuse_ragged(edges)
        _refuse_triples(edges, used)
    return used[0], used[1]


def _named_columns(header: Row, edges: list[Row], used: list[int]) -> tuple[int, int]:
    sure = names.sure_ends(header.cells)
    free = [column for column in used if not names.is_attribute(header.cell(column))]
    if sure:
        others = [column for column in free if column not in sure]
        if len(others) < 2 or not _DATE.fullmatch(edges[0].cell(sure[0])):
            return sure
        free = others  # "from" and "to" say when the edge existed
    if len(used) == 2 and header.cell(used[0]).lower() in ("id", "index"):
        free = [used[0], *free]
    if len(free) < 2:
        free = [column for column, name in enumerate(header.cells) if not names.is_attribute(name)]
    if len(free) < 2:
        if len(used) == 2 and not any(map(names.is_node_name, header.cells)):
            return used[0], used[1]  # a title, such as "Edge list"
        raise BadLine(
            header.line, f"the header {header} does not name two columns of nodes; {NAME_THEM}."
        )
    pairs = names.likely_ends(header.cells)
    for pair in pairs:
        if set(pair) == set(free[:2]):
            return pair
    nodes = [column for column, name in enumerate(header.cells) if names.is_node_name(name)]
    nodes = [column for column in nodes if column in free or column not in used]
    if len(nodes) == 2:
        for first, second in (nodes, nodes[::-1]):
            if names.are_numbered(header.cell(first), header.cell(second)):
                return first, second
    if nodes[:2] != free[:2] and (pairs or len(nodes) >= 2):
        if len(pairs) == 1 and set(pairs[0]) == set(nodes):
            return pairs[0]
        raise BadLine(
            header.line, f"several columns of {header} could hold the nodes; {NAME_THEM}."
        )
    return free[0], free[1]


def _counts_rows(edges: list[Row]) -> bool:
    """Whether the rows may be as R writes them: a row number, which has no name, then two ids."""
    firsts = [row.cells[0] for row in edges]
    if any(not row.cell(2) or row.cell(1).isdecimal() != row.cell(2).isdecimal() for row in edges):
        return False
    return any(firsts == [str(start + i) for i in range(len(edges))] for start in (0, 1))


def _refuse_matrix(edges: list[Row], header: Row | None) -> None:
    """An adjacency matrix would be read as a few edges between nodes named 0 and 1."""
    if header is None:
        width = len(edges[0].filled)
        values = {cell for row in edges for cell in row.filled}
        zeros_and_ones = all(is_number(cell) and float(cell) in (0, 1) for cell in values)
        zero_diagonal = len(edges) >= min(width, 100) > 2 and all(
            is_number(cell := row.cell(i)) and float(cell) == 0 for i, row in enumerate(edges)
        )
        is_matrix = zero_diagonal or (zeros_and_ones and len(edges) > 2)
    else:
        row_names = [row.cells[0] for row in edges]
        is_matrix = min(len(edges), len(header.cells) - 1) > 1 and row_names in (
            header.cells[1 : len(edges) + 1],
            header.cells[: len(edges)],
        )
    if is_matrix:
        raise ValueError(
            "it looks like an adjacency matrix, not a list of edges; save it as Matrix Market or "
            f"with scipy.sparse.save_npz, or if it is a list, {NAME_THEM}."
        )


def _refuse_edge_index(edges: list[Row]) -> None:
    """A saved 2 x E edge index would be read as two edges with many extra columns."""
    cells = [cell for row in edges for cell in row.filled]
    if len(edges) == 2 and len(cells) > 8 and all(map(is_number, cells)):
        raise ValueError(
            "it has two long rows, as an edge index does; transpose it to one edge a row, or if "
            f"it is two edges, {NAME_THEM}."
        )


def _refuse_ragged(edges: list[Row]) -> None:
    """Rows of varying length may list all of a node's neighbours, or ids with spaces in them."""
    rows = [row for row in edges if len(row.filled) >= 2 and not row.cell(2).startswith(("{", "#"))]
    if len({len(row.filled) for row in rows}) < 2:
        return
    longest = max(rows, key=lambda row: len(row.filled))
    extras = [cell for row in rows for cell in row.filled[2:]]
    if all(row.starts_with_numbers for row in rows):
        suspect = len(longest.filled) > 3 and all(cell.isdecimal() for cell in extras)
    else:
        same_cells = len({len(row.cells) for row in rows}) == 1
        suspect = not same_cells and not all(map(is_amount, extras))
    if suspect:
        raise BadLine(
            longest.line,
            f"{longest} has more cells than other rows, as in an adjacency list or where ids hold "
            f"the separator; write one edge a row and quote such ids, or {NAME_THEM}.",
        )


def _refuse_triples(edges: list[Row], used: list[int]) -> None:
    """In ``alice knows bob`` the second column is no node."""
    first, second, third = ({row.cell(column) for row in edges} - {""} for column in used[:3])
    if first.isdisjoint(second) and first & third and not all(map(is_number, second)):
        raise BadLine(
            edges[0].line,
            f"{excerpt(edges[0].cell(used[1]))} could be a node or the kind of the edge; name the "
            f"source and target columns, as in `columns=({used[0]}, {used[2]})`.",
        )
