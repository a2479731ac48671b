"""Node and edge features as vectors."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.nn.basic import Linear

# The category counts of integer feature columns, or the number of float columns.
FeatureSpec = Sequence[int] | int
_MAX_COMBINATIONS = 1024


class CategoryEmbedding(nn.Module):
    """The sum of one learned vector for each column of category ids, as in OGB's atom encoder.

    Shapes: ids (N, len(categories)) -> (N, width).
    """

    def __init__(self, categories: Sequence[int], width: int) -> None:
        super().__init__()
        self.categories = tuple(categories)
        self.table = nn.Parameter(torch.empty(sum(categories), width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for table in self.table.detach().split(self.categories):
            nn.init.xavier_uniform_(table)

    def forward(self, ids: Tensor) -> Tensor:
        return ops.embedding_sum(self.table, ids, self.categories)


class EdgeEmbedding(nn.Module):
    """The term that an edge's features add to its message.

    Where there are few combinations of categories (bonds have 60), each is embedded once and
    edges point at theirs, so the CPU stores no vector for each edge.
    """

    def __init__(self, features: FeatureSpec, width: int) -> None:
        super().__init__()
        self.categories = () if isinstance(features, int) else tuple(features)
        self.embed = (
            Linear(features, width)
            if isinstance(features, int)
            else CategoryEmbedding(features, width)
        )
        self.combinations = None
        if self.categories and math.prod(self.categories) <= _MAX_COMBINATIONS:
            self.combinations = torch.tensor(list(np.ndindex(self.categories)))

    def forward(self, features: Tensor) -> ops.EdgeTerm:
        if self.combinations is None or not features.is_cpu:
            return ops.EdgeTerm(self.embed(features))
        rows = ops.combination_ids(features.detach().numpy(), self.categories)
        return ops.EdgeTerm(self.embed(self.combinations), rows)
