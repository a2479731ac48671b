"""A whole run, from settings to files."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gnnx.data import Dataset, load_dataset
from gnnx.data.links import as_link_dataset
from gnnx.models import Network
from gnnx.progress import console
from gnnx.recipes import read_recipe
from gnnx.train import store
from gnnx.train.config import Config, checked_keys, parse, with_defaults
from gnnx.train.encode import anchor_encoding
from gnnx.train.link_task import LinkTask
from gnnx.train.loop import fit
from gnnx.train.tasks import GraphTask, NodeTask, Task

TASKS: dict[str, type[Task]] = {"node": NodeTask, "link": LinkTask, "graph": GraphTask}
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, what result.json holds, and each seed's best network."""

    folder: Path
    result: dict[str, Any] = field(repr=False)
    networks: list[Network] = field(repr=False)

    def summary(self) -> str:
        result = self.result
        scores = [
            f"{part} {result['metric']} {result[part]['mean']:.4f}"
            + (f" +- {result[part]['std']:.4f}" if len(self.networks) > 1 else "")
            for part in ("test", "valid")
        ]
        headline = f"{result['model']} on {result['dataset']}: {', '.join(scores)}"
        notes = [f"Note: {note}" for note in result["notes"]]
        return "\n".join([headline, *notes, f"Wrote {self.folder}"])


def train(
    recipe: PathLike | None = None,
    *,
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> Run:
    """Do what ``gnnx train`` does.

    Parameters
    ----------
    recipe
        A YAML file of settings, or the name of a built-in recipe.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    show_progress
        Whether to report on stderr.
    **settings
        Any field of `Config`. These override the recipe, and that the defaults for the data set.
        `dataset` is a name, a path or a `Dataset`.
    """
    settings = checked_keys(read_recipe(recipe) if recipe else {}) | checked_keys(settings)
    dataset = settings.get("dataset")
    given = parse(
        settings | {"dataset": dataset.name} if isinstance(dataset, Dataset) else settings
    )
    wanted = None if out is None else Path(out).expanduser()
    if wanted:
        store.check_unused(wanted)
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(given.dataset)
    config = with_defaults(given, dataset)
    dataset = _for_task(dataset, config)

    with store.claim(wanted, config, dataset.name) as folder:
        if show_progress:
            console.print(f"{dataset}. Training {config.model} for its {config.task} task.")
        task = TASKS[dataset.task](dataset, config, show_progress)
        fits = []
        for seed in range(config.seed, config.seed + config.seeds):
            fits.append(fit(task, seed, show_progress))
            store.save_weights(folder, config, fits[-1])
        if "anchors" in config.encodings and dataset.task != "graph":
            store.save_anchor_sets(folder, anchor_encoding(config).anchor_sets(dataset.graph_sizes))
        result = store.save_result(folder, task, fits)
    return Run(folder, result, [each.network for each in fits])


def _for_task(dataset: Dataset, config: Config) -> Dataset:
    if config.task == dataset.task:
        return dataset
    if (dataset.task, config.task) == ("node", "link"):
        return as_link_dataset(dataset, config.data_seed)
    lack = "is many small graphs" if config.task == "link" else f"has no {config.task} labels"
    raise ValueError(
        f"{dataset.name} {lack}, so it has no {config.task} task: use --task {dataset.task}."
    )
