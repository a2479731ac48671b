"""Layers run as if all of GROC's insertions were edges, without a list of them.

That is possible where a layer sums its neighbours' states as they are: the sum over the insertions
is then `Candidates.neighbour_sum`. Degrees are such sums too, so gradients pass through them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.data import Dataset
from gnnx.nn import GCNLayer, GINLayer
from gnnx.nn.degrees import shortfall
from gnnx.nn.sage import SAGELayer
from gnnx.robust.contrastive.candidates import Candidates
from gnnx.robust.contrastive.config import PretrainConfig
from gnnx.structure import structure_of

Sum = Callable[[Tensor], Tensor]


class Sums:
    """Sums over edges and insertions together. It keeps what scoring the insertions needs."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.sent: list[Tensor] = []
        self.results: list[Tensor] = []

    def __call__(self, graph: Any, edge_weight: Tensor, x: Tensor) -> Tensor:
        inserted = self.candidates.neighbour_sum(x)
        result = ops.propagate(structure_of(graph).edges, x, weight=edge_weight, base=inserted)
        result.retain_grad()
        self.sent.append(x.detach())
        self.results.append(result)
        return result

    def factors(self) -> tuple[Tensor, ...]:
        """After a backward pass: all that was summed and the sums' gradients, if there was any."""
        gradients: list[Any] = [result.grad for result in self.results]
        return (torch.cat(self.sent, 1), torch.cat(gradients, 1)) if self.sent else ()


def _gcn(layer: GCNLayer, total: Sum, x: Tensor) -> Tensor:
    scale = (total(x.new_ones(len(x), 1)) + 1).rsqrt()
    y = (layer.linear(x) if layer.linear else x) * scale
    return torch.addcmul(layer.bias, total(y) + y, scale)


def _gin(layer: GINLayer, total: Sum, x: Tensor) -> Tensor:
    return layer.mlp(torch.addcmul(total(x), x, 1 + layer.eps))


def _sage(layer: SAGELayer, total: Sum, x: Tensor) -> Tensor:
    degree = total(x.new_ones(len(x), 1))
    own, y = (
        (layer.own(x), layer.neighbours(x)) if layer.own and layer.neighbours else x.chunk(2, 1)
    )
    out = own + total(y) / (degree + shortfall(degree)) + layer.bias
    return functional.normalize(out) if layer.unit_length else out


_FORMS: dict[Any, Callable[[Any, Sum, Tensor], Tensor]] = {
    GCNLayer: _gcn,
    GINLayer: _gin,
    SAGELayer: _sage,
}


class _Inserted(nn.Module):
    def __init__(self, layer: nn.Module, sums: Sums) -> None:
        super().__init__()
        self.layer, self.sums = layer, sums

    def forward(self, graph: Any, x: Tensor, edge_weight: Tensor) -> Tensor:
        return _FORMS[type(self.layer)](self.layer, partial(self.sums, graph, edge_weight), x)


@contextmanager
def with_insertions(encoder: Any, sums: Sums) -> Iterator[None]:
    """While the block runs, the layers of `encoder` take their sums from `sums`."""
    layers = encoder.stack.layers
    encoder.stack.layers = nn.ModuleList(_Inserted(layer, sums) for layer in layers)
    try:
        yield
    finally:
        encoder.stack.layers = layers


def check_insertable(dataset: Dataset, config: PretrainConfig) -> None:
    remedy = "set edge_insert=0 for removals alone"
    layer = None if config.entry.network else config.entry.backbones[config.backbone_name()]
    if layer not in _FORMS or (layer is SAGELayer and config.aggregator != "mean"):
        raise ValueError(
            f"GROC cannot score insertions through this {config.model}: choose gcn, gin, sage with "
            f"the mean, or idgnn-fast on one of them, or {remedy}."
        )
    if dataset.edge_features:
        raise ValueError(f"The edges of {dataset.name} have features, and new ones none: {remedy}.")
    if dataset.num_graphs > 1:
        raise ValueError(f"New edges would join the separate graphs of {dataset.name}: {remedy}.")
