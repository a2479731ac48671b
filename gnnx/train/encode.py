"""Running the kernels once over a whole data set, and turning their results into model input."""

import numpy as np

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.train.config import Config
from gnnx.transforms import encodings as kernels

# Across graphs, anchors give one column for each set size from about 1 to about 2**7.
_POOLED_SIZES = 8


def node_encodings(dataset: Dataset, config: Config) -> np.ndarray | None:
    """The columns of all the run's encodings, as float32."""
    blocks = [_columns(name, dataset, config) for name in config.node_encodings]
    return np.hstack(blocks, dtype=np.float32) if blocks else None


def edge_coefficients(dataset: Dataset, config: Config) -> np.ndarray | None:
    if not config.entry.coefficients:
        return None
    encoding = kernels.Coefficients(config.lam, config.normalize)
    return _result(encoding, "coefficients", dataset).astype(np.float32)


def anchor_encoding(config: Config) -> kernels.Anchors:
    return kernels.Anchors(config.anchor_copies, config.max_hops, config.data_seed)


def _columns(name: str, dataset: Dataset, config: Config) -> np.ndarray:
    if name == "anchors":
        distance = _result(anchor_encoding(config), "distance", dataset)
        closeness = np.zeros(distance.shape, np.float32)
        np.divide(1, distance + 1, out=closeness, where=distance >= 0, dtype=np.float32)
        if dataset.task == "graph":
            return _pool_by_set_size(closeness, dataset.graph_sizes, config.anchor_copies)
        return closeness
    encoding, key = {
        "walks": (kernels.Walks(config.walk_length), "walks"),
        "cycles": (kernels.Cycles(config.cycle_length), "cycles"),
        "returns": (kernels.Returns(config.return_length), "returns"),
        "identity": (kernels.Returns(config.identity_length, self_loops=True), "returns"),
    }[name]
    values = _result(encoding, key, dataset)
    return values if key == "returns" else np.log1p(values, dtype=np.float64)


def _result(encoding: kernels.Encoding, key: str, dataset: Dataset) -> np.ndarray:
    return kernels.encode_cached(encoding, dataset.src, dataset.dst, dataset.graph_sizes)[key]


def _pool_by_set_size(closeness: np.ndarray, graph_sizes: np.ndarray, copies: int) -> np.ndarray:
    """Average over the sets of each size, smallest first: only that means the same in any graph."""
    pooled = np.zeros((len(closeness), _POOLED_SIZES), np.float32)
    levels, sets_per_level = gk.anchor_set_levels(graph_sizes, copies=copies)
    for count in np.unique(levels[graph_sizes > 0]):
        sets = sets_per_level[levels == count].max()
        nodes = np.repeat(levels == count, graph_sizes)
        means = closeness[nodes, : count * sets].reshape(-1, count, sets).mean(axis=2)
        pooled[nodes, :count] = means[:, ::-1][:, :_POOLED_SIZES]
    return pooled
