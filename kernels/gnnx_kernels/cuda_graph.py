"""A graph on a GPU: how it gets there, and the arrangements that several CUDA kernels work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from gnnx_kernels import checks, inputs
from gnnx_kernels.devices import Device, choose, device_of
from gnnx_kernels.graph import Graph, count_nodes, prepare
from gnnx_kernels.runtime import cuda, memory
from gnnx_kernels.runtime.cuda import PIECE, Array, xp


class CudaGraph(Graph):
    """What ``Graph.to("cuda")`` returns. `indptr` (int64) and `indices` are CuPy arrays.

    They must not be written to. `resident` is false for the copy that one call makes of a graph on
    the host, where that call's results then go.
    """

    def __init__(self, indptr: Array, indices: Array, directed: bool, device: str) -> None:
        self.indptr, self.indices, self.directed = indptr, indices, directed
        self.arrays, self.device, self.resident = (indptr, indices), device, True

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph.to, (self.to("cpu"), self.device)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, device={self.device!r})"

    @cached_property
    def max_degree(self) -> int:
        with cuda.on(self.device):
            return int(self.degrees().max()) if self.num_nodes else 0

    def degrees(self) -> Array:
        with cuda.on(self.device):
            return self.indptr[1:] - self.indptr[:-1]

    def edges(self) -> tuple[Array, Array]:
        with cuda.on(self.device):
            return self.sources().astype(np.int64), self.indices.astype(np.int64)

    def sources(self) -> Array:
        return cuda.owners_of(self.indptr, self.indices.size)

    def reverse(self) -> "CudaGraph":
        if not self.directed:
            return self
        with cuda.on(self.device):
            keys = _keys(self.indices, self.sources())
            return _from_keys(xp.sort(keys), self.num_nodes, True, self.device)

    def to(self, device: Device) -> Graph:
        target = choose(device, self.device)
        if target == self.device:
            return self
        with cuda.on(self.device):
            indptr, indices = map(cuda.to_host, self.arrays)
        return Graph(indptr, indices, self.directed, self.node_ids, self.graph_sizes).to(target)

    @property
    def most_pieces(self) -> int:
        return self.num_nodes + self.indices.size // PIECE

    def pieces(self) -> tuple[Array, Array, Array]:
        """The rows cut into pieces of at most `PIECE` entries, and at least one for a node.

        Piece p is entries ``bounds[p]:bounds[p + 1]`` of node ``owners[p]``, and node v has pieces
        ``firsts[v]:firsts[v + 1]``. Returns ``(owners, bounds, firsts)``. To spare the host a wait
        there are always `most_pieces`, of which the spare ones are empty.
        """
        firsts = cuda.offsets_of(xp.maximum((self.degrees() + (PIECE - 1)) // PIECE, 1))
        owners = cuda.owners_of(firsts[:-1], self.most_pieces + 1)
        bounds = (self.indptr - PIECE * firsts)[owners] + PIECE * xp.arange(owners.size)
        return owners[:-1], xp.minimum(bounds, self.indices.size), firsts

    def by_degree(self, upward: bool) -> tuple["CudaGraph", Array]:
        """The graph renumbered by rising degree, and each node's new number.

        With `upward`, it keeps only the direction of each edge that leads to the higher number.
        """
        rank = xp.empty(self.num_nodes, np.int32)
        rank[xp.argsort(self.degrees())] = xp.arange(self.num_nodes, dtype=np.int32)
        src, dst = rank[self.sources()], rank[self.indices]
        keys = _keys(src, dst)[src < dst] if upward else _keys(src, dst)
        return _from_keys(xp.sort(keys), self.num_nodes, upward, self.device), rank

    @contextmanager
    def results(self, out: Any, count: int, shape: tuple[int, ...], dtype: type) -> Iterator[Any]:
        """Enter the device with the arrays for a result. Fill them through `cuda.staged`."""
        with cuda.on(self.device):
            if not self.resident:
                yield memory.result_arrays(out, count, shape, dtype)
            elif out is None:
                yield tuple(xp.empty(shape, dtype) for _ in range(count))
            else:
                given = out if isinstance(out, tuple | list) else (out,)
                if any(device_of(array) != self.device for array in given):
                    raise ValueError(f"The graph is on {self.device}, so out must be there too.")
                yield memory.checked_out(tuple(map(cuda.view, given)), count, shape, dtype, xp)


def _keys(src: Array, dst: Array) -> Array:
    return src.astype(np.int64) << 32 | dst


def _from_keys(keys: Array, num_nodes: int, directed: bool, device: str) -> CudaGraph:
    indptr = xp.searchsorted(keys, xp.arange(num_nodes + 1, dtype=np.int64) << 32)
    return CudaGraph(indptr, (keys & 0xFFFFFFFF).astype(np.int32), directed, device)


def upload(graph: Graph, device: str) -> CudaGraph:
    with cuda.on(device):
        arrays = xp.array(graph.indptr).astype(np.int64, copy=False), xp.array(graph.indices)
        copy = CudaGraph(*arrays, graph.directed, device)
        cuda.to_host(copy.indptr[:1])  # waits for the copies, so that any stream may read them
    copy.node_ids, copy.graph_sizes = graph.node_ids, graph.graph_sizes
    copy.max_degree = graph.max_degree
    return copy


def id_array(values: Any, name: str, device: str) -> Array:
    """`checks.id_array` for the current device, which is `device`."""
    home = device_of(values)
    if home != "cpu":
        ids = cuda.view(values)
        if home == device and ids.ndim == 1 and ids.dtype.kind == "i":
            return xp.ascontiguousarray(ids)
        values = cuda.to_host(ids)  # rare forms, and faults, are judged on the host
    return xp.array(checks.id_array(values, name))


def extremes(*arrays: Array) -> tuple[int, int]:
    """The least and the greatest id, as `checks.check_range` takes them."""
    if not arrays[0].size:
        return 0, -1
    found = cuda.to_host(xp.stack([end for ids in arrays for end in (ids.min(), ids.max())]))
    return int(found.min()), int(found.max())


def place(
    x: Any, num_nodes: int | None, directed: bool | None, home: str, device: str, threads: Any
) -> tuple[Graph, inputs.EdgeList | None]:
    """`prepare` for a graph that is on `home`, where that or `device` is a GPU.

    The caller's edges stay where they are.
    """
    if home == "cpu":
        graph, edges = prepare(x, num_nodes, directed, None, threads)
        copy = upload(graph, device)
        copy.resident = False
        return copy, edges
    if device not in ("cpu", home):
        raise ValueError(f"The graph is on {home}, not {device}; move it, or leave device out.")
    with cuda.on(home):
        graph, edges = _on_device(x, num_nodes, directed, home)
        if device == "cpu" and edges is not None:
            src, dst = (memory.read_only(cuda.to_host(ids)) for ids in edges[:2])
            edges = edges._replace(src=src, dst=dst)
    return graph.to(device), edges


def _on_device(
    x: Any, num_nodes: int | None, directed: bool | None, device: str
) -> tuple[Graph, inputs.EdgeList | None]:
    if isinstance(x, Graph):
        if directed in (None, x.directed) and num_nodes in (None, x.num_nodes):
            return x, None
        edges = inputs.EdgeList(*x.edges(), x.num_nodes)
        directed = x.directed if directed is None else directed
    else:
        edges = inputs.edge_list(x, directed, lambda values, name: id_array(values, name, device))
    num_nodes = count_nodes(edges, *extremes(edges.src, edges.dst), num_nodes)
    kept = edges.src != edges.dst
    src, dst = edges.src[kept], edges.dst[kept]
    keys = _keys(src, dst) if directed else xp.concatenate((_keys(src, dst), _keys(dst, src)))
    graph = _from_keys(xp.unique(keys) if keys.size else keys, num_nodes, bool(directed), device)
    if isinstance(x, Graph) and num_nodes == x.num_nodes:
        graph.node_ids, graph.graph_sizes = x.node_ids, x.graph_sizes
    _ = graph.max_degree  # waits for the arrays, so that any stream may read them
    return graph, edges
