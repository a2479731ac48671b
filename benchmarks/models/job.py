"""What the training contests share: gnnx's own loop, the peers' loop, and stand-in data."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from benchmarks.models.contest import Step, has_data
from gnnx import ops
from gnnx.data import Dataset, Features, load_dataset, undirected
from gnnx.train.config import Config
from gnnx.train.loop import _Trainer
from gnnx.train.resolve import resolve
from gnnx.train.tasks import make_task


class Job:
    """A recipe on a data set. Every side shuffles the same data into batches, under fused Adam."""

    def __init__(self, recipe: str | None, data: Dataset | str, **settings: Any) -> None:
        self.config: Config
        self.config, self.data = resolve(recipe, settings | {"dataset": data})

    @cached_property
    def task(self) -> Any:
        return make_task(self.data, self.config, False)

    def gnnx(self) -> Step:
        """An epoch of the loop that `train` runs."""
        trainer = _Trainer(self.task, 0, None)

        def run() -> None:
            with ops.precision(self.config.precision):
                trainer.train_epoch(lambda *progress: None)

        return run

    def trained(self, model: nn.Module, losses: Callable[[], Iterable[Tensor]]) -> Step:
        """A peer's pass over `losses`."""
        rate, decay = self.config.lr, self.config.weight_decay
        optimizer = torch.optim.Adam(model.parameters(), rate, weight_decay=decay, fused=True)

        def run() -> None:
            for loss in losses():
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

        return run


def cora_or_alike() -> Dataset:
    """Cora if it is stored, and otherwise a random graph with its sizes."""
    if has_data("planetoid/ind.cora.graph"):
        return load_dataset("cora")
    rng, nodes = np.random.default_rng(0), 2708
    src, dst, _ = undirected(rng.integers(nodes, size=5278), rng.integers(nodes, size=5278), nodes)
    words = Features(sparse.csr_array(rng.random((nodes, 1433)) < 0.0127, dtype=np.float32))
    labels = rng.integers(0, 7, (nodes, 1)).astype(np.float32)
    split = {"train": np.arange(140), "valid": np.arange(140, 640), "test": np.arange(640, 1640)}
    sizes = np.array([nodes])
    return Dataset("generated", "node", "acc", src, dst, sizes, words, labels=labels, split=split)


def with_values(matrix: Tensor, values: Tensor) -> Tensor:
    """A CSR tensor with the entries of `matrix`, and other values."""
    rows, columns = matrix.crow_indices(), matrix.col_indices()
    return torch.sparse_csr_tensor(rows, columns, values, matrix.shape, check_invariants=False)
