"""Read a graph from a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gnnx_kernels.graph import Graph, as_graph
from gnnx_kernels.readers import dimacs, graph6, matrices
from gnnx_kernels.readers.companions import complete_from_companions
from gnnx_kernels.readers.edge_list import ListOptions, read_edge_list
from gnnx_kernels.readers.edges import Edges
from gnnx_kernels.readers.text import BadLine, NotText, plain_name, read_text

__all__ = ["read_graph"]

# Formats that are not read here, and that would pass for odd edge lists.
_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet"), "save it as CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".zst"), "unpack it first"),
    **dict.fromkeys(
        (".gml", ".graphml", ".gexf", ".dot", ".gv", ".json", ".xml", ".adjlist", ".s6"),
        "load it with NetworkX and pass that graph, or save it as an edge list",
    ),
    **dict.fromkeys(
        (".npy", ".pt", ".pkl", ".mat", ".metis", ".d6"),
        "save it as an edge list, or with scipy.sparse.save_npz",
    ),
}


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool = False,
    header: bool | None = None,
    columns: Sequence[int | str] | None = None,
    separator: str | None = None,
    comments: str | None = None,
    skip_lines: int = 0,
    text_ids: bool = False,
    bipartite: bool | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read an edge list, or a Matrix Market, DIMACS, PACE, graph6 or SciPy ``.npz`` file.

    Text may be compressed (``.gz``, ``.xz``, ``.bz2``). The layout of an edge list is taken from
    the file; where that is ambiguous, the error names the option that settles it.

    Parameters
    ----------
    path : str or path
    directed : bool
        Keep each edge's direction. Formats that are undirected by definition give both.
    header : bool, optional
        Whether an edge list's first row, below any title, names the columns.
    columns : pair of str or int, optional
        The source and target columns, by name or by position from 0.
    separator : str, optional
        One character. A space stands for any run of spaces and tabs.
    comments : str, optional
        The characters that start a comment: ``#`` and ``%`` by default, ``""`` for none.
    skip_lines : int
        Lines to ignore at the top of an edge list.
    text_ids : bool
        Keep an edge list's ids as text, even those that look like numbers.
    bipartite : bool, optional
        Sources and targets, or rows and columns, are separate sets of nodes, with ids such as
        ``left:1`` and ``right:1``. By default, only where KONECT's first line says so.
    encoding : str, optional
        UTF-8 by default.

    Returns
    -------
    Graph
        Row ``i`` of a kernel's result belongs to the file's node ``node_ids[i]``. The ids are
        int64 if all are plain integers, and text otherwise. A file of several graphs gives their
        disjoint union, with `graph_sizes`.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the line, where there is one.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "friends.csv"
    >>> _ = path.write_text("weight,source,target\\n0.5,Ann,Bo\\n2.0,Bo,Cy\\n")
    >>> graph = read_graph(path)
    >>> graph.node_ids.tolist(), graph.num_edges
    (['Ann', 'Bo', 'Cy'], 2)
    """
    path = Path(path).expanduser()
    options = ListOptions(header, columns, separator, comments, skip_lines, text_ids)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name the graph file inside it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}: check its name and folder.")
    try:
        edges = _read_edges(path, options, bipartite, encoding)
    except NotText as error:
        hint = "or name its encoding, as in `encoding='cp1252'` or `encoding='utf-16'`."
        raise ValueError(f"{path}, {str(error).removesuffix('.')}, {hint}") from None
    except BadLine as error:
        raise ValueError(f"{path}, {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except MemoryError as error:
        raise MemoryError(f"{path}: {error}") from None
    src, dst = edges.src, edges.dst
    if directed and edges.symmetric:
        src, dst = np.concatenate([src, dst]), np.concatenate([dst, src])
    graph = as_graph((src, dst), num_nodes=len(edges.node_ids), directed=directed)
    return replace(graph, node_ids=edges.node_ids, graph_sizes=edges.graph_sizes)


def _read_edges(
    path: Path, options: ListOptions, bipartite: bool | None, encoding: str | None
) -> Edges:
    suffix = Path(plain_name(path)).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{suffix} files are not read; {_OTHER_FORMATS[suffix]}.")
    if suffix == ".npz":
        _refuse_list_options(options != ListOptions(), "a SciPy matrix")
        return matrices.read_npz(path, bipartite)
    data = read_text(path, encoding)
    if suffix == ".mtx" or matrices.is_matrix_market(data):
        _refuse_list_options(options != ListOptions(), "Matrix Market")
        return matrices.read_matrix_market(data, bipartite)
    if suffix in (".g6", ".graph6") or data.startswith(graph6.BANNER):
        _refuse_list_options(options != ListOptions() or bool(bipartite), "graph6")
        return graph6.read_graph6(data)
    if suffix == ".gr" or dimacs.is_dimacs(data):
        _refuse_list_options(options != ListOptions() or bool(bipartite), "DIMACS")
        return dimacs.read_dimacs(data)
    if data[:100].lower().lstrip().startswith((b"*vertices", b"*network")):
        raise ValueError(f"Pajek files are not read; {_OTHER_FORMATS['.gml']}.")
    return complete_from_companions(path, read_edge_list(data, options, bipartite))


def _refuse_list_options(given: bool, kind: str) -> None:
    if given:
        raise ValueError(f"it is {kind}, so leave out the options that describe an edge list.")
