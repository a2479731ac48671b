"""What the loop needs from a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnx import world
from gnnx.data import Dataset
from gnnx.models import BaseNetwork, Problem, build_network
from gnnx.models.base import Scaling
from gnnx.train.batches import EncodedGraphs
from gnnx.train.config import Config


class Task(ABC):
    """Owns the graph that a network sees, its training steps and its scores."""

    outputs = 1
    steps_per_epoch = 1

    def __init__(self, dataset: Dataset, config: Config, show_progress: bool = False) -> None:
        self.dataset = dataset
        self.config = config
        self.device = world.device(config.device)
        self.notes = list(dataset.notes)
        self.check_data()
        self.graphs = EncodedGraphs(dataset, config, show_progress, device=self.device)
        self.prepare(show_progress)

    @abstractmethod
    def check_data(self) -> None:
        """Refuse, before any work, data that could not be scored."""

    def prepare(self, show_progress: bool) -> None:  # noqa: B027
        """Make what all seeds share."""

    @abstractmethod
    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        """Yield the loss of each of an epoch's `steps_per_epoch` steps."""

    @abstractmethod
    def score(self, network: BaseNetwork, part: str) -> float:
        """The metric on "valid" or "test"."""

    def baselines(self) -> dict[str, dict[str, float]]:
        """The "valid" and "test" scores of methods that need no training, by name."""
        return {}

    def new_network(self) -> BaseNetwork:
        network = build_network(self.config, self.problem())
        if self.graphs.encodings is not None:
            fit_scaling(network.scaling, self.graphs.encodings[self.training_nodes()])
        return network

    def problem(self) -> Problem:
        """Nodes without features learn a vector each on one graph, and share one on many."""
        problem, vectors = self.graphs.problem(self.outputs), self.config.node_vectors
        if vectors and problem.node_features not in (None, (1,)):
            raise ValueError(
                f"node_vectors is for nodes without features, and those of {self.dataset.name} "
                "have some: leave it out."
            )
        if vectors:
            return replace(problem, node_features=None)
        if vectors is None and self.dataset.num_graphs == 1:
            return problem
        return replace(problem, num_nodes=1)

    def training_nodes(self) -> np.ndarray | slice:
        """The nodes that pass messages in training."""
        return slice(None)


def finite(outputs: Tensor) -> np.ndarray:
    outputs = outputs.cpu()
    if not outputs.isfinite().all():
        raise FloatingPointError("an output was not finite")
    return outputs.numpy()


def fit_scaling(scaling: Scaling, values: np.ndarray) -> None:
    """Set the mean and deviation of each column. One that is constant or unknown is not scaled."""
    missing = np.isnan(values)
    known: Any = ~missing if missing.any() else True  # a mask makes the sums several times slower
    counts = np.maximum(len(values) if known is True else known.sum(axis=0), 1)
    mean = values.sum(axis=0, dtype=np.float64, where=known) / counts
    squares = values - mean.astype(values.dtype)
    squares *= squares
    std = np.sqrt(squares.sum(axis=0, dtype=np.float64, where=known) / counts)
    scaling.mean.copy_(torch.from_numpy(mean))
    scaling.std.copy_(torch.from_numpy(np.where(std > 1e-6 * np.abs(mean), std, 1)))
