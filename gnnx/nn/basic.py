"""The parts of a layer that do not look at the graph."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn

from gnnx import ops, world
from gnnx.names import known_name


class Linear(nn.Linear):
    """`torch.nn.Linear` through `ops.linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)


class Sine(nn.Module):
    """Unlike ReLU it is nowhere linear, so sums of different inputs stay different."""

    def forward(self, x: Tensor) -> Tensor:
        return x.sin()


NORMS: dict[str, Callable[[int], nn.Module] | None] = {
    "none": None,
    "batch": nn.BatchNorm1d,
    "layer": nn.LayerNorm,
}
# ReLU has no module, as it is fused with the norm and dropout.
FUNCTIONS: dict[str, Callable[[], nn.Module] | None] = {
    "none": None,
    "relu": None,
    "prelu": nn.PReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "sine": Sine,
}


class Activation(nn.Module):
    """A norm, a function and dropout. Batch norm, ReLU and dropout take one pass together."""

    def __init__(
        self, width: int, *, norm: str = "none", function: str = "relu", dropout: float = 0.0
    ) -> None:
        super().__init__()
        function = known_name(function, FUNCTIONS, "activation")
        make_norm, make_function = NORMS[known_name(norm, NORMS, "norm")], FUNCTIONS[function]
        self.norm = make_norm(width) if make_norm else None
        self.function = make_function() if make_function else None
        self.relu = function == "relu"
        self.dropout = dropout

    def forward(self, x: Tensor, base: Tensor | None = None) -> Tensor:
        """`base`, a skip, is added to the result."""
        norm = self.norm
        if norm is not None and not isinstance(norm, nn.BatchNorm1d):
            x, norm = norm(x), None
        elif norm is not None and norm.training and world.size() > 1:
            x, norm = world.batch_norm(x, norm), None
        if self.function is not None:
            x, norm = self.function(ops.norm_relu_dropout(x, norm, relu=False)), None
        dropout = self.dropout if self.training else 0
        return ops.norm_relu_dropout(x, norm, self.relu, dropout, base=base)

    def extra_repr(self) -> str:
        return f"relu={self.relu}, dropout={self.dropout}"


class MLP(nn.Sequential):
    """Linear maps through the given widths, with an `Activation` between each two."""

    def __init__(
        self, *widths: int, norm: str = "none", function: str = "relu", dropout: float = 0.0
    ) -> None:
        super().__init__(Linear(widths[0], widths[1]))
        for width, next_width in pairwise(widths[1:]):
            self.append(Activation(width, norm=norm, function=function, dropout=dropout))
            self.append(Linear(width, next_width))
