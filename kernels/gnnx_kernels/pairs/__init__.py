"""Distances between given pairs of nodes."""

from typing import Any

import numpy as np

from gnnx_kernels import layout
from gnnx_kernels.checks import node_array
from gnnx_kernels.devices import Device, refuse_gpu
from gnnx_kernels.graph import Graph, GraphLike, prepare
from gnnx_kernels.pairs import cpu
from gnnx_kernels.runtime.memory import result_arrays
from gnnx_kernels.runtime.threads import run


def pair_distances(
    graph: GraphLike,
    src: Any,
    dst: Any,
    hide_edge: bool = False,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Count the hops from ``src[i]`` to ``dst[i]``.

    Parameters
    ----------
    graph : GraphLike
        See `as_graph`, also for `num_nodes` and `directed`.
    src, dst : int sequences of one length
    hide_edge : bool
        Measure each pair as if its own edge were absent, so that a link model cannot read the
        answer from the distance. Other pairs' edges stay.
    device, threads
        This kernel runs on the CPU only, on at most `threads` threads.
    out : array, optional
        Receives the result; a memory map will do.

    Returns
    -------
    int32 array
        -1 where there is no path. Scratch is O(nodes) a thread.

    Examples
    --------
    >>> square = [0, 1, 2, 3], [1, 2, 3, 0]
    >>> pair_distances(square, [0, 0], [1, 2], hide_edge=True).tolist()
    [3, 2]
    """
    if hide_edge not in (True, False):
        raise TypeError(f"hide_edge must be True or False, not {hide_edge!r}.")
    refuse_gpu("pair_distances", graph, device)
    graph = prepare(graph, num_nodes, directed, device, threads)[0]
    size = graph.num_nodes
    src, dst = node_array(src, size, "src"), node_array(dst, size, "dst")
    if src.size != dst.size:
        raise ValueError(f"src has {src.size} entries but dst has {dst.size}; they must pair up.")
    (distances,) = result_arrays(out, 1, src.shape, np.int32)
    reverse, pairs = graph.reverse(), (src, dst, layout.sort_by(src, size))

    def side(graph: Graph) -> tuple[np.ndarray, ...]:
        return *graph.arrays, np.zeros(size, np.int32), np.empty(size, np.uint32)

    def worker(work: np.ndarray) -> None:
        cpu.search(work, side(graph), side(reverse), pairs, bool(hide_edge), np.asarray(distances))

    run(worker, items=src.size, cost=src.size * (graph.indices.size + 10), threads=threads)
    return distances
