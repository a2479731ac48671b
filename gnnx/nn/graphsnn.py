"""GraphSNN (Wijesinghe and Wang, ICLR 2022): messages weighted by how neighbourhoods overlap."""

import numpy as np
import torch
from torch import Tensor, nn

import gnnx_kernels as gk
from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.basic import MLP
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec, edge_term
from gnnx.nn.gcn import Convolution, symmetric_scale
from gnnx.structure import Structure, structure_of


class OverlapWeights(nn.Module):
    """GraphSNN's operator P: coefficient + 1 on each edge, gamma * (degree + 1) on the diagonal.

    With `symmetric`, both sides are divided by the root of 2 * degree + 3.
    """

    def __init__(self, lam: float, normalize: bool, symmetric: bool) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.full((1,), 0.1))
        self.lam = lam
        self.normalize = normalize
        self.symmetric = symmetric

    def forward(self, structure: Structure, coefficients: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the weight of each edge and of each node's own state."""
        dtype = self.gamma.dtype
        key = ("graphsnn", self.symmetric, dtype)
        scale, self_scale = structure.derived(key, lambda: self._scales(structure))
        if coefficients is None:
            key = ("coefficients", self.lam, self.normalize, dtype)  # type: ignore[assignment]
            coefficients = structure.derived(key, lambda: self._coefficients(structure))
        if coefficients.shape != scale.shape:
            raise ValueError(
                f"The coefficients have shape {tuple(coefficients.shape)}: give ({len(scale)},)."
            )
        return torch.addcmul(scale, scale, coefficients), self.gamma * self_scale

    def _scales(self, structure: Structure) -> tuple[Tensor, Tensor]:
        shares, degree = structure.edge_shares, structure.in_degree
        if shares is None:
            shares = np.ones(len(structure.edges))
        else:
            degree = np.bincount(structure.edges.dst, shares, structure.num_nodes)
        own = degree + 1.0
        if self.symmetric:
            shares, own = shares * symmetric_scale(structure, 2 * own + 1), own / (2 * own + 1)
        return torch.from_numpy(shares).to(self.gamma), torch.from_numpy(own).to(self.gamma)

    def _coefficients(self, structure: Structure) -> Tensor:
        edges = (structure.edges.src, structure.edges.dst)
        coefficients = gk.structural_coefficients(
            edges, lam=self.lam, normalize=self.normalize, num_nodes=structure.num_nodes
        )
        return torch.from_numpy(coefficients).to(self.gamma)


class GraphSNNLayer(nn.Module):
    """GraphSNN over GIN's layer.

        out[v] = mlp(gamma * (deg(v) + 1) * x[v] + sum of (A[v, u] + 1) * x[u] over neighbours u)

    A is `gk.structural_coefficients` with `lam` and `normalize`, computed once for each graph
    unless `coefficients` gives it for each edge. gamma is learned from 0.1. Repeated edges and
    loops change nothing, and an edge with no reverse is refused. `edge_features` and the MLP are
    as in `GINLayer`, but `hidden_dim` defaults to `in_dim`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        hidden_dim: int | None = None,
        edge_features: FeatureSpec | None = None,
        batch_norm: bool = True,
        lam: float = 1.0,
        normalize: bool = True,
    ) -> None:
        super().__init__()
        self.weights = OverlapWeights(lam, normalize, symmetric=False)
        self.embed_edges = EdgeEmbedding(edge_features, in_dim) if edge_features else None
        self.mlp = MLP(in_dim, hidden_dim or in_dim, out_dim, batch_norm=batch_norm)

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        coefficients: Tensor | None = None,
    ) -> Tensor:
        structure = structure_of(graph)
        weight, own = self.weights(structure, coefficients)
        term = edge_term(self.embed_edges, edge_features)
        return self.mlp(
            ops.propagate(structure.edges, x, weight=weight, term=term, self_weight=own)
        )


class GraphSNNGCNLayer(Convolution):
    """GraphSNN over GCN's layer.

        out = D^(-1/2) P D^(-1/2) x W + b,  D[v] = 2 * deg(v) + 3

    P is the weighted sum of `GraphSNNLayer`, and the other arguments are as in `GCNLayer`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
        lam: float = 1.0,
        normalize: bool = True,
    ) -> None:
        super().__init__(in_dim, out_dim, edge_features=edge_features, weight=weight)
        self.weights = OverlapWeights(lam, normalize, symmetric=True)

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        coefficients: Tensor | None = None,
    ) -> Tensor:
        structure = structure_of(graph)
        return self.convolve(structure, x, edge_features, *self.weights(structure, coefficients))
