"""Comparing, averaging and printing scores."""

import math
import statistics
from collections.abc import Sequence
from typing import Any


def merit(metric: str, score: float) -> float:
    """The score with the sign that makes higher better."""
    return -score if metric == "rmse" else score


def is_better(metric: str, score: float, other: float) -> bool:
    return merit(metric, score) > merit(metric, other)


def best_index(metric: str, scores: Sequence[float]) -> int:
    """Which score is best. A tie goes to the first."""
    return max(range(len(scores)), key=lambda index: merit(metric, scores[index]))


def spread(runs: Sequence[float]) -> dict[str, Any] | None:
    """The mean and sample deviation of some scores, or None if there was nothing to score."""
    if any(map(math.isnan, runs)):
        return None
    std = statistics.stdev(runs) if len(runs) > 1 else 0.0
    return {"mean": statistics.fmean(runs), "std": std, "runs": list(runs)}


def shown(score: dict[str, Any], digits: int = 4) -> str:
    """The mean of a `spread`, with its deviation if there were several runs."""
    mean = f"{score['mean']:.{digits}f}"
    return f"{mean} +- {score['std']:.{digits}f}" if len(score["runs"]) > 1 else mean
