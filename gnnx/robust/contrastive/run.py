"""A whole run of pre-training, from settings to files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnnx import store
from gnnx.data import Dataset
from gnnx.data.splits import largest_component
from gnnx.files import PathLike, atomic_write
from gnnx.robust.contrastive.config import PretrainConfig
from gnnx.robust.contrastive.network import ContrastiveNetwork
from gnnx.robust.contrastive.task import ContrastiveTask
from gnnx.train.batches import EncodedGraphs
from gnnx.train.protocol import fit_name
from gnnx.train.results import Run, load_run
from gnnx.train.run import Procedure, execute
from gnnx.train.tasks import Task, for_task


def pretrain(
    recipe: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    show_progress: bool = True,
    **settings: Any,
) -> Run:
    """Train an encoder without labels, then probe it, as ``gnnx pretrain`` does.

    The arguments are those of `gnnx.train.train`, and `settings` are fields of `PretrainConfig`.
    Each of the run's networks is a `ContrastiveNetwork`.
    """
    settings = {"task": "node"} | settings  # whatever task the data set has of its own
    procedure = Procedure(
        "pretrain", PretrainConfig, make_task, ContrastiveNetwork, _finish, ("embeddings*.npz",)
    )
    return execute(procedure, recipe, settings, out, resume, show_progress)


def is_pretrained(folder: PathLike) -> bool:
    """Whether `pretrain` wrote the finished run in `folder`."""
    return "method" in store.read_result(Path(folder).expanduser())


def load_pretrained(folder: PathLike, *, model: Any = None) -> Run:
    """Open what `pretrain` wrote, as `gnnx.train.load_run` opens what `train` wrote."""
    if not is_pretrained(folder):
        raise ValueError(f"{folder} was written by another command: give a run of gnnx pretrain.")
    return load_run(folder, model=model, kind=PretrainConfig, build=ContrastiveNetwork)


def make_task(
    dataset: Dataset, config: PretrainConfig, show_progress: bool = False
) -> ContrastiveTask:
    """The task for a data set as it is stored. Labels of anything but nodes are left out."""
    if dataset.task == "node" and dataset.labels is not None:
        return ContrastiveTask(for_task(dataset, config), config, show_progress)
    if config.split:
        raise ValueError(f"{dataset.name} has no node labels to split: leave split out.")
    note = f"{dataset.name} has no node labels, so there are embeddings but no probe."
    nodes = replace(
        dataset,
        task="node",
        labels=None,
        split={},
        folds=(),
        pairs=None,
        held_out={},
        notes=(note,),
    )
    return ContrastiveTask(
        largest_component(nodes) if config.largest_component else nodes, config, show_progress
    )


@torch.no_grad()
def _finish(folder: Path, task: Task, fits: list[Any]) -> dict[str, Any]:
    data, config = task.dataset, fits[0].network.settings
    node_ids = np.arange(data.num_nodes) if data.node_ids is None else data.node_ids
    for fit in fits:
        embeddings = fit.network.embed(EncodedGraphs(data, fit.network.settings).whole).numpy()
        suffix = "" if fit is fits[0] else f"-{fit_name(fit.seed, fit.fold)}"
        with atomic_write(folder / f"embeddings{suffix}.npz") as path:
            np.savez(path, format=store.FORMAT, embeddings=embeddings, node_ids=node_ids)
    if data.labels is None:
        return {"method": config.method, "split": None, "probe_strengths": None}
    return {
        "method": config.method,
        "split": {"name": config.split_name} | {k: len(v) for k, v in data.split.items()},
        "probe_strengths": [fit.network.probe.strength.item() for fit in fits],
    }
