"""Distances to anchor sets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gnnx_kernels import layout
from gnnx_kernels.anchors import blocks, lanes, queues
from gnnx_kernels.anchors.sets import flatten
from gnnx_kernels.checks import MAX_NODES, whole_number
from gnnx_kernels.devices import Device
from gnnx_kernels.graph import Graph, GraphLike, prepare
from gnnx_kernels.runtime.memory import aligned, claim_pages, result_arrays, threads_that_fit
from gnnx_kernels.runtime.simd import LANES
from gnnx_kernels.runtime.threads import run, run_serial

TILE_NODES = 1024  # a tile's keys stay in the second-level cache
LEAST_SETS_FOR_LANES = 3
SETS_TO_RENUMBER = 128  # with this many, it pays to put the hubs side by side
EDGES_PER_BIT_VECTOR = 12  # a row of bits beats a row of ids from this density on
_SAME_NUMBERS = np.empty(0, np.int64)


def anchor_distances(
    graph: GraphLike,
    anchor_sets: Iterable[Any],
    max_hops: int | None = None,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each node's nearest member of each anchor set, and the hops to it.

    Parameters
    ----------
    graph : GraphLike
        See `as_graph`, also for `num_nodes` and `directed`. Directed paths run anchor to node.
    anchor_sets : sequence of int sequences
        For instance from `sample_anchor_sets`. A set may be empty or repeat a node.
    max_hops : int, optional
        Anchors further than this are out of reach.
    device, threads
        Where to compute (by default where the graph is), and on how many CPU threads at most.
        The result depends on neither, and is where the graph is.
    out : pair of arrays, optional
        Receives the result; memory maps will do.

    Returns
    -------
    distance, nearest : int32 arrays, shape (num_nodes, len(anchor_sets))
        Both are -1 where no anchor is in reach. A tie goes to the anchor listed first in its
        set. Time is O(sets x (nodes + edges)); scratch is O(nodes) a thread.

    Examples
    --------
    >>> distance, nearest = anchor_distances(([0, 1, 2, 3], [1, 2, 3, 4]), [[4, 0]])
    >>> distance[:, 0].tolist(), nearest[:, 0].tolist()
    ([0, 1, 2, 1, 0], [0, 0, 4, 4, 4])
    """
    max_hops = MAX_NODES if max_hops is None else whole_number(max_hops, "max_hops", 0)
    graph = prepare(graph, num_nodes, directed, device, threads)[0]
    max_hops = min(max_hops, MAX_NODES)
    if not isinstance(anchor_sets, Iterable):
        raise TypeError(f"anchor_sets must be a list of node lists, not {anchor_sets!r}.")
    if graph.device != "cpu":
        from gnnx_kernels.anchors import cuda

        return cuda.anchor_distances(graph, anchor_sets, max_hops, out)
    anchors, offsets = flatten(anchor_sets, graph.num_nodes)
    distance, nearest = result_arrays(out, 2, (graph.num_nodes, offsets.size - 1), np.int32)
    if out is None:
        claim_pages(distance, nearest, threads=threads)
    if distance.size:
        results = np.asarray(distance), np.asarray(nearest)
        _search(graph, anchors, offsets, max_hops, results, threads)
    return distance, nearest


def _search(
    graph: Graph,
    anchors: np.ndarray,
    offsets: np.ndarray,
    max_hops: int,
    results: tuple[np.ndarray, np.ndarray],
    threads: int | None,
) -> None:
    num_nodes, num_sets = results[0].shape
    vectors = num_nodes * (layout.vectors_per_row(num_nodes) + 8)  # and as much to list the nodes
    dense = num_sets >= LEAST_SETS_FOR_LANES and graph.indices.size > EDGES_PER_BIT_VECTOR * vectors
    cuts = layout.tiles(graph, num_nodes if dense else TILE_NODES)
    size = num_nodes
    if cuts.size > 2:
        anchors, offsets = _group_by_tile(anchors, offsets, cuts)
        size = int(np.diff(cuts).max())
    problem = graph.arrays, cuts, anchors, offsets, max_hops
    done = np.zeros((cuts.size - 1) * -(-num_sets // LANES), np.bool_)
    cost = num_sets * (graph.indices.size + 4 * num_nodes)
    threads = threads_that_fit(threads, 8 * (min(LANES, num_sets) + 2) * size)

    if not dense and num_sets >= LEAST_SETS_FOR_LANES:
        hard, hubs = np.zeros(cuts.size - 1, np.int64), layout.has_hubs(graph)
        sweeps = graph.arrays, _SAME_NUMBERS, not hubs
        if hubs and cuts.size == 2 and num_sets >= SETS_TO_RENUMBER and not graph.directed:
            ranked, order = layout.by_degree(graph)
            sweeps = ranked.arrays, layout.inverse(order), False

        def in_lanes(work: np.ndarray) -> None:
            scratch = (
                aligned(size * LANES, np.uint32),
                np.empty(size, np.uint16),
                np.zeros(2 * LANES, np.uint32),
            )
            lanes.search(work, problem, sweeps, scratch, results, done, hard)

        run(in_lanes, items=done.size, cost=cost, threads=threads)
        if 0 not in done.tobytes():
            return

    matrix = None
    if dense:
        order = layout.degree_order(graph)
        columns = layout.inverse(order)
        matrix = layout.bit_matrix(graph, columns, threads), order, columns

    def in_queues(work: np.ndarray) -> None:
        scratch = (
            np.empty((min(LANES, num_sets), size | 8), np.int64),  # rows on different cache sets
            np.empty(size + 1, np.int64),
            np.empty(size, np.uint8),
            np.empty(0 if matrix is None else matrix[0].shape[1] + LANES, np.uint32),
            np.empty((queues.STAGED_ROWS, 2, LANES), np.uint32),
        )
        queues.search(work, problem, scratch, results, done, matrix)

    run(in_queues, items=done.size, cost=cost, threads=threads)


def _group_by_tile(
    anchors: np.ndarray, offsets: np.ndarray, cuts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    tile_of = np.arange(cuts.size - 1, dtype=np.int32).repeat(np.diff(cuts))
    bounds = np.zeros((cuts.size - 1) * (offsets.size - 1) + 2, np.int64)
    members = np.empty_like(anchors)
    run_serial(
        blocks.group_anchors, anchors, offsets, tile_of, bounds, members, cost=8 * members.size
    )
    return members, bounds[:-1]
