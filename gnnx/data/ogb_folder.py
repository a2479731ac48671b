"""Folders in OGB's raw layout: ``raw/*.csv.gz`` and ``split/NAME/{train,valid,test}.*``."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gnnx.data import homes
from gnnx.data.dataset import (
    PARTS,
    Dataset,
    Edges,
    Features,
    Pairs,
    TaskName,
    offsets_of,
    pair_keys,
    undirected,
)
from gnnx.data.ogb_package import OgbEntry, molecular_sizes, ogb_entries
from gnnx.data.pickles import load_saved_arrays
from gnnx.data.source import NewInput, Options, Schema, Source, with_options
from gnnx.data.tables import as_ids, cached_files, damaged, find_table, read_table
from gnnx.transforms.cache import Arrays

_MAX_COUNT = 2**31
_MAX_CATEGORIES = 2**20
_HELD_OUT = PARTS[1:]


def by_name(name: str) -> "OgbFolder":
    entry = ogb_entries()[name]
    entry.require_support()
    return OgbFolder(homes.fetched_folder(f"ogb/{entry.folder}", entry.url, "raw"), entry)


def at_path(path: Path) -> "OgbFolder | None":
    if not (path / "raw").is_dir():
        return None
    if entry := ogb_entries().get(path.resolve().name.lower().replace("_", "-")):
        entry.require_support()
    return OgbFolder(path, entry)


class OgbFolder(Source):
    """A folder to read. With no `entry` from OGB, its task and metric follow from its files."""

    def __init__(self, path: Path, entry: OgbEntry | None) -> None:
        self.path = path
        self.entry = entry
        self.name = entry.name if entry else path.resolve().name
        self.task = entry.task if entry else self._task_of_files()

    def structure(self) -> Edges:
        return Edges.among(cached_files("structure", self._structure_files(), self._read_structure))

    def dataset(self) -> Dataset:
        return self._dataset(None)

    def read(self, options: Options) -> Dataset:
        return with_options(self._dataset(options.metric), options)

    def _dataset(self, metric: str | None) -> Dataset:
        files = self._structure_files() | self._feature_files()
        if self.task != "link":
            files["labels"] = self._table(f"raw/{self.task}-label")
            files |= {part: self._table(f"split/{self._split_name()}/{part}") for part in PARTS}
        arrays = cached_files(self.task, files, self._read_dataset)
        notes = []
        if self.entry and self.entry.has_node_features and "node-feat" not in files:
            notes.append(
                f"{self.path} has no raw/node-feat.csv.gz, so models see its structure alone "
                "and scores do not compare with published ones."
            )
        data = Dataset(
            name=self.name,
            task=self.task,
            metric=self.entry.metric if self.entry else _metric_for(arrays.get("labels")),
            **Edges.among(arrays)._asdict(),
            node_features=_features(arrays, "node-feat"),
            edge_features=_features(arrays, "edge-feat"),
            labels=arrays.get("labels"),
            split={part: arrays[part] for part in PARTS if part in arrays},
            held_out={
                part: Pairs(arrays[f"{part}-positive"], arrays[f"{part}-negative"])
                for part in _HELD_OUT
                if self.task == "link"
            },
            notes=tuple(notes),
        )
        labels = data.labels
        if self.entry or data.metric != "rmse" or labels is None:
            return data
        if labels.shape[1] > 1 or (labels % 1 > 0).any():
            return data
        return _with_whole_labels(data, labels, metric, files["labels"])

    def new_input(self, schema: Schema) -> NewInput:
        files = self._structure_files() | self._feature_files()
        arrays = cached_files(f"{self.task} input", files, self._read_dataset)
        edges = Edges.among(arrays)
        features = _features(arrays, "node-feat"), _features(arrays, "edge-feat")
        return NewInput.numbered(Dataset(self.name, self.task, "rocauc", *edges, *features))

    def _task_of_files(self) -> TaskName:
        if self._find("raw/graph-label"):
            return "graph"
        if self._find("raw/node-label"):
            return "node"
        if any(self.path.glob("split/*/*.pt")):
            return "link"
        # New input has no labels.
        return "graph" if len(_counts(self._table("raw/num-node-list"))) > 1 else "node"

    def _structure_files(self) -> dict[str, Path]:
        files = {"num-node-list": self._table("raw/num-node-list")}
        if self.task != "link":
            return files | {name: self._table(f"raw/{name}") for name in ("edge", "num-edge-list")}
        for part in PARTS:
            name = f"split/{self._split_name()}/{part}.pt"
            if not (self.path / name).is_file():
                raise self._lacks(name)
            files[part] = self.path / name
        return files

    def _feature_files(self) -> dict[str, Path]:
        # One large graph is still worth training on without its features; molecules are not.
        entry = self.entry if self.task == "graph" else None
        required = {"node-feat": entry and entry.has_node_features}
        if self.task != "link":
            required["edge-feat"] = entry and entry.has_edge_features
        return {
            name: self._table(f"raw/{name}")
            for name in required
            if required[name] or self._find(f"raw/{name}")
        }

    def _split_name(self) -> str:
        if self.entry:
            return self.entry.split
        names = sorted(path.name for path in self.path.glob("split/[!.]*") if path.is_dir())
        if not names:
            raise self._lacks("a folder under split/")
        if len(names) > 1:
            raise ValueError(f"{self.path} has the splits {', '.join(names)}: keep only one.")
        return names[0]

    def _find(self, name: str) -> Path | None:
        return find_table(self.path / f"{name}.csv")

    def _table(self, name: str) -> Path:
        if path := self._find(name):
            return path
        raise self._lacks(f"{name}.csv.gz")

    def _lacks(self, name: str) -> FileNotFoundError:
        remedy = ", or move the folder away to have the set downloaded again" if self.entry else ""
        return FileNotFoundError(f"{self.path} lacks {name}: put it there{remedy}.")

    def _read_structure(self, files: dict[str, Path]) -> Arrays:
        sizes = _counts(files["num-node-list"])
        if not 0 < sizes.sum() < _MAX_COUNT or (self.task != "graph" and len(sizes) > 1):
            raise damaged(
                files["num-node-list"],
                f"lists {len(sizes):,} graphs of {sizes.sum():,} nodes for a {self.task} task",
            )
        num_nodes = int(sizes.sum())
        arrays = {"graph_sizes": sizes}
        if self.task == "link":
            arrays |= _read_link_split(files, num_nodes)
            edges = arrays.pop("train-positive")
            # In a split by time, a pair that links again later is rightly on both sides.
            if files["train"].parent.name != "time":
                held_out = [arrays[f"{part}-positive"] for part in _HELD_OUT]
                edges = _without(edges, held_out, num_nodes)
        else:
            counts = _counts(files["num-edge-list"], rows=len(sizes))
            edges = read_table(files["edge"], rows=int(counts.sum()), columns=2)
            edges = as_ids(edges, np.repeat(sizes, counts)[:, None], files["edge"], "node id")
            edges = edges + np.repeat(offsets_of(sizes)[:-1], counts)[:, None]
        src, dst, rows = undirected(edges[:, 0], edges[:, 1], num_nodes)
        arrays |= {"src": src, "dst": dst}
        if "edge-feat" in files:
            arrays |= self._read_features(files, "edge-feat", len(edges))
            arrays["edge-feat"] = arrays["edge-feat"][rows]
        return arrays

    def _read_dataset(self, files: dict[str, Path]) -> Arrays:
        arrays = self._read_structure(files)
        sizes = arrays["graph_sizes"]
        if "node-feat" in files:
            arrays |= self._read_features(files, "node-feat", int(sizes.sum()))
        if "labels" in files:
            count = len(sizes) if self.task == "graph" else int(sizes.sum())
            labels = read_table(files["labels"], rows=count, missing=True)
            arrays["labels"] = np.ascontiguousarray(labels, np.float32)
            arrays |= _read_split(files, count, f"{self.task} id")
        return arrays

    def _read_features(self, files: dict[str, Path], name: str, rows: int) -> Arrays:
        """Whole numbers on the nodes or edges of small graphs are category ids, as in OGB."""
        values = read_table(files[name], rows=rows)
        # OGB's atom and bond ids stay ids even if a program has saved them as 1.0.
        molecular = molecular_sizes(values, name.removesuffix("-feat"))
        if self.task != "graph" or (values.dtype.kind == "f" and not molecular):
            return {name: np.ascontiguousarray(values, np.float32)}
        values = as_ids(values, _MAX_CATEGORIES, files[name], "category")
        categories = np.array(molecular or values.max(axis=0, initial=0) + 1)
        narrow = np.uint8 if categories.max(initial=0) <= 256 else np.int32
        return {name: np.ascontiguousarray(values, narrow), f"{name}-categories": categories}


def _features(arrays: Arrays, name: str) -> Features | None:
    if name not in arrays or not arrays[name].shape[1]:
        return None
    categories = arrays.get(f"{name}-categories")
    return Features(arrays[name], None if categories is None else tuple(categories.tolist()))


def _metric_for(labels: np.ndarray | None) -> str:
    if labels is None:
        return "rocauc"
    known = labels[~np.isnan(labels)]
    if np.isin(known, (0, 1)).all():
        return "rocauc"
    values = np.unique(known)
    is_classes = labels.shape[1] == 1 and np.array_equal(values, np.arange(len(values)))
    return "acc" if is_classes else "rmse"


def _with_whole_labels(
    data: Dataset, labels: np.ndarray, metric: str | None, path: Path
) -> Dataset:
    """Labels such as -1 and 1, or 1 to 5, do not count from 0 and may be classes all the same."""
    from gnnx.data.own.labels import with_labels  # pandas is slow to import
    from gnnx.data.own.table import Table

    table = Table(str(path), {"task": labels}, np.arange(len(labels)))
    return with_labels(data, table, ["task"], metric, None)


def _counts(path: Path, rows: int | None = None) -> np.ndarray:
    return as_ids(read_table(path, rows=rows, columns=1), _MAX_COUNT, path, "count")[:, 0]


def _read_split(files: dict[str, Path], count: int, kind: str) -> Arrays:
    split = {}
    used = np.zeros(count, bool)
    for part in PARTS:
        ids = as_ids(read_table(files[part], columns=1), count, files[part], kind)[:, 0]
        if not len(ids):
            raise damaged(files[part], "is empty")
        if used[ids].any():
            raise damaged(files[part], f"shares the {kind} {ids[used[ids]][0]} with another part")
        used[ids] = True
        split[part] = ids
    return split


def _read_link_split(files: dict[str, Path], num_nodes: int) -> Arrays:
    arrays = {}
    for part in PARTS:
        content = load_saved_arrays(files[part])
        keys = {"positive": "edge"} | ({} if part == "train" else {"negative": "edge_neg"})
        for name, key in keys.items():
            pairs = np.asarray(content.get(key))
            if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
                raise damaged(files[part], f"has no array {key!r} of node pairs")
            arrays[f"{part}-{name}"] = as_ids(pairs, num_nodes, files[part], "node id")
    return arrays


def _without(edges: np.ndarray, others: Iterable[np.ndarray], num_nodes: int) -> np.ndarray:
    removed = np.concatenate([pair_keys(pairs[:, 0], pairs[:, 1], num_nodes) for pairs in others])
    return edges[~np.isin(pair_keys(edges[:, 0], edges[:, 1], num_nodes), removed)]
