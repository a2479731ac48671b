"""From graphs with named columns to a data set: its task, its labels and its split."""

from abc import abstractmethod
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from gnnx.data.dataset import Dataset, Edges, TaskName
from gnnx.data.links import edge_pairs
from gnnx.data.own import labels, parts, roles
from gnnx.data.own.graphs import Graphs
from gnnx.data.own.leaks import Leak
from gnnx.data.source import NewInput, Options, OwnSource, Schema
from gnnx.data.split_files import SPLIT_NOTE, with_split_file
from gnnx.data.splits import SHARES, graphs_of_labels, resplit
from gnnx.names import known_name

# Each level, in the order in which labels are looked for, and the task that its labels make.
_TASKS: dict[str, TaskName] = {"graph": "graph", "node": "node", "edge": "pair"}
# With this many graphs, whole graphs are held out of a node or pair task.
_MANY_GRAPHS = 10


class GraphsSource(OwnSource):
    """A source that can give its content as `Graphs`."""

    @abstractmethod
    def load(self) -> Graphs: ...

    @cached_property
    def graphs(self) -> Graphs:
        return self.load()

    def structure(self) -> Edges:
        data = self.graphs.packed[0]
        return Edges(data.src, data.dst, data.graph_sizes)

    def node_ids(self) -> np.ndarray | None:
        data = self.graphs.packed[0]
        return data.node_ids if data.num_graphs == 1 else None  # ids repeat from graph to graph

    def read(self, options: Options) -> Dataset:
        graphs = self.graphs
        level, label_names = _label_columns(graphs, options)
        if level:
            data = _labelled(graphs, level, label_names, options)
            training = graphs_of_labels(data)[data.split["train"]]
        else:
            data = _for_links(graphs, options)
            training = np.arange(data.num_graphs)
        names = graphs.feature_names(data, label_names, options.features)
        leaks: dict[Leak | None, list[str]] = defaultdict(list)
        for own in names if options.features is None else ():
            for name, leak in graphs.leaks_among(data, own, names[own]).items():
                leaks[leak].append(name)
                if leak is Leak.COPY:
                    names[own].remove(name)
        notes = [*_column_notes(graphs, level, label_names, names, leaks[Leak.COPY])]
        if leaks[Leak.POSSIBLE]:
            notes.append(
                f"The labels follow wholly from {labels.listed(leaks[Leak.POSSIBLE])}. If they "
                "were made from that, it gives them away: name the other columns in features."
            )
        columns = graphs.feature_columns(names, training, has_ids=level == "graph")
        data = graphs.with_features(replace(data, notes=(*data.notes, *notes)), columns)
        if not level and (given := graphs.given_parts("edge")) is not None:
            return parts.with_held_out_edges(data, given, graphs.tables["edge"].origin)
        return data

    def new_input(self, schema: Schema) -> NewInput:
        graphs, columns = self.graphs, schema.get("features", {})
        data = replace(graphs.packed[0], task="graph", notes=())
        if "node" not in columns:  # a run on a named set has no columns to go by
            names = graphs.feature_names(data, [], None)
            columns = graphs.feature_columns(names, training=np.empty(0, int), has_ids=True)
        listings = graphs.listings["node"], graphs.listings["edge"], graphs.listings["graph"]
        return NewInput(graphs.with_features(data, columns), *listings)


def _label_columns(graphs: Graphs, options: Options) -> tuple[str | None, list[str]]:
    """The level that has the labels, and their columns. With no level, the task is link."""
    levels = sorted(_TASKS, key=lambda level: _TASKS[level] != options.task)
    tables = {level: graphs.tables[level] for level in levels}
    if len(graphs.edges.graph_sizes) == 1:
        del tables["graph"]
    if options.labels:
        for level, table in tables.items():
            if table.find(options.labels[0]):
                names = [*dict.fromkeys(map(table.require, options.labels))]
                return None if options.task == "link" else level, names
        every = [name for table in tables.values() for name in table.columns]
        if not every:
            raise ValueError(f"{graphs.name} has no columns but ids: add {options.labels[0]!r}.")
        known_name(options.labels[0], every, f"label column of {graphs.name}")
    found = {level: labels.named_labels(table) for level, table in tables.items()}
    is_weak = all(roles.is_coordinate(tables[own], name) for own in found for name in found[own])
    if is_weak and "graph" in tables and (likely := labels.likely_labels(tables["graph"])):
        found = {"graph": likely}
    if options.task == "link" or not any(found.values()):
        return None, []
    return next((level, names) for level, names in found.items() if names)


def _for_links(graphs: Graphs, options: Options) -> Dataset:
    if options.split_file or options.metric not in (None, "rocauc"):
        raise ValueError(
            f"metric and split_file are for labels, and none of {graphs.name} are in use: "
            "set labels=COLUMN to name them."
        )
    edges = graphs.tables["edge"]
    for name in labels.named_labels(edges):
        is_numeric = not edges.has_words(name) and edges.numbers(name).shape[1] == 1
        if is_numeric and np.array_equal(np.unique(edges.numbers(name)), [0, 1]):
            raise ValueError(
                f"{name!r} in {edges.origin} is 0 or 1, so some rows may be no edges: remove those "
                "rows, or the column if all are edges, or predict it with --task pair."
            )
    if options.task:
        return graphs.packed[0]
    if stray := [file for file in graphs.unread if roles.label_rank(file.partition(".")[0])]:
        raise ValueError(
            f"{stray[0]} is not read: move its labels to nodes.csv, or use --task link."
        )
    if stray := labels.named_labels(graphs.tables["graph"]):
        raise ValueError(
            f"{graphs.name} is one graph, and {stray[0]!r} does not have one row for each of its "
            "nodes: correct it, give more graphs, or use --task link."
        )
    note = "No column is called label, so links are predicted. Set labels=COLUMN to name one."
    return replace(graphs.packed[0], notes=(*graphs.notes, note))


def _labelled(graphs: Graphs, level: str, names: list[str], options: Options) -> Dataset:
    data, table = replace(graphs.packed[0], task=_TASKS[level]), graphs.tables[level]
    if level == "edge":
        note = "Every listed edge passes messages. Only the labels of some are held out."
        data, table = (
            replace(data, pairs=edge_pairs(data), notes=(*data.notes, note)),
            graphs.edge_labels(names),
        )
    given, origin = graphs.given_parts(level), table.origin
    if given is None and (of_graphs := graphs.given_parts("graph")) is not None:
        given, origin = of_graphs[graphs_of_labels(data)], graphs.tables["graph"].origin
    unused = None if given is None else (given == parts.UNUSED).all(axis=1)
    data = labels.with_labels(data, table, names, options.metric, unused)
    if options.split_file:
        if level == "edge":
            raise ValueError("split_file cannot split edges: give them a column called split.")
        return with_split_file(data, options.split_file, graphs.listings[level].places)
    if given is not None:
        return parts.with_parts(data, given, origin)
    by_graphs = level != "graph" and data.num_graphs >= _MANY_GRAPHS
    is_stratified = data.metric != "rmse" and bool(data.classes)
    how = ", by whole graphs" if by_graphs else ", with each class in proportion" * is_stratified
    data = resplit(data, SHARES, seed=0, groups=graphs_of_labels(data) if by_graphs else None)
    return replace(data, notes=(*data.notes, f"{SPLIT_NOTE} 80/10/10 at random{how}."))


def _column_notes(
    graphs: Graphs,
    level: str | None,
    label_names: list[str],
    names: dict[str, list[str]],
    copies: list[str],
) -> list[str]:
    """Account for every column."""
    splitting = (level, "graph") if level else ("edge",)
    used = [name for own in names.values() for name in own]
    unused = [
        name
        for own, table in graphs.tables.items()
        for name in table.columns
        if name not in (*names.get(own, ()), *copies)
        and not (own == level and name in label_names)
        and not (own in splitting and roles.is_for_split(table, name))
    ]
    notes = [f"The features are {labels.listed(used)}."] if used else []
    if copies:
        notes.append(f"Left out, as each alone gives the labels away: {labels.listed(copies)}.")
    if graphs.unread:
        notes.append(f"Not read: {labels.listed([*graphs.unread])}.")
    if unused:
        notes.append(
            f"Not used: {labels.listed(sorted(set(unused)))}. Set features=A,B to choose among "
            "the columns of nodes and edges."
        )
    return notes
