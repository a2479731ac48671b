"""Graphs whose nodes, edges and selves have named columns, and the features that those give."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gnnx.data.dataset import Dataset, Edges, pair_keys, undirected
from gnnx.data.own import features, parts, roles
from gnnx.data.own.leaks import Leak, leak_of
from gnnx.data.own.table import Table
from gnnx.data.source import Listing, with_node_ids
from gnnx.data.splits import take_rows
from gnnx.names import known_name

FeatureColumns = dict[str, list[features.Column]]


@dataclass(frozen=True)
class Graphs:
    """A disjoint union with its edges as they were given.

    `tables` and `listings` have an entry for each level: "graph", "node" and "edge". `unread`
    lists the other tables of their folder.
    """

    name: str
    edges: Edges
    tables: dict[str, Table]
    listings: dict[str, Listing]
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()

    @cached_property
    def packed(self) -> tuple[Dataset, np.ndarray]:
        """The simple undirected graphs, and the row of the edge table that each edge came from."""
        src, dst, sizes = self.edges
        if not sizes.sum():
            raise ValueError(f"{self.name} has no nodes: give it some.")
        src, dst, rows = undirected(src, dst, int(sizes.sum()))
        nodes = self.listings["node"]
        ids = [*nodes.ids.values()][-1][np.argsort(nodes.places, kind="stable")]
        data = Dataset(self.name, "link", "rocauc", src, dst, sizes, notes=self.notes)
        return with_node_ids(data, ids), rows

    def given_parts(self, level: str) -> np.ndarray | None:
        """The parts of graphs, nodes or undirected edges. An edge in two is in the later one."""
        given = parts.given_parts(self.tables[level])
        if given is None or level != "edge":
            return given
        rows, pairs = self._edge_of_row
        merged = np.full((self.packed[0].num_edges, given.shape[1]), parts.UNUSED)
        np.maximum.at(merged, pairs, given[rows])
        return merged

    def edge_labels(self, names: list[str]) -> Table:
        """A row for each undirected edge, if all the rows that list it agree in these columns."""
        rows, pairs = self._edge_of_row
        table, first = self.tables["edge"], self.packed[1][::2]
        for name in names:
            own, kept = table.columns[name][rows], table.columns[name][first[pairs]]
            if (differs := (own != kept) & ((own == own) | (kept == kept))).any():  # NaN is NaN
                problem = "is not what an earlier row gives the same two nodes: keep one label"
                table.take(rows).refuse(name, differs, problem)
        return table.take(first)

    def feature_names(
        self, data: Dataset, label_names: list[str], chosen: tuple[str, ...] | None
    ) -> dict[str, list[str]]:
        """The `chosen` columns of nodes and edges, or else all that are no id, label or split."""
        tables = {level: self.tables[level] for level in ("node", "edge")}
        if chosen is None:
            return {level: self._likely_features(data, level, label_names) for level in tables}
        names: dict[str, list[str]] = {level: [] for level in tables}
        for wanted in chosen:
            found = {level: name for level in tables if (name := tables[level].find(wanted))}
            if not found:
                every = [name for table in tables.values() for name in table.columns]
                known_name(wanted, [*every, "none"], f"feature column of {self.name}")
            for level, name in found.items():
                is_label = name in label_names and data.task != "graph"
                if is_label or roles.is_for_split(tables[level], name):
                    raise ValueError(
                        f"{name!r} holds labels or the split, so as a feature it would give the "
                        "answers away: leave it out of features."
                    )
                names[level] += [name] * (name not in names[level])
        return names

    def leaks_among(self, data: Dataset, level: str, names: list[str]) -> dict[str, Leak | None]:
        """How each of these columns of nodes or edges may give the labels of `data` away."""
        if data.labels is None or not names:
            return {}
        if data.task == "graph":
            owners = self._graph_of_row(level)
        elif (data.task, level) == ("node", "node"):
            owners = np.arange(data.num_nodes)
        elif (data.task, level) == ("pair", "edge"):
            rows, pairs = self._edge_of_row
            owners = np.full(len(self.edges.src), -1)
            owners[rows] = pairs
        else:
            return {}
        return {name: leak_of(self.tables[level], name, data.labels, owners) for name in names}

    def feature_columns(
        self, names: dict[str, list[str]], training: np.ndarray, has_ids: bool
    ) -> FeatureColumns:
        """How to encode these columns. Words and scales are those of the `training` graphs."""
        columns, is_training = {}, np.zeros(len(self.edges.graph_sizes), bool)
        is_training[training] = True
        for level, own in names.items():
            table, rows = self.tables[level], is_training[self._graph_of_row(level)]
            columns[level] = [features.describe(table, name, level, rows, has_ids) for name in own]
        return columns

    def with_features(self, data: Dataset, columns: FeatureColumns) -> Dataset:
        notes, is_whole = list(data.notes), data.num_graphs == 1
        edges = features.encode(self.tables["edge"], columns["edge"], notes, False)
        return replace(
            data,
            node_features=features.encode(self.tables["node"], columns["node"], notes, is_whole),
            edge_features=take_rows(edges, self.packed[1]),
            notes=tuple(notes),
            schema=data.schema | {"features": columns},
        )

    @cached_property
    def _edge_of_row(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the edge table that are no loops, and the undirected edge of each."""
        (src, dst, _), data = self.edges, self.packed[0]
        rows = np.flatnonzero(src != dst)
        keys = pair_keys(data.src[::2], data.dst[::2], data.num_nodes)
        return rows, np.searchsorted(keys, pair_keys(src[rows], dst[rows], data.num_nodes))

    def _graph_of_row(self, level: str) -> np.ndarray:
        sizes = self.edges.graph_sizes
        of_nodes = np.repeat(np.arange(len(sizes)), sizes)
        return of_nodes if level == "node" else of_nodes[self.edges.src]

    def _likely_features(self, data: Dataset, level: str, label_names: list[str]) -> list[str]:
        table = self.tables[level]

        def is_label(name: str) -> bool:
            if data.task == "graph" and name in ("node_labels", "edge_labels"):
                return False  # the atom and bond types of DGL's TU sets
            if name in label_names:
                return True
            return bool(roles.label_rank(name)) and not roles.is_coordinate(table, name)

        return [
            name
            for name in table.columns
            if not (is_label(name) or roles.is_id(table, name) or roles.is_for_split(table, name))
        ]
