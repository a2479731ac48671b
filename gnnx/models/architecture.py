"""The settings that shape a network."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from gnnx.models.entry import MODELS, Model
from gnnx.names import known_name
from gnnx.nn.basic import FUNCTIONS, NORMS
from gnnx.settings import Rate, Settings, named


class Architecture(Settings):
    """A model and its sizes. docs/models.md explains each setting."""

    model: Annotated[str, named(MODELS, "model")] = "gin"
    backbone: Annotated[str, BeforeValidator(lambda name: str(name).lower())] | None = None
    layers: int = Field(3, ge=1, le=256)
    width: int = Field(64, ge=1, le=16384)
    pre_layers: int = Field(0, ge=0, le=16)
    post_layers: int | None = Field(None, ge=0, le=16)
    dropout: Rate = 0.0
    input_dropout: Rate = 0.0
    norm: Annotated[str, named(NORMS, "norm")] = "batch"
    activation: Annotated[str, named(FUNCTIONS, "activation")] = "relu"
    skip: Annotated[str, named(("none", "add", "concat"), "skip")] = "none"
    jumping: Annotated[str, named(("none", "concat", "sum", "max"), "jumping")] = "none"
    virtual_node: bool = False
    pooling: Annotated[str, named(("mean", "sum"), "pooling")] = "mean"
    node_vectors: bool | None = None
    vector_rate: float = Field(1.0, gt=0)
    encoding_scale: float = Field(1.0, gt=0)

    # GraphSAGE and GAT
    aggregator: Annotated[str, named(("mean", "max", "lstm"), "aggregator")] = "mean"
    unit_length: bool = False
    heads: int = Field(4, ge=1, le=256)
    attention_dropout: Rate = 0.0
    # GraphSNN
    lam: float = Field(1.0, gt=0)
    normalize: bool = True
    # P-GNN
    anchor_copies: int = Field(1, ge=1, le=64)
    max_hops: int | None = Field(None, ge=1)
    learn_distance: bool = False
    # RWNN
    hidden_graphs: int = Field(16, ge=1, le=1024)
    hidden_nodes: int = Field(5, ge=2, le=256)
    walk_steps: int = Field(2, ge=0, le=16)
    normalize_walks: bool = False
    kernel_dropout: Rate = 0.0
    # DGCNN and DiffPool
    pooled_nodes: int = Field(30, ge=1, le=1024)

    @property
    def entry(self) -> Model:
        return MODELS[self.model]

    def backbone_name(self) -> str:
        backbones = list(self.entry.backbones) or [self.model]
        if len(backbones) == 1 and self.backbone not in (None, *backbones):
            choosers = [name for name, entry in MODELS.items() if len(entry.backbones) > 1]
            raise ValueError(
                f"{self.model} has a layer of its own: leave the backbone out, "
                f"or choose the model {' or '.join(choosers)}."
            )
        return known_name(self.backbone or backbones[0], backbones, "backbone")
