"""A graph in the form that each library wants."""

from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.graphs import BenchGraph


def upper_edges(graph: BenchGraph) -> tuple[np.ndarray, np.ndarray]:
    """Each edge once, as rows of (low, high), and the row that each stored entry belongs to."""
    src, dst = graph.sources, graph.matrix.indices.astype(np.int64)
    keys = np.minimum(src, dst) * graph.num_nodes + np.maximum(src, dst)
    upper = src < dst
    return np.stack([src[upper], dst[upper]], axis=1), np.searchsorted(keys[upper], keys)


def networkit_graph(graph: BenchGraph) -> Any:
    """The graph in NetworKit's form, with edge ids."""
    import networkit

    networkit.setNumberOfThreads(machine.threads())
    low, high = np.ascontiguousarray(upper_edges(graph)[0].T, np.uint64)
    built = networkit.GraphFromCoo((low, high), n=graph.num_nodes)
    built.indexEdges()
    return built


def networkx_graph(edges: np.ndarray, num_nodes: int) -> Any:
    """Rows of (source, target) as a NetworkX graph."""
    import networkx

    built = networkx.empty_graph(num_nodes)
    built.add_edges_from(zip(*edges.T.tolist(), strict=True))
    return built


def graphblas_matrix(graph: BenchGraph, dtype: type) -> Any:
    """The adjacency matrix in GraphBLAS's form, with its one value stored once."""
    import graphblas as gb

    gb.ss.config["nthreads"] = machine.threads()
    matrix = graph.matrix
    return gb.Matrix.from_csr(matrix.indptr, matrix.indices, 1, dtype, ncols=graph.num_nodes)
