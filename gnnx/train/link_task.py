"""Link prediction. Held-out edges never enter the data set that this task is given."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnnx.data import metrics
from gnnx.data.links import NonEdges, keep_edges
from gnnx.models import Network
from gnnx.train.batches import EncodedGraphs, even_batches
from gnnx.train.tasks import Task, finite

_EVALUATION_PAIRS = 1 << 14


class LinkTask(Task):
    """Each step scores a batch of training edges against as many new non-edges.

    A model that reads distances, walks or overlaps could tell that a training edge is there, which
    it never can for a held-out one. With `target_folds`, the training edges are dealt into that
    many folds, and each fold is predicted from a graph, and encodings, made of the others alone.
    """

    def check_data(self) -> None:
        for pairs in self.dataset.held_out.values():
            metrics.check_pair_counts(self.dataset.metric, *map(len, pairs))
        needed = self.config.target_folds or 1
        if self.dataset.num_edges < needed:
            raise ValueError(
                f"{self.dataset.name} has {self.dataset.num_edges} training edges: "
                f"give it at least {needed}."
            )

    def prepare(self, show_progress: bool) -> None:
        data, config = self.dataset, self.config
        self.non_edges = NonEdges(data)
        edges = np.stack([data.src[::2], data.dst[::2]], axis=1)
        self.folds = [(self.graphs, edges)]
        if config.target_folds:
            order = np.random.default_rng(config.data_seed).permutation(len(edges))
            masks = (order % config.target_folds == fold for fold in range(config.target_folds))
            self.folds = [
                (EncodedGraphs(keep_edges(data, ~hidden), config, show_progress), edges[hidden])
                for hidden in masks
            ]
        self.steps_per_epoch = sum(-(-len(pairs) // config.batch_size) for _, pairs in self.folds)

    def losses(self, network: Network, rng: np.random.Generator) -> Iterator[Tensor]:
        steps = [
            (graphs, targets[batch])
            for graphs, targets in self.folds
            for batch in even_batches(rng.permutation(len(targets)), self.config.batch_size)
        ]
        for step in rng.permutation(len(steps)):
            graphs, positive = steps[step]
            pairs = np.vstack([positive, self.non_edges.draw(len(positive), rng)])
            logits = network.score_pairs(network(graphs.whole), pairs)
            is_edge = (torch.arange(len(pairs)) < len(positive)).float()
            yield 2 * functional.binary_cross_entropy_with_logits(logits, is_edge)

    def score(self, network: Network, part: str) -> float:
        states = network(self.graphs.whole)

        def logits(pairs: np.ndarray) -> np.ndarray:
            batches = even_batches(pairs, _EVALUATION_PAIRS)
            return finite(torch.cat([network.score_pairs(states, batch) for batch in batches]))

        return metrics.score_pairs(self.dataset.metric, *map(logits, self.dataset.held_out[part]))
