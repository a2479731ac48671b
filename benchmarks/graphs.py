"""The graphs to time: those under $GNNX_DATA, and generated ones. Nothing is downloaded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import gnnx_kernels as gk
from benchmarks import generators
from benchmarks.generators import Edges
from gnnx.data import load_structure
from gnnx.data.planetoid import PlanetoidFolder

GENERATED = "generated"

# For each kind of graph: the real one that stands for it, then its generated stand-in.
KINDS = {
    "citation": ("ogbn-arxiv", "power-law"),
    "dense": ("ogbl-ddi", "dense"),
    "road": ("road-NY", "road-like"),
    "social": ("musae-github", "social"),
    "molecules": ("ogbg-molhiv", "many-small"),
}


@dataclass(frozen=True)
class BenchGraph:
    """A simple undirected graph, or the disjoint union of several, as a symmetric matrix."""

    name: str
    origin: str
    matrix: sp.csr_array
    graph_sizes: np.ndarray

    @classmethod
    def from_edges(cls, name: str, origin: str, edges: Edges) -> "BenchGraph":
        # SciPy builds it, so that peers do not inherit a fault in gnnx's own conversion.
        src, dst = (end[edges.src != edges.dst].astype(np.int32) for end in edges[:2])
        size = int(edges.graph_sizes.sum())
        ends = np.concatenate([src, dst]), np.concatenate([dst, src])
        matrix = sp.csr_array((np.ones(2 * len(src)), ends), shape=(size, size))
        matrix.data[:] = 1
        return cls(name, origin, matrix, np.asarray(edges.graph_sizes, np.int64))

    @property
    def num_nodes(self) -> int:
        return self.matrix.shape[0]

    @property
    def num_edges(self) -> int:
        return self.matrix.nnz // 2

    @property
    def is_collection(self) -> bool:
        return len(self.graph_sizes) > 1

    @property
    def is_road_like(self) -> bool:
        return not self.is_collection and self.degrees.max() <= 16

    @cached_property
    def is_molecule_like(self) -> bool:
        """Whether it is a collection sparse enough to list every short path."""
        return self.is_collection and self.walks_from(5).sum() <= 5e8

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.matrix.indptr).astype(np.int64)

    @cached_property
    def sources(self) -> np.ndarray:
        """The row of each stored entry."""
        return np.repeat(np.arange(self.num_nodes), self.degrees)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first node of each graph, then the node count."""
        return np.concatenate([[0], np.cumsum(self.graph_sizes)])

    def graph_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets, nodes, side="right") - 1

    def nodes_of(self, graphs: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.graph_of(np.arange(self.num_nodes)), graphs))

    def member_edges(self, index: int) -> np.ndarray:
        """The 2 x E edge index of one graph of a collection, in its own node ids."""
        first, last = self.offsets[index : index + 2]
        entries = slice(self.matrix.indptr[first], self.matrix.indptr[last])
        return np.stack([self.sources[entries], self.matrix.indices[entries]]) - first

    def walks_from(self, length: int) -> np.ndarray:
        """The number of walks of this length that leave each node: a guide to cost."""
        walks = np.ones(self.num_nodes)
        for _ in range(length):
            walks = self.matrix @ walks
        return walks


@dataclass(frozen=True)
class Source:
    """A graph that is not loaded yet."""

    name: str
    origin: str
    read: Callable[[], Edges]

    def load(self) -> BenchGraph:
        return BenchGraph.from_edges(self.name, self.origin, self.read())


def _read_file(path: Path) -> Edges:
    graph = gk.read_graph(path)
    sizes = [graph.num_nodes] if graph.graph_sizes is None else graph.graph_sizes
    return Edges(*graph.edges(), np.asarray(sizes))


def _read_folder(folder: Path) -> Edges:
    return Edges(*load_structure(folder))


def _read_planetoid(path: Path) -> Edges:
    # By its folder: a name would download whichever of its files is missing.
    return Edges(*PlanetoidFolder(path.parent, path.name.split(".")[1]).structure())


def _stored(data: Path) -> Iterator[Source]:
    def source(name: str, path: Path, read: Callable[[Path], Edges]) -> Source:
        return Source(name, path.relative_to(data).as_posix(), partial(read, path))

    for raw in sorted(data.glob("ogb/*/raw")):
        yield source(raw.parent.name.replace("_", "-"), raw.parent, _read_folder)
    for path in sorted([*data.glob("graphs/[!.]*"), *data.glob("pgnn/email.txt")]):
        yield source(path.name.split(".")[0], path, _read_file)
    for path in sorted(data.glob("planetoid/ind.*.graph")):
        yield source(path.name.split(".")[1], path, _read_planetoid)
    for path in sorted(data.glob("npz/*.npz")):
        yield source(f"{path.stem}-npz", path, _read_file)
    for path in sorted(data.glob("tu/*/*_A.txt*")):
        yield source(path.parent.name, path.parent, _read_folder)
    for path in sorted(data.glob("expressive/*/*.g6")):
        yield source(path.parent.name, path, _read_file)


def catalog(data: Path | None) -> dict[str, Source]:
    """Every graph on offer, by name: the stored ones, then the generated ones."""
    generated = [
        Source("power-law", GENERATED, partial(generators.power_law, 350_000)),
        Source("dense", GENERATED, partial(generators.dense, 200_000)),
        Source("road-like", GENERATED, partial(generators.road, 300_000)),
        Source("social", GENERATED, partial(generators.social, 200_000)),
        Source("many-small", GENERATED, partial(generators.molecules, 500_000)),
    ]
    stored = [] if data is None else _stored(data)
    return {source.name: source for source in [*stored, *generated]}


def representatives(sources: dict[str, Source]) -> dict[str, str]:
    """The graph that stands for each kind: the real one if it is there."""
    return {kind: real if real in sources else stand_in for kind, (real, stand_in) in KINDS.items()}
