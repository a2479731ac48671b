"""A graph with no labels and no features, in any file that `gnnx_kernels.read_graph` reads."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import gnnx_kernels as gk
from gnnx.data.dataset import Dataset, undirected
from gnnx.data.own import is_sheet
from gnnx.data.source import Options, Source, with_node_ids


def at_path(path: Path) -> "EdgeFile | None":
    return EdgeFile(path) if path.is_file() else None


@dataclass(frozen=True)
class EdgeFile(Source):
    path: Path

    def dataset(self) -> Dataset:
        try:
            graph = gk.read_graph(self.path)
        except ValueError as error:
            if not is_sheet(self.path) or "UTF-8" in str(error):
                raise
            raise ValueError(
                f"{error} (It was read as an edge list, since it has no smiles column.)"
            ) from None
        note = f"{self.path.name} is read as a list of edges, with no labels or features."
        return replace(dataset_of_graph(graph, self.path.name), notes=(note,))

    def read(self, options: Options) -> Dataset:
        if options.labels or options.features:
            raise ValueError(
                f"{self.path.name} alone is read as a list of edges: put labels and features in "
                "a folder with edges.csv and nodes.csv, and give that folder."
            )
        return super().read(options)


def dataset_of_graph(graph: gk.Graph, name: str) -> Dataset:
    sizes = np.array([graph.num_nodes]) if graph.graph_sizes is None else graph.graph_sizes
    src, dst, _ = undirected(*graph.edges(), graph.num_nodes)
    data = Dataset(name, "link", "rocauc", src, dst, sizes)
    return with_node_ids(
        data, np.arange(graph.num_nodes) if graph.node_ids is None else graph.node_ids
    )
