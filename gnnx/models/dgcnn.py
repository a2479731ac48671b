"""DGCNN: graph convolutions, SortPooling and a 1-D convolution."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.models.architecture import Architecture
from gnnx.models.graph_network import GraphNetwork
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn.degrees import checked_weight, degrees
from gnnx.structure import Pattern, structure_of

# The paper's sizes for what follows SortPooling.
_NODE_CHANNELS, _WINDOW_CHANNELS, _WINDOW, _HEAD_WIDTH = 16, 32, 5, 128


class DGCNN(GraphNetwork):
    """Zhang et al., AAAI 2018. It reads no edge features.

        z[t + 1] = tanh((D + I)^-1 (A + I) z[t] W[t])

    There are `layers` of `width` channels and a last of one, by which `sort_pool` orders the nodes.
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        positions = -(-settings.pooled_nodes // 2)
        window = min(_WINDOW, positions)
        columns = _WINDOW_CHANNELS * (positions - window + 1)
        super().__init__(settings, problem, columns, _HEAD_WIDTH)
        widths = [settings.width] * (settings.layers + 1) + [1]
        self.layers = nn.ModuleList(nn.Linear(*dims) for dims in pairwise(widths))
        self.per_node = nn.Linear(sum(widths[1:]), _NODE_CHANNELS)
        self.along_nodes = nn.Sequential(
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
            nn.Conv1d(_NODE_CHANNELS, _WINDOW_CHANNELS, window),
            nn.ReLU(),
            nn.Flatten(),
        )
        # In float32, rounding that depends on the order of the edges would reorder the nodes.
        self.layers.double()

    def describe(self, inputs: Inputs) -> Tensor:
        structure, x = structure_of(inputs.graph), self.encode(inputs)
        z, states = x.double(), []
        weight = checked_weight(structure, inputs.edge_weight, z)
        degree = 1 + degrees(structure, weight, z)[:, None]
        for layer in self.layers:
            z = layer(z)
            z = ops.propagate(structure.edges, z, weight=weight, base=z)
            z = torch.tanh(z / degree)
            states.append(z)
        kept = sort_pool(inputs.graph, torch.cat(states, dim=1), self.settings.pooled_nodes)
        return self.along_nodes(self.per_node(kept.to(x.dtype)).mT)


def sort_pool(graph: dgl.DGLGraph, x: Tensor, count: int) -> Tensor:
    """Each graph's `count` nodes with the largest last channel, in order, and zeros for any short.

    Values are compared in float32, and a tie goes to the larger sum of channels, so the order of
    the nodes does not matter. Shapes: x (N, D) -> (graphs, count, D).

    >>> x = torch.tensor([[1.0, 0.0], [0.0, 5.0], [2.0, 0.0]])
    >>> sort_pool(dgl.graph(([0], [2])), x, 4).tolist()
    [[[0.0, 5.0], [2.0, 0.0], [1.0, 0.0], [0.0, 0.0]]]
    """
    structure = structure_of(graph)
    sizes, owner = structure.graph_sizes, structure.membership.dst
    keys = [-key.detach().float().cpu().numpy() for key in (x.sum(dim=1), x[:, -1])]
    order = np.lexsort([*keys, owner])
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[owner]
    kept = rank < count
    slots = owner[kept].astype(np.int64) * count + rank[kept]
    rows = ops.propagate(Pattern(order[kept], slots, len(x), len(sizes) * count), x)
    return rows.unflatten(0, (len(sizes), count))
