"""Sampling, scaling, limits and compile time, on programs whose cost is known."""

import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from benchmarks import generators, machine, timing
from benchmarks.compare import Budget, compare, spread_sample, time_peer
from benchmarks.graphs import BenchGraph
from benchmarks.jobs import JOBS, Job
from benchmarks.peers.base import Peer

GRAPH = BenchGraph.from_edges("road", "test", generators.road(100))
OURS = np.arange(10_000)
BUDGET = Budget(repeats=3, whole=5, limit=60)


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to."""
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: now.seconds))
    return now


def counter(spend):
    """A peer that gives each unit's number, after calling `spend` with the count of units."""

    class Counter(Peer):
        name, unit = "counter", "numbers"

        def costs(self):
            return np.ones(len(OURS))

        def bind(self, sample):
            return lambda: (spend(len(sample)), sample)[1]

        def comparisons(self, ours, theirs, sample):
            yield "numbers", ours[sample], theirs

    return Counter


def costing(clock, seconds_each):
    return counter(lambda units: setattr(clock, "seconds", clock.seconds + seconds_each * units))


def test_a_slow_peer_is_sampled_scaled_and_marked(clock):
    result = time_peer(costing(clock, 1 / 64), GRAPH, {}, OURS, BUDGET)
    assert result.runs == [10_000 / 64] * 3
    assert (result.sample, result.agrees) == ("64 of 10,000 numbers", True)


def test_a_quick_peer_runs_whole(clock):
    result = time_peer(costing(clock, 1e-4), GRAPH, {}, OURS, BUDGET)
    assert (result.seconds, result.sample, result.agrees) == (pytest.approx(1), None, True)
    assert len(result.runs) >= 3


def test_a_peer_that_disagrees_has_no_time(clock):
    result = time_peer(costing(clock, 1), GRAPH, {}, OURS + 1, BUDGET)
    assert (result.agrees, result.seconds) == (False, None)
    assert "1 of 1 values differ" in result.note


def test_a_stopped_peer_gives_a_lower_bound():
    result = time_peer(
        counter(lambda _: time.sleep(600)), GRAPH, {}, OURS, replace(BUDGET, limit=1)
    )
    assert (result.runs, result.at_least, result.agrees) == ([], 1, None)


def test_slow_preparation_is_not_held_against_a_peer():
    class Unready(counter(print)):
        def prepare(self):
            time.sleep(600)

    result = time_peer(Unready, GRAPH, {}, OURS, replace(BUDGET, limit=0.1, untimed=0.2))
    assert (result.seconds, result.note) == (None, "stopped after 0.2 s")


def test_a_missing_peer_is_skipped_with_the_reason():
    class Absent(counter(print)):
        needs = ("no_such_peer",)

    result = time_peer(Absent, GRAPH, {}, OURS, BUDGET)
    assert result.seconds is None
    assert result.note.startswith("skipped: cannot import no_such_peer (ModuleNotFoundError")


def test_every_unit_is_equally_likely_to_be_sampled():
    order = np.array([3, 0, 6, 1, 5, 2, 4])
    starts = [SimpleNamespace(integers=lambda _, start=start: start) for start in range(7)]
    samples = [spread_sample(order, 3, start) for start in starts]
    assert all(len(set(sample)) == 3 for sample in samples)
    assert np.bincount(np.concatenate(samples)).tolist() == [3] * 7


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing compiles")
def test_a_run_that_compiles_is_set_apart():
    double, calls = numba.njit(lambda x: 2 * x), []
    measurement, result = timing.time_once("double", lambda: calls.append(0) or double(4))
    assert (result, len(calls), len(measurement.runs)) == (8, 2, 1)
    assert measurement.compile_seconds > 0


def test_a_slow_call_runs_once_and_a_quick_one_often(clock):
    def runs(seconds):
        call = costing(clock, seconds)(GRAPH, {}).bind([0])
        return len(timing.measure("call", call, 1)[0].runs)

    assert [runs(2), runs(0.75), runs(0.125), runs(0.001)] == [1, 3, 8, 25]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_peak_memory_counts_scratch_and_forgets_earlier_peaks():
    np.ones(300_000_000, np.uint8).sum()
    measurement, _ = timing.time_once("scratch", lambda: np.ones(100_000_000, np.uint8).sum())
    assert measurement.peak_bytes == pytest.approx(1e8, rel=0.3)


def run_instead(monkeypatch, kernel, why_no_gpu, budget=BUDGET):
    monkeypatch.setattr(machine, "why_no_gpu", lambda: why_no_gpu)
    monkeypatch.setattr(Job, "bind", lambda *_, device="cpu": lambda: kernel(device))
    return compare(JOBS["walks4"], GRAPH, budget, with_peers=False)


def test_a_gpu_is_timed_and_held_to_the_cpu(monkeypatch):
    assert run_instead(monkeypatch, lambda device: np.ones(3), "no card").gpu is None
    right = run_instead(monkeypatch, lambda device: np.ones(3), None)
    assert right.gpu.agrees and right.gpu.runs and right.error is None
    wrong = run_instead(monkeypatch, lambda device: np.full(3, len(device)), None)
    assert "3 of 3 values differ" in wrong.error


def test_a_kernel_that_raises_fails_but_one_that_is_slow_is_only_stopped(monkeypatch):
    assert "ZeroDivisionError" in run_instead(monkeypatch, lambda _: 1 / 0, "no card").error
    impatient = replace(BUDGET, gnnx_limit=0.2)
    slow = run_instead(monkeypatch, lambda _: time.sleep(600), "no card", impatient)
    assert (slow.error, slow.ours.seconds) == (None, None)
    assert "stopped after 0.2 s" in slow.ours.note
