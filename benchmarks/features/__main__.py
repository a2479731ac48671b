"""``python -m benchmarks.features``: look for slow corners."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.command import CpuTime, Only, Out, is_wanted, save_records
from benchmarks.features.calls import Call
from benchmarks.features.inputs import COUNTS, Sample
from benchmarks.features.summary import HEADER, HELP_SECONDS, NEW_PROCESS, Record, cells, flags
from benchmarks.features.table import Feature, features
from benchmarks.isolation import describe, run_python
from benchmarks.tables import markdown_row, markdown_table
from benchmarks.timing import Clock, add_runs, clock_of, time_once
from gnnx.cli import app
from gnnx.transforms.cache import uncached

TINY_EDGES = 1500
_REPEAT_SECONDS = 0.03
# A call runs at least thrice, if it is quicker than this.
_THRICE_SECONDS = 2.0


def timed(call: Call, clock: Clock) -> Record:
    """The least seconds of a few runs, and the peak memory of the first that did not compile."""
    measurement, _ = time_once("", call, clock)
    runs = measurement.runs
    if min(runs) < _THRICE_SECONDS:  # fresh memory can cost more than the work, for two runs
        add_runs(runs, call, runs[0] + _REPEAT_SECONDS, slow=_THRICE_SECONDS, clock=clock)
    return {"seconds": min(runs), "peak_bytes": measurement.peak_bytes}


def _amounts(feature: Feature, edges: int) -> dict[str, dict[str, int]]:
    """What the tiny, the usual and the large input have."""
    usual = max(TINY_EDGES, int(edges * feature.share))
    if feature.varies is None:
        return {"tiny": {"edges": TINY_EDGES}}
    counts = COUNTS.get(feature.varies, (TINY_EDGES, usual, 10 * usual))
    return {
        size: {"edges": usual, feature.varies: count}
        for size, count in zip(("tiny", "usual", "large"), counts, strict=True)
    }


def _label(feature: Feature, amounts: dict[str, dict[str, int]]) -> str:
    if feature.varies is None:
        return "fixed"
    return f"{feature.shape}, {amounts['large'][feature.varies]:,} {feature.varies}"


def _in_this_process(feature: Feature, sample: Sample, clock: Clock) -> Record:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        call = feature.prepare(sample)
        if feature.is_command:
            return timed(lambda: app(call(), standalone_mode=False), clock)
        return timed(call, clock)


def _in_new_process(command: str, arguments: Call, clock: Clock) -> Record:
    seconds = timed(lambda: run_python("-m", "gnnx", *arguments()), clock)["seconds"]
    is_slow = command == "--help" and seconds >= HELP_SECONDS
    return {
        "job": "start-up",
        "input": NEW_PROCESS,
        "interface": f"gnnx {command}",
        "sizes": {"tiny": {"seconds": seconds, "peak_bytes": None}},
        "flags": [f"over {HELP_SECONDS} s"] if is_slow else [],
    }


def measure(
    chosen: list[Feature], sample: Callable[..., Sample], edges: int, clock: Clock
) -> Iterator[Record]:
    """A record for each feature, and one for the start-up of each command."""
    yardsticks: dict[tuple[str, str], Record] = {}
    started = set()
    for feature in chosen:
        job, amounts = feature.job, _amounts(feature, edges)
        label = _label(feature, amounts)
        record = {"job": job, "input": label, "interface": feature.interface}
        try:
            sizes = {
                size: amount | _in_this_process(feature, sample(feature.shape, **amount), clock)
                for size, amount in amounts.items()
            }
        except Exception as error:  # one broken feature should not cost the rest their times
            state = "skipped" if isinstance(error, ModuleNotFoundError) else "FAILED"
            yield record | {"sizes": {}, "flags": [f"{state}: {describe(error)}"]}
            continue
        found = flags(sizes, feature.growth, yardsticks.setdefault((job, label), sizes))
        yield record | {"growth": feature.growth, "sizes": sizes, "flags": found}
        if feature.is_command and feature.interface not in started:
            started.add(feature.interface)
            arguments = feature.prepare(sample(feature.shape, **amounts["tiny"]))
            yield _in_new_process(feature.interface.removeprefix("gnnx "), arguments, clock)


def main(
    only: Only = None,
    edges: Annotated[int, typer.Option(min=TINY_EDGES, help="Of the usual input.")] = 20_000,
    cpu_time: CpuTime = False,
    out: Out = None,
) -> None:
    """Time every feature on a tiny input, a usual one, and one ten times as large."""
    clock = clock_of(cpu_time)
    chosen = [feature for feature in features() if is_wanted(feature.job, only)]
    if not chosen and not is_wanted("help", only):
        raise typer.BadParameter("No job's name has that.", param_hint="--only")
    records: list[Record] = []

    def keep(record: Record) -> None:
        records.append(record)
        print(markdown_row(cells(record)), flush=True)

    print(markdown_table(HEADER))
    if is_wanted("help", only):
        keep(_in_new_process("--help", lambda: ["--help"], clock))
    with tempfile.TemporaryDirectory() as scratch, uncached():
        os.environ["GNNX_CACHE"] = scratch
        for record in measure(chosen, cache(partial(Sample, scratch=Path(scratch))), edges, clock):
            keep(record)
    save_records(out, records, is_whole=not only, cpu_time=cpu_time)
    if any(flag.startswith("FAILED") for record in records for flag in record["flags"]):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
