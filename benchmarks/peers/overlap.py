"""Peers of `overlap_counts` and `structural_coefficients`."""

from typing import Any

import numpy as np

from benchmarks.peers.base import Call, Comparisons, Peer
from benchmarks.peers.blocks import (
    even_blocks,
    on_all_cores,
    row_dots,
    row_sums,
    run_length,
    run_members,
    run_totals,
)
from benchmarks.peers.formats import networkit_graph, upper_edges


def _weights(triangles: np.ndarray, cliques: np.ndarray) -> np.ndarray:
    """GraphSNN's coefficient at lambda = 1, before it is normalised."""
    return (1 + 2 * triangles + cliques) / (triangles + 1)


class Orca(Peer):
    """All edge orbits on four nodes, of which two are wanted. It is serial."""

    name = "ORCA"
    needs = ("orbit_count",)

    def prepare(self) -> None:
        self.edges, self.edge_of_entry = upper_edges(self.graph)

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        from orbit_count._orca import motif_counts  # the public wrapper loops over NetworkX edges

        orbits = motif_counts("edge", 4, self.graph.num_nodes, self.edges)
        return orbits[:, 1], orbits[:, 11]

    def bind(self, sample: np.ndarray) -> Call:
        return self.counts

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        for label, mine, other in zip(("triangles", "cliques"), ours, theirs, strict=True):
            yield label, mine, other[self.edge_of_entry]


class OrcaCoefficients(Orca):
    name = "ORCA and NumPy"
    rtol = 1e-6

    def bind(self, sample: np.ndarray) -> Call:
        def coefficients() -> np.ndarray:
            weights, dst = _weights(*self.counts())[self.edge_of_entry], self.matrix.indices
            return weights / np.bincount(dst, weights)[dst]

        return coefficients

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        yield "coefficients", ours, theirs


class NetworKitTriangles(Peer):
    """Triangles alone. Copying the scores out to Python is not timed."""

    name = "NetworKit triangles"
    needs = ("networkit",)
    same_job = False

    def prepare(self) -> None:
        self.built = networkit_graph(self.graph)

    def bind(self, sample: np.ndarray) -> Call:
        import networkit

        return lambda: networkit.sparsification.TriangleEdgeScore(self.built).run()

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        # Edge ids follow the higher end, then the lower: the order of the lower triangle.
        lower = self.graph.sources > self.matrix.indices
        yield "triangles", ours[0][lower], np.array(theirs.scores())


class EdgeProducts(Peer):
    """A sparse row of common neighbours for each edge, and its product with the matrix.

    It can be sampled, so it checks gnnx on the graphs that ORCA cannot finish.
    """

    name = "SciPy edge products"
    unit = "runs of edges"

    def prepare(self) -> None:
        degrees = self.graph.degrees
        self.entry_costs = degrees[self.graph.sources] + degrees[self.matrix.indices]
        self.upper = np.flatnonzero(self.graph.sources < self.matrix.indices)
        self.run = run_length(self.entry_costs)

    def costs(self) -> np.ndarray:
        return run_totals(self.entry_costs[self.upper], self.run)

    def entries(self, sample: np.ndarray) -> np.ndarray:
        return self.upper[run_members(sample, self.run, len(self.upper))]

    def _counts(self, entries: np.ndarray) -> np.ndarray:
        matrix = self.matrix
        common = matrix[self.graph.sources[entries]].multiply(matrix[matrix.indices[entries]])
        return np.stack([np.diff(common.indptr), row_dots(common, common @ matrix) / 2])

    def bind(self, sample: np.ndarray) -> Call:
        entries = self.entries(sample)
        blocks = even_blocks(entries, self.entry_costs[entries], 2**19)
        return lambda: np.concatenate([np.empty((2, 0)), *on_all_cores(self._counts, blocks)], 1)

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        for label, mine, other in zip(("triangles", "cliques"), ours, theirs, strict=True):
            yield label, mine[self.entries(sample)], other


class EdgeProductCoefficients(EdgeProducts):
    """Each edge is counted from both of its ends, so that a sample of nodes can be normalised."""

    unit = "nodes"
    fewest = 8
    rtol = 1e-6

    def costs(self) -> np.ndarray:
        return row_sums(self.entry_costs, self.matrix.indptr)

    def entries(self, sample: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.graph.sources, sample))

    def bind(self, sample: np.ndarray) -> Call:
        counts, nodes = super().bind(sample), self.graph.sources[self.entries(sample)]

        def coefficients() -> np.ndarray:
            weights = _weights(*counts())
            return weights / np.bincount(nodes, weights)[nodes]

        return coefficients

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        dst = self.matrix.indices
        incoming = np.flatnonzero(np.isin(dst, sample))
        yield "coefficients", ours[incoming[np.argsort(dst[incoming], kind="stable")]], theirs
