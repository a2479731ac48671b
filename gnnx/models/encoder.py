"""Node features and encodings as one vector a node."""

import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import Activation, CategoryEmbedding, Linear
from gnnx.structure import structure_of


class Projection(nn.Module):
    """Dropout and a linear map of numeric features. Sparse ones stay sparse through both."""

    def __init__(self, columns: int, width: int, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(columns, width)))
        self.dropout = dropout

    def forward(self, features: Tensor | ops.SparseRows) -> Tensor:
        rate = self.dropout if self.training else 0
        if isinstance(features, ops.SparseRows):
            values = ops.norm_relu_dropout(features.values[None], relu=False, dropout=rate)[0]
            return ops.propagate(features.entries, self.weight, weight=values)
        return ops.linear(ops.norm_relu_dropout(features, relu=False, dropout=rate), self.weight.T)


class NodeEncoder(nn.Module):
    """Embedded features plus a linear map of the encodings, then the `pre_layers` of an MLP."""

    def __init__(self, settings: Architecture, problem: Problem, width: int) -> None:
        super().__init__()
        features = problem.node_features
        self.embed: nn.Module | None = None
        self.dropout = settings.input_dropout
        if isinstance(features, int):
            self.embed = Projection(features, width, self.dropout)
            self.dropout = 0.0
        elif features:
            self.embed = CategoryEmbedding(features, width)
        else:
            rows = 1 if problem.task == "graph" else problem.num_nodes
            # Adam's steps ignore scale, so vectors that are stored smaller move faster.
            self.rate = settings.vector_rate
            start = nn.init.xavier_uniform_(torch.empty(rows, width))
            self.vectors = nn.Parameter(start / self.rate)
        self.project = Linear(problem.encodings, width, bias=False) if problem.encodings else None
        self.mlp = nn.Sequential()
        for index in range(settings.pre_layers):
            if index:  # the embedding is the first linear map
                self.mlp.append(Linear(width, width))
            self.mlp.append(
                Activation(
                    width,
                    norm=settings.norm,
                    function=settings.activation,
                    dropout=settings.dropout,
                )
            )

    def forward(self, inputs: Inputs, encodings: Tensor | None = None) -> Tensor:
        """`encodings` are the standardised ones, from `BaseNetwork.scaled_encodings`."""
        if self.embed is not None:
            if inputs.node_features is None:
                raise ValueError(
                    "This network was built for node features: pass them in its inputs."
                )
            x = self.embed(inputs.node_features)
        elif inputs.nodes is None or len(self.vectors) == 1:
            x = (self.rate * self.vectors).expand(structure_of(inputs.graph).num_nodes, -1)
        else:
            x = self.rate * ops.take(self.vectors, inputs.nodes)
        x = ops.norm_relu_dropout(x, relu=False, dropout=self.dropout if self.training else 0)
        return self.mlp(x if self.project is None else x + self.project(encodings))
