"""Time gnnx and its peers on one job and one graph, and check that their results agree."""

import importlib
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.graphs import BenchGraph
from benchmarks.isolation import Countdown, describe, isolated
from benchmarks.jobs import Job
from benchmarks.peers.base import Peer
from benchmarks.peers.gpu import GPU_KERNELS, on_gpu
from benchmarks.timing import FEWEST_RUNS, Measurement, add_runs, measure, time_once

COLD_SECONDS = 0.5  # a first sample quicker than this may be mostly lazy imports


@dataclass(frozen=True)
class Budget:
    """Seconds to spend on one row."""

    repeats: float  # on the repeats, or the samples, of each program
    whole: float  # a peer expected to need more is timed on samples
    limit: float  # a peer is stopped after this, or once it has lost by every target's margin
    longest: float = 60  # but never later than this
    untimed: float = 120  # for a peer's preparation, and for each check
    gnnx_limit: float = 300


@dataclass
class Row:
    """One job on one graph."""

    job: Job
    graph: BenchGraph
    ours: Measurement
    peers: list[Measurement] = field(default_factory=list)
    gpu: Measurement | None = None
    error: str | None = None  # a kernel raised or disagreed, which fails the run


@cache
def why_missing(module: str) -> str | None:
    """Import a peer here, once, so that every forked process inherits it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module(module)
    except Exception as error:  # compiled packages fail at import in many ways
        return f"skipped: cannot import {module} ({describe(error)})"
    return None


def spread_sample(order: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Units evenly spaced in `order` from a random start, so that each is equally likely."""
    places = (rng.integers(len(order)) + len(order) * np.arange(size)) // size
    return np.sort(order[places])


def _trials(peer: Peer, ours: Any, budget: Budget) -> Iterator[Measurement | Countdown | None]:
    """Ever better measurements of a peer, each yielded at once in case the next is cut short."""
    rng = np.random.default_rng(0)
    order = np.argsort(peer.costs(), kind="stable")
    total, cold = len(order), True
    size = min(total, peer.fewest) if budget.repeats else 1
    estimates: list[float] = []
    while True:
        sample = spread_sample(order, size, rng)
        call = peer.bind(sample)
        yield Countdown(budget.limit)
        trial, theirs = time_once(peer.name, call)
        yield None  # ends the countdown
        trial.note = peer.disagreement(ours, theirs, sample)
        trial.agrees = trial.note is None
        del theirs
        if not trial.agrees:
            yield replace(trial, runs=[])
            return
        if size == total:
            yield trial
            add_runs(trial.runs, call, budget.repeats, slow=budget.whole)
            yield trial
            return

        seconds = trial.runs[0]
        estimates.append(seconds * total / size)
        yield replace(trial, runs=estimates, sample=f"{size:,} of {total:,} {peer.unit}")
        wanted = budget.repeats / FEWEST_RUNS
        if estimates[-1] <= budget.whole:
            size, estimates = total, []
        elif seconds < wanted / 2:
            size, estimates = min(total, int(size * min(16, wanted / seconds))), []
        elif cold and budget.repeats and seconds < COLD_SECONDS:
            estimates = []
        elif len(estimates) == FEWEST_RUNS or sum(estimates) * size / total >= budget.repeats:
            return
        cold = False


def time_peer(
    kind: type[Peer], graph: BenchGraph, arguments: dict[str, Any], ours: Any, budget: Budget
) -> Measurement:
    """Time a peer in a process of its own, checking each of its results against `ours`."""
    if reason := next(filter(None, map(why_missing, kind.needs)), None):
        return Measurement(kind.name, same_job=kind.same_job, note=reason)
    outcome = isolated(lambda: _trials(kind(graph, arguments), ours, budget), budget.untimed)
    trials = [message for message in outcome.messages if isinstance(message, Measurement)]
    result = trials[-1] if trials else Measurement(kind.name)
    result.same_job = kind.same_job
    result.note = result.note or outcome.failure
    was_running = outcome.timed_out and outcome.messages[-1:] == [Countdown(budget.limit)]
    if was_running and (result.seconds or 0) < budget.limit:
        result = replace(result, runs=[], sample=None, peak_bytes=None, at_least=budget.limit)
    return result


def spot_check(job: Job, graph: BenchGraph, arguments: dict[str, Any], ours: Any) -> Measurement:
    """Hold a result to the job's first peer: whole if that is quick, else on one unit of work."""
    return time_peer(job.peers[0], graph, arguments, ours, Budget(0, whole=0.1, limit=60))


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise TimeoutError(f"stopped after {seconds:.3g} s")

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def time_gnnx(
    job: Job, graph: BenchGraph, arguments: dict[str, Any], budget: Budget, **options: Any
) -> tuple[Row, Any]:
    """Time a kernel from the SciPy matrix. The result is None if the kernel did not finish."""
    call = job.bind(graph.matrix, arguments, **options)
    try:
        with _alarm(budget.gnnx_limit):
            measurement, result = measure("gnnx", call, budget.repeats)
    except (TimeoutError, MemoryError) as error:
        return Row(job, graph, Measurement("gnnx", note=describe(error))), None
    except Exception as error:
        failed = Measurement("gnnx", note=describe(error))
        return Row(job, graph, failed, error=failed.note), None
    return Row(job, graph, measurement), result


def compare(job: Job, graph: BenchGraph, budget: Budget, with_peers: bool = True) -> Row:
    """Time gnnx on the CPU, on the GPU if there is one, and then each peer."""
    arguments = job.arguments(graph)
    row, ours = time_gnnx(job, graph, arguments, budget)
    if row.ours.seconds is None:
        return row
    if job.kernel in GPU_KERNELS and machine.why_no_gpu() is None:
        patient = replace(budget, limit=budget.gnnx_limit)
        row.gpu = time_peer(on_gpu(job), graph, arguments, ours, patient)
    for kind in job.peers:
        if with_peers and kind.suits(graph):
            ratios = [t.ratio for t in job.targets_on(graph) if t.peer in (None, kind)]
            decisive = min(budget.longest, 1.1 * max(ratios, default=0) * row.ours.seconds)
            allowed = replace(budget, limit=max(budget.limit, decisive))
            row.peers.append(time_peer(kind, graph, arguments, ours, allowed))
    wrong = (other.note for other in [row.gpu, *row.peers] if other and other.agrees is False)
    row.error = next(wrong, None)
    return row
