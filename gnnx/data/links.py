"""Link tasks: holding edges out of a graph, and drawing pairs that are no edge."""

from dataclasses import replace

import numpy as np

from gnnx.data.dataset import Dataset, Pairs, pair_keys

_VALID_SHARE, _TEST_SHARE = 0.05, 0.10
_MAX_DRAW = 1 << 24


class NonEdges:
    """Draws uniform pairs of distinct nodes that a data set's graph does not join."""

    def __init__(self, dataset: Dataset) -> None:
        self.num_nodes = dataset.num_nodes
        keys = pair_keys(dataset.src[::2], dataset.dst[::2], self.num_nodes)
        self.keys = np.append(np.sort(keys), self.num_nodes**2)  # the last ends every search
        self.count = self.num_nodes * (self.num_nodes - 1) // 2 - dataset.num_edges
        if not self.count:
            raise ValueError(f"{dataset.name} joins every pair, so it has no link to predict.")

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return `size` pairs, drawn independently, in the order of their lower node."""
        found = np.empty(0, np.int64)
        while len(found) < size:
            tries = int(1.1 * (size - len(found)) * self.num_nodes**2 / (2 * self.count)) + 16
            first, second = rng.integers(self.num_nodes, size=(2, min(tries, _MAX_DRAW)))
            keys = np.sort(pair_keys(first, second, self.num_nodes)[first != second])
            found = np.append(found, keys[self.keys[np.searchsorted(self.keys, keys)] != keys])
        return np.stack(np.divmod(found[_subset(len(found), size, rng)], self.num_nodes), axis=1)


def keep_edges(dataset: Dataset, keep: np.ndarray) -> Dataset:
    """Return `dataset` with the undirected edges that the mask `keep` marks."""
    both_ways = np.repeat(keep, 2)
    features = dataset.edge_features
    return replace(
        dataset,
        src=dataset.src[both_ways],
        dst=dataset.dst[both_ways],
        edge_features=features and replace(features, values=features.values[both_ways]),
    )


def as_link_dataset(dataset: Dataset, seed: int) -> Dataset:
    """Hold out 5% of a graph's edges for validation and 10% for test, with as many non-edges."""
    rng = np.random.default_rng(seed)
    num_valid, num_test = (int(share * dataset.num_edges) for share in (_VALID_SHARE, _TEST_SHARE))
    count = num_valid + num_test
    non_edges = NonEdges(dataset)
    if not num_valid or non_edges.count < 2 * count:
        raise ValueError(
            f"{dataset.name} has {dataset.num_edges} edges and {non_edges.count} other pairs, "
            "too few to hold some of each out: use a larger graph."
        )
    negative = np.empty((0, 2), np.int64)
    while len(negative) < count:
        negative = np.unique(np.vstack([negative, non_edges.draw(count, rng)]), axis=0)
    negative = rng.permutation(negative)[:count]
    held = rng.choice(dataset.num_edges, count, replace=False)
    positive = np.stack([dataset.src[2 * held], dataset.dst[2 * held]], axis=1)
    keep = np.ones(dataset.num_edges, bool)
    keep[held] = False
    return replace(
        keep_edges(dataset, keep),
        task="link",
        metric="rocauc",
        labels=None,
        split={},
        held_out={
            "valid": Pairs(positive[:num_valid], negative[:num_valid]),
            "test": Pairs(positive[num_valid:], negative[num_valid:]),
        },
    )


def _subset(total: int, size: int, rng: np.random.Generator) -> np.ndarray:
    chosen = np.ones(total, bool)
    chosen[rng.choice(total, total - size, replace=False)] = False
    return chosen
