"""Peers of `closed_walks` and `return_probabilities`.

The algebraic ones use half powers: for a symmetric M, diag(M^(i+j))[v] is row v of M^i times
row v of M^j. They work on blocks of nodes, so no whole power is ever stored.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.graphs import BenchGraph
from benchmarks.peers.base import Call, Comparisons, GraphAtATime, Peer
from benchmarks.peers.blocks import ByBlocks, row_dots, row_sums
from benchmarks.peers.formats import graphblas_matrix


class HalfPowers(ByBlocks):
    """Sparse rows of each power."""

    name = "SciPy half powers"

    def blocks(self, nodes: np.ndarray) -> list[np.ndarray]:
        gaps = np.flatnonzero(np.diff(nodes) > 1) + 1
        if self.graph.is_collection and len(gaps):
            return np.split(nodes, gaps)  # so that each needs only its own graphs' matrix
        return super().blocks(nodes)

    def rows(self, nodes: np.ndarray) -> np.ndarray:
        matrix, nodes = self.own_graphs(self.matrix, nodes)
        diagonals = np.zeros((self.length, len(nodes)))
        power = matrix[nodes]
        for steps in range(2, self.length + 1):
            previous = power
            if steps % 2:
                power = power @ matrix
            diagonals[steps - 1] = row_dots(previous, power)
        return diagonals.T


class ReturnHalfPowers(HalfPowers):
    """The same on D^-1/2 A D^-1/2, whose powers have the diagonals of those of D^-1 A."""

    rtol = 1e-9

    def prepare(self) -> None:
        super().prepare()
        scale = np.maximum(self.graph.degrees, 1) ** -0.5
        self.matrix = self.matrix.copy()
        self.matrix.data = scale[self.graph.sources] * scale[self.matrix.indices]


class ColumnBlocks(ByBlocks):
    """Dense columns of each power from the third; the square is cheaper as a sparse product."""

    name = "SciPy column blocks"
    unit = "blocks of columns"

    @staticmethod
    def suits(graph: BenchGraph) -> bool:
        return not graph.is_road_like  # there, nearly all of a dense column is zeros

    def prepare(self) -> None:
        super().prepare()
        self.run = 128 if self.graph.is_collection else 32

    def blocks(self, nodes: np.ndarray) -> list[np.ndarray]:
        return np.split(nodes, np.arange(self.run, len(nodes), self.run))

    def rows(self, nodes: np.ndarray) -> np.ndarray:
        matrix, nodes = self.own_graphs(self.matrix, nodes)
        diagonals = np.zeros((self.length, len(nodes)))
        first = matrix[nodes]
        second = first @ matrix
        diagonals[1:4] = row_dots(first, first), row_dots(first, second), row_dots(second, second)
        power = second.T.toarray(order="C")
        for steps in range(5, self.length + 1):
            previous = power
            if steps % 2:
                power = matrix @ power
            diagonals[steps - 1] = np.einsum("ij,ij->j", previous, power)
        return diagonals.T


class GraphBlasHalfPowers(ByBlocks):
    """To length 4: a masked product for triangles, and a square whose rows are never sorted."""

    name = "GraphBLAS half powers"
    needs = ("graphblas",)
    block_entries = 2**22

    def prepare(self) -> None:
        super().prepare()
        self.adjacency = graphblas_matrix(self.graph, float)

    def bind(self, sample: np.ndarray) -> Call:
        blocks = self.blocks(self.nodes(sample))
        # GraphBLAS has threads of its own.
        return lambda: np.concatenate([self.rows(block) for block in blocks])

    def rows(self, nodes: np.ndarray) -> np.ndarray:
        import graphblas as gb

        first = self.adjacency[nodes, :].new()
        product = first.mxm(self.adjacency, gb.semiring.plus_pair[float])
        triangles = product.new(mask=first.S).reduce_rowwise().new().to_dense(0)
        square = product.new().ss.unpack("csr")
        values = np.broadcast_to(square["values"], square["col_indices"].shape)
        squares = row_sums(values * values, square["indptr"])
        return np.stack([np.zeros(len(nodes)), self.graph.degrees[nodes], triangles, squares], 1)


class Fglt(Peer):
    """Graphlet counts, from which closed walks to length 4 follow."""

    name = "FGLT"
    needs = ("pyfglt",)

    def bind(self, sample: np.ndarray) -> Call:
        from pyfglt import _fglt_c  # the public wrapper adds slow input checks and data frames

        matrix = sp.csc_matrix(self.matrix)

        def walks() -> np.ndarray:
            degree, paths, triangles, squares = _fglt_c.count(matrix)[0][[1, 2, 4, 12]]
            return np.stack([0 * degree, degree, 2 * triangles, 2 * squares + degree**2 + paths], 1)

        return walks

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        yield "rows", ours, theirs


class DglRandomWalk(GraphAtATime):
    name = "DGL random_walk_pe"
    needs = ("gnnx.dgl_compat",)
    rtol = 1e-5  # it gives float32

    def prepare(self) -> None:
        from gnnx.dgl_compat import dgl

        self.dgl = dgl

    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        return self.dgl.graph(tuple(edge_index), num_nodes=num_nodes)

    def compute(self, member: Any) -> Any:
        return self.dgl.random_walk_pe(member, self.arguments["length"])


class PygRandomWalk(GraphAtATime):
    name = "PyG AddRandomWalkPE"
    needs = ("torch_geometric",)
    rtol = 1e-3  # it works in float32 throughout

    def prepare(self) -> None:
        from torch_geometric.transforms import AddRandomWalkPE

        self.transform = AddRandomWalkPE(self.arguments["length"])

    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        import torch
        from torch_geometric.data import Data

        return Data(edge_index=torch.from_numpy(edge_index), num_nodes=num_nodes)

    def compute(self, member: Any) -> Any:
        return self.transform(member).random_walk_pe
