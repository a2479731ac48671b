"""The results as one picture: speed-ups, and growth where it was measured."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import report
from benchmarks.jobs import JOBS
from benchmarks.results import Results
from benchmarks.verdicts import MISSED, Record

BLUE, RED = "#2b6cb0", "#c53030"


def _colour(row: Record) -> str:
    return RED if any(target["verdict"] == MISSED for target in row["targets"]) else BLUE


def _bars(axes: Any, rows: list[Record]) -> None:
    ratios = np.array([row["speedup"]["ratio"] for row in rows])
    labels = [f"{JOBS[row['job']].title}: {row['graph']}" for row in rows]
    bars = axes.barh(labels, ratios - 1, left=1, color=[_colour(row) for row in rows])
    notes = [f"{report.ratio(row['speedup'])} {row['speedup']['peer']}" for row in rows]
    axes.bar_label(bars, notes, padding=4, fontsize=10)
    axes.set_xlim(min(1, ratios.min() / 30 if ratios.min() < 1 else 1), 60 * max(1, ratios.max()))


def _dots(axes: Any, rows: list[Record]) -> None:
    """A dot for each graph, where there are too many for a bar each."""
    jobs = list(dict.fromkeys(row["job"] for row in rows))
    heights = np.array([jobs.index(row["job"]) for row in rows], float)
    heights += np.random.default_rng(0).uniform(-0.2, 0.2, len(rows))
    ratios = [row["speedup"]["ratio"] for row in rows]
    axes.scatter(ratios, heights, s=18, alpha=0.7, color=[_colour(row) for row in rows])
    axes.set_yticks(range(len(jobs)), [JOBS[job].title for job in jobs])


def _speedups(axes: Any, rows: list[Record]) -> None:
    axes.set_xscale("log")
    if rows:
        (_bars if len(rows) <= 30 else _dots)(axes, rows)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Speed-up over the fastest peer (red: short of our own target)")


def _growth(axes: Any, records: list[Record], key: str, label: str) -> None:
    lines: dict[str, list[tuple[int, float]]] = {}
    for record in records:
        if record["gnnx"][key]:
            name = f"{record['job']}, {record['graph']}"
            lines.setdefault(name, []).append((record["edges"], record["gnnx"][key]))
    for name, points in lines.items():
        axes.loglog(*zip(*points, strict=True), marker=".", label=name)
    axes.set(xlabel="Edges", ylabel=label)


def save(results: Results, path: Path) -> None:
    rows = [row for row in results.sections.get("peers", []) if row["speedup"]]
    rows.sort(key=lambda row: list(JOBS).index(row["job"]))
    growth = results.sections.get("growth", [])
    figure = Figure(figsize=(10, 10 if growth else 6), layout="constrained")
    layout = "aa;aa;bc;bc" if growth else "a"
    axes = figure.subplot_mosaic(layout)
    _speedups(axes["a"], rows)
    if growth:
        _growth(axes["b"], growth, "seconds", "Seconds")
        _growth(axes["c"], growth, "peak_bytes", "Peak bytes")
        figure.legend(*axes["b"].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(f"gnnx on {results.machine['Machine']}; threads: {results.machine['Threads']}")
    figure.savefig(path, dpi=130)
