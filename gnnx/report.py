"""Finished runs side by side: a table and their learning curves."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnnx import store
from gnnx.files import PathLike
from gnnx.plots import figure
from gnnx.scores import merit, shown

if TYPE_CHECKING:
    import pandas as pd

Result = dict[str, Any]
# These have columns of their own, or follow from the others.
_NOT_COMPARED = ("dataset", "task", "model", "method", "seeds", "pool_anchors", "tensorboard")
_MOST_SETTINGS = 6


def report(folders: PathLike | Sequence[PathLike]) -> "pd.DataFrame":
    """The table of ``gnnx report``: a row for each run, best validation score first.

    A folder is a run of any command, or holds runs as a sweep does. An attack has a row for each
    of its methods. The settings in which trained runs differ get columns if there are only a few.
    """
    import pandas as pd  # slow to import, and training needs none

    results = _read(folders)
    configs = {name: each["config"] for name, each in results.items() if "history" in each}
    settings = pd.DataFrame(configs.values(), index=[*configs], dtype=object)
    settings = settings.dropna(axis="columns", how="all").map(_as_typed)
    differing = settings.loc[:, (settings.nunique() > 1) & ~settings.columns.isin(_NOT_COMPARED)]
    rows = [{"run": name} | row for name, each in results.items() for row in _rows(each)]
    table = pd.DataFrame(rows, dtype=object)
    table = table.join(differing, on="run") if differing.shape[1] <= _MOST_SETTINGS else table
    return table.where(table.notna(), "").infer_objects()


def _read(folders: PathLike | Sequence[PathLike]) -> dict[str, Result]:
    folders = [folders] if isinstance(folders, str | os.PathLike) else folders
    results = {str(run): store.read_result(run) for folder in folders for run in _runs_in(folder)}
    return dict(sorted(results.items(), key=lambda item: _rank(item[1])))


def _runs_in(folder: PathLike) -> list[Path]:
    path = Path(folder).expanduser()
    inside = sorted(result.parent for result in path.glob(f"*/{store.RESULT}"))
    return [path] if (path / store.RESULT).exists() or not inside else inside


def _rank(result: Result) -> tuple[Any, ...]:
    if "history" not in result:
        return True, result["dataset"]
    valid = merit(result["metric"], result["valid"]["mean"]) if result["valid"] else 0
    return False, result["dataset"], result["task"], result["metric"], -valid


def _rows(result: Result) -> list[dict[str, Any]]:
    row = {"dataset": result["dataset"], "model": result["model"]}
    if "separated" in result:
        row["model"] = [*result["comparison"]][-1]  # with its backbone and encodings
        return [row | {key: result[key] for key in ("protocol", "separated", "pairs", "control")}]
    if "methods" in result:
        row |= {"mode": result["mode"], "targets": len(result["targets"])}
        row["clean"] = f"{result['accuracy']['clean']:.3f}"
        return [
            row | {"attack": name, "flips": own["flips"], "attacked": f"{own['attacked']:.3f}"}
            for name, own in result["methods"].items()
        ]
    if "method" in result:
        row["model"] = f"{result['method']}-{result['model']}"
    row |= {key: result[key] for key in ("task", "metric")}
    row |= {part: shown(result[part]) if result[part] else "" for part in ("valid", "test")}
    row |= {"fits": len(result["seeds"]), "parameters": result["parameters"]}
    return [row | {"s/epoch": float(f"{result['seconds_per_epoch']:.3g}")}]


def _as_typed(value: Any) -> str:
    return "+".join(map(str, value)) or "none" if isinstance(value, list) else str(value)


def draw_curves(folders: PathLike | Sequence[PathLike], path: PathLike) -> bool:
    """Draw the loss and validation score by epoch, as the mean and range over each run's networks.

    Returns whether any of the runs has such a history. If none has, nothing is written.
    """
    import pandas as pd

    results = {name: each for name, each in _read(folders).items() if any(each.get("history", ()))}
    if not results:
        return False
    metrics = sorted({result["metric"] for result in results.values()})
    names = [Path(folder).name for folder in results]
    names = names if len(set(names)) == len(names) else [*results]
    with figure(path, figsize=(4.5 * (1 + len(metrics)), 4 + 0.1 * len(results))) as drawing:
        loss_axes, *valid_axes = drawing.subplots(1, 1 + len(metrics))
        lines = {}
        for number, result in enumerate(results.values()):
            history = pd.DataFrame([row for fit in result["history"] for row in fit], dtype=float)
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
    return True
