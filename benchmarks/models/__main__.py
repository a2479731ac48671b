"""``python -m benchmarks.models [MODULE...]``: print the table, and write it as JSON."""

import importlib
import json
import multiprocessing
import pkgutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import machine
from benchmarks.models.contest import measure
from gnnx.files import atomic_write
from gnnx.names import known_name

MODULES = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if not module.ispkg and "def contests(" in Path(__file__).with_stem(module.name).read_text()
]


def run_module(module: str, only: str, seconds: float, cpu_time: bool) -> list[dict[str, Any]]:
    results = []
    for contest in importlib.import_module(f"benchmarks.models.{module}").contests():
        if only.lower() in f"{contest.name} {contest.data}".lower():
            clock = time.process_time if cpu_time else time.perf_counter
            results.append(measure(contest, seconds, clock))
            print(table_row(results[-1]), flush=True)
    return results


def table_row(result: dict[str, Any]) -> str:
    def cell(each: dict[str, Any]) -> str:
        seconds = each["seconds"]
        text = f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
        return text + (
            f", {each['peak_bytes'] / 1e9:.2g} GB" if (each["peak_bytes"] or 0) > 1e8 else ""
        )

    ours, *others = result["entrants"].items()
    peers = [f"{name} {cell(each)}" for name, each in others]
    peers += [f"{name} skipped: {reason}" for name, reason in result["skipped"].items()]
    targets = [f"{text} {'met' if met else 'MISSED'}" for text, met in result["targets"].items()]
    ratio = f"{result['ratio']:.1f}x" if result["ratio"] else ""
    cells = [result["name"], result["data"], cell(ours[1]), "; ".join(peers), ratio]
    return f"| {' | '.join(cells)} | {', '.join(targets)} |"


def main(
    modules: Annotated[list[str] | None, typer.Argument(help=", ".join(MODULES))] = None,
    only: Annotated[str, typer.Option(help="Keep the jobs whose name or data has this.")] = "",
    seconds: Annotated[float, typer.Option(help="How long to go on repeating a job.")] = 4.0,
    cpu_time: Annotated[
        bool, typer.Option(help="Count processor time, on a busy machine.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the results.")] = None,
) -> None:
    """Time the models beside their peers."""
    chosen = [known_name(name, MODULES, "benchmark") for name in modules or MODULES]
    print("| Job | Data | gnnx | Beside it | Speed-up | Target |\n" + "|---" * 6 + "|", flush=True)
    results = []
    for module in chosen:
        # A process for each, so that none inherits another's heap or patched imports.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            runner = importlib.import_module("benchmarks.models.__main__").run_module
            results += process.submit(runner, module, only, seconds, cpu_time).result()
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(out) as path:
            facts = {"format": 1, "machine": machine.describe(), "cpu_time": cpu_time}
            path.write_text(json.dumps(facts | {"contests": results}, indent=2))


if __name__ == "__main__":
    typer.run(main)
