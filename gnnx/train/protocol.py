"""Which networks a run trains: each seed, in each fold, with the settings that validate best."""

import copy
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from gnnx.data.dataset import Split
from gnnx.scores import merit
from gnnx.train.config import Config, combinations
from gnnx.train.loop import Fit, fit, score
from gnnx.train.tasks import Task


def fit_name(seed: int, fold: int | None) -> str:
    return f"seed-{seed}" if fold is None else f"fold-{fold}-seed-{seed}"


def evaluate(
    config: Config,
    make_task: Callable[[Config, bool], Task],
    checkpoints: Path,
    show_progress: bool,
) -> Iterator[tuple[Task, Fit]]:
    """Yield each fit that counts.

    Each split has a search of its own, since one's validation data is another's test data. Only
    the winner of a search is ever scored on test data.
    """
    choices, candidates = combinations(config.search), config.candidates()

    @functools.lru_cache(1)  # folds share a task, and a search holds only its best and its latest
    def task_of(candidate: int, data_seed: int) -> Task:
        settings = candidates[candidate].model_copy(update={"data_seed": data_seed})
        return make_task(settings, show_progress)

    def train(task: Task, candidate: int, seed: int, fold: int | None) -> Fit:
        if config.entry.kernel:
            from gnnx.train.svm import fit_svm  # scikit-learn is slow to import

            return fit_svm(task, seed)
        name = fit_name(seed, fold) + (f"-trial-{candidate}" if config.search else "")
        checkpoint = checkpoints / f"{name}.safetensors"
        return fit(task, seed, show_progress, checkpoint=checkpoint, test=False)

    def trials(seed: int, fold: int | None) -> Iterator[tuple[int, Task, Fit]]:
        shift = seed - config.seed if config.split_each_seed else 0
        for candidate in range(len(candidates)):
            task = task_of(candidate, config.data_seed + shift)
            task = task if fold is None else _in_fold(task, task.dataset.folds[fold])
            yield candidate, task, train(task, candidate, seed, fold)

    first = task_of(0, config.data_seed).dataset
    for fold in [*range(len(first.folds))] or [None]:
        for seed in range(config.seed, config.seed + config.seeds):
            if seed == config.seed or config.split_each_seed:
                winner, task, each = max(
                    trials(seed, fold), key=lambda trial: merit(first.metric, trial[2].valid)
                )
            else:
                each = train(task, winner, seed, fold)
            if (network := each.network) is not None:
                each = replace(each, test=score(task, network, "test"))
                network.cpu()  # as it would be read from the run's folder
            yield task, replace(each, fold=fold, chosen=choices[winner] | each.chosen)


def _in_fold(task: Task, split: Split) -> Task:
    """The same graphs and encodings under another split."""
    task = copy.copy(task)
    task.dataset = replace(task.dataset, split=split)
    task.notes = list(task.dataset.notes)
    task.check_data()
    task.prepare(False)
    return task
