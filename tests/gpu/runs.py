"""Tiny runs, and how two of them are compared."""

from dataclasses import replace

import networkx as nx
import numpy as np
import torch
from scipy import sparse

from gnnx.data import Features, generated
from gnnx.train import loop
from gnnx.train.adam import Adam
from tests.tasks.sets import caves, packed, task_for

SMALL = {"width": 8, "layers": 2, "heads": 2, "dropout": 0, "epochs": 1, "eval_every": 1}


def molecules(count=30):
    data = generated.rings(count)
    return replace(data, labels=(np.arange(count, dtype=np.float32) % 2)[:, None])


def odd_graphs():
    """Featureless graphs, some with no node or edge, and a regression with a missing label."""
    graphs = [nx.empty_graph(0), nx.empty_graph(2), nx.star_graph(9), nx.path_graph(2)] * 3
    labels = np.arange(12, dtype=np.float32)[:, None]
    labels[3] = np.nan
    split = {"train": np.arange(8), "valid": np.arange(8, 10), "test": np.arange(10, 12)}
    return packed(graphs, "graph", "rmse", labels=labels, split=split)


def words(num_graphs=1):
    """Nodes with sparse features."""
    data = caves(num_graphs)
    values = np.random.default_rng(0).random((data.num_nodes, 6), np.float32)
    return replace(data, node_features=Features(sparse.csr_array(values * (values > 0.4))))


def task_on(device, data, **settings):
    return task_for(data, **SMALL | {"device": device} | settings)


def use_plain_steps(monkeypatch):
    """Adam turns the rounding error of a gradient that should be 0 into a full step."""

    @torch.no_grad()
    def step(self, lr):
        for parameter in self.parameters:
            if parameter.grad is not None:
                parameter.sub_(lr * parameter.grad)
                parameter.grad = None

    monkeypatch.setattr(Adam, "step", step)


def assert_same_fit(first: loop.Fit, second: loop.Fit):
    """The losses, and all weights and running statistics."""
    found, expected = (
        ([row["loss"] for row in each.history], each.network.cpu().state_dict())
        for each in (first, second)
    )
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-5)
