"""Run one kernel on a graph file or a data set, and save the result as ``.npz``."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

import gnnx_kernels as gk
from gnnx.data.catalog import find_source
from gnnx.data.own import is_smiles_table
from gnnx.files import atomic_write, check_writable
from gnnx.names import known_name
from gnnx.progress import progress_bar
from gnnx.transforms import encodings
from gnnx.transforms.cache import Arrays
from gnnx_kernels.devices import choose, refuse_gpu
from gnnx_kernels.runtime.memory import USE_OUT
from gnnx_kernels.version import __version__

FORMAT = 1

# Each kernel, and its defaults where they are not the encoding's own.
_KERNELS: dict[str, tuple[type[encodings.Encoding], dict[str, int]]] = {
    "anchors": (encodings.Anchors, {"seed": 0}),
    "walks": (encodings.Walks, {"length": 6}),
    "returns": (encodings.Returns, {"length": 16}),
    "cycles": (encodings.Cycles, {"length": 6}),
    "coefficients": (encodings.Coefficients, {}),
}
# Cycles of six nodes, such as benzene's, are enumerated, which suits only graphs without hubs.
_HUB_DEGREE = 16
_CYCLES_WITH_HUBS = 5

_NODE_REFERENCES = ("nearest", "src", "dst")
_BLOCK_VALUES = 1 << 18


@dataclass(frozen=True)
class _Input:
    graph: gk.Graph | tuple[np.ndarray, np.ndarray]
    graph_sizes: np.ndarray
    node_ids: np.ndarray

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.graph.edges() if isinstance(self.graph, gk.Graph) else self.graph

    def has_hubs(self) -> bool:
        graph = self.graph
        degrees = np.diff(graph.indptr) if isinstance(graph, gk.Graph) else np.bincount(graph[0])
        return bool(degrees.max(initial=0) > _HUB_DEGREE)


def precompute(
    source: str | os.PathLike[str],
    kernel: str,
    out: str | os.PathLike[str],
    *,
    rows: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    file_options: Mapping[str, Any] | None = None,
    progress: bool = False,
    **parameters: Any,
) -> dict[str, tuple[int, ...]]:
    """Run `kernel` on `source`, and write the result to `out`, whole or not at all.

    Parameters
    ----------
    source
        A file that `gnnx_kernels.read_graph` reads, or a data set's name or folder.
    kernel : {"anchors", "walks", "returns", "cycles", "coefficients"}
    out
        An ``.npz`` file, laid out as docs/files.md describes.
    rows
        Name nodes by their position in ``node_ids``, in arrays called ``nearest_row``,
        ``src_row`` and ``dst_row``. By default ``nearest``, ``src`` and ``dst`` hold the ids.
    device, threads
        Where to compute, and on how many CPU threads at most.
    file_options
        Passed to `read_graph`, such as ``{"header": False}``.
    progress
        Show a bar, if stderr is a terminal.
    **parameters
        Those of the kernel's class in `gnnx.transforms.encodings`. None stands for the default.

    Returns
    -------
    The shape of each array of results that was written.
    """
    kernel = known_name(kernel, _KERNELS, "kernel")
    encoding_type, defaults = _KERNELS[kernel]
    given = {name: value for name, value in parameters.items() if value is not None}
    accepted = [field.name for field in fields(encoding_type)]
    for name in given.keys() - accepted:
        takes = ", ".join(f"`{each}=`" for each in accepted)
        raise ValueError(f"The {kernel} kernel has no `{name}=`: it takes {takes}.")
    if kernel == "cycles":
        refuse_gpu("The cycles kernel", None, device)
    device = choose(device, "cpu")
    path, out = Path(source).expanduser(), Path(out).expanduser()
    is_file = _is_graph_file(path) and (bool(file_options) or not is_smiles_table(path))
    _check_output(out, path, is_file)

    with progress_bar(kernel, show=progress) as report:
        report(0, "reading")
        options = dict(file_options or {})
        if given.get("directed"):
            options["directed"] = True
        data = _read_file(path, options) if is_file else _load_dataset(source, options)
        if kernel == "cycles" and data.has_hubs():
            defaults = {"length": _CYCLES_WITH_HUBS}
        encoding = encoding_type(**defaults | given)

        report(0, "computing")
        try:
            with gk.progress(report):
                arrays = encoding.compute(
                    data.graph, data.graph_sizes, device=device, threads=threads
                )
        except MemoryError as error:
            remedy = f"ask for fewer columns, or call the kernel from Python and {USE_OUT}"
            raise MemoryError(str(error).replace(USE_OUT, remedy)) from None
        if kernel == "coefficients":
            arrays["src"], arrays["dst"] = data.edges()
        if rows:
            arrays = {f"{k}_row" if k in _NODE_REFERENCES else k: v for k, v in arrays.items()}
        arrays["node_ids"] = data.node_ids

        report(0, "writing")
        settings = {"kernel": kernel, **asdict(encoding), "gnnx": __version__}
        about = {
            "graph_sizes": data.graph_sizes,
            "format": np.array(FORMAT),
            "settings": np.array(json.dumps(settings, default=np.generic.item)),
        }
        with atomic_write(out) as temporary:
            _save(temporary, arrays | about, report)
    return {name: array.shape for name, array in arrays.items()}


def _is_graph_file(path: Path) -> bool:
    """No data set's name has a dot, so a missing ``edges.txt`` is reported as a missing file."""
    return not path.is_dir() and (path.exists() or bool(path.suffix))


def _check_output(out: Path, source: Path, is_file: bool) -> None:
    if out.exists() and source.exists() and out.samefile(source):
        raise ValueError(f"{out} is the input, which would be lost: write to another file.")
    if out.suffix.lower() != ".npz":
        raise ValueError(f"The result is NumPy's .npz, so {out} needs a name that ends in .npz.")
    check_writable(out)
    if not is_file and out.is_file() and zipfile.is_zipfile(out):
        with zipfile.ZipFile(out) as archive:
            if "settings.npy" not in archive.namelist():
                raise ValueError(
                    f"{out} is not an earlier result and may belong to the data set: "
                    "write to another file, or remove it first."
                )


def _read_file(path: Path, options: dict[str, Any]) -> _Input:
    graph = gk.read_graph(path, **options)
    assert graph.node_ids is not None
    sizes = np.array([graph.num_nodes]) if graph.graph_sizes is None else graph.graph_sizes
    return _Input(graph, sizes, graph.node_ids)


def _load_dataset(name: str | os.PathLike[str], options: dict[str, Any]) -> _Input:
    if options:
        raise ValueError(
            f"`{next(iter(options))}=` applies to a graph file, but {name} is a data set, which is "
            "read as undirected graphs: leave it out, or name the file of edges."
        )
    source = find_source(name)
    (src, dst, sizes), ids = source.structure(), source.node_ids()
    return _Input((src, dst), sizes, np.arange(sizes.sum()) if ids is None else ids)


def _save(path: Path, arrays: Arrays, report: Callable[[float], None]) -> None:
    """Write what `numpy.savez` would, a block at a time, turning rows into ids on the way."""
    id_of_row = _id_lookup(arrays["node_ids"])
    total, written = sum(array.size for array in arrays.values()), 0
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            lookup = id_of_row if name in _NODE_REFERENCES else None
            dtype = array.dtype if lookup is None else lookup.dtype
            header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
            values = array.reshape(-1)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array_header_1_0(file, header)
                for start in range(0, len(values), _BLOCK_VALUES):
                    block = np.ascontiguousarray(values[start : start + _BLOCK_VALUES])
                    file.write(
                        (block if lookup is None else lookup.take(block)).view(np.uint8).data
                    )
                    written += len(block)
                    report(written / total)


def _id_lookup(node_ids: np.ndarray) -> np.ndarray | None:
    """The id of each row, then the mark for row -1; None if ids and rows are the same."""
    if node_ids.dtype.kind == "U":
        return np.append(node_ids, "")
    if np.array_equal(node_ids, np.arange(len(node_ids))):
        return None
    ids = np.append(node_ids, -1)
    narrow = ids.astype(np.int32)
    return narrow if np.array_equal(narrow, ids) else ids
