"""Edge-conditioned convolution."""

import numpy as np
import torch
from torch import Tensor

from gnnx import ops
from gnnx.nn.basic import Linear
from gnnx.nn.degrees import degrees
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer
from gnnx.structure import Pattern, Structure

_FILTERS = 8


class ECCLayer(Layer):
    """Each edge's features make its matrix (Simonovsky and Komodakis, 2017, arXiv:1704.02901).

        out[v] = b + (R x[v] + sum of F(e) x[u] over edges e: u -> v) / (1 + degree[v])

    F is an MLP with 8 hidden units, so ``F(e) = W[0] + sum of hidden(e)[k] * W[k]``. The layer sums
    the neighbours once for each unit and then applies the W, so no edge's matrix is ever made.
    Without edge features F is W[0].

    Shapes: x (N, in_dim) -> out (N, out_dim). The graph is not modified.
    """

    def __init__(
        self, in_dim: int, out_dim: int, *, edge_features: FeatureSpec | None = None
    ) -> None:
        super().__init__(in_dim)
        self.embed_edges = EdgeEmbedding(edge_features, _FILTERS) if edge_features else None
        # Side by side: R, W[0], and the hidden units' W.
        self.filters = Linear((2 + _FILTERS * bool(edge_features)) * in_dim, out_dim)

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        sums = [x, ops.propagate(structure.edges, x, weight=edge_weight)]
        if term is not None:
            units = term.by_edge().relu()
            if edge_weight is not None:
                units = units * edge_weight[:, None]
            to_units = structure.derived("edges to filters", lambda: _to_units(structure.edges))
            by_unit = ops.propagate(to_units, x, weight=units.flatten())
            sums.append(by_unit.view(len(x), _FILTERS * x.shape[1]))
        degree = 1 + degrees(structure, edge_weight, x)[:, None]
        return self.filters(torch.cat(sums, dim=1) / degree)


def _to_units(edges: Pattern) -> Pattern:
    """Each edge once for each hidden unit, into a row of the destination's for that unit."""
    rows = edges.dst[:, None].astype(np.int64) * _FILTERS + np.arange(_FILTERS)
    return Pattern(
        edges.src.repeat(_FILTERS), rows.ravel(), edges.num_src, edges.num_dst * _FILTERS
    )
