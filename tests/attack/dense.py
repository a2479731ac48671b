"""Nettack by its definition, on dense matrices. It shares no code with gnnx."""

import numpy as np


def adjacency(edges, num_nodes):
    matrix = np.zeros((num_nodes, num_nodes))
    for u, v in edges:
        matrix[u, v] = matrix[v, u] = u != v
    return matrix


def smoothing(matrix):
    looped = matrix + np.eye(len(matrix))
    degree = looped.sum(axis=1)
    return looped / np.sqrt(np.outer(degree, degree))


def logits(matrix, features, weight):
    return smoothing(matrix) @ smoothing(matrix) @ features @ weight


def loss(matrix, features, weight, target, label):
    row = logits(matrix, features, weight)[target]
    return np.delete(row, label).max() - row[label]


def flipped(matrix, features, kind, node, other):
    matrix, features = matrix.copy(), features.copy()
    if kind == "edge":
        matrix[node, other] = matrix[other, node] = 1 - matrix[node, other]
    else:
        features[node, other] = 1 - features[node, other]
    return matrix, features


def degree_ratio(before, after):
    def likelihood(degrees):
        degrees = degrees[degrees >= 2]
        m, s = len(degrees), np.log(degrees).sum()
        alpha = 1 + m / (s - m * np.log(1.5)) if m else 1
        return m * np.log(alpha) + m * alpha * np.log(2) - (alpha + 1) * s

    first, second = before.sum(axis=1), after.sum(axis=1)
    return 2 * (likelihood(first) + likelihood(second) - likelihood(np.append(first, second)))


def may_add(features, node, bit):
    links = features.T @ features > 0
    np.fill_diagonal(links, False)
    chances = {own: 1 / (links[own].sum() + 1e-8) for own in np.flatnonzero(features[node])}
    return sum(chance for own, chance in chances.items() if links[own, bit]) > (
        sum(chances.values()) / 2
    )


def allowed_flips(clean, now, target, attackers, threshold):
    """Each (kind, node, other) that is allowed in the state `now` and undoes nothing."""
    for node in attackers:
        for bit in range(clean[1].shape[1]):
            is_fresh = now[1][node, bit] == clean[1][node, bit]
            if is_fresh and (now[1][node, bit] or may_add(clean[1], node, bit)):
                yield "feature", node, bit
        for other in range(len(clean[0])):
            if other in (node, target) or now[0][node, other] != clean[0][node, other]:
                continue
            after = flipped(*now, "edge", node, other)[0]
            if after[[node, other]].any(axis=1).all() and degree_ratio(clean[0], after) < threshold:
                yield "edge", node, other
