"""Nettack and its gradient baseline: make the best allowed flip, again and again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnnx.names import known_name
from gnnx.robust.attack import cpu
from gnnx.robust.attack.flips import Attack, Flip, budget_for, neighbours
from gnnx.robust.attack.state import AttackState
from gnnx.robust.attack.surrogate import Surrogate
from gnnx_kernels.checks import check_threads, node_array, real_number, whole_number

PERTURBATIONS = ("edges", "features", "both")
DEGREE_THRESHOLD = 0.004


def nettack(
    surrogate: Surrogate,
    target: int,
    label: int,
    budget: int | None = None,
    *,
    influencers: Sequence[int] | np.ndarray | None = None,
    perturb: str | None = None,
    degree_threshold: float | None = DEGREE_THRESHOLD,
    cooccurrence: bool = True,
    undo: bool = False,
    fixed_rival: bool = False,
    threads: int | None = None,
) -> Attack:
    """Choose flips that turn `target` away from its class (Zügner et al., 2018, arXiv:1805.07984).

    Each step makes the allowed flip that leaves the surrogate's loss highest, even once it is
    fooled. No flip isolates a node. A feature wins a tie with an edge, and otherwise the lowest
    (attacker, node or feature) does. A step costs O(attackers x nodes x classes).

    Parameters
    ----------
    target, label
        The node, and its true class.
    budget
        The number of flips; by default the target's degree + 2.
    influencers
        Change these nodes' edges and features, and leave the target's alone. See
        `choose_influencers`. By default the attack is direct: it changes the target's own.
    perturb : {"edges", "features", "both"}
        By default both if the features are all 0 or 1, and otherwise edges.
    degree_threshold
        An edge flip must keep the likelihood ratio of the degrees' power laws below this. None
        drops the test, which on a graph of a few dozen nodes hardly any flip passes.
    cooccurrence
        Whether an added feature must be known to occur with the node's own.
    undo, fixed_rival
        For comparison with the authors' code, which lets a flip undo an earlier one, and scores
        features against the present best wrong class alone.

    Returns
    -------
    Attack
        The flips in order. If the allowed ones run out there are fewer, and its `note` says so.

    Examples
    --------
    >>> graph = ([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> features = [[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1]]
    >>> surrogate = Surrogate(graph, features, np.eye(2))
    >>> attack = nettack(surrogate, 0, 0, 2, perturb="edges", degree_threshold=None)
    >>> [flip[:4] for flip in attack.flips]
    [('edge', 0, 4, True), ('edge', 0, 1, False)]
    """
    check_threads(threads)
    state = AttackState(surrogate, target, label)
    attackers = np.array([state.target])
    if influencers is not None:
        attackers = np.unique(node_array(influencers, len(state.degree), "influencers"))
        if state.target in attackers:
            raise ValueError(f"Node {target} cannot be its own influencer: leave it out of them.")
    if degree_threshold is None:
        degree_threshold = np.inf
    else:
        degree_threshold = real_number(degree_threshold, "degree_threshold")
    search = _Search(
        state,
        attackers,
        lambda: state.edge_scores(attackers, threads),
        degree_threshold=degree_threshold,
        cooccurrence=cooccurrence,
        undo=undo,
        fixed_rival=fixed_rival,
    )
    return search.run(budget, perturb)


def gradient_attack(
    surrogate: Surrogate,
    target: int,
    label: int,
    budget: int | None = None,
    *,
    perturb: str | None = None,
) -> Attack:
    """The direct attack whose flips the surrogate's gradient chooses, taken anew at each step.

    It has neither the degree test nor the co-occurrence test. The arguments are `nettack`'s.
    """
    state = AttackState(surrogate, target, label)
    attackers = np.array([state.target])

    def estimates() -> np.ndarray:
        return state.score + np.where(state.linked(attackers), -1, 1) * state.edge_gradients()

    return _Search(state, attackers, estimates, fixed_rival=True).run(budget, perturb)


def choose_influencers(
    surrogate: Surrogate, target: int, label: int, count: int = 5, *, seed: int | None = None
) -> np.ndarray:
    """The `count` neighbours whose loss would hurt `target` most, or with a `seed` random ones.

    A target with fewer neighbours gets those that it has.
    """
    state = AttackState(surrogate, target, label)
    around = neighbours(state.graph, state.target)
    if seed is None:
        ranks = -state.edge_scores(np.array([state.target]))[0, around]
    else:
        ranks = np.random.default_rng([seed, state.target]).random(len(around))
    return np.sort(around[ranks.argsort(kind="stable")[: whole_number(count, "count", 1)]])


def checked_perturbation(perturb: str | None, is_binary: bool) -> str:
    """What to flip: `perturb` if the features allow it, and by default all that they do."""
    if perturb is None:
        return "both" if is_binary else "edges"
    perturb = known_name(perturb, PERTURBATIONS, "perturbation")
    if perturb != "edges" and not is_binary:
        raise ValueError(
            "A feature attack flips bits, but these nodes do not have binary (0 or 1) features: "
            "set perturb=edges."
        )
    return perturb


@dataclass
class _Search:
    state: AttackState
    attackers: np.ndarray
    edge_scores: Callable[[], np.ndarray]
    degree_threshold: float = np.inf
    cooccurrence: bool = False
    undo: bool = False
    fixed_rival: bool = False

    def run(self, budget: int | None, perturb: str | None) -> Attack:
        state = self.state
        budget = budget_for(state.graph, state.target, budget)
        perturb = checked_perturbation(perturb, state.surrogate.is_binary)
        self.clean_tail = self.tail = cpu.tail_of(state.degree - 1)
        while len(state.flips) < budget:
            options = self.best_features() if perturb != "edges" else []
            options += self.best_edges() if perturb != "features" else []
            if not options:
                break
            flip = max(options, key=lambda option: option.score)  # the first, of equals
            if flip.kind == "edge":
                ends = state.degree[flip.node] - 1, state.degree[flip.other] - 1
                self.tail = cpu.moved(self.tail, ends, 1 if flip.added else -1)
            state.apply(flip)
        return state.result(budget, self.attackers)

    def best_edges(self) -> list[Flip]:
        """The best allowed edge flip, if there is one."""
        state, attackers = self.state, self.attackers
        scores, linked = self.edge_scores(), state.linked(attackers)
        scores[:, state.target] = -np.inf
        for row, attacker in zip(scores, attackers.tolist(), strict=True):
            row[[attacker, *self.spent("edge", attacker)]] = -np.inf
        tests = state.degree, self.clean_tail, self.tail, self.degree_threshold
        row, other = cpu.best_allowed(scores, attackers, linked, *tests)
        if row < 0:
            return []
        return [
            Flip("edge", int(attackers[row]), other, not linked[row, other], scores[row, other])
        ]

    def best_features(self) -> list[Flip]:
        """The best allowed feature flip of each attacker that has one."""
        flips = []
        for attacker, addable in zip(self.attackers.tolist(), self.addable, strict=True):
            present = self.state.has_bits(attacker)
            allowed = present | addable
            allowed[self.spent("feature", attacker)] = False
            if allowed.any():
                scores = self.state.feature_scores(attacker, self.fixed_rival)
                bit = int(np.where(allowed, scores, -np.inf).argmax())
                flips.append(Flip("feature", attacker, bit, not present[bit], scores[bit]))
        return flips

    @cached_property
    def addable(self) -> list[np.ndarray | bool]:
        plausible = self.state.surrogate.plausible_bits
        return [plausible(node) if self.cooccurrence else True for node in self.attackers]

    def spent(self, kind: str, attacker: int) -> list[int]:
        """The attacker's partners or bits that were flipped, and so may not be again."""
        flips = [flip for flip in self.state.flips if flip.kind == kind and not self.undo]
        own = [flip.other for flip in flips if flip.node == attacker]
        return own + [flip.node for flip in flips if kind == "edge" and flip.other == attacker]
