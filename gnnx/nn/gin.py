"""The graph isomorphism network's layer."""

import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.nn.basic import MLP
from gnnx.nn.degrees import Weights
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer
from gnnx.structure import Structure


class GINLayer(Layer):
    """Sum aggregation, then an MLP (Xu et al., 2019, arXiv:1810.00826, eq. 4.1).

        out[v] = mlp((1 + eps) * x[v] + sum of x[u] over edges u -> v)

    With `edge_features` (category counts, or a number of float columns) the message is
    ``relu(x[u] + embed(edge))``, as in OGB's molecule models. `edge_weight` multiplies it. The MLP
    is Linear, `norm`, `activation`, Linear, through `hidden_dim`, by default twice `in_dim` and at
    least `out_dim`. eps is learned from 0.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        hidden_dim: int | None = None,
        edge_features: FeatureSpec | None = None,
        norm: str = "batch",
        activation: str = "relu",
    ) -> None:
        super().__init__(in_dim)
        self.eps = nn.Parameter(torch.zeros(1))
        self.embed_edges = EdgeEmbedding(edge_features, in_dim) if edge_features else None
        hidden_dim = hidden_dim or max(2 * in_dim, out_dim)
        self.mlp = MLP(in_dim, hidden_dim, out_dim, norm=norm, function=activation)

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        own = (1 + self.eps).expand(structure.num_nodes)
        return self.combine(structure, x, term, Weights(edge_weight, own))

    def combine(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, weights: Weights
    ) -> Tensor:
        weight, own = weights
        return self.mlp(
            ops.propagate(structure.edges, x, weight=weight, term=term, self_weight=own)
        )
