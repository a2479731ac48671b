"""Adjacency matrices: Matrix Market, and SciPy's ``.npz``. SciPy is loaded only to read one."""

import io
import re
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from gnnx_kernels.readers.edges import Edges, numbered_nodes, two_sided
from gnnx_kernels.readers.text import BadLine

_BANNER = re.compile(rb"\s*%%?MatrixMarket", re.I)
# How the citation graphs of Bojchevski, Zügner and Günnemann name their CSR arrays.
_ADJACENCY_PREFIXES = ("adj_", "adj_matrix.")


def is_matrix_market(data: bytes) -> bool:
    return _BANNER.match(data) is not None


def read_matrix_market(data: bytes, bipartite: bool | None) -> Edges:
    import scipy.io

    banner = _BANNER.match(data)
    if banner is None:
        raise BadLine(
            1,
            "Matrix Market starts with a line such as '%%MatrixMarket matrix coordinate pattern "
            "general'; add one, or rename an edge list to .txt.",
        )
    lines_above = banner[0].count(b"\n")
    if banner[0] != b"%%MatrixMarket":
        data = b"%%MatrixMarket" + data[banner.end() :]
    # Newer SciPy warns unless it is told which sparse type to return, and older cannot be told.
    as_array = {"spmatrix": False} if "spmatrix" in signature(scipy.io.mmread).parameters else {}
    try:
        entries = scipy.io.mminfo(io.BytesIO(data))[2]
        if entries > len(data):  # SciPy would set memory aside for them all
            raise ValueError(f"It declares {entries:,} entries, more than it has")
        matrix = scipy.io.mmread(io.BytesIO(data), **as_array)
    except (ValueError, OverflowError) as error:
        line, cause = re.fullmatch(r"(?:Line (\d+): )?(.*?)\.?", str(error), re.S).groups()  # type: ignore[union-attr]
        problem = f"it is not valid Matrix Market ({cause}); correct it or save it again."
        raise (BadLine(int(line) + lines_above, problem) if line else ValueError(problem)) from None
    return _matrix_edges(matrix, bipartite, first_id=1)


def read_npz(path: Path, bipartite: bool | None) -> Edges:
    with open(path, "rb") as file:
        try:
            matrix = _load_sparse(file)
            if matrix.format in ("csr", "csc", "bsr"):
                matrix.check_format(full_check=True)  # SciPy's compiled code trusts the indices
        except MemoryError:
            raise
        except Exception as error:  # damage surfaces as almost any error
            raise ValueError(
                f"it is not a sparse matrix ({error}); write it with scipy.sparse.save_npz."
            ) from None
    return _matrix_edges(matrix, bipartite, first_id=0)


def _load_sparse(file: io.BufferedReader) -> Any:
    import scipy.sparse

    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        for prefix in _ADJACENCY_PREFIXES:
            if f"{prefix}indptr" in archive:
                parts = tuple(archive[prefix + name] for name in ("data", "indices", "indptr"))
                return scipy.sparse.csr_array(parts, shape=tuple(archive[f"{prefix}shape"]))
        if "format" not in archive or "data" not in archive:
            raise ValueError(f"its arrays are {', '.join(archive.files[:8]) or 'none'}")
    file.seek(0)
    return scipy.sparse.load_npz(file)


def _matrix_edges(matrix: Any, bipartite: bool | None, first_id: int) -> Edges:
    import scipy.sparse

    if matrix.ndim != 2:
        raise ValueError("it holds a vector; save the graph's adjacency matrix.")
    rows, columns = matrix.shape
    if rows != columns and not bipartite:
        raise ValueError(
            f"its matrix is {rows} x {columns}, but an adjacency matrix is square; pass "
            "`bipartite=True` if the rows and the columns are two sets of nodes."
        )
    row_ids = numbered_nodes(rows, first_id)
    src, dst = scipy.sparse.coo_array(matrix).nonzero()
    if bipartite:
        return two_sided(src, dst, row_ids, numbered_nodes(columns, first_id))
    return Edges(src, dst, row_ids)
