"""Dividing nodes, pairs or graphs into training, validation and test parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gnnx.data.dataset import PARTS, Dataset, Features, Split
from gnnx.data.split_files import SPLIT_NOTE

SHARES = (0.8, 0.1, 0.1)
_VALID_SHARE_OF_FOLD = 0.1


def random_split(
    count: int, shares: Sequence[float], seed: int, classes: np.ndarray | None = None
) -> Split:
    """Deal the ids below `count` into "train", "valid" and "test", each sorted.

    Shares that add up to less than 1 leave the rest out. With `classes`, one for each id, every
    part gets its share of each class, to within one or two.

    >>> [len(ids) for ids in random_split(50, (0.8, 0.1, 0.1), seed=0).values()]
    [40, 5, 5]
    """
    parts = _deal(_spread(count, classes, np.random.default_rng(seed)), part_sizes(count, shares))
    return dict(zip(PARTS, parts, strict=True))


def split_in_order(count: int) -> Split:
    """The first 80%, the next 10% and the last 10%, for things that are in random order already."""
    parts = np.split(np.arange(count), [count * 8 // 10, count * 9 // 10])
    return dict(zip(PARTS, parts, strict=True))


def split_by_groups(groups: np.ndarray, shares: Sequence[float], seed: int) -> Split:
    """Deal whole groups at random. Each id goes with its group, which `groups` gives."""
    distinct, own = np.unique(groups, return_inverse=True)
    parts = random_split(len(distinct), shares, seed)
    return {part: np.flatnonzero(np.isin(own, ids)) for part, ids in parts.items()}


def part_sizes(count: int, shares: Sequence[float]) -> np.ndarray:
    """How many of `count` things each of the three parts gets, which is at least one."""
    if len(shares) != len(PARTS) or not min(shares) > 0 or sum(shares) > 1 + 1e-6:
        raise ValueError(
            f"The split {list(shares)} is not three positive shares that add up to at most 1: "
            "give those of train, valid and test, such as 0.8,0.1,0.1."
        )
    sizes = np.diff(np.rint(np.cumsum([0, *shares]) * count).clip(max=count)).astype(np.int64)
    if not sizes.all():
        raise ValueError(
            f"Splitting {count} by {list(shares)} leaves the {PARTS[sizes.argmin()]} part empty: "
            "use more data, or give that part a larger share."
        )
    return sizes


def stratified_folds(classes: np.ndarray, count: int, seed: int) -> tuple[Split, ...]:
    """Return `count` splits whose test parts partition the ids, all with the classes in proportion.

    A tenth of what a fold does not test on is its validation part.

    >>> [len(ids) for ids in stratified_folds(np.arange(100) % 2, 10, seed=0)[0].values()]
    [81, 9, 10]
    """
    total = len(classes)
    if not 2 <= count <= total - 2:
        raise ValueError(f"Cannot make {count} folds of {total}: use 2 to {max(total - 2, 2)}.")
    rng = np.random.default_rng(seed)
    order = _spread(total, classes, rng)
    folds = []
    for fold in range(count):
        test = np.sort(order[fold::count])
        rest = np.delete(np.arange(total), test)
        valid = max(1, round(_VALID_SHARE_OF_FOLD * len(rest)))
        parts = _deal(rest[_spread(len(rest), classes[rest], rng)], [len(rest) - valid, valid])
        folds.append(dict(zip(PARTS, (*parts, test), strict=True)))
    return tuple(folds)


def resplit(
    dataset: Dataset, shares: Sequence[float], seed: int, groups: np.ndarray | None = None
) -> Dataset:
    """Return `dataset` with a random split of all that has a label, in place of its own.

    With `groups`, one for each row of labels, each group stays in one part. So does each graph if
    the set's own split holds out whole graphs. Otherwise one column of classes is stratified.
    """
    labels = dataset.labels
    if labels is None:
        raise ValueError(
            f"{dataset.name} has no labels, so only its links can be learnt: use --task link."
        )
    known = np.flatnonzero(~np.isnan(labels).all(axis=1))
    if groups is None and dataset.task != "graph" and holds_out_graphs(dataset):
        groups = graphs_of_labels(dataset)
    if groups is not None:
        split = split_by_groups(groups[known], shares, seed)
    else:
        classes = labels[known] if labels.shape[1] == 1 and dataset.metric != "rmse" else None
        split = random_split(len(known), shares, seed, classes)
    return replace(without_split(dataset), split={part: known[ids] for part, ids in split.items()})


def without_split(dataset: Dataset) -> Dataset:
    notes = tuple(note for note in dataset.notes if not note.startswith(SPLIT_NOTE))
    return replace(dataset, split={}, folds=(), notes=notes)


def holds_out_graphs(dataset: Dataset) -> bool:
    """Whether the test nodes or pairs of a set all lie in graphs that have no training ones."""
    if not dataset.split or dataset.num_graphs == 1:
        return False
    graphs = graphs_of_labels(dataset)
    return not np.isin(graphs[dataset.split["test"]], graphs[dataset.split["train"]]).any()


def graphs_of(dataset: Dataset, nodes: np.ndarray) -> np.ndarray:
    """The graph that each of these nodes is in."""
    return np.searchsorted(dataset.offsets[0], nodes, side="right") - 1


def graphs_of_labels(dataset: Dataset) -> np.ndarray:
    """The graph of each graph, node or pair that has a row of labels."""
    if dataset.pairs is not None:
        return graphs_of(dataset, dataset.pairs[:, 0])
    return np.repeat(np.arange(len(dataset)), 1 if dataset.task == "graph" else dataset.graph_sizes)


def largest_component(dataset: Dataset) -> Dataset:
    """Return the largest connected part of a data set's one graph, with its nodes renumbered.

    They keep their order, and `node_ids` says which they are. Of equal parts, the first wins.
    """
    if dataset.num_graphs != 1 or dataset.task not in ("node", "link") or dataset.held_out:
        raise ValueError(
            "largest_component is for one graph without a split of its pairs, which "
            f"{dataset.name} is not: leave it out."
        )
    nodes = largest_component_nodes(dataset)
    new_id = np.full(dataset.num_nodes, -1, np.int32)
    new_id[nodes] = np.arange(len(nodes))
    edges = np.flatnonzero(new_id[dataset.src] >= 0)

    def renumbered(split: Split) -> Split:
        return {part: new_id[ids][new_id[ids] >= 0].astype(np.int64) for part, ids in split.items()}

    return replace(
        dataset,
        src=new_id[dataset.src[edges]],
        dst=new_id[dataset.dst[edges]],
        graph_sizes=np.array([len(nodes)]),
        node_features=take_rows(dataset.node_features, nodes),
        edge_features=take_rows(dataset.edge_features, edges),
        labels=None if dataset.labels is None else dataset.labels[nodes],
        split=renumbered(dataset.split),
        folds=tuple(map(renumbered, dataset.folds)),
        node_ids=nodes if dataset.node_ids is None else dataset.node_ids[nodes],
    )


def largest_component_nodes(dataset: Dataset) -> np.ndarray:
    """The sorted ids of the nodes that `largest_component` keeps."""
    component = components(dataset.src, dataset.dst, dataset.num_nodes)
    return np.flatnonzero(component == np.bincount(component).argmax())


def components(src: np.ndarray, dst: np.ndarray, num_nodes: int) -> np.ndarray:
    """The number of each node's connected part, ignoring direction."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    edges = coo_array((np.ones(len(src), bool), (src, dst)), (num_nodes, num_nodes))
    return csgraph.connected_components(edges, directed=False)[1]


def take_rows(features: Features | None, rows: np.ndarray) -> Features | None:
    return features and replace(features, values=features.values[rows])


def _spread(count: int, classes: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A random order of the ids, in which each class is one run."""
    order = rng.permutation(count)
    if classes is None:
        return order
    if np.size(classes) != count:
        raise ValueError(f"Got {np.size(classes)} classes for {count} ids: give one for each.")
    return order[np.argsort(np.ravel(classes)[order], kind="stable")]


def _deal(order: np.ndarray, sizes: Sequence[int] | np.ndarray) -> list[np.ndarray]:
    """Take parts of these sizes from `order`, each evenly spaced through what is still left."""
    parts = []
    for size in sizes:
        places = (2 * np.arange(size) + 1) * len(order) // (2 * size)
        parts.append(np.sort(order[places]))
        order = np.delete(order, places)
    return parts
