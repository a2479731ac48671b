"""Batches of the nodes or pairs that a task predicts, on one graph or many."""

import numpy as np
import torch
from torch import Tensor

from gnnx import ops, world
from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of
from gnnx.data.splits import graphs_of
from gnnx.models import BaseNetwork, Inputs
from gnnx.structure import checked_ids
from gnnx.train.batches import EncodedGraphs, even_batches

_EVALUATION_PAIRS = 1 << 14


def check_pairs(dataset: Dataset, pairs: np.ndarray) -> None:
    """Refuse anything but rows of two nodes of one graph."""
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"The pairs of {dataset.name} have shape {pairs.shape}: give (pairs, 2).")
    graphs = graphs_of(dataset, checked_ids(pairs, dataset.num_nodes, "node of a pair"))
    if len(across := pairs[graphs[:, 0] != graphs[:, 1]]):
        raise ValueError(
            f"Nodes {across[0, 0]} and {across[0, 1]} of {dataset.name} are a pair but lie in "
            "different graphs: number the nodes through the whole set, and pair them within one."
        )


def by_graphs(
    dataset: Dataset, targets: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """The rows of `targets`, in batches that each hold all those of up to `batch_size` graphs.

    `targets` has node ids, one or two to a row. With `rng`, the graphs come in random order.
    """
    if dataset.num_graphs == 1:
        return [np.arange(len(targets))]
    graphs, own = np.unique(graphs_of(dataset, _first_nodes(targets)), return_inverse=True)
    batches = even_batches(graphs, batch_size)
    batch_of_graph = np.repeat(np.arange(len(batches)), list(map(len, batches)))
    batch = (batch_of_graph if rng is None else rng.permutation(batch_of_graph))[own]
    return np.split(np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch))[:-1])


def pair_batches(
    dataset: Dataset, pairs: np.ndarray, batch_size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows of `pairs` for each step: `batch_size` counts pairs on one graph, else graphs."""
    if dataset.num_graphs == 1:
        return even_batches(rng.permutation(len(pairs)), batch_size)
    return by_graphs(dataset, pairs, batch_size, rng)


def own_rows(dataset: Dataset, targets: np.ndarray) -> np.ndarray | slice:
    """The rows of a step's `targets` that are this rank's. A single process has them all."""
    if world.size() == 1:
        return slice(None)
    return world.share(np.arange(len(targets)), graphs_of(dataset, _first_nodes(targets)))


def inputs_around(graphs: EncodedGraphs, targets: np.ndarray) -> tuple[Inputs, np.ndarray]:
    """The inputs of the graphs that `targets` lie in, and `targets` as they are numbered there."""
    dataset = graphs.dataset
    if dataset.num_graphs == 1:
        return graphs.whole, targets
    used, own = np.unique(graphs_of(dataset, _first_nodes(targets)), return_inverse=True)
    if len(used) == dataset.num_graphs:
        return graphs.whole, targets
    moved_by = graphs.node_offsets[used] - offsets_of(dataset.graph_sizes[used])[:-1]
    return graphs.batch(used, graphs.bare), (targets.T - moved_by[own]).T.copy()


def nodes_around(graphs: EncodedGraphs, targets: np.ndarray) -> np.ndarray | slice:
    """All the nodes of the graphs that `targets` lie in."""
    if graphs.dataset.num_graphs == 1:
        return slice(None)
    return graphs.nodes_of(np.unique(graphs_of(graphs.dataset, _first_nodes(targets))))


def predict_nodes(
    network: BaseNetwork, graphs: EncodedGraphs, nodes: np.ndarray, batch_size: int
) -> Tensor:
    """The outputs for `nodes`, from one pass over each batch of `batch_size` graphs."""
    batches = by_graphs(graphs.dataset, nodes, batch_size)
    parts = [network.predict_nodes(*inputs_around(graphs, nodes[rows])) for rows in batches]
    return _in_row_order(parts, batches)


def predict_pairs(
    network: BaseNetwork, graphs: EncodedGraphs, pairs: np.ndarray, batch_size: int
) -> Tensor:
    """The outputs for `pairs`, from one pass over each batch of `batch_size` graphs."""
    # Pairs with one first node stay together, since ID-GNN copies the graph around it.
    order = np.argsort(pairs[:, 0], kind="stable")
    batches = [order[rows] for rows in by_graphs(graphs.dataset, pairs[order], batch_size)]
    parts = []
    for rows in batches:
        inputs, local = inputs_around(graphs, pairs[rows])
        states = network(inputs)
        parts += [
            network.score_pairs(states, few) for few in even_batches(local, _EVALUATION_PAIRS)
        ]
    return _in_row_order(parts, batches)


def _in_row_order(parts: list[Tensor], batches: list[np.ndarray]) -> Tensor:
    """Join the outputs of `batches` of rows, and put them back in the order of those rows."""
    return ops.take(torch.cat(parts), np.argsort(np.concatenate(batches), kind="stable"))


def _first_nodes(targets: np.ndarray) -> np.ndarray:
    return targets if targets.ndim == 1 else targets[:, 0]
