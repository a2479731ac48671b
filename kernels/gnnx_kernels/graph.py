"""The one place where input is checked and becomes CSR."""

from dataclasses import InitVar, dataclass, replace
from typing import Any

import numpy as np

from gnnx_kernels import csr, inputs
from gnnx_kernels.checks import MAX_NODES, check_range, check_threads, id_array, whole_number
from gnnx_kernels.devices import Device, choose, device_of
from gnnx_kernels.runtime.memory import read_only, require_memory
from gnnx_kernels.runtime.threads import run

GraphLike = Any
"""A SciPy sparse matrix, ``(src, dst)``, an edge index, or a NetworkX, DGL, PyG or gnnx graph."""

_NO_VALUES = read_only(np.empty(0))
_COMPILED_VALUES = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


@dataclass(eq=False, repr=False)
class Graph:
    """A graph without loops or repeated edges, as CSR. Make one with `as_graph` or `read_graph`.

    Attributes
    ----------
    indptr, indices : read-only int arrays
        Node v's neighbours, in order, are ``indices[indptr[v]:indptr[v + 1]]``. An undirected
        edge is stored in both directions.
    directed : bool
    node_ids : array or None
        Each node's name in the file or NetworkX graph that it came from.
    graph_sizes : int array or None
        The node counts of the graphs in a file that held several.
    device : str
        ``"cpu"``, or ``"cuda:N"``, where the arrays are CuPy's.
    """

    indptr: np.ndarray
    indices: np.ndarray
    directed: bool = False
    node_ids: np.ndarray | None = None
    graph_sizes: np.ndarray | None = None
    device = "cpu"
    trusted: InitVar[bool] = False  # for the kernels' own use: skips the check of the indices

    def __post_init__(self, trusted: bool) -> None:
        if not trusted:
            given = id_array(self.indices, "indices")
            self.indices = given.astype(np.int32, copy=False)
            self.indptr = np.ascontiguousarray(self.indptr, csr.position_type(given.size))
        self.indptr, self.indices = read_only(self.indptr), read_only(self.indices)
        self.arrays = self.indptr, self.indices.view(np.uint32)  # as the kernels take them
        least, self.max_degree, self.wedges = csr.degree_facts(self.indptr)
        if least < 0 or self.indptr[0] != 0 or self.indptr[-1] != self.indices.size:
            raise ValueError("The matrix's indptr does not match its indices; build it again.")
        if not trusted and not csr.is_clean(self.indptr, given, _NO_VALUES, self.directed, None):
            raise ValueError("These arrays are not a simple graph's sorted CSR; call as_graph.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.indptr, self.indices, self.directed, self.node_ids, self.graph_sizes)

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, directed={self.directed})"

    @property
    def num_nodes(self) -> int:
        return self.indptr.size - 1

    @property
    def num_edges(self) -> int:
        """Distinct edges without loops; an undirected edge counts once."""
        return self.indices.size if self.directed else self.indices.size // 2

    def degrees(self) -> np.ndarray:
        """Each node's number of neighbours; if directed, of successors."""
        return np.subtract(self.indptr[1:], self.indptr[:-1], dtype=np.int64)

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """``(src, dst)`` as int64, sorted, with both directions of each undirected edge."""
        return np.arange(self.num_nodes).repeat(self.degrees()), self.indices.astype(np.int64)

    def reverse(self) -> "Graph":
        """The graph with every edge turned round."""
        return as_graph(self.edges()[::-1], self.num_nodes, True) if self.directed else self

    def to(self, device: Device) -> "Graph":
        """The graph on `device`. Kernels run there, and their results stay there."""
        target = choose(device, "cpu")
        if target == "cpu":
            return self
        from gnnx_kernels.cuda_graph import upload

        return upload(self, target)


def as_graph(x: GraphLike, num_nodes: int | None = None, directed: bool | None = None) -> Graph:
    """Check a graph and convert it once, for use in many calls.

    Repeated edges merge, loops drop, stored values are not weights and stored zeros are not
    edges. The input is never written to, and the result shares no memory with it.

    Parameters
    ----------
    x : GraphLike
        A square SciPy sparse matrix (the row is the source), a ``(src, dst)`` pair, a 2 x E edge
        index, a NetworkX graph, a ``DGLGraph``, a PyG ``Data`` or a `Graph`. NetworkX nodes
        labelled 0 to n - 1 keep their numbers; others are numbered in the graph's own order.
        Arrays on a GPU give a graph on that GPU.
    num_nodes : int, optional
        By default the input's own count, or the largest id plus one. More adds isolated nodes.
    directed : bool, optional
        By default direction is ignored, but a `Graph` stays as it is and an ``nx.DiGraph`` needs
        an explicit choice.

    Examples
    --------
    >>> as_graph(([0, 1, 1, 2], [1, 0, 2, 2]))
    Graph(num_nodes=3, num_edges=2, directed=False)
    """
    graph = prepare(x, num_nodes, directed)[0]
    if inputs.is_sparse(x) and np.may_share_memory(graph.indices, getattr(x, "indices", ())):
        return Graph(graph.indptr.copy(), graph.indices.copy(), graph.directed, trusted=True)
    return graph


def prepare(
    x: GraphLike,
    num_nodes: int | None,
    directed: bool | None,
    device: Device = None,
    threads: int | None = None,
) -> tuple[Graph, inputs.EdgeList | None]:
    """Check the arguments that all kernels share.

    Returns the graph, which is on `device` and may borrow the caller's arrays, and the caller's
    edges, which are None where they are the graph's own entries in order.
    """
    if threads is not None:
        check_threads(threads)
    if num_nodes is not None:
        num_nodes = whole_number(num_nodes, "num_nodes", 0, MAX_NODES)
    if directed not in (None, True, False):
        raise TypeError(f"directed must be True or False, not {directed!r}.")
    home = device_of(x)
    device = home if device is None else choose(device, home)
    if home != "cpu" or device != "cpu":
        from gnnx_kernels.cuda_graph import place

        return place(x, num_nodes, directed, home, device, threads)
    if isinstance(x, Graph):
        if directed in (None, x.directed) and num_nodes in (None, x.num_nodes):
            return x, None
        src, dst = map(read_only, x.edges())
        edges = inputs.EdgeList(src, dst, x.num_nodes, node_ids=x.node_ids)
        graph, own = _from_edges(edges, num_nodes, x.directed if directed is None else directed)
        if graph.num_nodes == x.num_nodes:
            graph.graph_sizes = x.graph_sizes
        return graph, own
    if inputs.is_sparse(x) and x.format in ("csr", "csc"):
        return _from_compressed(x, num_nodes, bool(directed), threads)
    edges = inputs.edge_list(x, directed)
    if directed and inputs.is_instance(x, "networkx", "Graph") and not x.is_directed():
        graph, own = _from_edges(edges, num_nodes, False)  # it lists each edge one way only
        return replace(graph, directed=True, trusted=True), own
    return _from_edges(edges, num_nodes, bool(directed))


def prepare_undirected(
    name: str, x: GraphLike, num_nodes: int | None, directed: bool | None, *placement: Any
) -> tuple[Graph, inputs.EdgeList | None]:
    """`prepare` for a kernel that has no meaning on directed graphs."""
    graph, edges = prepare(x, num_nodes, directed, *placement)
    if graph.directed:
        raise ValueError(f"{name} needs an undirected graph; pass directed=False.")
    return graph, edges


def edge_positions(
    graph: Graph, edges: inputs.EdgeList, threads: int | None, either_way: bool = False
) -> np.ndarray:
    """Where each of the caller's edges is in `graph`; -1 for a loop or a stored zero.

    `either_way` may give an edge's reverse instead, which is faster.
    """
    positions = np.empty(edges.src.size, np.int64)
    arguments = graph.arrays, (edges.src, edges.dst), either_way, positions
    blocks = -(-positions.size // csr.LOCATED_TOGETHER)
    run(csr.locate_edges, *arguments, items=blocks, cost=20 * positions.size, threads=threads)
    if edges.present is not None:
        positions[~edges.present] = -1
    return positions


def _from_compressed(
    matrix: Any, num_nodes: int | None, directed: bool, threads: int | None
) -> tuple[Graph, inputs.EdgeList | None]:
    size = whole_number(inputs.matrix_size(matrix), "The matrix's size", 0, MAX_NODES)
    indptr, indices, values = matrix.indptr, id_array(matrix.indices, "indices"), matrix.data
    if indptr.size != size + 1 or values.shape != indices.shape:
        raise ValueError("The matrix's arrays do not match its shape; build it again.")
    if indptr[-1] < indices.size:  # SciPy allows spare room
        indices, values = indices[: indptr[-1]], values[: indptr[-1]]
    # Making the graph checks indptr. It is only used if the indices pass their check below.
    graph = Graph(
        np.ascontiguousarray(indptr, csr.position_type(indices.size)),
        indices.astype(np.int32, copy=False),
        directed,
        trusted=True,
    )
    by_row = matrix.format == "csr"
    if num_nodes in (None, size) and (by_row or not directed):
        flags = np.ascontiguousarray(values) if values.dtype in _COMPILED_VALUES else values != 0
        if csr.is_clean(graph.indptr, indices, read_only(flags), directed, threads):
            if by_row:
                return graph, None
            return graph, inputs.EdgeList(indices, _sources(graph, indices.dtype))
    ends = _sources(graph, indices.dtype), indices
    src, dst = ends if by_row else ends[::-1]
    return _from_edges(inputs.EdgeList(src, dst, size, values != 0), num_nodes, directed)


def _sources(graph: Graph, dtype: np.dtype) -> np.ndarray:
    return read_only(np.arange(graph.num_nodes, dtype=dtype).repeat(graph.degrees()))


def count_nodes(edges: inputs.EdgeList, low: int, high: int, num_nodes: int | None) -> int:
    """The graph's size, once the least and the greatest end of its edges are checked."""
    own = high + 1 if edges.num_nodes is None else edges.num_nodes
    if own > MAX_NODES:
        raise ValueError(
            f"Node {own - 1} is past the limit of {MAX_NODES:,} nodes; number the nodes from 0, "
            "for instance with numpy.unique(edge_index, return_inverse=True)."
        )
    if num_nodes is None:
        num_nodes = own
    check_range(low, high, min(own, num_nodes), "The edge list")
    if num_nodes < own:
        raise ValueError(f"num_nodes is {num_nodes} but the graph has {own} nodes; leave it out.")
    return num_nodes


def _from_edges(
    edges: inputs.EdgeList, num_nodes: int | None, directed: bool
) -> tuple[Graph, inputs.EdgeList | None]:
    src, dst = edges.src, edges.dst
    if edges.present is not None and not edges.present.all():
        src, dst = read_only(src[edges.present]), read_only(dst[edges.present])
    facts = csr.scan_edges(src, dst)
    num_nodes = count_nodes(edges, facts.low, facts.high, num_nodes)
    require_memory(12 * num_nodes + 16 * src.size, "The graph", "number its nodes without gaps")
    indptr, indices = csr.build(src, dst, num_nodes, facts, directed)
    graph = Graph(
        indptr,
        indices,
        directed,
        edges.node_ids if num_nodes == edges.num_nodes else None,
        trusted=True,
    )
    in_order = not facts.descents and not facts.loops and (directed or not facts.imbalance)
    return graph, None if in_order and src is edges.src else edges
