"""Graphs whose nodes, edges and selves have named columns, and the data set that they make."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gnnx.data.dataset import Dataset, Edges, TaskName, pair_keys, undirected
from gnnx.data.links import edge_pairs
from gnnx.data.own import features, labels, parts, roles
from gnnx.data.own.table import Table
from gnnx.data.source import Listing, NewInput, Options, OwnSource, Schema, with_node_ids
from gnnx.data.split_files import with_split_file
from gnnx.data.splits import SHARES, graphs_of, random_split, resplit
from gnnx.names import known_name

# Each table, in the order in which labels are looked for, and the task that its labels make.
_TASKS: dict[str, TaskName] = {"graph": "graph", "node": "node", "edge": "pair"}
# With this many graphs, whole graphs are held out of a node or pair task.
_MANY_GRAPHS = 10


@dataclass(frozen=True)
class Graphs:
    """A disjoint union with its edges as they were given, and a table for each of `_TASKS`.

    `listings` names the rows of each table as its user does.
    """

    name: str
    edges: Edges
    tables: dict[str, Table]
    listings: dict[str, Listing]

    @cached_property
    def packed(self) -> tuple[Dataset, np.ndarray]:
        """The simple undirected graphs, and the row of the edge table that each edge came from."""
        src, dst, sizes = self.edges
        if not sizes.sum():
            raise ValueError(f"{self.name} has no nodes: give it some.")
        src, dst, rows = undirected(src, dst, int(sizes.sum()))
        nodes = self.listings["node"]
        ids = [*nodes.ids.values()][-1][np.argsort(nodes.index)]
        return with_node_ids(Dataset(self.name, "link", "rocauc", src, dst, sizes), ids), rows

    def dataset(self, options: Options) -> Dataset:
        level, names = self._label_columns(options)
        data = self._labelled(level, names, options) if level else self._for_links(options)
        columns = self._feature_columns(data, level, names, options.features)
        used = {column["name"] for own in columns.values() for column in own}
        notes = [f"The features are {labels.listed(sorted(used))}."] if used else []
        left_out = {
            name
            for table in self.tables.values()
            for name in table.columns
            if name not in used and name not in names and not roles.is_for_split(table, name)
        }
        if left_out:
            notes.append(
                f"Not used: {labels.listed(sorted(left_out))}. The setting features chooses "
                "among the columns of nodes and edges."
            )
        data = self._with_features(replace(data, notes=(*data.notes, *notes)), columns)
        if not level and (given := self._parts("edge")) is not None:
            return parts.with_held_out_edges(data, given, self.tables["edge"].origin)
        return data

    def new_input(self, schema: Schema) -> NewInput:
        data = self.packed[0]
        # A run on a named set has no columns to go by, so they are chosen anew, and not scaled.
        columns = schema.get("features", {})
        if "node" not in columns:
            columns = self._feature_columns(data, "graph", [], None, is_new=True)
        data = self._with_features(data, columns)
        return NewInput(data, *(self.listings[level] for level in ("node", "edge", "graph")))

    def _label_columns(self, options: Options) -> tuple[str | None, list[str]]:
        """The table that has the labels, and their columns. With none, the task is link."""
        levels = sorted(_TASKS, key=lambda level: _TASKS[level] != options.task)
        if options.labels:
            every = [name for table in self.tables.values() for name in table.columns]
            for level in levels:
                table = self.tables[level]
                if table.find(options.labels[0]):
                    names = [*dict.fromkeys(map(table.require, options.labels))]
                    return None if options.task == "link" else level, names
            known_name(options.labels[0], every or ["(none)"], f"label column of {self.name}")
        found = {level: labels.named_labels(self.tables[level]) for level in levels}
        if len(self.edges.graph_sizes) == 1:
            del found["graph"]
        elif not any(found.values()):
            found["graph"] = labels.likely_labels(self.tables["graph"])
        if options.task == "link" or not any(found.values()):
            return None, []
        return next((level, names) for level, names in found.items() if names)

    def _for_links(self, options: Options) -> Dataset:
        if options.split_file or options.metric not in (None, "rocauc"):
            raise ValueError(
                f"metric and split_file are for labels, and none of {self.name} are in use: "
                "name their column with the setting labels."
            )
        note = "No column is called label, so links are predicted. The setting labels names one."
        return replace(self.packed[0], notes=() if options.task else (note,))

    def _labelled(self, level: str, names: list[str], options: Options) -> Dataset:
        data, rows = self.packed
        table, given = self.tables[level], self._parts(level)
        if level == "edge":
            self._refuse_two_labels(names)
            note = "Every listed edge passes messages. Only the labels of some are held out."
            table, data = (
                table.take(rows[::2]),
                replace(data, pairs=edge_pairs(data), notes=(note,)),
            )
        elif level == "node" and given is None and (whole := self._parts("graph")) is not None:
            given = np.repeat(whole, data.graph_sizes, axis=0)
        unused = None if given is None else (given == parts.UNUSED).all(axis=1)
        data = replace(data, task=_TASKS[level])
        data = labels.with_labels(data, table, names, options.metric, unused)
        if options.split_file:
            # The file counts the rows of the user's table.
            if level == "edge":
                raise ValueError("split_file cannot split edges: give them a column called split.")
            return with_split_file(data, options.split_file, self.listings[level].index)
        if given is not None:
            return parts.with_parts(data, given, table.origin)
        if level == "graph" or data.num_graphs < _MANY_GRAPHS:
            return resplit(data, SHARES, seed=0)
        graphs, by_graph = _graphs_of_labels(data), random_split(data.num_graphs, SHARES, seed=0)
        split = {part: np.flatnonzero(np.isin(graphs, ids)) for part, ids in by_graph.items()}
        return replace(data, split=split)

    def _parts(self, level: str) -> np.ndarray | None:
        """An edge listed in two parts, as by its two directions, is in the later one."""
        given = parts.given_parts(self.tables[level])
        if given is None or level != "edge":
            return given
        rows, pairs = self._edge_of_row
        merged = np.full((self.packed[0].num_edges, given.shape[1]), parts.UNUSED)
        np.maximum.at(merged, pairs, given[rows])
        return merged

    @cached_property
    def _edge_of_row(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the edge table that are no loops, and the undirected edge of each."""
        (src, dst, _), data = self.edges, self.packed[0]
        rows = np.flatnonzero(src != dst)
        keys = pair_keys(data.src[::2], data.dst[::2], data.num_nodes)
        return rows, np.searchsorted(keys, pair_keys(src[rows], dst[rows], data.num_nodes))

    def _refuse_two_labels(self, names: list[str]) -> None:
        rows, pairs = self._edge_of_row
        table, first = self.tables["edge"], self.packed[1][::2][pairs]
        for name in names:
            own, kept = table.columns[name][rows], table.columns[name][first]
            if (differs := (own != kept) & ((own == own) | (kept == kept))).any():
                problem = "is not what an earlier row gives the same two nodes: keep one label"
                table.take(rows).refuse(name, differs, problem)

    def _feature_columns(
        self,
        data: Dataset,
        level: str | None,
        label_names: list[str],
        chosen: tuple[str, ...] | None,
        is_new: bool = False,
    ) -> dict[str, list[features.Column]]:
        tables = {kind: self.tables[kind] for kind in ("node", "edge")}
        for name in chosen or ():
            if not any(table.find(name) for table in tables.values()):
                every = [own for table in tables.values() for own in table.columns]
                known_name(name, [*every, "none"], f"feature column of {self.name}")
        graph_of = {"node": graphs_of(data, np.arange(data.num_nodes))}
        graph_of["edge"] = graph_of["node"][self.edges.src]
        is_training = np.full(data.num_graphs, not is_new)
        if data.split:
            is_training = np.isin(np.arange(data.num_graphs), _graphs_of_labels(data, "train"))
        columns = {}
        for kind, table in tables.items():
            if chosen is None:
                is_label = {
                    name: _is_label(table, name, level, label_names) for name in table.columns
                }
                names = features.likely_features(
                    table, self._labels_by_row(data, kind, graph_of[kind]), is_label
                )
            else:
                names = [*dict.fromkeys(filter(None, map(table.find, chosen)))]
            for name in names:
                if (name in label_names and level in (kind, None)) or roles.is_for_split(
                    table, name
                ):
                    raise ValueError(
                        f"{name!r} holds labels or the split, so as a feature it would give the "
                        "answers away: leave it out of features."
                    )
            training, are_ids = is_training[graph_of[kind]], level == "graph"
            columns[kind] = [
                features.describe(table, name, kind, training, are_ids) for name in names
            ]
        return columns

    def _labels_by_row(self, data: Dataset, kind: str, graph_of: np.ndarray) -> np.ndarray | None:
        """The label that each row of the node or edge table could be a copy of."""
        if data.labels is None or data.task == "graph":
            return None if data.labels is None else data.labels[graph_of]
        if _TASKS[kind] != data.task or kind == "node":
            return data.labels if _TASKS[kind] == data.task else None
        rows, pairs = self._edge_of_row
        by_row = np.full((len(graph_of), data.labels.shape[1]), np.nan, np.float32)
        by_row[rows] = data.labels[pairs]
        return by_row

    def _with_features(self, data: Dataset, columns: dict[str, list[features.Column]]) -> Dataset:
        notes, is_whole = list(data.notes), data.num_graphs == 1
        edges = self.tables["edge"].take(self.packed[1])
        return replace(
            data,
            node_features=features.encode(self.tables["node"], columns["node"], notes, is_whole),
            edge_features=features.encode(edges, columns["edge"], notes, False),
            notes=tuple(notes),
            schema=data.schema | {"features": columns},
        )


class GraphsSource(OwnSource):
    """A source that can give its content as `Graphs`."""

    @abstractmethod
    def load(self) -> Graphs: ...

    @cached_property
    def graphs(self) -> Graphs:
        return self.load()

    def node_ids(self) -> np.ndarray | None:
        data = self.graphs.packed[0]
        return data.node_ids if data.num_graphs == 1 else None  # ids repeat from graph to graph

    def read(self, options: Options) -> Dataset:
        return self.graphs.dataset(options)

    def structure(self) -> Edges:
        data = self.graphs.packed[0]
        return Edges(data.src, data.dst, data.graph_sizes)

    def new_input(self, schema: Schema) -> NewInput:
        return self.graphs.new_input(schema)


def _is_label(table: Table, name: str, level: str | None, label_names: list[str]) -> bool:
    """Whether a column of nodes or edges is a label, of this task or of another."""
    if level == "graph" and name in ("node_labels", "edge_labels"):
        return False  # the atom and bond types of DGL's TU sets
    if name.lower() == "y" and name not in label_names and labels.named_labels(table, 2):
        return False  # a coordinate
    return name in label_names or bool(roles.label_rank(name))


def _graphs_of_labels(data: Dataset, part: str | None = None) -> np.ndarray:
    assert data.labels is not None
    rows = np.arange(len(data.labels)) if part is None else data.split[part]
    if data.task == "graph":
        return rows
    return graphs_of(data, rows if data.pairs is None else data.pairs[rows, 0])
