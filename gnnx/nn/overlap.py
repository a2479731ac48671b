"""The weights that GraphSNN gives to edges and to a node's own state."""

import numpy as np
import torch
from torch import Tensor, nn

import gnnx_kernels as gk
from gnnx.nn.degrees import (
    Weights,
    at_destinations,
    degrees,
    mean_scale,
    shortfall,
    symmetric_scale,
    times,
    unless_weighted,
)
from gnnx.ops.tensors import check_shape
from gnnx.structure import Structure


class OverlapWeights(nn.Module):
    """GraphSNN's operator P: coefficient + 1 on each edge, gamma * (degree + 1) on the diagonal.

    `scaling` is "none", "symmetric" (both sides are divided by the root of 2 * degree + 3) or
    "mean" (an edge is divided by its destination's degree).
    """

    def __init__(self, lam: float, normalize: bool, scaling: str) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.full((1,), 0.1))
        self.lam = lam
        self.normalize = normalize
        self.scaling = scaling

    def forward(
        self, structure: Structure, coefficients: Tensor | None, edge_weight: Tensor | None
    ) -> Weights:
        kind = self.gamma.dtype, self.gamma.device
        scale, self_scale = unless_weighted(
            structure,
            ("graphsnn", self.scaling, kind),
            edge_weight,
            lambda: self._scales(structure, presence(structure, edge_weight, self.gamma)),
        )
        if edge_weight is not None:
            coefficients = self._weighted_coefficients(structure, edge_weight)
        elif coefficients is None:
            coefficients = structure.derived(
                ("coefficients", self.lam, self.normalize, kind),
                lambda: self._coefficients(structure, slice(None), self.normalize),
            )
        check_shape(coefficients, "coefficients", len(scale))
        return Weights(torch.addcmul(scale, scale, coefficients), self.gamma * self_scale)

    def _scales(self, structure: Structure, weight: Tensor | None) -> tuple[Tensor, Tensor]:
        degree = degrees(structure, weight, self.gamma)
        own = degree + 1
        if self.scaling == "symmetric":
            scale, own = symmetric_scale(structure, 2 * own + 1), own / (2 * own + 1)
        elif self.scaling == "mean":
            scale = mean_scale(structure, degree)
        else:
            scale = degree.new_ones(len(structure.edges))
        return times(scale, weight), own

    def _coefficients(
        self, structure: Structure, chosen: np.ndarray | slice, normalize: bool
    ) -> Tensor:
        edges = (structure.edges.src[chosen], structure.edges.dst[chosen])
        coefficients = gk.structural_coefficients(
            edges, lam=self.lam, normalize=normalize, num_nodes=structure.num_nodes
        )
        return torch.from_numpy(coefficients).to(self.gamma)

    def _weighted_coefficients(self, structure: Structure, edge_weight: Tensor) -> Tensor:
        """Overlaps are counted over edges of positive weight. The others are in no triangle."""
        lone, present = 2.0**self.lam / 2, edge_weight > 0
        raw = torch.full_like(edge_weight, lone)
        raw[present] = self._coefficients(structure, present.cpu().numpy(), normalize=False)
        if not self.normalize:
            return raw
        totals = lone * shortfall(degrees(structure, edge_weight, raw))
        totals = totals.index_add(0, structure.edges.on(raw.device).dst.ids, raw * edge_weight)
        return raw / at_destinations(structure, totals)


def presence(structure: Structure, edge_weight: Tensor | None, x: Tensor) -> Tensor | None:
    """The edge weights that GraphSNN sees: the given ones, or those that undo repeats and loops."""
    if structure.edge_shares is None:
        return edge_weight
    if edge_weight is not None:
        raise ValueError(
            "GraphSNN takes edge weights only on a graph without repeated edges or loops: "
            "remove them with dgl.to_simple and dgl.remove_self_loop."
        )
    return torch.from_numpy(structure.edge_shares).to(x)
