"""The random baseline."""

import numpy as np

from gnnx.robust.attack.flips import Attack, Flip, budget_for
from gnnx.robust.attack.state import AttackState
from gnnx.robust.attack.surrogate import Surrogate


def random_attack(
    surrogate: Surrogate,
    target: int,
    label: int,
    budget: int | None = None,
    *,
    known_labels: np.ndarray | None = None,
    seed: int = 0,
) -> Attack:
    """Join `target` to random nodes of other classes that are not its neighbours.

    `known_labels` has the class of each training node, and -1 elsewhere. Those nodes are drawn
    first; then the others, by the class that the surrogate gives them. The rest is as in `nettack`.
    """
    state = AttackState(surrogate, target, label)
    budget, attackers = budget_for(state.graph, state.target, budget), np.array([state.target])
    guessed = surrogate.logits.argmax(axis=1)
    known = np.full(len(guessed), -1) if known_labels is None else np.asarray(known_labels)
    if known.shape != guessed.shape:
        raise ValueError(f"known_labels has shape {known.shape}: give one for each node.")
    allowed = (np.where(known >= 0, known, guessed) != label) & ~state.linked(attackers)[0]
    allowed[state.target] = False
    drawn = np.random.default_rng([seed, state.target]).permutation(np.flatnonzero(allowed))
    for other in drawn[np.argsort(known[drawn] < 0, kind="stable")][:budget].tolist():
        state.apply(Flip("edge", state.target, other, True))
    return state.result(budget, attackers)
