"""The random walk graph neural network."""

import torch
from torch import Tensor, nn

from gnnx.models.architecture import Architecture
from gnnx.models.graph_network import GraphNetwork
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import Activation
from gnnx.nn.rwnn import RandomWalkKernel

_HEAD_WIDTH = 32


class RWNN(GraphNetwork):
    """A sigmoid embedding, `RandomWalkKernel`, batch norm and an MLP. It reads no edge features."""

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        values = (settings.walk_steps + 1) * settings.hidden_graphs
        super().__init__(settings, problem, values, _HEAD_WIDTH)
        self.bias = nn.Parameter(torch.zeros(settings.width))
        self.kernel = RandomWalkKernel(
            settings.width,
            hidden_graphs=settings.hidden_graphs,
            hidden_nodes=settings.hidden_nodes,
            steps=settings.walk_steps,
            normalize=settings.normalize_walks,
            dropout=settings.kernel_dropout,
        )
        # The variance of long walks' values is past what float32 holds.
        self.norm = Activation(values, norm="batch", function="none").double()

    def describe(self, inputs: Inputs, x: Tensor) -> Tensor:
        values = self.kernel(inputs.graph, torch.sigmoid(x + self.bias), inputs.edge_weight)
        return self.norm(values).to(x.dtype)
