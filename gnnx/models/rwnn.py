"""The random walk graph neural network."""

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.graph_network import GraphNetwork
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import Activation, CategoryEmbedding
from gnnx.nn.rwnn import RandomWalkKernel
from gnnx.structure import tensor_on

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

        # Measurements come on any scale, and would saturate the sigmoid. Outside training this norm
        # is affine, so the embedding is still sigmoid(x W + b).
        features = problem.node_features
        norm = "batch" if isinstance(features, int) else "none"
        self.rescale = Activation(settings.width, norm=norm, function="none")

        # Nodes that have only a label are a few rows of a table, and the kernel can work on those.
        self.labels = () if features is None or isinstance(features, int) else tuple(features)
        self.by_label = (
            len(self.labels) == 1
            and self.labels[0] <= settings.width
            and not (problem.encodings or settings.input_dropout or settings.pre_layers)
        )

    def describe(self, inputs: Inputs) -> Tensor:
        graph, weight = inputs.graph, inputs.edge_weight
        if self.by_label:
            assert isinstance(inputs.node_features, Tensor)
            ids = inputs.node_features.cpu().numpy()
            ops.check_categories(ids, self.labels)
            one_hot = tensor_on(np.eye(self.labels[0]).take(ids[:, 0], axis=0), self.device)
            embed = self.encoder.embed
            assert isinstance(embed, CategoryEmbedding)
            basis = torch.sigmoid(embed.table + self.bias)
            values = self.kernel(graph, one_hot, weight, basis=basis)
        else:
            x = torch.sigmoid(self.rescale(self.encode(inputs)) + self.bias)
            values = self.kernel(graph, x, weight)
        return self.norm(values).to(self.bias.dtype)
