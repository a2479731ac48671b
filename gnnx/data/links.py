"""Making link and pair tasks of a data set that has others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gnnx.data.dataset import Dataset, Pairs
from gnnx.data.pair_space import PairSpace, non_edges, sample_groups
from gnnx.data.splits import SHARES, graphs_of, random_split, take_rows, without_split

LINK_SHARES = (0.85, 0.05, 0.10)
MAX_POSITIVE_PAIRS = 1 << 17


def keep_edges(dataset: Dataset, keep: np.ndarray) -> Dataset:
    """Return `dataset` with the undirected edges that the mask `keep` marks."""
    both_ways = np.repeat(keep, 2)
    return replace(
        dataset,
        src=dataset.src[both_ways],
        dst=dataset.dst[both_ways],
        edge_features=take_rows(dataset.edge_features, both_ways),
    )


def edge_pairs(dataset: Dataset) -> np.ndarray:
    """Each undirected edge once, shape (edges, 2)."""
    return dataset.src.reshape(-1, 2)


def as_link_dataset(dataset: Dataset, seed: int, shares: Sequence[float] = LINK_SHARES) -> Dataset:
    """Hold out random edges for validation and test, each with a non-edge of the same graph.

    A graph that runs out of non-edges, as a clique does, keeps its other edges for training.
    """
    rng = np.random.default_rng(seed)
    edges, others = edge_pairs(dataset), non_edges(dataset)
    graphs = graphs_of(dataset, edges[:, 0])
    too_few = ValueError(
        f"{dataset.name} has {len(edges)} edges and {others.sizes.sum()} other pairs, "
        "too few to hold some of each out: use a larger graph."
    )
    if len(edges) * min(shares) < 1 and min(shares) > 0:
        raise too_few
    split = random_split(len(edges), shares, seed)
    wanted = np.concatenate([split["valid"], split["test"]])
    counts = np.minimum(np.bincount(graphs[wanted], minlength=dataset.num_graphs), others.sizes)
    chosen = sample_groups(graphs[wanted], counts, rng)
    is_valid = chosen < len(split["valid"])
    if is_valid.all() or not is_valid.any():
        raise too_few
    positive, negative = edges[wanted[chosen]], others.draw_distinct(counts, rng)
    keep = np.zeros(len(edges), bool)
    keep[split["train"]] = keep[wanted] = True
    keep[wanted[chosen]] = False
    return replace(
        _without_labels(keep_edges(dataset, keep)),
        task="link",
        held_out={
            "valid": Pairs(positive[is_valid], negative[is_valid]),
            "test": Pairs(positive[~is_valid], negative[~is_valid]),
        },
    )


def as_pair_dataset(dataset: Dataset, seed: int, shares: Sequence[float] = SHARES) -> Dataset:
    """Ask of two nodes of one graph whether they have the same class. The graph stays whole.

    Each graph gives as many pairs that do as pairs that do not: all of the rarer kind, or a
    sample where that would be over `MAX_POSITIVE_PAIRS` in all.
    """
    labels = dataset.labels
    if dataset.task != "node" or labels is None or labels.shape[1] > 1 or dataset.metric == "rmse":
        raise ValueError(
            f"{dataset.name} has neither labelled pairs nor one class for each node, so it has no "
            f"pair task: use --task {dataset.task}."
        )
    same, different = _by_class(dataset, labels[:, 0])
    counts = np.minimum(same.sizes, different.sizes)
    if not counts.any():
        raise ValueError(
            f"No graph of {dataset.name} has both two nodes of one class and two of different "
            "classes, so it has no pair task: use --task node."
        )
    if counts.sum() > MAX_POSITIVE_PAIRS:
        ends = np.rint(MAX_POSITIVE_PAIRS * (np.cumsum(counts) / counts.sum())).astype(np.int64)
        counts = np.minimum(counts, np.diff(ends, prepend=0))
    rng = np.random.default_rng(seed)
    pairs = np.vstack([same.draw_distinct(counts, rng), different.draw_distinct(counts, rng)])
    # The spaces list a pair's lower class first, which a model must not learn from.
    pairs = rng.permuted(pairs, axis=1)
    half = len(pairs) // 2
    split = random_split(half, shares, seed, graphs_of(dataset, pairs[:half, 0]))
    return replace(
        _without_labels(dataset),
        task="pair",
        pairs=pairs,
        labels=(np.arange(len(pairs)) < half).astype(np.float32)[:, None],
        split={part: np.concatenate([ids, ids + half]) for part, ids in split.items()},
    )


def _by_class(dataset: Dataset, classes: np.ndarray) -> tuple[PairSpace, PairSpace]:
    """The pairs of labelled nodes that share their class, and those that do not."""
    nodes = np.flatnonzero(~np.isnan(classes))
    graphs = graphs_of(dataset, nodes)
    nodes = nodes[np.lexsort((classes[nodes], graphs))]
    starts_run = (np.diff(graphs, prepend=-1) != 0) | (np.diff(classes[nodes], prepend=np.nan) != 0)
    runs = np.cumsum(starts_run)
    class_end, graph_end = (np.searchsorted(keys, keys, side="right") for keys in (runs, graphs))
    sizes = np.bincount(graphs, minlength=dataset.num_graphs)
    return (
        PairSpace(sizes, nodes, np.arange(len(nodes)) + 1, class_end),
        PairSpace(sizes, nodes, class_end, graph_end),
    )


def _without_labels(dataset: Dataset) -> Dataset:
    return replace(without_split(dataset), metric="rocauc", labels=None, pairs=None, classes=())
