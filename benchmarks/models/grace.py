"""A training step of GRACE, beside the plain torch form: dense features and whole matrices."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.models.contest import Contest, Step, has_data
from gnnx.data import Dataset, Features, undirected
from gnnx.ops import contrastive_loss
from gnnx.robust.contrastive import ContrastiveTask, PretrainConfig
from gnnx.robust.contrastive.config import settled
from gnnx.robust.contrastive.run import make_task
from gnnx.train.resolve import resolve

_PLAIN_MATRICES = 7  # of nodes x nodes, that the plain form holds at its peak
_CHECKED_NODES = 1000


class Plain(nn.Module):
    def __init__(self, columns: int, config: PretrainConfig) -> None:
        super().__init__()
        width = config.embedding_width
        self.first = nn.Linear(columns, config.width)
        self.second = nn.Linear(config.width, width)
        self.head = nn.Sequential(
            nn.Linear(width, config.head_width), nn.ELU(), nn.Linear(config.head_width, width)
        )

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        src, dst = torch.cat([edges, torch.arange(len(x)).expand(2, -1)], 1)
        scale = dst.bincount().rsqrt()
        adjacency = torch.sparse_coo_tensor(
            torch.stack([dst, src]), scale[src] * scale[dst], check_invariants=False
        ).coalesce()
        for layer in (self.first, self.second):
            x = (adjacency @ functional.linear(x, layer.weight) + layer.bias).relu()
        return self.head(x)


def plain_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    def one_way(own: Tensor, other: Tensor) -> Tensor:
        within, between = (own @ own.T / temperature).exp(), (own @ other.T / temperature).exp()
        return -(between.diag() / (within.sum(1) + between.sum(1) - within.diag())).log().mean()

    first, second = functional.normalize(first), functional.normalize(second)
    return (one_way(first, second) + one_way(second, first)) / 2


def _dense(task: ContrastiveTask) -> Tensor:
    assert task.dataset.node_features
    return functional.normalize(torch.from_numpy(task.dataset.node_features.values.toarray()), p=1)


def _step(module: nn.Module, config: PretrainConfig, loss: Step) -> Step:
    optimizer = torch.optim.Adam(
        module.parameters(), config.lr, weight_decay=config.weight_decay, fused=True
    )

    def step() -> None:
        loss().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def _ours(task: ContrastiveTask) -> Step:
    network, rng = task.new_network(), np.random.default_rng(0)
    return _step(network, task.config, lambda: next(task.losses(network, rng)))


def _plain(task: ContrastiveTask) -> Step:
    config, x = task.config, _dense(task)
    edges = torch.from_numpy(np.stack([task.dataset.src, task.dataset.dst])).long()
    model = Plain(x.shape[1], config)

    def loss() -> Tensor:
        first, second = (
            model(x * (torch.rand(x.shape[1]) >= mask), edges[:, torch.rand(len(edges.T)) >= drop])
            for mask, drop in zip(config.feature_drop, config.edge_drop, strict=True)
        )
        return plain_loss(first, second, config.temperature)

    return _step(model, config, loss)


def _check(task: ContrastiveTask) -> None:
    """From the same weights and views, both give one loss and one gradient."""
    network: Any = task.new_network()
    x, anchors, temperature = _dense(task), np.arange(_CHECKED_NODES), task.config.temperature
    plain, table = Plain(x.shape[1], task.config), network.encoder.encoder.embed.weight
    first, second = network.encoder.stack.layers
    weights = [table.T, first.bias, second.linear.weight, second.bias, *network.head.parameters()]
    for theirs, ours in zip(plain.parameters(), weights, strict=True):
        theirs.detach().copy_(ours.detach())
    rows, plain_rows = [], []
    for view in task.views.draw(network, anchors, np.random.default_rng(0)):
        features: Any = view.node_features
        kept = np.bincount(features.entries.src, features.values, x.shape[1]) > 0
        rows.append(network.project(view, anchors))
        edges = torch.stack(view.graph.edges()).long()
        plain_rows.append(plain(x * torch.from_numpy(kept), edges)[anchors])
    loss = contrastive_loss(rows[0], rows[1], temperature)
    expected = plain_loss(plain_rows[0], plain_rows[1], temperature)
    torch.testing.assert_close(loss, expected)
    gradient, wanted = torch.autograd.grad(loss + expected, [table, plain.first.weight])
    assert (gradient.T - wanted).norm() < 0.01 * wanted.norm()


def _of_coras_size() -> Dataset:
    rng, nodes = np.random.default_rng(0), 2708
    src, dst, _ = undirected(rng.integers(nodes, size=5278), rng.integers(nodes, size=5278), nodes)
    words = sparse.csr_array(rng.random((nodes, 1433)) < 0.0127, dtype=np.float32)
    return Dataset("generated", "node", "acc", src, dst, np.array([nodes]), Features(words))


def _contest(dataset: Any) -> Contest:
    config, data = resolve(None, {"dataset": dataset}, kind=PretrainConfig)
    task = make_task(data, settled(config, data))
    assert task.steps_per_epoch == 1
    fits = _PLAIN_MATRICES * 4 * data.num_nodes**2 < psutil.virtual_memory().available
    return Contest(
        "GRACE step",
        data.name,
        gnnx=lambda: _ours(task),
        peers={"plain torch": lambda: _plain(task)} if fits else {},
        check=lambda: _check(task),
        speedup=2,
    )


def contests() -> Iterator[Contest]:
    yield _contest("cora" if has_data("planetoid/ind.cora.graph") else _of_coras_size())
    if has_data("planetoid/ind.pubmed.graph"):
        yield replace(_contest("pubmed"), most_bytes=1e9)
