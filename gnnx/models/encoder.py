"""Node features and encodings as one vector a node."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import CategoryEmbedding, Linear


class Scaling(nn.Module):
    """The mean and deviation of some columns. They are buffers, so the weights file has them."""

    mean: Tensor
    std: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("std", torch.ones(columns))


class Projection(nn.Module):
    """Dropout and a linear map of numeric features. Sparse ones stay sparse through both."""

    def __init__(self, columns: int, width: int, dropout: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(columns, width)))
        self.dropout = dropout

    def forward(self, features: Tensor | ops.SparseRows) -> Tensor:
        rate = self.dropout if self.training else 0
        if isinstance(features, ops.SparseRows):
            values = functional.dropout(features.values, rate)
            return ops.propagate(features.entries, self.weight, weight=values)
        return ops.linear(ops.norm_relu_dropout(features, relu=False, dropout=rate), self.weight.T)


class NodeEncoder(nn.Module):
    """Embedded features, plus a linear map of the standardised encodings."""

    def __init__(self, problem: Problem, width: int, dropout: float, encoding_scale: float) -> None:
        super().__init__()
        features = problem.node_features
        self.embed: nn.Module | None = None
        self.dropout = dropout
        if isinstance(features, int):
            self.embed = Projection(features, width, dropout)
            self.dropout = 0.0
        elif features:
            self.embed = CategoryEmbedding(features, width)
        else:
            rows = 1 if problem.task == "graph" else problem.num_nodes
            self.vectors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, width)))
        self.encoding_scale = encoding_scale
        self.scaling = Scaling(problem.encodings)
        self.project = Linear(problem.encodings, width, bias=False) if problem.encodings else None

    def forward(self, inputs: Inputs) -> Tensor:
        if self.embed is None:
            x = self.vectors.expand(inputs.graph.num_nodes(), -1)
        else:
            x = self.embed(inputs.node_features)
        x = ops.norm_relu_dropout(x, relu=False, dropout=self.dropout if self.training else 0)
        if self.project is None:
            return x
        if inputs.encodings is None:
            raise ValueError("This network was built for encodings: pass them in its inputs.")
        scale = self.encoding_scale / self.scaling.std
        return x + self.project((inputs.encodings - self.scaling.mean) * scale)
