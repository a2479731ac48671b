"""The settings of an attack."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from gnnx.names import known_name
from gnnx.robust.attack.adaptive import SHORTLIST
from gnnx.robust.attack.greedy import DEGREE_THRESHOLD, PERTURBATIONS
from gnnx.settings import Seed, named

METHODS = ("nettack", "influence", "gradient", "random", "adaptive")
# The settings of `gnnx train` that say what the data is. They apply where there is no run.
DATA_SETTINGS = (
    *("split", "largest_component", "data_seed"),
    *("labels", "features", "metric", "split_file"),
)


def _listed(value: Any) -> list[str]:
    items = value.strip("[]").split(",") if isinstance(value, str) else np.ravel(value)
    return [str(item).strip() for item in items]


Nodes = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_listed)]


def _methods(value: Any) -> tuple[str, ...]:
    names = [known_name(name, METHODS, "method") for name in _listed(value) or [""]]
    return tuple(dict.fromkeys(names))


class AttackConfig(BaseModel):
    """The settings of an attack. docs/attacks.md explains each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    dataset: str | None = None
    victim: str | None = None
    data: dict[str, Any] = {}
    method: Annotated[tuple[str, ...], BeforeValidator(_methods)] = ("nettack",)
    mode: Annotated[str, named(("evasion", "poisoning"), "mode")] = "evasion"
    budget: int | None = Field(None, ge=0)
    targets: Nodes | None = None
    num_targets: int = Field(40, ge=1)
    perturb: Annotated[str, named(PERTURBATIONS, "perturbation")] | None = None
    degree_threshold: float | None = Field(DEGREE_THRESHOLD, gt=0)
    cooccurrence: bool = True
    influencers: Nodes | None = None
    num_influencers: int = Field(5, ge=1)
    random_influencers: bool = False
    shortlist: int = Field(SHORTLIST, ge=1)
    curve: bool = True
    seed: Seed = 0
    seeds: int | None = Field(None, ge=1)

    @field_validator(
        "budget", "targets", "perturb", "degree_threshold", "influencers", "seeds", mode="before"
    )
    @classmethod
    def _typed_none(cls, value: Any) -> Any:
        return None if str(value).lower() in ("none", "null") else value


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` under the names that an attack has, and refuse any other key."""
    known = [*(key for key in AttackConfig.model_fields if key != "data"), *DATA_SETTINGS]
    return {
        known_name(key.replace("-", "_"), known, "setting"): value
        for key, value in settings.items()
    }
