"""A training step of GRACE, beside the plain torch form, which holds nodes x nodes matrices."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.models.contest import Contest, Step, has_data
from benchmarks.models.job import Job, cora_or_alike, with_values
from benchmarks.tables import size
from gnnx.data import Dataset
from gnnx.ops import contrastive_loss
from gnnx.robust.contrastive import PretrainConfig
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
            x = (adjacency @ (x @ layer.weight.T) + layer.bias).relu()
        return self.head(x)


def plain_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    def one_way(own: Tensor, between: Tensor, positive: Tensor) -> Tensor:
        within = (own / temperature @ own.T).exp()
        return -(positive / (within.sum(1) + between - within.diag())).log().mean()

    first, second = functional.normalize(first), functional.normalize(second)
    across = (first / temperature @ second.T).exp()  # once, where GRACE's authors make it twice
    positive = across.diag()
    return (one_way(first, across.sum(1), positive) + one_way(second, across.sum(0), positive)) / 2


class Steps(Job):
    def __init__(self, data: Dataset | str) -> None:
        self.config: PretrainConfig
        self.config, self.data = resolve(None, {"dataset": data}, PretrainConfig)
        assert self.config.steps_per_epoch(self.data.num_nodes) == 1

    @cached_property
    def task(self) -> Any:
        return make_task(self.data, self.config)

    @cached_property
    def dense(self) -> Tensor:
        assert self.data.node_features
        return functional.normalize(torch.from_numpy(self.data.node_features.values.toarray()), p=1)

    def plain(self, is_sparse: bool) -> Step:
        config, data = self.config, self.data
        needed = _PLAIN_MATRICES * 4 * data.num_nodes**2
        if needed > psutil.virtual_memory().available:
            raise MemoryError(f"it needs {size(needed)}")
        x = self.dense.to_sparse_csr() if is_sparse else self.dense
        edges = torch.from_numpy(np.stack([data.src, data.dst])).long()
        model = Plain(x.shape[1], config)

        def view(feature_drop: float, edge_drop: float) -> Tensor:
            kept = torch.rand(x.shape[1]) >= feature_drop
            masked = with_values(x, x.values() * kept[x.col_indices()]) if is_sparse else x * kept
            return model(masked, edges[:, torch.rand(len(edges.T)) >= edge_drop])

        def losses() -> Iterator[Tensor]:
            first, second = map(view, config.feature_drop, config.edge_drop)
            yield plain_loss(first, second, config.temperature)

        return self.trained(model, losses)

    def check(self) -> None:
        """From the same weights and views, both give one loss and one gradient."""
        task = self.task
        network = task.new_network()
        x, anchors, temperature = self.dense, np.arange(_CHECKED_NODES), task.config.temperature
        plain, table = Plain(x.shape[1], task.config), network.encoder.encoder.embed.weight
        first, second = network.encoder.stack.layers
        weights = [
            table.T,
            first.bias,
            second.linear.weight,
            second.bias,
            *network.head.parameters(),
        ]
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

    def contest(self, sparse_too: bool = False, most_bytes: float | None = None) -> Contest:
        peers = {"plain torch": partial(self.plain, False)}
        if sparse_too:
            peers["the same with sparse input"] = partial(self.plain, True)
        targets: dict[str, Any] = {"speedup": 2, "most_bytes": most_bytes}
        return Contest("GRACE step", self.data.name, self.gnnx, peers, check=self.check, **targets)


def contests() -> Iterator[Contest]:
    yield Steps(cora_or_alike()).contest(sparse_too=True)
    if has_data("planetoid/ind.pubmed.graph"):  # there the loss is nearly all of the peer's time
        yield Steps("pubmed").contest(most_bytes=1e9)
