"""Running the kernels once over a whole data set, and turning their results into model input."""

import numpy as np
from numpy.typing import DTypeLike

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.train.config import Config
from gnnx.train.ranks import in_shards
from gnnx.transforms import encodings as kernels

# Across graphs, anchors give one column for each set size from about 1 to about 2**7.
_POOLED_SIZES = 8


def node_encodings(
    dataset: Dataset, config: Config, cache: bool = True, dtype: DTypeLike = np.float32
) -> np.ndarray | None:
    """The columns of all the run's encodings. `cache` is for graphs that recur."""
    blocks = [_columns(name, dataset, config, cache, dtype) for name in config.node_encodings]
    return np.hstack(blocks, dtype=dtype) if blocks else None


def edge_coefficients(
    dataset: Dataset, config: Config, cache: bool = True, dtype: DTypeLike = np.float32
) -> np.ndarray | None:
    if not config.entry.coefficients:
        return None
    encoding = kernels.Coefficients(config.lam, config.normalize)
    return _results(encoding, dataset, cache)["coefficients"].astype(dtype)


def anchor_encoding(config: Config) -> kernels.Anchors:
    return kernels.Anchors(config.anchor_copies, config.max_hops, config.data_seed)


def closeness(hops: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """1 / (hops + 1), and 0 where `hops` is -1."""
    return np.divide(1, hops + 1, out=np.zeros(hops.shape, dtype), where=hops >= 0, dtype=dtype)


def _columns(
    name: str, dataset: Dataset, config: Config, cache: bool, dtype: DTypeLike
) -> np.ndarray:
    if name == "degree":
        return np.log1p(np.bincount(dataset.src, minlength=dataset.num_nodes))[:, None]
    if name == "anchors":
        columns = closeness(_results(anchor_encoding(config), dataset, cache)["distance"], dtype)
        if config.pool_anchors:
            return _pool_by_set_size(columns, dataset.graph_sizes, config.anchor_copies)
        return columns
    encoding, key = {
        "walks": (kernels.Walks(config.walk_length), "walks"),
        "cycles": (kernels.Cycles(config.cycle_length), "cycles"),
        "returns": (kernels.Returns(config.return_length), "returns"),
        "identity": (kernels.Returns(config.identity_length, self_loops=True), "returns"),
    }[name]
    values = _results(encoding, dataset, cache)[key]
    return values if key == "returns" else np.log1p(values, dtype=np.float64)


def _results(encoding: kernels.Encoding, dataset: Dataset, cache: bool) -> kernels.Arrays:
    if cache:
        return in_shards(lambda edges: kernels.encode_cached(encoding, *edges), dataset)
    return encoding.compute((dataset.src, dataset.dst), dataset.graph_sizes)


def _pool_by_set_size(columns: np.ndarray, graph_sizes: np.ndarray, copies: int) -> np.ndarray:
    """Average over the sets of each size, smallest first: only that means the same in any graph."""
    pooled = np.zeros((len(columns), _POOLED_SIZES), columns.dtype)
    levels, sets_per_level = gk.anchor_set_levels(graph_sizes, copies=copies)
    for count in np.unique(levels[graph_sizes > 0]):
        sets = sets_per_level[levels == count].max()
        nodes = np.repeat(levels == count, graph_sizes)
        means = columns[nodes, : count * sets].reshape(-1, count, sets).mean(axis=2)
        pooled[nodes, :count] = means[:, ::-1][:, :_POOLED_SIZES]
    return pooled
