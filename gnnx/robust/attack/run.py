"""A whole attack, from settings to files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from gnnx import store
from gnnx.files import PathLike
from gnnx.progress import console
from gnnx.robust.attack.config import DATA_SETTINGS, AttackConfig, checked_settings
from gnnx.robust.attack.experiment import Experiment
from gnnx.robust.attack.nodes import classes_of
from gnnx.robust.attack.outcome import Outcome
from gnnx.robust.attack.report import write_report
from gnnx.robust.attack.sources import gcn_victim, own_victim, run_victim
from gnnx.robust.attack.victim import Victim
from gnnx.scores import shown
from gnnx.settings import parse
from gnnx.train import Config, Run
from gnnx.train.resolve import resolve
from gnnx.train.tasks import for_task

_DEFAULT_SEEDS = 5
_NOTES_SHOWN = 5


@dataclass(frozen=True)
class AttackRun:
    """A finished attack: its folder, what result.json holds, and each method's `Outcome`."""

    folder: Path
    result: dict[str, Any] = field(repr=False)
    outcomes: dict[str, Outcome] = field(repr=False)

    def summary(self) -> str:
        result, notes = self.result, self.result["notes"]
        lines = [f"{result['model']} on {result['dataset']}: test acc {shown(result['test'])}"]
        lines.append(f"{_title(result)}. Share correct:")
        lines.append(f"  {'clean':<10} {result['accuracy']['clean']:.3f}")
        for method, facts in result["methods"].items():
            lines.append(f"  {method:<10} {facts['attacked']:.3f} after {facts['flips']} flips")
        lines += [f"Note: {note}" for note in notes[:_NOTES_SHOWN]]
        if len(notes) > _NOTES_SHOWN:
            lines.append(f"{len(notes) - _NOTES_SHOWN} more notes are in {store.RESULT}.")
        return "\n".join([*lines, f"Wrote {self.folder}"])


def attack(
    dataset: Any = None,
    *,
    victim: Victim | Run | nn.Module | PathLike | None = None,
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> AttackRun:
    """Do what ``gnnx attack`` does.

    Parameters
    ----------
    dataset
        Whatever `gnnx.data.as_dataset` takes. A run knows its own.
    victim
        A run of `train` or `pretrain` or its folder, a trained module as `own_victim` takes, or a
        `Victim`. By default, GCNs are trained.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    **settings
        Those of docs/attacks.md, such as `method`, `budget`, `mode` and `targets`.
    """
    settings = checked_settings(settings)
    data = {key: settings.pop(key) for key in DATA_SETTINGS if key in settings}
    config: AttackConfig = parse(settings, AttackConfig)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        store.check_unused(folder)
    victim, origin = _open(victim, dataset, data, config)
    experiment = Experiment(victim, config, show_progress)
    config = config.model_copy(update=origin | {"perturb": experiment.perturb})

    with store.claim(folder, config, f"{victim.dataset.name}-attack") as folder:
        if show_progress:
            console.print(f"{victim.dataset}. Attacking {len(experiment.targets)} nodes.")
        outcomes = experiment.run()
        facts = experiment.describe(outcomes) | {"config": config.model_dump(mode="json")}
        targets = {
            "target": facts["targets"],
            "label": victim.classes[experiment.targets],
            "degree": victim.graph.degrees()[experiment.targets],
        }
        write_report(folder, outcomes, pd.DataFrame(targets), _title(facts))
        return AttackRun(folder, store.write_result(folder, facts), outcomes)


def _open(
    victim: Any, dataset: Any, data: dict[str, Any], config: AttackConfig
) -> tuple[Victim, dict[str, Any]]:
    """The victim, and the settings that say where it came from."""
    if victim is not None and config.seeds:
        raise ValueError("seeds counts the GCNs that are trained for want of a victim: drop it.")
    if victim is not None and not isinstance(victim, nn.Module):
        if data or (isinstance(victim, Victim) and dataset is not None):
            given = next(iter(data), "the data set")
            raise ValueError(f"A victim is attacked on its own data and split: leave {given} out.")
        if isinstance(victim, Victim):
            return victim, {"dataset": victim.dataset.name, "victim": victim.name}
        opened = run_victim(victim, dataset)
        folder = victim.folder if isinstance(victim, Run) else Path(victim).expanduser()
        return opened, {"dataset": opened.dataset.name, "victim": str(folder.resolve())}
    if dataset is None:
        raise ValueError("There is nothing to attack: give a data set, as in --dataset cora.")
    loaded, stored = resolve(None, data | {"dataset": dataset, "task": "node"}, kind=Config)
    classes_of(stored)
    prepared = for_task(stored, loaded)
    origin: dict[str, Any] = {"dataset": loaded.dataset}
    origin["data"] = loaded.model_dump(include=set(DATA_SETTINGS))
    if victim is None:
        origin["seeds"] = seeds = config.seeds or _DEFAULT_SEEDS
        opened = gcn_victim(prepared, range(config.seed, config.seed + seeds))
    else:
        opened = own_victim(victim, prepared)
        origin["victim"] = opened.name
    return opened, origin


def _title(facts: dict[str, Any]) -> str:
    budget = facts["config"]["budget"]
    return (
        f"{facts['mode'].capitalize()} of {facts['model']} on {facts['dataset']}: "
        f"{len(facts['targets'])} targets, budget {'degree + 2' if budget is None else budget}"
    )
