"""Scores, computed by OGB's `Evaluator`."""

from copy import copy
from functools import cache
from typing import Any

import numpy as np

from gnnx.data.ogb_package import ogb_module


def scorable_tasks(metric: str, labels: np.ndarray) -> np.ndarray:
    """Which columns of `labels` have a score: ranking needs both classes, the rest any label."""
    if metric in ("rocauc", "ap"):
        return (labels == 0).any(axis=0) & (labels == 1).any(axis=0)
    return ~np.isnan(labels).all(axis=0)


def score_labels(metric: str, labels: np.ndarray, outputs: np.ndarray) -> float:
    """The mean score of the scorable tasks. For "acc", `outputs` has a column for each class."""
    tasks = scorable_tasks(metric, labels)
    if not tasks.any():
        raise ValueError(f"No task has the labels that {metric} needs: use another split.")
    if metric == "acc":
        outputs = outputs.argmax(axis=1, keepdims=True)
    evaluator = _evaluator("graph", "ogbg-molhiv", eval_metric=metric, num_tasks=tasks.sum())
    return float(evaluator.eval({"y_true": labels[:, tasks], "y_pred": outputs[:, tasks]})[metric])


def check_pair_counts(metric: str, positives: int, negatives: int) -> None:
    """Refuse too few pairs, for which OGB would report a perfect Hits@K."""
    needed = _hits_rank(metric) or 1
    if not positives or negatives < needed:
        raise ValueError(
            f"{metric} needs a positive and at least {needed} negative pairs, but a part of the "
            f"split has {positives} and {negatives}: add more."
        )


def score_pairs(metric: str, positive: np.ndarray, negative: np.ndarray) -> float:
    """Score a link model from what it gave to edges and to pairs that are none.

    >>> score_pairs("hits@2", np.array([0.9, 0.5, 0.3, 0.6]), np.array([0.8, 0.5, 0.1]))
    0.5
    """
    check_pair_counts(metric, len(positive), len(negative))
    evaluator = _evaluator("link", "ogbl-ddi", eval_metric=metric, K=_hits_rank(metric))
    return float(evaluator.eval({"y_pred_pos": positive, "y_pred_neg": negative})[metric])


def _hits_rank(metric: str) -> int:
    return int(metric.removeprefix("hits@")) if metric.startswith("hits@") else 0


def _evaluator(task: str, any_name: str, **facts: Any) -> Any:
    """An `Evaluator` takes only these facts from its name, so setting them suits any data set."""
    evaluator = copy(_named_evaluator(task, any_name))
    vars(evaluator).update(facts)
    return evaluator


@cache
def _named_evaluator(task: str, name: str) -> Any:
    return ogb_module(f"{task}proppred/evaluate.py").Evaluator(name)
