"""Drawing from sets of node pairs that are too large to list."""

import numpy as np

from gnnx.data.dataset import Dataset, offsets_of, ranges

_SPARE_DRAWS = 32


class PairSpace:
    """Some of the unordered pairs within each graph, numbered so that no draw is ever rejected.

    ``nodes[p]`` is paired with ``nodes[first[p]:stop[p]]``, and the pairs are numbered in that
    order. Those with the sorted numbers `without` are left out. `sizes` counts each graph's pairs.
    """

    def __init__(
        self,
        graph_sizes: np.ndarray,
        nodes: np.ndarray,
        first: np.ndarray,
        stop: np.ndarray,
        without: np.ndarray | None = None,
    ) -> None:
        without = np.empty(0, np.int64) if without is None else without
        self._nodes, self._first = nodes, first
        self._starts = offsets_of(stop - first)
        self._kept_before = without - np.arange(len(without))
        bounds = self._starts[offsets_of(graph_sizes)]
        self._bounds = bounds - np.searchsorted(without, bounds)
        self.sizes = np.diff(self._bounds)

    def draw(self, graphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a uniform pair for each of `graphs` that has any. They come in no set order."""
        return self._pairs(np.sort(self._numbers(graphs[self.sizes[graphs] > 0], rng)))

    def draw_distinct(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw ``counts[g] <= sizes[g]`` different pairs in each graph g, graph after graph."""
        graphs = np.arange(len(counts))
        # Where repeats would be common, start from all of a graph's pairs.
        listed = np.where(self.sizes <= 4 * counts, self.sizes, 0)
        numbers = ranges(self._bounds[:-1], listed)
        while True:
            own = np.searchsorted(self._bounds, numbers, side="right") - 1
            lacking = counts - np.bincount(own, minlength=len(counts))
            if (lacking <= 0).all():
                return self._pairs(numbers[sample_groups(own, counts, rng)])
            draws = np.where(lacking > 0, 2 * lacking + _SPARE_DRAWS, 0)
            numbers = np.sort(np.append(numbers, self._numbers(np.repeat(graphs, draws), rng)))
            numbers = numbers[np.diff(numbers, prepend=-1) != 0]  # np.unique hashes, and is slower

    def _numbers(self, graphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._bounds[graphs] + rng.integers(self.sizes[graphs])

    def _pairs(self, numbers: np.ndarray) -> np.ndarray:
        numbers = numbers + np.searchsorted(self._kept_before, numbers, side="right")
        place = np.searchsorted(self._starts, numbers, side="right") - 1
        partner = self._first[place] + numbers - self._starts[place]
        return np.stack([self._nodes[place], self._nodes[partner]], axis=1)


def non_edges(dataset: Dataset) -> PairSpace:
    """The pairs of distinct nodes of one graph that it does not join."""
    sizes, nodes = dataset.graph_sizes, np.arange(dataset.num_nodes)
    first, stop = nodes + 1, np.repeat(np.cumsum(sizes), sizes)
    lower, upper = dataset.src[::2], dataset.dst[::2]
    return PairSpace(sizes, nodes, first, stop, offsets_of(stop - first)[lower] + upper - lower - 1)


def sample_groups(groups: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The places of ``counts[g]`` random members of each group g, group after group."""
    order = rng.permutation(len(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    return order[ranges(0, np.bincount(groups)) < counts[groups[order]]]
