"""What the training loop needs from a network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import MLP


class Scaling(nn.Module):
    """The mean and deviation of some columns. They are buffers, so the weights file has them."""

    mean: Tensor
    std: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("std", torch.ones(columns))


class BaseNetwork(nn.Module):
    """Called with `Inputs`, a network returns a row of outputs for each graph or node.

    In a link or pair task it returns states of any kind, which only `score_pairs` reads.
    The task sets `scaling` from the training encodings, and `targets` from the labels of a
    regression.
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__()
        if settings.virtual_node and problem.task != "graph":
            raise ValueError(
                "A virtual node is for batches of graphs: set virtual_node=false in a "
                f"{problem.task} task."
            )
        self.settings = settings
        self.problem = problem
        self.scaling = Scaling(problem.encodings)
        self.targets = Scaling(problem.outputs)

    @property
    def device(self) -> torch.device:
        return self.targets.std.device

    def start_regression(self) -> None:
        """Call this on a new network whose labels are numbers.

        Through a random head, a sum over a graph's nodes starts many deviations off the labels,
        and undoing that takes most of a run. A head of zeros starts at their mean.
        """
        head = getattr(self, "head", None)
        if (
            self.problem.task == "graph"
            and self.settings.pooling == "sum"
            and isinstance(head, MLP)
        ):
            nn.init.zeros_(head[-1].get_parameter("weight"))

    def predict_nodes(self, inputs: Inputs, ids: np.ndarray) -> Tensor:
        """The outputs of these nodes. A network that can skip the others overrides this."""
        return ops.take(self(inputs), ids)

    def score_pairs(self, states: Any, pairs: np.ndarray) -> Tensor:
        """A row of outputs for each row (u, v) of `pairs`."""
        raise NotImplementedError

    def penalty(self) -> Tensor | None:
        """What the last call in training mode adds to the loss."""
        return None

    def scaled_encodings(self, inputs: Inputs) -> Tensor | None:
        """The standardised encodings, if the network was built for any."""
        if not self.problem.encodings:
            return None
        if inputs.encodings is None:
            raise ValueError("This network was built for encodings: pass them in its inputs.")
        scale = self.settings.encoding_scale / self.scaling.std
        return (inputs.encodings - self.scaling.mean) * scale

    def on_label_scale(self, outputs: Tensor) -> Tensor:
        """The last step of every network. It changes nothing but in a regression."""
        return torch.addcmul(self.targets.mean, outputs, self.targets.std)
