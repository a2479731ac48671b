"""A folder of node, edge and graph tables, laid out as for DGL's ``CSVDataset``."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from gnnx.data.dataset import Edges
from gnnx.data.own import sheets_in
from gnnx.data.own.graph_source import GraphsSource
from gnnx.data.own.graphs import Graphs
from gnnx.data.own.sheet import Sheet, read_sheet
from gnnx.data.own.table import Table, spelling
from gnnx.data.source import Listing
from gnnx.data.tables import damaged
from gnnx_kernels.readers import names as edge_names

Keys = dict[str, np.ndarray]
_TOTAL = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class TableFolder(GraphsSource):
    """``meta.yaml`` names the files and id columns. Without it they have DGL's default names."""

    path: Path
    named_file: str = ""  # the table that the user gave in place of the folder

    def load(self) -> Graphs:
        meta = self._meta()
        entries = {level: self._entry(meta, level) for level in ("node", "edge", "graph")}
        if entries["edge"] is None:
            raise FileNotFoundError(f"{self.path} lacks edges.csv: put it there.")
        separator = meta.get("separator") if isinstance(meta.get("separator"), str) else ""
        read = {
            level: _read(self.path / entry["file_name"], level, entry, str(separator)[:1])
            for level, entry in entries.items()
            if entry is not None
        }
        edges, edge_keys = read["edge"]
        node_keys = read["node"][1] if "node" in read else _ends_as_nodes(edge_keys)
        if len(node_keys) + 1 != len(edge_keys):
            raise ValueError(f"In {self.path}, give both nodes and edges a graph_id, or neither.")
        graph_keys = read["graph"][1] if "graph" in read else _graphs_of_nodes(node_keys)
        tables = {
            level: read[level][0] if level in read else _no_columns(f"{self.path}", keys)
            for level, keys in (("node", node_keys), ("graph", graph_keys))
        }
        name = self.path.resolve().name
        graphs = _assemble(name, tables | {"edge": edges}, graph_keys, node_keys, edge_keys)
        used = [entry["file_name"] for entry in entries.values() if entry]
        note = f"{self.named_file} is part of a folder, and {', '.join(used)} are read together."
        unread = [] if meta else [file for file in sheets_in(self.path) if file not in used]
        return replace(graphs, notes=(note,) if self.named_file else (), unread=tuple(unread))

    def _meta(self) -> dict[str, Any]:
        path = self.path / "meta.yaml"
        if not path.is_file():
            return {}
        try:
            meta = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise damaged(path, f"is not YAML ({error})") from None
        if not isinstance(meta, dict) or not meta.get("edge_data"):
            raise damaged(path, "has no edge_data")
        return meta

    def _entry(self, meta: dict[str, Any], level: str) -> dict[str, Any] | None:
        """What meta.yaml says of one table, or else the file that has its usual name."""
        entry = meta.get(f"{level}_data")
        if not entry:
            files = sheets_in(self.path, f"{level}s")
            if level == "node" and not files and not meta:
                files = sheets_in(self.path, "labels")
            if len(files) > 1:
                raise ValueError(f"{self.path} has both {' and '.join(files)}: keep one.")
            return {"file_name": files[0]} if files else None
        if isinstance(entry, list) and len(entry) > 1:
            raise ValueError(
                f"{self.path} has {len(entry)} types of {level}, but gnnx takes one: join their "
                "tables, with the type as a column."
            )
        entry = entry[0] if isinstance(entry, list) else entry
        if not isinstance(entry, dict) or not isinstance(entry.get("file_name"), str):
            raise damaged(self.path / "meta.yaml", f"has no file_name under {level}_data")
        if not (self.path / entry["file_name"]).is_file():
            raise FileNotFoundError(f"{self.path} lacks {entry['file_name']}: put it there.")
        return entry


def read_edge_ids(path: Path) -> tuple[Sheet, Keys]:
    """Read a table with the id columns of an edge table."""
    return _read(path, "edge", {}, "")


def find_nodes(nodes: Listing, table: Table, keys: Keys) -> np.ndarray:
    """The two nodes of each row of `table`, whose `keys` are any graph id and then its ends."""
    *graphs, src, dst = keys
    known = list(nodes.ids.values())
    if len(graphs) + 1 != len(known):
        raise ValueError(f"{table.origin} needs a graph_id just if the nodes have one: correct it.")
    ends = []
    for name in (src, dst):
        rows = _find(known, [keys[each] for each in (*graphs, name)])
        if (rows < 0).any():
            row = int(np.argmax(rows < 0))
            within = f" of graph {keys[graphs[0]][row]}" if graphs else ""
            raise ValueError(
                f"{table.where(row)}: {str(keys[name][row])!r} in {name!r} is not a node{within}; "
                "correct it, or add the node."
            )
        ends.append(nodes.places[rows])
    return np.stack(ends, axis=1)


def _read(path: Path, level: str, entry: dict[str, Any], separator: str) -> tuple[Sheet, Keys]:
    """A table without its id columns, and those: the graph's first, if it has one."""

    def find(names: list[str], field: str, *others: str) -> list[str]:
        wanted = [str(entry.get(f"{field}_field", field)), *others]
        return [n for each in wanted for n in names if spelling(n) == spelling(each)][:1]

    def own_ids(names: list[str]) -> list[str]:
        if level != "edge":
            return find(names, f"{level}_id", level, "id")
        if len(ends := find(names, "src_id") + find(names, "dst_id")) == 2:
            return ends
        pair = edge_names.sure_ends(names) or next(iter(edge_names.likely_ends(names)), ())
        return [names[position] for position in pair]

    fields = ("src_id", "dst_id") if level == "edge" else (f"{level}_id",)
    wanted = " and ".join(str(entry.get(f"{field}_field", field)) for field in fields)
    sheet = read_sheet(path, lambda names: len(own_ids(names)), wanted, separator)
    names = list(sheet.columns)
    ids = ([] if level == "graph" else find(names, "graph_id", "graph")) + own_ids(names)
    return sheet.without(ids), {name: sheet.ids(name) for name in ids}


def _assemble(
    name: str, tables: dict[str, Table], graph_keys: Keys, node_keys: Keys, edge_keys: Keys
) -> Graphs:
    """Number the nodes of each graph in the order of their ids, as DGL does."""
    for table, keys in ((tables["graph"], graph_keys), (tables["node"], node_keys)):
        if (again := pd.DataFrame(keys).duplicated().to_numpy()).any():
            row, column = int(again.argmax()), [*keys][-1]
            raise ValueError(
                f"{table.where(row)}: {column} {str(keys[column][row])!r} is there already; keep "
                "one row for each."
            )
    (graph_ids,), (*graphs, ids) = graph_keys.values(), node_keys.values()
    if not graphs and len(graph_ids) > 1:
        raise ValueError(
            f"{tables['node'].origin} does not say which graph a node is in: add graph_id."
        )
    graph_of = _find([graph_ids], graphs) if graphs else np.zeros(len(ids), np.int64)
    if (graph_of < 0).any():
        row = int(np.argmax(graph_of < 0))
        raise ValueError(
            f"{tables['node'].where(row)}: graph {str(graphs[0][row])!r} is not in "
            f"{tables['graph'].origin}; add it there."
        )
    sizes = np.bincount(graph_of, minlength=len(graph_ids))
    if len(ids) and not sizes.all():
        raise ValueError(
            f"{tables['graph'].where(int(sizes.argmin()))}: it has no nodes; remove it."
        )
    order = np.lexsort((pd.factorize(ids, sort=True)[0], graph_of))
    nodes = Listing(node_keys, np.argsort(order))
    pairs = find_nodes(nodes, tables["edge"], edge_keys)
    if len(ids) and _TOTAL.fullmatch(str(ids[-1])) and nodes.places[-1] not in pairs:
        raise ValueError(
            f"{tables['node'].where(len(ids) - 1)}: {ids[-1]!r} has no edge, and looks like a row "
            "of totals; remove it, or move it up if it is a node."
        )
    listings = {
        "graph": Listing(graph_keys, np.arange(len(sizes))),
        "node": nodes,
        "edge": Listing(edge_keys, pairs),
    }
    edges = Edges(pairs[:, 0], pairs[:, 1], sizes)
    return Graphs(name, edges, tables | {"node": tables["node"].take(order)}, listings)


def _find(known: list[np.ndarray], wanted: list[np.ndarray]) -> np.ndarray:
    """The row of the `known` columns that equals each row of the `wanted` ones, or -1."""
    own, other = np.zeros(len(known[0]), np.int64), np.zeros(len(wanted[0]), np.int64)
    for first, second in zip(known, wanted, strict=True):
        codes, distinct = pd.factorize(_joined(first, second))
        own = own * len(distinct) + codes[: len(first)]
        other = other * len(distinct) + codes[len(first) :]
    return pd.Index(own).get_indexer(other)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One column of ids. Integers become text beside text."""
    if (first.dtype == object) != (second.dtype == object):
        first, second = (ids.astype(str).astype(object) for ids in (first, second))
    return np.concatenate([first, second])


def _ends_as_nodes(edge_keys: Keys) -> Keys:
    *graphs, src, dst = edge_keys
    keys = {name: np.tile(edge_keys[name], 2) for name in graphs}
    frame = pd.DataFrame(keys | {"node_id": _joined(edge_keys[src], edge_keys[dst])})
    return {name: column.to_numpy() for name, column in frame.drop_duplicates().items()}


def _graphs_of_nodes(node_keys: Keys) -> Keys:
    *graphs, _ = node_keys
    if not graphs:
        return {"graph_id": np.zeros(1, np.int64)}
    return {graphs[0]: pd.factorize(node_keys[graphs[0]], sort=True)[1]}


def _no_columns(origin: str, keys: Keys) -> Table:
    return Table(origin, {}, np.arange(len(next(iter(keys.values())))))
