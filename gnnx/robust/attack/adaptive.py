"""The gradient attack on the victim itself, for which no surrogate stands in."""

from dataclasses import replace

import numpy as np
import torch

from gnnx.robust.attack.flips import Attack, Flip, apply_flips, budget_for
from gnnx.robust.attack.nodes import lead
from gnnx.robust.attack.victim import Victim, by_class
from gnnx.structure import simple_graph
from gnnx_kernels.checks import whole_number

SHORTLIST = 8


def adaptive_attack(
    victim: Victim, target: int, budget: int | None = None, *, shortlist: int = SHORTLIST
) -> Attack:
    """Flip the target's own edges, as the victim's gradient by their weights suggests.

    A gradient at weight 0 or 1 is only a guess at a whole flip. So each step tries the `shortlist`
    steepest flips on the victim, and keeps the one that hurts most. No flip isolates a node or
    undoes another. The loss is the mean over the victim's networks.
    """
    target = whole_number(target, "The target", 0, victim.dataset.num_nodes - 1)
    shortlist = whole_number(shortlist, "shortlist", 1)
    budget, label = budget_for(victim.graph, target, budget), victim.classes[target]
    if label < 0:
        raise ValueError(f"Node {target} has no class to be turned from: choose another target.")
    flips: list[Flip] = []
    while len(flips) < budget:
        if not (options := _steepest(victim, target, flips, shortlist)):
            break
        losses = -lead(victim.evade([(target, [*flips, each]) for each in options]), label).mean(0)
        flips.append(options[losses.argmax()]._replace(score=float(losses.max())))
    clean_score = float(-lead(victim.evade([(target, ())]), label).mean())
    return Attack(target, budget, (target,), clean_score, tuple(flips))


def _steepest(victim: Victim, target: int, flips: list[Flip], count: int) -> list[Flip]:
    slopes, linked, degrees = edge_slopes(victim, target, flips)
    allowed = ~linked | (np.minimum(degrees, degrees[target]) > 1)
    allowed[[target, *(flip.other for flip in flips)]] = False
    others = np.flatnonzero(allowed)
    order = np.argsort(np.where(linked, slopes, -slopes)[others], kind="stable")
    return [Flip("edge", target, node, not linked[node]) for node in others[order[:count]].tolist()]


@torch.enable_grad()
def edge_slopes(
    victim: Victim, target: int, flips: list[Flip]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slope of the loss in each edge of the target, whether that exists, and all degrees.

    All are taken after `flips`. The missing edges are put in at weight 0, and encodings are those
    of the graph without them.
    """
    data = apply_flips(victim.dataset, flips)
    inputs, label = victim.inputs(data), victim.classes[target]
    linked = np.zeros(data.num_nodes, bool)
    linked[data.dst[data.src == target]] = True
    new = np.flatnonzero(~linked & (np.arange(data.num_nodes) != target))
    star = np.stack([np.full_like(new, target), new])
    src, dst = np.concatenate([[data.src, data.dst], star, star[::-1]], axis=1, dtype=np.int32)
    weight = torch.cat([torch.ones(len(data.src)), torch.zeros(star.size)]).requires_grad_()
    graph = simple_graph(src, dst, data.graph_sizes, np.array([len(src)]))
    inputs = replace(inputs, graph=graph, edge_weight=weight, coefficients=None)
    for network in victim.networks:
        logits = by_class(network.predict_nodes(inputs, np.array([target])))[0]
        loss = logits[np.arange(len(logits)) != label].max() - logits[label]
        if not loss.requires_grad:
            raise ValueError(f"{victim.name} has no gradient by edge weights: use another method.")
        (loss / len(victim.networks)).backward()
    assert weight.grad is not None
    own = np.flatnonzero((src == target) | (dst == target))
    slopes = np.bincount(src[own] + dst[own] - target, weight.grad.numpy()[own], data.num_nodes)
    return slopes, linked, np.bincount(data.src, minlength=data.num_nodes)
