"""``python -m benchmarks.publish``: write the stored measurements into docs/times.md."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import digest, whole_runs
from benchmarks.features.summary import summary
from benchmarks.models import contest
from benchmarks.results import Results
from benchmarks.tables import markdown_table, rewrite_block

# Each makes the block of its name, from the records in the file of that name.
_FROM_RECORDS: dict[str, Callable[[list[dict]], str]] = {
    "models": lambda records: markdown_table(contest.HEADER, map(contest.cells, records)),
    "whole-runs": lambda records: markdown_table(whole_runs.HEADER, map(whole_runs.cells, records)),
    "features": summary,
}


def _blocks(folder: Path) -> Iterator[tuple[str, str]]:
    if (path := folder / "bench-full.json").exists():
        results = Results.load(path)
        if not results.finished or results.failures():
            raise typer.BadParameter(f"{path} is of a run that failed or was cut short: finish it.")
        yield from digest.blocks(results).items()
    for name, render in _FROM_RECORDS.items():
        if (path := folder / f"{name}.json").exists():
            stored = json.loads(path.read_text())
            if not stored["whole"]:
                raise typer.BadParameter(f"{path} is of a filtered or unfinished run: run it all.")
            if stored["cpu_time"]:
                raise typer.BadParameter(f"{path} has processor times: run without --cpu-time.")
            yield name, render(stored["records"])


def main(
    results: Annotated[Path, typer.Option(help="The folder of JSON files.")] = Path("results"),
    page: Annotated[Path, typer.Option(help="The page to rewrite.")] = Path("docs/times.md"),
) -> None:
    """Rewrite each table whose results are stored, and leave the rest of the page as it is."""
    blocks = dict(_blocks(results))
    if not blocks:
        raise typer.BadParameter(f"{results} holds no results: run a benchmark first.")
    for name, text in blocks.items():
        rewrite_block(page, name, text)
    print(f"Rewrote in {page}: {', '.join(blocks)}")


if __name__ == "__main__":
    typer.run(main)
