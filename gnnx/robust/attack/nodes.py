"""The features and classes of a data set's nodes, and which of them to attack."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse, special

from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of

_MOST_EXTREMES = 10


def classes_of(dataset: Dataset) -> np.ndarray:
    """Each node's class, or -1. Refuses a data set that is not one graph with classes of nodes."""
    labels = dataset.labels
    if dataset.task != "node" or labels is None or labels.shape[1] > 1 or dataset.metric == "rmse":
        raise ValueError(
            f"An attack turns a node from its class, but {dataset.name} is not set up to predict "
            "one class for each node: choose a data set or run that is, such as cora."
        )
    if dataset.num_graphs != 1:
        raise ValueError(
            f"An attack works on one graph, but {dataset.name} has {dataset.num_graphs}: choose "
            "another data set."
        )
    return np.nan_to_num(labels[:, 0], nan=-1).astype(np.int64)


def labelled(dataset: Dataset, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of one part of the split that have a class, and their classes."""
    classes, nodes = classes_of(dataset), np.asarray(dataset.split.get(part, ()), np.int64)
    nodes = nodes[classes[nodes] >= 0]
    if not len(nodes):
        raise ValueError(f"{dataset.name} has no label in the {part} part: use another split.")
    return nodes, classes[nodes]


def feature_matrix(dataset: Dataset) -> sparse.csr_array:
    """The node features as numbers: categories one-hot, and without features the identity."""
    features = dataset.node_features
    if features is None:
        return sparse.eye_array(dataset.num_nodes, dtype=np.float32, format="csr")
    if features.categories is None:
        return sparse.csr_array(features.values, dtype=np.float32)
    starts = offsets_of(np.array(features.categories))
    columns = (features.values + starts[:-1]).ravel()
    rows = np.arange(dataset.num_nodes).repeat(len(features.categories))
    shape = dataset.num_nodes, starts[-1]
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def lead(scores: np.ndarray, labels: np.ndarray | int) -> np.ndarray:
    """Along the last axis, the score of the right class minus the highest other."""
    is_right = np.arange(scores.shape[-1]) == np.asarray(labels)[..., None]
    return (scores * is_right).sum(axis=-1) - np.where(is_right, -np.inf, scores).max(axis=-1)


def margins(logits: np.ndarray, labels: np.ndarray | int) -> np.ndarray:
    """The `lead` in probability. A node counts as correct if this is above 0.

    >>> margins(np.log([[0.5, 0.3, 0.2]] * 2), np.array([0, 2])).round(6).tolist()
    [0.2, -0.3]
    """
    return lead(special.softmax(logits.astype(np.float64), axis=-1), labels)


def choose_targets(nodes: np.ndarray, clean: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Of the `nodes` whose `clean` margin is above 0: the surest, the least sure and random ones.

    Each extreme gets a quarter of `count`, and at most 10. If too few are correct, all are taken.
    """
    correct = nodes[clean > 0][np.argsort(clean[clean > 0], kind="stable")]
    if not len(correct):
        raise ValueError("The model gets no node right, so there is none to attack: train it more.")
    if len(correct) <= count:
        return np.sort(correct)
    extremes = min(_MOST_EXTREMES, count // 4)
    lowest, middle, highest = np.split(correct, [extremes, len(correct) - extremes])
    drawn = np.random.default_rng(seed).choice(middle, count - 2 * extremes, replace=False)
    return np.sort(np.concatenate([lowest, drawn, highest]))


def positions(given: Sequence[str], ids: np.ndarray, kind: str) -> np.ndarray:
    """Where each of the `given` nodes is in `ids`, without repeats."""
    nodes = list(dict.fromkeys(given))
    places = pd.Index(ids.astype(str)).get_indexer(nodes)
    if places.min() < 0:
        raise ValueError(
            f"Node {nodes[places.argmin()]} is not a {kind}: choose from those, such as "
            f"{', '.join(map(str, ids[:3]))}."
        )
    return places
