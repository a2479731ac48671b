"""Stored measurements become the marked blocks of a page."""

import json

import pytest
import typer

from benchmarks import generators, publish
from benchmarks.compare import Row
from benchmarks.graphs import BenchGraph
from benchmarks.jobs import JOBS
from benchmarks.results import Results
from benchmarks.tables import duration, rewrite_block
from benchmarks.timing import Measurement
from benchmarks.verdicts import row_record

BLOCKS = ("machine", "main graphs", "targets", "models")


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "times.md"
    path.write_text("".join(f"Prose.\n<!-- {name} -->\nold\n<!-- end -->\n" for name in BLOCKS))
    return path


def store_kernels(folder, finished=True):
    results = Results(machine={"Machine": "A", "Threads": "2", "Versions": "B"}, finished=finished)
    for name, ours, theirs in ("road-NY", 1, 4), ("big", 1, 50), ("small", 0.001, 0.002):
        graph = BenchGraph.from_edges(name, "test", generators.road(20))
        peer = Measurement("peer", [theirs], agrees=True, sample="a few")
        row = Row(JOBS["anchors"], graph, Measurement("gnnx", [ours], 3 * 10**6), [peer])
        results.add("peers", row_record(row))
    results.save(folder / "bench-full.json")


def test_only_the_blocks_that_have_results_are_rewritten(tmp_path, page):
    store_kernels(tmp_path)
    publish.main(tmp_path, page)
    text = page.read_text()
    assert r"| anchors | road-NY | 1 s | 3 MB | peer | \~4 s | \~4x |  |" + "\n<!-- end -->" in text
    assert "| 10x | 1 of 3 | 2x | 4x | 50x | road-NY, 1 on which gnnx takes under 5 ms |" in text
    assert (text.count("Prose."), text.count("old")) == (4, 1)


def test_unfinished_runs_and_processor_times_are_not_published(tmp_path, page):
    before = page.read_text()
    store_kernels(tmp_path, finished=False)
    with pytest.raises(typer.BadParameter, match="cut short"):
        publish.main(tmp_path, page)
    store_kernels(tmp_path)
    for whole, cpu_time, reason in (True, True, "processor times"), (False, False, "filtered"):
        stored = {"whole": whole, "cpu_time": cpu_time, "records": []}
        (tmp_path / "models.json").write_text(json.dumps(stored))
        with pytest.raises(typer.BadParameter, match=reason):
            publish.main(tmp_path, page)
    assert page.read_text() == before


def test_a_page_without_the_block_is_refused(page):
    with pytest.raises(ValueError, match="add the lines <!-- growth -->"):
        rewrite_block(page, "growth", "new")


def test_a_duration_takes_the_unit_that_it_rounds_to():
    assert [duration(each) for each in (0.9996, 0.9994, 1234.4)] == ["1 s", "999 ms", "1,234 s"]
