"""Training steps on small graphs as CUDA graphs: one launch a step, and one wait an epoch."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnnx import nn, world
from gnnx.models import BaseNetwork, Network
from gnnx.structure import tensor_on
from gnnx.train.padded import PaddedBatches, Shape
from gnnx.train.tasks import GraphTask, Task

Update = Callable[[Tensor, Any, Any], None]

# These read their graph only through ops that leave padding out. A subclass might not.
_PADDED_LAYERS = (
    *(nn.GINLayer, nn.GCNLayer, nn.SAGELayer, nn.GATLayer, nn.GatedGCNLayer),
    *(nn.GraphSNNLayer, nn.GraphSNNGCNLayer, nn.GraphSNNSAGELayer, nn.GraphSNNGATLayer),
)


def captured_steps(task: Task, network: BaseNetwork) -> "CapturedSteps | None":
    """The steps of `network` as CUDA graphs, unless they must run eagerly."""
    features = task.dataset.node_features
    if (
        task.config.capture
        and task.device.type != "cpu"
        and world.size() == 1
        and type(task) is GraphTask
        and type(network) is Network
        and type(network.stack.layers[0]) in _PADDED_LAYERS
        and task.config.aggregator != "lstm"
        and not (features and sparse.issparse(features.values))
    ):
        return CapturedSteps(task, network)
    return None


class CapturedSteps:
    """The first step of each shape runs eagerly, which warms it up. The second is captured.

    A step cuts its batch, and takes the loss, the gradient and the update. Only its graph ids and
    two rates come from outside. Nothing that it allocates outlives it, so all shapes share a pool.
    """

    def __init__(self, task: GraphTask, network: BaseNetwork) -> None:
        gc.collect()  # freeing an earlier run's graphs during a capture would break it
        self.task, self.network, device = task, network, task.device
        self.batches = PaddedBatches(task.graphs)
        self.labels = tensor_on(task.labels, device)
        size = min(task.config.batch_size, len(task.dataset.split["train"]))
        self.ids = torch.zeros(size, dtype=torch.int64, device=device)
        self.rates = torch.zeros(2, dtype=torch.float32, device=device)
        self.loss = torch.zeros((), device=device)
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.graphs: dict[Shape, torch.cuda.CUDAGraph | None] = {}

    def epoch(
        self,
        rng: np.random.Generator,
        rates: np.ndarray,
        update: Update,
        report: Callable[[int], None],
    ) -> list[float]:
        """Call ``update(loss, *rates[step])`` for each of the task's batches. Return the losses."""
        batches = self.task.batches(rng)
        table = np.zeros((len(batches), len(self.ids)), np.int64)
        for row, batch in zip(table, batches, strict=True):
            row[: len(batch)] = batch
        # Warming up and capturing must both be off the default stream.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            device = self.task.device
            all_ids, all_rates = (
                tensor_on(table, device),
                tensor_on(rates.astype(np.float32), device),
            )
            losses = self.loss.new_empty(len(batches))
            for step, batch in enumerate(batches):
                self.ids.copy_(all_ids[step])
                self.rates.copy_(all_rates[step])
                self._take(batch, update)
                losses[step].copy_(self.loss)
                report(step + 1)
            return losses.cpu().tolist()  # waits for the stream, so others may read the weights

    def _take(self, batch: np.ndarray, update: Update) -> None:
        shape = self.batches.shape_of(batch)
        step = partial(self._step, batch, shape, update)
        if shape is None or shape not in self.graphs:
            step()
            if shape is not None:
                self.graphs[shape] = None
            return
        if (graph := self.graphs[shape]) is None:
            graph = self.graphs[shape] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
                step()  # recorded, and not run
        graph.replay()

    def _step(self, batch: np.ndarray, shape: Shape | None, update: Update) -> None:
        ids = self.ids[: len(batch)]
        if shape is None:
            outputs = self.network(self.task.graphs.batch(batch))
        else:
            inputs = self.batches.batch(ids, shape)
            with inputs.graph.masking():
                outputs = self.network(inputs)
        loss = self.task.loss_against(self.network, outputs, self.labels.index_select(0, ids))
        self.loss.copy_(loss.detach())
        update(loss, self.rates[0], self.rates[1])
