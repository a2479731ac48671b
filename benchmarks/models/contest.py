"""One job, done by gnnx and by its peers, and how that is measured."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.timing import peak_during

Step = Callable[[], Any]
Entrant = Callable[[], Step]

_FEWEST_ROUNDS, _MOST_ROUNDS, _SECONDS_A_TURN = 3, 15, 0.15


@dataclass(frozen=True)
class Contest:
    """A job and who does it.

    Each entrant sets itself up, untimed, and returns the step to time. One that raises
    `ImportError` is shown as skipped.

    Attributes
    ----------
    name, data
        The job, and the input that it is done on.
    peers
        The ratio is to the fastest of these.
    shown
        Timed too, but no rival: a floor, or another form of the job.
    check
        Raises `AssertionError` unless gnnx and the peers compute the same.
    speedup, most_seconds, most_bytes
        The targets: a ratio, and gnnx's own time and peak memory.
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
    units: int = 1


def has_data(relative: str) -> bool:
    """Whether this path is under ``$GNNX_DATA``. A benchmark never downloads."""
    root = os.environ.get("GNNX_DATA")
    return bool(root) and Path(str(root), relative).expanduser().exists()


def measure(contest: Contest, seconds: float, clock: Callable[[], float]) -> dict[str, Any]:
    """Time the entrants in turns, so that a slow spell of the machine falls on all alike."""
    steps, skipped = {}, {}
    entrants: dict[str, dict[str, Any]] = {}
    for name, set_up in {"gnnx": contest.gnnx, **contest.peers, **contest.shown}.items():
        try:
            step = steps[name] = set_up()
        except ImportError as error:
            skipped[name] = f"{error.name or error} is not installed"
            continue
        step()  # compiles, and warms up
        entrants[name] = {"peak_bytes": peak_during(step), "runs": []}
    if contest.check and not skipped:
        contest.check()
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
    return _verdict(contest, entrants) | {"skipped": skipped}


def _verdict(contest: Contest, entrants: dict[str, dict[str, Any]]) -> dict[str, Any]:
    for each in entrants.values():
        each["seconds"] = statistics.median(each["runs"])
    ours = entrants["gnnx"]
    rivals = [entrants[name]["seconds"] for name in contest.peers if name in entrants]
    ratio = min(rivals) / ours["seconds"] if rivals else None
    targets = {}
    if contest.speedup and ratio:
        targets[f"{contest.speedup:g}x"] = ratio >= contest.speedup
    if contest.most_seconds:
        targets[f"under {contest.most_seconds * 1e3:g} ms"] = ours["seconds"] < contest.most_seconds
    if contest.most_bytes and ours["peak_bytes"] is not None:
        targets[f"under {contest.most_bytes / 1e9:g} GB"] = ours["peak_bytes"] < contest.most_bytes
    facts = {"name": contest.name, "data": contest.data, "entrants": entrants}
    return facts | {"ratio": ratio, "targets": targets}
