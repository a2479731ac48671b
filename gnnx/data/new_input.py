"""Reading new input as a run's training data were read."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gnnx.data import own
from gnnx.data.catalog import find_source
from gnnx.data.dataset import Features, constant_features
from gnnx.data.ogb_package import molecule_categories
from gnnx.data.source import Listing, NewInput, Schema

# None, a count of numbers, or the number of categories in each column.
Spec = int | Sequence[int] | None


def read_like(data: Any, schema: Schema, node_spec: Spec, edge_spec: Spec) -> NewInput:
    """Read anything that `as_dataset` takes, with the features that a network was built for."""
    node_spec, edge_spec = (
        tuple(spec) if isinstance(spec, Sequence) else spec for spec in (node_spec, edge_spec)
    )
    new = find_source(data).new_input(schema)
    dataset = new.dataset
    is_molecular = node_spec == molecule_categories()[0]
    has_columns = (trained := schema.get("features")) and any(trained.values())
    if has_columns and not is_molecular and dataset.schema.get("features") != trained:
        raise ValueError(
            f"The features of {dataset.name} are not made as the run's were: give the files or "
            "graphs themselves, in the format that it was trained on."
        )
    nodes, edges = dataset.node_features, dataset.edge_features if edge_spec else None
    if node_spec in (None, (1,)) and (nodes is None or nodes.categories == (1,)):
        nodes = constant_features(dataset.num_nodes) if node_spec else None
    dataset = replace(
        dataset,
        node_features=_fitted(nodes, node_spec, f"The nodes of {dataset.name}"),
        edge_features=_fitted(edges, edge_spec, f"The edges of {dataset.name}"),
        labels=None,
        pairs=None,
        split={},
        folds=(),
        held_out={},
    )
    return replace(new, dataset=dataset)


def lists_pairs(data: Any) -> bool:
    """Whether this is a table or an array of pairs, and not a graph."""
    if isinstance(data, str | os.PathLike):
        return own.is_sheet(Path(data).expanduser())
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple):
        return all(isinstance(end, int | str | np.generic) for end in data[0])
    return hasattr(data, "shape")


def read_pairs(data: Any, nodes: Listing) -> Listing:
    """Find the nodes of a table with an edge table's id columns, or of an array of such rows."""
    from gnnx.data.own import folder  # pandas is slow to import
    from gnnx.data.own.table import Table

    table: Table
    if isinstance(data, str | os.PathLike):
        table, keys = folder.read_edge_ids(Path(data).expanduser())
    else:
        rows, names = np.asarray(data), [*list(nodes.ids)[:-1], "src_id", "dst_id"]
        if rows.ndim != 2 or rows.shape[1] != len(names) or rows.dtype.kind not in "iuUO":
            raise ValueError(
                f"The pairs are {rows.dtype} of shape {rows.shape}: give a row of ids for each, "
                f"as ({', '.join(names)})."
            )
        rows = rows if rows.dtype.kind in "iu" else rows.astype(str).astype(object)
        table = Table("The pairs", {}, np.arange(len(rows)))
        keys = dict(zip(names, rows.T, strict=True))
    return Listing(keys, folder.find_nodes(nodes, table, keys))


def _fitted(features: Features | None, spec: Spec, whose: str) -> Features | None:
    has = None if features is None else features.categories or features.values.shape[1]
    if features is None or spec is None:
        if has == spec:
            return None
    elif isinstance(spec, int):
        # Whole numbers pass for category ids when there is no schema to say otherwise.
        if features.values.shape[1] == spec:
            is_sparse = sparse.issparse(features.values)
            return features if is_sparse else Features(np.asarray(features.values, np.float32))
    elif isinstance(has, tuple) and len(has) == len(spec) and (features.values < spec).all():
        return Features(features.values, tuple(spec))
    raise ValueError(
        f"{whose} have {_shown(has)}, but the run was trained on {_shown(spec)}: give the same "
        "kind of data."
    )


def _shown(spec: Spec) -> str:
    if spec in molecule_categories():
        return "the features of molecules"
    if isinstance(spec, tuple):
        return f"category ids below {list(spec)}"
    return "no features" if spec is None else f"{spec} numbers"
