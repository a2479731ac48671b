"""Run a compiled worker on threads made for the call.

Numba's ``prange`` breaks forked children, resets torch's thread count and ignores Ctrl-C. Here
each thread runs the same worker, which claims ranges of items from a shared counter::

    while pending(work):
        for item in claim(work):
            ...

Ctrl-C empties the counter, and progress is read from it.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from gnnx_kernels.runtime.compiler import inline, u64
from gnnx_kernels.runtime.intrinsics import atomic_add, atomic_load

Result = TypeVar("Result")

# Costs are in steps of about a nanosecond.
STEPS_PER_THREAD = 200_000  # less than this does not pay for starting a thread
WATCHED_STEPS = 100_000_000  # from here on the caller only waits, so that it hears Ctrl-C
_CLAIMS_PER_THREAD = 64
_STEPS_PER_CLAIM = 1_000_000
_POLL_SECONDS = 0.1
_NEXT, _ITEMS, _GRAIN, _CANCELLED = range(4)

_report: ContextVar[Callable[[float], None] | None] = ContextVar("report", default=None)


@contextmanager
def progress(callback: Callable[[float], None]) -> Iterator[None]:
    """Have the kernels called in this block report how far they are.

    `callback` runs on the calling thread and gets a fraction from 0 to 1, which starts again
    for each phase of a kernel. Phases that take an instant do not report.
    """
    token = _report.set(callback)
    try:
        yield
    finally:
        _report.reset(token)


@inline
def cancelled(work: np.ndarray) -> bool:
    """Whether the caller has given up. Workers ask inside items that can take long."""
    return atomic_load(work, _CANCELLED) != 0


@inline
def pending(work: np.ndarray) -> bool:
    return atomic_load(work, _NEXT) < work[_ITEMS] and not cancelled(work)


@inline
def claim(work: np.ndarray) -> range:
    """The next items for this thread; none if another thread took the last."""
    start = atomic_add(work, _NEXT, work[_GRAIN])
    return range(u64(start), u64(min(start + work[_GRAIN], work[_ITEMS])))


def available_threads(requested: int | None = None) -> int:
    """`requested`, else ``OMP_NUM_THREADS``, and never more than this process has cores."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if requested is None:
        setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        requested = int(setting) if setting.isdecimal() else 0
    return min(requested or cores, cores)


def run(
    worker: Callable[..., Result],
    *arguments: Any,
    items: int,
    cost: float,
    threads: int | None,
    grain: int | None = None,
) -> list[Result]:
    """Call ``worker(work, *arguments)`` on each thread, and return what each call returned.

    `cost` is a generous estimate of the steps in all `items`, and `grain` the items in a claim.
    """
    if cost < 2 * STEPS_PER_THREAD:
        return [worker(np.array((0, items, items, 0), np.int64), *arguments)]
    count = int(max(1, min(available_threads(threads), items, cost / STEPS_PER_THREAD)))
    if grain is None:
        grain = int(items / max(count * _CLAIMS_PER_THREAD, cost / _STEPS_PER_CLAIM))
    work = np.array((0, items, max(1, grain), 0), np.int64)
    return _on_threads(lambda: worker(work, *arguments), work, count, cost >= WATCHED_STEPS)


def run_serial(function: Callable[..., Result], *arguments: Any, cost: float) -> Result:
    """Call a compiled function that cannot be split, and still hear Ctrl-C."""
    if cost < WATCHED_STEPS:
        return function(*arguments)
    return run(lambda _: function(*arguments), items=1, cost=cost, threads=1)[0]


def _on_threads(
    task: Callable[[], Result], work: np.ndarray, count: int, watched: bool
) -> list[Result]:
    outcomes: SimpleQueue[Result | BaseException] = SimpleQueue()

    def serve() -> None:
        try:
            outcomes.put(task())
        except BaseException as error:
            outcomes.put(error)

    report = _report.get() or (lambda fraction: None)
    helpers = [threading.Thread(target=serve, daemon=True) for _ in range(count - (not watched))]
    try:
        for helper in helpers:
            helper.start()
        results = [] if watched else [task()]
        while len(results) < count:
            try:
                outcome = outcomes.get(timeout=_POLL_SECONDS)
            except Empty:
                report(min(1.0, int(work[_NEXT]) / max(1, int(work[_ITEMS]))))
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
    finally:
        work[_CANCELLED] = 1
        for helper in helpers:
            if helper.is_alive():
                helper.join(3 * _POLL_SECONDS / count)
    report(1.0)
    return results
