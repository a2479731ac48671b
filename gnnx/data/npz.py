"""One labelled graph as CSR arrays in an ``.npz`` file, as the attack papers publish them."""

import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from gnnx.data import homes
from gnnx.data.dataset import Dataset, Features, undirected
from gnnx.data.source import Source
from gnnx.data.split_files import SPLIT_NOTE
from gnnx.data.splits import resplit
from gnnx.data.tables import damaged

_NETTACK = homes.on_github("danielzuegner/nettack", "master", "data")
_SMOOTHING = homes.on_github(
    "abojchevski/sparse_smoothing", "b2a3ca194608118d7472c0a5ac81bc7c5d5d485a", "data"
)
URLS = {
    "polblogs": f"{_NETTACK}/polblogs.npz",
    "cora-ml": f"{_SMOOTHING}/cora_ml.npz",
    "cora-npz": f"{_NETTACK}/cora.npz",
    "citeseer-npz": f"{_NETTACK}/citeseer.npz",
}
_SHARES = (0.1, 0.1, 0.8)
_KNOWN_KEY = re.compile(r"labels|class_names|(adj|attr)_(matrix\.?)?(data|indices|indptr|shape)?")


def by_name(name: str) -> "NpzFile":
    return NpzFile(homes.fetched_file(f"npz/{URLS[name].rpartition('/')[2]}", URLS[name]), name)


def at_path(path: Path) -> "NpzFile | None":
    if not path.is_file() or path.suffix.lower() != ".npz":
        return None
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if "format.npy" in archive.namelist():
            return None  # a bare SciPy matrix
    # A file's own name could be that of another set, as cora.npz is not Planetoid's Cora.
    known = (name for name, url in URLS.items() if url.endswith(f"/{path.name}"))
    return NpzFile(path, next(known, path.name))


@dataclass(frozen=True)
class NpzFile(Source):
    """``adj_*``, ``labels`` and, optionally, ``attr_*``. Entries that need pickle are not read."""

    path: Path
    name: str

    def dataset(self) -> Dataset:
        try:
            with open(self.path, "rb") as file:
                archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
                adjacency, features = _matrix(archive, "adj"), _matrix(archive, "attr")
                labels = archive.get("labels")
                class_names = _class_names(archive)
                unread = [key for key in archive if not _KNOWN_KEY.fullmatch(key)]
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise damaged(self.path, f"cannot be read as plain arrays ({error})") from None
        if adjacency is None or labels is None:
            raise damaged(self.path, "lacks labels, or adj_data, adj_indices and adj_indptr")
        count = adjacency.shape[0]
        if adjacency.shape[1] != count or (features is not None and features.shape[0] != count):
            raise damaged(self.path, "has matrices that do not agree on the number of nodes")
        is_whole = labels.dtype.kind == "f" and _are_whole(labels[~np.isnan(labels)])
        if labels.shape not in ((count,), (count, 1)) or not (
            is_whole or labels.dtype.kind in "iubU"
        ):
            raise damaged(self.path, f"does not have one class for each of its {count:,} nodes")
        if features is not None and not np.isfinite(features.data).all():
            raise damaged(self.path, "has a feature that is not finite")
        known, ids = _has_class(labels.ravel()), np.full((count, 1), np.nan, np.float32)
        classes, ids[known, 0] = np.unique(labels.ravel()[known], return_inverse=True)
        classes = classes.astype(np.int64) if is_whole else classes
        if np.array_equal(classes, np.arange(len(class_names))):
            classes = class_names
        rows, columns = adjacency.nonzero()
        src, dst, _ = undirected(rows, columns, count)
        data = Dataset(
            self.name,
            "node",
            "acc",
            src,
            dst,
            np.array([count]),
            node_features=None if features is None else Features(features),
            labels=ids,
            classes=tuple(map(str, classes)),
        )
        notes = [f"{SPLIT_NOTE} 10/10/80 at random, with each class in proportion."]
        if unread and self.name not in URLS:
            notes.append(f"Not read: {', '.join(unread)}. Features go in attr_matrix.")
        return replace(resplit(data, _SHARES, seed=0), notes=tuple(notes))


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and (values == values.round()).all())


def _has_class(labels: np.ndarray) -> np.ndarray:
    """Beside classes from 0, a negative number marks a node that has none, as NaN does."""
    if labels.dtype.kind == "U":
        return labels != ""
    return labels >= (0 if (labels == 0).any() else -np.inf)


def _matrix(archive: np.lib.npyio.NpzFile, name: str) -> sparse.csr_array | None:
    for prefix in (f"{name}_", f"{name}_matrix."):
        if f"{prefix}indptr" in archive:
            parts = tuple(archive[prefix + part] for part in ("data", "indices", "indptr"))
            matrix = sparse.csr_array(parts, tuple(archive[f"{prefix}shape"]), np.float32)
            matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            return matrix
    dense = archive.get(f"{name}_matrix")
    return None if dense is None else sparse.csr_array(dense, dtype=np.float32)


def _class_names(archive: np.lib.npyio.NpzFile) -> np.ndarray:
    try:
        return np.ravel(archive["class_names"])
    except (KeyError, ValueError):  # absent, or pickled
        return np.empty(0)
