"""The linear model that Nettack attacks in place of the victim."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

import gnnx_kernels as gk
from gnnx_kernels.graph import GraphLike, prepare_undirected


class Surrogate:
    """A two-layer GCN without activations, on one graph (Zügner et al., 2018, arXiv:1805.07984).

        logits = S S X W, where S = D^-1/2 (A + I) D^-1/2 and D holds the row sums of A + I

    It keeps what the attacks on all targets share. No attack changes it, or its arguments.

    Parameters
    ----------
    graph : GraphLike
        Read as a simple undirected graph; see `gnnx_kernels.as_graph`.
    features : dense or SciPy sparse, shape (nodes, columns)
    weight : shape (columns, classes)
    """

    def __init__(self, graph: GraphLike, features: Any, weight: Any) -> None:
        self.features = sparse.csr_array(features)
        if self.features.dtype.kind != "f":  # sums of narrow integers would wrap
            self.features = self.features.astype(np.float64)
        self.weight = np.array(weight, np.float64, order="C")
        shape = self.features.shape
        if self.weight.ndim != 2 or self.weight.shape[1] < 2 or shape[1:] != self.weight.shape[:1]:
            raise ValueError(
                f"Features of shape {shape} do not fit a weight of shape {self.weight.shape}: "
                "give (nodes, columns) and (columns, classes), with at least 2 classes."
            )
        if not self.features.has_canonical_format or not self.features.data.all():
            self.features = self.features.copy()
            self.features.sum_duplicates()
            self.features.eliminate_zeros()
        self.graph: gk.Graph = prepare_undirected("An attack", graph, shape[0], None)[0]
        self.own = self.features @ self.weight
        if not np.isfinite(self.own).all():
            raise ValueError("The features or the weight are not finite: replace NaN and infinity.")
        self.degree = self.graph.degrees() + 1
        self.heard = self._sum_around(self.own / np.sqrt(self.degree)[:, None])

    @property
    def num_classes(self) -> int:
        return self.weight.shape[1]

    @cached_property
    def logits(self) -> np.ndarray:
        """Every node's logits on the clean graph."""
        degree = self.degree[:, None]
        return self._sum_around(self.heard / degree) / np.sqrt(degree)

    @cached_property
    def is_binary(self) -> bool:
        return bool((self.features.data == 1).all())

    def bits(self, node: int) -> np.ndarray:
        """The features that `node` has on the clean graph."""
        return self.features.indices[self.features.indptr[node] : self.features.indptr[node + 1]]

    def plausible_bits(self, node: int) -> np.ndarray:
        """Which features pass the co-occurrence test, and so may be added to `node`.

        Two features are linked if some node has both. A step along a link, from one of the node's
        own features, must reach the new one with over half of the highest possible chance.
        """
        bits = self.bits(node)
        together = self.features[:, bits].T.tocsr() @ self.features
        # Each of the node's features occurs with itself, which is no link.
        chances = 1 / (np.diff(together.indptr) - 1 + 1e-8)
        reached = chances @ together.astype(bool)
        reached[bits] -= chances
        return reached > chances.sum() / 2

    def _sum_around(self, rows: np.ndarray) -> np.ndarray:
        """(A + I) @ rows."""
        graph = self.graph
        arrays = np.ones(len(graph.indices)), graph.indices, graph.indptr
        return sparse.csr_array(arrays, (graph.num_nodes,) * 2) @ rows + rows
