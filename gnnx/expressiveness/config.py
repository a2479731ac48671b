"""What to test, on which set, and how."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import model_serializer

from gnnx.data.expressive import SETS
from gnnx.models import Architecture
from gnnx.settings import checked_keys, named, parse
from gnnx.train.config import Config

# Sums of sines stay apart where sums of ReLUs coincide. Means and normalised weights lose counts.
_DEFAULTS = {
    "model": "idgnn-plus",
    "layers": 6,
    "width": 16,
    "norm": "none",
    "activation": "sine",
    "pooling": "sum",
    "normalize": False,
    "walk_length": 10,
    "return_length": 10,
    "identity_length": 10,
    "cycle_length": 5,
}
_OWN = ("dataset", "protocol", "precision", "compare")
_USED = {*Architecture.model_fields, *_DEFAULTS, *_OWN, "encodings", "seed"}


class ExpressivenessConfig(Config):
    """docs/expressiveness.md explains each. Those that only steer `train` are refused."""

    dataset: Annotated[str, named(SETS, "expressiveness set")] = "brec"
    protocol: Annotated[str, named(("untrained", "brec"), "protocol")] = "untrained"
    precision: Annotated[str, named(("float64", "float32"), "precision")] = "float64"
    compare: bool = True

    @model_serializer(mode="wrap")
    def _used_only(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key in _USED}

    @property
    def label(self) -> str:
        """The model's name in a table, as in ``idgnn over gin + walks``."""
        over = f" over {self.backbone_name()}" if len(self.entry.backbones) > 1 else ""
        return " + ".join([self.model + over, *self.encodings])


def resolve(given: Mapping[str, Any]) -> ExpressivenessConfig:
    given = checked_keys(given, ExpressivenessConfig.model_fields)
    if unused := [key for key in given if key not in _USED]:
        raise ValueError(f"{unused[0]} has no effect on what a model tells apart: leave it out.")
    settings = parse(_DEFAULTS | given, ExpressivenessConfig)
    if settings.entry.kernel:
        raise ValueError(f"{settings.model} is an SVM, which embeds no graph: choose a network.")
    update = {"backbone": settings.backbone_name()}
    if settings.protocol == "brec":
        if settings.dataset != "brec":
            raise ValueError("BREC's protocol is for its own 400 pairs: use --dataset brec.")
        if settings.entry.anchors or "anchors" in settings.encodings:
            raise ValueError(
                "Anchors are drawn by node number, so relabelling changes the output: "
                "leave out --protocol, or choose a model without them."
            )
        if "precision" not in given:
            update["precision"] = "float32"  # as in the published figures
    return settings.model_copy(update=update)
