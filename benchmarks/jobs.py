"""The jobs that are timed: a kernel with its arguments, its peers and its targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import gnnx_kernels as gk
from benchmarks.graphs import KINDS, BenchGraph
from benchmarks.peers import distances, overlap, subgraphs, walks
from benchmarks.peers.base import Peer


@dataclass(frozen=True)
class Target:
    """A speed-up to reach over one peer, or over the fastest that does the same job."""

    ratio: float
    peer: type[Peer] | None = None
    graphs: tuple[str, ...] | None = None  # None means every graph
    ratio_if_quick: float | None = None  # where the peer needs under QUICK_SECONDS


QUICK_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    kernel: str
    arguments: Callable[[BenchGraph], dict[str, Any]]
    peers: tuple[type[Peer], ...]
    targets: tuple[Target, ...] = ()
    memory_targets: tuple[tuple[str, int], ...] = ()  # a graph's name, and the most bytes on it

    def bind(self, graph: Any, arguments: dict[str, Any], **options: Any) -> Callable[[], Any]:
        return partial(getattr(gk, self.kernel), graph, **arguments, **options)

    def targets_on(self, graph: BenchGraph) -> list[Target]:
        return [t for t in self.targets if t.graphs is None or graph.name in t.graphs]


def _fixed(**arguments: Any) -> Callable[[BenchGraph], dict[str, Any]]:
    return lambda graph: arguments


def _anchor_sets(graph: BenchGraph) -> dict[str, Any]:
    sizes = graph.graph_sizes if graph.is_collection else graph.num_nodes
    return {"anchor_sets": gk.sample_anchor_sets(sizes, seed=0)}


def _pairs(graph: BenchGraph) -> dict[str, Any]:
    # A search on a road network visits much of it, so fewer pairs take as long.
    count = min(graph.num_nodes, 1_000 if graph.is_road_like else 10_000)
    rng = np.random.default_rng(0)
    src = rng.integers(graph.num_nodes, size=count)
    owners = graph.graph_of(src)
    return {"src": src, "dst": rng.integers(graph.offsets[owners], graph.offsets[owners + 1])}


def _long_walks(length: int, *memory_targets: tuple[str, int]) -> Job:
    return Job(
        f"walks{length}",
        f"Closed walks to length {length}",
        "closed_walks",
        _fixed(length=length),
        (walks.ColumnBlocks, walks.HalfPowers),
        (Target(5),),
        memory_targets,
    )


_MOLECULES = KINDS["molecules"]

_JOBS = [
    Job(
        "anchors",
        "Anchor distances and nearest anchors",
        "anchor_distances",
        _anchor_sets,
        (distances.Dijkstra, distances.GraphBlasSearch, distances.BreadthFirstOrder),
        (Target(10),),
    ),
    Job(
        "pairs",
        "Distances of random pairs",
        "pair_distances",
        _pairs,
        (distances.PairDijkstra, distances.NetworKitSearch, distances.NetworkXSearch),
    ),
    Job(
        "walks4",
        "Closed walks to length 4",
        "closed_walks",
        _fixed(length=4),
        (walks.HalfPowers, walks.GraphBlasHalfPowers, walks.Fglt),
        (Target(10, ratio_if_quick=3),),
    ),
    _long_walks(6, ("ogbn-arxiv", 2 * 10**9)),
    _long_walks(10),
    Job(
        "returns",
        "Return probabilities to length 20",
        "return_probabilities",
        _fixed(length=20),
        (walks.ReturnHalfPowers, walks.DglRandomWalk, walks.PygRandomWalk),
        (
            Target(30, walks.ReturnHalfPowers, _MOLECULES),
            Target(100, walks.DglRandomWalk, _MOLECULES),
        ),
    ),
    Job(
        "overlap",
        "Triangles and 4-cliques of each edge",
        "overlap_counts",
        _fixed(),
        (overlap.EdgeProducts, overlap.Orca, overlap.NetworKitTriangles),
        (Target(100, overlap.Orca), Target(1, overlap.NetworKitTriangles)),
    ),
    Job(
        "coefficients",
        "Structural coefficients",
        "structural_coefficients",
        _fixed(),
        (overlap.EdgeProductCoefficients, overlap.OrcaCoefficients),
    ),
    Job(
        "ego",
        "Ego networks of 3 hops",
        "ego_networks",
        _fixed(hops=3),
        (subgraphs.DglEgoNetworks, subgraphs.PygEgoNetworks),
        (Target(100, subgraphs.DglEgoNetworks, _MOLECULES),),
    ),
    Job(
        "cycles5",
        "Simple cycles to length 5",
        "cycle_counts",
        _fixed(length=5),
        (subgraphs.ClosedForms, subgraphs.SimpleCycles),
    ),
    Job(
        "cycles6",
        "Simple cycles to length 6",
        "cycle_counts",
        _fixed(length=6),
        (subgraphs.SimpleCycles,),
        (Target(100, subgraphs.SimpleCycles, _MOLECULES),),
    ),
]
JOBS = {job.name: job for job in _JOBS}
