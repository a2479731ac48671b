"""Cora, CiteSeer and PubMed with the split of Yang, Cohen and Salakhutdinov (2016)."""

from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse

from gnnx.data import homes
from gnnx.data.dataset import Dataset, Edges, Features, undirected
from gnnx.data.pickles import Stored, load_pickle
from gnnx.data.source import Source
from gnnx.data.tables import as_ids, damaged

NAMES = ("cora", "citeseer", "pubmed")
URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
_SUFFIXES = ("graph", "allx", "ally", "tx", "ty", "y", "test.index")
_VALIDATION_NODES = 500


def by_name(name: str) -> "PlanetoidFolder":
    files = [f"ind.{name}.{suffix}" for suffix in _SUFFIXES]
    folder = homes.locate(f"planetoid/{files[0]}").parent
    for file in files:
        if not (folder / file).exists() and homes.writable(folder):
            from gnnx.data.download import download_file  # Pooch is slow to import

            download_file(f"{URL}/{file}", folder / file)
    return PlanetoidFolder(folder, name)


def at_path(path: Path) -> "PlanetoidFolder | None":
    files = [*path.glob("ind.*.*"), *path.glob("raw/ind.*.*")]
    names = sorted({file.name.split(".")[1] for file in files})
    if len(names) > 1:
        raise ValueError(
            f"{path} holds {', '.join(names)}: give one of these names, with GNNX_DATA set to "
            "the folder above planetoid/."
        )
    return PlanetoidFolder(files[0].parent, names[0]) if names else None


class PlanetoidFolder(Source):
    """The files ``ind.NAME.*`` of a folder."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name

    def structure(self) -> Edges:
        neighbours = load_pickle(self._file("graph"), dict)
        src = np.repeat(list(neighbours), list(map(len, neighbours.values())))
        dst = np.array(list(chain.from_iterable(neighbours.values())))
        edges = as_ids(np.stack([src, dst], 1), len(neighbours), self._file("graph"), "node id")
        src, dst, _ = undirected(edges[:, 0], edges[:, 1], len(neighbours))
        return Edges(src, dst, np.array([len(neighbours)]))

    def dataset(self) -> Dataset:
        edges = self.structure()
        num_nodes = int(edges.graph_sizes[0])
        known_x, test_x = (self._matrix(suffix) for suffix in ("allx", "tx"))
        known_y, test_y, train_y = (
            load_pickle(self._file(name), np.ndarray) for name in ("ally", "ty", "y")
        )
        test = self._test_nodes(num_nodes)
        if not (
            known_x.shape[0] == len(known_y) <= test.min()
            and test_x.shape[0] == len(test_y) == len(np.unique(test))
            and len(train_y) < len(known_y)
        ):
            raise damaged(self.path / f"ind.{self.name}.*", "do not agree on the number of nodes")

        # Test rows are stored in the order of test.index. Some CiteSeer nodes have no row at all.
        nodes = np.concatenate([np.arange(len(known_y)), test])
        stored = sparse.vstack([known_x, test_x], format="coo", dtype=np.float32)
        features = sparse.csr_array(
            (stored.data, (nodes[stored.row], stored.col)), shape=(num_nodes, stored.shape[1])
        )
        labels = np.full((num_nodes, 1), np.nan, np.float32)
        labels[nodes, 0] = np.vstack([known_y, test_y]).argmax(axis=1)
        valid = np.arange(len(train_y), len(known_y))[:_VALIDATION_NODES]
        return Dataset(
            self.name,
            "node",
            "acc",
            *edges,
            node_features=Features(features),
            labels=labels,
            split={"train": np.arange(len(train_y)), "valid": valid, "test": np.sort(test)},
        )

    def _file(self, suffix: str) -> Path:
        path = self.path / f"ind.{self.name}.{suffix}"
        if not path.is_file():
            raise FileNotFoundError(f"{self.path} lacks {path.name}: put it there from {URL}.")
        return path

    def _matrix(self, suffix: str) -> sparse.csr_array:
        stored = load_pickle(self._file(suffix), Stored)
        try:
            matrix = sparse.csr_array((stored.data, stored.indices, stored.indptr), stored._shape)
            matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
        except (AttributeError, ValueError) as error:
            raise damaged(self._file(suffix), f"is not a sparse matrix ({error})") from None
        return matrix

    def _test_nodes(self, num_nodes: int) -> np.ndarray:
        path = self._file("test.index")
        try:
            nodes = np.loadtxt(path, np.int64, ndmin=1)
        except ValueError as error:
            raise damaged(path, f"is not a list of node ids ({error})") from None
        return as_ids(nodes, num_nodes, path, "node id")
