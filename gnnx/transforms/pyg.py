"""The transforms for PyTorch Geometric. See `gnnx.transforms.features` for their parameters."""

import copy

import numpy as np
import torch

from gnnx.transforms import features

try:
    from torch_geometric.data import Data
    from torch_geometric.transforms import BaseTransform
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "gnnx.transforms.pyg needs PyTorch Geometric: pip install torch-geometric.", name=error.name
    ) from error


class _Transform(features.Features, BaseTransform):
    def __call__(self, data: Data) -> Data:
        """Return a graph with the new attributes that shares all else with `data`, unchanged."""
        return self.forward(copy.copy(data))

    def forward(self, data: Data) -> Data:
        if not isinstance(data, Data):
            raise TypeError(
                f"{type(self).__name__} takes PyG's Data or Batch, not a {type(data).__name__}: "
                "convert HeteroData with to_homogeneous(), and use gnnx.transforms for DGL."
            )
        edge_index = _edge_index(data)
        sizes = _graph_sizes(data)
        for name, tensor in self.tensors(edge_index[0], edge_index[1], sizes).items():
            data[name] = tensor
            if hasattr(data, "_slice_dict"):
                _record_slices(data, name, sizes, self.on_edges)
        return data


def _edge_index(data: Data) -> torch.Tensor:
    if (edge_index := data.edge_index) is not None:
        return edge_index
    if "adj_t" in data or "adj" in data:
        raise ValueError("This transform reads edge_index: apply it before ToSparseTensor.")
    return torch.empty((2, 0), dtype=torch.long)


def _graph_sizes(data: Data) -> np.ndarray:
    if "ptr" in data:
        return np.diff(data.ptr.cpu().numpy())
    if data.batch is None:
        return np.array([data.num_nodes or 0])
    graph_of = data.batch.cpu().numpy()
    if (np.diff(graph_of) < 0).any():
        raise ValueError("The nodes of each graph must be adjacent: sort them by data.batch.")
    return np.bincount(graph_of)


def _record_slices(batch: Data, name: str, sizes: np.ndarray, on_edges: bool) -> None:
    """Tell `Batch.to_data_list` where to cut the new attribute. PyG has no public way to."""
    if on_edges:
        slices = batch._slice_dict.get("edge_index", torch.zeros(len(sizes) + 1, dtype=torch.long))
    else:
        slices = torch.from_numpy(np.concatenate([[0], np.cumsum(sizes)]))
    # New dictionaries, since a copy of a batch shares these with the original.
    batch._slice_dict = {**batch._slice_dict, name: slices}
    batch._inc_dict = {**batch._inc_dict, name: torch.zeros(len(sizes), dtype=torch.long)}


class AnchorDistances(features.AnchorDistances, _Transform):
    pass


class ClosedWalks(features.ClosedWalks, _Transform):
    pass


class ReturnProbabilities(features.ReturnProbabilities, _Transform):
    pass


class CycleCounts(features.CycleCounts, _Transform):
    pass


class StructuralCoefficients(features.StructuralCoefficients, _Transform):
    pass
