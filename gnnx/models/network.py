"""One network for every layer and task."""

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.encoder import NodeEncoder
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.stack import Stack, projections
from gnnx.nn import MLP, pool


class Network(BaseNetwork):
    """An encoder, a stack of layers and a head, laid out as OGB's baselines are.

    >>> settings = Architecture(model="gcn", layers=3, width=256)
    >>> network = Network(settings, Problem("node", outputs=40, node_features=128))
    >>> sum(parameter.numel() for parameter in network.parameters())
    110120
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__(settings, problem)
        task = problem.task
        depth = settings.post_layers
        if depth is None:
            depth = settings.layers if problem.of_pairs else int(task == "graph")

        # With no head, the last layer that hears from neighbours gives the outputs itself.
        headless = task == "node" and not (depth or settings.jumping != "none")
        widths = [settings.width] * settings.layers
        widths.append(problem.outputs if headless else settings.width)
        projected = projections(settings, problem)
        widths[0] = projected * widths[1] or widths[0]
        self.encoder = NodeEncoder(settings, problem, widths[0])
        self.stack = Stack(
            settings,
            widths,
            edge_features=problem.edge_features,
            ending="none" if headless or problem.of_pairs else "norm",
            projected=bool(projected),
        )
        self.head: nn.Module
        if headless:
            self.head = nn.Identity()
        elif problem.of_pairs and not depth:
            self.head = DotHead(problem.outputs, 1.0)
        else:
            self.head = mlp_head(settings, self.stack.out_dim, problem.outputs, depth)

    def forward(self, inputs: Inputs) -> Tensor:
        x = self.encoder(inputs, self.scaled_encodings(inputs))
        x = self.node_states(inputs, x)
        if self.problem.of_pairs:
            return x
        if self.problem.task == "graph":
            x = pool(inputs.graph, x, self.settings.pooling)
        return self.on_label_scale(self.head(x))

    def node_states(self, inputs: Inputs, x: Tensor) -> Tensor:
        """From the encoder's output to what the head reads."""
        return self.stack(inputs, x)

    def score_pairs(self, states: Tensor, pairs: np.ndarray) -> Tensor:
        return self.on_label_scale(self.head(ops.pair_product(states, pairs)))


def mlp_head(settings: Architecture, in_dim: int, outputs: int, depth: int) -> MLP:
    """A head of `depth` linear maps, and at least one."""
    widths = [in_dim, *[settings.width] * (depth - 1), outputs]
    return MLP(*widths, function=settings.activation, dropout=settings.dropout)


class DotHead(nn.Module):
    """The dot product of two states, scaled and shifted. No weight belongs to any one column."""

    def __init__(self, outputs: int, scale: float) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.linspace(scale, -scale, outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))

    def forward(self, products: Tensor) -> Tensor:
        return self.scale * products.sum(dim=1, keepdim=True) + self.shift
