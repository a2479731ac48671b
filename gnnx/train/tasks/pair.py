"""Labels on pairs of nodes. The graph stays whole."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from gnnx.data import metrics
from gnnx.data.splits import holds_out_graphs
from gnnx.models import BaseNetwork
from gnnx.train.tasks.baselines import pair_heuristics
from gnnx.train.tasks.labels import LabelTask
from gnnx.train.tasks.targets import (
    check_pairs,
    inputs_around,
    nodes_around,
    own_rows,
    pair_batches,
    predict_pairs,
)


class PairTask(LabelTask):
    """Shuffled batches of the training pairs of one graph, or of graphs with all of theirs."""

    def check_data(self) -> None:
        data = self.dataset
        if data.pairs is None or data.labels is None or len(data.pairs) != len(data.labels):
            raise ValueError(f"{data.name} is a pair set: give it one row of labels for each pair.")
        check_pairs(data, data.pairs)
        self.pairs = data.pairs
        super().check_data()

    def prepare(self, show_progress: bool) -> None:
        self.steps_per_epoch = len(self._steps(np.random.default_rng(0)))
        self.notes.append(
            "Whole graphs are held out."
            if holds_out_graphs(self.dataset)
            else "Pairs are held out, not their nodes or graphs."
        )

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        return predict_pairs(network, self.graphs, self.pairs[ids], self.config.batch_size)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        for batch in self._steps(rng):
            ids = batch[own_rows(self.dataset, self.pairs[batch])]
            inputs, pairs = inputs_around(self.graphs, self.pairs[ids])
            yield self.loss(network, network.score_pairs(network(inputs), pairs), ids)

    def baselines(self) -> dict[str, dict[str, float]]:
        """Heuristics rank pairs and name no class or number, so only ranking metrics have any."""
        metric, split = self.dataset.metric, self.dataset.split
        if metric not in ("rocauc", "ap"):
            return {}
        pairs = {part: self.pairs[split[part]] for part in ("valid", "test")}

        def score(part: str, values: np.ndarray) -> float:
            outputs = np.repeat(values[:, None], self.outputs, axis=1)
            return metrics.score_labels(metric, self.labels[split[part]], outputs)

        return {
            name: {part: score(part, own) for part, own in parts.items()}
            for name, parts in pair_heuristics(self.dataset, pairs).items()
        }

    def training_nodes(self) -> np.ndarray | slice:
        return nodes_around(self.graphs, self.pairs[self.dataset.split["train"]])

    def _steps(self, rng: np.random.Generator) -> list[np.ndarray]:
        train = self.dataset.split["train"]
        batches = pair_batches(self.dataset, self.pairs[train], self.config.batch_size, rng)
        return [train[rows] for rows in batches]
