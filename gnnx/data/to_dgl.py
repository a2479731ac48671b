"""Some of a data set's graphs as one DGL graph or batch."""

from typing import Any

import numpy as np
import torch
from scipy import sparse

from gnnx.data.dataset import Dataset, Features, offsets_of, ranges
from gnnx.dgl_compat import dgl

_MASKS = {"train": "train_mask", "valid": "val_mask", "test": "test_mask"}


def to_dgl(data: Dataset, index: Any) -> dgl.DGLGraph:
    """What `Dataset.__getitem__` returns."""
    index = index if isinstance(index, slice) else np.asarray(index)
    try:
        (first_nodes, sizes), (first_edges, counts) = (
            _runs(offsets, index) for offsets in data.offsets
        )
    except IndexError:
        raise IndexError(
            f"{data.name} has no graph {index}: give ids from 0 to {len(data) - 1}, or a slice."
        ) from None
    nodes, edges = ranges(first_nodes, sizes), ranges(first_edges, counts)
    shift = np.repeat(offsets_of(sizes)[:-1] - first_nodes, counts)
    ends = (torch.from_numpy(end[edges] + shift) for end in (data.src, data.dst))
    graph = dgl.graph(tuple(ends), num_nodes=len(nodes))
    graph.set_batch_num_nodes(torch.from_numpy(sizes))
    graph.set_batch_num_edges(torch.from_numpy(counts))
    if data.node_features:
        graph.ndata["feat"] = _tensor(data.node_features, nodes)
    if data.edge_features:
        graph.edata["feat"] = _tensor(data.edge_features, edges)
    if data.task == "node" and data.labels is not None:
        graph.ndata["label"] = torch.from_numpy(data.labels[nodes])
        for part, ids in data.split.items():
            graph.ndata[_MASKS[part]] = torch.from_numpy(np.isin(nodes, ids))
    return graph


def _runs(offsets: np.ndarray, index: Any) -> tuple[np.ndarray, np.ndarray]:
    starts, stops = np.ravel(offsets[:-1][index]), np.ravel(offsets[1:][index])
    return starts, stops - starts


def _tensor(features: Features, rows: np.ndarray) -> torch.Tensor:
    values = features.values[rows]
    values = values.toarray() if sparse.issparse(values) else values
    kind = np.int64 if features.categories else np.float32
    return torch.from_numpy(values.astype(kind, copy=False))
