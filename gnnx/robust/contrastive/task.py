"""Pre-training as a task of the one training loop."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from torch import Tensor

from gnnx.models import BaseNetwork
from gnnx.ops.contrastive import contrastive_loss
from gnnx.robust.contrastive.config import PretrainConfig, numeric_features
from gnnx.robust.contrastive.groc import AdversarialViews
from gnnx.robust.contrastive.network import ContrastiveNetwork
from gnnx.robust.contrastive.probe import fit_probe
from gnnx.robust.contrastive.views import Views
from gnnx.structure import tensor_on
from gnnx.train.tasks import LabelTask, finite, fit_scaling


class ContrastiveTask(LabelTask):
    """Each step contrasts two views of a batch of nodes, and reads no label.

    Scoring the validation nodes fits the probe. Without labels, every score is NaN.
    """

    config: PretrainConfig

    def check_data(self) -> None:
        data, config = self.dataset, self.config
        if data.num_nodes < 2:
            raise ValueError(f"{data.name} has no two nodes to contrast: give a larger graph.")
        if data.labels is not None:
            super().check_data()
        elif config.search or config.patience:
            raise ValueError(
                f"{data.name} has no node labels to validate on: leave search and patience out."
            )

    def prepare(self, show_progress: bool) -> None:
        data, config = self.dataset, self.config
        self.views = (AdversarialViews if config.method == "groc" else Views)(self.graphs, config)
        self.steps_per_epoch = config.steps_per_epoch(data.num_nodes)
        if data.labels is not None:
            self.notes.append(
                f"The scores are a linear probe's, after {config.method.upper()}. "
                f"Split: {config.split_name}."
            )
        if config.method != "groc" and self.steps_per_epoch > 1:
            self.notes.append(
                f"Each node was contrasted with a batch of up to {config.batch_size:,}: "
                f"batch_size={data.num_nodes} contrasts it with all."
            )
        if any(config.feature_drop) and numeric_features(data) is None:
            self.notes.append("With no numeric features to mask, the views differ in edges alone.")

    def new_network(self) -> ContrastiveNetwork:
        network = ContrastiveNetwork(self.config, self.problem())
        if self.graphs.encodings is not None:
            fit_scaling(network.encoder.scaling, self.graphs.encodings)
        return network

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        assert isinstance(network, ContrastiveNetwork)
        for batch in np.array_split(rng.permutation(self.dataset.num_nodes), self.steps_per_epoch):
            anchors = np.sort(batch)
            views = self.views.draw(network, anchors, rng)
            first, second = (network.project(view, anchors) for view in views)
            yield contrastive_loss(first, second, self.config.temperature)

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        return network.predict_nodes(self.graphs.whole, ids)

    def score(self, network: BaseNetwork, part: str) -> float:
        assert isinstance(network, ContrastiveNetwork)
        if part == "valid":
            embeddings = tensor_on(finite(network.embed(self.graphs.whole)), self.device)
            if self.dataset.labels is not None:
                fit_probe(network.probe, embeddings, self.dataset, partial(self.loss, network))
        return math.nan if self.dataset.labels is None else super().score(network, part)
