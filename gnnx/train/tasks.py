"""What the loop needs from a task, and the tasks that have labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gnnx.data import Dataset, metrics
from gnnx.models import Network
from gnnx.models.encoder import Scaling
from gnnx.train.batches import EncodedGraphs, even_batches
from gnnx.train.config import Config

_EVALUATION_GRAPHS = 256
_MAX_CLASSES = 2**16


class Task(ABC):
    """Owns the graph that a network sees, its training steps and its scores."""

    outputs = 1
    steps_per_epoch = 1

    def __init__(self, dataset: Dataset, config: Config, show_progress: bool = False) -> None:
        self.dataset = dataset
        self.config = config
        self.notes = list(dataset.notes)
        self.check_data()
        self.graphs = EncodedGraphs(dataset, config, show_progress)
        self.prepare(show_progress)

    @abstractmethod
    def check_data(self) -> None:
        """Refuse, before any work, data that could not be scored."""

    def prepare(self, show_progress: bool) -> None:  # noqa: B027
        """Make what all seeds share."""

    @abstractmethod
    def losses(self, network: Network, rng: np.random.Generator) -> Iterator[Tensor]:
        """Yield the loss of each of an epoch's `steps_per_epoch` steps."""

    @abstractmethod
    def score(self, network: Network, part: str) -> float:
        """The metric on "valid" or "test"."""

    def new_network(self) -> Network:
        network = Network(self.config, self.graphs.problem(self.outputs))
        if self.graphs.encodings is not None:
            _fit(network.encoder.scaling, self.graphs.encodings[self.training_nodes()])
        return network

    def training_nodes(self) -> np.ndarray | slice:
        """The nodes that pass messages in training."""
        return slice(None)


class LabelTask(Task):
    """Classes, binary tasks or numbers, as the metric says. Missing labels add no loss."""

    def check_data(self) -> None:
        data, metric = self.dataset, self.dataset.metric
        assert data.labels is not None
        self.labels = data.labels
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
            self.outputs = int(known.max(initial=0)) + 1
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
    def predict(self, network: Network, ids: np.ndarray) -> Tensor:
        """The outputs for these nodes or graphs."""

    def new_network(self) -> Network:
        network = super().new_network()
        if self.dataset.metric == "rmse":
            _fit(network.targets, self.labels[self.dataset.split["train"]])
        return network

    def loss(self, network: Network, outputs: Tensor, ids: np.ndarray) -> Tensor:
        labels = torch.from_numpy(self.labels[ids])
        known = ~labels.isnan()
        labels = labels.nan_to_num()
        if self.dataset.metric == "acc":
            each = functional.cross_entropy(outputs, labels[:, 0].long(), reduction="none")[:, None]
        elif self.dataset.metric == "rmse":
            each = ((outputs - labels) / network.targets.std).square()
        else:
            each = functional.binary_cross_entropy_with_logits(outputs, labels, reduction="none")
        return (each * known).sum() / known.sum().clamp(min=1)

    def score(self, network: Network, part: str) -> float:
        ids = self.dataset.split[part]
        outputs = finite(self.predict(network, ids))
        return metrics.score_labels(self.dataset.metric, self.labels[ids], outputs)


class NodeTask(LabelTask):
    """One step an epoch, on the whole graph."""

    def predict(self, network: Network, ids: np.ndarray) -> Tensor:
        return network(self.graphs.whole).index_select(0, torch.from_numpy(ids))

    def losses(self, network: Network, rng: np.random.Generator) -> Iterator[Tensor]:
        ids = self.dataset.split["train"]
        yield self.loss(network, self.predict(network, ids), ids)


class GraphTask(LabelTask):
    """Shuffled batches of graphs."""

    def prepare(self, show_progress: bool) -> None:
        self.steps_per_epoch = -(-len(self.dataset.split["train"]) // self.config.batch_size)

    def predict(self, network: Network, ids: np.ndarray) -> Tensor:
        batches = even_batches(ids, _EVALUATION_GRAPHS)
        return torch.cat([network(self.graphs.batch(batch)) for batch in batches])

    def losses(self, network: Network, rng: np.random.Generator) -> Iterator[Tensor]:
        order = rng.permutation(self.dataset.split["train"])
        for batch in even_batches(order, self.config.batch_size):
            yield self.loss(network, network(self.graphs.batch(batch)), batch)

    def training_nodes(self) -> np.ndarray:
        return self.graphs.nodes_of(self.dataset.split["train"])


def finite(outputs: Tensor) -> np.ndarray:
    if not outputs.isfinite().all():
        raise FloatingPointError("an output was not finite")
    return outputs.numpy()


def _fit(scaling: Scaling, values: np.ndarray) -> None:
    """Set the mean and deviation of each column. One that is constant or unknown is not scaled."""
    known = ~np.isnan(values)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = values.sum(axis=0, dtype=np.float64, where=known) / counts
    squares = np.square(values - mean.astype(values.dtype))
    std = np.sqrt(squares.sum(axis=0, dtype=np.float64, where=known) / counts)
    scaling.mean.copy_(torch.from_numpy(mean))
    scaling.std.copy_(torch.from_numpy(np.where(std > 1e-6 * np.abs(mean), std, 1)))
