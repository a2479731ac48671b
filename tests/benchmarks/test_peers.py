"""Every peer agrees with its kernel, whole and sampled, and notices a wrong result."""

import copy
from functools import cache

import numpy as np
import pytest

from benchmarks import generators, machine
from benchmarks.compare import spread_sample, why_missing
from benchmarks.generators import Edges
from benchmarks.graphs import BenchGraph
from benchmarks.jobs import JOBS
from benchmarks.peers import blocks, distances, overlap, walks


def with_isolated_nodes(edges):
    return Edges(edges.src + 1, edges.dst + 1, np.concatenate([[1], edges.graph_sizes, [2]]))


GRAPHS = {
    "hubs": BenchGraph.from_edges("hubs", "test", generators.social(1300)),
    "road": BenchGraph.from_edges("road", "test", generators.road(400)),
    "molecules": BenchGraph.from_edges(
        "molecules", "test", with_isolated_nodes(generators.molecules(500))
    ),
}
CASES = [
    pytest.param(job.name, kind, name, id=f"{job.name}-{kind.__name__}-{name}")
    for job in JOBS.values()
    for kind in job.peers
    for name, graph in GRAPHS.items()
    if kind.suits(graph)
]


@cache
def kernel_result(job_name, graph_name):
    job, graph = JOBS[job_name], GRAPHS[graph_name]
    arguments = job.arguments(graph)
    return arguments, job.bind(graph.matrix, arguments)()


def prepared(job_name, kind, graph_name):
    if reason := next(filter(None, map(why_missing, kind.needs)), None):
        pytest.skip(reason)
    arguments, ours = kernel_result(job_name, graph_name)
    peer = kind(GRAPHS[graph_name], arguments)
    return peer, ours, np.arange(len(peer.costs()))


def spoiled(result):
    """A copy whose first and last values are wrong."""
    result = copy.deepcopy(result)
    values = getattr(result, "node_ids", result[0] if isinstance(result, tuple) else result)
    # Some peers read each edge from its lower end, and some from its higher.
    for place in (0,) * values.ndim, (-1,) * values.ndim:
        values[place] = not values[place]
    return result


@pytest.mark.parametrize(("job", "kind", "graph"), CASES)
def test_peer_agrees_and_can_disagree(job, kind, graph, monkeypatch):
    monkeypatch.setattr(machine, "threads", lambda: 2)
    monkeypatch.setattr(blocks, "RUN_ENTRIES", 200)
    peer, ours, everything = prepared(job, kind, graph)
    sample = spread_sample(everything, max(1, len(everything) // 3), np.random.default_rng(0))
    assert peer.disagreement(ours, peer.bind(sample)(), sample) is None
    theirs = peer.bind(everything)()
    assert peer.disagreement(ours, theirs, everything) is None
    assert peer.disagreement(spoiled(ours), theirs, everything) is not None


@pytest.mark.parametrize("kind", [overlap.Orca, overlap.EdgeProducts])
def test_cliques_are_checked(kind):
    peer, (triangles, cliques), everything = prepared("overlap", kind, "hubs")
    assert cliques.any()
    theirs = peer.bind(everything)()
    assert "cliques" in peer.disagreement((triangles, 0 * cliques), theirs, everything)


def test_graphblas_agrees_a_set_at_a_time_too():
    peer, ours, everything = prepared("anchors", distances.GraphBlasSearch, "hubs")
    peer.most_edges_to_batch = 0
    assert peer.disagreement(ours, peer.bind(everything)(), everything) is None


def test_a_tie_between_anchors_must_go_to_the_first():
    path = BenchGraph.from_edges(
        "path", "test", Edges(np.arange(2), np.arange(1, 3), np.array([4]))
    )
    peer, only = distances.Dijkstra(path, {"anchor_sets": [np.array([2, 0])]}), np.arange(1)
    distance, theirs = np.array([[0], [1], [0], [-1]]), peer.bind(only)()
    assert peer.disagreement((distance, np.array([[0], [2], [2], [-1]])), theirs, only) is None
    assert "nearest" in peer.disagreement((distance, np.array([[0], [0], [2], [-1]])), theirs, only)


@pytest.mark.parametrize(
    ("count", "error", "agrees"),
    [(2.0**52, 1, False), (2.0**60, 2**9, True), (2.0**60, 2**30, False)],
)
def test_only_counts_past_float64s_integers_may_be_rounded(count, error, agrees):
    peer = walks.ColumnBlocks(GRAPHS["hubs"], {"length": 6})
    ours, everything = np.full((peer.graph.num_nodes, 6), count), np.arange(len(peer.costs()))
    assert (peer.disagreement(ours, ours + error, everything) is None) == agrees
