"""A whole run, from settings to files."""

import shutil
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from gnnx import store, world
from gnnx.data import Dataset
from gnnx.files import PathLike
from gnnx.progress import console
from gnnx.train.config import Config
from gnnx.train.encode import anchor_encoding
from gnnx.train.protocol import evaluate
from gnnx.train.ranks import own_folder
from gnnx.train.resolve import resolve
from gnnx.train.results import Run, describe, load_run, save_anchor_sets, save_network
from gnnx.train.tasks import Task, for_task, make_task

C = TypeVar("C", bound=Config)


def train(
    recipe: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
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
    resume
        Finish the run in `out`, with the result of an unbroken one. If there is none, start it.
    show_progress
        Whether to report on stderr.
    **settings
        Any field of `Config`. These override the recipe, and that the defaults for the data set.
        `dataset` is whatever `gnnx.data.as_dataset` takes. `model` is a name, or your own: a layer
        to be stacked, a `WholeModel`, or a module whose weights every seed starts from.
    """
    wanted = None if out is None else Path(out).expanduser()
    with world.joined(), own_folder(wanted, resume) as folder:
        config, dataset = resolve(recipe, settings, folder, resume, Config)
        if folder and resume and (folder / store.RESULT).exists():
            run = load_run(folder)
        else:
            show = show_progress and not world.rank()
            run = execute(dataset, config, _make_task, folder, resume, show)
        return replace(run, folder=world.gathered(run.folder)[0])


def execute(
    dataset: Dataset,
    config: C,
    make: Callable[[Dataset, C, bool], Task],
    out: Path | None = None,
    resume: bool = False,
    show_progress: bool = True,
    finish: Callable[[Path, Task, list[Any]], dict[str, Any] | None] | None = None,
) -> Run:
    """Train on the task that ``make(dataset, config, show_progress)`` gives, and write the run.

    ``finish(folder, task, fits)`` may write more files, and return more keys for result.json.
    """
    with store.claim(out, config, f"{dataset.name}-{config.model}", resume) as folder:
        if show_progress:
            console.print(f"{dataset}. Training {config.model} for its {config.task} task.")
        checkpoints = _checkpoints_of(folder, dataset)
        fits, notes, baselines = [], [], {}
        for task, fit in evaluate(
            dataset,
            config,
            lambda data, settings: make(data, settings, show_progress),  # type: ignore[arg-type]
            checkpoints,
            show_progress,
        ):
            save_network(folder, fit)
            fits.append(fit)
            notes += task.notes
            if (split := (fit.fold, task.config.data_seed)) not in baselines:
                baselines[split] = task.baselines()
        if "anchors" in config.encodings and task.dataset.num_graphs == 1:
            sets = anchor_encoding(task.config).anchor_sets(task.dataset.graph_sizes)
            save_anchor_sets(folder, sets)
        facts = describe(task.dataset, config, fits, [*baselines.values()], notes)
        result = store.write_result(folder, facts | ((finish and finish(folder, task, fits)) or {}))
        shutil.rmtree(checkpoints)
    return Run(folder, result, [fit.network for fit in fits if fit.network is not None], config)


def _make_task(dataset: Dataset, config: Config, show_progress: bool) -> Task:
    return make_task(for_task(dataset, config), config, show_progress)


def _checkpoints_of(folder: Path, dataset: Dataset) -> Path:
    """The folder of checkpoints, which an empty file ties to the data that they were made on."""
    checkpoints = folder / store.CHECKPOINTS
    if checkpoints.exists() and not any(checkpoints.glob("data-*")) and any(checkpoints.iterdir()):
        raise FileExistsError(f"{checkpoints} holds other files: choose another folder.")
    checkpoints.mkdir(exist_ok=True)
    arrays = [dataset.src, dataset.graph_sizes, dataset.labels, *dataset.split.values()]
    for features in filter(None, (dataset.node_features, dataset.edge_features)):
        values = features.values
        arrays += [values.indices, values.data] if sparse.issparse(values) else [values]
    digest = 0
    for array in arrays:
        digest = digest if array is None else zlib.crc32(np.ascontiguousarray(array).data, digest)
    mark = checkpoints / f"data-{digest:08x}"
    if not mark.exists() and any(checkpoints.glob("*.safetensors")):
        raise ValueError(
            f"{dataset.name} has changed since the run in {folder} began: restore it, or train "
            "into another folder."
        )
    mark.touch()
    return checkpoints
