"""The settings that shape a network."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gnnx.models.catalog import MODELS, Model
from gnnx.names import known_name

Rate = Annotated[float, Field(ge=0, lt=1)]


def named(known: Any, kind: str) -> BeforeValidator:
    """Take one of the `known` names in any letter case."""
    return BeforeValidator(lambda name: known_name(str(name), known, kind))


class Architecture(BaseModel):
    """A model and its sizes. docs/training.md explains each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: Annotated[str, named(MODELS, "model")] = "gin"
    backbone: Annotated[str, BeforeValidator(lambda name: str(name).lower())] | None = None
    layers: int = Field(3, ge=1, le=256)
    width: int = Field(64, ge=1, le=16384)
    dropout: Rate = 0.0
    input_dropout: Rate = 0.0
    batch_norm: bool = True
    residual: bool = False
    virtual_node: bool = False
    pooling: Annotated[Literal["mean", "sum"], named(("mean", "sum"), "pooling")] = "mean"
    encoding_scale: float = Field(1.0, gt=0)
    lam: float = Field(1.0, gt=0)
    normalize: bool = True
    anchor_copies: int = Field(1, ge=1, le=64)
    max_hops: int | None = Field(None, ge=1)

    @property
    def entry(self) -> Model:
        return MODELS[self.model]

    def backbone_name(self) -> str:
        backbones = list(self.entry.backbones)
        if len(backbones) == 1 and self.backbone not in (None, *backbones):
            choosers = [name for name, entry in MODELS.items() if len(entry.backbones) > 1]
            raise ValueError(
                f"{self.model} has a layer of its own: leave the backbone out, "
                f"or choose the model {' or '.join(choosers)}."
            )
        return known_name(self.backbone or backbones[0], backbones, "backbone")
