"""Which networks a run trains: each seed, in each fold, with the settings that validate best."""

import copy
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from gnnx.data import Dataset
from gnnx.data.dataset import Split
from gnnx.data.metrics import is_better
from gnnx.train.config import Config, combinations, parse
from gnnx.train.loop import Fit, fit, score
from gnnx.train.tasks import Task

MakeTask = Callable[[Dataset, Config], Task]


def fit_name(seed: int, fold: int | None) -> str:
    return f"seed-{seed}" if fold is None else f"fold-{fold}-seed-{seed}"


def evaluate(
    dataset: Dataset, config: Config, make_task: MakeTask, checkpoints: Path, show_progress: bool
) -> Iterator[tuple[Task, Fit]]:
    """Yield each fit that counts. Only the winner of a search is ever scored on test data."""
    choices = combinations(config.search)
    candidates = [parse(config.model_dump() | choice, type(config)) for choice in choices]

    @functools.lru_cache(len(candidates))
    def task_of(candidate: int, shift: int) -> Task:
        settings = candidates[candidate]
        moved = settings.model_copy(update={"data_seed": settings.data_seed + shift})
        return make_task(dataset, moved)

    def train(candidate: int, seed: int, fold: int | None) -> tuple[Task, Fit]:
        task = task_of(candidate, seed - config.seed if config.split_each_seed else 0)
        task = task if fold is None else _in_fold(task, task.dataset.folds[fold])
        if config.entry.kernel:
            from gnnx.train.svm import fit_svm  # scikit-learn is slow to import

            return task, fit_svm(task, seed)
        name = fit_name(seed, fold) + (f"-trial-{candidate}" if config.search else "")
        checkpoint = checkpoints / f"{name}.safetensors"
        return task, fit(task, seed, show_progress, checkpoint=checkpoint, test=False)

    first = task_of(0, 0).dataset
    for fold in [*range(len(first.folds))] or [None]:
        winner, (task, best) = 0, train(0, config.seed, fold)
        for candidate in range(1, len(candidates)):
            other_task, other = train(candidate, config.seed, fold)
            if is_better(first.metric, other.valid, best.valid):
                winner, task, best = candidate, other_task, other
        for seed in range(config.seed, config.seed + config.seeds):
            task, each = (task, best) if seed == config.seed else train(winner, seed, fold)
            test = each.test if each.network is None else score(task, each.network, "test")
            if each.network is not None:
                each.network.cpu()  # as it would be read from the run's folder
            yield task, replace(each, test=test, fold=fold, chosen=choices[winner] | each.chosen)


def _in_fold(task: Task, split: Split) -> Task:
    """The same graphs and encodings under another split."""
    task = copy.copy(task)
    task.dataset = replace(task.dataset, split=split)
    task.notes = list(task.dataset.notes)
    task.check_data()
    task.prepare(False)
    return task
