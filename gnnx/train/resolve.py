"""How the defaults, a recipe and the user's settings become the one `Config` of a run."""

import os
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gnnx import store, world
from gnnx.data import Dataset, Features, as_dataset, dataset_names
from gnnx.data.ogb_package import molecule_categories
from gnnx.files import PathLike
from gnnx.models import MODELS
from gnnx.models.own import register_own
from gnnx.recipes import default_rules, read_recipe, recipe_names
from gnnx.settings import checked_keys, parse
from gnnx.train.config import ENCODINGS, PLACEMENT, Config

C = TypeVar("C", bound=Config)
_LARGE_NODES = 500_000
# Each step of a link task runs the whole graph, so an epoch's cost is its edges times its steps.
_MOST_LINK_STEPS = 50


def resolve(
    recipe: PathLike | None,
    settings: dict[str, Any],
    kind: type[C] = Config,  # type: ignore[assignment]
    resumed: Path | None = None,
) -> tuple[C, Dataset]:
    """Load the data set, and make one set of the defaults, the recipe and `settings`.

    The run in the folder `resumed`, if there is one, keeps its own settings and refuses others.
    """
    if recipe is not None and _is_data(recipe):
        raise ValueError(
            "The first argument is a recipe, a YAML file of settings: give data as "
            + (f"--dataset {recipe}." if isinstance(recipe, str) else "dataset=.")
        )
    from_recipe = read_recipe(recipe, kind.recipe_group) if recipe else {}
    chosen = _overridden(
        *(checked_keys(each, kind.model_fields) for each in (from_recipe, settings))
    )
    if not isinstance(chosen.get("model", ""), str):
        chosen["model"] = register_own(chosen["model"])
    started = {}
    if resumed and (resumed / store.RECIPE).exists():
        started = parse(read_recipe(resumed / store.RECIPE), kind).model_dump()
    given, dataset = _with_data(started | chosen, kind)
    config = with_defaults(given, dataset)
    for key, value in started.items():
        if key not in PLACEMENT and getattr(config, key) != value:
            raise ValueError(
                f"The run in {resumed} has {key}={value}, not {getattr(config, key)}: resume it "
                "with its own settings, or choose another folder."
            )
    return config, dataset


def known_names() -> dict[str, list[str]]:
    """What ``gnnx list`` prints: the names that `train` takes, by their kind."""
    return {
        "datasets": [*dataset_names()],
        "models": [*MODELS],
        "encodings": [*ENCODINGS],
        "recipes": recipe_names(),
        "settings": sorted(Config.model_fields),
    }


def _is_data(recipe: Any) -> bool:
    if not isinstance(recipe, str | os.PathLike):
        return True
    is_file_of_data = Path(recipe).suffix.lower() in (".csv", ".tsv", ".npz", ".gz")
    return is_file_of_data or _is_named_set(str(recipe))


def _is_named_set(name: str) -> bool:
    return name.lower() in map(str.lower, dataset_names())


def _with_data(chosen: dict[str, Any], kind: type[C]) -> tuple[C, Dataset]:
    """Check the settings, then load their data. Paths become whole, to hold in any folder."""
    source = chosen.get("dataset", "")
    in_memory = not isinstance(source, str | os.PathLike)
    given = parse(chosen | {"dataset": "in memory"} if in_memory else chosen, kind)
    world.device(given.device)  # a missing GPU is refused before any work
    dataset = dataset_of(given, source if in_memory else None)
    found = {}
    if in_memory:  # marked, so that `predict` never reads a stored set of the same name for it
        dataset = replace(dataset, schema=dataset.schema | {"in_python": True})
        found["dataset"] = dataset.name
    elif not _is_named_set(given.dataset):
        found["dataset"] = _whole_path(given.dataset)
    if given.split_file:
        found["split_file"] = _whole_path(given.split_file)
    return given.model_copy(update=found), dataset


def dataset_of(config: Config, source: Any = None) -> Dataset:
    """The data set that `config` names, or else `source`, read as `config` says."""
    return as_dataset(
        config.dataset if source is None else source,
        labels=config.labels,
        features=config.features,
        metric=config.metric,
        task=config.task,
        split_file=config.split_file,
    )


def _whole_path(text: str) -> str:
    path = Path(text).expanduser()
    return str(path.resolve()) if path.exists() else text


def with_defaults(given: C, dataset: Dataset) -> C:
    """Fill in what `given` left unset, with the defaults for this data set, task and model."""
    unset = {key for key in ("task", "backbone") if getattr(given, key) is None}
    chosen = given.model_dump(exclude_unset=True, exclude=unset)
    about_data = {
        "dataset": dataset.name,
        "features": dataset.node_features is not None,
        "constant": _is_constant(dataset.node_features),
        "graphs": "one" if dataset.num_graphs == 1 else "many",
        "folds": bool(dataset.folds),
        "large": dataset.num_nodes > _LARGE_NODES,
        "molecules": getattr(dataset.node_features, "categories", None) == molecule_categories()[0],
        "model_named": "model" in chosen,
        "metric": dataset.metric,
    }
    defaults: dict[str, Any] = {"task": given.task or dataset.task}
    group, config = given.recipe_group, parse(defaults | chosen, type(given))
    for rule in default_rules(group):
        backbone = config.backbone or next(iter(config.entry.backbones), None)
        facts = dict(config, backbone=backbone, sampled=bool(config.fanout)) | about_data
        if all(_matches(facts[key], wanted) for key, wanted in rule["when"].items()):
            defaults |= read_recipe(rule["recipe"], group) if "recipe" in rule else rule["use"]
            config = parse(_overridden(defaults, chosen), type(given))
    if config.task == "link" and dataset.num_graphs == 1 and "batch_size" not in chosen:
        batch_size = max(config.batch_size, -(-dataset.num_edges // _MOST_LINK_STEPS))
        config = config.model_copy(update={"batch_size": batch_size})
    return config.settled(dataset)


def _is_constant(features: Features | None) -> bool:
    if features is None or not isinstance(values := features.values, np.ndarray):
        return False
    return all((rows == values[:1]).all() for rows in (values[:1000], values))


def _overridden(base: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """`settings` over `base`, whose search no longer varies what they give."""
    if isinstance(grid := base.get("search"), dict):
        base = base | {"search": {key: grid[key] for key in grid if key not in settings}}
    return base | settings


def _matches(fact: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return any(_matches(fact, each) for each in wanted)
    return fnmatchcase(str(fact).lower(), str(wanted).lower())
