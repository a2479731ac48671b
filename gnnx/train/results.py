"""A finished run: what it reports, and opening it again."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gnnx import store
from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of
from gnnx.files import PathLike, atomic_write
from gnnx.models import MODELS, BaseNetwork, Problem, build_network
from gnnx.models.own import OWN_PREFIX, register_own
from gnnx.train.checkpoint import read_tensors, write_tensors
from gnnx.train.config import Config, parse
from gnnx.train.loop import Fit
from gnnx.train.protocol import fit_name

Baselines = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, what result.json holds, its settings and its best networks.

    There is a network for each seed of each fold. The `settings` of each are its own: they have
    what a search chose, and the `data_seed` of its split.
    """

    folder: Path
    result: dict[str, Any] = field(repr=False)
    networks: list[BaseNetwork] = field(repr=False)
    config: Config = field(repr=False)

    def summary(self) -> str:
        result = self.result
        scores = [
            f"{part} {result['metric']} {store.shown(result[part])}"
            for part in ("test", "valid")
            if result[part]
        ]
        folds = f" over {len(result['test']['runs'])} folds" if result["folds"] else ""
        lines = [f"{result['model']} on {result['dataset']}{folds}: {', '.join(scores) or 'done'}"]
        if result["baselines"]:
            each = (f"{name} {by['test']:.4f}" for name, by in result["baselines"].items())
            lines.append(f"Untrained, on the same test data: {', '.join(each)}")
        lines += [f"Note: {note}" for note in result["notes"]]
        return "\n".join([*lines, f"Wrote {self.folder}"])


def describe(
    dataset: Dataset,
    config: Config,
    fits: Sequence[Fit],
    baselines: Sequence[Baselines],
    notes: Sequence[str],
) -> dict[str, Any]:
    """The content of result.json. With folds, a fold's score is the mean of its seeds."""
    folds = [fit.fold for fit in fits if fit.fold is not None]
    groups = [[*group] for _, group in itertools.groupby(fits, lambda fit: fit.fold)]
    groups = groups if folds else [[fit] for fit in fits]
    untrained = defaultdict(list)
    for name, scores in itertools.chain.from_iterable(each.items() for each in baselines):
        untrained[name].append(scores)
    network = fits[0].network
    return {
        "dataset": dataset.name,
        "task": dataset.task,
        "model": config.model,
        "metric": dataset.metric,
        "test": store.spread([statistics.fmean(fit.test for fit in group) for group in groups]),
        "valid": store.spread([statistics.fmean(fit.valid for fit in group) for group in groups]),
        "baselines": {
            name: {part: statistics.fmean(each[part] for each in runs) for part in runs[0]}
            for name, runs in untrained.items()
        },
        "seconds_per_epoch": statistics.fmean(fit.seconds_per_epoch for fit in fits),
        "parameters": 0 if network is None else sum(each.numel() for each in network.parameters()),
        "seeds": [fit.seed for fit in fits],
        "folds": folds,
        "best_epochs": [fit.best_epoch for fit in fits],
        "chosen": [fit.chosen for fit in fits],
        "notes": list(dict.fromkeys(notes)),
        "config": config.model_dump(mode="json"),
        "classes": dataset.classes,
        "schema": dataset.schema,
        "history": [fit.history for fit in fits],
    }


def save_network(folder: Path, fit: Fit) -> None:
    if (network := fit.network) is not None:
        facts = {
            "config": network.settings.model_dump(mode="json"),
            "problem": asdict(network.problem),
        }
        path = folder / f"{fit_name(fit.seed, fit.fold)}.safetensors"
        write_tensors(path, network.state_dict(), facts)


def save_anchor_sets(folder: Path, sets: Sequence[np.ndarray]) -> None:
    offsets = offsets_of(np.array([len(members) for members in sets]))
    with atomic_write(folder / "anchors.npz") as path:
        np.savez(path, format=store.FORMAT, nodes=np.concatenate(sets), offsets=offsets)


def load_run(
    folder: PathLike,
    *,
    model: Any = None,
    kind: type[Config] = Config,
    build: Callable[[Any, Problem], BaseNetwork] = build_network,
) -> Run:
    """Open a finished run. Its files hold numbers and text, and no code is run from them.

    Parameters
    ----------
    model
        For a run of your own layer or module, what `train` was given.
    kind, build
        The class of the run's settings, and what makes its network from them.
    """
    folder = Path(folder).expanduser()
    result = store.read_result(folder)
    if "seeds" not in result or not set(result["config"]) <= set(kind.model_fields):
        raise ValueError(f"{folder} was written by another command: give a run that trained.")
    name = result["config"]["model"]
    if model is not None:
        register_own(model, name)
    elif name.startswith(OWN_PREFIX) and name not in MODELS:
        raise ValueError(
            f"{folder} trained your own {name.removeprefix(OWN_PREFIX)}, whose code it does not "
            "hold: open it in Python, with load_run(folder, model=...)."
        )
    config, networks = parse(result["config"], kind), []
    for seed, fold in itertools.zip_longest(result["seeds"], result["folds"]):
        if config.entry.kernel:
            break
        path = folder / f"{fit_name(int(seed), fold and int(fold))}.safetensors"
        stored = read_tensors(path)
        network = build(parse(stored.facts["config"], kind), Problem(**stored.facts["problem"]))
        try:
            network.load_state_dict(stored.tensors)
        except RuntimeError:
            raise ValueError(f"The weights in {path} are not those of this {name}.") from None
        networks.append(network.eval())
    return Run(folder, result, networks, config)
