"""A graph's edges in the forms that message passing reads, made once for each graph."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from gnnx.dgl_compat import dgl
from gnnx_kernels.runtime import jit

T = TypeVar("T")

LONGEST_WHOLE_ROW = 256  # for one GPU thread to sum. Cutting rows costs a second pass


class Rows(NamedTuple):
    """Edges grouped by one end, as CSR: the `other` end and the id of each `edge`."""

    indptr: np.ndarray
    other: np.ndarray
    edge: np.ndarray


class Groups(NamedTuple):
    """Edges grouped by one end, on a device: their `order`, and where each piece of it `starts`.

    One thread sums a piece. That is a whole row unless some row is long, and then each row's
    pieces begin at its entry of `firsts`.
    """

    order: Tensor
    starts: Tensor
    firsts: Tensor | None = None


class Ends:
    """One end of each edge, on a device: its id among `count` rows.

    `longest` is about the most edges in a row, and only speed depends on it. Without it, grouping
    waits for the device to count them. `fixed` are values for each edge that never change.
    """

    def __init__(
        self, ids: Tensor, count: int, longest: int | None = None, fixed: Sequence[Any] = ()
    ) -> None:
        self.ids, self.count = ids, count
        self._longest, self._fixed = longest, fixed
        self._in_order: dict[int, Tensor] = {}

    @cached_property
    def places(self) -> Tensor:
        return torch.arange(len(self.ids), device=self.ids.device)

    @cached_property
    def groups(self) -> Groups:
        edges, device = len(self.ids), self.ids.device
        ids, order = self.ids.sort(stable=True)
        rows = torch.arange(self.count, device=device)
        starts, longest = torch.searchsorted(ids, rows), self._longest
        if longest is None and edges > LONGEST_WHOLE_ROW:
            longest = int(starts.diff(append=starts.new_full((1,), edges)).max())
        if (longest or 0) <= LONGEST_WHOLE_ROW:
            return Groups(order, starts)
        # A cut at every `step` edges makes a hub's pieces as many as they are long.
        step = math.isqrt(longest or 0)
        cuts = torch.cat([starts, torch.arange(0, edges, step, device=device)]).sort().values
        return Groups(order, cuts, rows + (starts + (step - 1)) // step)

    def in_order(self, values: Tensor) -> Tensor:
        """A value for each edge, in the order of `groups`. The `fixed` are put in it only once."""
        index = next((i for i, each in enumerate(self._fixed) if each is values), None)
        if index in self._in_order:
            return self._in_order[index]
        ordered = values.index_select(0, self.groups.order)
        if index is not None:
            self._in_order[index] = ordered
        return ordered


EACH: Any = None  # in place of `Ends`: edge e has row e


class Links(NamedTuple):
    """A `Pattern` on a device. `live` is 0 on the edges that are padding."""

    src: Ends
    dst: Ends
    live: Tensor | None = None


class Pattern:
    """Edges from `num_src` rows to `num_dst` rows: nodes to nodes, nodes to graphs, and so on."""

    def __init__(self, src: np.ndarray, dst: np.ndarray, num_src: int, num_dst: int) -> None:
        if len(src) != len(dst):
            raise ValueError(f"Got {len(src)} sources for {len(dst)} destinations: give as many.")
        if max(len(src), num_src, num_dst) >= 2**31:
            raise ValueError("Layers take under 2**31 nodes and edges: pass the graph in parts.")
        self.src = checked_ids(src, num_src, "source id")
        self.dst = checked_ids(dst, num_dst, "destination id")
        self.num_src = num_src
        self.num_dst = num_dst
        self._links: dict[torch.device, Links] = {}

    def __len__(self) -> int:
        return len(self.src)

    def on(self, device: torch.device) -> Links:
        """The edges as tensors, which are sent to each device once."""
        if device not in self._links:
            self._links[device] = _lasting(lambda: self._send(device))
        return self._links[device]

    def _send(self, device: torch.device) -> Links:
        src, dst = (tensor_on(ids, device) for ids in (self.src, self.dst))
        if device.type != "cpu":
            src, dst = src.long(), dst.long()
        return Links(Ends(src, self.num_src, fixed=[dst]), Ends(dst, self.num_dst, fixed=[src]))

    @cached_property
    def by_dst(self) -> Rows:
        return _grouped(self.dst, self.src, self.num_dst)

    @cached_property
    def by_src(self) -> Rows:
        return _grouped(self.src, self.dst, self.num_src)

    @cached_property
    def reversed(self) -> "Pattern":
        return Pattern(self.dst, self.src, self.num_dst, self.num_src)

    @cached_property
    def ends(self) -> "Pattern":
        """To each edge u -> v from rows 2u and 2v + 1 of a table that has two rows a node."""
        rows = np.stack([self.src, self.dst], axis=1).astype(np.int64) * 2 + (0, 1)
        edges = np.repeat(np.arange(len(self), dtype=np.int32), 2)
        return Pattern(rows.ravel(), edges, 2 * max(self.num_src, self.num_dst), len(self))


class Structure:
    """The edges of a graph or batch, its graph boundaries, and what layers derive from them."""

    undirected = False  # whether every edge is known to have its reverse

    def __init__(self, src: np.ndarray, dst: np.ndarray, graph_sizes: np.ndarray) -> None:
        self.graph_sizes = graph_sizes
        self.num_nodes = int(graph_sizes.sum())
        self.edges = Pattern(src, dst, self.num_nodes, self.num_nodes)
        self._derived: dict[Hashable, Any] = {}

    @cached_property
    def membership(self) -> Pattern:
        """An edge from each node to its graph."""
        graphs = np.repeat(np.arange(len(self.graph_sizes), dtype=np.int32), self.graph_sizes)
        return Pattern(np.arange(self.num_nodes), graphs, self.num_nodes, len(self.graph_sizes))

    @cached_property
    def loops(self) -> Pattern:
        """An edge from each node to itself."""
        nodes = np.arange(self.num_nodes, dtype=np.int32)
        return Pattern(nodes, nodes, self.num_nodes, self.num_nodes)

    @cached_property
    def edges_and_loops(self) -> Pattern:
        """The edges, then the `loops`."""
        edges, nodes = self.edges, self.loops.src
        src, dst = np.concatenate([edges.src, nodes]), np.concatenate([edges.dst, nodes])
        return Pattern(src, dst, self.num_nodes, self.num_nodes)

    @cached_property
    def in_degree(self) -> np.ndarray:
        """What layers normalise by. A subgraph may be assigned its parent's, before any layer."""
        return np.diff(self.edges.by_dst.indptr)

    @cached_property
    def edge_shares(self) -> np.ndarray | None:
        """Weights that make this a simple graph: 1/k on k repeats, 0 on loops; None if it is one.

        Refuses a graph in which an edge has no reverse.
        """
        src, dst = self.edges.src.astype(np.int64), self.edges.dst.astype(np.int64)
        own, reverse = src * self.num_nodes + dst, dst * self.num_nodes + src
        keys = np.sort(own)
        if np.array_equal(keys, np.sort(reverse)) and np.diff(keys).all() and (src != dst).all():
            return None
        keys, group, repeats = np.unique(own, return_inverse=True, return_counts=True)
        if len(one_way := np.flatnonzero(~np.isin(reverse, keys))):
            raise ValueError(
                f"This layer needs both directions of each edge, but {src[one_way[0]]} -> "
                f"{dst[one_way[0]]} has no reverse ({len(one_way)} of {len(src)} edges have none). "
                "Add them with dgl.to_bidirected(graph)."
            )
        return (src != dst) / repeats[group]

    def degrees_like(self, x: Tensor) -> Tensor:
        """`in_degree`, in the type and on the device of `x`."""
        return self.derived(
            ("degrees", x.dtype, x.device), lambda: torch.tensor(self.in_degree).to(x)
        )

    def divisors_on(self, device: torch.device) -> Tensor:
        """What turns sums over graphs into means: a column of their sizes, each at least 1."""
        return tensor_on(np.maximum(self.graph_sizes, 1), device)[:, None]

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once, for all the layers and steps that see this graph."""
        if key not in self._derived:
            self._derived[key] = _lasting(compute)
        return self._derived[key]


def _lasting(compute: Callable[[], T]) -> T:
    """Tensors that are kept must be made outside inference mode, or training would refuse them."""
    if not torch.is_inference_mode_enabled():
        return compute()
    with torch.inference_mode(False), torch.no_grad():
        return compute()


# Each graph's structure, after the sizes and topology that it was made from. DGL replaces the
# topology on any mutation.
_known: WeakKeyDictionary[Any, tuple[bytes, Any, Structure]] = WeakKeyDictionary()


def structure_of(graph: dgl.DGLGraph | Structure) -> Structure:
    """Return the structure of `graph`, made again only if the graph has changed."""
    if isinstance(graph, Structure):
        return graph
    if not isinstance(graph, dgl.DGLGraph) or not graph.is_homogeneous:
        if getattr(graph, "is_block", False):
            raise TypeError(
                "Layers take a whole graph, not a block from a sampler: pass "
                "dgl.node_subgraph(graph, input_nodes), or let train sample with fanout."
            )
        raise TypeError(
            f"Layers take a DGLGraph with one type of node and edge, not this "
            f"{type(graph).__name__}: build one with dgl.graph((src, dst))."
        )
    sizes = graph.batch_num_nodes().cpu().numpy()
    known_sizes, topology, structure = _known.get(graph, (None, None, None))
    if structure is None or topology is not graph._graph or known_sizes != sizes.tobytes():
        # DGL lists edges only from COO, which a graph that is kept for sampling may forbid.
        listed = graph if "coo" in graph.formats()["created"] else graph.formats("coo")
        src, dst = (ends.cpu().numpy() for ends in listed.edges())
        structure = Structure(src, dst, sizes.copy())
        _known[graph] = sizes.tobytes(), graph._graph, structure
    return structure


def simple_structure(src: np.ndarray, dst: np.ndarray, graph_sizes: np.ndarray) -> Structure:
    """The structure of edges known to be simple and listed in both directions."""
    structure = Structure(src, dst, graph_sizes)
    structure.edge_shares, structure.undirected = None, True
    return structure


def simple_graph(
    src: np.ndarray, dst: np.ndarray, graph_sizes: np.ndarray, edge_counts: np.ndarray
) -> dgl.DGLGraph:
    """Make a batched DGL graph of a `simple_structure`."""
    return graph_of(simple_structure(src, dst, graph_sizes), edge_counts)


def graph_of(structure: Structure, edge_counts: np.ndarray) -> dgl.DGLGraph:
    """Make a batched DGL graph, for which `structure_of` returns this very `structure`."""
    ends = (torch.from_numpy(structure.edges.src), torch.from_numpy(structure.edges.dst))
    graph = dgl.graph(ends, num_nodes=structure.num_nodes)
    sizes = torch.as_tensor(structure.graph_sizes, dtype=graph.idtype)
    graph.set_batch_num_nodes(sizes)
    graph.set_batch_num_edges(torch.as_tensor(edge_counts, dtype=graph.idtype))
    _known[graph] = sizes.numpy().tobytes(), graph._graph, structure
    return graph


def tensor_on(array: Any, device: torch.device) -> Tensor:
    """An array as a tensor. On the CPU the two share their memory."""
    return torch.from_numpy(array).to(device)


def checked_ids(ids: np.ndarray, limit: int, kind: str, lowest: int = 0) -> np.ndarray:
    """Return `ids` as int32 that compiled code can safely index `limit` rows with."""
    if ids.dtype.kind not in "iu":
        raise TypeError(f"Each {kind} must be an integer, not {ids.dtype}: convert them first.")
    if ids.size and (ids.min() < lowest or ids.max() >= limit):
        bad = ids[(ids < lowest) | (ids >= limit)][0]
        raise ValueError(f"The {kind} {bad} is out of range: use {lowest} to {limit - 1}.")
    return ids.astype(np.int32, order="C", copy=not ids.flags.writeable)


def _grouped(ends: np.ndarray, others: np.ndarray, num_rows: int) -> Rows:
    rows = Rows(np.zeros(num_rows + 1, np.int64), np.empty_like(ends), np.empty_like(ends))
    _counting_sort(ends, others, *rows)
    return rows


@jit
def _counting_sort(
    ends: np.ndarray, others: np.ndarray, indptr: np.ndarray, other: np.ndarray, edge: np.ndarray
) -> None:
    for e in range(len(ends)):
        indptr[ends[e]] += 1
    for row in range(1, len(indptr)):
        indptr[row] += indptr[row - 1]
    # Filling each row from its end keeps the edges in order, and leaves indptr at the row starts.
    for e in range(len(ends) - 1, -1, -1):
        indptr[ends[e]] -= 1
        other[indptr[ends[e]]] = others[e]
        edge[indptr[ends[e]]] = e
