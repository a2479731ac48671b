"""Targeted attacks on node classifiers, and how well models stand them."""

from gnnx.robust.attack.adaptive import adaptive_attacks
from gnnx.robust.attack.chance import random_attack
from gnnx.robust.attack.compare import TransferAttack, compare_robustness
from gnnx.robust.attack.flips import Attack, Flip, apply_flips
from gnnx.robust.attack.gcn import fit_surrogate
from gnnx.robust.attack.greedy import choose_influencers, gradient_attack, nettack
from gnnx.robust.attack.run import AttackRun, attack
from gnnx.robust.attack.sources import gcn_victim, own_victim, run_victim
from gnnx.robust.attack.surrogate import Surrogate
from gnnx.robust.attack.victim import Victim

__all__ = [
    "Attack",
    "AttackRun",
    "Flip",
    "Surrogate",
    "TransferAttack",
    "Victim",
    "adaptive_attacks",
    "apply_flips",
    "attack",
    "choose_influencers",
    "compare_robustness",
    "fit_surrogate",
    "gcn_victim",
    "gradient_attack",
    "nettack",
    "own_victim",
    "random_attack",
    "run_victim",
]
