"""OGB's metadata, feature sizes and evaluators, without ``import ogb``.

That import contacts the network, and loads PyG and DGL. The files used here import nothing else
from their package, so each is loaded alone.
"""

import csv
import importlib.util
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

from gnnx.data.dataset import TaskName

_TASKS: tuple[TaskName, ...] = ("graph", "node", "link")


@dataclass(frozen=True)
class OgbEntry:
    """What OGB publishes about one of its data sets."""

    name: str
    task: TaskName
    metric: str
    split: str
    url: str
    has_node_features: bool
    has_edge_features: bool
    unsupported: str | None

    @property
    def folder(self) -> str:
        return self.name.replace("-", "_")

    def require_support(self) -> None:
        if self.unsupported:
            raise ValueError(
                f"{self.name} {self.unsupported}, which gnnx does not support: choose another set."
            )


@cache
def ogb_entries() -> dict[str, OgbEntry]:
    entries = {}
    for task in _TASKS:
        with open(_root() / f"{task}proppred" / "master.csv", newline="") as file:
            keys, *columns = zip(*csv.reader(file), strict=True)
        for column in columns:
            facts = dict(zip(keys, column, strict=True))
            entries[column[0]] = OgbEntry(
                name=column[0],
                task=task,
                metric=facts["eval metric"],
                split=facts["split"],
                url=facts["url"].replace("http://", "https://"),
                has_node_features=facts["has_node_attr"] == "True",
                has_edge_features=facts["has_edge_attr"] == "True",
                unsupported=_unsupported(facts),
            )
    return entries


@cache
def ogb_module(path: str) -> ModuleType:
    """Load one file of the package, such as ``utils/features.py``."""
    spec = importlib.util.spec_from_file_location(f"{__name__}.{path}", _root() / path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def molecule_categories() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The table sizes of the nine atom features and the three bond features."""
    features = ogb_module("utils/features.py")
    return tuple(features.get_atom_feature_dims()), tuple(features.get_bond_feature_dims())


def molecular_sizes(values: np.ndarray, kind: str) -> tuple[int, ...] | None:
    """Those table sizes, if these features of a "node" or an "edge" could all be OGB's ids."""
    sizes = molecule_categories()[kind == "edge"]
    if len(sizes) != values.shape[1]:
        return None
    are_whole = values.dtype.kind != "f" or (values == np.floor(values)).all()
    return sizes if are_whole and values.min(initial=0) >= 0 and (values < sizes).all() else None


def _unsupported(facts: dict[str, str]) -> str | None:
    if facts.get("is hetero") == "True":
        return "has several types of node"
    if facts["binary"] == "True":
        return "is not stored as CSV files"
    if facts["eval metric"] in ("mrr", "F1"):
        return f"is scored by {facts['eval metric']}"
    return None


def _root() -> Path:
    spec = importlib.util.find_spec("ogb")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("gnnx needs the ogb package: pip install ogb")
    return Path(spec.origin).parent
