"""A grid of runs, of which validation scores pick one."""

import functools
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gnnx import store
from gnnx.data.metrics import is_better
from gnnx.files import PathLike
from gnnx.progress import console
from gnnx.store import shown
from gnnx.train.config import checked_keys, combinations, parse
from gnnx.train.run import train

SUMMARY = "sweep.json"
_LONGEST_NAME = 120
# Scores on different data cannot pick a winner.
_FIXED = ("dataset", "task", "metric", "labels")


@dataclass(frozen=True)
class Sweep:
    """The result of each point of a grid by its run's folder, and the folder of the best."""

    folder: Path
    results: dict[str, dict[str, Any]]
    failures: dict[str, str]
    best: Path

    def summary(self) -> str:
        """Validation scores for all, and the test score for the winner alone."""
        width = max(map(len, [*self.results, *self.failures]))
        winner = self.results[self.best.name]
        lines = [
            f"{name:{width}}  valid {result['metric']} {shown(result['valid'])}"
            for name, result in self.results.items()
        ]
        lines += [f"{name:{width}}  {reason}" for name, reason in self.failures.items()]
        verdict = (
            f"Best on validation: {self.best}, test {winner['metric']} {shown(winner['test'])}"
        )
        return "\n".join([*lines, verdict])


def sweep(
    recipe: PathLike | None = None,
    *,
    grid: Mapping[str, Sequence[Any]],
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> Sweep:
    """Do what ``gnnx sweep`` does: `train` for each combination of the values in `grid`.

    Each run has a folder in `out`. A finished one is not run again, and a broken one goes on.
    One that diverges is reported, and the rest still run.
    """
    grid, settings = checked_keys(grid), checked_keys(settings)
    if not grid:
        raise ValueError("A sweep needs values to try: give some, as in --set width=32,64.")
    if fixed := [key for key in grid if key in _FIXED]:
        raise ValueError(f"Scores for different {fixed[0]} do not compare: sweep each by itself.")
    points = {_folder_name(point): point for point in combinations(grid)}
    as_text = {k: v for k, v in settings.items() if k not in ("dataset", "model")}
    for point in points.values():
        parse(as_text | point)  # a mistake in the last point should not wait for the first run
    folder = store.new_folder("sweep") if out is None else Path(out).expanduser()
    store.check_unused(folder)

    results, failures = {}, {}
    for number, (name, point) in enumerate(points.items(), 1):
        if show_progress:
            console.print(f"Run {number} of {len(points)}: {name}")
        try:
            results[name] = train(
                recipe,
                out=folder / name,
                resume=True,
                show_progress=show_progress,
                **settings | point,
            ).result
        except FloatingPointError as error:
            failures[name] = str(error)
    if not results:
        raise FloatingPointError(f"No run of the sweep finished. {failures[name]}")

    def better(one: str, other: str) -> str:
        scores = (results[each]["valid"]["mean"] for each in (other, one))
        return other if is_better(results[one]["metric"], *scores) else one

    best = functools.reduce(better, results)
    runs = {name: {"set": points[name], "valid": results[name]["valid"]} for name in results}
    facts = {"best": best, "runs": runs, "failures": failures}
    facts |= {key: results[best][key] for key in ("dataset", "metric", "valid", "test")}
    store.write_result(folder, facts, SUMMARY)
    return Sweep(folder, results, failures, folder / best)


def _folder_name(point: Mapping[str, Any]) -> str:
    name = "_".join(f"{key}={value}" for key, value in sorted(point.items()))
    safe = re.sub(r"[^\w.=+-]", "-", name)[:_LONGEST_NAME]
    return safe if safe == name else f"{safe}-{zlib.crc32(name.encode()):08x}"
