"""Generated inputs of one size, in each form that a feature takes."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from benchmarks import generators
from gnnx.data import Dataset, Features, undirected
from gnnx.data.dataset import offsets_of
from gnnx.data.splits import random_split
from gnnx.dgl_compat import dgl
from gnnx.train import train

SMALL_MODEL: dict[str, Any] = {"layers": 2, "width": 32, "epochs": 1}
_WORDS_A_NODE, _VOCABULARY, _CLASSES = 8, 200, 4
_FRAGMENTS = ("C", "CC(=O)", "N", "c1ccc(cc1)", "C(F)", "C1CCC(CC1)", "O", "c1cnc(cc1)")


class Sample:
    """A data set of about `num_edges` edges, in the shape that one of `generators` gives."""

    def __init__(self, shape: str, num_edges: int, scratch: Path) -> None:
        self.scratch = scratch
        src, dst, sizes = getattr(generators, shape)(num_edges)
        nodes, rng = int(sizes.sum()), np.random.default_rng(0)
        src, dst, rows = undirected(src, dst, nodes)
        if len(sizes) > 1:
            data = Dataset(
                shape,
                "graph",
                "acc",
                src,
                dst,
                sizes,
                node_features=Features(rng.integers(8, size=(nodes, 3), dtype=np.uint8), (8,) * 3),
                edge_features=Features((rows[:, None] % 3).astype(np.uint8), (3,)),
            )
        else:
            words = rng.integers(_VOCABULARY, size=_WORDS_A_NODE * nodes)
            ones, owners = np.ones(len(words), np.float32), np.arange(len(words)) // _WORDS_A_NODE
            bag = sparse.csr_array((ones, (owners, words)), (nodes, _VOCABULARY)).sign()
            data = Dataset(shape, "node", "acc", src, dst, sizes, Features(bag))
        count = len(sizes) if data.task == "graph" else nodes
        self.classes = rng.integers(_CLASSES, size=count)
        self.data = replace(
            data,
            labels=self.classes.astype(np.float32)[:, None],
            split=random_split(count, (0.6, 0.2, 0.2), seed=0),
        )
        self.starts = offsets_of(sizes)
        self.graph_of = np.repeat(np.arange(len(sizes)), sizes)
        self.edge_counts = np.bincount(self.graph_of[src], minlength=len(sizes))

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        data = self.data
        graph = dgl.graph((data.src, data.dst), num_nodes=data.num_nodes).long()
        graph.set_batch_num_nodes(torch.from_numpy(data.graph_sizes))
        graph.set_batch_num_edges(torch.from_numpy(self.edge_counts))
        return graph

    @cached_property
    def graphs(self) -> tuple[list[dgl.DGLGraph], torch.Tensor]:
        batch = self.graph.local_var()
        batch.ndata["feat"] = torch.rand(self.data.num_nodes, 4)
        return dgl.unbatch(batch), torch.from_numpy(self.classes)

    @cached_property
    def run(self) -> Path:
        """A finished run on `file`."""
        folder = self.new_folder()
        return train(dataset=self.file, out=folder, show_progress=False, **SMALL_MODEL).folder

    @property
    def file(self) -> Path:
        return self.ogb if self.data.task == "graph" else self.npz

    @cached_property
    def edge_list(self) -> Path:
        return self._write({"edges.txt": {0: self.data.src[::2], 1: self.data.dst[::2]}}) / (
            "edges.txt"
        )

    @cached_property
    def matrix(self) -> Path:
        path = self.new_folder() / "matrix.npz"
        sparse.save_npz(path, self._adjacency(), compressed=False)
        return path

    @cached_property
    def npz(self) -> Path:
        assert self.data.node_features
        arrays = {
            f"{name}_{part}": getattr(matrix, part)
            for name, matrix in (
                ("adj", self._adjacency()),
                ("attr", self.data.node_features.values),
            )
            for part in ("data", "indices", "indptr", "shape")
        }
        np.savez(path := self.new_folder() / "graph.npz", labels=self.classes, **arrays)
        return path

    @cached_property
    def ogb(self) -> Path:
        data = self.data
        assert data.node_features and data.edge_features
        ends = np.stack([data.src, data.dst], 1)[::2]
        tables = {
            "raw/edge": ends - self.starts[self.graph_of[ends]],
            "raw/num-node-list": data.graph_sizes,
            "raw/num-edge-list": self.edge_counts // 2,
            "raw/node-feat": data.node_features.values,
            "raw/edge-feat": data.edge_features.values[::2],
            "raw/graph-label": self.classes,
        } | {f"split/random/{part}": ids for part, ids in data.split.items()}
        return self._write({f"{name}.csv.gz": table for name, table in tables.items()})

    @cached_property
    def tu(self) -> Path:
        tables = {
            "A": np.stack([self.data.src, self.data.dst], 1) + 1,
            "graph_indicator": self.graph_of + 1,
            "graph_labels": self.classes,
            "node_labels": self.graph_of % 7,
        }
        return self._write({f"SET_{name}.txt": table for name, table in tables.items()})

    @cached_property
    def tables(self) -> Path:
        """DGL's CSV layout, with text for ids, and a number, a word and a list on each node."""
        data, rng = self.data, np.random.default_rng(1)
        names = np.char.add("n", np.arange(data.num_nodes).astype(str))
        nodes = {
            "node_id": names,
            "weight": rng.random(len(names)).round(4),
            "colour": rng.choice(["red", "green", "blue"], len(names)),
            "feat": np.char.add(rng.random(len(names)).round(4).astype(str), ", 0.5, 1"),
        }
        edges = {"src_id": names[data.src[::2]], "dst_id": names[data.dst[::2]]}
        if data.task == "node":
            tables = {"nodes.csv": nodes | {"label": self.classes}, "edges.csv": edges}
        else:
            tables = {
                "nodes.csv": nodes | {"graph_id": self.graph_of},
                "edges.csv": edges | {"graph_id": self.graph_of[data.src[::2]]},
                "graphs.csv": {"graph_id": np.arange(data.num_graphs), "label": self.classes},
            }
        return self._write(tables, header=True)

    @cached_property
    def smiles(self) -> Path:
        parts = np.random.default_rng(2).choice(_FRAGMENTS, (self.data.num_graphs, 8))
        table = {"smiles": ["".join(row) + "C" for row in parts], "label": self.classes % 2}
        return self._write({"molecules.csv": table}, header=True) / "molecules.csv"

    def _adjacency(self) -> sparse.csr_array:
        data = self.data
        ones = np.ones(len(data.src), np.int8)
        return sparse.csr_array((ones, (data.src, data.dst)), (data.num_nodes,) * 2)

    def _write(self, tables: dict, header: bool = False) -> Path:
        folder = self.new_folder()
        for name, table in tables.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            pd.DataFrame(table).to_csv(folder / name, header=header, index=False)
        return folder
