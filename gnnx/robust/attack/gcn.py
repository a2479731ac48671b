"""The two small GCNs of Nettack's experiment: the linear surrogate, and the default victim.

Poisoning trains thousands of them, so they do without autograd. The 16 hidden units are one
vector register, and each sparse product is a multiply-add an entry.
"""

from math import sqrt
from typing import Any

import numpy as np
from numpy import ndarray as Array
from scipy import sparse

from gnnx.data import Dataset
from gnnx.robust.attack.flips import graph_of
from gnnx.robust.attack.nodes import classes_of, feature_matrix, labelled
from gnnx.robust.attack.surrogate import Surrogate
from gnnx_kernels.runtime.compiler import kernel
from gnnx_kernels.runtime.simd import LANES, load, splat, store

WIDTH = LANES
_EPOCHS, _PATIENCE = 200, 30
_RATE, _DECAY = 0.01, 5e-4


def fit_surrogate(dataset: Dataset, seed: int = 0) -> Surrogate:
    """Train the linear surrogate on a node set. It reads no test label."""
    first, _, second, _ = Trainer(dataset, linear=True).fit(seed)
    weight = first.astype(np.float64) @ second
    surrogate = Surrogate(graph_of(dataset), feature_matrix(dataset), weight)
    if dataset.node_features is None or dataset.node_features.categories:
        surrogate.is_binary = False  # its columns stand for nodes or categories, and are no bits
    return surrogate


class Trainer:
    """Fits ``logits = S dropout(relu(S X W1 + b1)) W2 + b2`` to one graph, for any seed.

    Half of the hidden units drop, and the first layer has weight decay. With `linear` there is no
    ReLU, dropout, decay or bias. Weights are lists ``[W1, b1, W2, b2]``.
    """

    def __init__(self, dataset: Dataset, linear: bool = False) -> None:
        self.linear = linear
        self.epochs_run = 0
        self.classes = max(2, int(classes_of(dataset).max()) + 1)
        train, self.train_labels = labelled(dataset, "train")
        valid, self.valid_labels = labelled(dataset, "valid")
        loops = np.arange(dataset.num_nodes, dtype=np.int32)
        src, dst = np.append(dataset.src, loops), np.append(dataset.dst, loops)
        scale = np.bincount(src).astype(np.float32) ** -0.5
        smooth = sparse.csr_array((scale[src] * scale[dst], (src, dst)))

        # Only the nodes within one hop of a label have a hidden state that counts, and only those
        # within two their features. Those of the training labels come first.
        taught = np.unique(smooth[train].indices)
        hidden = np.append(taught, np.setdiff1d(smooth[valid].indices, taught))
        read, read_by_taught = np.unique(smooth[hidden].indices), np.unique(smooth[taught].indices)
        features = feature_matrix(dataset)
        self.columns, self.taught = features.shape[1], len(taught)
        self.embed = _Product(features[read])
        self.embed_back = _Product(features[read_by_taught].T)
        self.first = _Product(smooth[hidden][:, read])
        self.first_back = _Product(smooth[read_by_taught][:, taught])
        self.second = _Product(smooth[train][:, taught])
        self.second_back = _Product(smooth[taught][:, train])
        self.second_valid = _Product(smooth[valid][:, hidden])

    def fit(self, seed: int) -> list[Array]:
        """Run Adam from a Glorot start, and return the weights of the best validation F1."""
        rng = np.random.default_rng([seed, self.linear])  # a surrogate shares no victim's start
        weights = [*_glorot(self.columns, WIDTH, rng), *_glorot(WIDTH, self.classes, rng)]
        moments = [np.zeros((2, weight.size), np.float32) for weight in weights]
        decays = [0.0 if self.linear else _DECAY] * 2 + [0.0] * 2
        hidden = self.hidden(weights)
        best, best_epoch, best_weights = -1.0, 0, weights
        for epoch in range(1, _EPOCHS + 1):
            self.epochs_run += 1
            gradients = self.gradients(weights, hidden, self.dropout_mask(rng))
            for index in (0, 2) if self.linear else range(4):
                flat = weights[index].reshape(-1), gradients[index].reshape(-1)
                _adam_step(*flat, *moments[index], decays[index], epoch)
            hidden = self.hidden(weights)
            logits = self.second_valid(hidden) @ weights[2] + weights[3]
            if not np.isfinite(logits).all():
                raise ValueError("The features are not finite, or too large: rescale them.")
            score = _f1_scores(self.valid_labels, logits.argmax(axis=1), self.classes)
            if score > best:
                best, best_epoch, best_weights = score, epoch, [each.copy() for each in weights]
            elif epoch - best_epoch >= _PATIENCE:
                break
        return best_weights

    def hidden(self, weights: list[Array]) -> Array:
        hidden = self.first(self.embed(weights[0]))
        return hidden if self.linear else np.maximum(hidden + weights[1], np.float32(0))

    def dropout_mask(self, rng: np.random.Generator) -> Array | None:
        """0 or 2 for each hidden unit that a training label hears."""
        if self.linear:
            return None
        bits = np.unpackbits(rng.integers(0, 256, (self.taught, WIDTH // 8), np.uint8), axis=1)
        return bits * np.float32(2)

    def gradients(self, weights: list[Array], hidden: Array, mask: Array | None) -> list[Array]:
        """Those of the mean cross-entropy of the training nodes."""
        hidden = hidden[: self.taught]
        passed = np.float32(1) if mask is None else mask * (hidden > 0)
        heard = self.second(hidden * passed)
        # Classes are rows here, as NumPy is slow to reduce short ones.
        logits = weights[2].T @ heard.T + weights[3][:, None]
        error = np.exp(logits - logits.max(axis=0))
        error /= error.sum(axis=0)
        error[self.train_labels, np.arange(len(heard))] -= 1
        error /= len(heard)
        back = self.second_back(error.T @ weights[2].T) * passed
        first = self.embed_back(self.first_back(back))
        return [first, np.einsum("ij->j", back), heard.T @ error.T, error.sum(axis=1)]


class _Product:
    """Multiplies rows of `WIDTH` float32 by a sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        rows = sparse.csr_array(matrix)
        self.arrays = rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data

    def __call__(self, x: Array) -> Array:
        out = np.empty((len(self.arrays[0]) - 1, WIDTH), np.float32)
        _multiply(*self.arrays, x, out)
        return out


@kernel
def _multiply(indptr: Array, indices: Array, values: Array, x: Array, out: Array) -> None:
    for row in range(len(out)):
        total = splat(np.float32(0))
        for p in range(indptr[row], indptr[row + 1]):
            total += splat(values[p]) * load(x, np.int64(indices[p]) * WIDTH)
        store(out, row * WIDTH, total)


@kernel
def _adam_step(
    weight: Array, gradient: Array, mean: Array, square: Array, decay: float, step: int
) -> None:
    single = np.float32
    rate, correction = single(_RATE / (1 - 0.9**step)), single(1 / sqrt(1 - 0.999**step))
    for i in range(len(weight)):
        value = gradient[i] + single(decay) * weight[i]
        mean[i] += single(0.1) * (value - mean[i])
        square[i] += single(0.001) * (value * value - square[i])
        weight[i] -= rate * mean[i] / (np.sqrt(square[i]) * correction + single(1e-8))


def _glorot(rows: int, columns: int, rng: np.random.Generator) -> tuple[Array, Array]:
    bound = sqrt(6 / (rows + columns))
    weight = rng.uniform(-bound, bound, (rows, columns)).astype(np.float32)
    return weight, np.zeros(columns, np.float32)


def _f1_scores(labels: Array, predicted: Array, classes: int) -> float:
    """Micro-F1 plus macro-F1."""
    hits = np.bincount(labels[labels == predicted], minlength=classes)
    sizes = np.bincount(labels, minlength=classes) + np.bincount(predicted, minlength=classes)
    return hits.sum() / len(labels) + (2 * hits[sizes > 0] / sizes[sizes > 0]).mean()
