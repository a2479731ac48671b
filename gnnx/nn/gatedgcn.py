"""The residual gated graph convolution's layer."""

from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.basic import Activation, Linear
from gnnx.nn.degrees import degrees, shortfall
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer
from gnnx.ops.tensors import check_shape

_EPSILON = 1e-6


class GatedGCNLayer(Layer):
    """GatedGCN (Bresson and Laurent, 2017, arXiv:1711.07553), with a state on each edge e: u -> v.

        score[e] = C state[e] + D x[u] + E x[v],  gate[e] = sigmoid(score[e])
        out[v] = A x[v] + (sum of gate[e] * B x[u]) / (1e-6 + sum of gate[e])
        next state[e] = state[e] + dropout(activation(norm(score[e])))

    The `first` layer starts the states from `edge_features` (category counts, or a number of float
    columns), or from zero. A later one is given `edge_states` of `state_dim` columns, by
    default `in_dim`. The old state is added only if it has `out_dim` columns. The `last` layer
    returns None for the states. `edge_weight` multiplies the gates.

    Shapes: graph with N nodes and E edges; x (N, in_dim) -> out (N, out_dim), states (E, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        edge_features: FeatureSpec | None = None,
        state_dim: int | None = None,
        norm: str = "batch",
        activation: str = "relu",
        dropout: float = 0.0,
        first: bool = True,
        last: bool = False,
    ) -> None:
        super().__init__(in_dim)
        self.state_dim = width = state_dim or in_dim
        self.first = first
        self.own = Linear(in_dim, out_dim)  # A
        self.send = Linear(in_dim, out_dim)  # B
        self.ends = Linear(in_dim, 2 * out_dim)  # D and E
        self.edges = Linear(width, out_dim, bias=False) if edge_features or not first else None  # C
        self.embed_edges = EdgeEmbedding(edge_features, width) if edge_features and first else None
        self.update = (
            None if last else Activation(out_dim, norm=norm, function=activation, dropout=dropout)
        )

    def forward(  # type: ignore[override]
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        *,
        edge_states: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        if self.first != (edge_states is None):
            raise ValueError(
                "Pass edge states to a layer if, and only if, it was built with first=False."
            )
        features = edge_features if self.first else None
        structure, x, states, edge_weight = self.checked(graph, x, features, edge_weight)
        edges = structure.edges
        if edge_states is not None:
            check_shape(edge_states, "edge states", len(edges), self.state_dim)
            states = ops.EdgeTerm(edge_states)
        floor = x.new_full((structure.num_nodes,), _EPSILON)
        if edge_weight is not None:
            if self.training and self.update and isinstance(self.update.norm, nn.BatchNorm1d):
                raise ValueError(
                    "In training, GatedGCN's batch norm would count the edges of weight 0: "
                    "call .eval(), or set norm=layer."
                )
            floor = floor + shortfall(degrees(structure, edge_weight, x)) / 2

        of_edges = None
        if states and self.edges:
            of_edges = states._replace(table=self.edges(states.table)).by_edge()
        scores = ops.end_sums(edges, self.ends(x), of_edges)
        out = self.own(x) + ops.gated_mean(edges, self.send(x), scores, floor, weight=edge_weight)
        if self.update is None:
            return out, None
        has_skip = self.state_dim == scores.shape[1]
        return out, self.update(scores, states.by_edge() if states and has_skip else None)
