"""Relabelled copies of graphs, and what a network or 1-WL makes of each graph."""

import numpy as np
import torch
from scipy import sparse

from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of, undirected
from gnnx.data.splits import take_rows
from gnnx.expressiveness.config import ExpressivenessConfig
from gnnx.models import BaseNetwork, build_network
from gnnx.train.batches import EncodedGraphs

OUTPUTS = 16
# torch's initial weights shrink a signal by this at each linear map. With no norm to restore it,
# deep differences would sink into the rounding.
_GAIN = 3**0.5


def relabelled(dataset: Dataset, graphs: np.ndarray, rng: np.random.Generator) -> Dataset:
    """These graphs, which may repeat, each with its nodes numbered at random."""
    starts, sizes = offsets_of(dataset.graph_sizes), dataset.graph_sizes[graphs]
    owner = np.repeat(np.arange(len(graphs)), sizes)
    moved_by = (starts[graphs] - offsets_of(sizes)[:-1])[owner]
    nodes = np.arange(len(owner)) + moved_by
    rows = _adjacency(dataset)[nodes].tocoo()
    order = np.argsort(owner + rng.random(len(owner)), kind="stable")
    new_id = np.argsort(order)
    src, dst, _ = undirected(new_id[rows.row], new_id[rows.col - moved_by[rows.row]], len(nodes))
    features = take_rows(dataset.node_features, nodes[order])
    return Dataset(dataset.name, "graph", dataset.metric, src, dst, sizes, features)


def encoded(dataset: Dataset, config: ExpressivenessConfig) -> EncodedGraphs:
    return EncodedGraphs(dataset, config, cache=False, dtype=np.dtype(config.precision))


def new_network(graphs: EncodedGraphs, config: ExpressivenessConfig) -> BaseNetwork:
    network = build_network(config, graphs.problem(OUTPUTS))
    for parameter in network.parameters():
        if parameter.ndim > 1:
            parameter.detach().mul_(_GAIN)
    return network.to(getattr(torch, config.precision))


def colour_classes(dataset: Dataset) -> np.ndarray:
    """A number for each graph, which two share if 1-WL, run until stable, cannot tell them apart.

    A multiset of colours is summed from random 64-bit words, so two collide once in about 2**60.
    """
    rng, adjacency = np.random.default_rng(0), _adjacency(dataset)

    def words(colours: np.ndarray) -> np.ndarray:
        return rng.integers(2**64, size=colours.max() + 1, dtype=np.uint64)[colours]

    colours, known = np.zeros(dataset.num_nodes, np.int64), -1
    if dataset.node_features is not None:
        colours = np.unique(dataset.node_features.values, axis=0, return_inverse=True)[1].ravel()
    while colours.max() > known:
        known = colours.max()
        colours = np.unique(words(colours) + adjacency @ words(colours), return_inverse=True)[1]
    totals = np.add.reduceat(words(colours), offsets_of(dataset.graph_sizes)[:-1])
    return np.unique(totals, return_inverse=True)[1]


def _adjacency(dataset: Dataset) -> sparse.csr_array:
    ones = np.ones(len(dataset.src), np.uint64)
    return sparse.csr_array((ones, (dataset.src, dataset.dst)), shape=(dataset.num_nodes,) * 2)
