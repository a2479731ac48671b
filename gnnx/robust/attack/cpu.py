"""Nettack's compiled loops: the loss after each edge flip, and the best flip that is allowed.

In the names of docs/attacks.md, `degree` is d (with the loop), `own` is C, `heard` is P, `near` is
q, `reach` is r and `total` is U. Row i of `linked` and `scores` belongs to ``attackers[i]``.
"""

from math import log

import numpy as np
from numpy import ndarray as Array

from gnnx_kernels.runtime import jit
from gnnx_kernels.runtime.compiler import i64, inline, kernel, u64
from gnnx_kernels.runtime.threads import claim, pending

_MIN_DEGREE = 2  # the power law is fitted from this degree up
_LOWEST = -1e300  # fastmath, which vectorises the maximum, does not allow an infinity


@kernel
def spread_from(
    indptr: Array, indices: Array, degree: Array, target: int, near: Array, reach: Array
) -> None:
    """Fill in `near` and `reach`, which start as zeros."""
    for p in range(indptr[target], indptr[target + 1] + 1):
        node = indices[p] if p < indptr[target + 1] else target
        near[node] = share = 1 / degree[node]
        reach[node] += share
        for other in indices[indptr[node] : indptr[node + 1]]:
            reach[other] += share


@jit(_nrt=False, fastmath=True, error_model="numpy")
def score_edges(
    work: Array,
    state: tuple[Array, Array, Array, Array, Array, Array],
    scales: Array,
    target: int,
    label: int,
    attackers: Array,
    linked: Array,
    scores: Array,
) -> None:
    """The target's new logits are a sum of five known rows, so each flip costs O(classes).

    ``scales[d - 1]`` is 1 / sqrt(d).
    """
    degree, own, heard, near, reach, total = state
    while pending(work):
        for b in claim(work):
            for i in range(len(attackers)):
                a, edge = u64(attackers[i]), i64(linked[i, b])
                sign, a_is_target, b_is_target = 1 - 2 * edge, a == u64(target), b == u64(target)
                near_a, gain_a, scale_a, shift_a = _end(
                    scales, degree[a], near[a], sign, b_is_target
                )
                near_b, gain_b, scale_b, shift_b = _end(
                    scales, degree[b], near[b], sign, a_is_target
                )
                own_a = shift_a * (reach[a] + gain_a + edge * gain_b) + sign * near_b * scale_a
                own_b = shift_b * (reach[b] + gain_b + edge * gain_a) + sign * near_a * scale_b
                right = wrong = _LOWEST
                for c in range(len(total)):
                    logit = total[c] + gain_a * heard[a, c] + own_a * own[a, c]
                    logit += gain_b * heard[b, c] + own_b * own[b, c]
                    right = max(right, logit if c == label else _LOWEST)
                    wrong = max(wrong, _LOWEST if c == label else logit)
                change = sign * (a_is_target or b_is_target)
                scores[i, b] = (wrong - right) * scales[u64(degree[target] + change - 1)]


@inline
def _end(
    scales: Array, degree: int, near: float, sign: int, meets_target: bool
) -> tuple[float, ...]:
    """For one end of a flipped edge: its new q and 1 / sqrt(d), each with its change."""
    scale = scales[u64(degree + sign - 1)]
    new_near = ((near > 0) + sign * meets_target) * scale * scale
    return new_near, new_near - near, scale, scale - scales[u64(degree - 1)]


@kernel
def best_allowed(
    scores: Array,
    attackers: Array,
    linked: Array,
    degree: Array,
    clean_tail: tuple[float, float],
    tail: tuple[float, float],
    threshold: float,
) -> tuple[int, int]:
    """Where the first best score is whose flip isolates no node and passes the degree test.

    Only a flip that beats the best so far is tested. Gives (-1, -1) if none is allowed.
    """
    best, place = -np.inf, (-1, -1)
    for i in range(len(attackers)):
        for b in range(len(degree)):
            if scores[i, b] <= best:
                continue
            sign = -1 if linked[i, b] else 1
            ends = degree[attackers[i]] - 1, degree[b] - 1
            ratio = degree_ratio(clean_tail, moved(tail, ends, sign))
            if min(ends) + sign > 0 and ratio < threshold:
                best, place = scores[i, b], (i, b)
    return place


def tail_of(degrees: Array) -> tuple[float, float]:
    """All that the degree test needs: how many degrees it fits, and the sum of their logarithms."""
    fitted = degrees[degrees >= _MIN_DEGREE]
    return float(len(fitted)), float(np.log(fitted).sum())


@inline
def moved(tail: tuple[float, float], ends: tuple[int, int], sign: int) -> tuple[float, float]:
    """`tail` after the two degrees in `ends` have each moved by `sign`."""
    count, logs = tail
    for degree in ends:
        if degree >= _MIN_DEGREE:
            count, logs = count - 1, logs - log(degree)
        if degree + sign >= _MIN_DEGREE:
            count, logs = count + 1, logs + log(degree + sign)
    return count, logs


@inline
def degree_ratio(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The likelihood ratio of a power law for each list of degrees, against one for both."""
    pooled = _likelihood(first[0] + second[0], first[1] + second[1])
    return 2 * (_likelihood(*first) + _likelihood(*second) - pooled)


@inline
def _likelihood(count: float, logs: float) -> float:
    # Not the textbook likelihood of a power law, but the one that the threshold was set for.
    if count == 0:
        return 0.0
    alpha = 1 + count / (logs - count * log(_MIN_DEGREE - 0.5))
    return count * log(alpha) + count * alpha * log(_MIN_DEGREE) - (alpha + 1) * logs
