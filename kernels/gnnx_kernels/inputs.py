"""Recognise the forms that a graph may take, without importing the libraries that define them."""

import os
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from gnnx_kernels.checks import id_array

ReadIds = Callable[[Any, str], Any]

FORMS = (
    "pass a square SciPy sparse matrix, a (src, dst) pair, a 2 x E edge index, a NetworkX graph, "
    "a DGLGraph, a PyG Data or a gnnx_kernels.Graph"
)


class EdgeList(NamedTuple):
    """A caller's edges, in the caller's order. The range of their ends is not yet checked."""

    src: np.ndarray
    dst: np.ndarray
    num_nodes: int | None = None
    present: np.ndarray | None = None  # false for a matrix's stored zeros
    node_ids: np.ndarray | None = None


def loaded(module: str) -> Any:
    """A module, or None if the caller never imported it."""
    return sys.modules.get(module)


def is_instance(value: Any, module: str, name: str) -> bool:
    """``isinstance``; a value cannot come from a module that was never imported."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_sparse(graph: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(graph)


def matrix_size(matrix: Any) -> int:
    shape = matrix.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"An adjacency matrix must be square, but this one has shape {shape}.")
    return int(shape[0])


def edge_list(graph: Any, directed: bool | None, ids: ReadIds = id_array) -> EdgeList:
    """The edges of any accepted form but a `Graph`. `ids` checks the array for each end."""
    if isinstance(graph, tuple | list):
        return _from_pair(graph, ids)
    if hasattr(graph, "__dlpack__"):  # an array of any library
        return _from_edge_index(graph, None, ids)
    if is_sparse(graph):
        size, entries = matrix_size(graph), graph.tocoo(copy=False)
        return _edges(entries.row, entries.col, size)._replace(present=entries.data != 0)
    if is_instance(graph, "dgl", "DGLGraph"):
        if not graph.is_homogeneous:
            raise ValueError("The DGLGraph has several types; call dgl.to_homogeneous on it first.")
        src, dst = graph.edges()
        return _edges(src, dst, graph.num_nodes(), ids)
    if is_instance(graph, "torch_geometric.data", "Data"):
        return _from_pyg(graph, ids)
    if is_instance(graph, "networkx", "Graph"):
        return _from_networkx(graph, directed)
    if isinstance(graph, str | os.PathLike):
        raise TypeError(f"{str(graph)!r} is not a graph; read a file with read_graph(path) first.")
    raise TypeError(f"A {type(graph).__name__} is not a graph; {FORMS}.")


def _edges(src: Any, dst: Any, num_nodes: int | None = None, ids: ReadIds = id_array) -> EdgeList:
    src, dst = ids(src, "src"), ids(dst, "dst")
    if src.size != dst.size:
        raise ValueError(f"src has {src.size} entries but dst has {dst.size}; they must pair up.")
    return EdgeList(src, dst, num_nodes)


def _from_pair(pair: Any, ids: ReadIds) -> EdgeList:
    if len(pair) != 2:
        raise ValueError(
            f"A sequence of {len(pair)} items is not a (src, dst) pair; turn a list of edges into "
            f"one with tuple(zip(*edges)), or {FORMS}."
        )
    if isinstance(pair, list) and all(isinstance(end, tuple) and len(end) == 2 for end in pair):
        raise ValueError(
            f"{pair} could be two edges or a (src, dst) pair; pass the pair as a tuple, "
            "which for a list of edges is tuple(zip(*edges))."
        )
    return _edges(pair[0], pair[1], None, ids)


def _from_edge_index(edge_index: Any, num_nodes: int | None, ids: ReadIds) -> EdgeList:
    array = np.asarray(edge_index) if ids is id_array else edge_index
    if array.ndim != 2 or len(array) != 2:
        raise ValueError(
            f"An array of shape {tuple(array.shape)} is not a 2 x E edge index; transpose an "
            f"E x 2 array, wrap a dense adjacency matrix in scipy.sparse.csr_array, or {FORMS}."
        )
    return _edges(array[0], array[1], num_nodes, ids)


def _from_pyg(data: Any, ids: ReadIds) -> EdgeList:
    if data.edge_index is not None:
        return _from_edge_index(data.edge_index, data.num_nodes, ids)
    if "adj_t" in data or "adj" in data:
        raise ValueError("The Data has no edge_index; call this before ToSparseTensor.")
    return _edges((), (), data.num_nodes)


def _from_networkx(graph: Any, directed: bool | None) -> EdgeList:
    if directed is None and graph.is_directed():
        raise ValueError(
            f"A {type(graph).__name__} is directed; pass directed=True to follow its edges "
            "or directed=False to ignore their direction."
        )
    size, node_ids = len(graph), None
    if set(graph) != set(range(size)):  # otherwise the labels are the node numbers
        node_ids = np.fromiter(graph, object, size)
        number_of = dict(zip(graph, range(size), strict=True)).__getitem__

    def numbered(labels: Iterable[Any]) -> np.ndarray:
        return np.fromiter(labels if node_ids is None else map(number_of, labels), np.int64)

    # The same edges in the same order as graph.edges(), which is a loop in Python.
    rows = dict(graph.adjacency())
    nodes, dst = numbered(rows), numbered(chain.from_iterable(rows.values()))
    row_of = np.arange(size).repeat(np.fromiter(map(len, rows.values()), np.int64))
    copies = np.ones(dst.size, np.int64)
    if graph.is_multigraph():
        keys = chain.from_iterable(map(methodcaller("values"), rows.values()))
        copies = np.fromiter(map(len, keys), np.int64)
    if not graph.is_directed():  # an edge is listed in the first of its two rows
        copies *= np.argsort(nodes)[dst] >= row_of
    return _edges(nodes[row_of].repeat(copies), dst.repeat(copies), size)._replace(
        node_ids=node_ids
    )
