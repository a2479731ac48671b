"""graph6: one undirected graph a line.

Each character holds six bits, plus 63. The first gives the number of nodes, or if it is ``~`` the
next three do. The rest are the upper triangle of the adjacency matrix, column by column.
"""

import re

import numpy as np

from gnnx_kernels.readers.edges import Edges
from gnnx_kernels.readers.text import BadLine, excerpt

BANNER = b">>graph6<<"
_LOWEST, _LONG_SIZE = ord("?"), 63
_AROUND_CODE = re.compile(rb"^[ \t]*(?:%b)?(?:[#%%].*)?|[ \t\r]+$" % BANNER, re.M)


def read_graph6(data: bytes) -> Edges:
    if any(mark in data for mark in b" \t\r>#%"):
        data = _AROUND_CODE.sub(b"", data)
    text = np.frombuffer(data + b"\n" * 4, np.uint8)  # so that any line has a long size to read
    ends = np.flatnonzero(text == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    lines = np.flatnonzero(ends > starts)
    if not len(lines):
        raise ValueError("it has no graphs, so check that it was saved whole.")
    starts, ends = starts[lines], ends[lines]
    codes = text - np.uint8(_LOWEST)
    top = codes[starts[:, None] + np.arange(4)].astype(np.int64)
    is_long = top[:, 0] == _LONG_SIZE
    sizes = np.where(is_long, top[:, 1:] @ (1 << 12, 1 << 6, 1), top[:, 0])
    bodies = starts + 1 + 3 * is_long
    damaged = ends - bodies != (sizes * (sizes - 1) // 2 + 5) // 6
    codes[text == ord("\n")] = 0
    damaged |= np.maximum.reduceat(codes, starts) > _LONG_SIZE
    if damaged.any():
        bad = damaged.argmax()
        raise BadLine(
            int(lines[bad]) + 1,
            f"{excerpt(data[starts[bad] : ends[bad]])} is not a whole graph6 string; correct it, "
            "or convert sparse6 and digraph6 to graph6.",
        )
    src, dst = _edges(codes, starts, bodies, sizes)
    graph_sizes = sizes if len(sizes) > 1 else None
    return Edges(src, dst, np.arange(sizes.sum()), symmetric=True, graph_sizes=graph_sizes)


def _edges(
    codes: np.ndarray, starts: np.ndarray, bodies: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The set bits of each line's body, as sorted edges of the disjoint union."""
    filled = np.flatnonzero(codes)
    which, bit = np.unpackbits(codes[filled, None] << 2, axis=1).nonzero()
    graph = (starts.searchsorted(filled, "right") - 1)[which]
    pair = 6 * (filled[which] - bodies[graph]) + bit
    dst = ((1 + np.sqrt(1 + 8 * np.maximum(pair, 0))) / 2).astype(np.int64)
    is_edge = (pair >= 0) & (dst < sizes[graph])  # neither the size, nor the padding at the end
    first_nodes = (np.cumsum(sizes) - sizes)[graph]
    src, dst = (pair - dst * (dst - 1) // 2 + first_nodes)[is_edge], (dst + first_nodes)[is_edge]
    order = np.argsort(src, kind="stable")
    return src[order], dst[order]
