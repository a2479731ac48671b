"""Labels on nodes, trained on whole graphs."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from gnnx.models import BaseNetwork
from gnnx.train.tasks.labels import LabelTask
from gnnx.train.tasks.targets import by_graphs, in_row_order, inputs_around, nodes_around, own_rows


class NodeTask(LabelTask):
    """One step an epoch on one graph, or shuffled batches of the graphs with training nodes."""

    def prepare(self, show_progress: bool) -> None:
        self.steps_per_epoch = len(self.batches(self.dataset.split["train"]))

    def batches(self, ids: np.ndarray, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        return by_graphs(self.dataset, ids, self.config.batch_size, rng)

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        batches = self.batches(ids)
        parts = [network.predict_nodes(*inputs_around(self.graphs, ids[rows])) for rows in batches]
        return in_row_order(parts, batches)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        train = self.dataset.split["train"]
        for rows in self.batches(train, rng):
            ids = train[rows][own_rows(self.dataset, train[rows])]
            yield self.loss(network, network.predict_nodes(*inputs_around(self.graphs, ids)), ids)

    def training_nodes(self) -> np.ndarray | slice:
        return nodes_around(self.graphs, self.dataset.split["train"])
