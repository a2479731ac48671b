"""Cutting a network's inputs from the packed arrays."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from scipy import sparse

import gnnx_kernels as gk
from gnnx.data import Dataset, Features
from gnnx.models import Inputs, Problem
from gnnx.nn.embedding import FeatureSpec
from gnnx.ops import SparseRows
from gnnx.progress import progress_bar
from gnnx.structure import checked_ids, graph_of, simple_graph, simple_structure, tensor_on
from gnnx.train.config import Config
from gnnx.train.encode import edge_coefficients, node_encodings
from gnnx.train.resident import ResidentGraphs, fits
from gnnx_kernels.runtime import jit
from gnnx_kernels.runtime.compiler import u64


class EncodedGraphs:
    """A data set's message graph, with the kernels' results for exactly those edges.

    The tensors of its inputs are on `device`. So is the whole data set once a batch is asked for,
    if it can be `resident`.
    """

    def __init__(
        self,
        dataset: Dataset,
        config: Config,
        show_progress: bool = False,
        *,
        cache: bool = True,
        dtype: DTypeLike = np.float32,
        device: torch.device | str = "cpu",
    ) -> None:
        self.dataset = dataset
        self.device = torch.device(device)
        self.bare = config.entry.bare  # whether the model does without a DGL graph
        with progress_bar("Encoding", show=show_progress) as report, gk.progress(report):
            self.encodings = node_encodings(dataset, config, cache, dtype)
            self.coefficients = edge_coefficients(dataset, config, cache, dtype)
        self.node_offsets, self.edge_offsets = dataset.offsets

    def problem(self, outputs: int) -> Problem:
        return Problem(
            self.dataset.task,
            outputs,
            node_features=_spec(self.dataset.node_features),
            edge_features=_spec(self.dataset.edge_features),
            encodings=0 if self.encodings is None else self.encodings.shape[1],
            num_nodes=self.dataset.num_nodes,
        )

    @cached_property
    def whole(self) -> Inputs:
        data = self.dataset
        graph = simple_graph(data.src, data.dst, data.graph_sizes, np.diff(self.edge_offsets))
        return self.part(graph, None, None)

    @cached_property
    def resident(self) -> ResidentGraphs | None:
        """The data set on its GPU, unless its features are sparse or it would crowd the card."""
        data = self.dataset
        features = [each.values for each in (data.node_features, data.edge_features) if each]
        if self.device.type == "cpu" or any(map(sparse.issparse, features)):
            return None
        if not fits(
            [data.src, data.dst, *features, self.encodings, self.coefficients], self.device
        ):
            return None
        return ResidentGraphs(data, self.part(None, None, None), self.device)

    def batch(self, graphs: np.ndarray, bare: bool = False) -> Inputs:
        """The inputs of these graphs, in this order. A `bare` graph is only a `Structure`."""
        if resident := self.resident:
            inputs = resident.batch(graphs := self._checked(graphs))
            graph = inputs.graph if bare else graph_of(inputs.graph, resident.counts[1, graphs])
            return replace(inputs, graph=graph, nodes=self.nodes_of(graphs))
        packed = self.node_offsets, self.edge_offsets, self.dataset.src, self.dataset.dst
        sizes, nodes, edge_counts, edges, src, dst = _cut(self._checked(graphs), *packed)
        if bare:
            return self.part(simple_structure(src, dst, sizes), nodes, edges)
        return self.part(simple_graph(src, dst, sizes, edge_counts), nodes, edges)

    def nodes_of(self, graphs: np.ndarray) -> np.ndarray:
        return _rows_of(self._checked(graphs), self.node_offsets)[1]

    def _checked(self, graphs: np.ndarray) -> np.ndarray:
        return checked_ids(graphs, self.dataset.num_graphs, "graph id")

    def part(self, graph: Any, nodes: np.ndarray | None, edges: np.ndarray | None) -> Inputs:
        """The inputs of `graph`, which has these nodes and edges of the data set. None is all."""
        node_features, edge_features = self.dataset.node_features, self.dataset.edge_features
        return Inputs(
            graph,
            node_features=self._tensor(node_features and node_features.values, nodes),
            edge_features=self._tensor(edge_features and edge_features.values, edges),
            encodings=self._tensor(self.encodings, nodes),
            coefficients=self._tensor(self.coefficients, edges),
            nodes=nodes,
        )

    def _tensor(self, values: Any, rows: np.ndarray | None) -> Any:
        if values is None:
            return None
        if sparse.issparse(values):
            entries, stored = SparseRows.from_scipy(values if rows is None else values[rows])
            return SparseRows(entries, stored.to(self.device))
        return tensor_on(values if rows is None else values.take(rows, axis=0), self.device)


def even_batches(ids: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """The fewest batches of at most `batch_size`, of equal sizes so that none is a noisy stub."""
    return np.array_split(ids, -(-len(ids) // batch_size))


@jit
def _rows_of(graphs: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many packed rows each of these graphs has, and those rows."""
    counts, place = np.empty(len(graphs), np.int64), 0
    for index, graph in enumerate(graphs):
        counts[index] = offsets[graph + 1] - offsets[graph]
    rows = np.empty(counts.sum(), np.int64)
    for graph in graphs:
        start = offsets[graph]
        for row in range(offsets[graph + 1] - start):
            rows[u64(place + row)] = start + row
        place += offsets[graph + 1] - start
    return counts, rows


@jit
def _cut(
    graphs: np.ndarray,
    node_offsets: np.ndarray,
    edge_offsets: np.ndarray,
    all_src: np.ndarray,
    all_dst: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The `_rows_of` these graphs' nodes and edges, and the edges' ends in the batch."""
    sizes, nodes = _rows_of(graphs, node_offsets)
    edge_counts, edges = _rows_of(graphs, edge_offsets)
    src, dst = np.empty(len(edges), np.int32), np.empty(len(edges), np.int32)
    first_node = first_edge = 0
    for index, graph in enumerate(graphs):
        start, moved_by = edge_offsets[graph], node_offsets[graph] - first_node
        for edge in range(edge_counts[index]):
            place, row = u64(first_edge + edge), u64(start + edge)
            src[place], dst[place] = all_src[row] - moved_by, all_dst[row] - moved_by
        first_node += sizes[index]
        first_edge += edge_counts[index]
    return sizes, nodes, edge_counts, edges, src, dst


def _spec(features: Features | None) -> FeatureSpec | None:
    return None if features is None else features.categories or features.values.shape[1]
