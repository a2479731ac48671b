"""A graph kernel under a support vector machine, in place of a network and the training loop."""

import time
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.svm import SVC, SVR

from gnnx.data import metrics
from gnnx.scores import best_index
from gnnx.train.batches import EncodedGraphs
from gnnx.train.graph_kernels import Gram, gram_matrices
from gnnx.train.loop import Fit
from gnnx.train.tasks import Task

C_VALUES = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)

# The folds and seeds of a run share their graphs, and so their matrices.
_grams: WeakKeyDictionary[EncodedGraphs, list[Gram]] = WeakKeyDictionary()


def fit_svm(task: Task, seed: int) -> Fit:
    """Choose C and the kernel's own settings on validation data, then score test data once.

    Nothing here is random, so `seed` only names the result.
    """
    started = time.perf_counter()
    config, data = task.config, task.dataset
    if task.graphs not in _grams:
        assert config.entry.kernel is not None
        _grams[task.graphs] = gram_matrices(
            config.entry.kernel, data, task.graphs.encodings, config.data_seed
        )

    def score(gram: np.ndarray, c: float, part: str) -> float:
        assert data.labels is not None
        train, ids = data.split["train"], data.split[part]
        outputs = _predict(data.metric, gram, c, train, data.labels[train], ids)
        return metrics.score_labels(data.metric, data.labels[ids], outputs)

    trials = [(own, gram, c) for own, gram in _grams[task.graphs] for c in C_VALUES]
    scores = [score(gram, c, "valid") for _, gram, c in trials]
    best = best_index(data.metric, scores)  # a tie goes to the simpler model, which comes first
    own, gram, c = trials[best]
    return Fit(
        seed=seed,
        network=None,
        best_epoch=0,
        valid=scores[best],
        test=score(gram, c, "test"),
        seconds_per_epoch=time.perf_counter() - started,
        history=[],
        chosen={"C": c, **own},
    )


def _predict(
    metric: str, gram: np.ndarray, c: float, train: np.ndarray, labels: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """Outputs for `ids` as a network gives them, from one machine for each column of `labels`."""
    columns = []
    for column in labels.T:
        known = ~np.isnan(column)
        rows, targets = train[known], column[known]
        within, across = gram[np.ix_(rows, rows)], gram[np.ix_(ids, rows)]
        if len(np.unique(targets)) < 2:
            columns.append(np.full(len(ids), targets[0] if len(targets) else 0))
        elif metric == "rmse":
            mean, std = targets.mean(), targets.std()
            machine = SVR(kernel="precomputed", C=c).fit(within, (targets - mean) / std)
            columns.append(mean + std * machine.predict(across))
        else:
            machine = SVC(kernel="precomputed", C=c).fit(within, targets)
            answer = machine.predict if metric == "acc" else machine.decision_function
            columns.append(answer(across))
    outputs = np.stack(columns, axis=1)
    return outputs == np.arange(outputs.max() + 1) if metric == "acc" else outputs
