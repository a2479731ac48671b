"""Labels on graphs."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gnnx import world
from gnnx.models import BaseNetwork
from gnnx.train.batches import even_batches
from gnnx.train.tasks.labels import LabelTask

_EVALUATION_GRAPHS = 256


class GraphTask(LabelTask):
    """Shuffled batches of graphs."""

    def prepare(self, show_progress: bool) -> None:
        self.steps_per_epoch = -(-len(self.dataset.split["train"]) // self.config.batch_size)

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        batches = even_batches(ids, _EVALUATION_GRAPHS)
        return torch.cat([self.outputs_of(network, batch) for batch in batches])

    def outputs_of(self, network: BaseNetwork, batch: np.ndarray) -> Tensor:
        return network(self.graphs.batch(batch, bare=self.config.entry.bare))

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return even_batches(rng.permutation(self.dataset.split["train"]), self.config.batch_size)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        for batch in map(world.share, self.batches(rng)):
            yield self.loss(network, self.outputs_of(network, batch), batch)

    def training_nodes(self) -> np.ndarray:
        return self.graphs.nodes_of(self.dataset.split["train"])
