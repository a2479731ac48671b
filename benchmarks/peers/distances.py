"""Peers of `anchor_distances` and `pair_distances`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from benchmarks.peers.base import Call, Comparisons, Peer
from benchmarks.peers.formats import graphblas_matrix, networkit_graph, networkx_graph, upper_edges


def _hops(lengths: Any) -> np.ndarray:
    """Path lengths as integers, with -1 for the huge or infinite ones that mean no path."""
    lengths = np.asarray(lengths)
    return np.where(lengths < 2**31, lengths, -1).astype(np.int32)


class _AnchorPeer(Peer):
    unit = "sets"
    fewest = 4

    def costs(self) -> np.ndarray:
        return np.array([len(anchors) for anchors in self.arguments["anchor_sets"]])

    def sets(self, sample: np.ndarray) -> list[np.ndarray]:
        return [self.arguments["anchor_sets"][index] for index in sample]


class Dijkstra(_AnchorPeer):
    """One search from all of a set's anchors. It holds the GIL, so threads would not help."""

    name = "SciPy dijkstra"

    def bind(self, sample: np.ndarray) -> Call:
        sets = self.sets(sample)
        return lambda: [
            csgraph.dijkstra(self.matrix, indices=anchors, min_only=True, return_predecessors=True)
            for anchors in sets
        ]

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        distance, nearest = ours
        hops = np.stack([_hops(lengths) for lengths, _, _ in theirs])
        yield "distance", distance[:, sample], hops.T
        # SciPy breaks ties its own way, so nearest anchors are held to the definition instead.
        for place in np.unique(np.linspace(0, len(sample) - 1, 3).astype(int)):
            column = nearest[:, sample[place]]
            yield "nearest", column, self._nearest(column, hops[place], self.sets(sample)[place])

    def _nearest(self, claimed: np.ndarray, hops: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """The first-listed anchor among those claimed by each node's neighbours one hop closer.

        By induction on the distance, only the right answer is left unchanged by this.
        """
        rank = np.full(self.graph.num_nodes + 1, len(anchors))
        rank[anchors[::-1]] = np.arange(len(anchors))[::-1]
        best = rank[:-1].copy()
        node, neighbour = self.graph.sources, self.matrix.indices
        closer = (hops[node] > 0) & (hops[neighbour] == hops[node] - 1)
        np.minimum.at(best, node[closer], rank[claimed[neighbour[closer]]])
        return np.append(anchors, -1)[best]


class GraphBlasSearch(_AnchorPeer):
    """Masked products that push a small frontier and pull a large one.

    Where a level is too little work to hide Python's overhead, sets are batched in a matrix.
    """

    name = "GraphBLAS search"
    needs = ("graphblas",)
    most_edges_to_batch = 100_000

    def prepare(self) -> None:
        import graphblas

        self.gb = graphblas
        self.adjacency = graphblas_matrix(self.graph, bool)

    def bind(self, sample: np.ndarray) -> Call:
        sets, graph = self.sets(sample), self.graph
        if graph.num_edges > self.most_edges_to_batch and not graph.is_road_like:
            return lambda: [self._one(anchors) for anchors in sets]
        batch = max(1, 2**20 // graph.num_nodes)
        return lambda: [self._batch(sets[i : i + batch]) for i in range(0, len(sets), batch)]

    def _one(self, anchors: np.ndarray) -> np.ndarray:
        frontier = self.gb.Vector.from_coo(anchors, True, size=self.graph.num_nodes)
        return self._search(frontier, frontier.vxm, frontier.size / 20)[None]

    def _batch(self, sets: list[np.ndarray]) -> np.ndarray:
        rows = np.repeat(np.arange(len(sets)), [len(anchors) for anchors in sets])
        frontier = self.gb.Matrix.from_coo(
            rows, np.concatenate(sets), True, nrows=len(sets), ncols=self.graph.num_nodes
        )
        return self._search(frontier, frontier.mxm, frontier.nrows * frontier.ncols / 8)

    def _search(self, frontier: Any, times: Any, pull_from: float) -> np.ndarray:
        distance = frontier.dup(np.int32, clear=True)
        distance.ss.config["sparsity_control"] = "bitmap"
        any_pair, level = self.gb.semiring.any_pair[bool], 0
        while size := frontier.nvals:
            distance(frontier.S) << level
            level += 1
            # The matrix is symmetric; naming its transpose makes GraphBLAS pull.
            step = self.adjacency.T if size > pull_from else self.adjacency
            frontier(~distance.S, replace=True) << times(step, any_pair)
        return distance.to_dense(-1)

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        yield "distance", ours[0][:, sample], np.concatenate(theirs).T


class BreadthFirstOrder(_AnchorPeer):
    """A search from a virtual root joined to the set. It gives an order and no distances."""

    name = "SciPy BFS order"
    same_job = False

    def bind(self, sample: np.ndarray) -> Call:
        sets, root, entries = self.sets(sample), self.graph.num_nodes, self.matrix.nnz
        indptr = np.append(self.matrix.indptr, self.matrix.indptr[-1])
        indices = np.pad(self.matrix.indices, (0, max(map(len, sets))))
        ones = np.ones(len(indices))

        def search(anchors: np.ndarray) -> np.ndarray:
            end = indptr[-1] = entries + len(anchors)
            indices[entries:end] = anchors
            rooted = sp.csr_array((ones[:end], indices[:end], indptr), shape=(root + 1, root + 1))
            return csgraph.breadth_first_order(rooted, root)[0]

        return lambda: [search(anchors) for anchors in sets]

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        for distance, order in zip(ours[0].T[sample], theirs, strict=True):
            yield "distances in search order", np.sort(distance[distance >= 0]), distance[order[1:]]


class _PairPeer(Peer):
    unit = "pairs"

    def costs(self) -> np.ndarray:
        return np.ones(len(self.arguments["src"]))

    def pairs(self, sample: np.ndarray) -> list[tuple[int, int]]:
        src, dst = (self.arguments[end][sample].tolist() for end in ("src", "dst"))
        return list(zip(src, dst, strict=True))

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        yield "hops", ours[sample], _hops(theirs)


class NetworKitSearch(_PairPeer):
    """A new search for each pair: one reused through setSource allocates without end (11.3)."""

    name = "NetworKit bidirectional BFS"
    needs = ("networkit",)

    def prepare(self) -> None:
        self.built = networkit_graph(self.graph)

    def bind(self, sample: np.ndarray) -> Call:
        from networkit.distance import BidirectionalBFS

        pairs = self.pairs(sample)
        return lambda: [
            BidirectionalBFS(self.built, u, v, False).run().getDistance() for u, v in pairs
        ]


class NetworkXSearch(_PairPeer):
    name = "NetworkX bidirectional BFS"
    needs = ("networkx",)

    def prepare(self) -> None:
        self.built = networkx_graph(upper_edges(self.graph)[0], self.graph.num_nodes)

    def bind(self, sample: np.ndarray) -> Call:
        import networkx

        def distance(source: int, target: int) -> int:
            try:
                return len(networkx.bidirectional_shortest_path(self.built, source, target)) - 1
            except networkx.NetworkXNoPath:
                return -1

        pairs = self.pairs(sample)
        return lambda: [distance(*pair) for pair in pairs]


class PairDijkstra(_PairPeer):
    """SciPy cannot stop at the target, so each pair costs a whole search."""

    name = "SciPy dijkstra"

    def bind(self, sample: np.ndarray) -> Call:
        pairs = self.pairs(sample)
        return lambda: [csgraph.dijkstra(self.matrix, indices=u)[v] for u, v in pairs]
