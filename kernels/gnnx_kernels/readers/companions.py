"""TU's and OGB's edge files, whose nodes and graphs are declared by the files beside them."""

from pathlib import Path

import numpy as np

from gnnx_kernels.readers.edges import Edges, numbered_nodes
from gnnx_kernels.readers.integers import read_integers
from gnnx_kernels.readers.text import find_sibling, plain_name, read_text


def complete_from_companions(path: Path, edges: Edges) -> Edges:
    """Add what the edge file of a TU or OGB folder leaves out; return any other as it is."""
    name = plain_name(path)
    if name.endswith("_A.txt"):
        indicator = find_sibling(path, name.removesuffix("A.txt") + "graph_indicator.txt")
        if indicator:
            return _tu_union(edges, indicator)
    if name == "edge.csv" and (node_counts := find_sibling(path, "num-node-list.csv")):
        return _ogb_union(edges, node_counts, find_sibling(path, "num-edge-list.csv"))
    return edges


def _tu_union(edges: Edges, indicator: Path) -> Edges:
    graph_of = _read_counts(indicator)
    src, dst = _own_ids(edges, 1, len(graph_of), indicator)
    if (np.diff(graph_of) < 0).any() or (graph_of[src - 1] != graph_of[dst - 1]).any():
        raise _mismatch(indicator)
    sizes = np.unique(graph_of, return_counts=True)[1]
    return _union(src - 1, dst - 1, sizes, first_id=1)


def _ogb_union(edges: Edges, node_counts: Path, edge_counts: Path | None) -> Edges:
    """OGB numbers the nodes of each graph from 0."""
    sizes = _read_counts(node_counts)
    counts = _read_counts(edge_counts) if edge_counts else np.array([len(edges.src)])
    if len(counts) != len(sizes) or counts.sum() != len(edges.src):
        raise _mismatch(node_counts.with_name("num-edge-list.csv"))
    src, dst = _own_ids(edges, 0, np.repeat(sizes - 1, counts), node_counts)
    starts = np.repeat(np.cumsum(sizes) - sizes, counts)
    return _union(src + starts, dst + starts, sizes, first_id=0)


def _own_ids(
    edges: Edges, lowest: int, highest: int | np.ndarray, companion: Path
) -> tuple[np.ndarray, np.ndarray]:
    src, dst = edges.node_ids[edges.src], edges.node_ids[edges.dst]
    if (
        src.dtype.kind != "i"
        or edges.node_ids[0] < lowest
        or (np.maximum(src, dst) > highest).any()
    ):
        raise _mismatch(companion)
    return src, dst


def _union(src: np.ndarray, dst: np.ndarray, sizes: np.ndarray, first_id: int) -> Edges:
    node_ids = numbered_nodes(int(sizes.sum()), first_id)
    return Edges(src, dst, node_ids, graph_sizes=sizes if len(sizes) > 1 else None)


def _read_counts(path: Path) -> np.ndarray:
    try:
        counts = read_integers(read_text(path), columns=[0])
    except ValueError:
        counts = None
    if counts is None or (counts < 0).any():
        raise _mismatch(path)
    return counts[:, 0]


def _mismatch(companion: Path) -> ValueError:
    return ValueError(
        f"it does not agree with {companion.name} beside it; copy the folder again, or move the "
        "file out of it to read it alone."
    )
