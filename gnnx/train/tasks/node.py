"""Labels on nodes, trained on whole graphs."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from gnnx.models import BaseNetwork
from gnnx.train.tasks.labels import LabelTask
from gnnx.train.tasks.targets import by_graphs, inputs_around, nodes_around, own_rows, predict_nodes


class NodeTask(LabelTask):
    """One step an epoch on one graph, or shuffled batches of the graphs with training nodes."""

    def prepare(self, show_progress: bool) -> None:
        train = self.dataset.split["train"]
        self.steps_per_epoch = len(by_graphs(self.dataset, train, self.config.batch_size))

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        return predict_nodes(network, self.graphs, ids, self.config.batch_size)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        train = self.dataset.split["train"]
        for rows in by_graphs(self.dataset, train, self.config.batch_size, rng):
            ids = train[rows][own_rows(self.dataset, train[rows])]
            yield self.loss(network, network.predict_nodes(*inputs_around(self.graphs, ids)), ids)

    def training_nodes(self) -> np.ndarray | slice:
        return nodes_around(self.graphs, self.dataset.split["train"])
