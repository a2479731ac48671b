"""A P-GNN step with fresh anchors, beside the same step written in plain DGL and torch."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csgraph
from torch import Tensor, nn
from torch.nn import functional

import gnnx_kernels as gk
from benchmarks.generators import power_law
from benchmarks.models.contest import Contest, Step, has_data
from gnnx.data import Dataset, load_dataset, undirected
from gnnx.data.links import edge_pairs
from gnnx.data.pair_space import non_edges
from gnnx.dgl_compat import dgl
from gnnx.models import Architecture, Inputs, Problem
from gnnx.models.pgnn import PGNN
from gnnx.structure import simple_graph
from gnnx.train.adam import Adam

_WIDTH, _LAYERS, _DROPOUT, _RATE = 32, 2, 0.5, 0.01
_MOST_POSITIVES = 65_536


class PlainLayer(nn.Module):
    """A message on each edge from an anchor to a node, as in DGL's own example."""

    def __init__(self, last: bool) -> None:
        super().__init__()
        self.send = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.keep = nn.Linear(_WIDTH, _WIDTH)
        self.readout = nn.Linear(_WIDTH, 1) if last else None

    def forward(self, graph: dgl.DGLGraph, closeness: Tensor, x: Tensor) -> Tensor:
        heard = dgl.ops.u_mul_e(graph, self.send(x), closeness).view(len(x), -1, _WIDTH)
        messages = (heard + self.keep(x)[:, None]).relu()
        return self.readout(messages)[..., 0] if self.readout else messages.mean(dim=1)


class PlainPGNN(nn.Module):
    """It reads distances from a table of all pairs, whose making is not timed."""

    def __init__(self, data: Dataset) -> None:
        super().__init__()
        shape = (data.num_nodes,) * 2
        edges = sparse.csr_array((np.ones(len(data.src)), (data.src, data.dst)), shape)
        hops = torch.from_numpy(csgraph.shortest_path(edges, unweighted=True))
        self.table = 1 / (hops.float() + 1)
        self.vector = nn.Parameter(torch.randn(1, _WIDTH))
        self.layers = nn.ModuleList(PlainLayer(index == _LAYERS - 1) for index in range(_LAYERS))
        self.scale, self.shift = nn.Parameter(torch.tensor([4.0])), nn.Parameter(torch.zeros(1))

    def draw(self) -> list[Tensor]:
        size = len(self.table)
        levels = int(np.log2(size))
        return [torch.randperm(size)[: size >> (1 + j // levels)] for j in range(levels**2)]

    def forward(self, sets: list[Tensor], pairs: Tensor) -> Tensor:
        size = len(self.table)
        found = [self.table.index_select(0, anchors).max(dim=0) for anchors in sets]
        closeness = torch.stack([each.values for each in found], dim=1).view(-1, 1)
        nearest = torch.stack([own[each.indices] for own, each in zip(sets, found, strict=True)], 1)
        owners = torch.arange(size).repeat_interleave(len(sets))
        graph = dgl.graph((nearest.view(-1), owners), num_nodes=size)
        x = self.vector.expand(size, -1)
        for layer in self.layers[:-1]:
            x = functional.dropout(layer(graph, closeness, x).relu(), _DROPOUT, self.training)
        positions = self.layers[-1](graph, closeness, x)
        unit = functional.normalize(positions - positions.mean(dim=0))
        first, second = (unit.index_select(0, ends) for ends in pairs.T)
        return self.scale * (first * second).sum(dim=1) + self.shift


class Steps:
    """Both sides draw anchors, score the same edges and non-edges, and take a fused Adam step."""

    def __init__(self, load: Callable[[], Dataset]) -> None:
        self.load = load

    @cached_property
    def data(self) -> Dataset:
        return self.load()

    @cached_property
    def pairs(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        positive = rng.permutation(edge_pairs(self.data))[:_MOST_POSITIVES]
        return np.vstack([positive, non_edges(self.data).draw(np.zeros(len(positive), int), rng)])

    @cached_property
    def inputs(self) -> Inputs:
        data = self.data
        return Inputs(simple_graph(data.src, data.dst, data.graph_sizes, np.array([len(data.src)])))

    @cached_property
    def ours(self) -> PGNN:
        settings = {"layers": _LAYERS, "width": _WIDTH, "dropout": _DROPOUT, "norm": "none"}
        return PGNN(Architecture.model_validate({"model": "pgnn", **settings}), Problem("link"))

    @cached_property
    def theirs(self) -> PlainPGNN:
        return PlainPGNN(self.data)

    def our_logits(self) -> Tensor:
        return self.ours.score_pairs(self.ours(self.inputs), self.pairs)[:, 0]

    def gnnx(self) -> Step:
        optimizer = Adam(self.ours.parameters())

        def step() -> None:
            self._loss(self.our_logits()).backward()
            optimizer.step(_RATE)

        return step

    def plain(self) -> Step:
        model, pairs = self.theirs, torch.from_numpy(self.pairs)
        optimizer = torch.optim.Adam(model.parameters(), _RATE, fused=True)

        def step() -> None:
            self._loss(model(model.draw(), pairs)).backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    @torch.no_grad()
    def check(self) -> None:
        ours, theirs = self.ours.eval(), self.theirs.eval()
        theirs.layers.load_state_dict(ours.stack.layers.state_dict())
        theirs.vector.copy_(ours.encoder.vectors)
        theirs.load_state_dict(ours.head.state_dict(), strict=False)
        sets = [torch.from_numpy(own) for own in gk.sample_anchor_sets(self.data.num_nodes, seed=0)]
        expected = theirs(sets, torch.from_numpy(self.pairs))
        torch.testing.assert_close(self.our_logits(), expected, rtol=1e-3, atol=1e-3)
        ours.train()
        theirs.train()

    def _loss(self, logits: Tensor) -> Tensor:
        is_edge = (torch.arange(len(logits)) < len(logits) // 2).float()
        return functional.binary_cross_entropy_with_logits(logits, is_edge)


def generated(num_nodes: int) -> Dataset:
    edges = power_law(7 * num_nodes)
    src, dst, _ = undirected(edges.src, edges.dst, num_nodes)
    return Dataset("generated", "link", "rocauc", src, dst, edges.graph_sizes)


def contests() -> Iterable[Contest]:
    job = "P-GNN step, fresh anchors"
    sets = {"Communities": partial(load_dataset, "communities")}
    if has_data("planetoid/ind.cora.x"):
        sets["Cora"] = partial(load_dataset, "cora")
    else:
        sets["generated, 2,700 nodes"] = partial(generated, 2700)
    for name, load in sets.items():
        steps = Steps(load)
        yield Contest(job, name, steps.gnnx, {"DGL": steps.plain}, check=steps.check, speedup=10)
    # The peer's table alone would take 40 GB here.
    large = Steps(partial(generated, 100_000))
    yield Contest(job, "generated, 100,000 nodes", large.gnnx, most_bytes=8e9)
