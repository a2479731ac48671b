"""GraphSNN (Wijesinghe and Wang, ICLR 2022): messages weighted by how neighbourhoods overlap."""

from collections.abc import Callable

from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.basic import MLP
from gnnx.nn.degrees import checked_weight
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec, edge_term
from gnnx.nn.gat import Attention
from gnnx.nn.gcn import Convolution
from gnnx.nn.overlap import OverlapWeights, presence
from gnnx.nn.sage import SAGELayer
from gnnx.structure import Structure, structure_of


class _Overlapping(nn.Module):
    """Calls a layer's `convolve` with GraphSNN's weights."""

    weights: OverlapWeights
    convolve: Callable[..., Tensor]

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        coefficients: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        structure = structure_of(graph)
        edge_weight = checked_weight(structure, edge_weight, x)
        weight, own = self.weights(structure, coefficients, edge_weight)
        return self.attend(
            structure, self.convolve(structure, x, edge_features, weight, own), edge_weight
        )

    def attend(self, structure: Structure, y: Tensor, edge_weight: Tensor | None) -> Tensor:
        """What follows the weighted sum, which is nothing except over GAT."""
        return y


class GraphSNNLayer(_Overlapping):
    """GraphSNN over GIN's layer.

        out[v] = mlp(gamma * (deg(v) + 1) * x[v] + sum of (A[v, u] + 1) * x[u] over neighbours u)

    A is `gk.structural_coefficients` with `lam` and `normalize`, computed once for each graph
    unless `coefficients` gives it for each edge. gamma is learned from 0.1. Repeated edges and
    loops change nothing, and an edge with no reverse is refused. `edge_features` and the MLP are
    as in `GINLayer`, but `hidden_dim` defaults to the larger of `in_dim` and `out_dim`.

    With `edge_weight`, A is computed at each call from the edges of positive weight, and
    `coefficients` is not read. The overlap counts have no gradient; all else does.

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
        lam: float = 1.0,
        normalize: bool = True,
    ) -> None:
        super().__init__()
        self.weights = OverlapWeights(lam, normalize, "none")
        self.embed_edges = EdgeEmbedding(edge_features, in_dim) if edge_features else None
        hidden_dim = hidden_dim or max(in_dim, out_dim)
        self.mlp = MLP(in_dim, hidden_dim, out_dim, norm=norm, function=activation)

    def convolve(
        self,
        structure: Structure,
        x: Tensor,
        edge_features: Tensor | None,
        weight: Tensor,
        own: Tensor,
    ) -> Tensor:
        edges = structure.edges
        term = edge_term(self.embed_edges, edge_features, len(edges))
        return self.mlp(ops.propagate(edges, x, weight=weight, term=term, self_weight=own))


class GraphSNNGCNLayer(_Overlapping, Convolution):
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
        self.weights = OverlapWeights(lam, normalize, "symmetric")


class GraphSNNSAGELayer(_Overlapping, SAGELayer):
    """GraphSNN over GraphSAGE's layer.

        out[v] = W1 gamma * (deg(v) + 1) * x[v] + W2 (mean of (A[v, u] + 1) * x[u]) + b

    A and gamma are as in `GraphSNNLayer`, and the other arguments as in `SAGELayer`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        aggregator: str = "mean",
        unit_length: bool = False,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
        last: bool = False,
        lam: float = 1.0,
        normalize: bool = True,
    ) -> None:
        if aggregator != "mean":
            raise ValueError(f"GraphSNN weights a mean, not the {aggregator}: set aggregator=mean.")
        super().__init__(
            in_dim,
            out_dim,
            unit_length=unit_length,
            edge_features=edge_features,
            weight=weight,
            last=last,
        )
        self.weights = OverlapWeights(lam, normalize, "mean")


class GraphSNNGATLayer(GraphSNNGCNLayer):
    """GraphSNN over GAT's layer: `GraphSNNGCNLayer` gives y, and then in each head

        out[v] = sum of softmax(elu(a . y[u] + c . y[v]))[u] * y[u] over v and its neighbours u

    So one layer hears from two hops away. The other arguments are as in `GATLayer`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        heads: int = 4,
        attention_dropout: float = 0.0,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
        last: bool = False,
        lam: float = 1.0,
        normalize: bool = True,
    ) -> None:
        attention = Attention(out_dim, heads, last, attention_dropout, nn.ELU())
        super().__init__(
            in_dim,
            attention.width if weight else out_dim,
            edge_features=edge_features,
            weight=weight,
            lam=lam,
            normalize=normalize,
        )
        self.attention = attention

    def attend(self, structure: Structure, y: Tensor, edge_weight: Tensor | None) -> Tensor:
        return self.attention(structure, y, presence(structure, edge_weight, y))
