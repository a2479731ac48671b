"""Every setting of a run, and how defaults, a recipe and overrides become one set of them."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from gnnx.data.dataset import TaskName
from gnnx.models import Architecture
from gnnx.models.architecture import named
from gnnx.names import known_name
from gnnx.ops import PRECISIONS
from gnnx.world import DEVICES

ENCODINGS = ("walks", "returns", "cycles", "anchors", "degree")
# Where and how a run executes. A resumed run may change these.
PLACEMENT = ("device", "capture")
_MAX_COMBINATIONS = 10_000
# What a search cannot vary, as its candidates must be scored on the same data.
_NOT_SEARCHED = (
    *("dataset", "task", "data_seed", "split", "largest_component", "split_each_seed"),
    *(
        "labels",
        "features",
        "metric",
        "split_file",
        "model",
        "seed",
        "seeds",
        "search",
        "link_loss",
    ),
    *PLACEMENT,
)
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(gt=0, lt=1)]


def items(value: Any) -> list[Any]:
    """A list, or one typed as ``a,b`` or, where commas part alternatives, as ``a+b``."""
    if isinstance(value, list | tuple):
        return list(value)
    return [item for item in re.split(r"[][(),/+\s]", str(value or "")) if item]


def _encoding_names(value: Any) -> tuple[str, ...]:
    chosen = {known_name(str(name), (*ENCODINGS, "none"), "encoding") for name in items(value)}
    return tuple(name for name in ENCODINGS if name in chosen)


def _column_names(value: Any) -> list[str]:
    names = value if isinstance(value, list | tuple) else str(value).split(",")
    return [str(name).strip() for name in names if str(value).lower() != "none"]


def _shares(value: Any) -> list[float]:
    try:
        shares = [float(part) for part in items(value)]
    except ValueError:
        shares = []
    if math.isclose(sum(shares), 100):
        shares = [share / 100 for share in shares]
    if len(shares) != 3 or not math.isclose(sum(shares), 1):
        raise ValueError(
            f"Cannot set split to {value!r}: give three shares that sum to 1, as in 0.8/0.1/0.1."
        )
    return shares


def _grid(value: Any) -> Any:
    try:
        grid = yaml.safe_load(value) if isinstance(value, str) else value
    except yaml.YAMLError:
        grid = value
    if not isinstance(grid or {}, dict):
        raise ValueError(f"Cannot set search to {value!r}: write it as '{{width: [32, 64]}}'.")
    return {
        key: list(values) if isinstance(values, list | tuple) else [values]
        for key, values in (grid or {}).items()
    }


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every choice of one value for each key."""
    count = math.prod(map(len, grid.values()))
    if not 0 < count <= _MAX_COMBINATIONS:
        raise ValueError(f"That grid has {count:,} points: give 1 to {_MAX_COMBINATIONS:,}.")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


class Config(Architecture):
    """The settings of a run. docs/training.md explains each."""

    dataset: Annotated[str, BeforeValidator(str), Field(min_length=1)] = "rings"
    task: Annotated[TaskName, named(get_args(TaskName), "task")] | None = None
    labels: Annotated[tuple[str, ...], BeforeValidator(_column_names)] | None = None
    features: Annotated[tuple[str, ...], BeforeValidator(_column_names)] | None = None
    metric: Annotated[str, named(("acc", "rocauc", "ap", "rmse"), "metric")] | None = None
    split_file: Annotated[str, BeforeValidator(str)] | None = None
    data_seed: Seed = 0
    split: Annotated[tuple[Share, Share, Share], BeforeValidator(_shares)] | None = None
    largest_component: bool = False
    split_each_seed: bool = False
    fanout: Annotated[tuple[PositiveInt, ...], BeforeValidator(items)] | None = None
    target_folds: int | None = Field(None, ge=0, le=100)
    link_loss: Annotated[str, named(("sampled", "squared"), "link loss")] = "sampled"

    encodings: Annotated[tuple[str, ...], BeforeValidator(_encoding_names)] = ()
    pool_anchors: bool = False
    walk_length: int = Field(4, ge=1, le=64)
    return_length: int = Field(4, ge=1, le=64)
    identity_length: int = Field(4, ge=1, le=64)
    cycle_length: int = Field(4, ge=3, le=8)

    epochs: int = Field(100, ge=1)
    batch_size: int = Field(32, ge=1)
    lr: float = Field(0.001, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    schedule: Annotated[str, named(("constant", "cosine", "step"), "schedule")] = "constant"
    halve_every: int = Field(50, ge=1)
    warmup_epochs: float = Field(0.0, ge=0)
    patience: int | None = Field(None, ge=1)
    clip: float | None = Field(None, gt=0)
    averaging: float = Field(0.0, ge=0, lt=1)
    eval_every: int = Field(1, ge=1)
    seed: Seed = 0
    seeds: int = Field(1, ge=1)
    search: Annotated[dict[str, list[Any]], BeforeValidator(_grid)] = Field({})
    precision: Annotated[str, named(PRECISIONS, "precision")] = "float32"
    tensorboard: bool = False
    device: Annotated[str, named(DEVICES, "device")] = "cpu"
    capture: bool = True

    @field_validator("*", mode="before")
    @classmethod
    def _typed_none(cls, value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        is_optional = cls.model_fields[name].default is None and name != "features"
        return None if is_optional and str(value).lower() in ("none", "null") else value

    @field_validator("target_folds")
    @classmethod
    def _leaves_messages(cls, value: int | None) -> int | None:
        if value == 1:
            raise ValueError("One target fold would hide every edge: use 0, or 2 or more.")
        return value

    @field_validator("search")
    @classmethod
    def _searchable(cls, grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        grid = checked_keys(grid, cls)
        if fixed := [key for key in grid if key in _NOT_SEARCHED]:
            raise ValueError(f"A search cannot vary {fixed[0]}: use `gnnx sweep` for that.")
        return grid

    @property
    def node_encodings(self) -> tuple[str, ...]:
        """The model's own encodings, then the chosen ones."""
        return (*self.entry.encodings, *self.encodings)

    @property
    def uses_kernels(self) -> bool:
        return bool(self.node_encodings) or self.entry.coefficients or self.entry.anchors


C = TypeVar("C", bound=Config)


def checked_keys(settings: Mapping[Any, Any], kind: type[BaseModel] = Config) -> dict[str, Any]:
    """Return `settings` under the names that `kind` has, and refuse any other key."""
    return {
        known_name(str(key).replace("-", "_"), kind.model_fields, "setting"): value
        for key, value in settings.items()
    }


def parse(settings: Mapping[str, Any], kind: Any = Config) -> Any:
    """Check settings, which may be text, and say in one sentence what is wrong with them."""
    try:
        return kind(**checked_keys(settings, kind))
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"] == "value_error":
            raise error["ctx"]["error"] from None
        reason = error["msg"].replace("Input should", "it should")
        raise ValueError(f"Cannot set {error['loc'][0]} to {error['input']!r}: {reason}.") from None
