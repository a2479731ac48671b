"""What the benchmarks' commands share: their options, and the JSON file that they write."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import machine
from gnnx.files import atomic_write

Only = Annotated[
    list[str] | None, typer.Option(help="Keep the jobs whose name has this. May be repeated.")
]
CpuTime = Annotated[bool, typer.Option(help="Count processor time, on a busy machine.")]
Out = Annotated[Path | None, typer.Option(help="A JSON file for the results.")]
Runs = Annotated[Path, typer.Option(help="Finished runs here are kept.")]
Page = Annotated[Path | None, typer.Option(help="The page whose tables to rewrite.")]
RUNS = Path("runs/reproduce")


def is_wanted(name: str, only: list[str] | None) -> bool:
    return any(text.lower() in name.lower() for text in only or [""])


def save_records(
    out: Path | None, records: list[dict[str, Any]], *, is_whole: bool, cpu_time: bool = False
) -> None:
    """`is_whole` is false for a run that is filtered or not yet finished."""
    if out is None:
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    facts = {"format": 1, "machine": machine.describe(), "whole": is_whole, "cpu_time": cpu_time}
    with atomic_write(out) as path:
        path.write_text(json.dumps(facts | {"records": records}, indent=2))
