"""The table of predictions, and its CSV file."""

import csv
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnnx.files import atomic_write, check_writable
from gnnx_kernels.readers.rows import is_number

# How the header of a table of predictions ends.
_OWN_HEADER = re.compile(
    rb'(,probability|[,_]prediction|prediction"?,(.*_)?probability_.*)"?(,error)?\s*$'
)
_ROWS_AT_ONCE = 1 << 16
# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def is_regression(result: dict[str, Any]) -> bool:
    """Whether a run's outputs are the predicted numbers themselves, and not logits."""
    return result["metric"] == "rmse" or result["config"].get("link_loss") == "squared"


def table_of(
    ids: dict[str, np.ndarray], values: np.ndarray, errors: dict[int, str], result: dict[str, Any]
) -> pd.DataFrame:
    """`values` has the probabilities or numbers of a run with this `result`, or NaN in `errors`."""
    metric, classes = result["metric"], list(result["classes"])
    regression = is_regression(result)
    is_yes_or_no = not classes and values.shape[1] == 1 and not regression
    columns: dict[str, np.ndarray] = {}
    if metric == "acc":
        classes = classes or [str(index) for index in range(values.shape[1])]
        columns["prediction"] = np.array(classes, object)[values.argmax(axis=1)]
        columns |= {f"probability_{name}": values[:, i] for i, name in enumerate(classes)}
    elif result["task"] in ("link", "pair") and is_yes_or_no:
        columns["probability"] = values[:, 0]
    else:
        for (prefix, classes), own in zip(_targets(result, values.shape[1]), values.T, strict=True):
            if regression:
                columns[f"{prefix}prediction"] = own
                continue
            columns[f"{prefix}prediction"] = np.array(classes, object)[(own > 0.5).astype(int)]
            columns[f"{prefix}probability_{classes[1]}"] = own
    if errors:
        for column in columns.values():
            column[list(errors)] = None
        columns["error"] = np.full(len(values), None)
        columns["error"][list(errors)] = list(errors.values())
    named = {f"input_{name}" if name in columns else name: ids[name] for name in ids}
    return pd.DataFrame(named | columns)


def check_output(out: Path, source: Any) -> None:
    """Refuse, before any work, a file that cannot be written or that holds anything else."""
    if out.suffix.lower() != ".csv":
        raise ValueError(
            f"Predictions are written as CSV, so {out} needs a name that ends in .csv."
        )
    check_writable(out)
    if not out.exists() or not out.stat().st_size:
        return
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and path.exists() and out.samefile(path):
        raise ValueError(f"{out} is the input, which would be lost: write to another file.")
    with open(out, "rb") as file:
        if not _OWN_HEADER.search(file.readline()):
            raise FileExistsError(
                f"{out} holds something other than predictions: remove it, or choose another file."
            )


def write(table: pd.DataFrame, out: Path) -> None:
    with atomic_write(out) as path, open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, table.columns))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.iloc[start : start + _ROWS_AT_ONCE]
            writer.writerows(zip(*(_cells(column) for _, column in rows.items()), strict=True))


def _cells(column: pd.Series) -> list[Any]:
    """A column as the writer takes it. pandas would call Python several times for each cell."""
    if column.dtype.kind in "iu":
        return column.tolist()
    if column.dtype.kind == "f":
        return ("%.7g," * len(column) % (*column.tolist(),)).replace("nan", "").split(",")[:-1]
    codes, distinct = pd.factorize(column)
    return np.array([*map(_as_text, distinct), ""], object)[codes].tolist()


def _targets(result: dict[str, Any], count: int) -> list[tuple[str, list[str]]]:
    """What starts the column names of each label, and its two classes."""
    if count == 1:
        return [("", list(result["classes"] or "01"))]
    numbered = [{"name": f"task_{index}", "classes": ["0", "1"]} for index in range(count)]
    return [(f"{own['name']}_", own["classes"]) for own in result["schema"].get("labels", numbered)]


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if is_formula else cell
