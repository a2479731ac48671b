"""The surrogate's logits for one target, kept up to date as flips are made."""

import numpy as np

from gnnx.robust.attack import cpu
from gnnx.robust.attack.flips import Attack, Flip, flip_edges, neighbours
from gnnx.robust.attack.surrogate import Surrogate
from gnnx_kernels.checks import whole_number
from gnnx_kernels.runtime.threads import run


class AttackState:
    """The graph and features after the flips so far, and the loss after any next one."""

    def __init__(self, surrogate: Surrogate, target: int, label: int) -> None:
        self.surrogate = surrogate
        self.graph = surrogate.graph
        self.target = whole_number(target, "The target", 0, self.graph.num_nodes - 1)
        self.label = whole_number(label, "The label", 0, surrogate.num_classes - 1)
        self.flips: list[Flip] = []
        self.degree = surrogate.degree.copy()
        # The two large arrays are copied when a flip first changes them.
        self.own, self.heard = surrogate.own, surrogate.heard
        self._refresh()
        self.clean_score = self.score

    def result(self, budget: int, attackers: np.ndarray) -> Attack:
        nodes = tuple(attackers.tolist())
        return Attack(self.target, budget, nodes, self.clean_score, tuple(self.flips))

    def linked(self, attackers: np.ndarray) -> np.ndarray:
        """The attackers' rows of the adjacency matrix."""
        rows = np.zeros((len(attackers), self.graph.num_nodes), bool)
        for row, attacker in zip(rows, attackers, strict=True):
            row[neighbours(self.graph, attacker)] = True
        return rows

    def edge_scores(self, attackers: np.ndarray, threads: int | None = None) -> np.ndarray:
        """The exact loss after flipping each (attacker, node). That of a loop means nothing."""
        scores = np.empty((len(attackers), self.graph.num_nodes))
        state = self.degree, self.own, self.heard, self.near, self.reach, self.total
        scales = 1 / np.sqrt(np.arange(1, self.graph.max_degree + 3))
        arguments = (
            state,
            scales,
            self.target,
            self.label,
            attackers,
            self.linked(attackers),
            scores,
        )
        cost = scores.size * (10 + len(self.total))
        run(cpu.score_edges, *arguments, items=len(self.degree), cost=cost, threads=threads)
        return scores

    def edge_gradients(self) -> np.ndarray:
        """The derivative of the loss by the weight of each edge (target, node)."""
        target, degree, near = self.target, self.degree, self.near
        own = (self.own[:, self.rival] - self.own[:, self.label]) / np.sqrt(degree)
        heard = self.heard[:, self.rival] - self.heard[:, self.label]
        # The weight adds to the degrees of both ends, and lets each end hear the other.
        by_degree = -(near * heard + self.reach * own / 2) / degree
        by_message = heard / degree + near[target] * own + near * own[target]
        by_total = by_message + by_degree + by_degree[target]
        return by_total / np.sqrt(degree[target]) - self.score / (2 * degree[target])

    def feature_scores(self, node: int, fixed_rival: bool = False) -> np.ndarray:
        """The loss after flipping each of the node's bits: exact, or against the present rival."""
        share = self.reach[node] / np.sqrt(self.degree[self.target] * self.degree[node])
        steps = np.where(self.has_bits(node), -share, share)
        logits = self.logits[:, None] + steps * np.ascontiguousarray(self.surrogate.weight.T)
        right = logits[self.label].copy()
        logits[self.label] = -np.inf
        return (logits[self.rival] if fixed_rival else logits.max(axis=0)) - right

    def has_bits(self, node: int) -> np.ndarray:
        bits = np.zeros(len(self.surrogate.weight), bool)
        bits[self.surrogate.bits(node)] = True
        for flip in self.flips:
            if flip.kind == "feature" and flip.node == node:
                bits[flip.other] = flip.added
        return bits

    def apply(self, flip: Flip) -> None:
        sign, degree = 1 if flip.added else -1, self.degree
        if self.heard is self.surrogate.heard:
            self.heard = self.heard.copy()
        if flip.kind == "feature":
            if self.own is self.surrogate.own:
                self.own = self.own.copy()
            change = sign * self.surrogate.weight[flip.other]
            self.own[flip.node] += change
            self._tell_neighbours(flip.node, change / np.sqrt(degree[flip.node]))
        else:
            for end, other in ((flip.node, flip.other), (flip.other, flip.node)):
                before, after = degree[end] ** -0.5, (degree[end] + sign) ** -0.5
                self._tell_neighbours(end, (after - before) * self.own[end])
                self.heard[other] += sign * after * self.own[end]
                degree[end] += sign
            self.graph = flip_edges(self.graph, [flip])
        self._refresh()
        self.flips.append(flip._replace(score=self.score))

    def _tell_neighbours(self, node: int, change: np.ndarray) -> None:
        self.heard[neighbours(self.graph, node)] += change
        self.heard[node] += change

    def _refresh(self) -> None:
        target = self.target
        self.near, self.reach = np.zeros((2, len(self.degree)))
        cpu.spread_from(*self.graph.arrays, self.degree, target, self.near, self.reach)
        around = neighbours(self.graph, target)
        self.total = self.near[around] @ self.heard[around] + self.near[target] * self.heard[target]
        self.logits = self.total / np.sqrt(self.degree[target])
        wrong = self.logits.copy()
        wrong[self.label] = -np.inf
        self.rival = int(wrong.argmax())
        self.score = float(wrong[self.rival] - self.logits[self.label])
