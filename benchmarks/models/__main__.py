"""``python -m benchmarks.models [MODULE...]``: time the models beside their peers."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated

import typer

from benchmarks.command import CpuTime, Only, Out, save_records
from benchmarks.models.contest import HEADER, run_module
from benchmarks.tables import markdown_table
from gnnx.names import known_name

MODULES = ("epochs", "pgnn", "rwnn", "idgnn", "nettack", "grace", "gpu_epoch")


def main(
    modules: Annotated[list[str] | None, typer.Argument(help=", ".join(MODULES))] = None,
    only: Only = None,
    seconds: Annotated[float, typer.Option(help="How long to go on repeating a job.")] = 4.0,
    cpu_time: CpuTime = False,
    out: Out = None,
) -> None:
    """Time the models beside their peers, after checking that they agree."""
    chosen = [known_name(name, MODULES, "benchmark") for name in modules or MODULES]
    print(markdown_table(HEADER), flush=True)
    records = []
    for module in chosen:
        # A process for each, so that none inherits another's heap or patched imports.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            records += process.submit(run_module, module, only, seconds, cpu_time).result()
        is_whole = not (modules or only) and module == chosen[-1]
        save_records(out, records, is_whole=is_whole, cpu_time=cpu_time)


if __name__ == "__main__":
    typer.run(main)
