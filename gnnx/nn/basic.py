"""The parts of a layer that do not look at the graph."""

from itertools import pairwise

from torch import Tensor, nn

from gnnx import ops


class Linear(nn.Linear):
    """`torch.nn.Linear` through `ops.linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)


class Activation(nn.Module):
    """Batch normalisation, ReLU and dropout in one pass. Each is optional."""

    def __init__(
        self, width: int, *, batch_norm: bool = False, relu: bool = True, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(width) if batch_norm else None
        self.relu = relu
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        return ops.norm_relu_dropout(x, self.norm, self.relu, self.dropout if self.training else 0)

    def extra_repr(self) -> str:
        return f"relu={self.relu}, dropout={self.dropout}"


class MLP(nn.Sequential):
    """Linear maps through the given widths, with an `Activation` between each two."""

    def __init__(self, *widths: int, batch_norm: bool = False, dropout: float = 0.0) -> None:
        super().__init__(Linear(widths[0], widths[1]))
        for width, next_width in pairwise(widths[1:]):
            self.append(Activation(width, batch_norm=batch_norm, dropout=dropout))
            self.append(Linear(width, next_width))
