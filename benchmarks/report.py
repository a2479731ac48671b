"""The results as tables, for the terminal and for Markdown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from benchmarks.jobs import JOBS
from benchmarks.results import Results
from benchmarks.studies import STUDIES
from benchmarks.tables import duration, escaped, figure, markdown_table, size
from benchmarks.verdicts import MET, MISSED, UNDECIDED, Record

LEGEND = (
    "Times are medians ± half the interquartile range; one without a spread ran once. "
    "~ marks a figure scaled up from a random sample, and > a peer stopped at the time limit. "
    "A peer in (brackets) does less than gnnx and never counts as the fastest. "
    "Memory is the peak above what the process held before the call. "
    "Compile is time spent compiling or loading compiled code, which no other figure includes."
)


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def timing(measurement: Record) -> str:
    if measurement["agrees"] is False:
        return "DISAGREES"
    if measurement["seconds"] is None:
        return "skipped" if measurement["note"].startswith("skipped") else "did not finish"
    mark = ">" if not measurement["runs"] else "~" if measurement["sample"] else ""
    spread = "" if measurement["spread"] is None else f" ±{measurement['spread']:.0%}"
    return f"{mark}{duration(measurement['seconds'])}{spread}"


def ratio(speedup: Record | None) -> str:
    if speedup is None:
        return ""
    mark = ">" if speedup["lower_bound"] else "~" if speedup["scaled"] else ""
    return f"{mark}{figure(speedup['ratio'])}x"


def _target(target: Record, fastest: Record | None = None) -> str:
    speedup = target.get("speedup")
    reached = f" ({ratio(speedup)})" if speedup and speedup != fastest else ""
    return f"{target['target']}: {target['verdict']}{reached}"


def _targets(record: Record) -> str:
    return "; ".join(_target(target, record.get("speedup")) for target in record["targets"])


def _speedup(row: Record) -> str:
    if row["error"]:
        return "FAILED"
    return ratio(row["speedup"]) if row["checked"] else "unchecked"


def _peer_name(peer: Record) -> str:
    return peer["name"] if peer["same_job"] else f"({peer['name']})"


def _peer_table(title: str, rows: list[Record]) -> Table:
    others = [[row["gpu"], *row["peers"]] if row["gpu"] else row["peers"] for row in rows]
    names = list(dict.fromkeys(_peer_name(peer) for peers in others for peer in peers))
    table = Table(title, ["Graph", "gnnx", "Memory", "Compile", *names, "Speed-up", "Target"], [])
    for row, peers in zip(rows, others, strict=True):
        ours, times = row["gnnx"], {_peer_name(peer): timing(peer) for peer in peers}
        own = [timing(ours), size(ours["peak_bytes"]), duration(ours["compile_seconds"] or None)]
        theirs = [times.get(name, "") for name in names]
        table.rows.append([row["graph"], *own, *theirs, _speedup(row), _targets(row)])
    return table


def _cell(key: str, record: Record) -> str:
    value: Any = record.get(key)
    if value is None:
        return ""
    if key == "targets":
        return _targets(record)
    if isinstance(value, dict):
        return timing(value)
    if key.endswith("seconds"):
        return duration(value)
    if key.endswith("bytes"):
        return size(value)
    if key.endswith("ratio"):
        return f"{figure(value)}x"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)


def study_table(name: str, records: list[Record]) -> Table:
    study = STUDIES[name]
    cells = [[_cell(key, record) for key in study.columns] for record in records]
    return Table(study.title, list(study.columns.values()), cells)


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    header, *rows = ([row[i] for i in kept] for row in [table.header, *table.rows])
    return Table(table.title, header, rows)


def _tables(results: Results) -> Iterator[Table]:
    yield Table(
        "Graphs",
        ["Graph", "Origin", "Graphs", "Nodes", "Edges", "Largest degree"],
        [[name, *(_cell(key, facts) for key in facts)] for name, facts in results.graphs.items()],
    )
    for job in JOBS.values():
        rows = [row for row in results.sections.get("peers", []) if row["job"] == job.name]
        yield _peer_table(f"{job.title} ({job.name})", rows)
    for name in STUDIES:
        yield study_table(name, results.sections.get(name, []))


def tables(results: Results) -> list[Table]:
    return [_without_empty_columns(table) for table in _tables(results) if table.rows]


def _remarks(results: Results) -> list[str]:
    """Why each figure that is absent is absent."""
    places: dict[str, list[str]] = {}
    for label, record in results.records():
        for entry in [record.get("gnnx"), record.get("gpu"), *record.get("peers", [])]:
            if entry and entry["note"] and not entry["at_least"] and entry["agrees"] is not False:
                places.setdefault(f"{entry['name']}: {entry['note']}", []).append(label)
    return [
        f"{note} ({labels[0] if len(labels) == 1 else f'{len(labels)} rows'})"
        for note, labels in places.items()
    ]


def summary(results: Results) -> list[str]:
    targets = [(label, t) for label, record in results.records() for t in record.get("targets", [])]
    counts = Counter(target["verdict"] for _, target in targets)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (MET, MISSED, UNDECIDED))
    state = "took" if results.finished else "is incomplete, after"
    return [
        *_remarks(results),
        *(f"{label}: {_target(t)}" for label, t in targets if t["verdict"] == MISSED),
        *(f"FAILED {failure}" for failure in results.failures()),
        f"Targets: {tally}. The run {state} {results.seconds:.0f} s.",
    ]


def progress_line(record: Record) -> str:
    """A finished record in brief, while the run goes on."""
    parts = [f"gnnx {timing(record['gnnx'])}"] if "gnnx" in record else []
    if "peers" in record:
        parts += [_speedup(record), size(record["gnnx"]["peak_bytes"])]
    parts += [_targets(record) if record.get("targets") else "", record.get("error") or ""]
    return "  ".join(filter(None, parts))


def _facts(results: Results) -> list[str]:
    commands = ", ".join(f"`{command}`" for command in results.commands)
    return [f"Command: {commands}", *(f"{key}: {value}" for key, value in results.machine.items())]


def markdown(results: Results) -> str:
    def bullets(lines: list[str]) -> str:
        return escaped("\n".join(f"- {line}" for line in lines))

    parts = ["# Benchmark results", bullets(_facts(results)), escaped(LEGEND)]
    for table in tables(results):
        parts += [f"## {table.title}", markdown_table(table.header, table.rows)]
    return "\n\n".join([*parts, "## Summary", bullets(summary(results))]) + "\n"


def show(results: Results, console: Console) -> None:
    for table in tables(results):
        shown = rich.table.Table(title=table.title, title_justify="left", box=rich.box.SIMPLE_HEAD)
        for name in table.header:
            shown.add_column(name, overflow="fold")
        for row in table.rows:
            cells = [Text(cell) for cell in row]
            for cell in cells:
                cell.highlight_regex(rf"\b{MET}\b", "green")
                cell.highlight_regex(f"{MISSED}|FAILED|DISAGREES", "bold red")
            shown.add_row(*cells)
        console.print(shown)
    for line in [LEGEND, *_facts(results), *summary(results)]:
        console.print(line, soft_wrap=True)
