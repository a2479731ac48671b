"""Refuse an edge list that, once read whole, could also mean something else."""

import re

import numpy as np

from gnnx_kernels.readers import names
from gnnx_kernels.readers.columns import NAME_THEM
from gnnx_kernels.readers.comments import Comment
from gnnx_kernels.readers.edges import Edges
from gnnx_kernels.readers.header import Top
from gnnx_kernels.readers.rows import SPACE, Row, is_number, split_rows
from gnnx_kernels.readers.table import Table
from gnnx_kernels.readers.text import BadLine, excerpt


def refuse_possible_header(top: Top, edges: Edges) -> None:
    if not (_first_edge_recurs(edges) or _has_padded_ids(top)):
        row = top.edges[0]
        raise BadLine(
            row.line,
            f"{row} could be a header or an edge; say which with `header=True` or "
            f"`header=False`, or drop a title with `skip_lines={row.line}`.",
        )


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


def refuse_merged_kinds(header: Row, columns: tuple[int, int], edges: Edges) -> None:
    """User 1 is not movie 1."""
    kinds = [header.cell(column) for column in columns]
    if names.are_two_kinds(*kinds) and np.isin(edges.src, edges.dst).any():
        raise BadLine(
            header.line,
            f"{excerpt(kinds[0])} and {excerpt(kinds[1])} use the same ids; pass `bipartite=True` "
            "if they are different nodes, or else `bipartite=False`.",
        )


def refuse_counts(first: Row, edges: Edges) -> None:
    """A first row of "nodes edges", or "rows columns entries", is no edge."""
    count = len(edges.src) - 1
    if count < 3 or first.filled[1:] not in ([str(count)], [first.filled[0], str(count)]):
        return
    rest = np.union1d(edges.src[1:], edges.dst[1:])
    low, high = edges.node_ids[rest[[0, -1]]]
    # A count of edges that is also a node's id is more likely that id, if there are few.
    is_id = count in edges.node_ids[rest] and len(first.filled) == 2
    nodes = edges.node_ids[edges.src[0]]
    if low >= 0 and high <= nodes <= 2 * len(rest) and (count > 3 or not is_id):
        raise BadLine(
            first.line,
            f"{first} could be the numbers of nodes and edges, or an edge; pass "
            f"`skip_lines={first.line}` if it is the numbers, or else `header=False`.",
        )


def refuse_ids_like_comments(comments: list[Comment], top: Top, table: Table) -> None:
    """Among text ids, ``#love,#peace`` may be an edge and ``Room # 5`` an id."""
    width = len(top.edges[0].cells)
    for comment in comments:
        if comment.whole_line:
            is_header = top.header is not None and comment.line <= top.header.line
            suspect = not is_header and comment.could_be_id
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


def refuse_long_rows(table: Table, top: Top, rows: int, has_text_ids: bool) -> None:
    """A row with a cell too many has a separator inside a value, which shifts the columns."""
    if top.header is None and not has_text_ids:
        return  # a weight may be left out
    width = max(len(top.edges[0].cells), len(top.header.cells) if top.header else 0)
    is_spaced = table.separator == SPACE
    if is_spaced and (not has_text_ids or top.edges[0].cell(2).startswith("{")):
        return
    text = np.frombuffer(table.data, np.uint8, offset=table.start)
    gaps = text <= ord(" ") if is_spaced else text == ord(table.separator)
    if b'"' in table.data:
        gaps &= ~np.logical_xor.accumulate(text == ord('"'))
    cells = np.count_nonzero(gaps[1:] > gaps[:-1]) if is_spaced else np.count_nonzero(gaps) + rows
    if cells == rows * width:  # which spares nearly every file the slow look at each row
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
