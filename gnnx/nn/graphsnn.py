"""GraphSNN (Wijesinghe and Wang, ICLR 2022): messages weighted by how neighbourhoods overlap."""

from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn

from gnnx.dgl_compat import dgl
from gnnx.nn.gat import Attention
from gnnx.nn.gcn import GCNLayer
from gnnx.nn.gin import GINLayer
from gnnx.nn.layer import Layer
from gnnx.nn.overlap import OverlapWeights, presence
from gnnx.nn.sage import SAGELayer
from gnnx.structure import Structure


class _Overlapping(Layer):
    """Gives GraphSNN's weights to the `combine` of the layer that it is mixed with."""

    scaling: ClassVar[str]
    combine: Callable[..., Tensor]

    def __init__(
        self, in_dim: int, out_dim: int, *, lam: float = 1.0, normalize: bool = True, **options: Any
    ) -> None:
        super().__init__(in_dim, out_dim, **options)  # type: ignore[call-arg]
        self.weights = OverlapWeights(lam, normalize, self.scaling)

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        coefficients: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        structure, x, term, edge_weight = self.checked(graph, x, edge_features, edge_weight)
        y = self.combine(structure, x, term, self.weights(structure, coefficients, edge_weight))
        return self.attend(structure, y, edge_weight)

    def attend(self, structure: Structure, y: Tensor, edge_weight: Tensor | None) -> Tensor:
        """What follows the weighted sum, which is nothing except over GAT."""
        return y


class GraphSNNLayer(_Overlapping, GINLayer):
    """GraphSNN over GIN's layer.

        out[v] = mlp(gamma * (deg(v) + 1) * x[v] + sum of (A[v, u] + 1) * x[u] over neighbours u)

    A is `gk.structural_coefficients` with `lam` and `normalize`, computed once for each graph
    unless `coefficients` gives it for each edge. gamma is learned from 0.1. Repeated edges and
    loops change nothing, and an edge with no reverse is refused. The other arguments are as in
    `GINLayer`, but `hidden_dim` defaults to the larger of `in_dim` and `out_dim`.

    With `edge_weight`, A is computed at each call from the edges of positive weight, and
    `coefficients` is not read. The overlap counts have no gradient; all else does.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    scaling = "none"

    def __init__(
        self, in_dim: int, out_dim: int, *, hidden_dim: int | None = None, **options: Any
    ) -> None:
        super().__init__(in_dim, out_dim, hidden_dim=hidden_dim or max(in_dim, out_dim), **options)
        del self.eps  # gamma takes its place


class GraphSNNGCNLayer(_Overlapping, GCNLayer):
    """GraphSNN over GCN's layer.

        out = D^(-1/2) P D^(-1/2) x W + b,  D[v] = 2 * deg(v) + 3

    P is the weighted sum of `GraphSNNLayer`, and the other arguments are as in `GCNLayer`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    scaling = "symmetric"


class GraphSNNSAGELayer(_Overlapping, SAGELayer):
    """GraphSNN over GraphSAGE's layer.

        out[v] = W1 gamma * (deg(v) + 1) * x[v] + W2 (mean of (A[v, u] + 1) * x[u]) + b

    A and gamma are as in `GraphSNNLayer`, and the other arguments as in `SAGELayer`.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    scaling = "mean"

    def __init__(self, in_dim: int, out_dim: int, **options: Any) -> None:
        super().__init__(in_dim, out_dim, **options)
        if self.aggregator != "mean":
            raise ValueError(
                f"GraphSNN weights a mean, not the {self.aggregator}: set aggregator=mean."
            )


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
        weight: bool = True,
        last: bool = False,
        **options: Any,
    ) -> None:
        attention = Attention(out_dim, heads, last, attention_dropout, nn.ELU())
        super().__init__(in_dim, attention.width if weight else out_dim, weight=weight, **options)
        self.attention = attention

    def attend(self, structure: Structure, y: Tensor, edge_weight: Tensor | None) -> Tensor:
        return self.attention(structure, y, presence(structure, edge_weight, y))
