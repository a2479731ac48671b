"""A whole run, from settings to files."""

import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from gnnx import store, world
from gnnx.data import Dataset
from gnnx.files import PathLike
from gnnx.models import BaseNetwork, Problem, build_network
from gnnx.progress import console
from gnnx.train.config import Config
from gnnx.train.loop import Fit
from gnnx.train.protocol import evaluate
from gnnx.train.ranks import own_folder
from gnnx.train.resolve import resolve
from gnnx.train.results import ANCHOR_FILES, Run, checksum_of, describe, load_run, save_fits
from gnnx.train.tasks import Task, for_task, make_task


def _task_of(dataset: Dataset, config: Config, show_progress: bool) -> Task:
    return make_task(for_task(dataset, config), config, show_progress)


@dataclass(frozen=True)
class Procedure:
    """What sets one command that trains apart from another. The defaults are ``gnnx train``.

    Attributes
    ----------
    kind
        The class of its settings.
    make_task
        Makes a task from ``(dataset, config, show_progress)``, with the data set as it is stored.
    build
        Makes an untrained network from ``(config, problem)``.
    finish
        Given ``(folder, task, fits)``, writes more files and returns more keys for result.json.
    writes
        The patterns of those files.
    """

    command: str = "train"
    kind: type[Config] = Config
    make_task: Callable[[Dataset, Any, bool], Task] = _task_of
    build: Callable[[Any, Problem], BaseNetwork] = build_network
    finish: Callable[[Path, Task, list[Fit]], dict[str, Any]] | None = None
    writes: tuple[str, ...] = ()


def train(
    recipe: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    show_progress: bool = True,
    **settings: Any,
) -> Run:
    """Train a model, select it on validation data and write the run, as ``gnnx train`` does.

    Parameters
    ----------
    recipe
        A YAML file of settings, or the name of a built-in recipe.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    resume
        Finish the run in `out`, with the result of an unbroken one. If there is none, start the
        one that `recipe` or `dataset` gives.
    show_progress
        Whether to report on stderr.
    **settings
        Any field of `Config`. These override the recipe, and that the defaults for the data set.
        `dataset` is whatever `gnnx.data.as_dataset` takes. `model` is a name, or your own: a layer
        to be stacked, a `WholeModel`, or a module whose weights every seed starts from.

    Returns
    -------
    Run
        Its scores are in ``result``, and its best networks in ``networks``.
    """
    with world.joined(), own_folder(out, resume) as folder:
        show = show_progress and not world.rank()
        run = execute(Procedure(), recipe, settings, folder, resume, show)
        return replace(run, folder=world.gathered(run.folder)[0])


def execute(
    procedure: Procedure,
    recipe: PathLike | None,
    settings: dict[str, Any],
    out: PathLike | None,
    resume: bool,
    show_progress: bool,
) -> Run:
    """Resolve the settings, train what is not yet trained, and write the run."""
    writes = (*ANCHOR_FILES, *procedure.writes)
    resumed = None
    if not resume:
        store.check_unused(out, writes)  # before the data is read
    elif out is None:
        raise ValueError("--resume needs to know the run: give its folder as --out.")
    else:
        resumed = Path(out).expanduser()
        if not (recipe or "dataset" in settings or (resumed / store.RECIPE).exists()):
            raise FileNotFoundError(
                f"{resumed} holds no run to resume: check the path, or add --dataset to start one."
            )
    config, dataset = resolve(recipe, settings, procedure.kind, resumed)
    if resumed and (resumed / store.RESULT).exists():
        run = load_run(resumed, kind=procedure.kind, build=procedure.build)
        if not run.was_trained_on(dataset):
            raise _changed(dataset, resumed)
        return replace(run, dataset=dataset)

    checksum = checksum_of(dataset)
    with store.claim(out, config, f"{dataset.name}-{config.title}", resume, writes) as folder:
        if show_progress:
            console.print(f"{dataset}. Model: {config.title}. Task: {config.task}.")
            if unused := [key for key in config.unused() if key in settings]:
                console.print(f"Note: with this model, setting {', '.join(unused)} does nothing.")
        checkpoints = _checkpoints_of(folder, dataset, checksum)
        make = partial(procedure.make_task, dataset)
        fits, notes, baselines = [], [], {}
        try:
            for task, fit in evaluate(config, make, checkpoints, show_progress):
                fits.append(fit)
                notes += task.notes
                if (split := (fit.fold, task.config.data_seed)) not in baselines:
                    baselines[split] = task.baselines()
        except KeyboardInterrupt:
            if show_progress and any(checkpoints.glob("*.safetensors")):
                again = f"gnnx {procedure.command} --out {shlex.quote(str(folder))} --resume"
                console.print(f"Stopped. To finish the run: {again}")
            elif show_progress:
                console.print("Stopped before the first checkpoint, so nothing was kept.")
            raise
        save_fits(folder, fits, task.dataset)
        facts = describe(task.dataset, config, fits, [*baselines.values()], notes)
        facts |= procedure.finish(folder, task, fits) if procedure.finish else {}
        result = store.write_result(folder, facts | {"checksum": checksum})
        shutil.rmtree(checkpoints)
    networks = [fit.network for fit in fits if fit.network is not None]
    return Run(folder, result, networks, config, dataset)


def _checkpoints_of(folder: Path, dataset: Dataset, checksum: str) -> Path:
    """The folder of checkpoints, which an empty file ties to the data that they were made on."""
    checkpoints = folder / store.CHECKPOINTS
    if checkpoints.exists() and not any(checkpoints.glob("data-*")) and any(checkpoints.iterdir()):
        raise FileExistsError(f"{checkpoints} holds other files: choose another folder.")
    checkpoints.mkdir(exist_ok=True)
    mark = checkpoints / f"data-{checksum}"
    if not mark.exists() and any(checkpoints.glob("*.safetensors")):
        raise _changed(dataset, folder)
    mark.touch()
    return checkpoints


def _changed(dataset: Dataset, folder: Path) -> ValueError:
    return ValueError(
        f"{dataset.name} has changed since the run in {folder} began: restore it, or train into "
        "another folder."
    )
