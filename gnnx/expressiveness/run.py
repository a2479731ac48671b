"""A whole measurement, from settings to result.json."""

from typing import Any

import pandas as pd

from gnnx import store
from gnnx.data import load_dataset
from gnnx.expressiveness.config import ExpressivenessConfig, resolve
from gnnx.expressiveness.trained import run_protocol
from gnnx.expressiveness.untrained import Trial
from gnnx.files import PathLike
from gnnx.progress import console, progress_bar
from gnnx.train.config import ENCODINGS

_OTHERS = [
    *[(model, ()) for model in ("gcn", "sage", "gat", "gin")],
    *[("gin", (encoding,)) for encoding in ENCODINGS],
    *[(model, ()) for model in ("graphsnn", "idgnn-fast", "idgnn")],
]
_LEGEND = (
    "Counts are pairs told apart: their outputs differ by more than the Threshold, which is set\n"
    "above what relabelling a graph's nodes does. Control counts the graphs told from their own\n"
    "relabelled copies, and must be 0."
)
_ANCHORS_NOTE = (
    "Anchors are drawn by node number, so relabelling moves the outputs and raises the threshold."
)


class Measurement(store.Finished):
    """A finished measurement: its folder, and what result.json holds."""

    def headlines(self) -> list[str]:
        rows = {name: _cells(counts) for name, counts in self.result["comparison"].items()}
        return [
            pd.DataFrame(rows).T.to_string(),
            _LEGEND,
            "{title} on {dataset} ({protocol} protocol, {precision}): {separated:,} of {pairs:,} "
            "pairs told apart".format(title=[*rows][-1], **self.result),
        ]


def expressiveness(
    dataset: str = "brec",
    model: str = "idgnn-plus",
    *,
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> Measurement:
    """Count the pairs of graphs that a model tells apart, as ``gnnx expressiveness`` does.

    Parameters
    ----------
    dataset
        "brec", "csl", "sr25", "exp", "cexp" or "graph8c".
    model
        Any network that `train` knows by name.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    show_progress
        Whether to report on stderr.
    **settings
        `protocol`, `precision`, `compare`, `seed`, `encodings` and the network's own settings.
    """
    chosen = resolve({"dataset": dataset, "model": model} | settings)
    with store.claim(out, chosen, f"{chosen.dataset}-{chosen.model}-expressiveness") as folder:
        data = load_dataset(chosen.dataset)
        if show_progress:
            console.print(f"{data}. Testing {chosen.label}.")
        if chosen.protocol == "brec":
            with progress_bar("Training on each pair", show=show_progress) as report:
                rows = {chosen.label: run_protocol(data, chosen, report)}
        else:
            rows = _untrained(Trial(data, chosen.seed), chosen, show_progress)
        notes = [
            f"{name} told {counts['control']} graphs from their own relabellings, so its count "
            "cannot be trusted."
            for name, counts in rows.items()
            if counts["control"]
        ]
        if chosen.entry.anchors or any("anchors" in name for name in rows):
            notes.append(_ANCHORS_NOTE)
        facts = chosen.model_dump(include={"dataset", "model", "protocol", "precision"})
        facts |= {"metric": "separated"} | rows[chosen.label] | {"comparison": rows}
        facts |= {"notes": [*data.notes, *notes], "config": chosen.model_dump(mode="json")}
        return Measurement(folder, store.write_result(folder, facts))


def _untrained(
    trial: Trial, chosen: ExpressivenessConfig, show_progress: bool
) -> dict[str, dict[str, Any]]:
    """The counts of 1-WL, the other models at the same size, and the chosen one."""
    others = [
        chosen.model_copy(update={"model": model, "backbone": None, "encodings": encodings})
        for model, encodings in (_OTHERS if chosen.compare else ())
    ]
    rows = {"1-WL": trial.of_wl()}
    for settings in [*(each for each in others if each.label != chosen.label), chosen]:
        with progress_bar(settings.label, show=show_progress) as report:
            rows[settings.label] = trial.of_network(settings, report)
    return rows


def _cells(counts: dict[str, Any]) -> dict[str, str]:
    parts = counts.get("categories", {}) | {"Total": counts}
    cells = {f"{name} /{part['pairs']:,}": f"{part['separated']:,}" for name, part in parts.items()}
    return cells | {"Control": str(counts["control"]), "Threshold": f"{counts['threshold']:.3g}"}
