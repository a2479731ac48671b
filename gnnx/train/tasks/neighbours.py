"""The part of a large graph that a few target nodes hear from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from gnnx.data import Dataset
from gnnx.dgl_compat import dgl

ALL = -1


class Block(NamedTuple):
    """What one layer needs for the first `targets` of `nodes`: edges into them, and their sources.

    `nodes` and `edges` are ids in the data set; `src` and `dst` are places in `nodes`.
    """

    targets: int
    nodes: np.ndarray
    edges: np.ndarray
    src: np.ndarray
    dst: np.ndarray


class Neighbours:
    """DGL's uniform sampler over a data set's edges."""

    def __init__(self, dataset: Dataset) -> None:
        self.src, self.dst = dataset.src, dataset.dst
        self.degrees = np.bincount(self.dst, minlength=dataset.num_nodes)
        ends = torch.tensor(self.src), torch.tensor(self.dst)
        self._graph = dgl.graph(ends, num_nodes=dataset.num_nodes).formats("csc")
        self._places = np.empty(dataset.num_nodes, np.int32)

    def blocks(self, targets: np.ndarray, fanout: Sequence[int]) -> list[Block]:
        """One block for each layer, the first layer's first. `targets` are distinct nodes.

        Each gets up to ``fanout[0]`` neighbours, each node that this adds up to ``fanout[1]``, and
        so on. A node is sampled once, so a block starts with the nodes and edges of the next one,
        and states on edges can pass from layer to layer.
        """
        nodes, edges, done, sizes = targets, np.empty(0, np.int64), 0, []
        for count in fanout:
            found = self._edges_into(nodes[done:], count)
            done, edges = len(nodes), np.concatenate([edges, found])
            nodes = np.concatenate([nodes, self._new_among(self.src[found], nodes)])
            sizes.append((done, len(nodes), len(edges)))
        self._places[nodes] = np.arange(len(nodes))
        src, dst = self._places[self.src[edges]], self._places[self.dst[edges]]
        return [Block(first, nodes[:n], edges[:e], src[:e], dst[:e]) for first, n, e in sizes[::-1]]

    def with_neighbours(self, chosen: np.ndarray) -> np.ndarray:
        """Widen a mask of nodes by one hop."""
        widened = chosen.copy()
        widened[self.src[chosen[self.dst]]] = True
        return widened

    def runs(self, nodes: np.ndarray, size: int) -> list[np.ndarray]:
        """Cut `nodes` into runs of about `size` nodes and edges into them."""
        run = np.cumsum(self.degrees[nodes] + 1) // size
        return np.split(nodes, np.flatnonzero(np.diff(run)) + 1)

    def _edges_into(self, nodes: np.ndarray, count: int) -> np.ndarray:
        if not len(nodes):
            return np.empty(0, np.int64)
        seeds = torch.tensor(nodes, dtype=self._graph.idtype)
        sample = dgl.sampling.sample_neighbors(self._graph, seeds, count)
        return np.sort(sample.edata[dgl.EID].numpy())  # the order that the whole graph has them in

    def _new_among(self, candidates: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The distinct `candidates` that are not `known`, found with no sort."""
        numbers = np.arange(len(candidates))
        self._places[candidates] = numbers
        self._places[known] = -1
        return candidates[self._places[candidates] == numbers]
