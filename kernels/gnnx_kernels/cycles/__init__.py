"""Simple cycles through each node."""

import numpy as np

from gnnx_kernels import layout, overlap, walks
from gnnx_kernels.checks import whole_number
from gnnx_kernels.cycles import cpu
from gnnx_kernels.devices import Device, refuse_gpu
from gnnx_kernels.graph import Graph, GraphLike, prepare_undirected
from gnnx_kernels.runtime.memory import result_arrays
from gnnx_kernels.runtime.threads import run

MAX_LENGTH = 64
MAX_PATHS = 1e12  # listing more would take hours
PATHS_PER_EDGE = 100  # up to here, listing beats the closed forms


def cycle_counts(
    graph: GraphLike,
    length: int,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Count the simple cycles of each length through each node, with or without chords.

    Parameters
    ----------
    graph : GraphLike
        Read as a simple undirected graph; see `as_graph`. ``directed=True`` is refused.
    length : int
        Longest cycle, at least 3. Up to 5 there are closed forms, which suit any graph and cost
        about what `closed_walks` does at that length. Longer cycles are listed, which suits
        molecules and roads; a graph with over 10**12 paths to follow is refused.
    device, threads
        This kernel runs on the CPU only, on at most `threads` threads.
    out : array, optional
        Receives the result; a memory map will do.

    Returns
    -------
    int64 array, shape (num_nodes, length - 2)
        Column ``k - 3`` counts the cycles of k nodes.

    Examples
    --------
    >>> cycle_counts(([0, 1, 2, 3, 0], [1, 2, 3, 0, 2]), 4).tolist()
    [[2, 1], [1, 1], [2, 1], [1, 1]]
    """
    length = whole_number(length, "length", 3, MAX_LENGTH)
    refuse_gpu("cycle_counts", graph, device)
    graph = prepare_undirected("cycle_counts", graph, num_nodes, directed, device, threads)[0]
    entries = graph.indices.size
    branching = graph.wedges / max(entries, 1) - 1
    paths = graph.wedges * max(graph.max_degree - 1, 1) ** (length - 3)  # at the most
    if length > 5 and paths > MAX_PATHS and (paths := _count_paths(graph, length)) > MAX_PATHS:
        raise ValueError(
            f"Cycles of {length} nodes have to be listed, and this graph has over {MAX_PATHS:.0e} "
            "paths to follow; use a length up to 5, or closed_walks."
        )
    (counts,) = result_arrays(out, 1, (graph.num_nodes, length - 2), np.int64, zeroed=True)
    if length <= 5 and branching ** (length - 1) > PATHS_PER_EDGE:
        _fill_by_closed_forms(graph, np.asarray(counts), threads)
        return counts
    rows = None
    if layout.has_hubs(graph):  # no path then leads through a larger hub
        graph, rows = layout.by_degree(graph)

    def worker(work: np.ndarray) -> None:
        stacks = np.empty((3 + length, length), np.int64)
        hops = np.empty(graph.num_nodes, np.uint8)
        hops.fill(cpu.FAR)
        scratch = hops, np.empty(hops.size, np.uint32), stacks[0], stacks[1], stacks[2], stacks[3:]
        cpu.list_cycles(work, graph.arrays, rows, scratch, np.asarray(counts))

    run(worker, items=graph.num_nodes, cost=2 * paths + 10 * graph.num_nodes, threads=threads)
    return counts


def _neighbour_sums(graph: Graph, values: np.ndarray) -> np.ndarray:
    """The sum over each row of `values`, which has an entry for each edge."""
    sums = np.zeros(graph.num_nodes, values.dtype)
    linked = graph.degrees() > 0
    sums[linked] = np.add.reduceat(values, graph.indptr[:-1][linked])
    return sums


def _count_paths(graph: Graph, length: int) -> float:
    """Walks of ``length - 1`` steps that never turn straight back, or some number past the limit.

    A cycle is met from one of its nodes only, so the count is divided by `length`.
    """
    degrees = graph.degrees().astype(np.float64)
    before, walks = degrees, _neighbour_sums(graph, degrees[graph.indices]) - degrees
    for _ in range(length - 3):
        if walks.sum() > MAX_PATHS * length:
            break
        before, walks = walks, _neighbour_sums(graph, walks[graph.indices]) - (degrees - 1) * before
    return max(float(walks.sum()) / length, graph.wedges)


def _fill_by_closed_forms(graph: Graph, counts: np.ndarray, threads: int | None) -> None:
    """Take the closed walks that repeat a node away from all closed walks; half the rest remain."""
    length, degrees = counts.shape[1] + 2, graph.degrees()
    far_degrees = degrees[graph.indices]
    three, four = walks.short.three_and_four(graph, threads)
    counts[:, 0] = triangles = three // 2
    if length > 3:
        counts[:, 1] = (four - degrees * (degrees - 1) - _neighbour_sums(graph, far_degrees)) // 2
    if length > 4:
        five = walks.closed_walks(graph, 5, threads=threads)[:, 4]
        if five.max() >= 2**53:
            raise ValueError("A node is on too many 5-cycles to count exactly; use length 4.")
        # The other walks of five steps are a triangle and one step there and back.
        on_edges = overlap.count(graph, threads)[0]
        detours = _neighbour_sums(graph, on_edges * far_degrees + triangles[graph.indices])
        counts[:, 2] = five.astype(np.int64) // 2 - detours - (2 * degrees - 5) * triangles
