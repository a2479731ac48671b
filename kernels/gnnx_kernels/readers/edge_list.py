"""Edge lists: one edge a row, as SNAP, KONECT, spreadsheets and people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from gnnx_kernels.readers import names
from gnnx_kernels.readers.columns import NAME_THEM, chosen_columns, find_columns
from gnnx_kernels.readers.comments import Comment, remove_comments
from gnnx_kernels.readers.edges import Edges, two_sided
from gnnx_kernels.readers.header import Top, divide_top, doubt_error
from gnnx_kernels.readers.ids import read_ends
from gnnx_kernels.readers.rows import SPACE, Row, find_separator, is_number, sample_rows, split_rows
from gnnx_kernels.readers.table import Table
from gnnx_kernels.readers.text import BadLine, excerpt, line_start

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACE}
_MAX_COLUMN = 10_000
_TAG = re.compile(r"[#%]\w")
_KONECT_KIND = re.compile(rb"\s*%[ \t]*(sym|asym|bip)\b")
_SNAP_UNDIRECTED = re.compile(rb"\s*# Undirected graph\b")


@dataclass(frozen=True)
class ListOptions:
    """What the caller says of an edge list; see `read_graph`. The defaults leave it to the file."""

    header: bool | None = None
    columns: Sequence[int | str] | None = None
    separator: str | None = None
    comments: str | None = None
    skip_lines: int = 0
    text_ids: bool = False

    def __post_init__(self) -> None:
        if self.header is not None and not isinstance(self.header, bool):
            raise TypeError(f"header must be True, False or None, not {self.header!r}.")
        if self.columns is not None and (
            isinstance(self.columns, str)
            or len(self.columns) != 2
            or not all(isinstance(c, str) or c in range(_MAX_COLUMN) for c in self.columns)
        ):
            raise ValueError(f"{self.columns!r} is not two names or positions; {NAME_THEM}.")
        if self.separator is not None and not re.fullmatch(
            r"tab|space|\\t|[\t !#-/:-@\[-`{-~]", self.separator
        ):
            raise ValueError(
                f"The separator must be one punctuation mark, 'tab' or 'space', "
                f"not {self.separator!r}."
            )
        if self.comments is not None and re.search(r"\s", self.comments):
            raise ValueError(f"A comment cannot start with a space, as {self.comments!r} says.")
        if not isinstance(self.skip_lines, Integral) or self.skip_lines < 0:
            raise ValueError(f"The lines to skip must be 0 or more, not {self.skip_lines!r}.")


def read_edge_list(data: bytes, options: ListOptions, bipartite: bool | None = None) -> Edges:
    konect = _KONECT_KIND.match(data)
    kind = konect[1] if konect else b"sym" if _SNAP_UNDIRECTED.match(data) else None
    if options.skip_lines:
        skipped = min(options.skip_lines, len(data))
        data = b"\n" * skipped + data[line_start(data, skipped + 1) :]
    if konect and options.columns is None:
        options = replace(options, columns=(0, 1))  # weights and times may follow, or not
    data, comments = remove_comments(data, options.comments)
    separator = options.separator or find_separator(data)
    separator = _SEPARATOR_NAMES.get(separator, separator)
    top = _read_top(data, separator, comments, options)
    if options.columns is None:
        columns = find_columns(top.header, top.edges, separator)
    else:
        columns = chosen_columns(options.columns, top.header)
    first = top.edges[0]
    table = Table(data, first.line, separator, columns)

    edges = Edges(*read_ends(table, top.header, options.text_ids))
    has_text_ids = edges.node_ids.dtype.kind == "U"
    if has_text_ids and options.comments is None:
        _refuse_ids_like_comments(comments, top, table)
    if options.columns is None:
        _refuse_long_rows(table, top, len(edges.src), has_text_ids)
    if top.in_doubt and not (_first_edge_recurs(edges) or _has_padded_ids(top)):
        raise doubt_error(first)
    if top.header is None and options.header is None and not has_text_ids and kind is None:
        _refuse_counts(first, edges)

    if kind == b"bip" if bipartite is None else bipartite:
        (left, src), (right, dst) = (_used(ends, edges.node_ids) for ends in (edges.src, edges.dst))
        edges = two_sided(src, dst, left, right)
    return replace(edges, symmetric=kind == b"sym")


def _read_top(data: bytes, separator: str, comments: list[Comment], options: ListOptions) -> Top:
    rows = sample_rows(data, separator)
    top = Top(None, rows)
    if (
        rows
        and options.header is not False
        and (header := _commented_header(comments, rows, separator))
    ):
        top = Top(header, rows)
    elif rows:
        named = any(isinstance(column, str) for column in options.columns or ())
        top = divide_top(rows, separator, True if named else options.header)
    if not top.edges:
        tags = any(_TAG.match(comment.text) for comment in comments)
        hint = "; if its ids start with # or %, pass `comments=''`" if tags else ""
        raise ValueError(f"it has no edges, so check that it was saved whole{hint}.")
    return top


def _commented_header(comments: list[Comment], rows: list[Row], separator: str) -> Row | None:
    """A header that is written as the last comment above the edges, as SNAP's is."""
    above = [comment for comment in comments if comment.line < rows[0].line]
    if not above or any(names.sure_ends(row.cells) for row in rows[:2]):
        return None
    text = above[-1].text.lstrip("#%")
    header = next(split_rows([text.encode()], separator, above[-1].line))
    if separator == "\t" and len(header.cells) > len(rows[0].cells) and not header.cells[0]:
        header = Row(header.line, header.cells[1:])
    ends = names.sure_ends(header.cells) or names.likely_ends(header.cells)
    return header if ends and len(header.cells) == len(rows[0].cells) else None


def _used(ends: np.ndarray, node_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids that occur in one column, and the column as positions among them."""
    present = np.bincount(ends, minlength=len(node_ids)) > 0
    return node_ids[present], (np.cumsum(present) - 1)[ends]


def _first_edge_recurs(edges: Edges) -> bool:
    """Whether a word of the first row names a node in another row, which a header's would not."""
    ends = (edges.src[0], edges.dst[0])
    words = [end for end in ends if not str(edges.node_ids[end]).isdecimal()]
    others = (edges.src != ends[0]) | (edges.dst != ends[1])
    return bool(np.isin(edges.src[others], words).any() or np.isin(edges.dst[others], words).any())


def _has_padded_ids(top: Top) -> bool:
    """Directly above ids like 007, which are text, a word and a number are one more edge."""
    first, *below = top.edges
    padded = any(re.fullmatch(r"0\d+", cell) for row in below for cell in row.filled[:2])
    return padded and first.line + 1 == below[0].line and any(map(is_number, first.filled[:2]))


def _refuse_counts(first: Row, edges: Edges) -> None:
    """A first row of "nodes edges", or "rows columns entries", is no edge."""
    count = len(edges.src) - 1
    if count < 3 or first.filled[1:] not in ([str(count)], [first.filled[0], str(count)]):
        return
    rest = np.union1d(edges.src[1:], edges.dst[1:])
    low, high = edges.node_ids[rest[[0, -1]]]
    # A count of edges that is also a node's id is more likely that id, unless there are many.
    is_id = count in edges.node_ids[rest] and len(first.filled) == 2
    nodes = edges.node_ids[edges.src[0]]
    if low >= 0 and high <= nodes <= 2 * len(rest) and (count > 20 or not is_id):
        raise BadLine(
            first.line,
            f"{first} could be the numbers of nodes and edges, or an edge; pass "
            f"`skip_lines={first.line}` if it is the numbers, or else `header=False`.",
        )


def _refuse_ids_like_comments(comments: list[Comment], top: Top, table: Table) -> None:
    """Among text ids, ``#love,#peace`` may be an edge and ``Room # 5`` an id."""
    width = len(top.edges[0].cells)
    for comment in comments:
        if comment.whole_line:
            is_header = top.header is not None and comment.line <= top.header.line
            suspect = not is_header and _TAG.match(comment.text) is not None
            if suspect:
                row = next(split_rows([comment.text.encode()], table.separator))
                suspect = len(row.cells) == width
        else:
            suspect = table.separator != SPACE and comment.line >= table.first_line
        if suspect:
            raise BadLine(
                comment.line,
                f"{excerpt(comment.text)} could be a comment or hold an id; pass "
                f"`comments={comment.text[0]!r}` if it is a comment, and `comments=''` if not.",
            )


def _refuse_long_rows(table: Table, top: Top, rows: int, has_text_ids: bool) -> None:
    """A row with a cell too many has a separator inside a value, which shifts the columns."""
    if top.header is None and not has_text_ids:
        return  # a weight may be left out
    width = max(len(top.edges[0].cells), len(top.header.cells) if top.header else 0)
    if table.separator == SPACE:
        if not has_text_ids or top.edges[0].cell(2).startswith("{"):
            return
        in_cell = np.frombuffer(table.data, np.uint8, offset=table.start) > ord(" ")
        regular = np.count_nonzero(in_cell[:-1] > in_cell[1:]) == rows * width
    else:
        regular = table.data.count(table.separator.encode(), table.start) == rows * (width - 1)
    if regular:
        return
    for row in table.rows():
        extras = [cell for cell in row.cells[width:] if cell]
        is_weight = has_text_ids and re.fullmatch(r"[-+.\deE]+|[#{].*", " ".join(extras))
        if extras and not is_weight:
            raise BadLine(
                row.line,
                f"{row} has {len(row.cells)} cells where the table has {width}; quote values that "
                f"hold the separator, or {NAME_THEM}.",
            )
