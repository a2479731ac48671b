"""An encoder, with the head that it is trained through and the probe that reads it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.models import BaseNetwork, Inputs, Problem, build_network
from gnnx.nn import MLP, Activation
from gnnx.robust.contrastive.config import PretrainConfig


class Probe(nn.Module):
    """A linear map of embeddings scaled to unit length. It is fitted apart from the encoder."""

    weight: Tensor
    bias: Tensor
    strength: Tensor

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(outputs, width))
        self.register_buffer("bias", torch.zeros(outputs))
        self.register_buffer("strength", torch.zeros(()))  # scikit-learn's C; 0 until fitted

    def forward(self, embeddings: Tensor) -> Tensor:
        if not self.strength:
            raise ValueError("This encoder has no probe: pre-train it on nodes that have labels.")
        return functional.linear(functional.normalize(embeddings), self.weight, self.bias)


class ContrastiveNetwork(BaseNetwork):
    """Any node model as an encoder. Calling it gives the probe's outputs for each node."""

    settings: PretrainConfig

    def __init__(self, settings: PretrainConfig, problem: Problem) -> None:
        super().__init__(settings, problem)
        width = settings.embedding_width
        self.encoder = build_network(settings, replace(problem, outputs=width))
        self.activation = Activation(width, function=settings.activation)
        self.head = MLP(width, settings.head_width, width, function="elu")
        self.probe = Probe(width, problem.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.probe(self.embed(inputs))

    def embed(self, inputs: Inputs) -> Tensor:
        """The embedding of each node, from inputs with the data set's own features."""
        return self.activation(self.encoder(scaled(inputs, self.settings)))

    def project(self, view: Inputs, anchors: np.ndarray) -> Tensor:
        """The anchors' rows for the loss. A view's features were scaled before they were masked."""
        return self.head(self.activation(self.encoder.predict_nodes(view, anchors)))


def scaled(inputs: Inputs, config: PretrainConfig) -> Inputs:
    """With `scale_rows`, make the sizes of each node's features sum to 1. Zeros stay zeros."""
    features = inputs.node_features
    if not config.scale_rows or features is None:
        return inputs
    if not isinstance(features, ops.SparseRows):
        return replace(inputs, node_features=functional.normalize(features, p=1))
    entries, values = features
    rows = entries.on(values.device).dst.ids
    sums = values.new_zeros(entries.num_dst).index_add(0, rows, values.abs()).clamp(min=1e-12)
    return replace(inputs, node_features=ops.SparseRows(entries, values / sums[rows]))
