"""The diagonals of matrix powers: closed walks and return probabilities."""

import numpy as np

from gnnx_kernels import layout
from gnnx_kernels.checks import MAX_NODES, whole_number
from gnnx_kernels.csr import position_type
from gnnx_kernels.devices import Device
from gnnx_kernels.graph import Graph, GraphLike, prepare
from gnnx_kernels.runtime.memory import aligned, result_arrays, threads_that_fit
from gnnx_kernels.runtime.simd import LANES
from gnnx_kernels.runtime.threads import run, run_serial
from gnnx_kernels.walks import blocks, grouping, listed, short
from gnnx_kernels.walks.overflow import check_finite

MAX_LENGTH = 1_000_000
SMALL_TILE = 512  # up to this many nodes, the order that they come in is as good as any


def closed_walks(
    graph: GraphLike,
    length: int,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Count the walks of each length that end where they began: diag(A^k).

    ID-GNN calls these cycle counts. For simple cycles, see `cycle_counts`.

    Parameters
    ----------
    graph : GraphLike
        See `as_graph`, also for `num_nodes` and `directed`.
    length : int
        Longest walk, at least 1.
    device, threads
        Where to compute (by default where the graph is), and on how many CPU threads at most.
        The result depends on neither, and is where the graph is.
    out : array, optional
        Receives the result; a memory map will do.

    Returns
    -------
    float64 array, shape (num_nodes, length)
        Column ``k - 1`` is diag(A^k), exact below 2**53. An isolated node gets zeros. Counts
        past the range of float64 raise ValueError. Scratch is O(nodes + edges) a thread. Past
        length 4, time grows with the edges within ``length / 2`` hops of each node: as the nodes
        do on molecules and roads, but as nodes x edges around large hubs.

    Examples
    --------
    >>> closed_walks(([0, 1, 2], [1, 2, 0]), 4)[0].tolist()
    [0.0, 2.0, 2.0, 6.0]
    """
    length = whole_number(length, "length", 1, MAX_LENGTH)
    graph = prepare(graph, num_nodes, directed, device, threads)[0]
    if graph.device != "cpu":
        from gnnx_kernels.walks import cuda

        return cuda.closed_walks(graph, length, out)
    (walks,) = result_arrays(out, 1, (graph.num_nodes, length), np.float64)
    if length <= 4 and not graph.directed:
        short.fill(graph, np.asarray(walks), threads)
        return walks
    if length <= listed.MAX_LENGTH and not graph.directed and listed.suits(graph):
        listed.fill(graph, np.asarray(walks), threads)
        return walks
    weight_types = (np.float64,) if graph.directed else (np.uint32, np.float64)
    _spread(graph, np.ones(graph.max_degree + 1), False, weight_types, np.asarray(walks), threads)
    check_finite(graph, length, lambda: walks.max(axis=0))
    return walks


def return_probabilities(
    graph: GraphLike,
    length: int,
    self_loops: bool = False,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """The chance that a random walk is back at its start after each step: diag((D^-1 A)^k).

    This is the random-walk structural encoding (RWSE). Other parameters are as in `closed_walks`.

    Parameters
    ----------
    self_loops : bool
        Walk on A + I, as ID-GNN-Fast does.

    Returns
    -------
    float64 array, shape (num_nodes, length)
        Column ``k - 1`` is for k steps. A walk ends at a node with no way on, so without
        `self_loops` an isolated node gets zeros.

    Examples
    --------
    >>> return_probabilities(([0, 1, 2], [1, 2, 0]), 4)[0].tolist()
    [0.0, 0.5, 0.25, 0.375]
    """
    length = whole_number(length, "length", 1, MAX_LENGTH)
    if self_loops not in (True, False):
        raise TypeError(f"self_loops must be True or False, not {self_loops!r}.")
    graph = prepare(graph, num_nodes, directed, device, threads)[0]
    share = np.arange(float(self_loops), graph.max_degree + 1 + self_loops)
    share[1:] **= -1  # the first entry is right as it is: 1 with a loop, or else 0
    if graph.device != "cpu":
        from gnnx_kernels.walks import cuda

        return cuda.return_probabilities(graph, length, share, bool(self_loops), out)
    (returns,) = result_arrays(out, 1, (graph.num_nodes, length), np.float64)
    _spread(graph, share, bool(self_loops), (np.float64,), np.asarray(returns), threads)
    return returns


def _spread(
    graph: Graph,
    share: np.ndarray,
    loops: bool,
    weight_types: tuple[type, ...],
    result: np.ndarray,
    threads: int | None,
) -> None:
    """Fill each block of rows, with the first of `weight_types` that can hold its weights."""
    size, length = result.shape
    cuts, alike = layout.tiles(graph, LANES // 2), None
    todo, largest = _blocks(cuts, cuts)
    if largest <= SMALL_TILE:
        sources = rows = np.arange(size)
    elif not layout.has_hubs(graph):
        sources = rows = grouping.by_patch(graph)
    elif graph.directed:
        sources = rows = grouping.by_hub(graph)
    else:
        alike, order = grouping.first_alike(graph), np.arange(size)
        if 2 * largest > size:  # hubs side by side stay in the cache
            (graph, order), cuts = layout.by_degree(graph), np.array((0, size))
        sources = grouping.by_hub(graph)
        rows = order[sources]
        needed = (alike[rows] == rows).nonzero()[0]
        sources, rows = sources[needed], rows[needed]
        todo, largest = _blocks(cuts, needed.searchsorted(cuts))
    twin = size if graph.directed else 0
    if twin:
        graph, largest = _beside_reverse(graph), 2 * size
    most_arcs = min(graph.indices.size, largest * graph.max_degree) + largest
    problem = graph.arrays, twin, loops, share, sources, rows, todo

    def worker(work: np.ndarray, weight_type: type) -> None:
        ball = (
            np.zeros(graph.num_nodes, np.uint32),
            np.empty(largest + 2, np.uint32),
            np.empty(largest + 2),
            np.empty(most_arcs, np.uint32),
            np.empty(most_arcs, np.uint32),
        )
        tables = aligned(2 * (largest + 1) * LANES, weight_type).reshape(2, -1)
        sums = np.empty((length + 1) * LANES)
        blocks.spread(work, problem, ball, (tables[0], tables[1]), sums, result)

    threads = threads_that_fit(threads, (16 * LANES + 16) * largest + 8 * most_arcs)
    reached = min(most_arcs, LANES * graph.max_degree ** min(length // 2 + 1, 32)) + LANES
    for weight_type in weight_types:
        if left := int(np.count_nonzero(todo[:, 1])):
            run(worker, weight_type, items=len(todo), cost=left * reached * length, threads=threads)
    if alike is not None:
        run_serial(grouping.copy_rows, alike, result, cost=result.size)


def _blocks(cuts: np.ndarray, source_cuts: np.ndarray) -> tuple[np.ndarray, int]:
    todo = np.empty((int(cuts[-1]) // LANES + cuts.size, 4), np.int64)
    count, largest = blocks.cut_blocks(cuts, source_cuts, todo)
    return todo[:count], largest


def _beside_reverse(graph: Graph) -> Graph:
    """The disjoint union of a directed graph and its reverse."""
    whole_number(graph.num_nodes, "A directed graph's size", 0, MAX_NODES // 2)
    reverse, entries = graph.reverse(), graph.indices.size
    indptr = np.concatenate((graph.indptr, reverse.indptr[1:])).astype(position_type(2 * entries))
    indptr[graph.num_nodes + 1 :] += entries
    indices = np.concatenate((graph.indices, reverse.indices + graph.num_nodes))
    return Graph(indptr, indices, directed=True, trusted=True)
