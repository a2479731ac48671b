"""Training steps on small graphs as CUDA graphs: one launch a step, and one wait an epoch."""

import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from gnnx import nn, ops, world
from gnnx.models import BaseNetwork, Network
from gnnx.ops.padding import masking
from gnnx.structure import tensor_on
from gnnx.train.resident import Shape
from gnnx.train.tasks import GraphTask, Task
from gnnx.train.update import Rates, Updater

# These read their graph only through ops that leave padding out. A subclass might not.
_PADDED_LAYERS = (
    *(nn.GINLayer, nn.GCNLayer, nn.SAGELayer, nn.GATLayer, nn.GatedGCNLayer),
    *(nn.GraphSNNLayer, nn.GraphSNNGCNLayer, nn.GraphSNNSAGELayer, nn.GraphSNNGATLayer),
)


def can_capture(task: Task, network: BaseNetwork) -> bool:
    return (
        task.config.capture
        and world.size() == 1
        and type(task) is GraphTask
        and type(network) is Network
        and type(network.stack.layers[0]) in _PADDED_LAYERS
        and task.config.aggregator != "lstm"
        and task.graphs.resident is not None
    )


class CapturedSteps:
    """The first step of each shape runs eagerly, which warms it up. The second is captured.

    A step cuts its batch, and takes the loss, the gradient and the update. Only its graph ids and
    two rates come from outside. Nothing that it allocates outlives it, so all shapes share a pool.
    """

    def __init__(self, task: Any, network: BaseNetwork, updater: Updater) -> None:
        gc.collect()  # freeing an earlier run's graphs during a capture would break it
        self.task, self.network, self.updater = task, network, updater
        data, device = task.dataset, task.device
        for features in filter(None, (data.node_features, data.edge_features)):
            if features.categories:  # a captured step cannot wait for this check
                ops.check_categories(features.values, features.categories)
        self.resident, self.labels = task.graphs.resident, tensor_on(task.labels, device)
        size = min(task.config.batch_size, len(data.split["train"]))
        self.ids = torch.zeros(size, dtype=torch.int64, device=device)
        self.rates = torch.zeros(2, dtype=torch.float32, device=device)
        self.loss = torch.zeros((), device=device)
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.warm: set[Shape] = set()
        self.graphs: dict[Shape, torch.cuda.CUDAGraph] = {}

    def epoch(
        self, rng: np.random.Generator, rates: list[Rates], report: Callable[[int], None]
    ) -> list[float]:
        """Take a step at each of `rates`, and return the losses."""
        batches, device = self.task.batches(rng), self.task.device
        table = np.zeros((len(batches), len(self.ids)), np.int64)
        for row, batch in zip(table, batches, strict=True):
            row[: len(batch)] = batch
        # Warming up and capturing must both be off the default stream.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            all_ids = tensor_on(table, device)
            all_rates = tensor_on(np.array(rates, np.float32), device)
            losses = self.loss.new_empty(len(batches))
            for step, batch in enumerate(batches):
                self.ids.copy_(all_ids[step])
                self.rates.copy_(all_rates[step])
                self._take(batch)
                losses[step].copy_(self.loss)
                report(step + 1)
            return losses.cpu().tolist()  # waits for the stream, so others may read the weights

    def _take(self, batch: np.ndarray) -> None:
        shape = self.resident.padded_shape(batch)
        if shape not in self.warm:
            self._step(batch, shape)
            if shape is not None:
                self.warm.add(shape)
            return
        if shape not in self.graphs:
            self.graphs[shape] = self._captured(batch, shape)
        self.graphs[shape].replay()

    def _captured(self, batch: np.ndarray, shape: Shape) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
                self._step(batch, shape)  # recorded, and not run
        except RuntimeError as error:
            error.add_note("This step could not be made a CUDA graph: set capture=false.")
            raise
        return graph

    def _step(self, batch: np.ndarray, shape: Shape | None) -> None:
        ids = self.ids[: len(batch)]
        if shape is None:
            outputs = self.network(self.resident.batch(batch))
        else:
            inputs = self.resident.cut(ids, shape, padded=True)
            with masking(*inputs.graph.live):
                outputs = self.network(inputs)
        loss = self.task.loss_against(self.network, outputs, self.labels.index_select(0, ids))
        self.loss.copy_(loss.detach())
        self.updater.step(loss, self.rates[0], self.rates[1])
