"""What a network is built for, and what it is called with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor

from gnnx.dgl_compat import dgl
from gnnx.nn.embedding import FeatureSpec
from gnnx.ops import SparseRows


@dataclass(frozen=True)
class Problem:
    """The sizes of a network's input and output.

    Without `node_features`, each of `num_nodes` nodes learns a vector of its own. In a graph
    task, where nodes have no identity, or with `num_nodes` 1, all share one.
    """

    task: Literal["node", "link", "pair", "graph"]
    outputs: int = 1
    node_features: FeatureSpec | None = None
    edge_features: FeatureSpec | None = None
    encodings: int = 0
    num_nodes: int = 1

    @property
    def of_pairs(self) -> bool:
        return self.task in ("link", "pair")


@dataclass(frozen=True)
class Inputs:
    """A graph or a batch of graphs, and what is known of its nodes and edges.

    `nodes` has each node's id in the data set, where the graph is only a part of that. A model
    that is `bare` may get the graph's `Structure` in its place.
    """

    graph: dgl.DGLGraph
    node_features: Tensor | SparseRows | None = None
    edge_features: Tensor | None = None
    encodings: Tensor | None = None
    coefficients: Tensor | None = None
    edge_weight: Tensor | None = None
    nodes: np.ndarray | None = None
