"""DGL, PyG and NetworkX graphs, in any arrangement, as flat arrays.

A batch is read with no loop over its graphs, and a list is joined with one call for each field.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gnnx.data.dataset import offsets_of, ranges
from gnnx.data.split_files import PART_NAMES

# The level of a field that does not say what it is about, as PyG's do not.
LOOSE = "loose"
# Where NetworkX's node names are kept. Fields that start so are never columns.
NODE_NAMES = "_names"
_NOT_FIELDS = {"edge_index", "num_nodes", "batch", "ptr", "n_id", "e_id"}
_NOT_FIELDS |= {f"{word}_idx" for word in PART_NAMES}


class Field(NamedTuple):
    """The 2-D values of all graphs, or None if they make no array, and how many rows each has."""

    values: np.ndarray | None
    rows: np.ndarray


class Packed(NamedTuple):
    """`ends` numbers nodes within each graph. `fields` are keyed by their level and name."""

    sizes: np.ndarray
    edge_counts: np.ndarray
    ends: np.ndarray
    fields: dict[tuple[str, str], Field]


def pack(content: Any) -> Packed:
    if isinstance(content, Mapping) and content:
        return _joined([_in_part(str(key), pack(own)) for key, own in content.items()])
    if _is_dgl(content):
        return _from_dgl(content)
    if hasattr(content, "to_data_list"):
        return _from_pyg_batch(content)
    if _is_pyg(content):
        return _from_pyg([content])
    if _is_networkx(content):
        return _from_networkx(content)
    if _is_labelled(content):
        return _with_labels(pack(content[0]), content[1])
    if not _is_collection(content):
        raise TypeError(
            f"Cannot make a data set of this {type(content).__name__}: give a name, a path, or "
            "DGL, PyG or NetworkX graphs, alone, in a list or in a data set."
        )
    if not len(content):
        raise ValueError("There are no graphs in this data set: give it at least one.")
    return _from_pyg_storage(content) or _from_list([content[i] for i in range(len(content))])


def _is_dgl(content: Any) -> bool:
    return hasattr(type(content), "ndata")


def _is_pyg(content: Any) -> bool:
    return hasattr(type(content), "edge_stores")


def _is_networkx(content: Any) -> bool:
    return hasattr(type(content), "adjacency")


def _is_graph(content: Any) -> bool:
    return _is_dgl(content) or _is_pyg(content) or _is_networkx(content)


def _is_collection(content: Any) -> bool:
    is_data = isinstance(content, str | bytes) or hasattr(content, "shape")
    return not is_data and hasattr(content, "__getitem__") and hasattr(content, "__len__")


def _is_labelled(content: Any) -> bool:
    """Whether this is (graph, label) or (graphs, labels), and not two graphs."""
    if not isinstance(content, list | tuple) or len(content) != 2:
        return False
    last = content[1]
    while isinstance(last, list | tuple) and last:
        last = last[0]
    return isinstance(last, Mapping) or not (_is_graph(last) or _is_collection(last))


def _from_list(items: Sequence[Any]) -> Packed:
    first = items[0]
    if len(set(map(type, items))) == 1:
        if _is_pyg(first) and not hasattr(first, "to_data_list"):
            return _from_pyg(items)
        if _is_dgl(first):
            from gnnx.dgl_compat import dgl

            with suppress(dgl.DGLError):  # it wants the same types and device throughout
                return _from_dgl(dgl.batch(items))
        if _is_labelled(first) and set(map(len, items)) == {2}:
            graphs, labels = zip(*items, strict=True)
            if len((packed := _from_list(graphs)).sizes) == len(items):
                has_names = isinstance(labels[0], Mapping)
                return _with_labels(packed, _by_key(labels) if has_names else labels)
    return _joined([pack(item) for item in items])


def _from_dgl(graph: Any) -> Packed:
    if not graph.is_homogeneous:
        raise ValueError(
            "gnnx takes one type of node and edge: convert the graph with dgl.to_homogeneous."
        )
    sizes, counts = _numpy(graph.batch_num_nodes()), _numpy(graph.batch_num_edges())
    ends = np.stack([_numpy(end) for end in graph.edges()]) - _starts(sizes, counts)
    fields = {
        (level, key): Field(_matrix(data[key]), rows)
        for level, data, rows in (("node", graph.ndata, sizes), ("edge", graph.edata, counts))
        for key in data
    }
    return Packed(sizes, counts, ends, fields)


def _from_pyg(graphs: Sequence[Any]) -> Packed:
    import torch

    _check_pyg(graphs[0])
    contents = [graph.to_dict() for graph in graphs]
    sizes = [
        len(own["x"]) if "x" in own and "num_nodes" not in own else graph.num_nodes
        for graph, own in zip(graphs, contents, strict=True)
    ]
    columns = _by_key(contents)
    try:
        counts = np.array([ends.numel() // 2 for ends in columns["edge_index"]])
        filled = [ends for ends, count in zip(columns["edge_index"], counts, strict=True) if count]
        ends = _numpy(torch.cat(filled, dim=1)) if filled else np.empty((2, 0), np.int64)
    except (AttributeError, IndexError, RuntimeError):
        ends = np.empty(0)
    fields = {(LOOSE, key): _field(own) for key, own in columns.items() if key not in _NOT_FIELDS}
    ends = _checked_ends(ends)
    return Packed(np.array(sizes), counts, ends, fields)


def _from_pyg_batch(batch: Any) -> Packed:
    _check_pyg(batch)
    sizes, ends = np.diff(_numpy(batch.ptr)), _checked_ends(_numpy(batch.edge_index))
    graphs = _numpy(batch.batch)[ends[0]]
    if (np.diff(graphs) < 0).any():
        raise ValueError("The edges of this batch are not graph after graph: give its graphs.")
    counts = np.bincount(graphs, minlength=len(sizes))
    packed = Packed(sizes, counts, ends - _starts(sizes, counts), {})
    for key, values in batch.to_dict().items():
        if key not in _NOT_FIELDS:
            packed.fields[LOOSE, key] = _shared_out(key, values, packed)
    return packed


def _from_pyg_storage(dataset: Any) -> Packed | None:
    """An ``InMemoryDataset`` holds its graphs packed, unless it changes them on the way out."""
    getter = getattr(getattr(type(dataset), "get", None), "__qualname__", "")
    if getter != "InMemoryDataset.get" or dataset.transform or not dataset.slices:
        return None
    _check_pyg(data := dataset._data)
    if "x" not in data:
        return None
    ids = np.array(dataset.indices())

    def chosen(key: str, values: np.ndarray | None) -> Field:
        offsets = _numpy(dataset.slices[key])
        rows = np.diff(offsets)[ids]
        if values is None or len(values) != offsets[-1]:
            return Field(None, rows)
        return Field(values[ranges(offsets[ids], rows)], rows)

    ends, counts = chosen("edge_index", _checked_ends(_numpy(data.edge_index)).T)
    keys = [key for key, own in dataset.slices.items() if hasattr(own, "shape")]
    fields = {(LOOSE, k): chosen(k, _matrix(data[k])) for k in keys if k not in _NOT_FIELDS}
    assert ends is not None
    return Packed(fields[LOOSE, "x"].rows, counts, ends.T, fields)


def _check_pyg(graph: Any) -> None:
    if hasattr(graph, "node_types"):
        raise ValueError("gnnx takes one type of node and edge: convert with to_homogeneous().")
    keys = graph.to_dict()
    if "edge_index" not in keys:
        raise ValueError("A PyG graph has no edge_index: give it one, even an empty one.")
    if any(key.endswith("edge_label_index") for key in keys):
        raise ValueError(
            "This PyG graph has its links split already: give the whole graph, with train_mask, "
            "val_mask and test_mask on its edges if you want a split of your own."
        )


def _checked_ends(ends: np.ndarray) -> np.ndarray:
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError("edge_index is not a tensor of 2 x E integers in every graph: make it so.")
    return ends


def _from_networkx(graph: Any) -> Packed:
    from gnnx_kernels.inputs import edge_list  # which loads Numba

    edges = edge_list(graph, directed=False)
    nodes = range(len(graph)) if edges.node_ids is None else edges.node_ids.tolist()
    ends = np.stack([edges.src, edges.dst], dtype=np.int64)
    sizes, counts = np.array([len(nodes)]), np.array([len(edges.src)])
    are_numbers = all(isinstance(node, int | np.integer) for node in nodes)
    names = np.array(nodes if are_numbers else [*map(str, nodes)])
    # Listing the edges takes longer than all the rest, so it is done only if they hold something.
    of_edges = chain.from_iterable(row.values() for _, row in graph.adjacency())
    fields = {("node", NODE_NAMES): Field(names[:, None], sizes)}
    for level, rows, contents in (
        ("node", sizes, [*map(graph.nodes.__getitem__, nodes)]),
        ("edge", counts, [edge[2] for edge in graph.edges(data=True)] if any(of_edges) else []),
        ("graph", np.ones(1, np.int64), [graph.graph]),
    ):
        for key, values in _by_key(contents).items():
            if (matrix := _matrix(values)) is not None or level != "graph":
                fields[level, key] = Field(matrix, rows)
    return Packed(sizes, counts, ends, fields)


def _in_part(word: str, packed: Packed) -> Packed:
    if (part := PART_NAMES.get(word.lower())) is None:
        raise ValueError(f"A dict of graphs has the key {word!r}: use train, valid and test.")
    ones = np.ones_like(packed.sizes)
    packed.fields["graph", "split"] = Field(np.full((len(ones), 1), part, object), ones)
    return packed


def _with_labels(packed: Packed, labels: Any) -> Packed:
    count = len(packed.sizes)
    for key, values in (labels if isinstance(labels, Mapping) else {"label": labels}).items():
        is_listed = isinstance(values, list | tuple) and len(values) == count
        field = _field(values) if is_listed else _shared_out(key, values, packed)
        is_shared = count > 1 and not is_listed and not np.array_equal(field.rows, packed.sizes)
        if field.values is None or (is_shared and (field.rows != 1).any()):
            raise ValueError(
                f"{key!r} does not have one row for each of {count} graphs, or for each of their "
                "nodes: correct it."
            )
        packed.fields[LOOSE, key] = field
    return packed


def _joined(parts: list[Packed]) -> Packed:
    fields = {
        key: _joined_fields(
            [part.fields.get(key, Field(None, np.zeros_like(part.sizes))) for part in parts]
        )
        for key in dict.fromkeys(chain.from_iterable(part.fields for part in parts))
    }
    sizes, counts, ends = map(np.hstack, zip(*(part[:3] for part in parts), strict=True))
    return Packed(sizes, counts, ends, fields)


def _joined_fields(fields: list[Field]) -> Field:
    rows = np.concatenate([field.rows for field in fields])
    filled = [field.values for field in fields if field.rows.any()]
    arrays = [values for values in filled if values is not None]
    fit = len(arrays) == len(filled) and len({values.shape[1] for values in arrays}) == 1
    return Field(np.concatenate(arrays) if fit else None, rows)


def _by_key(contents: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """The value of each key in each mapping, or None."""
    keys = dict.fromkeys(chain.from_iterable(contents))
    return {str(key): [content.get(key) for content in contents] for key in keys}


def _field(values: Sequence[Any]) -> Field:
    """From one value for each graph."""
    ones = np.ones(len(values), np.int64)
    if hasattr(values[0], "detach"):
        import torch

        with suppress(RuntimeError, TypeError):  # some are missing, or of another shape
            if not values[0].dim():
                return Field(_matrix(torch.stack(list(values))), ones)
            whole = _matrix(torch.cat(list(values)))
            return Field(whole, np.array([value.shape[0] for value in values]))
    elif all(value is None or np.isscalar(value) for value in values):
        return Field(_matrix(values), ones)
    arrays = [None if value is None else _matrix(value) for value in values]
    return _joined_fields([Field(a, np.array([0 if a is None else len(a)])) for a in arrays])


def _shared_out(key: str, whole: Any, packed: Packed) -> Field:
    """From the values of all graphs together, whose number says what they are about."""
    values, count = _matrix(whole), len(packed.sizes)
    if values is not None:
        lengths = [packed.sizes, packed.edge_counts][:: -1 if "edge" in key else 1]
        ones = np.ones_like(packed.sizes)
        for rows in (ones, *lengths, len(values) // count * ones):
            if rows.sum() == len(values):
                return Field(values, rows)
    return Field(None, np.zeros_like(packed.sizes))


def _matrix(value: Any) -> np.ndarray | None:
    """Numbers or text with the axes after the first made one, or None for anything else."""
    if hasattr(value, "detach"):
        value = _numpy(value)
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [_numpy(each) if hasattr(each, "detach") else each for each in value]
    try:
        array = np.atleast_1d(value)
    except ValueError:  # ragged
        return None
    if array.dtype == object:  # text, or numbers with gaps
        kind = pd.api.types.infer_dtype(array.ravel(), skipna=True)
        if kind == "string":
            array = np.where(pd.isna(array), "", array)
        elif kind in ("integer", "floating", "mixed-integer-float", "boolean", "empty"):
            array = np.where(pd.isna(array), np.nan, array).astype(float)
        else:
            return None
    elif array.dtype.kind not in "biufU":
        return None
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _numpy(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()


def _starts(sizes: np.ndarray, edge_counts: np.ndarray) -> np.ndarray:
    """The first node of each edge's graph."""
    return np.repeat(offsets_of(sizes)[:-1], edge_counts)
