"""Carry out a plan, saving the results after every record."""

import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from benchmarks import report
from benchmarks.compare import compare, why_missing
from benchmarks.isolation import describe
from benchmarks.plan import Plan
from benchmarks.results import Results
from benchmarks.studies import STUDIES
from benchmarks.verdicts import Record, row_record


def _peer_rows(plan: Plan, results: Results, with_peers: bool) -> Iterator[Record]:
    for name in plan.graph_names():
        results.errors.pop(name, None)
        try:
            graph = plan.sources[name].load()
        except (OSError, ValueError) as error:
            results.errors[name] = f"could not be read ({describe(error)})"
            continue
        for job, budget in plan.rows(graph):
            results.add_graph(graph)
            row = compare(job, graph, budget, with_peers)
            record = row_record(row)
            yield record if with_peers else record | {"targets": []}


def _study(name: str, plan: Plan, results: Results) -> Iterator[Record]:
    results.errors.pop(name, None)
    try:
        yield from STUDIES[name].run(plan)
    except Exception as error:  # the other studies can still run
        results.errors[name] = describe(error)


def _write(results: Results, stem: Path) -> None:
    results.save(Path(f"{stem}.json"))
    Path(f"{stem}.md").write_text(report.markdown(results), encoding="utf-8")


def run(
    plan: Plan,
    sections: list[str],
    results: Results,
    stem: Path,
    with_peers: bool,
    console: Console,
) -> None:
    """Measure the sections into `results`, and write them to `stem` .json, .md and .png."""
    start, earlier = time.monotonic(), results.seconds
    results.finished = False
    stem.parent.mkdir(parents=True, exist_ok=True)
    try:
        for section in sections:
            if section == "peers":
                records = _peer_rows(plan, results, with_peers)
            else:
                records = _study(section, plan, results)
            for record in records:
                results.add(section, record)
                elapsed = time.monotonic() - start
                results.seconds = earlier + elapsed
                _write(results, stem)
                label, line = results.label(section, record), report.progress_line(record)
                console.print(f"{elapsed:5.0f} s  {label:42} {line}", soft_wrap=True)
        results.finished = True
    finally:
        _write(results, stem)
        report.show(results, console)
        if reason := why_missing("matplotlib"):
            console.print(f"Wrote {stem}.json and .md. The plot was {reason}.", soft_wrap=True)
        else:
            from benchmarks import plot

            plot.save(results, Path(f"{stem}.png"))
            console.print(f"Wrote {stem}.json, .md and .png.", soft_wrap=True)
