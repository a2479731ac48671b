"""A grid of runs, of which validation scores pick one."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gnnx import store
from gnnx.files import PathLike
from gnnx.progress import console
from gnnx.scores import best_index, shown, spread
from gnnx.settings import checked_keys, parse
from gnnx.train.config import Config, check_same_data, combinations
from gnnx.train.run import train

SUMMARY = "sweep.json"
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Sweep(store.Finished):
    """A finished sweep: its folder, what sweep.json holds, and each run's result by its name."""

    results: dict[str, dict[str, Any]] = field(repr=False)

    @property
    def best(self) -> Path:
        """The folder of the run with the best mean validation score."""
        return self.folder / self.result["best"]

    @property
    def failures(self) -> dict[str, str]:
        """Why each run that diverged did, by its name."""
        return self.result["failures"]

    def headlines(self) -> list[str]:
        """Validation scores for all, and the test score of what they chose alone."""
        metric = self.result["metric"]
        outcomes = {
            name: f"valid {metric} {shown(result['valid'])}"
            for name, result in self.results.items()
        } | self.failures
        width = max(map(len, outcomes))
        return [
            *(f"{name:{width}}  {outcome}" for name, outcome in outcomes.items()),
            f"Best on validation: {self.best}",
            f"Test {metric}: {shown(self.result['test'])}",
        ]


def sweep(
    recipe: PathLike | None = None,
    *,
    grid: Mapping[str, Sequence[Any]],
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> Sweep:
    """`train` with each combination of the values in `grid`, as ``gnnx sweep`` does.

    Each run has a folder in `out`. A finished one is not run again, and a broken one goes on.
    One that diverges is reported, and the rest still run. With several splits, such as folds, the
    test score of each is that of the run that its own validation part picks.
    """
    grid, settings = (checked_keys(each, Config.model_fields) for each in (grid, settings))
    if not grid:
        raise ValueError("A sweep needs values to try: give some, as in --set width=32,64.")
    check_same_data(grid, "sweep")
    if "seeds" in grid:
        raise ValueError("More seeds only make a score surer: give one number of them.")
    points = {_folder_name(point): point for point in combinations(grid)}
    as_text = {k: v for k, v in settings.items() if k not in ("dataset", "model")}
    for point in points.values():
        parse(as_text | point, Config)  # a mistake in the last should not wait for the first run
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
                resume=(folder / name / store.RECIPE).exists(),
                show_progress=show_progress,
                **settings | point,
            ).result
        except FloatingPointError as error:
            failures[name] = str(error)
    if not results:
        raise FloatingPointError(f"No run of the sweep finished. {failures[name]}")
    runs = {name: {"set": points[name], "valid": results[name]["valid"]} for name in results}
    facts = _verdict(results) | {"runs": runs, "failures": failures}
    return Sweep(folder, store.write_result(folder, facts, SUMMARY), results)


def _verdict(results: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """What validation scores choose, and its test score."""
    names, valid = [*results], [result["valid"] for result in results.values()]
    metric = results[names[0]]["metric"]
    best = names[best_index(metric, [each["mean"] for each in valid])]
    winner, notes = results[best], []
    chosen = [best] * len(winner["test"]["runs"])
    if winner["folds"] or winner["config"]["split_each_seed"]:
        # The best mean has seen every split's test data, as another's validation data.
        by_split = zip(*(each["runs"] for each in valid), strict=True)
        chosen = [names[best_index(metric, scores)] for scores in by_split]
        notes.append("Each split is tested with the run that its own validation part picks.")
    test = spread([results[name]["test"]["runs"][index] for index, name in enumerate(chosen)])
    facts = {key: winner[key] for key in ("dataset", "metric", "valid")}
    return facts | {"test": test, "best": best, "chosen": chosen, "notes": notes}


def _folder_name(point: Mapping[str, Any]) -> str:
    name = "_".join(f"{key}={value}" for key, value in sorted(point.items()))
    safe = re.sub(r"[^\w.=+-]", "-", name)[:_LONGEST_NAME]
    return safe if safe == name else f"{safe}-{zlib.crc32(name.encode()):08x}"
