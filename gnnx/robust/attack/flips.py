"""What an attack returns, and the graph and features that its flips leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

import gnnx_kernels as gk
from gnnx.data import Dataset, Features
from gnnx.data.dataset import edges_of, pair_keys
from gnnx_kernels.checks import whole_number


class Flip(NamedTuple):
    """The undirected edge (node, other), or bit `other` of the node's features, added or removed.

    `score` is the attacker's loss after this flip and all before it: the best wrong logit of the
    target minus its right one, so that above 0 the attacker's own model is fooled.
    """

    kind: Literal["edge", "feature"]
    node: int
    other: int
    added: bool
    score: float = np.nan


@dataclass(frozen=True)
class Attack:
    """The flips against one target, in the order chosen: the first b are the attack at budget b.

    `attackers` are the nodes whose edges and features it could change.
    """

    target: int
    budget: int
    attackers: tuple[int, ...]
    clean_score: float
    flips: tuple[Flip, ...]

    @property
    def note(self) -> str | None:
        """Says so if the budget could not be spent."""
        if len(self.flips) == self.budget:
            return None
        reason = "no allowed flip was left" if self.attackers else "it has no influencer"
        return f"Node {self.target} got {len(self.flips)} of its {self.budget} flips, as {reason}."


def graph_of(dataset: Dataset) -> gk.Graph:
    return gk.as_graph((dataset.src, dataset.dst), dataset.num_nodes)


def neighbours(graph: gk.Graph, node: int) -> np.ndarray:
    return graph.indices[graph.indptr[node] : graph.indptr[node + 1]]


def budget_for(graph: gk.Graph, target: int, budget: int | None) -> int:
    """The checked `budget`, or by default the target's degree + 2."""
    if budget is None:
        return len(neighbours(graph, target)) + 2
    return whole_number(budget, "The budget", 0)


def apply_flips(dataset: Dataset, flips: Sequence[Flip]) -> Dataset:
    """Return `dataset` with these flips made. It is not modified."""
    check_no_edge_features(dataset)
    size = dataset.num_nodes
    flipped = np.array([*_flipped_pairs(flips, size)], np.int64).reshape(-1, 2)
    keys = (
        pair_keys(dataset.src[::2], dataset.dst[::2], size),
        pair_keys(flipped[:, 0], flipped[:, 1], size),
    )
    src, dst = edges_of(np.setxor1d(*keys, assume_unique=True), size)
    bits = [(flip.node, flip.other) for flip in flips if flip.kind == "feature"]
    return replace(dataset, src=src, dst=dst, node_features=flip_bits(dataset.node_features, bits))


def check_no_edge_features(dataset: Dataset) -> None:
    if dataset.edge_features is not None:
        raise ValueError(
            f"The edges of {dataset.name} have features, which an added edge would lack: attack "
            "a model that was trained without them."
        )


def flip_edges(graph: gk.Graph, flips: Sequence[Flip]) -> gk.Graph:
    """Return `graph` with the edge flips among `flips` made."""
    arcs = [arc for u, v in _flipped_pairs(flips, graph.num_nodes) for arc in ((u, v), (v, u))]
    indices, growth = graph.indices, np.zeros_like(graph.indptr)
    pieces: list[np.ndarray | list[int]] = []
    start = 0
    for u, v in sorted(arcs):
        place = graph.indptr[u] + neighbours(graph, u).searchsorted(v)
        exists = bool(place < graph.indptr[u + 1] and indices[place] == v)
        pieces.append(indices[start:place])
        if not exists:
            pieces.append([v])
        start = place + exists
        growth[u + 1] += -1 if exists else 1
    indices = np.concatenate([*pieces, indices[start:]], dtype=indices.dtype)
    return gk.Graph(graph.indptr + growth.cumsum(dtype=growth.dtype), indices, trusted=True)


def _flipped_pairs(flips: Sequence[Flip], num_nodes: int) -> set[tuple[int, int]]:
    """The edges that are flipped an odd number of times, lower end first."""
    pairs: set[tuple[int, int]] = set()
    for _, u, v, *_ in (flip for flip in flips if flip.kind == "edge"):
        if not 0 <= min(u, v) < max(u, v) < num_nodes:
            raise ValueError(
                f"Cannot flip the edge ({u}, {v}): give two different nodes from 0 to "
                f"{num_nodes - 1}."
            )
        pairs ^= {(min(u, v), max(u, v))}
    return pairs


def flip_bits(features: Features | None, bits: Sequence[tuple[int, int]]) -> Features | None:
    """Return `features`, dense or sparse, with each (row, column) flipped."""
    if not bits:
        return features
    rows, columns = np.transpose(bits)
    if (
        features is None
        or features.categories
        or not np.isin(features.values[rows, columns], (0, 1)).all()
    ):
        raise ValueError("Only binary (0 or 1) features can be flipped: give edge flips alone.")
    counts = sparse.csr_array((np.ones(len(bits), int), (rows, columns)), features.values.shape)
    counts.data %= 2
    return Features(abs(features.values - counts.astype(features.values.dtype)))
