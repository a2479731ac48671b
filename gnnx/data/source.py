"""What every reader offers, and what a user may tell it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnnx.data.dataset import Dataset, Edges
from gnnx.data.split_files import with_split_file

Schema = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """The arguments of `as_dataset`, which explains them."""

    labels: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    metric: str | None = None
    task: str | None = None
    split_file: Path | None = None


class Listing(NamedTuple):
    """Rows in their user's order: the columns that name them, and what each one is in the set.

    `places` has the id of a node or graph, or the two node ids of a pair.
    """

    ids: dict[str, np.ndarray]
    places: np.ndarray


@dataclass(frozen=True)
class NewInput:
    """Graphs to predict on. An unreadable row of `graphs` has the place -1, and an error."""

    dataset: Dataset
    nodes: Listing
    pairs: Listing
    graphs: Listing
    errors: dict[int, str] = field(default_factory=dict)

    @classmethod
    def numbered(cls, data: Dataset, first: int = 0) -> "NewInput":
        """Name graphs, and nodes that have no ids, by their places, counting from `first`."""
        nodes, graphs = np.arange(data.num_nodes), np.arange(data.num_graphs)
        pairs = data.src.reshape(-1, 2) if data.pairs is None else data.pairs
        ids = nodes + first if data.node_ids is None else data.node_ids
        return cls(
            replace(data, notes=()),
            Listing({"node_id": ids}, nodes),
            Listing({"src_id": ids[pairs[:, 0]], "dst_id": ids[pairs[:, 1]]}, pairs),
            Listing({"graph_id": graphs + first}, graphs),
        )


class Source(ABC):
    """A data set that has been found, and not yet read."""

    @abstractmethod
    def dataset(self) -> Dataset: ...

    def structure(self) -> Edges:
        data = self.dataset()
        return Edges(data.src, data.dst, data.graph_sizes)

    def node_ids(self) -> np.ndarray | None:
        """What the source calls the nodes of `structure`, if it names them."""
        return None

    def read(self, options: Options) -> Dataset:
        return with_options(self.dataset(), options)

    def new_input(self, schema: Schema) -> NewInput:
        """Read the graphs as those that gave `schema` were read. Labels need not be there."""
        return NewInput.numbered(self.dataset())


class OwnSource(Source):
    """A user's data, among whose columns the options choose."""

    @abstractmethod
    def read(self, options: Options) -> Dataset: ...

    def dataset(self) -> Dataset:
        return self.read(Options())


@dataclass(frozen=True)
class Made(Source):
    """A data set that one function makes."""

    make: Callable[[], Dataset]

    def dataset(self) -> Dataset:
        return self.make()


def with_options(data: Dataset, options: Options) -> Dataset:
    """Apply the options to a data set that has no named columns."""
    if options.labels or options.features is not None:
        raise ValueError(
            f"{data.name} has no named columns to choose from: leave out labels and features."
        )
    if options.metric and options.metric != data.metric:
        if data.labels is None:
            raise ValueError(f"{data.name} has no labels to score: leave metric out.")
        data = replace(data, metric=options.metric)
    return with_split_file(data, options.split_file) if options.split_file else data


def with_node_ids(data: Dataset, ids: np.ndarray) -> Dataset:
    """The schema gets their digest, by which a run tells whether new input has the same nodes."""
    is_text = ids.dtype.kind in "OU"
    content = "\n".join(ids.tolist()).encode() if is_text else ids.astype("<i8").tobytes()
    digest = hashlib.sha256(content).hexdigest()[:32]
    ids = ids.astype(str) if is_text else ids
    return replace(data, node_ids=ids, schema=data.schema | {"nodes": digest})
