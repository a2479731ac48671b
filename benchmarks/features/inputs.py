"""A generated data set of one shape and size, and the same as each library's objects."""

import tempfile
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse

from benchmarks import generators
from gnnx.data import Dataset, Features, undirected
from gnnx.data.splits import random_split
from gnnx.dgl_compat import dgl

# What a job can have more of besides edges: its tiny, usual and large count. A job that varies
# something else gets the first.
COUNTS = {
    "classes": (4, 20, 200),
    "words": (200, 2000, 20_000),
    "columns": (1, 20, 200),
    "labels": (1, 10, 100),
    "runs": (2, 3, 30),
    "targets": (4, 10, 100),
    "flips": (3, 10, 100),
    "hidden graphs": (4, 6, 60),
}
_WORDS_A_NODE = 8


class Sample:
    """A data set of about `edges` edges, in the shape that one of `generators` gives.

    One graph has a bag of words and a class on each node. A set of graphs has categories on its
    nodes and edges, and a class for each graph.
    """

    def __init__(self, shape: str, scratch: Path, edges: int, **counts: int) -> None:
        self.scratch = scratch
        self.counts = {name: sizes[0] for name, sizes in COUNTS.items()} | counts
        src, dst, sizes = getattr(generators, shape)(edges)
        nodes, rng = int(sizes.sum()), np.random.default_rng(0)
        src, dst, rows = undirected(src, dst, nodes)
        if len(sizes) > 1:
            atoms = Features(rng.integers(4, size=(nodes, 3), dtype=np.uint8), (4,) * 3)
            bonds = Features((rows[:, None] % 3).astype(np.uint8), (3,))
            data = Dataset(shape, "graph", "acc", src, dst, sizes, atoms, edge_features=bonds)
        else:
            words = rng.integers(self.counts["words"], size=_WORDS_A_NODE * nodes)
            ones, owners = np.ones(len(words), np.float32), np.arange(len(words)) // _WORDS_A_NODE
            bag = sparse.csr_array((ones, (owners, words)), (nodes, self.counts["words"])).sign()
            data = Dataset(shape, "node", "acc", src, dst, sizes, Features(bag))
        count = len(sizes) if data.task == "graph" else nodes
        self.classes = rng.integers(self.counts["classes"], size=count)
        self.data = replace(
            data,
            labels=self.classes.astype(np.float32)[:, None],
            split=random_split(count, (0.6, 0.2, 0.2), seed=0),
        )
        self.starts, edge_starts = self.data.offsets
        self.graph_of = np.repeat(np.arange(len(sizes)), sizes)
        self.edge_counts = np.diff(edge_starts)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @property
    def pair(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.src, self.data.dst

    @cached_property
    def edge_index(self) -> torch.Tensor:
        return torch.from_numpy(np.stack(self.pair)).long()

    @cached_property
    def matrix(self) -> sparse.csr_array:
        ones = np.ones(len(self.data.src), np.int8)
        return sparse.csr_array((ones, self.pair), (self.data.num_nodes,) * 2)

    @cached_property
    def networkx(self) -> Any:
        return import_module("networkx").from_scipy_sparse_array(self.matrix)

    @cached_property
    def dgl_graph(self) -> dgl.DGLGraph:
        graph = dgl.graph(tuple(self.edge_index), num_nodes=self.data.num_nodes)
        graph.set_batch_num_nodes(torch.from_numpy(self.data.graph_sizes))
        graph.set_batch_num_edges(torch.from_numpy(self.edge_counts))
        return graph

    @cached_property
    def dgl_list(self) -> list[tuple[dgl.DGLGraph, int]]:
        batch = self.dgl_graph.local_var()
        batch.ndata["feat"] = torch.rand(self.data.num_nodes, 4)
        return list(zip(dgl.unbatch(batch), self.classes.tolist(), strict=True))

    @cached_property
    def pyg_graph(self) -> Any:
        ptr, nodes = torch.from_numpy(self.starts), self.data.num_nodes
        return _pyg_data(edge_index=self.edge_index, ptr=ptr, num_nodes=nodes)

    @cached_property
    def pyg_list(self) -> list[Any]:
        return [
            _pyg_data(graph.ndata["feat"], torch.stack(graph.edges()), y=torch.tensor([label]))
            for graph, label in self.dgl_list
        ]


def _pyg_data(*tensors: torch.Tensor, **fields: Any) -> Any:
    return import_module("torch_geometric.data").Data(*tensors, **fields)
