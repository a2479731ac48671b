"""The packed data set: any number of graphs as one disjoint union, in flat arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from dgl import DGLGraph

TaskName = Literal["node", "link", "pair", "graph"]
Split = dict[str, np.ndarray]
PARTS = ("train", "valid", "test")


class Edges(NamedTuple):
    """The structure of a data set alone, as `Dataset` has it."""

    src: np.ndarray
    dst: np.ndarray
    graph_sizes: np.ndarray

    @classmethod
    def among(cls, arrays: Mapping[str, np.ndarray]) -> "Edges":
        """From the arrays that have the names of these fields."""
        return cls(*(arrays[name] for name in cls._fields))


class Pairs(NamedTuple):
    """Held-out node pairs, shape (pairs, 2): those that are edges, and those that are not."""

    positive: np.ndarray
    negative: np.ndarray


@dataclass(frozen=True)
class Features:
    """One row for each node or edge: numbers (float32, dense or SciPy CSR), or category ids.

    For ids, `categories` gives the number of categories in each column.
    """

    values: Any
    categories: tuple[int, ...] | None = None

    def one_hot(self) -> np.ndarray:
        """Dense features as numbers, with a column for each category of ids."""
        if self.categories is None:
            return self.values
        columns = np.zeros((len(self.values), sum(self.categories)), np.float32)
        np.put_along_axis(columns, self.values + offsets_of(np.array(self.categories))[:-1], 1, 1)
        return columns


@dataclass(frozen=True, repr=False)
class Dataset:
    """Simple undirected graphs with their features, labels, split and metric.

    ``len(data)`` counts the graphs, ``data[i]`` is one as a DGL graph, and ``data[ids]`` is a
    batch of them.

    Attributes
    ----------
    task
        What the labels and the split are for.
    metric
        "acc", "rocauc", "ap", "rmse" or "hits@K", as OGB names them.
    src, dst
        Edges in union node ids, as `undirected` lays them out. A link set has its training
        edges here, and no others.
    graph_sizes
        The node count of each graph.
    labels
        float32, one row for each node, pair or graph and one column for each task. NaN is
        missing. A set with none is for link prediction, or only for telling graphs apart.
    split
        The node, pair or graph ids of "train", "valid" and "test".
    held_out
        For a link set, the pairs of "valid" and "test".
    notes
        What a reader of results on this set has to know.
    pairs
        For a pair task, the two nodes that each row of `labels` is about, shape (pairs, 2).
    folds
        The splits of a cross-validation. `split` is then the first.
    classes
        What the source calls class 0, 1, ... of a single label column.
    schema
        How the source's columns and categories became these arrays, as JSON. A run keeps it, so
        that new input is read the same way.
    node_ids
        What the source calls each node, as integers or text, unless that is 0, 1, ...
    """

    name: str
    task: TaskName
    metric: str
    src: np.ndarray
    dst: np.ndarray
    graph_sizes: np.ndarray
    node_features: Features | None = None
    edge_features: Features | None = None
    labels: np.ndarray | None = None
    split: Split = field(default_factory=dict)
    held_out: dict[str, Pairs] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    pairs: np.ndarray | None = None
    folds: tuple[Split, ...] = ()
    classes: tuple[str, ...] = ()
    schema: dict[str, Any] = field(default_factory=dict)
    node_ids: np.ndarray | None = None

    def __post_init__(self) -> None:
        lower, upper = self.src[::2], self.dst[::2]
        keys = lower.astype(np.int64) * self.num_nodes + upper
        if not (
            np.array_equal(lower, self.dst[1::2])
            and np.array_equal(upper, self.src[1::2])
            and (lower < upper).all()
            and (keys[1:] > keys[:-1]).all()
        ):
            raise ValueError(
                f"The edges of {self.name} are not packed: make them with gnnx.data.undirected."
            )

    @property
    def num_graphs(self) -> int:
        return len(self.graph_sizes)

    @property
    def num_nodes(self) -> int:
        return int(self.graph_sizes.sum())

    @property
    def num_edges(self) -> int:
        """Undirected edges: half the length of `src`."""
        return len(self.src) // 2

    def __len__(self) -> int:
        return self.num_graphs

    def __iter__(self) -> Iterator["DGLGraph"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> "DGLGraph":
        """One graph or, for a slice, ids or a mask, a batch of graphs in that order.

        Features are dense copies in ``ndata["feat"]`` and ``edata["feat"]``: int64 for category
        ids and float32 for numbers. A node task adds ``ndata["label"]``, which is a row of
        `labels`, and ``train_mask``, ``val_mask`` and ``test_mask``.

        >>> from gnnx.data import load_dataset
        >>> data = load_dataset("rings")
        >>> batch = data[data.split["test"]]
        >>> batch.batch_size, tuple(data[0].ndata["feat"].shape) == (data.graph_sizes[0], 1)
        (200, True)
        """
        from gnnx.data.to_dgl import to_dgl  # needs torch

        return to_dgl(self, index)

    @cached_property
    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each graph starts, and the last one ends: among the nodes, and in `src`."""
        nodes = offsets_of(self.graph_sizes)
        return nodes, 2 * np.searchsorted(self.src[::2], nodes)

    def __repr__(self) -> str:
        graphs = f"{self.num_graphs:,} graphs, " if self.num_graphs != 1 else ""
        return f"{self.name}: {graphs}{self.num_nodes:,} nodes, {self.num_edges:,} edges"


def pair_keys(first: np.ndarray, second: np.ndarray, num_nodes: int) -> np.ndarray:
    """One int64 for each unordered pair of nodes."""
    return np.minimum(first, second).astype(np.int64) * num_nodes + np.maximum(first, second)


def undirected(
    src: np.ndarray, dst: np.ndarray, num_nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``(src, dst, rows)`` of the simple undirected graph; `rows` are the input rows used.

    Edges 2i and 2i + 1 are the two directions of the i-th pair, lower id first. Pairs are sorted,
    so the edges of each graph of a union lie together.

    >>> [array.tolist() for array in undirected(np.array([2, 1, 0, 1]), np.array([1, 1, 1, 2]), 3)]
    [[0, 1, 1, 2], [1, 0, 2, 1], [2, 2, 0, 0]]
    """
    rows = np.flatnonzero(src != dst)
    keys, row_bits = pair_keys(src, dst, num_nodes)[rows], len(src).bit_length()
    if (int(num_nodes) ** 2).bit_length() + row_bits < 64:
        # Sorting values is several times as fast as argsort, so each row rides below its key.
        keys = np.sort(keys << row_bits | rows)
        keys, rows = keys >> row_bits, keys & ((1 << row_bits) - 1)
    else:
        order = np.argsort(keys, kind="stable")
        keys, rows = keys[order], rows[order]
    is_first = np.diff(keys, prepend=-1) != 0
    return *edges_of(keys[is_first], num_nodes), np.repeat(rows[is_first], 2)


def edges_of(keys: np.ndarray, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """A data set's `src` and `dst`, from the sorted and distinct `pair_keys` of its edges."""
    lower, upper = np.divmod(keys, num_nodes)
    src, dst = (np.stack(ends, 1, dtype=np.int32) for ends in ((lower, upper), (upper, lower)))
    return src.ravel(), dst.ravel()


def constant_features(count: int) -> Features:
    """The same feature on every node. With none, a node task would learn a vector for each."""
    return Features(np.zeros((count, 1), np.uint8), (1,))


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ranges(starts: np.ndarray | int, lengths: np.ndarray) -> np.ndarray:
    """Count up from each start for its length, one run after another.

    >>> ranges(np.array([5, 9, 0]), np.array([2, 0, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
