"""Which graphs are found, and what runs on them."""

import gzip

import numpy as np
import pytest

import gnnx_kernels as gk
from benchmarks import generators
from benchmarks.graphs import KINDS, BenchGraph, Source, catalog, representatives
from benchmarks.jobs import JOBS
from benchmarks.plan import Plan


def small(name):
    generate = generators.molecules if name in KINDS["molecules"] else generators.power_law
    return Source(name, "test", lambda: generate(300))


SOURCES = {name: small(name) for name in ["other", *np.ravel(list(KINDS.values())).tolist()]}


def rows(**options):
    plan = Plan(SOURCES, **options)
    graphs = [SOURCES[name].load() for name in plan.graph_names()]
    return {(job.name, graph.name) for graph in graphs for job, _ in plan.rows(graph)}


def test_the_default_run_has_every_job_and_the_headline_rows():
    default = rows()
    assert {job for job, _ in default} == set(JOBS)
    assert default >= {
        *(("anchors", graph) for graph in ("ogbn-arxiv", "ogbl-ddi", "road-NY")),
        ("walks4", "ogbn-arxiv"),
        ("overlap", "ogbn-arxiv"),
        ("returns", "ogbg-molhiv"),
    }


def test_every_kernel_has_a_job():
    helpers = {"anchor_set_levels", "as_graph", "progress", "read_graph", "sample_anchor_sets"}
    kernels = {name for name in gk.__all__ if name[0].islower()} - helpers
    assert kernels == {job.kernel for job in JOBS.values()}


def test_the_full_run_covers_every_graph():
    jobs = ("anchors", "walks4", "walks6", "walks10", "overlap")
    assert rows(full=True) >= rows() | {(job, graph) for job in jobs for graph in SOURCES}


def test_filters():
    assert rows(jobs=("ego",)) == {("ego", "ogbg-molhiv")}
    assert rows(jobs=("ego",), graphs=("other",)) == {("ego", "other")}
    assert {graph for _, graph in rows(graphs=("other",))} == {"other"}


def test_stored_graphs_replace_generated_ones(tmp_path):
    assert representatives(catalog(None))["road"] == "road-like"
    (tmp_path / "graphs").mkdir()
    (tmp_path / "graphs/road-NY.gr").write_text("p tw 4 2\n1 2\n2 3\n")
    sources = catalog(tmp_path)
    chosen = representatives(sources)
    assert (chosen["road"], chosen["dense"]) == ("road-NY", "dense")
    graph = sources["road-NY"].load()
    assert (graph.origin, graph.degrees.tolist()) == ("graphs/road-NY.gr", [1, 2, 1, 0])


def test_a_tu_set_becomes_a_simple_union(tmp_path):
    folder = tmp_path / "tu/TINY"
    folder.mkdir(parents=True)
    (folder / "TINY_A.txt.gz").write_bytes(gzip.compress(b"1, 2\n2, 1\n1, 2\n4, 5\n4, 4\n"))
    (folder / "TINY_graph_indicator.txt").write_text("1\n1\n2\n2\n2\n")
    graph = catalog(tmp_path)["TINY"].load()
    assert graph.graph_sizes.tolist() == [2, 3]
    assert graph.matrix.data.tolist() == [1, 1, 1, 1]
    assert graph.member_edges(1).tolist() == [[1, 2], [2, 1]]


@pytest.mark.parametrize("shape", ["power_law", "social", "dense", "road", "molecules"])
def test_generated_graphs_have_their_size_and_shape(shape):
    graph = BenchGraph.from_edges(shape, "test", getattr(generators, shape)(50_000))
    assert graph.num_edges == pytest.approx(50_000, rel=0.2)
    assert (graph.graph_of(graph.sources) == graph.graph_of(graph.matrix.indices)).all()
    assert graph.is_road_like == (shape == "road")
    assert graph.is_molecule_like == (shape == "molecules")
    has_hubs = graph.degrees.max() > 20 * graph.degrees.mean()
    assert has_hubs == (shape in ("power_law", "social"))
