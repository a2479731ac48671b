"""The subgraphs within some hops of each node."""

from typing import Any, NamedTuple

import numpy as np

from gnnx_kernels.checks import MAX_NODES, node_array, whole_number
from gnnx_kernels.devices import Device, refuse_gpu
from gnnx_kernels.ego import cpu
from gnnx_kernels.graph import Graph, GraphLike, edge_positions, prepare
from gnnx_kernels.inputs import EdgeList
from gnnx_kernels.runtime.memory import read_only, require_memory
from gnnx_kernels.runtime.threads import run

_SAMPLE = 128
_LONG_WORK = 1e8
_BYTES = 12, 24  # for a packed node and a packed edge
_REMEDY = "pass a part of the nodes at a time as roots="
_UNWRITTEN = (*[np.empty(0, np.int64)] * 4, np.empty(0, np.int32))


class EgoNetworks(NamedTuple):
    """Many subgraphs packed as one graph, whose nodes are numbered from 0.

    Attributes
    ----------
    src, dst : int64 arrays
        The packed edges, sorted by `src`, with both directions of an undirected edge.
    node_ids : int64 array
        The original node behind each packed node.
    edge_ids : int64 array
        The caller's own edge behind each packed edge: the first with the same direction, or
        failing that the first with the other.
    offsets : int64 array
        Subgraph i has the packed nodes from ``offsets[i]`` up to ``offsets[i + 1]``.
    roots : int64 array
        Each subgraph's root as a packed node, which is its first.
    hop : int32 array
        Each packed node's distance from its root. It never falls within a subgraph.
    """

    src: np.ndarray
    dst: np.ndarray
    node_ids: np.ndarray
    edge_ids: np.ndarray
    offsets: np.ndarray
    roots: np.ndarray
    hop: np.ndarray


def ego_networks(
    graph: GraphLike,
    hops: int,
    roots: Any = None,
    *,
    num_nodes: int | None = None,
    directed: bool | None = None,
    device: Device = None,
    threads: int | None = None,
) -> EgoNetworks:
    """Cut out the subgraph induced by the nodes within `hops` of each root.

    Parameters
    ----------
    graph : GraphLike
        See `as_graph`, also for `num_nodes` and `directed`. Directed paths run root to node.
    hops : int
        The radius, at least 0.
    roots : int sequence, optional
        By default every node. Pass a part at a time where all would not fit in memory.
    device, threads
        This kernel runs on the CPU only, on at most `threads` threads.

    Examples
    --------
    >>> egos = ego_networks(([0, 1, 2], [1, 2, 3]), 1, roots=[0, 2])
    >>> egos.node_ids.tolist(), egos.offsets.tolist(), egos.hop.tolist()
    ([0, 1, 2, 1, 3], [0, 2, 5], [0, 1, 0, 1, 1])
    """
    hops = min(whole_number(hops, "hops", 0), MAX_NODES)
    refuse_gpu("ego_networks", graph, device)
    graph, edges = prepare(graph, num_nodes, directed, device, threads)
    if roots is None:
        roots = read_only(np.arange(graph.num_nodes))
    else:
        roots = node_array(roots, graph.num_nodes, "roots")
    most_entries = min(graph.indices.size, graph.max_degree ** min(hops + 1, 32)) + 1

    def cut(roots: np.ndarray, offsets: np.ndarray, packed: Any) -> np.ndarray:
        def worker(work: np.ndarray) -> None:
            scratch = np.zeros(graph.num_nodes, np.uint32), np.empty(graph.num_nodes + 1, np.uint32)
            problem = graph.arrays, roots, hops
            cpu.cut(work, problem, scratch, offsets, packed, packed is not _UNWRITTEN)

        run(worker, items=roots.size, cost=4 * most_entries * roots.size, threads=threads)
        return offsets

    def measure(roots: np.ndarray) -> np.ndarray:
        return cut(roots, np.zeros((2, roots.size + 1), np.int64), _UNWRITTEN)

    if roots.size > 8 * _SAMPLE and most_entries * roots.size > _LONG_WORK:
        # Measuring takes nearly as long as writing. A sample refuses a hopeless case at once,
        # and the least of its quarters is not misled by a hub.
        sizes = measure(read_only(np.random.default_rng(0).choice(roots, _SAMPLE)))[:, 1:]
        means = (_BYTES @ sizes).reshape(4, -1).mean(axis=1)
        require_memory(
            means.min() * roots.size / 2, "Even a low estimate of the ego networks", _REMEDY
        )
    offsets = measure(roots).cumsum(axis=1)
    nodes, entries = offsets[:, -1].tolist()
    require_memory(_BYTES[0] * nodes + _BYTES[1] * entries, "The ego networks", _REMEDY)
    src, dst, edge_ids = [np.empty(entries, np.int64) for _ in range(3)]
    node_ids, hop = np.empty(nodes, np.int64), np.empty(nodes, np.int32)
    cut(roots, offsets, (src, dst, edge_ids, node_ids, hop))
    if edges is not None:
        _callers_edges(graph, edges, threads).take(edge_ids, out=edge_ids, mode="clip")
    return EgoNetworks(src, dst, node_ids, edge_ids, offsets[0], offsets[0, :-1].copy(), hop)


def _callers_edges(graph: Graph, edges: EdgeList, threads: int | None) -> np.ndarray:
    """For each entry of the graph, the caller's edge that it stands for."""
    count = edges.src.size
    ids = np.full(graph.indices.size + 1, 2 * count)  # the last takes loops and stored zeros
    np.minimum.at(ids, edge_positions(graph, edges, threads), np.arange(count))
    if ids[:-1].max(initial=0) >= count:
        turned = edges._replace(src=edges.dst, dst=edges.src)
        np.minimum.at(ids, edge_positions(graph, turned, threads), np.arange(count, 2 * count))
    return ids % max(count, 1)
