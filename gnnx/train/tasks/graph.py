"""Labels on graphs."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gnnx import world
from gnnx.models import BaseNetwork
from gnnx.train.batches import EncodedGraphs, even_batches
from gnnx.train.tasks.labels import LabelTask

_EVALUATION_GRAPHS = 256


def predict_graphs(network: BaseNetwork, graphs: EncodedGraphs, ids: np.ndarray) -> Tensor:
    """The outputs for these graphs, a batch at a time."""
    batches = even_batches(ids, _EVALUATION_GRAPHS)
    return torch.cat([network(graphs.batch(batch, graphs.bare)) for batch in batches])


class GraphTask(LabelTask):
    """Shuffled batches of graphs."""

    def prepare(self, show_progress: bool) -> None:
        self.steps_per_epoch = -(-len(self.dataset.split["train"]) // self.config.batch_size)

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        return predict_graphs(network, self.graphs, ids)

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return even_batches(rng.permutation(self.dataset.split["train"]), self.config.batch_size)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        for batch in map(world.share, self.batches(rng)):
            yield self.loss(network, network(self.graphs.batch(batch, self.graphs.bare)), batch)

    def training_nodes(self) -> np.ndarray:
        return self.graphs.nodes_of(self.dataset.split["train"])
