"""A data set of small graphs that lives on a device, and is cut into batches there."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnx.data import Dataset
from gnnx.models import Inputs
from gnnx.structure import tensor_on
from gnnx.train.device_structure import DeviceStructure

# Each padded shape holds this many times the nodes and edges of the one before.
_GROWTH = 1.125
_MOST_OF_THE_CARD = 0.5


class Shape(NamedTuple):
    graphs: int
    nodes: int
    edges: int


def fits(arrays: list[Any], device: torch.device) -> bool:
    """Whether a model would have room beside these arrays. Integers take 8 bytes on the card."""
    needed = sum(
        each.nbytes if each.dtype.kind == "f" else 8 * each.size
        for each in arrays
        if each is not None
    )
    return needed <= _MOST_OF_THE_CARD * torch.cuda.get_device_properties(device).total_memory


class ResidentGraphs:
    """Cutting a batch takes the same operations whatever its graphs are, and reads no value."""

    def __init__(self, data: Dataset, whole: Inputs, device: torch.device) -> None:
        offsets = np.stack(data.offsets)
        self.by_node = _columns(node_features=whole.node_features, encodings=whole.encodings)
        self.by_edge = _columns(edge_features=whole.edge_features, coefficients=whole.coefficients)
        self.ends = tensor_on(np.stack([data.src, data.dst]), device)
        self.counts = np.diff(offsets)
        self.means = self.counts.mean(axis=1)
        self.spans = tensor_on(np.vstack([offsets[:, :-1], self.counts]), device)
        self.longest = int(self.counts[0].max()), int(np.bincount(data.dst).max(initial=0))

    def batch(self, graphs: np.ndarray) -> Inputs:
        """The inputs of these graphs, in this order. Their graph is bare."""
        shape = Shape(len(graphs), *self.counts[:, graphs].sum(axis=1).tolist())
        return self.cut(tensor_on(graphs, self.ends.device), shape, padded=False)

    def padded_shape(self, graphs: np.ndarray) -> Shape | None:
        """One of a few shapes that holds these graphs. With no edge, a norm would have no rows."""
        size, counts = len(graphs), self.counts[:, graphs].sum(axis=1)
        if not counts[1]:
            return None
        usual = size * self.means
        level = math.ceil(math.log((counts / usual).max(), _GROWTH))
        nodes, edges = (max(math.ceil(each), size + 1) for each in usual * _GROWTH**level)
        return Shape(size, nodes + nodes % 2, edges | 1)  # `masking` needs three different numbers

    def cut(self, graphs: Tensor, shape: Shape, *, padded: bool) -> Inputs:
        """`batch` for ids on the device. If `padded`, the shape may be larger than they need."""
        node_starts, edge_starts, sizes, edge_counts = self.spans.index_select(1, graphs)
        nodes = _rows_of(node_starts, sizes, shape.nodes, padded)
        edges = _rows_of(edge_starts, edge_counts, shape.edges, padded)
        ends = self.ends.index_select(1, edges.ids) - nodes.moved_by.index_select(0, edges.owners)
        live = None
        if nodes.live is not None and edges.live is not None:
            ends = torch.where(edges.live, ends, edges.places % shape.nodes)
            live = nodes.live.float(), edges.live.float()
        return Inputs(
            DeviceStructure(ends, nodes.owners, sizes, self.longest, live),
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
    live: Tensor | None
    moved_by: Tensor


def _rows_of(starts: Tensor, counts: Tensor, total: int, padded: bool) -> _Rows:
    stops, places = counts.cumsum(0), torch.arange(total, device=counts.device)
    owners, moved_by = torch.searchsorted(stops, places, right=True), starts + counts - stops
    if not padded:
        return _Rows(places, places + moved_by.index_select(0, owners), owners, None, moved_by)
    # Padding is dealt out among the graphs, and its edges among the nodes, so no sum grows long.
    live = places < stops[-1]
    owners = torch.where(live, owners, places % len(counts))
    return _Rows(places, (places + moved_by.index_select(0, owners)) * live, owners, live, moved_by)
