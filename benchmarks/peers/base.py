"""What a peer provides, and how its result is held against gnnx's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.graphs import BenchGraph

Call = Callable[[], Any]
Comparisons = Iterator[tuple[str, np.ndarray, np.ndarray]]


class Peer(ABC):
    """One library's way to do a job.

    Only the call that `bind` returns is timed, so the peer gets its own graph format for free.
    A job that splits into independent units can be timed on a sample of them.
    """

    name: str
    needs: tuple[str, ...] = ()  # modules to import
    same_job = True  # False if it computes less than gnnx does
    unit = "calls"
    fewest = 1  # the smallest sample that runs as efficiently as the whole
    rtol = 0.0

    def __init__(self, graph: BenchGraph, arguments: dict[str, Any]) -> None:
        self.graph = graph
        self.matrix = graph.matrix
        self.arguments = arguments
        self.prepare()

    @staticmethod
    def suits(graph: BenchGraph) -> bool:
        """Whether anyone would use this method on the graph."""
        return True

    def prepare(self) -> None:  # noqa: B027 (most peers work on the SciPy matrix as it is)
        """Build the library's own form of the graph."""

    def costs(self) -> np.ndarray:
        """A guess at each unit's cost, so that a sample can span the cheap and the dear."""
        return np.ones(1)

    @abstractmethod
    def bind(self, sample: np.ndarray) -> Call:
        """The call that does the work of these units, which come in ascending order."""

    @abstractmethod
    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        """Triples of a label, gnnx's values and the peer's values, which must be equal."""

    def disagreement(self, ours: Any, theirs: Any, sample: np.ndarray) -> str | None:
        """The first difference between the two results, or None."""
        for label, mine, other in self.comparisons(ours, theirs, sample):
            if mine.shape != other.shape:
                return f"{label}: gnnx has shape {mine.shape} and {self.name} {other.shape}"
            wrong = ~np.isclose(mine, other, self.rtol, 0) if self.rtol else mine != other
            if wrong.any():
                first = np.unravel_index(wrong.argmax(), wrong.shape)
                return (
                    f"{label}: {wrong.sum():,} of {wrong.size:,} values differ; "
                    f"gnnx has {mine[first]} where {self.name} has {other[first]}"
                )
        return None


class GraphAtATime(Peer):
    """A peer that takes a collection one graph at a time and gives a row for each node."""

    unit = "graphs"

    @staticmethod
    def suits(graph: BenchGraph) -> bool:
        return graph.is_collection

    @abstractmethod
    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        """One graph in the library's own form."""

    @abstractmethod
    def compute(self, member: Any) -> Any:
        """The rows of one graph."""

    def costs(self) -> np.ndarray:
        return np.diff(self.matrix.indptr[self.graph.offsets])

    def bind(self, sample: np.ndarray) -> Call:
        sizes = self.graph.graph_sizes
        members = [self.convert(self.graph.member_edges(i), int(sizes[i])) for i in sample]
        return lambda: [self.compute(member) for member in members]

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        rows = np.concatenate([np.asarray(member) for member in theirs])
        yield "rows", ours[self.graph.nodes_of(sample)], rows


def on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Map over threads, which helps where SciPy releases the GIL, as in sparse products."""
    items = list(items)
    if min(len(items), machine.threads()) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(machine.threads()) as pool:
        return list(pool.map(function, items))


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
