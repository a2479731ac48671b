"""What a network is built for, and what it is called with."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from gnnx.dgl_compat import dgl
from gnnx.nn.embedding import FeatureSpec
from gnnx.ops import SparseRows


@dataclass(frozen=True)
class Problem:
    """The sizes of a network's input and output.

    Without `node_features`, each of `num_nodes` nodes learns a vector of its own. In a graph
    task, where nodes have no identity, all share one.
    """

    task: Literal["node", "link", "graph"]
    outputs: int = 1
    node_features: FeatureSpec | None = None
    edge_features: FeatureSpec | None = None
    encodings: int = 0
    num_nodes: int = 1


@dataclass(frozen=True)
class Inputs:
    """A graph or a batch of graphs, and what is known of its nodes and edges."""

    graph: dgl.DGLGraph
    node_features: Tensor | SparseRows | None = None
    edge_features: Tensor | None = None
    encodings: Tensor | None = None
    coefficients: Tensor | None = None
