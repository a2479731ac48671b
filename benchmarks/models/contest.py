"""One job, done by gnnx and by its peers, and how that is measured."""

import importlib
import os
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.command import is_wanted
from benchmarks.tables import duration, figure, markdown_row, size
from benchmarks.timing import Clock, clock_of, peak_during

Step = Callable[[], Any]
Entrant = Callable[[], Step]

HEADER = ["Job", "Data", "gnnx", "Beside it", "Speed-up", "Target"]
_SHOWN_BYTES = 1e8
_FEWEST_ROUNDS, _MOST_ROUNDS, _SECONDS_A_TURN = 3, 15, 0.15


@dataclass(frozen=True)
class Contest:
    """A job and who does it.

    Each entrant sets itself up, untimed, and returns the step to time. One that raises
    `ModuleNotFoundError` or
    `MemoryError` there is shown as skipped.

    Attributes
    ----------
    name, data
        The job, and the input that it is done on.
    peers
        The ratio is to the fastest of these.
    shown
        Timed too, but no rival: a floor, or another form of the job.
    check
        Raises `AssertionError` unless gnnx and the peers compute the same. It cannot run
        without them all, and an unchecked contest gets no ratio.
    speedup, most_seconds, most_bytes
        The targets: a ratio, and gnnx's own time and peak memory.
    against
        The peer that `speedup` is to be reached over, if not the fastest.
    units
        How many flips, batches and so on a step holds. Times are reported for one.
    """

    name: str
    data: str
    gnnx: Entrant
    peers: Mapping[str, Entrant] = field(default_factory=dict)
    shown: Mapping[str, Entrant] = field(default_factory=dict)
    check: Callable[[], Any] | None = None
    speedup: float | None = None
    most_seconds: float | None = None
    most_bytes: float | None = None
    against: str | None = None
    units: int = 1


def has_data(relative: str) -> bool:
    """Whether this path is under ``$GNNX_DATA``. A benchmark never downloads."""
    root = os.environ.get("GNNX_DATA")
    return bool(root) and Path(str(root), relative).expanduser().exists()


def measure(contest: Contest, seconds: float, clock: Clock) -> dict[str, Any]:
    """Time the entrants in turns, so that a slow spell of the machine falls on all alike."""
    steps, skipped = {}, {}
    entrants: dict[str, dict[str, Any]] = {}
    for name, set_up in {"gnnx": contest.gnnx, **contest.peers, **contest.shown}.items():
        try:
            step = steps[name] = set_up()
        except (ModuleNotFoundError, MemoryError) as error:
            if name == "gnnx":
                raise
            skipped[name] = str(error)
            continue
        step()  # compiles, and warms up
        entrants[name] = {"peak_bytes": peak_during(step), "runs": []}
    checked = False
    if contest.check and not skipped:
        contest.check()
        checked = True
    started = time.perf_counter()
    for done in range(_MOST_ROUNDS):
        if done >= _FEWEST_ROUNDS and time.perf_counter() - started > seconds:
            break
        for name, step in steps.items():
            start, count = clock(), 0
            while not count or clock() - start < _SECONDS_A_TURN:
                step()
                count += 1
            entrants[name]["runs"].append((clock() - start) / count / contest.units)
    return _verdict(contest, entrants, checked) | {"skipped": skipped}


def _verdict(
    contest: Contest, entrants: dict[str, dict[str, Any]], checked: bool
) -> dict[str, Any]:
    for each in entrants.values():
        each["seconds"] = statistics.median(each["runs"])
    ours = entrants["gnnx"]
    ratios = {
        name: entrants[name]["seconds"] / ours["seconds"] for name in contest.peers if checked
    }
    ratio = min(ratios.values(), default=None)
    targets = {}
    if contest.speedup and ratio:
        reached = ratios[contest.against] if contest.against else ratio
        over = f" {contest.against} ({figure(reached)}x)" if contest.against else ""
        targets[f"{contest.speedup:g}x{over}"] = reached >= contest.speedup
    if contest.most_seconds:
        targets[f"under {contest.most_seconds * 1e3:g} ms"] = ours["seconds"] < contest.most_seconds
    if contest.most_bytes and ours["peak_bytes"] is not None:
        targets[f"under {contest.most_bytes / 1e9:g} GB"] = ours["peak_bytes"] < contest.most_bytes
    facts = {"name": contest.name, "data": contest.data, "entrants": entrants}
    return facts | {"ratio": ratio, "targets": targets}


def cells(record: dict[str, Any]) -> list[str]:
    def cost(entrant: dict[str, Any]) -> str:
        peak = entrant["peak_bytes"] or 0
        return duration(entrant["seconds"]) + (f", {size(peak)}" if peak > _SHOWN_BYTES else "")

    (_, ours), *others = record["entrants"].items()
    beside = [f"{name} {cost(each)}" for name, each in others]
    beside += [f"{name} skipped: {reason}" for name, reason in record["skipped"].items()]
    targets = [f"{text} {'met' if met else 'missed'}" for text, met in record["targets"].items()]
    ratio = f"{figure(record['ratio'])}x" if record["ratio"] else "unchecked" if others else ""
    return [
        record["name"],
        record["data"],
        cost(ours),
        "; ".join(beside),
        ratio,
        ", ".join(targets),
    ]


def run_module(
    module: str, only: list[str] | None, seconds: float, cpu_time: bool
) -> list[dict[str, Any]]:
    """Measure and print the contests of one module of this package."""
    records = []
    for contest in importlib.import_module(f"benchmarks.models.{module}").contests():
        if is_wanted(f"{contest.name} {contest.data}", only):
            records.append(measure(contest, seconds, clock_of(cpu_time)))
            print(markdown_row(cells(records[-1])), flush=True)
    return records
