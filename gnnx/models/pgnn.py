"""P-GNN: pairs are scored by their positions, and nodes and graphs by their structure."""

from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.encoder import NodeEncoder
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.network import DotHead, mlp_head
from gnnx.models.stack import Stack
from gnnx.nn import pool
from gnnx.structure import Pattern, structure_of

# A cosine alone, as a logit, could never say more than 73%.
_FIRST_SCALE = 4.0


class Positions(NamedTuple):
    """Each node's position, and which graph it is in."""

    values: Tensor
    membership: Pattern


class PGNN(BaseNetwork):
    """A pair's outputs are the cosine of its two positions, scaled and shifted.

    Positions are taken from their graph's mean. What all nodes share would otherwise make every
    cosine nearly 1, and most of training would go to removing it. No weight belongs to any one
    anchor set, so the network suits any draw on any graph.
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.encoder = NodeEncoder(settings, problem, settings.width)
        widths = [settings.width] * (settings.layers + 1)
        self.stack = Stack(settings, widths, ending="none" if problem.of_pairs else "norm")
        self.head: nn.Module
        if problem.of_pairs:
            self.head = DotHead(problem.outputs, _FIRST_SCALE)
        else:
            self.stack.layers[-1].register_module("readout", None)  # nothing reads its positions
            depth = settings.post_layers or 1
            self.head = mlp_head(settings, self.stack.out_dim, problem.outputs, depth)

    def forward(self, inputs: Inputs) -> Tensor | Positions:
        x = self.encoder(inputs, self.scaled_encodings(inputs))
        x = self.stack(inputs, x, positions=self.problem.of_pairs)
        if self.problem.of_pairs:
            return Positions(x, structure_of(inputs.graph).membership)
        if self.problem.task == "graph":
            x = pool(inputs.graph, x, self.settings.pooling)
        return self.on_label_scale(self.head(x))

    def score_pairs(self, states: Positions, pairs: np.ndarray) -> Tensor:
        cosines = ops.centred_cosine(states.values, pairs, states.membership)
        return self.on_label_scale(self.head(cosines[:, None]))
