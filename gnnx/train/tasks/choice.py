"""From a data set as it is stored to the one that a run's task sees."""

from gnnx.data import Dataset
from gnnx.data.links import LINK_SHARES, as_link_dataset, as_pair_dataset
from gnnx.data.splits import SHARES, largest_component, resplit
from gnnx.train.config import Config
from gnnx.train.tasks.base import Task
from gnnx.train.tasks.graph import GraphTask
from gnnx.train.tasks.link import LinkTask
from gnnx.train.tasks.node import NodeTask
from gnnx.train.tasks.pair import PairTask
from gnnx.train.tasks.sampled import SampledTask
from gnnx.train.tasks.squared import SquaredLinkTask

TASKS: dict[str, type[Task]] = {
    "node": NodeTask,
    "link": LinkTask,
    "pair": PairTask,
    "graph": GraphTask,
}


def make_task(dataset: Dataset, config: Config, show_progress: bool = False) -> Task:
    """The task for a data set that `for_task` has returned."""
    if config.link_loss == "squared":
        return SquaredLinkTask(dataset, config, show_progress)
    kind = SampledTask if config.fanout else TASKS[dataset.task]
    return kind(dataset, config, show_progress)


def for_task(dataset: Dataset, config: Config) -> Dataset:
    """Apply the settings `largest_component`, `task` and `split`, drawing from `data_seed`."""
    task, shares, seed = config.task or dataset.task, config.split, config.data_seed
    if config.split_file and (shares or task != dataset.task):
        raise ValueError(
            f"split_file splits the {dataset.task} labels of {dataset.name}, and this run draws a "
            "split of its own: leave out either split_file, or split and task."
        )
    if config.largest_component:
        dataset = largest_component(dataset)
    if task == "link" and not dataset.held_out:
        return as_link_dataset(dataset, seed, shares or LINK_SHARES)
    if task == "pair" and dataset.task != "pair":
        return as_pair_dataset(dataset, seed, shares or SHARES)
    if task != dataset.task:
        raise ValueError(
            f"{dataset.name} has no {task} labels, so it has no {task} task: "
            f"use --task {dataset.task}."
        )
    if task == "link":
        if shares:
            raise ValueError(f"{dataset.name} comes with its edges split: leave split out.")
        return dataset
    return resplit(dataset, shares or SHARES, seed) if shares or not dataset.split else dataset
