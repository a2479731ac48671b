"""From the name or path of a data set to its reader. A new source is added here alone."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from gnnx.data import (
    edge_file,
    expressive,
    generated,
    npz,
    ogb_folder,
    own,
    planetoid,
    positional,
    synthetic,
    tu,
)
from gnnx.data.dataset import Dataset, Edges, TaskName
from gnnx.data.ogb_package import ogb_entries
from gnnx.data.planted import MOTIFS, planted
from gnnx.data.source import Made, Options, Source
from gnnx.files import PathLike
from gnnx.names import known_name
from gnnx_kernels import Graph

# Sets that one function makes.
_MADE: dict[str, Callable[[], Dataset]] = {
    "rings": generated.rings,
    "grid": positional.grid,
    "communities": positional.communities,
    "email": positional.email,
    **synthetic.SETS,
    **expressive.SETS,
    **{f"planted-{motif}": partial(planted, motif) for motif in MOTIFS},
}
# Each gives the reader of a file or folder in its format, or None. The first that does is used.
_FORMATS: tuple[Callable[[Path], Source | None], ...] = (
    planetoid.at_path,
    tu.at_path,
    ogb_folder.at_path,
    npz.at_path,
    own.at_path,
    edge_file.at_path,
)


def _named() -> dict[str, Callable[[], Source]]:
    collections = (
        (planetoid.NAMES, planetoid.by_name),
        (npz.URLS, npz.by_name),
        (ogb_entries(), ogb_folder.by_name),
        (tu.names(), tu.by_name),
    )
    made = {name: partial(Made, make) for name, make in _MADE.items()}
    return made | {name: partial(find, name) for names, find in collections for name in names}


def dataset_names() -> list[str]:
    """The names that `load_dataset` takes."""
    unsupported = {name for name, entry in ogb_entries().items() if entry.unsupported}
    return [name for name in _named() if name not in unsupported]


def load_dataset(name_or_path: PathLike) -> Dataset:
    """Load a data set by name, in any letter case, or from its file or folder.

    A name is looked up under ``$GNNX_DATA`` and downloaded if it is missing. Nothing is written
    into a data set's folder.

    >>> load_dataset("rings").num_graphs
    2000
    """
    return find_source(name_or_path).dataset()


def as_dataset(
    data: Any,
    *,
    labels: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
    metric: str | None = None,
    task: str | None = None,
    split_file: PathLike | None = None,
) -> Dataset:
    """Make a data set of anything that ``train(dataset=...)`` takes.

    Parameters
    ----------
    data
        What `load_dataset` takes; a `Dataset`; a DGL, PyG or NetworkX graph, batch or data set; a
        list of graphs or of (graph, label); (graphs, labels); or a dict of those by train, valid
        and test.
    labels
        The columns or fields to predict. By default, those that look like labels.
    features
        The columns or fields of nodes and edges to learn from, or "none". By default, all that
        are no ids, no labels and no split.
    metric : {"acc", "rocauc", "ap", "rmse"}
        Says that the labels are classes, yes or no, or numbers. By default their values do.
    task : {"node", "link", "pair", "graph"}
        Whose labels to use, if nodes, edges and graphs have their own; or for "link", none.
    split_file
        A JSON file of ``{"train": [...], "valid": [...], "test": [...]}``, or a list of such
        folds. It counts rows from 0.
    """
    chosen = _names(features)
    options = Options(
        _names(labels) or None,
        () if chosen and [name.lower() for name in chosen] == ["none"] else chosen,
        metric and known_name(metric, ("acc", "rocauc", "ap", "rmse"), "metric"),
        task and known_name(task, get_args(TaskName), "task"),
        None if split_file is None else Path(split_file).expanduser(),
    )
    return find_source(data).read(options)


def load_structure(name_or_path: PathLike) -> Edges:
    """Load only ``(src, dst, graph_sizes)``. For a link set these are the training edges."""
    return find_source(name_or_path).structure()


def find_source(data: Any) -> Source:
    if isinstance(data, str | os.PathLike):
        return _by_name_or_path(data)
    if isinstance(data, Graph):
        data = edge_file.dataset_of_graph(data, "graph")
    return Made(lambda: data) if isinstance(data, Dataset) else own.in_python(data)


def _by_name_or_path(name_or_path: PathLike) -> Source:
    text = os.fspath(name_or_path)
    path, name = Path(text).expanduser(), _plain(text)
    exists = bool(name) and path.exists()
    # A folder or file that merely has a data set's name, such as a run's, does not hide the set.
    named = {_plain(known): find for known, find in _named().items()}
    exists = exists and not (name in named and path.is_file())
    if exists and (source := next(filter(None, (at(path) for at in _FORMATS)), None)):
        return source
    if name in named:
        return named[name]()
    if exists:
        raise FileNotFoundError(
            f"{path} is not a data set: give a CSV file of SMILES, a graph file, or a folder in "
            "DGL's CSV layout, TU's, OGB's or Planetoid's."
        )
    if len(path.parts) > 1 or path.suffix:
        kind = "file" if path.suffix else "folder"
        raise FileNotFoundError(f"There is no {kind} {path}: check the path, or give a name.")
    prefixed = [known for known in ogb_entries() if known.partition("-")[2] == name]
    if len(prefixed) == 1:
        raise ValueError(f"Unknown data set {text!r}: did you mean {prefixed[0]!r}?")
    return named[_plain(known_name(text, dataset_names(), "data set or file"))]()


def _plain(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _names(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    return (given,) if isinstance(given, str) else tuple(given)
