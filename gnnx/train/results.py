"""A finished run: what it reports, and opening it again."""

import itertools
import statistics
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import sparse

from gnnx import store
from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of
from gnnx.files import PathLike, atomic_write
from gnnx.models import MODELS, BaseNetwork, Problem, build_network
from gnnx.models.own import OWN_PREFIX, register_own
from gnnx.scores import shown, spread
from gnnx.settings import parse
from gnnx.train.checkpoint import read_tensors, write_tensors
from gnnx.train.config import Config
from gnnx.train.encode import anchor_encoding
from gnnx.train.loop import Fit
from gnnx.train.protocol import fit_name

ANCHOR_FILES = ("anchors.npz", "anchors-*seed-*.npz")
Baselines = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Run(store.Finished):
    """A finished run: its folder, what result.json holds, its settings and its best networks.

    There is a network for each seed of each fold. The `settings` of each are its own: they have
    what a search chose, and the `data_seed` of its split. `dataset` is the data before any split
    was drawn, or None in a run that was opened from its folder.
    """

    networks: list[BaseNetwork] = field(repr=False)
    config: Config = field(repr=False)
    dataset: Dataset | None = field(default=None, repr=False)

    def was_trained_on(self, dataset: Dataset) -> bool:
        """False if the run's checksum shows that `dataset` is other data."""
        checksum = checksum_of(dataset)
        return self.result.get("checksum", checksum) == checksum

    def headlines(self) -> list[str]:
        result = self.result
        scores = ", ".join(
            f"{part} {result['metric']} {shown(result[part])}"
            for part in ("test", "valid")
            if result[part]
        )
        folds = f" over {len(result['test']['runs'])} folds" if result["folds"] else ""
        lines = [f"{self.config.title} on {result['dataset']}{folds}: {scores or 'done'}"]
        if result["baselines"]:
            each = (f"{name} {by['test']:.4f}" for name, by in result["baselines"].items())
            lines.append(f"Untrained, on the same test data: {', '.join(each)}")
        return lines


def checksum_of(dataset: Dataset) -> str:
    """Tells whether a run's data is still what it was."""
    arrays = [dataset.src, dataset.graph_sizes, dataset.labels, dataset.pairs]
    arrays += [ids for split in dataset.folds or [dataset.split] for ids in split.values()]
    arrays += [pairs for part in dataset.held_out.values() for pairs in part]
    for features in filter(None, (dataset.node_features, dataset.edge_features)):
        values = features.values
        arrays += (
            [values.indptr, values.indices, values.data] if sparse.issparse(values) else [values]
        )
    checksum = 0
    for array in arrays:
        if array is not None:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return f"{checksum:08x}"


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
        "test": spread([statistics.fmean(fit.test for fit in group) for group in groups]),
        "valid": spread([statistics.fmean(fit.valid for fit in group) for group in groups]),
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


def save_fits(folder: Path, fits: Sequence[Fit], dataset: Dataset) -> None:
    """Write each network and, on one graph, the anchor sets of its encoding."""
    first_anchors = None
    for fit in fits:
        if (network := fit.network) is None:
            continue
        name, config = fit_name(fit.seed, fit.fold), cast(Config, network.settings)
        facts = {"config": config.model_dump(mode="json"), "problem": asdict(network.problem)}
        write_tensors(folder / f"{name}.safetensors", network.state_dict(), facts)
        anchors = anchor_encoding(config)
        if "anchors" in config.encodings and dataset.num_graphs == 1 and anchors != first_anchors:
            sets = anchors.anchor_sets(dataset.graph_sizes)
            _save_sets(folder / (f"anchors-{name}.npz" if first_anchors else "anchors.npz"), sets)
            first_anchors = first_anchors or anchors


def _save_sets(path: Path, sets: Sequence[np.ndarray]) -> None:
    offsets = offsets_of(np.array([len(members) for members in sets]))
    with atomic_write(path) as temporary:
        np.savez(temporary, format=store.FORMAT, nodes=np.concatenate(sets), offsets=offsets)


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
    if "seeds" not in result or "methods" in result:
        raise ValueError(f"{folder} holds no trained network: give a run of gnnx train.")
    if "method" in result and "method" not in kind.model_fields:
        raise ValueError(
            f"{folder} is a run of gnnx pretrain: its embeddings are in embeddings.npz, and "
            "gnnx.robust.contrastive.load_pretrained opens it."
        )
    name = result["config"]["model"]
    if model is not None:
        register_own(model, name)
    elif name.startswith(OWN_PREFIX) and name not in MODELS:
        raise ValueError(
            f"{folder} trained your own {name.removeprefix(OWN_PREFIX)}, whose code it does not "
            "hold: open it in Python, with load_run(folder, model=...)."
        )
    config = parse(result["config"], kind)

    def network_of(seed: int, fold: int | None) -> BaseNetwork:
        # Whole numbers only, or a result file could name any path.
        path = folder / f"{fit_name(int(seed), fold and int(fold))}.safetensors"
        stored = read_tensors(path)
        network = build(parse(stored.facts["config"], kind), Problem(**stored.facts["problem"]))
        try:
            network.load_state_dict(stored.tensors)
        except RuntimeError:
            raise ValueError(f"The weights in {path} are not those of this {name}.") from None
        return network.eval()

    fits = itertools.zip_longest(result["seeds"], result["folds"])
    return Run(
        folder, result, [] if config.entry.kernel else [network_of(*f) for f in fits], config
    )
