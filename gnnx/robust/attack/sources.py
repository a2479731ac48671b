"""Where victims come from: Nettack's own GCN, a finished run, or a user's module."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.data import Dataset, Features, as_dataset
from gnnx.files import PathLike
from gnnx.models import BaseNetwork, Inputs, Problem
from gnnx.models.own import OwnNetwork
from gnnx.nn import GCNLayer
from gnnx.robust import contrastive
from gnnx.robust.attack.gcn import Trainer
from gnnx.robust.attack.nodes import classes_of, feature_matrix
from gnnx.robust.attack.victim import Victim, by_class
from gnnx.settings import parse
from gnnx.train import Config, Run, load_run
from gnnx.train.batches import EncodedGraphs
from gnnx.train.loop import fit
from gnnx.train.resolve import dataset_of
from gnnx.train.tasks import for_task, make_task
from gnnx_kernels.checks import whole_number

# Each layer of these hears one hop further, and knows no more of the graph than degrees.
_LOCAL_MODELS = ("gcn", "sage", "gat", "gin", "gatedgcn", "idgnn")
_PLAIN = parse({"model": "gcn"}, Config)


def gcn_victim(dataset: Dataset, seeds: Sequence[int] = range(5)) -> Victim:
    """Train the victim of Nettack's experiment once for each seed: a GCN of 16 hidden units."""
    own_ids = Features(np.arange(dataset.num_nodes)[:, None], (dataset.num_nodes,))
    dataset = replace(dataset, node_features=dataset.node_features or own_ids, edge_features=None)

    def networks_of(trainer: Trainer) -> list[BaseNetwork]:
        return [_SmallGCN(*map(torch.from_numpy, trainer.fit(seed))) for seed in seeds]

    trainer, started = Trainer(dataset), time.perf_counter()
    networks = networks_of(trainer)
    return Victim(
        "gcn",
        dataset,
        networks,
        lambda data: _plain_inputs(replace(data, node_features=Features(feature_matrix(data)))),
        lambda data: networks_of(Trainer(data)),
        hops=2,
        seconds_per_epoch=(time.perf_counter() - started) / trainer.epochs_run,
    )


def run_victim(run: Run | PathLike, dataset: Any = None) -> Victim:
    """The networks of a run of `train` or `pretrain`, on the data and split that they learned.

    `dataset` is needed only for a run read from its folder, whose data has moved or was never in a
    file. Any data but that of the training is refused.
    """
    if not isinstance(run, Run):
        load = contrastive.load_pretrained if contrastive.is_pretrained(run) else load_run
        run = load(run)
    if run.config.task != "node":
        raise ValueError(
            f"An attack turns a node from its class, but {run.folder} trained for a "
            f"{run.config.task} task: give a run of a node task."
        )
    stored = _data_of(run, dataset)
    classes_of(stored)
    # A test node of one split is a training node of another, so only the first split is attacked.
    folds = run.result["folds"] or [0] * len(run.networks)
    configs = [cast(Config, network.settings) for network in run.networks]
    splits = [(fold, each.data_seed) for fold, each in zip(folds, configs, strict=True)]
    kept = [index for index, split in enumerate(splits) if split == splits[0]]
    networks, config = [run.networks[index] for index in kept], configs[0]
    config = config.model_copy(update={"device": "cpu"})  # wherever it was trained
    is_pretrained = isinstance(config, contrastive.PretrainConfig)

    def retrain(data: Dataset) -> list[BaseNetwork]:
        task = (contrastive.ContrastiveTask if is_pretrained else make_task)(data, config)
        fits = [fit(task, run.result["seeds"][index], test=False) for index in kept]
        return [cast(BaseNetwork, each.network) for each in fits]

    # The LSTM reads neighbours in the order of their ids, which a subgraph does not keep.
    is_local = (
        config.model in _LOCAL_MODELS and not config.uses_kernels and config.aggregator != "lstm"
    )
    note = f"Only the first of the run's {len(set(splits))} splits was attacked."
    return Victim(
        config.title,
        for_task(stored, config),
        networks,
        lambda data: EncodedGraphs(data, config).whole,
        retrain,
        hops=config.layers if is_local else None,
        seconds_per_epoch=run.result["seconds_per_epoch"],
        notes=(note,) if len(kept) < len(splits) else (),
    )


def own_victim(
    module: nn.Module,
    dataset: Any,
    *,
    retrain: Callable[[Dataset], nn.Module] | None = None,
    hops: int | None = None,
) -> Victim:
    """A module that you have trained, called as ``module(graph, x)`` for a row of logits a node.

    It gets a DGL graph without loops, and dense features. For the adaptive attack its `forward`
    must take `edge_weight`. `retrain` returns a module trained on the data set that it is given,
    which poisoning needs. `hops` makes evasion faster; see `Victim`. `dataset` must have the split
    that the module was trained on.
    """
    dataset = as_dataset(dataset)
    classes_of(dataset)
    if not dataset.split:
        raise ValueError(
            f"{dataset.name} has no split, so the module's training nodes could become targets: "
            "give the graph its train_mask, val_mask and test_mask."
        )
    problem = make_task(replace(dataset, metric="acc"), _PLAIN).problem()

    def wrapped(trained: nn.Module) -> list[BaseNetwork]:
        trained = copy.deepcopy(trained)
        trained.register_forward_hook(lambda _, __, outputs: by_class(outputs))
        return [OwnNetwork(_PLAIN, problem, lambda *_: trained)]

    return Victim(
        type(module).__name__,
        dataset,
        wrapped(module),
        _plain_inputs,
        None if retrain is None else lambda data: wrapped(retrain(data)),
        hops=None if hops is None else whole_number(hops, "hops", 0),
    )


def _plain_inputs(dataset: Dataset) -> Inputs:
    return EncodedGraphs(dataset, _PLAIN).whole


def _data_of(run: Run, given: Any) -> Dataset:
    """The run's data set. On any other, margins would be wrong and training nodes be targets."""
    name = run.result["dataset"]
    if given is not None:
        dataset = dataset_of(run.config, given)
    else:
        try:
            dataset = run.dataset or dataset_of(run.config)
        except (ValueError, FileNotFoundError) as error:
            raise ValueError(
                f"{run.folder} trained on {name}, which has moved or was given in Python: give "
                "the data set too."
            ) from error
    if not run.was_trained_on(dataset):
        raise ValueError(
            f"{run.folder} trained on {name}, and this {dataset.name} has other edges, features, "
            "labels or splits: give the data as it was, or train again."
        )
    return dataset


class _SmallGCN(BaseNetwork):
    """Holds the weights that `Trainer` finds."""

    def __init__(self, first: Tensor, first_bias: Tensor, second: Tensor, bias: Tensor) -> None:
        super().__init__(_PLAIN, Problem("node", len(bias), len(first)))
        self.first, self.second = nn.Parameter(first), nn.Parameter(second)
        self.layers = nn.ModuleList()
        for own in (first_bias, bias):
            self.layers.append(GCNLayer(len(own), len(own), weight=False))
            self.layers[-1].bias = nn.Parameter(own)

    def forward(self, inputs: Inputs) -> Tensor:
        graph, features, weight = inputs.graph, inputs.node_features, inputs.edge_weight
        assert isinstance(features, ops.SparseRows)
        x = ops.propagate(features.entries, self.first, weight=features.values)
        x = self.layers[0](graph, x, edge_weight=weight).relu()
        return self.layers[1](graph, x @ self.second, edge_weight=weight)
