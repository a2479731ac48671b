"""A whole measurement, from settings to result.json."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gnnx import store
from gnnx.data import load_dataset
from gnnx.expressiveness.settings import Settings, resolve
from gnnx.expressiveness.trained import run_protocol
from gnnx.expressiveness.untrained import Trial
from gnnx.progress import progress_bar
from gnnx.train.config import ENCODINGS

_OTHERS = [
    *[(model, ()) for model in ("gcn", "sage", "gat", "gin")],
    *[("gin", (encoding,)) for encoding in ENCODINGS],
    *[(model, ()) for model in ("graphsnn", "idgnn-fast", "idgnn")],
]


@dataclass(frozen=True)
class Measurement:
    """The folder that was written, and what its result.json holds."""

    folder: Path
    result: dict[str, Any] = field(repr=False)

    def summary(self) -> str:
        import pandas as pd

        result = self.result
        table = pd.DataFrame(
            {name: _cells(counts) for name, counts in result["comparison"].items()}
        )
        lines = [
            table.T.to_string(),
            "{model} on {dataset} ({protocol} protocol, {precision}): "
            "{separated:,} of {pairs:,} pairs told apart".format_map(result),
            *[f"Note: {note}" for note in result["notes"]],
            f"Wrote {self.folder}",
        ]
        return "\n".join(lines)


def expressiveness(
    dataset: str = "brec",
    model: str = "idgnn-plus",
    *,
    out: str | os.PathLike[str] | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> Measurement:
    """Do what ``gnnx expressiveness`` does: count the pairs of graphs that a model tells apart.

    Parameters
    ----------
    dataset
        "brec", "csl", "sr25", "exp", "cexp" or "graph8c".
    model
        Any network that `train` knows by name.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    **settings
        `protocol`, `precision`, `compare`, `seed`, `encodings` and the network's own settings.
    """
    chosen = resolve({"dataset": dataset, "model": model} | settings)
    wanted = None if out is None else Path(out).expanduser()
    with store.claim(wanted, chosen, f"{chosen.dataset}-{chosen.model}-expressiveness") as folder:
        data = load_dataset(chosen.dataset)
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
        facts = chosen.model_dump(include={"dataset", "model", "protocol", "precision"})
        facts |= {"metric": "separated"} | rows[chosen.label] | {"comparison": rows}
        facts |= {"notes": [*data.notes, *notes], "config": chosen.model_dump(mode="json")}
        return Measurement(folder, store.write_result(folder, facts))


def _untrained(trial: Trial, chosen: Settings, show_progress: bool) -> dict[str, dict[str, Any]]:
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
