"""Finished runs side by side: a table and their learning curves."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnnx import store
from gnnx.files import PathLike
from gnnx.scores import shown

if TYPE_CHECKING:
    import pandas as pd

# These have columns of their own, or follow from the others.
_NOT_COMPARED = ("dataset", "task", "model", "seeds", "pool_anchors", "tensorboard")
_MOST_SETTINGS = 6


def report(folders: Sequence[PathLike], plot: PathLike | None = None) -> "pd.DataFrame":
    """Do what ``gnnx report`` does: a row for each run, best validation score first.

    A folder is a run, or holds runs as a sweep does. The settings in which the runs differ get
    columns if there are only a few. `plot` is a picture to write, of the learning curves.
    """
    import pandas as pd  # slow to import, and training needs none

    results = {str(run): store.read_result(run) for folder in folders for run in _runs_in(folder)}
    for name, result in results.items():
        if "history" not in result:
            raise ValueError(f"{name} trained no model: give the folders of runs that did.")
    results = dict(sorted(results.items(), key=lambda item: _rank(item[1])))
    if plot:
        _draw_curves(results, plot)
    settings = pd.DataFrame([result["config"] for result in results.values()], dtype=object)
    settings = settings.drop(columns=[*_NOT_COMPARED], errors="ignore").map(_as_typed)
    differing = settings.loc[:, settings.nunique() > 1]
    table = pd.DataFrame([_row(name, result) for name, result in results.items()])
    return table.join(differing) if differing.shape[1] <= _MOST_SETTINGS else table


def _runs_in(folder: PathLike) -> list[Path]:
    path = Path(folder).expanduser()
    inside = sorted(result.parent for result in path.glob(f"*/{store.RESULT}"))
    return [path] if (path / store.RESULT).exists() or not inside else inside


def _rank(result: dict[str, Any]) -> tuple[str, str, str, float]:
    valid = result["valid"]["mean"] if result["valid"] else 0
    metric = result["metric"]
    return result["dataset"], result["task"], metric, valid if metric == "rmse" else -valid


def _row(name: str, result: dict[str, Any]) -> dict[str, Any]:
    facts = {key: result[key] for key in ("dataset", "task", "model", "metric")}
    scores = {part: shown(result[part]) if result[part] else "" for part in ("valid", "test")}
    seconds = float(f"{result['seconds_per_epoch']:.3g}")
    cost = {"parameters": result["parameters"], "s/epoch": seconds}
    return {"run": name, **facts, **scores, "fits": len(result["seeds"]), **cost}


def _as_typed(value: Any) -> str:
    return "+".join(map(str, value)) or "none" if isinstance(value, list) else str(value)


def _draw_curves(results: dict[str, dict[str, Any]], path: PathLike) -> None:
    import pandas as pd

    from gnnx.plots import figure  # Matplotlib is slow to import

    metrics = sorted({result["metric"] for result in results.values()})
    names = [Path(folder).name for folder in results]
    names = names if len(set(names)) == len(names) else [*results]
    with figure(path, figsize=(4.5 * (1 + len(metrics)), 4 + 0.1 * len(results))) as drawing:
        loss_axes, *valid_axes = drawing.subplots(1, 1 + len(metrics))
        lines = {}
        for number, result in enumerate(results.values()):
            history = pd.DataFrame([row for fit in result["history"] for row in fit], dtype=float)
            if history.empty:
                continue
            style = {"color": f"C{number}", "linestyle": ("-", "--", ":")[number // 10 % 3]}
            for axes, key in (
                (loss_axes, "loss"),
                (valid_axes[metrics.index(result["metric"])], "valid"),
            ):
                curve = history.groupby("epoch")[key].agg(["mean", "min", "max"])
                (line,) = axes.plot(curve["mean"], **style)
                axes.fill_between(curve.index, curve["min"], curve["max"], alpha=0.15, **style)
            lines[names[number]] = line
        loss_axes.set(xlabel="epoch", ylabel="training loss")
        for axes in drawing.axes:
            axes.locator_params("x", integer=True)
        for axes, metric in zip(valid_axes, metrics, strict=True):
            axes.set(xlabel="epoch", ylabel=f"validation {metric}")
        drawing.legend(lines.values(), lines, loc="outside lower center", ncols=2, frameon=False)
