"""The settings of an attack."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from gnnx.names import known_name
from gnnx.robust.attack.adaptive import SHORTLIST
from gnnx.robust.attack.greedy import DEGREE_THRESHOLD, PERTURBATIONS
from gnnx.settings import Seed, Settings, items, named, texts

METHODS = ("nettack", "influence", "gradient", "random", "adaptive")
# The settings of `gnnx train` that say what the data is. They apply where there is no run.
DATA_SETTINGS = (
    *("split", "largest_component", "data_seed"),
    *("labels", "features", "metric", "split_file"),
)


def _node_ids(value: Any) -> list[str]:
    return texts(value.strip("[]") if isinstance(value, str) else np.ravel(value))


def _methods(value: Any) -> tuple[str, ...]:
    names = [known_name(name, METHODS, "method") for name in items(value) or [""]]
    return tuple(dict.fromkeys(names))


Nodes = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_node_ids)]


class AttackConfig(Settings):
    """The settings of an attack. docs/attacks.md explains each."""

    # These three only record where the victim came from, and `attack` fills them in.
    dataset: str | None = None
    victim: str | None = None
    data: dict[str, Any] = Field({})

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


SETTINGS = (*(key for key in AttackConfig.model_fields if key != "data"), *DATA_SETTINGS)
