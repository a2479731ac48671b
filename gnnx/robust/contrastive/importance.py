"""GCA's drop rates (Zhu et al., 2021, arXiv:2010.14945): what matters less is dropped more."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

MAX_DROP_RATE = 0.7
_DAMPING = 0.85
_PAGERANK_ROUNDS = 200  # each shrinks the error by the damping, which leaves 1e-14
_ROUNDING = 1e-12
# Outside the leading component the eigenvector is 0, which has no logarithm.
_EDGE_FLOOR = {"eigenvector": 1e-8}


def degree(adjacency: sparse.csr_array) -> np.ndarray:
    return np.diff(adjacency.indptr).astype(np.float64)


def pagerank(adjacency: sparse.csr_array) -> np.ndarray:
    """PageRank with teleports. A walk on an isolated node teleports too."""
    shares = _DAMPING / np.maximum(degree(adjacency), 1)
    rank = np.full(len(shares), 1 / len(shares))
    for _ in range(_PAGERANK_ROUNDS):
        rank = adjacency @ (rank * shares)
        rank += (1 - rank.sum()) / len(rank)
    return rank


def eigenvector(adjacency: sparse.csr_array) -> np.ndarray:
    """The leading eigenvector, of unit length and with no negative entry."""
    start = np.full(adjacency.shape[0], adjacency.shape[0] ** -0.5)
    if not np.ptp(degree(adjacency)):  # the answer already, from which ARPACK would start at random
        return start
    vector = np.abs(eigsh(adjacency.astype(np.float64), 1, which="LA", v0=start)[1][:, 0])
    return np.where(vector > _ROUNDING, vector, 0)


CENTRALITIES: dict[str, Callable[[sparse.csr_array], np.ndarray]] = {
    "degree": degree,
    "pagerank": pagerank,
    "eigenvector": eigenvector,
}


def edge_importance(
    name: str, centrality: np.ndarray, src: np.ndarray, dst: np.ndarray, both_ends: bool
) -> np.ndarray:
    """The centrality of each edge's destination, or the mean of that of its ends."""
    importance = (centrality[src] + centrality[dst]) / 2 if both_ends else centrality[dst]
    return importance + _EDGE_FLOOR.get(name, 0)


def column_importance(centrality: np.ndarray, features: Any) -> np.ndarray:
    """The centrality of the nodes that have each feature. Dense ones count by their size."""
    return (features != 0 if sparse.issparse(features) else np.abs(features)).T @ centrality


def drop_rates(importance: np.ndarray, rate: float) -> np.ndarray:
    """``rate * (max s - s) / (max s - mean s)`` with s = log(importance), and at most 0.7.

    What has no importance gets 0.7, and counts in neither max nor mean. Equal importances all get
    `rate`, and a rate of 0 drops nothing.

    >>> drop_rates(np.array([7.0, 4.0, 1.0, 0.0]), 0.3).round(3).tolist()
    [0.0, 0.201, 0.699, 0.7]
    """
    positive = importance > 0
    if not rate or not positive.any():
        return np.full(len(importance), float(rate))
    logs = np.log(importance[positive])
    gaps = logs.max() - logs
    rates = np.full(len(importance), MAX_DROP_RATE)
    if gaps.max() < _ROUNDING:
        rates[positive] = rate
    else:
        rates[positive] = np.minimum(rate * gaps / gaps.mean(), MAX_DROP_RATE)
    return rates
