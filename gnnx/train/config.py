"""Every setting of a run, and how defaults, a recipe and overrides become one set of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from gnnx.data import Dataset
from gnnx.data.dataset import TaskName
from gnnx.models import Architecture
from gnnx.models.architecture import named
from gnnx.names import known_name
from gnnx.recipes import default_rules, read_recipe

ENCODINGS = ("walks", "returns", "cycles", "anchors")
Seed = Annotated[int, Field(ge=0, lt=2**31)]


def _encoding_names(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list | tuple) else str(value or "").strip("[]").split(",")
    chosen = {known_name(str(name), (*ENCODINGS, "none"), "encoding") for name in names if name}
    return tuple(name for name in ENCODINGS if name in chosen)


class Config(Architecture):
    """The settings of a run. docs/training.md explains each."""

    dataset: Annotated[str, BeforeValidator(str), Field(min_length=1)] = "rings"
    task: Annotated[TaskName, named(get_args(TaskName), "task")] | None = None
    data_seed: Seed = 0
    target_folds: int | None = Field(None, ge=0, le=100)

    encodings: Annotated[tuple[str, ...], BeforeValidator(_encoding_names)] = ()
    walk_length: int = Field(4, ge=1, le=64)
    return_length: int = Field(4, ge=1, le=64)
    identity_length: int = Field(4, ge=1, le=64)
    cycle_length: int = Field(4, ge=3, le=8)

    epochs: int = Field(100, ge=1)
    batch_size: int = Field(32, ge=1)
    lr: float = Field(0.001, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    schedule: Annotated[str, named(("constant", "cosine"), "schedule")] = "constant"
    clip: float | None = Field(None, gt=0)
    averaging: float = Field(0.0, ge=0, lt=1)
    eval_every: int = Field(1, ge=1)
    seed: Seed = 0
    seeds: int = Field(1, ge=1)
    device: Literal["cpu"] = "cpu"

    @field_validator("task", "backbone", "max_hops", "target_folds", "clip", mode="before")
    @classmethod
    def _typed_none(cls, value: Any) -> Any:
        return None if str(value).lower() in ("none", "null") else value

    @field_validator("device", mode="before")
    @classmethod
    def _cpu_only(cls, value: Any) -> str:
        if str(value).lower().startswith("cuda"):
            raise ValueError("This release trains on the CPU only: use --device cpu.")
        return known_name(str(value), ("cpu",), "device")

    @field_validator("target_folds")
    @classmethod
    def _leaves_messages(cls, value: int | None) -> int | None:
        if value == 1:
            raise ValueError("One target fold would hide every edge: use 0, or 2 or more.")
        return value

    @property
    def node_encodings(self) -> tuple[str, ...]:
        """The model's own encodings, then the chosen ones."""
        return (*self.entry.encodings, *self.encodings)

    @property
    def uses_kernels(self) -> bool:
        return bool(self.node_encodings) or self.entry.coefficients or self.entry.anchors


def checked_keys(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Return `settings` under the names that `Config` has, and refuse any other key."""
    return {
        known_name(str(key).replace("-", "_"), Config.model_fields, "setting"): value
        for key, value in settings.items()
    }


def parse(settings: Mapping[str, Any]) -> Config:
    """Check settings, which may be text, and say in one sentence what is wrong with them."""
    try:
        return Config(**checked_keys(settings))
    except ValidationError as errors:
        error = errors.errors()[0]
        if error["type"] == "value_error":
            raise error["ctx"]["error"] from None
        reason = error["msg"].replace("Input should", "it should")
        raise ValueError(f"Cannot set {error['loc'][0]} to {error['input']!r}: {reason}.") from None


def with_defaults(given: Config, dataset: Dataset) -> Config:
    """Fill in what `given` left unset, with the defaults for this data set, task and model."""
    task = given.task or dataset.task
    chosen = given.model_dump(exclude_unset=True, exclude={"task", "backbone"}) | {"task": task}
    if given.backbone:
        chosen["backbone"] = given.backbone
    defaults: dict[str, Any] = {}
    for rule in default_rules():
        so_far = parse(defaults | chosen)
        facts = {
            "dataset": dataset.name,
            "features": dataset.node_features is not None,
            "task": task,
            "model": so_far.model,
            "backbone": so_far.backbone or next(iter(so_far.entry.backbones)),
        }
        if all(_matches(facts[key], wanted) for key, wanted in rule["when"].items()):
            defaults |= read_recipe(rule["recipe"]) if "recipe" in rule else rule["use"]
    config = parse(defaults | chosen)
    folds = config.target_folds
    if folds and task != "link":
        raise ValueError(f"target_folds is for link tasks: leave it out of a {task} task.")
    if folds is None and task == "link" and config.uses_kernels:
        folds = 5
    return config.model_copy(update={"backbone": config.backbone_name(), "target_folds": folds})


def _matches(fact: Any, wanted: Any) -> bool:
    return fact in wanted if isinstance(wanted, list) else fact == wanted
