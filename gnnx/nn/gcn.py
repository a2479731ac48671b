"""The graph convolutional network's layer."""

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.nn.basic import Linear
from gnnx.nn.degrees import Weights, degrees, symmetric_scale, times, unless_weighted
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer, check_unmapped
from gnnx.structure import Structure


class GCNLayer(Layer):
    """Graph convolution (Kipf and Welling, 2017, arXiv:1609.02907, eq. 2).

        out[v] = b + y[v] / d[v] + sum of y[u] / sqrt(d[u] * d[v]) over edges u -> v

    Here y = W x, and d is the in-degree plus 1: the layer adds each node's loop itself. With
    `edge_features` (category counts, or a number of float columns) it is OGB's molecule GCN:
    y = W x + b, the message is ``relu(y[u] + embed(edge))``, and the node's own term is
    ``relu(y[v] + r)`` for a learned r. With ``weight=False``, y = x. `edge_weight` multiplies an
    edge's message, and is what the edge adds to the degree.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
    ) -> None:
        super().__init__(in_dim)
        check_unmapped(weight, in_dim, out_dim)
        self.linear = Linear(in_dim, out_dim, bias=bool(edge_features)) if weight else None
        self.embed_edges = EdgeEmbedding(edge_features, out_dim) if edge_features else None
        # With edge features this is the term of the node's own loop; without, an ordinary bias.
        self.bias = nn.Parameter(torch.randn(out_dim) if edge_features else torch.zeros(out_dim))
        if self.linear and not edge_features:
            nn.init.xavier_uniform_(self.linear.weight)

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        def weights() -> Weights:
            degree = degrees(structure, edge_weight, x) + 1
            return Weights(times(symmetric_scale(structure, degree), edge_weight), 1 / degree)

        key = ("gcn", x.dtype, x.device)
        return self.combine(
            structure, x, term, unless_weighted(structure, key, edge_weight, weights)
        )

    def combine(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, weights: Weights
    ) -> Tensor:
        y, (weight, self_weight) = self.linear(x) if self.linear else x, weights
        if term is None:
            out = ops.propagate(structure.edges, y, weight=weight, self_weight=self_weight)
            return out.add_(self.bias)
        loop_term = ops.EdgeTerm(self.bias[None], np.zeros(structure.num_nodes, np.int32))
        own = ops.propagate(structure.loops, y, weight=self_weight, term=loop_term)
        return ops.propagate(structure.edges, y, weight=weight, term=term, base=own)
