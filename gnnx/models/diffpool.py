"""DiffPool: graphs coarsened twice by learned soft clusters."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.graph_network import GraphNetwork
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import Activation, Linear, pool
from gnnx.nn.degrees import checked_weight, degrees
from gnnx.structure import structure_of

_SHRINK = 4
NeighbourMean = Callable[[Tensor], Tensor]


class DiffPool(GraphNetwork):
    """Ying et al., 2018, arXiv:1806.08804. It reads no edge features.

        S = softmax(assign(A, X));  Z = embed(A, X);  X' = S.T Z;  A' = S.T A S

    The first level has `pooled_nodes` clusters, and the second a quarter as many. The head reads
    the pooled Z of all three graphs. The input stays sparse, so no graph is padded and nothing is
    nodes x nodes.

    Each level adds two losses: the root mean square of ``A - S S.T``, and the mean entropy of
    S's rows. On the second level, A is scaled so that its largest entry is at most 1.
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__(settings, problem, 3 * settings.width, settings.width)
        clusters = (settings.pooled_nodes, -(-settings.pooled_nodes // _SHRINK))
        self.embed = nn.ModuleList(_Block(settings, settings.width) for _ in range(3))
        self.assign = nn.ModuleList(_Block(settings, count) for count in clusters)
        self._penalty: Tensor | None = None

    def describe(self, inputs: Inputs) -> Tensor:
        structure, x = structure_of(inputs.graph), self.encode(inputs)
        edges, weight = structure.edges, checked_weight(structure, inputs.edge_weight, x)
        degree = degrees(structure, weight, x).clamp(min=1)[:, None]

        def sparse_mean(states: Tensor) -> Tensor:
            return ops.propagate(edges, states, weight=weight) / degree

        z = self.embed[0](sparse_mean, x)
        log_s = self.assign[0](sparse_mean, x).log_softmax(dim=1)
        s = log_s.exp()
        moments = ops.walk_moments(structure, s, s, 1, weight)
        coarse = moments[1].to(x.dtype)
        x1 = ops.walk_moments(structure, s, z, 0)[0].to(x.dtype)

        z1 = self.embed[1](_dense_mean(coarse), x1)
        log_s1 = self.assign[1](_dense_mean(coarse), x1).log_softmax(dim=2)
        s1 = log_s1.exp()
        z2 = self.embed[2](_dense_mean(s1.mT @ coarse @ s1), s1.mT @ z1)

        if self.training:
            squares = degrees(structure, None if weight is None else weight.square(), x)
            sizes = structure.divisors_on(x.device)[:, 0]
            squares = pool(inputs.graph, squares[:, None], "sum")[:, 0]
            link = _link_loss(squares, moments[0], moments[1], sizes)
            a1 = coarse / coarse.amax(dim=(1, 2), keepdim=True).clamp(min=1)
            link1 = _link_loss(a1.square().sum((1, 2)), s1.mT @ s1, s1.mT @ a1 @ s1, a1.shape[1])
            entropy = -(s * log_s).sum() / max(len(s), 1) - (s1 * log_s1).sum(dim=2).mean()
            self._penalty = link.to(x.dtype) + link1 + entropy

        how = self.settings.pooling
        pooled = [each.sum(dim=1) if how == "sum" else each.mean(dim=1) for each in (z1, z2)]
        return torch.cat([pool(inputs.graph, z, how), *pooled], dim=1)

    def penalty(self) -> Tensor | None:
        # Handed over and not kept, as a module that holds part of a graph cannot be copied.
        penalty, self._penalty = self._penalty, None
        return penalty


class _Block(nn.Module):
    """GraphSAGE layers and a linear map, on sparse nodes (N, D) or dense (graphs, clusters, D)."""

    def __init__(self, settings: Architecture, out_dim: int) -> None:
        super().__init__()
        width = settings.width
        self.layers = nn.ModuleList(
            nn.Sequential(
                Linear(2 * width, width),
                Activation(width, norm=settings.norm, function=settings.activation),
            )
            for _ in range(settings.layers)
        )
        self.out = Linear(width, out_dim)

    def forward(self, neighbour_mean: NeighbourMean, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(torch.cat([x, neighbour_mean(x)], dim=-1).flatten(0, -2)).view_as(x)
        return self.out(x)


def _dense_mean(adjacency: Tensor) -> NeighbourMean:
    return (adjacency / adjacency.sum(dim=2, keepdim=True).clamp(min=1)).matmul


def _link_loss(squares: Tensor, overlap: Tensor, coarse: Tensor, nodes: Tensor | int) -> Tensor:
    """The mean of ``|A - S S.T| / nodes``, from |A|^2, S.T S and S.T A S."""
    trace = coarse.diagonal(dim1=1, dim2=2).sum(dim=1)
    squared = squares - 2 * trace + overlap.square().sum(dim=(1, 2))
    return (squared.clamp(min=1e-12).sqrt() / nodes).mean()
