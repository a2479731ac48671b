"""DIMACS and PACE files: a problem line, ``p sp 4 5``, then edges between nodes 1 to n."""

import re

from gnnx_kernels.readers.edges import Edges, numbered_nodes
from gnnx_kernels.readers.rows import SPACE
from gnnx_kernels.readers.table import Table
from gnnx_kernels.readers.text import BadLine, excerpt, line_at

_PROBLEM_LINE = re.compile(
    rb"(?:[ \t]*+(?:c[^\n]*+)?\n)*+[ \t]*+p[ \t]+([a-z]+)((?:[ \t]+\d{1,18}){2,3})[ \t]*\n", re.I
)
_USUAL_PROBLEMS = b"asn cep col ds edge edges mat max min ocr sp td tdp tw tww vc".split()
# Comments, and the lines that describe nodes in flow and clique problems.
_OTHER_LINE = re.compile(rb"\n[ \t]*+[cnv][^\n]*+", re.I)


def is_dimacs(data: bytes) -> bool:
    problem = _PROBLEM_LINE.match(data)
    return problem is not None and problem[1].lower() in _USUAL_PROBLEMS


def read_dimacs(data: bytes) -> Edges:
    problem = _PROBLEM_LINE.match(data)
    if problem is None:
        raise ValueError("it does not start with a problem line, such as 'p tw NODES EDGES'.")
    *sides, declared = map(int, problem[2].split())  # PACE 2024 gives the sizes of two sides
    node_ids = numbered_nodes(sum(sides), first=1)
    problem_line, start = line_at(data, problem.end() - 1), problem.end()
    if any(data.find(letter, start) >= 0 for letter in b"cnvCNV"):
        data = data[: start - 1] + _OTHER_LINE.sub(b"\n", data[start - 1 :])
    first = re.compile(rb"\S").search(data, start)
    tag = first[0].lower() if first else b""
    columns = (1, 2) if tag in (b"a", b"e") else (0, 1)
    table = Table(data, problem_line + 1, SPACE, columns)
    ends = table.integers()
    if ends is None or ends.min(initial=1) < 1 or ends.max(initial=0) > len(node_ids):
        raise _first_bad_line(table, len(node_ids))
    src, dst = ends.T
    # Some colouring files count each edge twice, and some list each twice.
    if declared != len(src) and not (tag == b"e" and declared in (2 * len(src), len(src) / 2)):
        raise BadLine(
            problem_line,
            f"it declares {declared:,} edges, but the file has {len(src):,}; "
            "copy the file again if it was cut short, or correct the count.",
        )
    return Edges(src - 1, dst - 1, node_ids, symmetric=tag != b"a")


def _first_bad_line(table: Table, num_nodes: int) -> ValueError:
    for number, line in enumerate(table.lines(), table.first_line):
        cells = line.split()
        ends = [cell for cell in cells[table.columns[0] :][:2] if cell.isdigit() and len(cell) < 19]
        if cells and (len(ends) < 2 or not all(1 <= int(end) <= num_nodes for end in ends)):
            problem = (
                f"{excerpt(line.strip())} is not an edge between two of the nodes 1 to {num_nodes}"
            )
            return BadLine(number, f"{problem}; correct it or the problem line.")
    return ValueError(
        "its edges are not rows of plain numbers; remove any quotes or leading zeros."
    )
