"""The command line: ``python -m benchmarks``."""

import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from benchmarks import machine
from benchmarks.graphs import Source, catalog, representatives
from benchmarks.jobs import JOBS
from benchmarks.plan import Plan
from benchmarks.results import Results
from benchmarks.run import run
from benchmarks.studies import STUDIES

SECTIONS = ["peers", *STUDIES]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _choose(option: str, given: list[str] | None, aliases: Iterable[tuple[str, str]]) -> list[str]:
    """The names that the given aliases stand for, in any letter case and with commas or not."""
    known: dict[str, list[str]] = {}
    aliases = list(aliases)
    for alias, name in aliases:
        known.setdefault(alias.lower(), []).append(name)
    chosen = []
    for word in filter(None, map(str.strip, ",".join(given or []).split(","))):
        if word.lower() not in known:
            names = ", ".join(dict.fromkeys(name for _, name in aliases))
            raise typer.BadParameter(
                f"{word!r} is unknown; choose from {names}.", param_hint=option
            )
        chosen += known[word.lower()]
    return list(dict.fromkeys(chosen))


def _graph_aliases(sources: dict[str, Source]) -> list[tuple[str, str]]:
    short = [(name.partition("-")[2], name) for name in sources if name.startswith("ogb")]
    return [(name, name) for name in sources] + short


def _data_line(data: Path | None, sources: dict[str, Source]) -> str:
    chosen = ", ".join(
        f"{name} ({sources[name].origin})" for name in representatives(sources).values()
    )
    if data is None:
        return f"GNNX_DATA is not set. Main graphs: {chosen}."
    return f"GNNX_DATA is {data}{'' if data.is_dir() else ', not a folder'}. Main graphs: {chosen}."


@app.command()
def main(
    full: Annotated[bool, typer.Option("--full", help="Every graph, and every section.")] = False,
    kernel: Annotated[
        list[str] | None, typer.Option(help=f"Only these: {', '.join(JOBS)}, or a kernel's name.")
    ] = None,
    graph: Annotated[list[str] | None, typer.Option(help="Only these graphs.")] = None,
    section: Annotated[
        list[str] | None, typer.Option(help=f"Only these: {', '.join(SECTIONS)}.")
    ] = None,
    only_gnnx: Annotated[
        bool, typer.Option("--only-gnnx", help="Run no peers, which leaves results unchecked.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Where to write, without .json, .md or .png.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Keep the stored rows that are not measured again.")
    ] = False,
) -> None:
    """Time gnnx's kernels beside their peers. Fails if any result disagrees."""
    data = Path(folder).expanduser() if (folder := os.environ.get("GNNX_DATA")) else None
    sources = catalog(data)
    job_aliases = [(alias, job.name) for job in JOBS.values() for alias in (job.name, job.kernel)]
    jobs = _choose("--kernel", kernel, job_aliases)
    graphs = _choose("--graph", graph, _graph_aliases(sources))
    sections = _choose("--section", section, zip(SECTIONS, SECTIONS, strict=True))

    # A partial run must not overwrite a whole one.
    partial = (jobs or graphs or sections or only_gnnx) and not update
    stem = out or Path("results", "bench-partial" if partial else "bench-full" if full else "bench")
    try:
        results = Results.load(Path(f"{stem}.json")) if update else Results()
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"no results to update: {error}", param_hint="--update") from None
    results.machine = machine.describe()
    results.commands.append(shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]]))

    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 180)
    console.print(_data_line(data, sources), soft_wrap=True)
    usual = ["peers"] if graphs or only_gnnx else ["peers", "gpu"]
    sections = sections or (SECTIONS if full and not graphs else usual)
    plan = Plan(sources, full, tuple(jobs), tuple(graphs))
    run(plan, sections, results, stem, not only_gnnx, console)
    if results.failures():
        raise typer.Exit(1)


if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
