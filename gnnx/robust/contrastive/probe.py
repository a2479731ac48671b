"""Fitting the linear probe on training nodes, with its penalty chosen on validation nodes."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from torch import Tensor
from torch.nn import functional

from gnnx import ops
from gnnx.data import Dataset
from gnnx.robust.contrastive.network import Probe

_STRENGTHS = 2.0 ** np.arange(-10, 10)
_NEVER = -1e4  # the logit of a class that no training node has


def fit_probe(
    probe: Probe, embeddings: Tensor, dataset: Dataset, loss: Callable[[Tensor, np.ndarray], Tensor]
) -> None:
    """Set `probe` to the fit with the lowest ``loss(outputs, nodes)`` on the validation nodes.

    Their accuracy would be a noisier guide: on a few hundred nodes it moves in coarse steps.
    """
    assert dataset.labels is not None
    train, valid = dataset.split["train"], dataset.split["valid"]
    x = functional.normalize(embeddings)
    paths = [
        _path(ops.take(x, train).cpu().numpy(), column, dataset.metric, len(probe.bias))
        for column in dataset.labels[train].T
    ]
    fits = [torch.from_numpy(np.vstack(rows)).to(x) for rows in zip(*paths, strict=True)]
    held_out = ops.take(x, valid)
    losses = [loss(functional.linear(held_out, fit[:, :-1], fit[:, -1]), valid) for fit in fits]
    best = int(torch.stack(losses).argmin())
    probe.weight.copy_(fits[best][:, :-1])
    probe.bias.copy_(fits[best][:, -1])
    probe.strength.fill_(_STRENGTHS[best])


def _path(x: np.ndarray, labels: np.ndarray, metric: str, classes: int) -> Iterator[np.ndarray]:
    """For one column of labels and each strength: a row of weights, then the bias, an output."""
    known = ~np.isnan(labels)
    x, labels = x[known].astype(np.float64), labels[known]
    seen = np.unique(labels).astype(np.int64)
    logistic = LogisticRegression(max_iter=2000, warm_start=True)
    for strength in _STRENGTHS:
        rows = np.zeros((classes if metric == "acc" else 1, x.shape[1] + 1))
        if metric == "acc":
            rows[np.setdiff1d(np.arange(classes), seen), -1] = _NEVER
        if metric == "rmse" and len(labels):
            ridge = Ridge(alpha=1 / strength).fit(x, labels)
            rows[0] = np.append(ridge.coef_, ridge.intercept_)
        elif len(seen) > 1:
            # Weighing every node by C is the same as setting C, which scikit-learn 1.10 deprecates.
            logistic.fit(x, labels, sample_weight=np.full(len(labels), strength))
            # Of two classes, scikit-learn fits the second alone.
            fitted = seen[-len(logistic.coef_) :] if metric == "acc" else [0]
            rows[fitted] = np.column_stack([logistic.coef_, logistic.intercept_])
        yield rows
