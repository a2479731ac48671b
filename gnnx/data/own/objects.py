"""DGL and PyG graphs and data sets in Python. Neither library is imported."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gnnx.data.dataset import PARTS, Dataset, Edges, offsets_of
from gnnx.data.own.graph_source import GraphsSource
from gnnx.data.own.graphs import Graphs
from gnnx.data.own.table import Table
from gnnx.data.source import Listing, Options
from gnnx.data.split_files import PART_NAMES, checked_split

Fields = dict[str, np.ndarray]
_NOT_FIELDS = {"edge_index", "num_nodes", "batch", "ptr", "n_id", "e_id"}


class _Graph(NamedTuple):
    """One graph. In `loose` are PyG's fields, which do not say what they are about."""

    size: int
    ends: np.ndarray
    fields: dict[str, Fields]
    loose: Fields


@dataclass(frozen=True)
class Objects(GraphsSource):
    """A graph, a batch, a data set or list of graphs or (graph, label), or such things by part."""

    content: Any

    def read(self, options: Options) -> Dataset:
        """The schema says that the name is not one to load the graphs by."""
        data = super().read(options)
        return replace(data, schema=data.schema | {"in_python": True})

    def load(self) -> Graphs:
        name = getattr(self.content, "name", None)
        name = name if isinstance(name, str) and name else "graphs"
        graphs = list(_each_graph(self.content))
        if not graphs:
            raise ValueError("There are no graphs in this data set: give it at least one.")
        sizes = np.array([graph.size for graph in graphs])
        counts = np.array([graph.ends.shape[1] for graph in graphs])
        if not sizes.all():
            raise ValueError(f"Graph {sizes.argmin()} of {name} has no nodes: leave it out.")
        local = np.hstack([graph.ends for graph in graphs], dtype=np.int64)
        if (outside := (local < 0) | (local >= np.repeat(sizes, counts))).any():
            raise ValueError(
                f"An edge of {name} has the node {local[outside][0]}, which its graph does not: "
                "number the nodes of each graph from 0."
            )
        lengths = {"node": sizes, "edge": counts, "graph": np.ones(len(graphs), np.int64)}
        _place_loose_fields(graphs, lengths)
        tables = {
            level: _table(f"the {level}s of {name}", [g.fields[level] for g in graphs], own)
            for level, own in lengths.items()
        }
        split_table = tables["graph" if len(graphs) > 1 else "node"]
        split_table.columns.update(_listed_split(self.content, len(split_table), name))

        def listing(level: str, places: np.ndarray, **ids: np.ndarray) -> Listing:
            graph_ids = np.repeat(np.arange(len(graphs)), lengths[level])
            return Listing(
                ({"graph_id": graph_ids} if len(graphs) > 1 or not ids else {}) | ids, places
            )

        starts = offsets_of(sizes)[:-1]
        src, dst = local + np.repeat(starts, counts)
        nodes = np.arange(sizes.sum())
        listings = {
            "graph": listing("graph", np.arange(len(graphs))),
            "node": listing("node", nodes, node_id=nodes - np.repeat(starts, sizes)),
            "edge": listing("edge", np.stack([src, dst], 1), src_id=local[0], dst_id=local[1]),
        }
        return Graphs(name, Edges(src, dst, sizes), tables, listings)


def _each_graph(content: Any) -> Iterator[_Graph]:
    if isinstance(content, Mapping):
        for key, own in content.items():
            if (part := PART_NAMES.get(str(key).lower())) is None:
                raise ValueError(
                    f"A dict of graphs has the key {key!r}: use train, valid and test."
                )
            for graph in _each_graph(own):
                graph.fields["graph"]["split"] = np.array([part], object)
                yield graph
    elif hasattr(content, "ndata"):
        yield from _from_dgl(content)
    elif hasattr(content, "to_data_list"):
        yield from map(_from_pyg, content.to_data_list())
    elif hasattr(content, "edge_stores"):
        yield _from_pyg(content)
    elif _is_labelled(content):
        graphs = list(_each_graph(content[0]))
        labels = content[1] if isinstance(content[1], Mapping) else {"label": content[1]}
        for key, values in labels.items():
            if (values := _array(values)) is None or values.size % len(graphs) or not values.size:
                raise ValueError(f"{key!r} does not have one row for each of {len(graphs)} graphs.")
            if len(graphs) > 1 and len(values) != len(graphs):
                raise ValueError(
                    f"Got {len(values)} of {key!r} for {len(graphs)} graphs: give one each."
                )
            for graph, row in zip(graphs, values.reshape(len(graphs), 1, -1), strict=True):
                graph.fields["graph"][key] = row
        yield from graphs
    elif _is_collection(content):
        for index in range(len(content)):
            yield from _each_graph(content[index])
    else:
        raise TypeError(
            f"Cannot make a data set of this {type(content).__name__}: give a name, a path, or "
            "DGL or PyG graphs, alone, in a list or in a data set."
        )


def _is_collection(content: Any) -> bool:
    if isinstance(content, list | tuple):
        return True
    is_data = (
        isinstance(content, str | bytes) or hasattr(content, "shape") or hasattr(content, "adj")
    )
    return not is_data and hasattr(content, "__getitem__") and hasattr(content, "__len__")


def _is_labelled(content: Any) -> bool:
    """Whether this is (graph, label) or (graphs, labels), and not two graphs."""
    if not isinstance(content, list | tuple) or len(content) != 2:
        return False
    last = content[1]
    while isinstance(last, list | tuple) and last:
        last = last[0]
    return isinstance(last, Mapping) or not (hasattr(last, "num_nodes") or _is_collection(last))


def _from_dgl(graph: Any) -> Iterator[_Graph]:
    if not graph.is_homogeneous:
        raise ValueError(
            "gnnx takes one type of node and edge: convert the graph with dgl.to_homogeneous."
        )
    ends = np.stack([end.cpu().numpy() for end in graph.edges()])
    nodes, edges = (_fields(data) for data in (graph.ndata, graph.edata))
    if graph.batch_size == 1:
        yield _Graph(graph.num_nodes(), ends, {"node": nodes, "edge": edges, "graph": {}}, {})
        return
    starts = [
        offsets_of(n.cpu().numpy()) for n in (graph.batch_num_nodes(), graph.batch_num_edges())
    ]
    for index in range(graph.batch_size):
        own_nodes, own_edges = (slice(*each[index : index + 2]) for each in starts)
        fields = {
            "node": {key: values[own_nodes] for key, values in nodes.items()},
            "edge": {key: values[own_edges] for key, values in edges.items()},
            "graph": {},
        }
        size = own_nodes.stop - own_nodes.start
        yield _Graph(size, ends[:, own_edges] - own_nodes.start, fields, {})


def _from_pyg(graph: Any) -> _Graph:
    if hasattr(graph, "node_types"):
        raise ValueError("gnnx takes one type of node and edge: convert with to_homogeneous().")
    content = graph.to_dict()
    if "edge_index" not in content:
        raise ValueError("A PyG graph has no edge_index: give it one, even an empty one.")
    if any(key.endswith("edge_label_index") for key in content):
        raise ValueError(
            "This PyG graph has its links split already: give the whole graph, with train_mask, "
            "val_mask and test_mask on its edges if you want a split of your own."
        )
    ends = content["edge_index"].cpu().numpy()
    if ends.size and (ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu"):
        raise ValueError(f"edge_index is {ends.dtype} of shape {ends.shape}: give 2 x E integers.")
    loose = _fields(
        {k: v for k, v in content.items() if k not in _NOT_FIELDS and not _lists_ids(k)}
    )
    fields: dict[str, Fields] = {"node": {}, "edge": {}, "graph": {}}
    return _Graph(graph.num_nodes, ends.reshape(2, -1).astype(np.int64), fields, loose)


def _place_loose_fields(graphs: list[_Graph], lengths: dict[str, np.ndarray]) -> None:
    """A field is about what it has as many rows as, in every graph."""
    for key in dict.fromkeys(key for graph in graphs for key in graph.loose):
        rows = np.array([len(graph.loose.get(key, ())) for graph in graphs])
        order = ("edge", "node") if "edge" in key else ("node", "edge")
        level = next((each for each in order if np.array_equal(rows, lengths[each])), "graph")
        if level == "graph" and (key in ("x", "edge_attr") or (key == "y" and np.ptp(rows))):
            raise ValueError(
                f"{key} does not have one row for each node, edge or graph: correct it."
            )
        if level == "graph" and np.ptp(rows):
            continue  # such as the faces of a mesh
        for graph in graphs:
            if (values := graph.loose.get(key)) is not None:
                graph.fields[level][key] = values.reshape(1, -1) if level == "graph" else values


def _table(origin: str, fields: list[Fields], lengths: np.ndarray) -> Table:
    filled = [own for own, length in zip(fields, lengths, strict=True) if length]
    columns = {}
    for key in dict.fromkeys(key for own in filled for key in own):
        try:
            column = np.concatenate([own[key].reshape(len(own[key]), -1) for own in filled])
        except (KeyError, ValueError):
            raise ValueError(
                f"{key!r} is missing from some of {origin}, or differs in shape: give it to all."
            ) from None
        if column.dtype.kind in "OU":
            if column.shape[1] == 1:
                columns[key] = column[:, 0].astype(str).astype(object)
        elif column.shape[1]:
            columns[key] = column[:, 0] if column.shape[1] == 1 else column
    return Table(origin, columns, np.arange(lengths.sum()))


def _listed_split(content: Any, count: int, name: str) -> Fields:
    """OGB's ``get_idx_split()``, or attributes such as ``train_idx``, as a split column."""
    if hasattr(content, "get_edge_split"):
        raise ValueError(f"Give the name of {name}, so that its held-out pairs are read too.")
    if hasattr(content, "get_idx_split"):
        lists = content.get_idx_split()
    else:
        lists = {word: getattr(content, f"{word}_idx", None) for word in PART_NAMES}
    split = {PART_NAMES[k]: np.ravel(np.asarray(v)) for k, v in lists.items() if v is not None}
    if not split:
        return {}
    if len(split) == len(PARTS):
        checked_split(split, count, name)
    column = np.full(count, "", object)
    for part, ids in split.items():
        column[ids] = part
    return {"split": column}


def _lists_ids(key: str) -> bool:
    return key.removesuffix("_idx") in PART_NAMES and key.endswith("_idx")


def _fields(data: Mapping[str, Any]) -> Fields:
    """DGL's own bookkeeping starts with an underscore."""
    arrays = {key: _array(data[key]) for key in data if not key.startswith("_")}
    return {key: values for key, values in arrays.items() if values is not None}


def _array(value: Any) -> np.ndarray | None:
    if hasattr(value, "detach"):
        value = value.detach().cpu().to_dense()
        value = (value.float() if value.is_floating_point() else value).numpy()
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [each.detach().cpu().numpy() for each in value]
    try:
        array = np.atleast_1d(value)
    except ValueError:  # ragged
        return None
    is_text = array.dtype == object and all(isinstance(each, str) for each in array.flat)
    return array if array.dtype.kind in "biufU" or is_text else None
