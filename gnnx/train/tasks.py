"""What the loop needs from a task, and the tasks that have labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnnx import world
from gnnx.data import Dataset, metrics
from gnnx.models import BaseNetwork, Problem, build_network
from gnnx.models.base import Scaling
from gnnx.structure import tensor_on
from gnnx.train.batches import EncodedGraphs, even_batches
from gnnx.train.config import Config
from gnnx.train.targets import by_graphs, in_row_order, inputs_around, nodes_around, own_rows

_EVALUATION_GRAPHS = 256
_MAX_CLASSES = 2**16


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


class LabelTask(Task):
    """Classes, binary tasks or numbers, as the metric says. Missing labels add no loss."""

    def check_data(self) -> None:
        data, metric = self.dataset, self.dataset.metric
        if data.labels is None:
            raise ValueError(f"{data.name} has no {data.task} labels: use --task link.")
        self.labels = data.labels
        self.is_complete = not np.isnan(self.labels).any()
        if metric == "acc" and self.labels.shape[1] > 1:
            raise ValueError(
                f"{data.name} has {self.labels.shape[1]} columns of classes, but acc scores one: "
                "keep one column, or make each 0 or 1 and score them by rocauc."
            )
        known = np.unique(self.labels[~np.isnan(self.labels)])
        self.outputs = self.labels.shape[1]
        if metric != "rmse":
            limit = _MAX_CLASSES if metric == "acc" else 2
            if len(bad := known[(known < 0) | (known >= limit) | (known != np.floor(known))]):
                raise ValueError(
                    f"{data.name} has the label {bad[0]:g}, but {metric} needs whole numbers from "
                    f"0 to {limit - 1}: correct it, or leave it empty if it is unknown."
                )
        if metric == "acc":
            self.outputs = max(int(known.max(initial=0)) + 1, len(data.classes))
        for part, ids in data.split.items():
            scorable = metrics.scorable_tasks(metric, self.labels[ids])
            lack = "both classes" if metric in ("rocauc", "ap") else "any label"
            if not scorable.any():
                raise ValueError(
                    f"No task of {data.name} has {lack} in the {part} part: use another split."
                )
            if part != "train" and not scorable.all():
                left_out = ", ".join(map(str, np.flatnonzero(~scorable)))
                self.notes.append(
                    f"Left out of the mean {part} {metric}, for not having {lack} there: "
                    f"task {left_out} (counting from 0)."
                )

    @abstractmethod
    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        """The outputs for these nodes, pairs or graphs."""

    def new_network(self) -> BaseNetwork:
        network = super().new_network()
        if self.dataset.metric == "rmse":
            fit_scaling(network.targets, self.labels[self.dataset.split["train"]])
        return network

    def loss(self, network: BaseNetwork, outputs: Tensor, ids: np.ndarray) -> Tensor:
        labels = tensor_on(self.labels[ids], outputs.device)
        if self.is_complete and world.size() == 1:
            return self._each_loss(network, outputs, labels).mean()
        return self.loss_against(network, outputs, labels)

    def loss_against(self, network: BaseNetwork, outputs: Tensor, labels: Tensor) -> Tensor:
        known = ~labels.isnan()
        each = self._each_loss(network, outputs, labels.nan_to_num()).view_as(known)
        return world.mean((each * known).sum(), known.sum())

    def _each_loss(self, network: BaseNetwork, outputs: Tensor, labels: Tensor) -> Tensor:
        if self.dataset.metric == "acc":
            return functional.cross_entropy(outputs, labels[:, 0].long(), reduction="none")
        if self.dataset.metric == "rmse":
            return ((outputs - labels) / network.targets.std).square()
        return functional.binary_cross_entropy_with_logits(outputs, labels, reduction="none")

    def score(self, network: BaseNetwork, part: str) -> float:
        ids = self.dataset.split[part]
        outputs = finite(self.predict(network, ids))
        return metrics.score_labels(self.dataset.metric, self.labels[ids], outputs)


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
