"""The command from end to end, on a tiny graph and with SciPy as the only peer."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import gnnx_kernels as gk
from benchmarks import machine
from benchmarks.__main__ import app
from benchmarks.jobs import JOBS
from benchmarks.studies import scaling


@pytest.fixture
def bench(tmp_path, monkeypatch):
    (tmp_path / "graphs").mkdir()
    for name in "kite", "ogbn-arxiv":
        (tmp_path / f"graphs/{name}.txt").write_text("0 1\n1 2\n2 0\n2 3\n3 0\n3 4\n")
    monkeypatch.setenv("GNNX_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(machine, "why_no_gpu", lambda: "no card")
    # Other tests may have started OpenMP here, and it does not survive a fork.
    for name, job in JOBS.items():
        monkeypatch.setitem(JOBS, name, replace(job, peers=job.peers[:1]))
    return lambda line: CliRunner().invoke(app, line.split())


def stored(tmp_path, name="bench-partial"):
    return json.loads((tmp_path / f"results/{name}.json").read_text())


def test_a_run_prints_and_writes_its_results(bench, tmp_path):
    done = bench("--kernel walks4 --graph KITE")
    assert done.exit_code == 0, done.output
    results = stored(tmp_path)
    (row,) = results["sections"]["peers"]
    assert (results["format"], results["finished"], row["checked"]) == (1, True, True)
    assert results["graphs"]["kite"]["edges"] == 6
    assert row["speedup"]["ratio"] == row["peers"][0]["seconds"] / row["gnnx"]["seconds"]
    for text in done.output, (tmp_path / "results/bench-partial.md").read_text("utf-8"):
        for expected in "graphs/kite.txt", "SciPy half powers", "GPU: skipped: no card":
            assert expected in text
    assert (tmp_path / "results/bench-partial.png").read_bytes().startswith(b"\x89PNG")


def test_a_disagreement_fails_the_run(bench, tmp_path, monkeypatch):
    right = gk.closed_walks
    monkeypatch.setattr(gk, "closed_walks", lambda *args, **kwargs: right(*args, **kwargs) + 1)
    done = bench("--kernel walks4 --graph kite")
    assert done.exit_code == 1
    assert "FAILED walks4, kite: rows: 20 of 20 values differ" in done.output
    assert stored(tmp_path)["sections"]["peers"][0]["speedup"] is None


def test_an_unreadable_graph_fails_the_run_but_does_not_end_it(bench, tmp_path):
    (tmp_path / "graphs/broken.npz").write_text("not an archive")
    done = bench("--kernel walks4 --graph broken,kite --only-gnnx")
    assert done.exit_code == 1
    assert "FAILED broken: could not be read" in done.output
    assert [row["graph"] for row in stored(tmp_path)["sections"]["peers"]] == ["kite"]


def test_update_replaces_only_what_it_measures(bench, tmp_path):
    bench("--kernel walks4,walks6 --graph kite --only-gnnx --out results/bench-full")
    assert bench("--full --kernel walks4 --graph kite --update").exit_code == 0
    rows = stored(tmp_path, "bench-full")["sections"]["peers"]
    assert [(row["job"], row["checked"]) for row in rows] == [("walks4", True), ("walks6", False)]


def test_an_interrupted_run_keeps_its_rows(bench, tmp_path, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(gk, "overlap_counts", interrupt)
    assert bench("--kernel walks4,overlap --graph kite").exit_code != 0
    results = stored(tmp_path)
    assert (results["finished"], len(results["sections"]["peers"])) == (False, 1)


@pytest.mark.parametrize("option", ["--kernel", "--graph", "--section"])
def test_an_unknown_name_is_refused_with_the_choices(bench, option):
    done = bench(f"{option} nonsense")
    assert done.exit_code == 2
    assert "choose" in done.output


def test_studies(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(scaling, "SIZES", (200, 400))
    monkeypatch.setattr(machine, "threads", lambda: 3)
    done = bench("--kernel walks4 --section molecule,growth,threads")
    assert done.exit_code == 0, done.output
    sections = stored(tmp_path)["sections"]
    assert [r["targets"][0]["verdict"] != "undecided" for r in sections["molecule"]] == [True] * 2
    assert [(r["size"], r["checked"]) for r in sections["growth"]] == [(200, True), (400, True)]
    assert [r["threads"] for r in sections["threads"]] == [1, 2, 3]


def test_startup_is_timed_in_fresh_processes(bench, tmp_path):
    done = bench("--kernel pair_distances --section startup")
    assert done.exit_code == 0, done.output
    imported, called = stored(tmp_path)["sections"]["startup"]
    assert {"target": "compiles nothing", "verdict": "met"} in imported["targets"]
    assert (called["job"], len(called["targets"])) == ("pairs", 2)
    assert min(called["cold_seconds"], called["cached_seconds"]) > 0
