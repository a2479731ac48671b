"""Applying a finished run to new input."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from scipy import sparse, special

from gnnx import world
from gnnx.data import Dataset, Features
from gnnx.data.dataset import pair_keys
from gnnx.data.links import edge_pairs, keep_edges
from gnnx.data.new_input import lists_pairs, read_like, read_pairs
from gnnx.data.source import Listing, NewInput
from gnnx.data.splits import largest_component, largest_component_nodes
from gnnx.files import PathLike
from gnnx.models import BaseNetwork, Network
from gnnx.progress import console
from gnnx.train.batches import EncodedGraphs
from gnnx.train.config import Config
from gnnx.train.results import Run, load_run
from gnnx.train.tasks import finite
from gnnx.train.tasks.blockwise import Blockwise
from gnnx.train.tasks.graph import predict_graphs
from gnnx.train.tasks.targets import (
    check_pairs,
    predict_nodes,
    predict_pairs,
)

if TYPE_CHECKING:
    import pandas as pd

# A pair that is an edge already is scored on the graph without this share of its edges.
_HIDING_GROUPS = 10
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def predict(
    run: Run | PathLike,
    data: Any = None,
    out: PathLike | None = None,
    *,
    graph: Any = None,
    model: Any = None,
    device: str = "cpu",
    show_progress: bool = True,
) -> "pd.DataFrame":
    """Apply a run to graphs, nodes or pairs, as ``gnnx predict`` does.

    Parameters
    ----------
    run
        What `train` returned, or its folder. The networks of all its seeds and folds are averaged.
    data
        Anything that `train` takes as a data set, with or without labels. For a link or pair run,
        also a table or an array of pairs of node ids. By default, the run's own data set.
    out
        A CSV file to write. It may replace earlier predictions, and nothing else.
    graph
        The graph that such pairs lie in. By default, the run's own data set.
    model
        For a run of your own layer or module, what `train` was given.
    device
        Where to run, "cpu" or "cuda". It need not be where the run was trained.

    Returns
    -------
    pandas.DataFrame
        The ids of each row, in the input's order, and its predictions. See docs/own-data.md.
    """
    from gnnx.train import predictions  # needs pandas, which training does not

    place = world.device(device)
    if out is not None:
        predictions.check_output(Path(out).expanduser(), data)
    run = run if isinstance(run, Run) else load_run(run, model=model)
    if not run.networks:
        raise ValueError(f"A {run.config.model} run keeps no model to apply: train a network.")
    new, listing = _read(run, data, graph)
    if not len(listing.places):
        raise ValueError("The input has no rows to predict for: give it some.")
    dataset, targets = _as_trained(run, new, listing.places)
    is_known = (targets.reshape(len(targets), -1) >= 0).all(axis=1)
    values = np.full((len(targets), run.networks[0].problem.outputs), np.nan)
    if is_known.any():
        for rows, visible in _graphs_for(dataset, targets[is_known]):
            rows = np.flatnonzero(is_known)[rows]
            values[rows] = _averaged(run, visible, targets[rows], place, show_progress)
    errors = dict.fromkeys(np.flatnonzero(~is_known).tolist(), "outside the largest component")
    table = predictions.table_of(listing.ids, values, errors | new.errors, run.result)
    for note in dataset.notes if show_progress else ():
        console.print(f"Note: {note}")
    if out is not None:
        predictions.write(table, Path(out).expanduser())
    return table


def _own_data(run: Run) -> Any:
    if not run.result["schema"].get("in_python"):
        return run.config.dataset
    if run.dataset is None:
        raise ValueError("This run was trained on graphs in Python: pass them again.")
    return run.dataset


def _read(run: Run, data: Any, graph: Any) -> tuple[NewInput, Listing]:
    """The graphs, and the rows to predict for."""
    problem, schema = run.networks[0].problem, run.result["schema"]
    has_pairs = problem.of_pairs and data is not None and lists_pairs(data)
    if graph is not None and not has_pairs:
        raise ValueError("A graph is given beside a table of pairs, for a link or pair run only.")
    source = graph if has_pairs else data
    source = _own_data(run) if source is None else source
    new = read_like(source, schema, problem.node_features, problem.edge_features)
    if has_pairs:
        pairs = read_pairs(data, new.nodes)
        check_pairs(new.dataset, pairs.places)
        return new, pairs
    return new, {"graph": new.graphs, "node": new.nodes}.get(problem.task, new.pairs)


def _as_trained(run: Run, new: NewInput, targets: np.ndarray) -> tuple[Dataset, np.ndarray]:
    """The data set that the networks take, and `targets` as it numbers them, or -1."""
    problem, config = run.networks[0].problem, run.config
    dataset = replace(new.dataset, task=problem.task)
    features = dataset.node_features
    if problem.task == "graph":
        if features and sparse.issparse(features.values):
            dataset = replace(dataset, node_features=Features(features.values.toarray()))
        return dataset, targets
    has_vectors = problem.node_features is None and problem.num_nodes > 1
    if not has_vectors and ("anchors" not in config.encodings or config.pool_anchors):
        return dataset, targets

    nodes = run.result["schema"].get("nodes")
    is_same = (
        nodes == dataset.schema.get("nodes") if nodes else dataset.name == run.result["dataset"]
    )
    if is_same and config.largest_component:
        whole = replace(dataset, task="node")
        new_id = np.full(dataset.num_nodes, -1)
        kept = largest_component_nodes(whole)
        new_id[kept] = np.arange(len(kept))
        dataset, targets = replace(largest_component(whole), task=problem.task), new_id[targets]
    if not is_same or problem.num_nodes not in (1, dataset.num_nodes):
        learned = "a vector for" if has_vectors else "distances to anchors among"
        remedy = "node_vectors=false" if has_vectors else "pool_anchors=true"
        raise ValueError(
            f"This {problem.task} run learned {learned} the nodes of {run.result['dataset']}, and "
            f"{dataset.name}, read as a graph, has other nodes: give the same ones, or train with "
            f"--set {remedy}."
        )
    return dataset, targets


def _graphs_for(dataset: Dataset, targets: np.ndarray) -> Iterator[tuple[np.ndarray, Dataset]]:
    """Rows of `targets`, and the graph to predict them from. No link is predicted from itself."""
    if dataset.task != "link":
        yield np.arange(len(targets)), dataset
        return
    edges, asked = (
        pair_keys(ends[:, 0], ends[:, 1], dataset.num_nodes)
        for ends in (edge_pairs(dataset), targets)
    )
    groups = np.where(np.isin(asked, edges), _group_of(asked), -1)
    for group in np.unique(groups):
        yield np.flatnonzero(groups == group), keep_edges(dataset, _group_of(edges) != group)


def _group_of(keys: np.ndarray) -> np.ndarray:
    """By a hash, so that a pair's score does not depend on which others are asked for."""
    mixed = keys.astype(np.uint64) * _ODD_MULTIPLIER >> np.uint64(33)
    return mixed.astype(np.int64) % _HIDING_GROUPS


def _averaged(
    run: Run, dataset: Dataset, targets: np.ndarray, device: torch.device, show_progress: bool
) -> np.ndarray:
    """The mean over the networks of the probabilities or, in a regression, of the values."""
    from gnnx.train.predictions import is_regression

    total, settings, metric = 0.0, None, run.result["metric"]
    for network in run.networks:
        if network.settings != settings:  # a search or a seed may have changed the encodings
            settings = network.settings
            graphs = EncodedGraphs(
                dataset, cast(Config, settings), show_progress, cache=False, device=device
            )
        if network.device != device:
            network = copy.deepcopy(network).to(device)
        with torch.no_grad():
            outputs = finite(_outputs(network.eval(), graphs, targets, run.config))
        outputs = outputs.astype(np.float64)
        if not is_regression(run.result):
            outputs = (
                special.softmax(outputs, axis=1) if metric == "acc" else special.expit(outputs)
            )
        total += outputs
    return np.divide(total, len(run.networks))


def _outputs(
    network: BaseNetwork, graphs: EncodedGraphs, targets: np.ndarray, config: Config
) -> torch.Tensor:
    if network.problem.of_pairs:
        return predict_pairs(network, graphs, targets, config.batch_size)
    if network.problem.task == "graph":
        return predict_graphs(network, graphs, targets)
    if config.fanout:  # the whole graph's activations may not fit in memory
        return Blockwise(graphs).exact(cast(Network, network), targets)
    return predict_nodes(network, graphs, targets, config.batch_size)
