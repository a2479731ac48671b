"""GROC's views (Jovanović et al., 2021, arXiv:2102.13085): edges are changed to raise the loss."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from gnnx.models import Inputs
from gnnx.ops.contrastive import contrastive_loss
from gnnx.robust.contrastive.candidates import Candidates
from gnnx.robust.contrastive.config import PretrainConfig
from gnnx.robust.contrastive.insertion import Sums, check_insertable, with_insertions
from gnnx.robust.contrastive.network import ContrastiveNetwork
from gnnx.robust.contrastive.views import Views
from gnnx.train.batches import EncodedGraphs


class AdversarialViews(Views):
    """Random feature masks, then the removals and insertions that the gradient ranks worst."""

    def __init__(self, graphs: EncodedGraphs, config: PretrainConfig) -> None:
        if any(config.edge_insert):
            check_insertable(graphs.dataset, config)
        super().__init__(graphs, config)

    def draw(
        self, network: ContrastiveNetwork, anchors: np.ndarray, rng: np.random.Generator
    ) -> list[Inputs]:
        config, data, views = self.config, self.dataset, self.masked(rng)
        candidates = Candidates(self.adjacency, anchors, config.layers, network.device)
        inside = candidates.in_region
        removable = np.flatnonzero(inside[data.src[::2]] & inside[data.dst[::2]])
        changed = []
        for view, (of_edges, *factors), drop, insert in zip(
            views,
            edge_gradients(network, views, candidates),
            config.edge_drop,
            config.edge_insert,
            strict=True,
        ):
            lowest = np.argsort(of_edges[removable], kind="stable")[: _share(drop, len(removable))]
            kept = np.ones(data.num_edges, bool)
            kept[removable[lowest]] = False
            count = _share(insert, candidates.num_insertions)
            added = candidates.best_insertions(factors[0], factors[1], count) if count else None
            changed.append(self.with_pairs(view, kept, added))
        return changed


def edge_gradients(
    network: ContrastiveNetwork, views: list[Inputs], candidates: Candidates
) -> list[tuple[Any, ...]]:
    """For each view, the gradient of the anchors' loss in the weight of each undirected edge.

    With insertions, the two factors that `Candidates.best_insertions` takes follow it.
    """
    config = network.settings
    inserts = any(config.edge_insert)
    weights, rows, sums = [], [], []
    with _frozen(network):
        for view in views:
            ones = torch.ones(view.graph.num_edges(), device=network.device)
            weights.append(ones.requires_grad_())
            sums.append(Sums(candidates))
            with with_insertions(network.encoder, sums[-1]) if inserts else nullcontext():
                weighted = replace(view, edge_weight=weights[-1])
                rows.append(network.project(weighted, candidates.anchors))
        loss = contrastive_loss(rows[0], rows[1], config.temperature)
        if not loss.requires_grad:
            raise ValueError(
                f"GROC needs a model that uses its edge weights, unlike {config.model}."
            )
        loss.backward()
    return [
        (weight.grad.view(-1, 2).sum(1).cpu().numpy(), *each.factors())  # type: ignore[union-attr]
        for weight, each in zip(weights, sums, strict=True)
    ]


@contextmanager
def _frozen(network: nn.Module) -> Iterator[None]:
    """No dropout, no update of a norm's statistics, and no gradient for a parameter."""
    trained = [each for each in network.parameters() if each.requires_grad]
    was_training = network.training
    network.eval().requires_grad_(False)
    try:
        yield
    finally:
        network.train(was_training)
        for parameter in trained:
            parameter.requires_grad_(True)


def _share(rate: float, count: int) -> int:
    """Rounded down, though not 0.29 * 100 to 28."""
    return int(round(rate * count, 6))
