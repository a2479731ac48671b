"""The TU collection's text format (Morris et al. 2020): ``NAME_A.txt`` and the files beside it."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from gnnx.data import homes
from gnnx.data.dataset import Dataset, Edges, Features, Split, undirected
from gnnx.data.source import NewInput, Schema, Source
from gnnx.data.split_files import SPLIT_NOTE, read_splits
from gnnx.data.splits import stratified_folds
from gnnx.data.tables import as_ids, cached_files, damaged, find_table, read_table
from gnnx.transforms.cache import Arrays

URL = "https://www.chrsmrrs.com/graphkerneldatasets"
FOLDS_URL = homes.on_github(
    "diningphil/gnn-comparison", "097d0a2c172149075e40ece474c30c222526dbcb", "data_splits"
)
# Each set that can be downloaded, and the file of its published folds, if it has one.
_PUBLISHED_FOLDS = {
    **dict.fromkeys(("MUTAG", "PTC_MR", "NCI109", "BZR", "COX2")),
    "PROTEINS": "CHEMICAL/PROTEINS_full_splits.json",
    **{name: f"CHEMICAL/{name}_splits.json" for name in ("ENZYMES", "NCI1", "DD")},
    **{
        name: f"COLLABORATIVE_1/{name}_splits.json"
        for name in ("IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY", "REDDIT-MULTI-5K", "COLLAB")
    },
}
_EDGE_FILE = "*_A.txt*"
_OPTIONAL = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
_FOLDS = 10
_MAX_CATEGORIES = 2**16


def names() -> list[str]:
    """The sets that can be downloaded, and any other that has been put under ``tu/``."""
    present = (
        file.parent.name for root in homes.data_roots() for file in root.glob(f"tu/*/{_EDGE_FILE}")
    )
    return list(dict.fromkeys([*_PUBLISHED_FOLDS, *sorted(present)]))


def by_name(name: str) -> "TuFolder":
    folds = _PUBLISHED_FOLDS.get(name)
    if folds and not homes.locate(f"tu/{name}").exists():
        homes.fetched_file(f"tu/errica_splits/{Path(folds).name}", f"{FOLDS_URL}/{folds}")
    return TuFolder(homes.fetched_folder(f"tu/{name}", f"{URL}/{name}.zip", _EDGE_FILE), name)


def at_path(path: Path) -> "TuFolder | None":
    """PyG keeps the same files under ``raw/``."""
    files = [*path.glob(f"[!.]{_EDGE_FILE}"), *path.glob(f"raw/[!.]{_EDGE_FILE}")]
    found = sorted({file.name.rpartition("_A.txt")[0] for file in files})
    if len(found) > 1:
        raise ValueError(f"{path} holds {', '.join(found)}: give each set a folder of its own.")
    return TuFolder(files[0].parent, found[0]) if found else None


@dataclass(frozen=True)
class TuFolder(Source):
    """Graphs with one class each or, where there is no such file, with numbers to predict."""

    path: Path
    name: str

    def structure(self) -> Edges:
        return Edges.among(self._arrays())

    def dataset(self) -> Dataset:
        is_regression = not self._find("graph_labels") and self._find("graph_attributes")
        target = "graph_attributes" if is_regression else "graph_labels"
        arrays = self._arrays(target, *self._feature_tables())
        labels, classes = arrays[target], np.empty(0)
        if not is_regression:
            classes, labels = np.unique(labels, return_inverse=True)
        strata = np.zeros(len(labels)) if is_regression else labels.ravel()
        folds, note = self._folds(strata)
        codes = _codes(arrays)
        return replace(
            self._unlabelled(arrays, codes),
            metric="rmse" if is_regression else "acc",
            labels=labels.reshape(len(strata), -1).astype(np.float32),
            split=folds[0],
            folds=folds,
            classes=tuple(f"{value:.15g}" for value in classes),
            notes=(note,),
        )

    def new_input(self, schema: Schema) -> NewInput:
        trained = schema.get("features", {})
        arrays = self._arrays(*trained.get("tables", self._feature_tables()))
        data = self._unlabelled(arrays, trained.get("labels", _codes(arrays)))
        return NewInput.numbered(data, first=1)

    def _unlabelled(self, arrays: Arrays, codes: dict[str, list[list[int]]]) -> Dataset:
        features = partial(self._features, arrays, codes)
        return Dataset(
            self.name,
            "graph",
            "acc",
            *Edges.among(arrays),
            node_features=features("node"),
            edge_features=features("edge"),
            schema={"features": {"tables": sorted(arrays.keys() & _OPTIONAL), "labels": codes}},
        )

    def _feature_tables(self) -> list[str]:
        # The published protocol leaves out the one attribute of PROTEINS.
        unused = "node_attributes" if self.name == "PROTEINS" else None
        return [table for table in _OPTIONAL if table != unused and self._find(table)]

    def _features(
        self, arrays: Arrays, codes: dict[str, list[list[int]]], kind: str
    ) -> Features | None:
        """Labels alone are category ids. With attributes they are one-hot columns before those."""
        table, attributes = f"{kind}_labels", arrays.get(f"{kind}_attributes")
        if not codes.get(table):
            return None if attributes is None else Features(attributes.astype(np.float32))
        sizes = tuple(map(len, codes[table]))
        if max(sizes) > _MAX_CATEGORIES:
            raise damaged(self._file(table), f"has {max(sizes):,} labels, too many for categories")
        values = arrays[table] if len(arrays[table]) else np.empty((0, len(sizes)))
        if values.shape[1] != len(sizes):
            raise damaged(self._file(table), f"does not have the {len(sizes)} columns of training")
        ids = np.empty(values.shape, np.int32)
        for index, known in enumerate(codes[table]):
            if len(new := np.setdiff1d(values[:, index], known)):
                raise damaged(self._file(table), f"has the label {new[0]:g}, unknown in training")
            ids[:, index] = np.searchsorted(known, values[:, index])
        if attributes is None:
            return Features(ids, sizes)
        return Features(np.hstack([Features(ids, sizes).one_hot(), attributes], dtype=np.float32))

    def _folds(self, strata: np.ndarray) -> tuple[tuple[Split, ...], str]:
        if published := _PUBLISHED_FOLDS.get(self.name):
            path = self.path.resolve().parent / "errica_splits" / Path(published).name
            if path.is_file():
                folds = read_splits(path, len(strata))
                if sum(len(fold["test"]) for fold in folds) != len(strata):
                    raise damaged(path, f"does not list the {len(strata):,} graphs of {self.path}")
                return folds, f"{SPLIT_NOTE} the ten published folds of Errica et al. 2020."
        return stratified_folds(strata, _FOLDS, seed=0), (
            f"{SPLIT_NOTE} ten stratified folds drawn by gnnx, as no published ones are here."
        )

    def _find(self, table: str) -> Path | None:
        return find_table(self.path / f"{self.name}_{table}.txt")

    def _file(self, table: str) -> Path:
        if path := self._find(table):
            return path
        raise FileNotFoundError(f"{self.path} lacks {self.name}_{table}.txt: put it there.")

    def _arrays(self, *tables: str) -> Arrays:
        files = {table: self._file(table) for table in ("A", "graph_indicator", *tables)}
        return cached_files("tu", files, _read)


def _codes(arrays: Arrays) -> dict[str, list[list[int]]]:
    """The labels that each column of nodes or edges has, in the order of their category ids."""
    return {
        table: [np.unique(column).tolist() for column in arrays[table].T]
        for table in ("node_labels", "edge_labels")
        if table in arrays and len(arrays[table])
    }


def _read(files: dict[str, Path]) -> Arrays:
    indicator = files["graph_indicator"]
    graph_of = read_table(indicator, columns=1)[:, 0]
    steps = np.diff(graph_of, prepend=0)
    if not len(steps) or steps[0] != 1 or not np.isin(steps, (0, 1)).all():
        row = np.argmax((steps != 1) & ((steps != 0) | (graph_of == 0))) + 1 if len(steps) else 1
        raise damaged(indicator, f"does not number the graphs 1, 2, 3, ... in order at row {row}")
    sizes = np.bincount(graph_of.astype(np.int64))[1:]
    edges = as_ids(read_table(files["A"], columns=2), len(graph_of) + 1, files["A"], "node id", 1)
    src, dst = edges.T - 1
    if len(across := np.flatnonzero(graph_of[src] != graph_of[dst])):
        raise damaged(files["A"], f"joins nodes of two graphs in row {across[0] + 1}")
    src, dst, used = undirected(src, dst, len(graph_of))
    arrays = {"src": src, "dst": dst, "graph_sizes": sizes}
    rows = {"graph": len(sizes), "node": len(graph_of), "edge": len(edges)}
    for table in files.keys() - {"A", "graph_indicator"}:
        kind, columns = table.partition("_")[0], 1 if table == "graph_labels" else None
        values = read_table(files[table], rows=rows[kind], columns=columns)
        if table.endswith("labels") and len(fractions := np.argwhere(values % 1)):
            raise damaged(
                files[table], f"has a label that is not whole in row {fractions[0, 0] + 1}"
            )
        arrays[table] = values[used] if kind == "edge" else values
    return arrays
