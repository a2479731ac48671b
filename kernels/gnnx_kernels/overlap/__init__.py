"""What the two ends of each edge have in common, and GraphSNN's weights from that."""

import math
from typing import Any

import numpy as np

from gnnx_kernels.checks import real_number
from gnnx_kernels.devices import Device
from gnnx_kernels.graph import Graph, GraphLike, edge_positions, prepare_undirected
from gnnx_kernels.inputs import EdgeList
from gnnx_kernels.overlap import local, oriented, weights
from gnnx_kernels.runtime.memory import result_arrays
from gnnx_kernels.runtime.threads import run

SPARSE_WEDGES_PER_EDGE = 3.5  # up to here, triangles tend to be rare


def overlap_counts(
    graph: GraphLike,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Count the triangles and the 4-cliques through each edge.

    Parameters
    ----------
    graph : GraphLike
        Read as a simple undirected graph; see `as_graph`. ``directed=True`` is refused.
    device, threads
        Where to compute (by default where the graph is), and on how many CPU threads at most.
        The result depends on neither, and is where the graph is.
    out : pair of arrays, optional
        Receives the result; memory maps will do.

    Returns
    -------
    triangles, cliques : int64 arrays
        One entry for each of the caller's own edges, in their order. A repeated edge repeats its
        value; a loop or a stored zero gets 0. Scratch is O(nodes + edges) a thread.

    Examples
    --------
    >>> overlap_counts(([0, 1, 2, 0], [1, 2, 0, 3]))[0].tolist()
    [1, 1, 1, 0]
    """
    graph, edges = prepare_undirected("overlap_counts", graph, num_nodes, directed, device, threads)
    if graph.device != "cpu":
        from gnnx_kernels.overlap import cuda

        return cuda.overlap_counts(graph, edges, out)
    if edges is None:
        return count(graph, threads, out)
    triangles, cliques = result_arrays(out, 2, edges.src.shape, np.int64)
    _line_up(graph, edges, count(graph, threads), (triangles, cliques), threads)
    return triangles, cliques


def structural_coefficients(
    graph: GraphLike,
    lam: float = 1.0,
    normalize: bool = True,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """GraphSNN's weight of each edge (Wijesinghe and Wang, ICLR 2022).

    An edge's overlap subgraph has its two ends and their common neighbours: V nodes, with E edges
    among them. The weight is ``E / (V * (V - 1)) * V**lam``. Other parameters are as in
    `overlap_counts`.

    Parameters
    ----------
    lam : float
        The paper's lambda: 1 for node tasks and 2 for graph tasks.
    normalize : bool
        Divide by the sum of the weights between the edge's destination and its distinct
        neighbours.

    Returns
    -------
    float64 array
        One entry for each of the caller's own edges, as in `overlap_counts`.

    Examples
    --------
    >>> structural_coefficients(([1, 2, 3, 1], [0, 0, 0, 2])).tolist()
    [0.375, 0.375, 0.25, 0.5]
    """
    lam = real_number(lam, "lam")
    if normalize not in (True, False):
        raise TypeError(f"normalize must be True or False, not {normalize!r}.")
    name = "structural_coefficients"
    graph, edges = prepare_undirected(name, graph, num_nodes, directed, device, threads)
    if (lam + 1) * math.log2(graph.max_degree + 2) > 1000:
        raise ValueError(f"With lam={lam} the weights could pass the range of float64; lower it.")
    nodes = np.arange(2.0, graph.max_degree + 3)
    powers = nodes ** (lam - 1) / (nodes - 1)
    if graph.device != "cpu":
        from gnnx_kernels.overlap import cuda

        return cuda.structural_coefficients(graph, edges, powers, bool(normalize), out)
    (result,) = result_arrays(out, 1, (graph.indices if edges is None else edges.src).shape, float)
    values = np.asarray(result) if edges is None else np.empty(graph.indices.size)
    sums = np.empty(graph.num_nodes)
    raw = graph.indptr, count(graph, threads), powers, values, sums
    run(weights.weigh, *raw, items=sums.size, cost=3 * values.size, threads=threads)
    if edges is not None:
        _line_up(graph, edges, (values,), (result,), threads)
    if normalize:
        arguments = graph.indices if edges is None else edges.dst, sums, np.asarray(result)
        run(weights.normalise, *arguments, items=result.size, cost=3 * result.size, threads=threads)
    return result


def _line_up(graph: Graph, edges: EdgeList, values: Any, results: Any, threads: int | None) -> None:
    """Copy values, the same for both directions, from the graph's entries to the caller's edges."""
    positions = edge_positions(graph, edges, threads, either_way=True)
    absent = (positions < 0).nonzero()[0]
    for own, result in zip(values, results, strict=True):
        if own.size:
            own.take(positions, out=result, mode="clip")
        result[absent] = 0


def count(graph: Graph, threads: int | None, out: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """`overlap_counts` for the entries of a checked graph."""
    size, entries = graph.num_nodes, graph.indices.size
    low_degrees = graph.max_degree <= local.MAX_DEGREE
    sparse = low_degrees and graph.wedges <= SPARSE_WEDGES_PER_EDGE * entries
    triangles, cliques = result_arrays(out, 2, (entries,), np.int64, zeroed=sparse)
    results = np.asarray(triangles), np.asarray(cliques)

    def worker(work: np.ndarray, method: Any) -> None:
        words = np.empty(local.MAX_DEGREE, np.uint32), np.empty(local.BLOCK + 1, np.uint32)
        method(work, graph.arrays, (np.zeros(size, np.uint32), *words), results)

    if not low_degrees:
        oriented.fill(graph, results, threads)
    elif not sparse:
        run(worker, local.count_everywhere, items=size, cost=2 * graph.wedges, threads=threads)
    elif entries:
        blocks = -(-size // local.BLOCK)
        run(worker, local.count_at_triangles, items=blocks, cost=2 * entries, threads=threads)
    return triangles, cliques
