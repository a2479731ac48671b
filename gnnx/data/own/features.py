"""Describing the feature columns of nodes or edges, and encoding any table as described.

A column is described by a JSON object, with its ``name`` and one of:

- ``words``: categories, with one more for any other word or none;
- ``sizes``: integer ids below these sizes, as OGB's atom and bond features are;
- ``width``, ``mean`` and ``std``: numbers, and how to standardise them.
"""

from typing import Any

import numpy as np
from scipy import sparse

from gnnx.data.dataset import Features
from gnnx.data.ogb_package import molecular_sizes
from gnnx.data.own.table import Table, word_key
from gnnx_kernels.runtime.memory import require_memory

Column = dict[str, Any]
_MAX_ID_COLUMNS = 32
_MAX_ID = 2**16
_SPARSE_SHARE = 0.05


def describe(table: Table, name: str, kind: str, training: np.ndarray, has_ids: bool) -> Column:
    """How to encode a column of nodes or edges, going by the rows that `training` marks.

    With `has_ids`, integers are categories.
    """
    if table.has_words(name):
        codes, distinct = table.words(name)
        seen = {distinct[code] for code in np.flatnonzero(np.bincount(codes[training]))}
        return {"name": name, "words": sorted(seen - {""})}
    values = table.numbers(name)
    if has_ids and len(values):
        if sizes := molecular_sizes(values, kind):
            return {"name": name, "sizes": list(sizes)}
        is_small = (
            values.shape[1] <= _MAX_ID_COLUMNS and 0 <= values.min() <= values.max() < _MAX_ID
        )
        if values.dtype.kind in "iu" and is_small:
            return {"name": name, "sizes": (values.max(axis=0).astype(np.int64) + 1).tolist()}
    # A list is a vector that its author has scaled. A lone number may be an age or an income.
    known = values[training][~np.isnan(values[training])] if values.shape[1] == 1 else np.empty(0)
    if np.isin(known, (0, 1)).all():
        return {"name": name, "width": values.shape[1], "mean": 0.0, "std": 1.0}
    mean, std = float(known.mean(dtype=np.float64)), float(known.std(dtype=np.float64))
    is_constant = std <= 1e-9 * abs(mean)
    return {"name": name, "width": 1, "mean": mean, "std": 1.0 if is_constant else std}


def encode(
    table: Table, columns: list[Column], notes: list[str], may_be_sparse: bool
) -> Features | None:
    """Category ids if every column is one. Otherwise numbers, with categories one-hot."""
    if not columns:
        return None
    blocks = [_encoded(table, column, notes) for column in columns]
    sizes = [size for block in blocks for size in block.categories or ()]
    if all(block.categories for block in blocks):
        return Features(np.hstack([block.values for block in blocks], dtype=np.int32), tuple(sizes))
    require_memory(5 * len(table) * sum(sizes), "one-hot features", "choose fewer with features")
    values = np.hstack([block.one_hot() for block in blocks], dtype=np.float32)
    if may_be_sparse and np.count_nonzero(values) < _SPARSE_SHARE * values.size:
        return Features(sparse.csr_array(values))
    return Features(values)


def _encoded(table: Table, column: Column, notes: list[str]) -> Features:
    sizes = (len(column["words"]) + 1,) if "words" in column else tuple(column.get("sizes", ()))
    width = len(sizes) or column["width"]
    if not len(table):
        return Features(np.empty((0, width), np.int32), sizes or None)
    name = table.require(column["name"])
    if "words" in column:
        index = {word_key(word): place for place, word in enumerate(column["words"])}
        codes, cells = table.words(name)
        if new := [cell for cell in cells if cell and word_key(cell) not in index]:
            notes.append(
                f"Training never saw {len(new)} of the values of {name!r}, such as {new[0]!r}: "
                "they count as missing."
            )
        ids = np.array([index.get(word_key(cell), len(index)) for cell in cells])
        return Features(ids[codes, None], sizes)
    values = table.numbers(name)
    if values.shape[1] != width:
        raise ValueError(
            f"{name!r} in {table.origin} has {values.shape[1]} numbers a row, but the run was "
            f"trained on {width}: give the same features."
        )
    if sizes:
        bad = (values < 0) | (values >= sizes)
        if (bad := bad | (values % 1 != 0) if values.dtype.kind == "f" else bad).any():
            table.refuse(name, bad, f"has an id past the {list(sizes)} of training: correct it")
        return Features(values.astype(np.int32), sizes)
    if (column["mean"], column["std"]) != (0, 1):
        values = (values - column["mean"]) / column["std"]
    values = values.astype(np.float32)
    if missing := np.count_nonzero(np.isnan(values).any(axis=1)):
        filler = "their mean" if column["mean"] else "0"
        notes.append(f"{missing:,} rows of {table.origin} lack {name!r}, and are given {filler}.")
        np.nan_to_num(values, copy=False)
    return Features(values)
