"""graph6: one undirected graph a line."""

import re
from itertools import chain

import numpy as np

from gnnx_kernels.readers.edges import Edges
from gnnx_kernels.readers.text import BadLine, excerpt

BANNER = b">>graph6<<"
_GRAPH6 = re.compile(rb"[?-~]+")


def read_graph6(data: bytes) -> Edges:
    import networkx as nx  # slow to import, and no other format needs it

    sizes: list[int] = []
    counts: list[int] = []
    ends: list[int] = []
    for number, line in enumerate(data.split(b"\n"), 1):
        code = line.strip().removeprefix(BANNER)
        if not code or code.startswith((b"#", b"%")):
            continue
        try:
            graph = nx.from_graph6_bytes(code) if _GRAPH6.fullmatch(code) else None
        except (nx.NetworkXError, ValueError, IndexError):
            graph = None
        if graph is None:
            raise BadLine(
                number,
                f"{excerpt(code)} is not a whole graph6 string; correct it, or convert sparse6 "
                "and digraph6 to graph6.",
            )
        before = len(ends)
        ends.extend(chain.from_iterable(graph.edges))
        sizes.append(len(graph))
        counts.append(len(ends) - before)
    if not sizes:
        raise ValueError("it has no graphs, so check that it was saved whole.")
    graph_sizes = np.array(sizes, np.int64)
    nodes = np.array(ends, np.int64) + np.repeat(np.cumsum(graph_sizes) - graph_sizes, counts)
    return Edges(
        nodes[0::2],
        nodes[1::2],
        np.arange(graph_sizes.sum()),
        symmetric=True,
        graph_sizes=graph_sizes if len(sizes) > 1 else None,
    )
