"""What gnnx knows of a model, and the models by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import nn


@dataclass(frozen=True)
class Model:
    """How to build a model.

    Attributes
    ----------
    backbones
        The layer for each backbone, the default first. `Stack` says how it is made and called.
    network
        Makes the `BaseNetwork` from ``(settings, problem)``. The default is `Network`.
    encodings
        Node encodings that the model always gets.
    coefficients
        Whether its layers take GraphSNN's edge coefficients.
    anchors
        Whether its layers take anchor sets in place of edges, and also return positions.
    graphs_only
        Whether it has no output for nodes or pairs.
    kernel
        The graph kernel, for a model that is an SVM and not a network.
    bare
        Whether it reads its graph only through `structure_of`, as the layers of `gnnx.nn` do.
        Its batches of graphs then hold a `Structure`, and no DGL graph is built for them.
    """

    backbones: Mapping[str, Callable[..., nn.Module]] = field(default_factory=dict)
    network: Callable[[Any, Any], Any] | None = None
    encodings: tuple[str, ...] = ()
    coefficients: bool = False
    anchors: bool = False
    graphs_only: bool = False
    kernel: str | None = None
    bare: bool = False


MODELS: dict[str, Model] = {}


def register_model(name: str, model: Model) -> None:
    """Make `model` known to this process as ``model=name``."""
    MODELS[name] = model
