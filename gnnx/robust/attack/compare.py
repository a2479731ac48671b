"""Comparing models under one and the same attack, and under an attack on each itself."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gnnx.data import Dataset
from gnnx.files import PathLike
from gnnx.names import known_name
from gnnx.progress import progress_bar
from gnnx.robust.attack.adaptive import adaptive_attacks
from gnnx.robust.attack.gcn import fit_surrogate
from gnnx.robust.attack.greedy import nettack
from gnnx.robust.attack.nodes import choose_targets, labelled, margins
from gnnx.robust.attack.outcome import measure
from gnnx.robust.attack.sources import run_victim
from gnnx.robust.attack.victim import Victim
from gnnx.train import Run
from gnnx_kernels.checks import whole_number


class TransferAttack:
    """Direct Nettack on edges, made once and then carried over to any model of the data set.

    The surrogate alone chooses the targets and the flips, so they favour no model.

    Parameters
    ----------
    dataset
        With the split that the models were trained on, as a `Victim` has it.
    part : {"test", "valid"}
        Where the targets come from. Tune a defence on "valid", which leaves the test nodes unseen.
    num_targets
        If the surrogate gets fewer nodes right, all of those are taken.
    budget
        The most flips against a target. Every budget from 0 up to it is scored.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        part: str = "test",
        num_targets: int = 100,
        budget: int = 5,
        seed: int = 0,
    ) -> None:
        self.dataset, self.part = dataset, known_name(part, ("valid", "test"), "part")
        self.budgets = list(range(whole_number(budget, "The budget", 0) + 1))
        nodes, labels = labelled(dataset, self.part)
        surrogate = fit_surrogate(dataset, seed)
        clean = margins(surrogate.logits[nodes], labels)
        targets = choose_targets(nodes, clean, whole_number(num_targets, "num_targets", 1), seed)
        label_of = dict(zip(nodes.tolist(), labels.tolist(), strict=True))
        self.attacks = [
            nettack(surrogate, target, label_of[target], budget, perturb="edges")
            for target in targets.tolist()
        ]

    def accuracy(self, victim: Victim) -> np.ndarray:
        """The share of the targets that stay correct in evasion: (budgets, networks)."""
        self.check(victim)
        return measure(victim, self.attacks, self.budgets).accuracy

    def adaptive_accuracy(self, victim: Victim, show_progress: bool = False) -> np.ndarray:
        """The same targets and budgets, under `adaptive_attacks` on each network by itself."""
        self.check(victim)
        targets, columns = [attack.target for attack in self.attacks], []
        for network in victim.networks:
            alone = replace(victim, networks=[network])
            with progress_bar(f"Attacking {victim.name}", show=show_progress) as report:
                attacks = adaptive_attacks(alone, targets, self.budgets[-1], report=report)
            columns.append(measure(alone, attacks, self.budgets).accuracy)
        return np.hstack(columns)

    def check(self, victim: Victim) -> None:
        ours, theirs = self.dataset, victim.dataset
        if not np.array_equal(ours.src, theirs.src) or any(
            not np.array_equal(nodes, theirs.split[part]) for part, nodes in ours.split.items()
        ):
            raise ValueError(
                f"{victim.name} trained on another graph or split, so these targets may be its "
                "training nodes: train all models with the same dataset, split and data_seed."
            )


def compare_robustness(
    models: Mapping[str, Victim | Run | PathLike],
    *,
    adaptive: bool = True,
    show_progress: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """Score named runs of one data set and split under a `TransferAttack`, which takes `options`.

    Returns plain data: `dataset`, `budgets`, `targets`, the other end of each target's `flips`, and
    `notes`. Under `models`, each has its `test` accuracy on the clean graph, for each network, and
    its accuracies under `nettack` and the `adaptive` attack, for each budget and network. With
    ``part="valid"`` it has `valid` in place of `test`.
    """
    if not models:
        raise ValueError("There is no model to compare: give at least one run.")
    victims = {
        name: model if isinstance(model, Victim) else run_victim(model)
        for name, model in models.items()
    }
    first = next(iter(victims.values()))
    transfer = TransferAttack(first.dataset, **options)
    scores = {}
    for name, victim in victims.items():
        found = {"nettack": transfer.accuracy(victim)}
        found[transfer.part] = victim.accuracy(transfer.part)
        if adaptive:
            found["adaptive"] = transfer.adaptive_accuracy(victim, show_progress)
        scores[name] = {key: values.tolist() for key, values in found.items()}
    attacks = [first.renamed(attack) for attack in transfer.attacks]
    return {
        "dataset": first.dataset.name,
        "budgets": transfer.budgets,
        "targets": [attack.target for attack in attacks],
        "flips": [[flip.other for flip in attack.flips] for attack in attacks],
        "notes": [attack.note for attack in attacks if attack.note],
        "models": scores,
    }
