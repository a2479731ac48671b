"""Between the nodes and the graphs of a batch."""

import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.names import known_name
from gnnx.nn.basic import MLP, Activation
from gnnx.nn.layer import checked_features
from gnnx.structure import structure_of


def pool(graph: dgl.DGLGraph, x: Tensor, how: str = "mean") -> Tensor:
    """The "mean" or "sum" of each graph's states: (N, D) -> (graphs, D). No node gives zeros."""
    structure = structure_of(graph)
    total = ops.propagate(structure.membership, checked_features(structure, x))
    if known_name(how, ("mean", "sum"), "pooling") == "sum":
        return total
    return total / structure.divisors_on(x.device)


class VirtualNode(nn.Module):
    """One more state in each graph, which hears from and speaks to all its nodes, as in OGB.

    Call it before each of `num_layers` layers. It adds the state to the nodes and then, except
    before the last layer, updates it:

        x[v] += state;  state = dropout(mlp(state + sum of x[v] over the graph))
    """

    def __init__(
        self, width: int, num_layers: int, *, norm: str = "batch", dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.initial = nn.Parameter(torch.zeros(width))
        self.updates = nn.ModuleList(
            MLP(width, 2 * width, width, norm=norm).append(
                Activation(width, norm=norm, dropout=dropout)
            )
            for _ in range(num_layers - 1)
        )

    def forward(
        self, graph: dgl.DGLGraph, x: Tensor, state: Tensor | None, layer: int
    ) -> tuple[Tensor, Tensor]:
        """Return the input of layer number `layer`, and the next state. The first state is None."""
        membership = structure_of(graph).membership
        if state is None:
            state = self.initial.expand(membership.num_dst, -1)
        x = ops.propagate(membership.reversed, state, base=x)
        if layer < len(self.updates):
            state = self.updates[layer](ops.propagate(membership, x, base=state))
        return x, state
