"""Counting the pairs whose outputs differ by more than relabelling a graph can explain."""

from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree

from gnnx.data import Dataset
from gnnx.data.expressive import BREC_CATEGORIES
from gnnx.expressiveness.config import ExpressivenessConfig
from gnnx.expressiveness.graphs import colour_classes, encoded, new_network, relabelled
from gnnx.progress import Report
from gnnx.train.batches import even_batches
from gnnx.train.tasks import finite

MARGIN = 100
_BATCH_NODES = 256
_IN_PAIRS = ("brec", "exp", "cexp")


class Trial:
    """A set's graphs three times over, each time numbered anew.

    The first are compared with one another. The second set the threshold. The third are the
    control, which has no say in it.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self.name = dataset.name
        graphs = np.arange(dataset.num_graphs)
        if dataset.name == "csl":  # a class is one graph, relabelled
            assert dataset.labels is not None
            graphs = np.unique(dataset.labels, return_index=True)[1]
        self.graphs = relabelled(dataset, np.tile(graphs, 3), np.random.default_rng(seed))

    def of_wl(self) -> dict[str, Any]:
        return self.count(colour_classes(self.graphs)[:, None])

    def of_network(self, config: ExpressivenessConfig, report: Report) -> dict[str, Any]:
        graphs, count = encoded(self.graphs, config), self.graphs.num_graphs
        batches = even_batches(np.arange(count), 1 + _BATCH_NODES * count // self.graphs.num_nodes)
        outputs = []
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.manual_seed(config.seed)
            network = new_network(graphs, config).eval()
            for batch in batches:
                outputs.append(finite(network(graphs.batch(batch))))
                report(batch[-1] / count)
        return self.count(np.vstack(outputs))

    def count(self, outputs: np.ndarray) -> dict[str, Any]:
        """Two graphs are told apart if any output differs by more than their threshold."""
        first, second, third = np.split(outputs, 3)
        # Dense graphs round far worse than sparse ones, so each category has its own threshold.
        kinds = np.repeat(BREC_CATEGORIES, 2) if self.name == "brec" else np.zeros(len(first))
        each = np.empty(len(first))
        for kind in np.unique(kinds):
            each[kinds == kind] = _threshold(first[kinds == kind], second[kinds == kind])
        facts = {"threshold": float(each.max()), "control": int((_gaps(first, third) > each).sum())}
        if self.name in _IN_PAIRS:
            counts = tally(self.name, _gaps(first[::2], first[1::2]) > each[::2])
            for kind, part in counts.get("categories", {}).items():
                part["threshold"] = float(each[kinds == kind][0])
            return counts | facts
        tree, pairs = KDTree(first), len(first) * (len(first) - 1) // 2
        alike = (int(tree.count_neighbors(tree, each[0], p=np.inf)) - len(first)) // 2
        return {"separated": pairs - alike, "pairs": pairs} | facts


def tally(name: str, apart: np.ndarray) -> dict[str, Any]:
    """The counts of a set of pairs, from whether each was told apart."""
    counts: dict[str, Any] = {"separated": int(apart.sum()), "pairs": len(apart)}
    if name == "brec":
        kinds = np.array(BREC_CATEGORIES)
        counts["categories"] = {
            kind: tally(kind, apart[kinds == kind]) for kind in dict.fromkeys(BREC_CATEGORIES)
        }
        counts["missed"] = np.flatnonzero(~apart).tolist()
    return counts


def _threshold(outputs: np.ndarray, again: np.ndarray) -> float:
    if outputs.dtype.kind == "i":
        return 0.0
    # Where every sum comes out the same, the last digit is still no evidence.
    last_digit = np.spacing(np.abs(outputs).max())
    return MARGIN * float(max(_gaps(outputs, again).max(), last_digit))


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first - second).max(axis=1)
