"""Time one call: wall clock, peak memory, and the time that Numba spent compiling."""

import ctypes
import gc
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numba.core import event

MOST_RUNS = 25
FEWEST_RUNS = 3
SLOW_SECONDS = 1.5  # a longer call of gnnx's may run only once
VERY_SLOW_SECONDS = 10  # and one longer than this always does
MUCH_MEMORY = 10**8

Clock = Callable[[], float]


@dataclass
class Measurement:
    """What is known of one program on one job. `runs` and `at_least` are for the whole job."""

    name: str
    runs: list[float] = field(default_factory=list)
    peak_bytes: int | None = None
    compile_seconds: float = 0.0
    same_job: bool = True
    agrees: bool | None = None
    sample: str | None = None  # what was timed, where the runs are scaled up from it
    at_least: float | None = None  # set when it was stopped at the time limit
    note: str | None = None  # why it was skipped, stopped or wrong

    @property
    def seconds(self) -> float | None:
        """The median, or else the lower bound."""
        return median(self.runs) if self.runs else self.at_least

    @property
    def spread(self) -> float | None:
        """Half the interquartile range, as a share of the median."""
        if len(self.runs) < 2:
            return None
        low, middle, high = np.percentile(self.runs, [25, 50, 75])
        return float((high - low) / 2 / middle)


def _wall_seconds() -> float:
    return time.perf_counter()


def _processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def clock_of(cpu_time: bool) -> Clock:
    """The wall clock, or the processor time of this process and of its children that have ended."""
    return _processor_seconds if cpu_time else _wall_seconds


def _status_bytes(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(key))


def _reset_peak() -> int | None:
    """Restart the resident high-water mark and return it, where the system allows that."""
    if sys.platform != "linux":
        return None
    try:
        # Freed memory that malloc still holds would be reused without showing.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (AttributeError, OSError):
        return None
    return _status_bytes("VmRSS")


def _peak_since(before: int | None) -> int | None:
    return None if before is None else max(0, _status_bytes("VmHWM") - before)


def peak_during(call: Callable[[], Any]) -> int | None:
    """How far a call raises the resident memory."""
    before = _reset_peak()
    call()
    return _peak_since(before)


def _timed(call: Callable[[], Any], clock: Clock) -> tuple[float, float, Any]:
    """Seconds in all, seconds of them spent compiling or loading compiled code, and the result."""
    compiling: list[float] = []
    gc.disable()
    try:
        with event.install_timer("numba:compiler_lock", compiling.append):
            start = clock()
            result = call()
            seconds = clock() - start
    finally:
        gc.enable()
    return seconds, sum(compiling), result


def time_once(
    name: str, call: Callable[[], Any], clock: Clock = _wall_seconds
) -> tuple[Measurement, Any]:
    """One run with its peak memory and result. A run that compiled is set apart and made again."""
    measurement = Measurement(name)
    for _ in range(2):
        result = None
        before = _reset_peak()
        seconds, compiling, result = _timed(call, clock)
        measurement.compile_seconds += compiling
        measurement.runs = [seconds - compiling]
        measurement.peak_bytes = _peak_since(before)
        # A long run is too dear to repeat, and taking the compiler's time off it is exact enough.
        if not compiling or seconds - compiling > VERY_SLOW_SECONDS:
            break
    return measurement, result


def _wants_another(runs: list[float], seconds: float, slow: float) -> bool:
    too_few = len(runs) < FEWEST_RUNS and min(runs) < slow
    return len(runs) < MOST_RUNS and (sum(runs) < seconds or too_few)


def add_runs(
    runs: list[float],
    call: Callable[[], Any],
    seconds: float,
    slow: float,
    clock: Clock = _wall_seconds,
) -> Any:
    """Repeat for about `seconds`, and to three runs unless slow. Return the last result."""
    result = None
    while _wants_another(runs, seconds, slow):
        result = None  # two results at once may not fit in memory
        elapsed, _, result = _timed(call, clock)
        runs.append(elapsed)
    return result


def measure(name: str, call: Callable[[], Any], seconds: float) -> tuple[Measurement, Any]:
    """Time a call repeatedly, and return its result too."""
    measurement, result = time_once(name, call)
    # The first touch of much fresh memory can take longer than the work, on a VM above all.
    slow = VERY_SLOW_SECONDS if (measurement.peak_bytes or 0) > MUCH_MEMORY else SLOW_SECONDS
    if _wants_another(measurement.runs, seconds, slow):
        del result
        result = add_runs(measurement.runs, call, seconds, slow)
    return measurement, result
