"""Run one kernel on a graph file or a data set, and save the result as ``.npz``."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

import gnnx_kernels as gk
from gnnx.data.catalog import find_source
from gnnx.data.own import is_smiles_table
from gnnx.files import PathLike, atomic_write, check_writable
from gnnx.names import known_name
from gnnx.progress import progress_bar
from gnnx.transforms import encodings
from gnnx.transforms.npz import write_npz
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


def precompute(
    source: PathLike,
    kernel: str,
    out: PathLike,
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
    dict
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
        graph = gk.read_graph(path, **options) if is_file else _load_dataset(source, options)
        assert graph.node_ids is not None
        sizes = np.array([graph.num_nodes]) if graph.graph_sizes is None else graph.graph_sizes
        if kernel == "cycles" and graph.max_degree > _HUB_DEGREE:
            defaults = {"length": _CYCLES_WITH_HUBS}
        encoding = encoding_type(**defaults | given)

        report(0, "computing")
        try:
            with gk.progress(report):
                arrays = encoding.compute(graph, sizes, device=device, threads=threads)
        except MemoryError as error:
            remedy = f"ask for fewer columns, or call the kernel from Python and {USE_OUT}"
            raise MemoryError(str(error).replace(USE_OUT, remedy)) from None
        if kernel == "coefficients":
            arrays["src"] = np.arange(graph.num_nodes, dtype=np.int32).repeat(graph.degrees())
            arrays["dst"] = graph.indices
        if rows:
            arrays = {f"{k}_row" if k in _NODE_REFERENCES else k: v for k, v in arrays.items()}
        arrays["node_ids"] = graph.node_ids

        report(0, "writing")
        settings = {"kernel": kernel, **asdict(encoding), "gnnx": __version__}
        about = {
            "graph_sizes": sizes,
            "format": np.array(FORMAT),
            "settings": np.array(json.dumps(settings, default=np.generic.item)),
        }
        with atomic_write(out) as temporary:
            write_npz(temporary, arrays | about, _id_lookups(graph.node_ids), report)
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


def _load_dataset(name: PathLike, options: dict[str, Any]) -> gk.Graph:
    if options:
        raise ValueError(
            f"`{next(iter(options))}=` applies to a graph file, but {name} is a data set, which is "
            "read as undirected graphs: leave it out, or name the file of edges."
        )
    source = find_source(name)
    (src, dst, sizes), ids = source.structure(), source.node_ids()
    graph = gk.as_graph((src, dst), int(sizes.sum()))
    graph.node_ids, graph.graph_sizes = np.arange(graph.num_nodes) if ids is None else ids, sizes
    return graph


def _id_lookups(node_ids: np.ndarray) -> dict[str, np.ndarray]:
    """For the arrays that name nodes: the id of each row, then the mark for row -1."""
    if node_ids.dtype.kind == "U":
        return dict.fromkeys(_NODE_REFERENCES, np.append(node_ids, ""))
    if np.array_equal(node_ids, np.arange(len(node_ids))):
        return {}
    ids = np.append(node_ids, -1)
    narrow = ids.astype(np.int32)
    return dict.fromkeys(_NODE_REFERENCES, narrow if np.array_equal(narrow, ids) else ids)
