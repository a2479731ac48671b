"""A whole attack, from settings to files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from gnnx import store
from gnnx.files import PathLike
from gnnx.progress import console
from gnnx.robust.attack.config import DATA_SETTINGS, SETTINGS, AttackConfig
from gnnx.robust.attack.experiment import Experiment
from gnnx.robust.attack.nodes import classes_of
from gnnx.robust.attack.outcome import Outcome
from gnnx.robust.attack.report import FILES, write_report
from gnnx.robust.attack.sources import gcn_victim, own_victim, run_victim
from gnnx.robust.attack.victim import Victim
from gnnx.scores import shown
from gnnx.settings import checked_keys, parse
from gnnx.train import Config, Run
from gnnx.train.resolve import resolve
from gnnx.train.tasks import for_task

_DEFAULT_SEEDS = 5


@dataclass(frozen=True)
class AttackRun(store.Finished):
    """A finished attack: its folder, what result.json holds, and each method's `Outcome`."""

    outcomes: dict[str, Outcome] = field(repr=False)

    def headlines(self) -> list[str]:
        result = self.result
        lines = [
            f"{result['model']} on {result['dataset']}: test acc {shown(result['test'])}",
            f"{_title(result)}. Share of those targets that is correct:",
            f"  {'clean':<10} {result['accuracy']['clean']:.3f} before any flip",
        ]
        for method, facts in result["methods"].items():
            lines.append(f"  {method:<10} {facts['attacked']:.3f} after {facts['flips']} flips")
        return lines


def attack(
    dataset: Any = None,
    *,
    victim: Victim | Run | nn.Module | PathLike | None = None,
    out: PathLike | None = None,
    show_progress: bool = True,
    **settings: Any,
) -> AttackRun:
    """Attack a node classifier, one target at a time, as ``gnnx attack`` does.

    Parameters
    ----------
    dataset
        Whatever `gnnx.data.as_dataset` takes. A run knows its own; see `run_victim`.
    victim
        A run of `train` or `pretrain` or its folder, a trained module as `own_victim` takes, or a
        `Victim`. By default, GCNs are trained.
    out
        The folder to write, which must hold no run. By default, a new one under ``runs/``.
    show_progress
        Whether to report on stderr.
    **settings
        Those of docs/attacks.md, such as `method`, `budget`, `mode` and `targets`.
    """
    settings = checked_keys(settings, SETTINGS)
    data = {key: settings.pop(key) for key in DATA_SETTINGS if key in settings}
    config = parse(settings, AttackConfig)
    store.check_unused(out, FILES)  # before a victim is trained
    victim, origin = _open(victim, dataset, data, config)
    experiment = Experiment(victim, config, show_progress)
    config = config.model_copy(update=origin | {"perturb": experiment.perturb})

    name = f"{victim.dataset.name}-{victim.name}-attack"
    with store.claim(out, config, name, writes=FILES) as folder:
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
    loaded, stored = resolve(None, data | {"dataset": dataset, "task": "node"}, Config)
    classes_of(stored)
    prepared = for_task(stored, loaded)
    origin: dict[str, Any] = {"dataset": loaded.dataset}
    origin["data"] = loaded.model_dump(include=set(DATA_SETTINGS))
    if victim is None:
        origin["seeds"] = seeds = config.seeds or _DEFAULT_SEEDS
        opened = gcn_victim(prepared, range(config.seed, config.seed + seeds))
    else:
        # A split drawn here, unasked, would make targets of the module's training nodes.
        opened = own_victim(victim, prepared if stored.split or loaded.split else stored)
        origin["victim"] = opened.name
    return opened, origin


def _title(facts: dict[str, Any]) -> str:
    budget = facts["config"]["budget"]
    return (
        f"{facts['mode'].capitalize()} of {facts['model']} on {facts['dataset']}: "
        f"{len(facts['targets'])} targets, budget {'degree + 2' if budget is None else budget}"
    )
