"""A data set of small graphs that lives on a device, and is cut into padded batches there."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnx import ops
from gnnx.models import Inputs
from gnnx.ops.padding import PaddedStructure
from gnnx.structure import tensor_on
from gnnx.train.batches import EncodedGraphs

# Each shape holds this many times the nodes and edges of the one before.
_GROWTH = 1.125


class Shape(NamedTuple):
    graphs: int
    nodes: int
    edges: int


class PaddedBatches:
    """Cutting a batch takes the same operations whatever its graphs are, and reads no value."""

    def __init__(self, graphs: EncodedGraphs) -> None:
        data, device = graphs.dataset, graphs.device
        for features in filter(None, (data.node_features, data.edge_features)):
            if features.categories:  # a padded step cannot wait for this check
                ops.check_categories(features.values, features.categories)
        whole = graphs.part(None, None, None)
        self.by_node = _columns(node_features=whole.node_features, encodings=whole.encodings)
        self.by_edge = _columns(edge_features=whole.edge_features, coefficients=whole.coefficients)
        self.ends = tensor_on(np.stack([data.src, data.dst]), device)
        offsets = np.stack([graphs.node_offsets, graphs.edge_offsets])
        self.counts = np.diff(offsets)
        self.means = self.counts.mean(axis=1)
        self.spans = tensor_on(np.vstack([offsets[:, :-1], self.counts]), device)

    def shape_of(self, graphs: np.ndarray) -> Shape | None:
        """One of a few shapes that holds these graphs. With no edge, a norm would have no rows."""
        size, counts = len(graphs), self.counts[:, graphs].sum(axis=1)
        if not counts[1]:
            return None
        usual = size * self.means
        level = math.ceil(math.log((counts / usual).max(), _GROWTH))
        nodes, edges = (max(math.ceil(each), size + 1) for each in usual * _GROWTH**level)
        return Shape(size, nodes + nodes % 2, edges | 1)  # three different numbers

    def batch(self, graphs: Tensor, shape: Shape) -> Inputs:
        """The inputs of these graphs, in this order, and then padding. Their graph is bare."""
        node_starts, edge_starts, sizes, edge_counts = self.spans.index_select(1, graphs)
        nodes = _rows_of(node_starts, sizes, shape.nodes)
        edges = _rows_of(edge_starts, edge_counts, shape.edges)
        ends = self.ends.index_select(1, edges.ids) - nodes.moved_by.index_select(0, edges.owners)
        # Padding is spread out, since one thread sums all the edges of a node.
        src, dst = torch.where(edges.live, ends, edges.places % shape.nodes)
        return Inputs(
            PaddedStructure(
                (src, dst), nodes.owners, sizes, nodes.live.float(), edges.live.float()
            ),
            **{name: each.index_select(0, nodes.ids) for name, each in self.by_node.items()},
            **{name: each.index_select(0, edges.ids) for name, each in self.by_edge.items()},
        )


def _columns(**tensors: Any) -> dict[str, Any]:
    """Those that are there. Category ids may be of unsigned types that torch hardly supports."""
    return {
        name: each if each.is_floating_point() else each.long()
        for name, each in tensors.items()
        if each is not None
    }


class _Rows(NamedTuple):
    """For each place of a batch, its packed row and its graph; how far each graph's rows move."""

    places: Tensor
    ids: Tensor
    owners: Tensor
    live: Tensor
    moved_by: Tensor


def _rows_of(starts: Tensor, counts: Tensor, total: int) -> _Rows:
    stops, places = counts.cumsum(0), torch.arange(total, device=counts.device)
    live = places < stops[-1]
    owners = torch.where(live, torch.searchsorted(stops, places, right=True), places % len(counts))
    moved_by = starts + counts - stops
    return _Rows(places, (places + moved_by.index_select(0, owners)) * live, owners, live, moved_by)
