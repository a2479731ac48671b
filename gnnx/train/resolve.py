"""How the defaults, a recipe and the user's settings become the one `Config` of a run."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gnnx import store, world
from gnnx.data import Dataset, as_dataset, dataset_names
from gnnx.data.ogb_package import molecule_categories
from gnnx.files import PathLike
from gnnx.models.own import register_own
from gnnx.recipes import default_rules, read_recipe
from gnnx.train.config import PLACEMENT, C, Config, checked_keys, parse

_LARGE_NODES = 500_000


def resolve(
    recipe: PathLike | None,
    settings: dict[str, Any],
    out: Path | None = None,
    resume: bool = False,
    kind: type[C] = Config,  # type: ignore[assignment]
    group: str = "",
) -> tuple[C, Dataset]:
    """Load the data set, and make one set of the defaults, the recipe and `settings`."""
    from_recipe = checked_keys(read_recipe(recipe, group) if recipe else {}, kind)
    settings = checked_keys(settings, kind)
    if isinstance(grid := from_recipe.get("search"), dict):  # a given value is not searched over
        from_recipe["search"] = {key: grid[key] for key in grid if key not in settings}
    settings = from_recipe | settings
    if not isinstance(settings.get("model", ""), str):
        settings["model"] = register_own(settings["model"])
    if resume and out is None:
        raise ValueError("--resume needs to know the run: give its folder as --out.")
    if out and not resume:
        store.check_unused(out)
    started = None
    if out and resume and (out / store.RECIPE).exists():
        started = parse(read_recipe(out / store.RECIPE), kind)
        settings = started.model_dump() | settings

    source = settings.get("dataset", "")
    is_named = isinstance(source, str | os.PathLike)
    given = parse(settings if is_named else settings | {"dataset": "given"}, kind)
    world.device(given.device)  # a missing GPU is refused before any work
    dataset = dataset_of(given, None if is_named else source)
    # Whole paths, so that the run finds its data from any working directory.
    is_known = given.dataset.lower() in map(str.lower, dataset_names())
    found = {"dataset": given.dataset if is_known else _whole_path(given.dataset)}
    found = found if is_named else {"dataset": dataset.name}
    if given.split_file:
        found["split_file"] = _whole_path(given.split_file)
    given = given.model_copy(update=found)
    config = with_defaults(given, dataset, group)
    for key, value in started or ():
        if key not in PLACEMENT and getattr(config, key) != value:
            raise ValueError(
                f"The run in {out} has {key}={value}, not {getattr(config, key)}: resume it "
                "with its own settings, or choose another folder."
            )
    return config, dataset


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


def with_defaults(given: C, dataset: Dataset, group: str = "") -> C:
    """Fill in what `given` left unset, with the defaults for this data set, task and model."""
    unset = {key for key in ("task", "backbone") if getattr(given, key) is None}
    chosen = given.model_dump(exclude_unset=True, exclude=unset)
    about_data = {
        "dataset": dataset.name,
        "features": dataset.node_features is not None,
        "graphs": "one" if dataset.num_graphs == 1 else "many",
        "folds": bool(dataset.folds),
        "large": dataset.num_nodes > _LARGE_NODES,
        "molecules": getattr(dataset.node_features, "categories", None) == molecule_categories()[0],
        "model_named": "model" in chosen,
        "metric": dataset.metric,
    }
    defaults: dict[str, Any] = {"task": given.task or dataset.task}
    so_far = parse(defaults | chosen, type(given))
    for rule in default_rules(group):
        backbone = so_far.backbone or next(iter(so_far.entry.backbones), None)
        facts = dict(so_far, backbone=backbone, sampled=bool(so_far.fanout)) | about_data
        if all(_matches(facts[key], wanted) for key, wanted in rule["when"].items()):
            defaults |= read_recipe(rule["recipe"], group) if "recipe" in rule else rule["use"]
            so_far = parse(defaults | chosen, type(given))
    config, task = so_far, so_far.task
    if config.entry.graphs_only and task != "graph":
        raise ValueError(f"{config.model} scores whole graphs: choose another model for {task}s.")
    if config.entry.kernel and config.device != "cpu":
        raise ValueError(f"{config.model} is an SVM, which has no GPU form: use --device cpu.")
    folds = config.target_folds
    if folds and task != "link":
        raise ValueError(f"target_folds is for link tasks: leave it out of a {task} task.")
    if folds is None and task == "link" and config.uses_kernels:
        folds = 5
    # A value that the user gives is not searched over by default.
    search = {k: v for k, v in config.search.items() if "search" in chosen or k not in chosen}
    update = {"backbone": config.backbone_name(), "target_folds": folds, "search": search}
    return config.model_copy(update=update)


def _matches(fact: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return any(_matches(fact, each) for each in wanted)
    return fnmatchcase(str(fact).lower(), str(wanted).lower())
