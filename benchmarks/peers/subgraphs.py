"""Peers of `ego_networks` and `cycle_counts`."""

from abc import abstractmethod
from typing import Any

import numpy as np

from benchmarks.graphs import BenchGraph
from benchmarks.peers.base import Call, Comparisons, GraphAtATime, Peer
from benchmarks.peers.blocks import ByBlocks, row_dots
from benchmarks.peers.formats import networkx_graph


class _EgoPeer(Peer):
    """One call for each root, on the root's own graph, which is faster than on the union."""

    unit = "roots"
    fewest = 8

    @abstractmethod
    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        """One graph in the library's own form."""

    @abstractmethod
    def cut(self, member: Any, root: int) -> Any:
        """The ego network in the library's own form."""

    @abstractmethod
    def arrays(self, network: Any) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of an ego network, and its edge index in positions among them."""

    def costs(self) -> np.ndarray:
        return self.graph.walks_from(self.arguments["hops"])

    def bind(self, sample: np.ndarray) -> Call:
        graph, owners = self.graph, self.graph.graph_of(sample)
        members = {
            index: self.convert(graph.member_edges(index), int(graph.graph_sizes[index]))
            for index in np.unique(owners)
        }
        roots = (sample - graph.offsets[owners]).tolist()
        calls = [(members[owner], root) for owner, root in zip(owners, roots, strict=True)]
        return lambda: [self.cut(member, root) for member, root in calls]

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        size = np.int64(self.graph.num_nodes)
        # Each edge of the sampled networks, grouped by network.
        in_sample = np.repeat(np.isin(np.arange(size), sample), np.diff(ours.offsets))
        edges = np.flatnonzero(in_sample[ours.src])
        edges = edges[np.argsort(ours.src[edges], kind="stable")]
        groups = np.split(edges, np.searchsorted(ours.src[edges], ours.offsets[sample[1:]]))
        firsts = self.graph.offsets[self.graph.graph_of(sample)]
        for root, first, group, network in zip(sample, firsts, groups, theirs, strict=True):
            nodes, ends = self.arrays(network)
            nodes = first + nodes
            mine = ours.node_ids[ours.offsets[root] : ours.offsets[root + 1]]
            yield f"nodes around {root}", np.sort(mine), np.sort(nodes)
            src, dst = nodes[ends]
            mine = size * ours.node_ids[ours.src[group]] + ours.node_ids[ours.dst[group]]
            yield f"edges around {root}", np.sort(mine), np.sort(size * src + dst)


class DglEgoNetworks(_EgoPeer):
    name = "DGL khop_in_subgraph"
    needs = ("gnnx.dgl_compat",)

    def prepare(self) -> None:
        from gnnx.dgl_compat import dgl

        self.dgl = dgl

    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        member = self.dgl.graph(tuple(edge_index), num_nodes=num_nodes)
        member.create_formats_()
        return member

    def cut(self, member: Any, root: int) -> Any:
        return self.dgl.khop_in_subgraph(member, root, self.arguments["hops"])[0]

    def arrays(self, network: Any) -> tuple[np.ndarray, np.ndarray]:
        return network.ndata["_ID"].numpy(), np.stack(network.edges())


class PygEgoNetworks(_EgoPeer):
    name = "PyG k_hop_subgraph"
    needs = ("torch_geometric",)

    def prepare(self) -> None:
        from torch_geometric.utils import k_hop_subgraph

        self.k_hop_subgraph = k_hop_subgraph

    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        import torch

        return {"edge_index": torch.from_numpy(edge_index), "num_nodes": num_nodes}

    def cut(self, member: Any, root: int) -> Any:
        return self.k_hop_subgraph(root, self.arguments["hops"], relabel_nodes=True, **member)[:2]

    def arrays(self, network: Any) -> tuple[np.ndarray, np.ndarray]:
        return network[0].numpy(), network[1].numpy()


class SimpleCycles(GraphAtATime):
    name = "NetworkX simple_cycles"
    needs = ("networkx",)

    @staticmethod
    def suits(graph: BenchGraph) -> bool:
        return graph.is_molecule_like

    def prepare(self) -> None:
        import networkx

        self.nx = networkx

    def convert(self, edge_index: np.ndarray, num_nodes: int) -> Any:
        return networkx_graph(edge_index.T, num_nodes)

    def compute(self, member: Any) -> list[list[int]]:
        length = self.arguments["length"]
        counts = [[0] * (length - 2) for _ in member]
        for cycle in self.nx.simple_cycles(member, length_bound=length):
            for node in cycle:
                counts[node][len(cycle) - 3] += 1
        return counts


class ClosedForms(ByBlocks):
    """Cycles of 3 to 5 nodes: closed walks, less those that step straight back somewhere."""

    name = "SciPy closed forms"

    def prepare(self) -> None:
        super().prepare()
        self.to_degree = self.matrix.copy()
        self.to_degree.data = self.graph.degrees[self.matrix.indices].astype(float)

    def rows(self, nodes: np.ndarray) -> np.ndarray:
        degree, to_degree = self.graph.degrees[nodes], self.to_degree[nodes]
        first = self.matrix[nodes]
        second = first @ self.matrix
        if self.graph.is_collection or self.graph.is_road_like:
            walks5 = row_dots(second, second @ self.matrix)
        else:
            columns = second.T.toarray(order="C")
            walks5 = np.einsum("ij,ij->j", columns, self.matrix @ columns)
        three = row_dots(first, second)
        four = row_dots(second, second) - degree**2 - (to_degree.sum(axis=1) - degree)
        five = walks5 + (5 - 2 * degree) * three - 2 * row_dots(to_degree, second)
        return np.stack([three, four, five], axis=1) / 2

    def blocks(self, nodes: np.ndarray) -> list[np.ndarray]:
        if self.graph.is_collection or self.graph.is_road_like:
            return super().blocks(nodes)
        return np.array_split(nodes, max(self.fewest, len(nodes) // 32))

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        # The last term of the 5-cycles is the neighbours' triangles, which a sample lacks.
        # It costs one product with a vector, so it is left out of the peer's time and added here.
        counts = ours.astype(float)
        counts[:, 2] += self.matrix @ counts[:, 0]
        return super().comparisons(counts, theirs, sample)
