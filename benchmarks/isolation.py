"""Run work in another process, so that a hang, a crash or a huge allocation ends only that."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Countdown:
    """A message that sets the time allowed until the next one."""

    seconds: float


@dataclass
class Outcome:
    """What a process reported, and why it stopped if it did not finish."""

    messages: list[Any] = field(default_factory=list)
    failure: str | None = None
    timed_out: bool = False


def describe(error: BaseException) -> str:
    """An exception in one line."""
    return f"{type(error).__name__}: {error}".strip().splitlines()[0]


def run_python(*arguments: str, **environment: str) -> str:
    """Run a fresh interpreter at the repository's root and return what it printed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"a fresh process ended with code {done.returncode}: {last_line}")
    return done.stdout


def _serve(work: Callable[[], Iterable[Any]], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process on Ctrl-C
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # FGLT prints from C++
    gc.freeze()  # a collection would otherwise copy every inherited page
    warnings.simplefilter("ignore")
    try:
        for message in work():
            pipe.send(("message", message))
        pipe.send(("end", None))
    except Exception as error:
        pipe.send(("end", f"failed with {describe(error)}"))


def _own_bytes(process: psutil.Process) -> int:
    """Resident memory without mapped files, which a forked child does not start out holding."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def _watch(pipe: Connection, pid: int, seconds: float, most_bytes: int) -> Outcome:
    outcome = Outcome()
    child, inherited = psutil.Process(pid), _own_bytes(psutil.Process())
    since, allowed = time.monotonic(), seconds
    while outcome.failure is None:
        if pipe.poll(POLL_SECONDS):
            kind, content = pipe.recv()
            if kind == "end":
                outcome.failure = content
                break
            outcome.messages.append(content)
            since = time.monotonic()
            allowed = content.seconds if isinstance(content, Countdown) else seconds
        elif time.monotonic() - since > allowed:
            outcome.failure, outcome.timed_out = f"stopped after {allowed:.3g} s", True
        elif _own_bytes(child) - inherited > most_bytes:
            outcome.failure = f"stopped at {most_bytes / 1e9:.3g} GB of memory"
    return outcome


def isolated(
    work: Callable[[], Iterable[Any]], seconds: float, most_bytes: int | None = None
) -> Outcome:
    """Collect what `work` yields, allowing it `seconds` from each message to the next.

    The child inherits the graph and gnnx's result at no cost. OpenMP and CUDA do not survive a
    fork, so everything that starts either must run through here and never in the parent.
    """
    if most_bytes is None:
        most_bytes = int(0.7 * psutil.virtual_memory().available)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(work, sender), daemon=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of BLAS's idle threads, from 3.12
        process.start()
    sender.close()
    assert process.pid is not None
    try:
        return _watch(receiver, process.pid, seconds, most_bytes)
    except (EOFError, psutil.NoSuchProcess):
        process.join()
        return Outcome(failure=f"crashed with exit code {process.exitcode}")
    finally:
        process.kill()
        process.join()
        receiver.close()
