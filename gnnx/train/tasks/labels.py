"""What node, pair and graph tasks share: their labels, losses and scores."""

from abc import abstractmethod

import numpy as np
from torch import Tensor
from torch.nn import functional

from gnnx import world
from gnnx.data import metrics
from gnnx.models import BaseNetwork
from gnnx.structure import tensor_on
from gnnx.train.tasks.base import Task, finite, fit_scaling

_MAX_CLASSES = 2**16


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
            network.start_regression()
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
