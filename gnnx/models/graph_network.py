"""What the models share that describe a whole graph, and not each node."""

from torch import Tensor

from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.encoder import NodeEncoder
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import MLP


class GraphNetwork(BaseNetwork):
    """A subclass's `describe` of the encoded nodes, then an MLP with one hidden layer."""

    def __init__(
        self, settings: Architecture, problem: Problem, columns: int, head_width: int
    ) -> None:
        super().__init__(settings, problem)
        if problem.task != "graph":
            raise ValueError(
                f"{settings.model} gives one output for each graph, so it has no {problem.task} "
                "task: choose another model, or a data set of many graphs."
            )
        self.encoder = NodeEncoder(settings, problem, settings.width)
        self.head = MLP(
            columns,
            head_width,
            problem.outputs,
            function=settings.activation,
            dropout=settings.dropout,
        )

    def encode(self, inputs: Inputs) -> Tensor:
        return self.encoder(inputs, self.scaled_encodings(inputs))

    def describe(self, inputs: Inputs) -> Tensor:
        """A row of `columns` for each graph."""
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Tensor:
        return self.on_label_scale(self.head(self.describe(inputs)))
