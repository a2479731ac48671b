"""``python -m benchmarks.whole_runs``: what a user waits for, each in a new process."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import typer

from benchmarks.command import Out, save_records
from benchmarks.isolation import run_python
from benchmarks.models import first_step
from benchmarks.models.contest import has_data
from benchmarks.tables import duration, markdown_row, markdown_table

HEADER = ["Command", "Time", "Also"]

_LOAD = """
import time
from gnnx.data import load_dataset
start = time.perf_counter()
load_dataset("ogbg-molhiv")
print(time.perf_counter() - start)
"""

Row = tuple[str, float, str]


def cells(record: dict) -> list[str]:
    return [record["command"], duration(record["seconds"]), record["also"]]


def _timed(*arguments: str, **environment: str) -> tuple[float, str]:
    start = time.perf_counter()
    printed = run_python(*arguments, **environment)
    return time.perf_counter() - start, printed.strip().rpartition("\n")[2]


def _train(*options: str, compiled: bool = True) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        caches = {"GNNX_CACHE": scratch} | ({} if compiled else {"NUMBA_CACHE_DIR": scratch})
        return _timed("-m", "gnnx", "train", *options, f"--out={Path(scratch, 'run')}", **caches)[0]


def _rows() -> Iterator[Row]:
    yield "`gnnx train`, with nothing compiled yet", _train(compiled=False), ""
    if has_data("ogb/ogbl_ddi"):
        _train("--dataset=ogbl-ddi", "--epochs=1")  # compiles
        yield "`gnnx train --dataset ogbl-ddi`", _train("--dataset=ogbl-ddi"), ""
    if has_data(first_step.DATA):
        yield "`python -m benchmarks.models.first_step`", *first_step.measure()
        with tempfile.TemporaryDirectory() as cache:
            raw, cached = (float(run_python("-c", _LOAD, GNNX_CACHE=cache)) for _ in range(2))
        yield '`load_dataset("ogbg-molhiv")`', raw, f"{duration(cached)} from the cache"
    for run in ("sampled", "pgnn"):
        run_python("-m", "benchmarks.large", run, "--nodes=2000")  # compiles
        yield f"`python -m benchmarks.large {run}`", *_timed("-m", "benchmarks.large", run)


def main(out: Out = None) -> None:
    """Time whole commands, once each. One whose data set is not stored is left out."""
    print(markdown_table(HEADER), flush=True)
    records = []
    for command, seconds, also in _rows():
        records.append({"command": command, "seconds": seconds, "also": also})
        print(markdown_row(cells(records[-1])), flush=True)
    save_records(out, records, is_whole=True)


if __name__ == "__main__":
    typer.run(main)
