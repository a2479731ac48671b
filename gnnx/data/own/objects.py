"""Graphs and data sets in Python, with their fields as columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnnx.data.dataset import PARTS, Edges, offsets_of, ranges
from gnnx.data.own import roles
from gnnx.data.own.graph_source import GraphsSource
from gnnx.data.own.graphs import Graphs
from gnnx.data.own.packing import LOOSE, NODE_NAMES, Field, Packed, pack
from gnnx.data.own.table import Table
from gnnx.data.source import Listing
from gnnx.data.split_files import PART_NAMES, checked_split


@dataclass(frozen=True)
class Objects(GraphsSource):
    """A graph, a batch, a data set or list of graphs or (graph, label), or such things by part."""

    content: Any

    def load(self) -> Graphs:
        packed = pack(self.content)
        sizes, counts, local, fields = packed
        name, is_many = getattr(self.content, "name", None), len(sizes) > 1
        name = name if isinstance(name, str) and name else "graphs" if is_many else "graph"
        if not sizes.all():
            raise ValueError(f"Graph {sizes.argmin()} of {name} has no nodes: leave it out.")
        if (outside := (local < 0) | (local >= np.repeat(sizes, counts))).any():
            raise ValueError(
                f"An edge of {name} has the node {local[outside][0]}, which its graph does not: "
                "number the nodes of each graph from 0."
            )
        lengths = {"node": sizes, "edge": counts, "graph": np.ones_like(sizes)}
        tables = _tables(packed, lengths, name)
        split_table = tables["graph" if is_many else "node"]
        split_table.columns.update(_listed_split(self.content, len(split_table), name))

        def listing(level: str, places: np.ndarray, **ids: np.ndarray) -> Listing:
            graph_ids = np.repeat(np.arange(len(sizes)), lengths[level])
            return Listing(({"graph_id": graph_ids} if is_many or not ids else {}) | ids, places)

        src, dst = local + np.repeat(offsets_of(sizes)[:-1], counts)
        ids, given = ranges(0, sizes), fields.get(("node", NODE_NAMES))
        if given and given.values is not None and len(given.values) == len(ids):
            ids = _column(given.values)
        listings = {
            "graph": listing("graph", np.arange(len(sizes))),
            "node": listing("node", np.arange(len(ids)), node_id=ids),
            "edge": listing("edge", np.stack([src, dst], 1), src_id=ids[src], dst_id=ids[dst]),
        }
        return Graphs(name, Edges(src, dst, sizes), tables, listings)


def _tables(packed: Packed, lengths: dict[str, np.ndarray], name: str) -> dict[str, Table]:
    tables = {
        level: Table(f"the {level}s of {name}", {}, np.arange(rows.sum()))
        for level, rows in lengths.items()
    }
    for (level, key), field in packed.fields.items():
        if key.startswith("_") or not field.rows.any():  # DGL's own bookkeeping starts so
            continue
        if level == LOOSE:
            if (placed := _placed(key, field, lengths)) is None:
                continue
            level, field = placed
        if field.values is None or not np.array_equal(field.rows, lengths[level]):
            raise ValueError(
                f"{key!r} is missing from some of {tables[level].origin}, or differs in shape: "
                "give it to all."
            )
        is_text = field.values.dtype.kind in "OU"
        if field.values.shape[1] == 1 or (field.values.shape[1] and not is_text):
            tables[level].columns[key] = _column(field.values)
    return tables


def _placed(key: str, field: Field, lengths: dict[str, np.ndarray]) -> tuple[str, Field] | None:
    """A field is about what it has as many rows as, in every graph."""
    values, rows = field
    is_label, is_feature = bool(roles.label_rank(key)), key in ("x", "edge_attr")
    levels = ["edge", "node"] if "edge" in key else ["node", "edge"]
    for level in ["graph"] * is_label + levels:
        if np.array_equal(rows, lengths[level]):
            return level, field
    if values is not None and not is_feature and not np.ptp(rows):
        return "graph", Field(values.reshape(len(rows), -1), lengths["graph"])
    if is_feature or key in ("y", "label"):
        raise ValueError(f"{key} does not have one row for each node, edge or graph: correct it.")
    return None  # such as the faces of a mesh


def _column(values: np.ndarray) -> np.ndarray:
    values = values.astype(str).astype(object) if values.dtype.kind in "OU" else values
    return values[:, 0] if values.shape[1] == 1 else values


def _listed_split(content: Any, count: int, name: str) -> dict[str, np.ndarray]:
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
