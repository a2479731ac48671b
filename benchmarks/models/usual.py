"""OGB's molecule GIN and a two-layer GCN, written the usual way with DGL's and PyG's own layers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.models.job import with_values
from gnnx.data import Dataset
from gnnx.dgl_compat import dgl

Molecule = tuple[Tensor, Tensor, Tensor, Tensor]  # edge index, atoms, bonds, label


class Embeddings(nn.Module):
    """OGB's atom and bond encoder."""

    def __init__(self, categories: Sequence[int], width: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size in categories)

    def forward(self, ids: Tensor) -> Tensor:
        return sum(table(ids[:, column]) for column, table in enumerate(self.tables))  # type: ignore[return-value]


class MoleculeGIN(nn.Module):
    """A subclass gives the library's layer, loader and call."""

    def __init__(self, atoms: Sequence[int], bonds: Sequence[int], width: int, layers: int) -> None:
        super().__init__()
        self.atoms = Embeddings(atoms, width)
        self.bonds, self.convs, self.norms = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for _ in range(layers):
            wide = 2 * width
            parts = nn.Linear(width, wide), nn.BatchNorm1d(wide), nn.ReLU(), nn.Linear(wide, width)
            self.bonds.append(Embeddings(bonds, width))
            self.convs.append(self.conv(nn.Sequential(*parts)))
            self.norms.append(nn.BatchNorm1d(width))
        self.dropout = nn.Dropout(0.5)
        self.head = nn.Linear(width, 1)

    def conv(self, mlp: nn.Module) -> nn.Module:
        raise NotImplementedError

    def states(self, x: Tensor, bonds: Tensor, call: Callable[..., Tensor]) -> Tensor:
        for index, conv in enumerate(self.convs):
            x = self.norms[index](call(conv, x, self.bonds[index](bonds)))
            x = self.dropout(x if index == len(self.convs) - 1 else x.relu())
        return x


class DglGIN(MoleculeGIN):
    def conv(self, mlp: nn.Module) -> nn.Module:
        return dgl.nn.GINEConv(mlp, learn_eps=True)

    @staticmethod
    def loader(molecules: Iterable[Molecule], **options: Any) -> Any:
        items = []
        for edges, atoms, bonds, label in molecules:
            graph = dgl.graph(tuple(edges), num_nodes=len(atoms))
            graph.ndata["x"], graph.edata["x"] = atoms, bonds
            items.append((graph, label))
        return dgl.dataloading.GraphDataLoader(items, **options)

    def forward(self, batch: Any) -> tuple[Tensor, Tensor]:
        graph, labels = batch
        x = self.atoms(graph.ndata["x"])
        # DGL's sums take one type, and autocast leaves the embedded bonds in float32.
        x = self.states(x, graph.edata["x"], lambda conv, x, e: conv(graph, x.to(e.dtype), e))
        return self.head(dgl.nn.AvgPooling()(graph, x.to(self.head.weight.dtype))), labels


class PygGIN(MoleculeGIN):
    def conv(self, mlp: nn.Module) -> nn.Module:
        from torch_geometric.nn import GINEConv

        return GINEConv(mlp, train_eps=True)

    @staticmethod
    def loader(molecules: Iterable[Molecule], **options: Any) -> Any:
        from torch_geometric.data import Data
        from torch_geometric.loader import DataLoader

        items = [Data(atoms, edges, bonds, label[None]) for edges, atoms, bonds, label in molecules]
        return DataLoader(items, **options)

    def forward(self, batch: Any) -> tuple[Tensor, Tensor]:
        from torch_geometric.nn import global_mean_pool

        x = self.atoms(batch.x)
        x = self.states(x, batch.edge_attr, lambda conv, x, e: conv(x, batch.edge_index, e))
        return self.head(global_mean_pool(x, batch.batch, batch.num_graphs)), batch.y


class PygGCN(nn.Module):
    """It takes dense features, as PyG's example does, or sparse ones in CSR form."""

    def __init__(self, columns: int, width: int, classes: int) -> None:
        from torch_geometric.nn import GCNConv

        super().__init__()
        self.first = GCNConv(columns, width, cached=True)
        self.second = GCNConv(width, classes, cached=True)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        if x.is_sparse_csr:
            x = with_values(x, functional.dropout(x.values(), 0.5, self.training))
        else:
            x = functional.dropout(x, 0.5, self.training)
        x = functional.dropout(self.first(x, edges).relu(), 0.5, self.training)
        return self.second(x, edges)


def molecules(data: Dataset, graphs: np.ndarray) -> Iterator[Molecule]:
    """These graphs one by one, as both libraries hold them."""
    assert data.node_features and data.edge_features and data.labels is not None
    nodes, edges = data.offsets
    for graph in graphs:
        own = slice(edges[graph], edges[graph + 1])
        ids = (
            np.stack([data.src[own], data.dst[own]]) - nodes[graph],
            data.node_features.values[nodes[graph] : nodes[graph + 1]],
            data.edge_features.values[own],
        )
        index, atoms, bonds = (torch.tensor(each, dtype=torch.int64) for each in ids)
        yield index, atoms, bonds, torch.tensor(data.labels[graph])
