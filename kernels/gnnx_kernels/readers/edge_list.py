"""Edge lists: one edge a row, as SNAP, KONECT, spreadsheets and people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from gnnx_kernels.readers import doubts, names
from gnnx_kernels.readers.columns import NAME_THEM, chosen_columns, find_columns
from gnnx_kernels.readers.comments import Comment, remove_comments
from gnnx_kernels.readers.edges import Edges, two_sided
from gnnx_kernels.readers.header import Top, divide_top
from gnnx_kernels.readers.ids import read_ends
from gnnx_kernels.readers.rows import SPACE, Row, find_separator, sample_rows, split_rows
from gnnx_kernels.readers.table import Table
from gnnx_kernels.readers.text import line_start

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACE}
_MAX_COLUMN = 10_000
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
        doubts.refuse_ids_like_comments(comments, top, table)
    if options.columns is None:
        doubts.refuse_long_rows(table, top, len(edges.src), has_text_ids)
    if top.in_doubt:
        doubts.refuse_possible_header(top, edges)
    if top.header is None and options.header is None and not has_text_ids and kind is None:
        doubts.refuse_counts(first, edges)
    if top.header is not None and bipartite is None:
        doubts.refuse_merged_kinds(top.header, columns, edges)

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
        tags = any(comment.could_be_id for comment in comments)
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
