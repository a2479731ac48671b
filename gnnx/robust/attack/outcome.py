"""Measuring a victim under attacks, at each budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gnnx.robust.attack.flips import Attack
from gnnx.robust.attack.local import Case
from gnnx.robust.attack.nodes import margins
from gnnx.robust.attack.victim import Victim

_EACH_BUDGET_UP_TO = 20


@dataclass(frozen=True)
class Outcome:
    """One attack on each target, and the `margins` that result: (budgets, networks, targets)."""

    attacks: Sequence[Attack]
    budgets: Sequence[int]
    margins: np.ndarray

    @property
    def accuracy(self) -> np.ndarray:
        """The share of the targets that are correct: (budgets, networks)."""
        return (self.margins > 0).mean(axis=2)


def budgets_up_to(largest: int) -> list[int]:
    """Each budget at first, and then doubling ones, as only hubs get that far.

    >>> budgets_up_to(3), budgets_up_to(100)[-5:]
    ([0, 1, 2, 3], [19, 20, 40, 80, 100])
    """
    budgets = [0]
    while (last := budgets[-1]) < largest:
        budgets.append(min(largest, last + 1 if last < _EACH_BUDGET_UP_TO else 2 * last))
    return budgets


def measure(
    victim: Victim,
    attacks: Sequence[Attack],
    budgets: Sequence[int],
    evaluate: Callable[[Sequence[Case]], np.ndarray] | None = None,
) -> Outcome:
    """Give each target its first b flips, or all that it has, for each budget b.

    `evaluate` is `victim.poison`, or by default `victim.evade`. It sees each attacked graph once.
    """
    targets = np.array([attack.target for attack in attacks])
    counts = np.minimum.outer(budgets, [len(attack.flips) for attack in attacks])
    result = np.repeat(victim.clean_margins(targets)[None], len(budgets), axis=0)
    rows, columns = np.nonzero(counts)
    if len(rows):
        wanted = np.stack([columns, counts[rows, columns]], axis=1)
        distinct, which = np.unique(wanted, axis=0, return_inverse=True)
        cases = [(attacks[i].target, attacks[i].flips[:count]) for i, count in distinct]
        labels = victim.classes[targets[distinct[:, 0]]]
        attacked = margins((evaluate or victim.evade)(cases), labels)
        result[rows, :, columns] = attacked.T[which.ravel()]
    return Outcome(attacks, budgets, result)
