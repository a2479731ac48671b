"""The gradient attack on the victim itself, for which no surrogate stands in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from gnnx.progress import Report
from gnnx.robust.attack.flips import Attack, Flip, budget_for, flip_edges, neighbours
from gnnx.robust.attack.local import Case, Part, surroundings, whole
from gnnx.robust.attack.nodes import lead
from gnnx.robust.attack.victim import Victim, by_class
from gnnx.structure import simple_graph
from gnnx_kernels.checks import node_array, whole_number

SHORTLIST = 8
_CANDIDATES_A_PASS = 1 << 17


def adaptive_attacks(
    victim: Victim,
    targets: Sequence[int] | np.ndarray,
    budget: int | None = None,
    *,
    shortlist: int = SHORTLIST,
    report: Report | None = None,
) -> list[Attack]:
    """Flip each target's own edges, as the victim's gradient by their weights suggests.

    A gradient at weight 0 or 1 is only a guess at a whole flip. So each step tries the `shortlist`
    steepest flips on the victim, and keeps the one that hurts most. No flip isolates a node or
    undoes another. The loss is the mean over the victim's networks. Each target is attacked from
    the clean graph, but they share their passes through the victim.
    """
    nodes = node_array(targets, victim.dataset.num_nodes, "targets").tolist()
    shortlist = whole_number(shortlist, "shortlist", 1)
    if unknown := [node for node in nodes if victim.classes[node] < 0]:
        raise ValueError(f"Node {unknown[0]} has no class to be turned from: choose another.")
    budgets = {node: budget_for(victim.graph, node, budget) for node in nodes}
    flips: dict[int, list[Flip]] = {node: [] for node in nodes}
    active = [node for node in flips if budgets[node]]
    while active:
        cases = [(node, flips[node]) for node in active]
        tries = [
            (node, [*made, flip])
            for (node, made), slopes in zip(cases, edge_slopes(victim, cases), strict=True)
            for flip in _steepest(victim, node, made, slopes, shortlist)
        ]
        best: dict[int, Flip] = {}
        for (node, tried), loss in zip(tries, _losses(victim, tries), strict=True):
            if node not in best or loss > best[node].score:
                best[node] = tried[-1]._replace(score=loss)
        for node, flip in best.items():
            flips[node].append(flip)
        active = [node for node in best if len(flips[node]) < budgets[node]]
        if report:
            report(sum(map(len, flips.values())) / sum(budgets.values()))
    clean = _losses(victim, [(node, ()) for node in nodes])
    return [
        Attack(node, budgets[node], (node,), score, tuple(flips[node]))
        for node, score in zip(nodes, clean, strict=True)
    ]


def edge_slopes(victim: Victim, cases: Sequence[Case]) -> Iterator[np.ndarray]:
    """For each case, the slope of the loss in the weight of each edge (target, node).

    The missing edges are put in at weight 0. Encodings are those of the graph without them.
    """
    data, hops = victim.dataset, victim.hops
    if hops is None:
        for case in cases:
            part = whole(data, case)
            yield from _slopes(victim, part, part.nodes[None], [case])
        return
    # A node over `hops` away sends the target what it would on the clean graph, so all targets can
    # share one copy of that. A nearer one is taken from the target's own surroundings, which must
    # then hold all that this node hears. Removed edges stay in them, at weight 0.
    step = max(1, _CANDIDATES_A_PASS // data.num_nodes)
    for start in range(0, len(cases), step):
        waiting = list(cases[start : start + step])
        grown = [(target, [flip for flip in flips if flip.added]) for target, flips in waiting]
        for part in surroundings(data, victim.graph, grown, max(1, 2 * hops - 1), with_clean=True):
            count, size = len(part.targets), len(part.nodes)
            partners = np.tile(np.arange(size - data.num_nodes, size), (count, 1))
            near = np.flatnonzero(part.hop <= max(1, hops))
            partners[part.targets.searchsorted(near, "right") - 1, part.nodes[near]] = near
            yield from _slopes(victim, part, partners, waiting[:count])
            del waiting[:count]


@torch.enable_grad()
def _slopes(victim: Victim, part: Part, partners: np.ndarray, cases: Sequence[Case]) -> np.ndarray:
    """``partners[i, v]`` is the node of `part` that stands for v in case i."""
    data, targets = part.dataset, part.targets
    linked = np.zeros(partners.shape, bool)
    for row, (target, flips) in zip(linked, cases, strict=True):
        row[neighbours(flip_edges(victim.graph, flips), target)] = True
    candidate = partners != targets[:, None]
    ends = np.broadcast_to(targets[:, None], partners.shape)[candidate], partners[candidate]
    kept = ~(np.isin(data.src, targets) | np.isin(data.dst, targets))
    src = np.concatenate([data.src[kept], *ends], dtype=np.int32)
    dst = np.concatenate([data.dst[kept], *ends[::-1]], dtype=np.int32)
    weight = torch.from_numpy(linked[candidate]).float().requires_grad_()
    graph = simple_graph(src, dst, data.graph_sizes, np.array([len(src)]))
    inputs = replace(victim.inputs(part), graph=graph, coefficients=None)
    labels = torch.from_numpy(victim.classes[part.nodes[targets], None])
    for network in victim.networks:
        weighted = replace(inputs, edge_weight=torch.cat([torch.ones(kept.sum()), weight, weight]))
        logits = by_class(network.predict_nodes(weighted, targets))
        losses = logits.scatter(1, labels, -np.inf).amax(1, True) - logits.gather(1, labels)
        if not losses.requires_grad:
            raise ValueError(f"{victim.name} has no gradient by edge weights: use another method.")
        losses.sum().backward()
    assert weight.grad is not None
    slopes = np.zeros(partners.shape, np.float32)
    slopes[candidate] = weight.grad.numpy() / len(victim.networks)
    return slopes


def _steepest(
    victim: Victim, target: int, flips: Sequence[Flip], slopes: np.ndarray, count: int
) -> list[Flip]:
    graph = flip_edges(victim.graph, flips)
    around, degrees = neighbours(graph, target), graph.degrees()
    gains = slopes.copy()
    gains[around] = np.where(np.minimum(degrees[around], len(around)) > 1, -slopes[around], -np.inf)
    gains[[target, *(flip.other for flip in flips)]] = -np.inf
    steep = np.flatnonzero(gains >= np.partition(gains, -min(count, len(gains)))[-count:].min())
    best = steep[np.argsort(-gains[steep], kind="stable")[:count]]
    return [Flip("edge", target, v, v not in around) for v in best[gains[best] > -np.inf].tolist()]


def _losses(victim: Victim, cases: Sequence[Case]) -> list[float]:
    if not cases:
        return []
    labels = victim.classes[[target for target, _ in cases]]
    return (-lead(victim.evade(cases), labels)).mean(axis=0).tolist()
