"""A sample, written once in each format that gnnx reads."""

import pickle
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from benchmarks.features.inputs import Sample

_FRAGMENTS = ("C", "CC(=O)", "N", "c1ccc(cc1)", "C(F)", "C1CCC(CC1)", "O", "c1cnc(cc1)")


def _folder(sample: Sample, tables: dict[str, Any], header: bool = False) -> Path:
    folder = sample.new_folder()
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(table).to_csv(folder / name, header=header, index=False)
    return folder


def _file(sample: Sample, name: str, table: Any, header: bool = False) -> Path:
    return _folder(sample, {name: table}, header) / name


def _ends(sample: Sample) -> np.ndarray:
    """A row for each edge, in one direction."""
    return np.stack(sample.pair, axis=1)[::2]


def _as_text(ids: np.ndarray) -> np.ndarray:
    return np.char.add("n", ids.astype(str))


def own_format(sample: Sample) -> Path:
    """The whole data set, in a format that keeps its features."""
    return ogb(sample) if sample.data.task == "graph" else npz(sample)


@cache
def edge_list(sample: Sample) -> Path:
    return _file(sample, "links.txt", _ends(sample))


@cache
def text_ids(sample: Sample) -> Path:
    return _file(sample, "links.csv.gz", _as_text(_ends(sample)))


@cache
def pairs(sample: Sample) -> Path:
    """As many random pairs of nodes as there are edges."""
    src, dst = np.random.default_rng(3).integers(sample.data.num_nodes, size=_ends(sample).T.shape)
    table = {"src_id": src[src != dst], "dst_id": dst[src != dst]}
    return _file(sample, "pairs.csv", table, header=True)


@cache
def scipy_matrix(sample: Sample) -> Path:
    sparse.save_npz(path := sample.new_folder() / "matrix.npz", sample.matrix, compressed=False)
    return path


@cache
def matrix_market(sample: Sample) -> Path:
    io.mmwrite(path := sample.new_folder() / "matrix.mtx", sample.matrix)
    return path


@cache
def dimacs(sample: Sample) -> Path:
    path, problem = sample.new_folder() / "graph.gr", f"p tw {sample.data.num_nodes}"
    np.savetxt(path, _ends(sample) + 1, "%d", header=f"{problem} {len(_ends(sample))}", comments="")
    return path


@cache
def graph6(sample: Sample) -> Path:
    networkx, path = import_module("networkx"), sample.new_folder() / "graphs.g6"
    blocks = (sample.matrix[start:stop, start:stop] for start, stop in pairwise(sample.starts))
    graphs = map(networkx.from_scipy_sparse_array, blocks)
    path.write_bytes(b"".join(networkx.to_graph6_bytes(each, header=False) for each in graphs))
    return path


@cache
def npz(sample: Sample) -> Path:
    assert sample.data.node_features
    arrays = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in (("adj", sample.matrix), ("attr", sample.data.node_features.values))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(path := sample.new_folder() / "graph.npz", labels=sample.classes, **arrays)
    return path


@cache
def planetoid(sample: Sample) -> Path:
    assert sample.data.node_features
    words = sparse.csr_matrix(sample.data.node_features.values)
    classes = np.eye(sample.counts["classes"], dtype=np.int32)[sample.classes]
    known = len(classes) * 4 // 5
    parts = {
        "graph": dict(enumerate(sample.matrix.tolil().rows)),
        "allx": words[:known],
        "ally": classes[:known],
        "tx": words[known:],
        "ty": classes[known:],
        "y": classes[: known // 4],
    }
    folder = _folder(sample, {"ind.set.test.index": np.arange(known, len(classes))})
    for name, part in parts.items():
        (folder / f"ind.set.{name}").write_bytes(pickle.dumps(part, protocol=4))
    return folder


@cache
def ogb(sample: Sample) -> Path:
    data, ends = sample.data, _ends(sample)
    assert data.node_features and data.edge_features
    tables = {
        "raw/edge": ends - sample.starts[sample.graph_of[ends]],
        "raw/num-node-list": data.graph_sizes,
        "raw/num-edge-list": sample.edge_counts // 2,
        "raw/node-feat": data.node_features.values,
        "raw/edge-feat": data.edge_features.values[::2],
        "raw/graph-label": sample.classes,
    } | {f"split/random/{part}": ids for part, ids in data.split.items()}
    return _folder(sample, {f"{name}.csv.gz": table for name, table in tables.items()})


@cache
def tu(sample: Sample) -> Path:
    tables = {
        "A": np.stack(sample.pair, axis=1) + 1,
        "graph_indicator": sample.graph_of + 1,
        "graph_labels": sample.classes,
        "node_labels": sample.graph_of % 7,
    }
    return _folder(sample, {f"SET_{name}.txt": table for name, table in tables.items()})


@cache
def tables(sample: Sample) -> Path:
    """DGL's CSV layout, with text for ids, and numbers, a word and a list on each node."""
    data, rng = sample.data, np.random.default_rng(1)
    names = _as_text(np.arange(data.num_nodes))
    nodes = {f"x{i}": rng.random(len(names)).round(4) for i in range(sample.counts["columns"])}
    nodes |= {
        "node_id": names,
        "colour": rng.choice(["red", "green", "blue"], len(names)),
        "feat": np.char.add(rng.random(len(names)).round(4).astype(str), ", 0.5, 1"),
    }
    src, dst = _ends(sample).T
    edges = {"src_id": names[src], "dst_id": names[dst]}
    labels = {"label": _as_text(sample.classes)}
    if (count := sample.counts["labels"]) > 1:
        labels = {f"label{i}": rng.integers(2, size=len(sample.classes)) for i in range(count)}
    if data.task == "node":
        return _folder(sample, {"nodes.csv": nodes | labels, "edges.csv": edges}, header=True)
    tables = {
        "nodes.csv": nodes | {"graph_id": sample.graph_of},
        "edges.csv": edges | {"graph_id": sample.graph_of[src]},
        "graphs.csv": {"graph_id": np.arange(data.num_graphs)} | labels,
    }
    return _folder(sample, tables, header=True)


@cache
def smiles(sample: Sample) -> Path:
    parts = np.random.default_rng(2).choice(_FRAGMENTS, (sample.data.num_graphs, 8))
    table = {"smiles": ["".join(row) + "C" for row in parts], "label": sample.classes % 2}
    return _file(sample, "molecules.csv", table, header=True)
