"""A graph with no labels and no features, in any file that `gnnx_kernels.read_graph` reads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import gnnx_kernels as gk
from gnnx.data.dataset import Dataset, undirected
from gnnx.data.source import Source, with_node_ids


def at_path(path: Path) -> "EdgeFile | None":
    return EdgeFile(path) if path.is_file() else None


@dataclass(frozen=True)
class EdgeFile(Source):
    path: Path

    def dataset(self) -> Dataset:
        try:
            graph = gk.read_graph(self.path)
        except ValueError as error:
            raise ValueError(
                f"{error} (It was read as an edge list, since it has no smiles column.)"
            ) from None
        assert graph.node_ids is not None
        sizes = np.array([graph.num_nodes]) if graph.graph_sizes is None else graph.graph_sizes
        src, dst, _ = undirected(*graph.edges(), graph.num_nodes)
        note = f"{self.path.name} is read as a list of edges, with no labels or features."
        data = Dataset(self.path.name, "link", "rocauc", src, dst, sizes, notes=(note,))
        return with_node_ids(data, graph.node_ids)
