"""What a peer provides, and how its result is held against gnnx's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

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
