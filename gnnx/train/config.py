"""Every setting of a run."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, get_args

import yaml
from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from gnnx.data import Dataset
from gnnx.data.dataset import TaskName
from gnnx.models import Architecture
from gnnx.models.own import OWN_PREFIX
from gnnx.names import known_name
from gnnx.ops import PRECISIONS
from gnnx.settings import Seed, checked_keys, items, named, parse, texts
from gnnx.world import DEVICES

ENCODINGS = ("walks", "returns", "cycles", "anchors", "degree")
# Where and how a run executes. A resumed run may change these.
PLACEMENT = ("device", "capture")
# What is scored. Scores compare only where all of these agree.
SCORED_DATA = (
    *("dataset", "task", "labels", "metric", "largest_component"),
    *("split", "split_file", "split_each_seed", "data_seed"),
)
_NOT_SEARCHED = ("features", "model", "link_loss", "seed", "seeds", "search", *PLACEMENT)
_USED_BY = {
    ("heads", "attention_dropout"): {"gat"},
    ("aggregator", "unit_length"): {"sage"},
    ("lam", "normalize"): {"graphsnn"},
    ("learn_distance",): {"pgnn"},
    ("anchor_copies", "max_hops"): {"pgnn", "anchors"},
    ("hidden_graphs", "hidden_nodes", "walk_steps", "normalize_walks", "kernel_dropout"): {"rwnn"},
    ("pooled_nodes",): {"dgcnn", "diffpool"},
    ("pool_anchors",): {"anchors"},
    ("walk_length",): {"walks"},
    ("return_length",): {"returns"},
    ("cycle_length",): {"cycles"},
    ("identity_length",): {"identity"},
}
_MAX_COMBINATIONS = 10_000
_TARGET_FOLDS = 5
Share = Annotated[float, Field(gt=0, lt=1)]


def _encoding_names(value: Any) -> tuple[str, ...]:
    chosen = {known_name(str(name), (*ENCODINGS, "none"), "encoding") for name in items(value)}
    return tuple(name for name in ENCODINGS if name in chosen)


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


def check_same_data(grid: Mapping[str, Any], job: str) -> None:
    """Refuse a grid whose points would be scored on different data."""
    if varied := [key for key in grid if key in SCORED_DATA]:
        raise ValueError(
            f"A {job} cannot vary {varied[0]}, as scores on different data do not compare: "
            "train with each value, and set the runs side by side with `gnnx report`."
        )


class Config(Architecture):
    """The settings of a run. docs/training.md explains each."""

    # The folder under gnnx/recipes that has the recipes and defaults of this kind of run.
    recipe_group: ClassVar[str] = ""
    none_is_empty = ("features",)

    dataset: Annotated[str, BeforeValidator(str), Field(min_length=1)] = "rings"
    task: Annotated[TaskName, named(get_args(TaskName), "task")] | None = None
    labels: Annotated[tuple[str, ...], BeforeValidator(texts)] | None = None
    features: Annotated[tuple[str, ...], BeforeValidator(texts)] | None = None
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

    @field_validator("target_folds")
    @classmethod
    def _leaves_messages(cls, value: int | None) -> int | None:
        if value == 1:
            raise ValueError("One target fold would hide every edge: use 0, or 2 or more.")
        return value

    @field_validator("search")
    @classmethod
    def _searchable(cls, grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        grid = checked_keys(grid, cls.model_fields)
        check_same_data(grid, "search")
        if fixed := [key for key in grid if key in _NOT_SEARCHED]:
            raise ValueError(f"A search cannot vary {fixed[0]}: use `gnnx sweep` for that.")
        return grid

    @property
    def title(self) -> str:
        """What is trained, for messages and the name of a new folder."""
        return self.model

    @property
    def node_encodings(self) -> tuple[str, ...]:
        """The model's own encodings, then the chosen ones."""
        return (*self.entry.encodings, *self.encodings)

    @property
    def uses_kernels(self) -> bool:
        return bool(self.node_encodings) or self.entry.coefficients or self.entry.anchors

    def candidates(self) -> list[Self]:
        """The settings at each of the search's `combinations`, or without one these alone."""
        return [parse(self.model_dump() | each, type(self)) for each in combinations(self.search)]

    def unused(self) -> list[str]:
        """The settings that belong to other models or encodings, and so change nothing here."""
        if self.model.startswith(OWN_PREFIX):
            return []
        parts = {self.model, self.backbone, *self.node_encodings}
        return [key for keys, users in _USED_BY.items() if not parts & users for key in keys]

    def settled(self, dataset: Dataset) -> Self:
        """Fill in what follows from the rest, and refuse settings that cannot go together."""
        task = self.task
        if self.entry.graphs_only and task != "graph":
            raise ValueError(f"{self.model} scores whole graphs: choose another model for {task}s.")
        if self.entry.kernel and self.device != "cpu":
            raise ValueError(f"{self.model} is an SVM, which has no GPU form: use --device cpu.")
        for key, is_set, own_task in (
            ("target_folds", self.target_folds, "link"),
            ("link_loss", self.link_loss != "sampled", "link"),
            ("fanout", self.fanout, "node"),
        ):
            if is_set and task != own_task:
                raise ValueError(f"{key} is for {own_task} tasks: leave it out of a {task} task.")
        update: dict[str, Any] = {"backbone": self.backbone_name()}
        if self.target_folds is None and task == "link" and self.uses_kernels:
            update["target_folds"] = _TARGET_FOLDS
        return self.model_copy(update=update)
