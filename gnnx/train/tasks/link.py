"""Link prediction. Held-out edges never enter the data set that this task is given."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnnx import world
from gnnx.data import metrics
from gnnx.data.links import edge_pairs, keep_edges
from gnnx.data.pair_space import non_edges
from gnnx.data.splits import graphs_of
from gnnx.models import BaseNetwork
from gnnx.train.batches import EncodedGraphs
from gnnx.train.tasks.base import Task, finite
from gnnx.train.tasks.baselines import pair_heuristics
from gnnx.train.tasks.targets import (
    check_pairs,
    inputs_around,
    own_rows,
    pair_batches,
    predict_pairs,
)


class LinkTask(Task):
    """Each step scores a batch of training edges against as many new non-edges of their graphs.

    A model that reads distances, walks or overlaps could tell that a training edge is there, which
    it never can for a held-out one. With `target_folds`, the training edges are dealt into that
    many folds, and each fold is predicted from a graph, and encodings, made of the others alone.
    """

    def check_data(self) -> None:
        for pairs in self.dataset.held_out.values():
            metrics.check_pair_counts(self.dataset.metric, *map(len, pairs))
            check_pairs(self.dataset, np.vstack(pairs))
        needed = self.config.target_folds or 1
        if self.dataset.num_edges < needed:
            raise ValueError(
                f"{self.dataset.name} has {self.dataset.num_edges} training edges: "
                f"give it at least {needed}."
            )

    def prepare(self, show_progress: bool) -> None:
        data, config = self.dataset, self.config
        self.non_edges = non_edges(data)
        if not self.non_edges.sizes.any():
            raise ValueError(f"{data.name} joins every pair, so it has no link to predict.")
        edges = edge_pairs(data)
        self.folds = [(self.graphs, edges)]
        if config.target_folds:
            order = np.random.default_rng(config.data_seed).permutation(len(edges))
            masks = (order % config.target_folds == fold for fold in range(config.target_folds))
            encoded = partial(EncodedGraphs, show_progress=show_progress, device=self.device)
            self.folds = [
                (encoded(keep_edges(data, ~hidden), config), edges[hidden]) for hidden in masks
            ]
        self.steps_per_epoch = len(self._steps(np.random.default_rng(0)))
        if data.num_graphs > 1:
            self.notes.append("Edges are held out within each graph, and no graph is held out.")

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        steps = self._steps(rng)
        for step in rng.permutation(len(steps)):
            graphs, positive = steps[step]
            negative = self.non_edges.draw(graphs_of(self.dataset, positive[:, 0]), rng)
            pairs = np.vstack([positive, negative])
            rows = own_rows(self.dataset, pairs)
            is_edge = (torch.arange(len(pairs)) < len(positive))[rows].float().to(self.device)
            inputs, pairs = inputs_around(graphs, pairs[rows])
            logits = network.score_pairs(network(inputs), pairs)[:, 0]
            total = functional.binary_cross_entropy_with_logits(logits, is_edge, reduction="sum")
            yield 2 * world.mean(total, len(pairs))

    def score(self, network: BaseNetwork, part: str) -> float:
        pairs = np.vstack(self.dataset.held_out[part])
        logits = predict_pairs(network, self.graphs, pairs, self.config.batch_size)
        return self._metric(part, finite(logits)[:, 0])

    def baselines(self) -> dict[str, dict[str, float]]:
        data = self.dataset
        values = pair_heuristics(
            data, {part: np.vstack(own) for part, own in data.held_out.items()}
        )
        return {
            name: {part: self._metric(part, own) for part, own in parts.items()}
            for name, parts in values.items()
        }

    def _steps(self, rng: np.random.Generator) -> list[tuple[EncodedGraphs, np.ndarray]]:
        """The graph and the positive pairs of each step of an epoch."""
        return [
            (graphs, edges[rows])
            for graphs, edges in self.folds
            for rows in pair_batches(self.dataset, edges, self.config.batch_size, rng)
        ]

    def _metric(self, part: str, scores: np.ndarray) -> float:
        """The metric of one score for each positive pair of `part`, then each negative."""
        positives = len(self.dataset.held_out[part].positive)
        return metrics.score_pairs(self.dataset.metric, scores[:positives], scores[positives:])
