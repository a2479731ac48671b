"""Peers of `overlap_counts` and `structural_coefficients`."""

from typing import Any

import numpy as np

from benchmarks.peers.base import Call, Comparisons, Peer, networkit_graph, upper_edges
from benchmarks.peers.walks import row_dots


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


class Neighbourhoods(Peer):
    """Degrees and triangles inside each node's neighbourhood are the counts of its edges.

    It can be sampled, so it checks gnnx on the graphs that ORCA cannot finish.
    """

    name = "SciPy neighbourhoods"
    unit = "nodes"
    fewest = 8

    def costs(self) -> np.ndarray:
        return self.graph.degrees

    def neighbours(self, node: int) -> np.ndarray:
        return self.matrix.indices[self.matrix.indptr[node] : self.matrix.indptr[node + 1]]

    def compute(self, node: int) -> np.ndarray:
        around = self.neighbours(node)
        inside = self.matrix[around][:, around]
        if 30 * inside.nnz > len(around) ** 2:
            block = inside.astype(np.float32).toarray()
            closed = (block @ block * block).sum(axis=1, dtype=np.float64)
        else:
            closed = row_dots(inside, inside @ inside)
        return np.stack([np.diff(inside.indptr), closed / 2])

    def bind(self, sample: np.ndarray) -> Call:
        return lambda: np.concatenate([self.compute(node) for node in sample], axis=-1)

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        entries = np.flatnonzero(np.isin(self.graph.sources, sample))
        yield "triangles", ours[0][entries], theirs[0]
        yield "cliques", ours[1][entries], theirs[1]


class NeighbourhoodCoefficients(Neighbourhoods):
    rtol = 1e-6

    def compute(self, node: int) -> np.ndarray:
        weights = _weights(*super().compute(node))
        return weights / weights.sum()

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        dst = self.matrix.indices
        incoming = np.flatnonzero(np.isin(dst, sample))
        yield "coefficients", ours[incoming[np.argsort(dst[incoming], kind="stable")]], theirs
