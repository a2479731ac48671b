"""``python -m benchmarks.features``: look for slow corners, and write the table as JSON."""

import io
import json
import os
import resource
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import machine
from benchmarks.features.inputs import Sample
from benchmarks.features.table import Call, Feature, features
from benchmarks.studies.startup import run_python
from benchmarks.timing import add_runs, time_once
from gnnx.cli import app
from gnnx.files import atomic_write
from gnnx.transforms.cache import uncached

Record = dict[str, Any]
Clock = Callable[[], float]

TINY_EDGES = 1500
HELP_SECONDS = 0.3
MOST_RATIO = 2  # over a job's own growth, and over its first interface
# Below these, a ratio is noise or a fixed cost.
_FEWEST_SECONDS, _FEWEST_BYTES = 0.005, 20e6
_REPEAT_SECONDS, _SLOW_SECONDS = 0.05, 1.0


def processor_seconds() -> float:
    """Of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(call: Call, clock: Clock) -> Record:
    """The least seconds of a few runs, and the peak memory of the first that did not compile."""
    runs = []

    def clocked() -> None:
        start = clock()
        call()
        runs.append(clock() - start)

    measurement, _ = time_once("", clocked)
    if min(runs) < _SLOW_SECONDS:  # the first touch of fresh memory can cost more than the work
        clocked()
        add_runs(runs[-1:], clocked, _REPEAT_SECONDS, slow=0)
    return {"seconds": min(runs), "peak_bytes": measurement.peak_bytes}


def measure(feature: Feature, samples: dict[str, Sample], clock: Clock) -> Record:
    sizes: Record = {}
    for size, sample in samples.items():
        call = feature.prepare(sample)
        call = partial(_in_this_process, call) if feature.is_command else call
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            sizes[size] = timed(call, clock) | {"edges": sample.data.num_edges}
        if feature.growth is None:
            break
    return sizes


def _in_this_process(arguments: Call) -> None:
    app(arguments(), standalone_mode=False)


def flags(sizes: Record, growth: float | None, yardstick: Record) -> list[str]:
    """What grows faster than its job, and what costs over twice the job's first interface."""
    found = []
    for key, fewest in (("seconds", _FEWEST_SECONDS), ("peak_bytes", _FEWEST_BYTES)):
        if growth and sizes["large"][key]:
            ratio = sizes["large"][key] / max(sizes["usual"][key], fewest)
            if ratio > MOST_RATIO * growth:
                found.append(f"{'time' if key == 'seconds' else 'memory'} grows {ratio:.0f}x")
    largest = [*sizes][-1]
    seconds, least = sizes[largest]["seconds"], yardstick[largest]["seconds"]
    if seconds > max(MOST_RATIO * least, least + _FEWEST_SECONDS):
        found.append(f"costs {seconds / least:.1f}x")
    return found


def table_row(record: Record) -> str:
    sizes = record["sizes"]
    times = [f"{each['seconds'] * 1e3:,.1f}" for each in sizes.values()] + [""] * (3 - len(sizes))
    peak = [*sizes.values()][-1]["peak_bytes"] if sizes else None
    cells = [record["job"], record["shape"], record["interface"], *times]
    cells += ["" if peak is None else f"{peak / 1e6:,.0f}", ", ".join(record["flags"])]
    return f"| {' | '.join(cells)} |"


def start_up(arguments: Call, clock: Clock) -> Record:
    """A command in a process of its own, whose memory is not measured."""
    seconds = timed(lambda: run_python("-m", "gnnx", *arguments()), clock)["seconds"]
    return {"tiny": {"seconds": seconds, "peak_bytes": None}}


def main(
    only: Annotated[
        list[str] | None, typer.Option(help="Keep the jobs whose name has this. May be repeated.")
    ] = None,
    edges: Annotated[int, typer.Option(min=TINY_EDGES, help="Of the usual input.")] = 20_000,
    cpu_time: Annotated[
        bool, typer.Option(help="Count processor time, on a busy machine.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the results.")] = None,
) -> None:
    """Time every feature on a tiny input, a usual one, and one ten times as large."""
    clock = processor_seconds if cpu_time else time.perf_counter
    records: list[Record] = []

    def add(job: str, shape: str, interface: str, sizes: Record, found: list[str]) -> None:
        records.append(
            {"job": job, "shape": shape, "interface": interface, "sizes": sizes, "flags": found}
        )
        print(table_row(records[-1]), flush=True)

    def wanted(job: str) -> bool:
        return any(text.lower() in job.lower() for text in only or [""])

    chosen = [feature for feature in features() if wanted(feature.job)]
    if not chosen and not wanted("help"):
        raise typer.BadParameter("No job's name has that.", param_hint="--only")
    print("| Job | Input | Interface | Tiny, ms | Usual, ms | Large, ms | Peak, MB | Flags |")
    print("|---" * 8 + "|")
    if wanted("help"):
        sizes = start_up(lambda: ["--help"], clock)
        is_slow = sizes["tiny"]["seconds"] >= HELP_SECONDS
        add("help", "", "gnnx --help, new process", sizes, [f"over {HELP_SECONDS} s"] * is_slow)
    with tempfile.TemporaryDirectory() as scratch, uncached():
        os.environ["GNNX_CACHE"] = scratch
        sample = cache(partial(Sample, scratch=Path(scratch)))
        yardsticks: dict[tuple[str, str], Record] = {}
        started = set()
        for feature in chosen:
            job, shape = feature.job, feature.shape
            usual = max(TINY_EDGES, int(edges * feature.share))
            counts = {"tiny": TINY_EDGES, "usual": usual, "large": 10 * usual}
            samples = {size: sample(shape, count) for size, count in counts.items()}
            try:
                sizes = measure(feature, samples, clock)
            except ImportError as error:
                add(job, shape, feature.interface, {}, [f"skipped: {error}"])
                continue
            yardstick = yardsticks.setdefault((job, shape), sizes)
            add(job, shape, feature.interface, sizes, flags(sizes, feature.growth, yardstick))
            if feature.is_command and feature.interface not in started:
                started.add(feature.interface)
                sizes = start_up(feature.prepare(samples["tiny"]), clock)
                add(job, shape, f"{feature.interface}, new process", sizes, [])
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        facts = {"format": 1, "machine": machine.describe(), "cpu_time": cpu_time, "edges": edges}
        with atomic_write(out) as path:
            path.write_text(json.dumps(facts | {"features": records}, indent=2))


if __name__ == "__main__":
    typer.run(main)
