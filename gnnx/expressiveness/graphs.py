"""Relabelled copies of graphs, and what a network or 1-WL makes of each graph."""

from itertools import pairwise

import numpy as np
import torch
from scipy import sparse

from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of, undirected
from gnnx.data.splits import take_rows
from gnnx.expressiveness.config import ExpressivenessConfig
from gnnx.models import BaseNetwork, build_network
from gnnx.train.batches import EncodedGraphs
from gnnx.train.graph_kernels import wl_colours

OUTPUTS = 16
# torch's initial weights shrink a signal by this at each linear map. With no norm to restore it,
# deep differences would sink into the rounding.
_GAIN = 3**0.5


def relabelled(dataset: Dataset, graphs: np.ndarray, rng: np.random.Generator) -> Dataset:
    """These graphs, which may repeat, each with its nodes numbered at random."""
    starts, sizes = dataset.offsets[0], dataset.graph_sizes[graphs]
    owner = np.repeat(np.arange(len(graphs)), sizes)
    moved_by = (starts[graphs] - offsets_of(sizes)[:-1])[owner]
    nodes = np.arange(len(owner)) + moved_by
    edges = np.ones(len(dataset.src), bool), (dataset.src, dataset.dst)
    rows = sparse.csr_array(edges, shape=(dataset.num_nodes,) * 2)[nodes].tocoo()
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
    """A number for each graph, which two share if stable 1-WL cannot tell them apart."""
    start = np.zeros(dataset.num_nodes, np.int64)
    if dataset.node_features is not None:
        start = np.unique(dataset.node_features.values, axis=0, return_inverse=True)[1].ravel()
    rounds = pairwise(wl_colours(dataset, start))
    colours = next(after for before, after in rounds if after.max() == before.max())
    # A graph's colours are summed as random words, as a node's neighbours are.
    words = np.random.default_rng(0).integers(2**64, size=colours.max() + 1, dtype=np.uint64)
    totals = np.add.reduceat(words[colours], dataset.offsets[0][:-1])
    return np.unique(totals, return_inverse=True)[1]
