"""Nettack's experiment: choose targets, attack each from the clean graph, and score the victim."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gnnx.progress import Report, console, progress_bar
from gnnx.robust.attack.adaptive import adaptive_attacks
from gnnx.robust.attack.chance import random_attack
from gnnx.robust.attack.config import AttackConfig
from gnnx.robust.attack.flips import Attack
from gnnx.robust.attack.gcn import fit_surrogate
from gnnx.robust.attack.greedy import (
    checked_perturbation,
    choose_influencers,
    gradient_attack,
    nettack,
)
from gnnx.robust.attack.local import Case
from gnnx.robust.attack.nodes import choose_targets, labelled, positions
from gnnx.robust.attack.outcome import Outcome, budgets_up_to, measure
from gnnx.robust.attack.victim import Victim
from gnnx.scores import spread

_USEFUL_GAIN = 0.02


class Experiment:
    """Each method against each target of one victim.

    Flips are chosen from the graph, the features, the training and validation labels, and the
    target's own. Other test labels serve only to find targets that the victim gets right.
    """

    def __init__(self, victim: Victim, config: AttackConfig, show_progress: bool) -> None:
        self.victim, self.config, self.show_progress = victim, config, show_progress
        data = victim.dataset
        self.ids = victim.node_ids
        self.notes = [*data.notes, *victim.notes]
        valid = labelled(data, "valid")[1]
        if victim.accuracy("valid").mean() < np.bincount(valid).max() / len(valid) + _USEFUL_GAIN:
            self.notes.append(
                "The victim hardly beats naming the commonest class, so an attack on it says "
                "little: train a better one, and give that as --victim."
            )
        self.targets = self.choose_targets()
        self.surrogate = fit_surrogate(data, config.seed)
        self.perturb = checked_perturbation(config.perturb, self.surrogate.is_binary)
        edges_only = [method for method in config.method if method in ("random", "adaptive")]
        if edges_only and self.perturb == "features":
            raise ValueError(f"The {edges_only[0]} attack flips edges alone: set perturb=edges.")
        self.influencers = None
        if config.influencers:
            if "influence" not in config.method:
                raise ValueError("influencers are for --method influence: choose that.")
            self.influencers = positions(config.influencers, self.ids, "node of the graph")

    def choose_targets(self) -> np.ndarray:
        victim, config = self.victim, self.config
        test = np.sort(labelled(victim.dataset, "test")[0])
        if config.targets:
            return test[positions(config.targets, self.ids[test], "labelled test node")]
        clean = victim.clean_margins(test).mean(axis=0)
        targets = choose_targets(test, clean, config.num_targets, config.seed)
        if len(targets) < config.num_targets:
            self.notes.append(f"Only {len(targets)} test nodes are correct, and so are targets.")
        return targets

    def run(self) -> dict[str, Outcome]:
        config = self.config
        plans: dict[str, list[Attack]] = {}
        for method in config.method:
            with progress_bar(f"Choosing {method} flips", show=self.show_progress) as report:
                plans[method] = self.plan(method, report)
        largest = max(each.budget for each in plans[config.method[0]])
        budgets = budgets_up_to(largest) if config.curve else sorted({0, largest})
        evaluate = self.poison if config.mode == "poisoning" else None
        outcomes = {}
        for method, attacks in plans.items():
            outcome = measure(self.victim, attacks, budgets, evaluate)
            outcomes[method] = replace(
                outcome, attacks=[self.victim.renamed(each) for each in attacks]
            )
        return outcomes

    def plan(self, method: str, report: Report) -> list[Attack]:
        if method == "adaptive":
            problem = self.victim, self.targets, self.config.budget
            return adaptive_attacks(*problem, shortlist=self.config.shortlist, report=report)
        attacks = []
        for target in self.targets.tolist():
            attacks.append(self.against_surrogate(method, target))
            report(len(attacks) / len(self.targets))
        return attacks

    def against_surrogate(self, method: str, target: int) -> Attack:
        config = self.config
        problem = self.surrogate, target, int(self.victim.classes[target])
        if method == "random":
            return random_attack(*problem, config.budget, known_labels=self.known, seed=config.seed)
        if method == "gradient":
            return gradient_attack(*problem, config.budget, perturb=self.perturb)
        influencers = None
        if method == "influence" and self.influencers is not None:
            influencers = self.influencers[self.influencers != target]
        elif method == "influence":
            seed = config.seed if config.random_influencers else None
            influencers = choose_influencers(*problem, config.num_influencers, seed=seed)
        return nettack(
            *problem,
            config.budget,
            influencers=influencers,
            perturb=self.perturb,
            degree_threshold=config.degree_threshold,
            cooccurrence=config.cooccurrence,
        )

    @cached_property
    def known(self) -> np.ndarray:
        nodes, labels = labelled(self.victim.dataset, "train")
        known = np.full(len(self.ids), -1)
        known[nodes] = labels
        return known

    def poison(self, cases: Sequence[Case]) -> np.ndarray:
        if self.show_progress:
            console.print(f"Training again on each of {len(cases)} attacked graphs.")
        with progress_bar("Poisoning", show=self.show_progress) as report:
            return self.victim.poison(cases, report)

    def describe(self, outcomes: dict[str, Outcome]) -> dict[str, Any]:
        victim, config, first = self.victim, self.config, next(iter(outcomes.values()))
        return {
            "dataset": victim.dataset.name,
            "model": victim.name,
            "metric": "acc",
            "mode": config.mode,
            "accuracy": {"clean": first.accuracy[0].mean(), "attacked": first.accuracy[-1].mean()},
            "budgets": first.budgets,
            "methods": {
                method: {
                    "attacked": outcome.accuracy[-1].mean(),
                    "runs": outcome.accuracy[-1].tolist(),
                    "by_budget": outcome.accuracy.mean(axis=1).tolist(),
                    "flips": sum(len(each.flips) for each in outcome.attacks),
                }
                for method, outcome in outcomes.items()
            },
            "targets": self.ids[self.targets].tolist(),
            **{part: spread(victim.accuracy(part).tolist()) for part in ("test", "valid")},
            "seconds_per_epoch": victim.seconds_per_epoch,
            "notes": [*self.notes, *self.shortfalls(outcomes)],
        }

    def shortfalls(self, outcomes: dict[str, Outcome]) -> Iterator[str]:
        """A note wherever an attack had fewer influencers or flips than were asked for."""
        if "influence" in outcomes and not self.config.influencers:
            wanted = self.config.num_influencers
            if few := sum(len(each.attackers) < wanted for each in outcomes["influence"].attacks):
                yield f"influence: {few} targets have under {wanted} neighbours, and used those."
        for method, outcome in outcomes.items():
            yield from (f"{method}: {each.note}" for each in outcome.attacks if each.note)
