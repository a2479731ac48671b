"""An ID-GNN-Full epoch, beside the usual form in DGL: a K-hop subgraph for each root."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import gnnx_kernels as gk
from benchmarks.models.contest import Contest, Step
from benchmarks.models.job import Job
from gnnx.dgl_compat import dgl
from gnnx.train.config import Config


class EgoGCN(nn.Module):
    """Every layer runs on every row of every copy, with the degrees of the original graph."""

    def __init__(self, config: Config, classes: int) -> None:
        super().__init__()
        width, layers = config.width, range(config.layers)
        self.embed = nn.Embedding(1, width)
        self.colours = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in layers)
        self.convs = nn.ModuleList(
            dgl.nn.GraphConv(width, width, norm="none", bias=False, allow_zero_in_degree=True)
            for _ in layers
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in layers)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, classes))

    def forward(self, copies: dgl.DGLGraph) -> Tensor:
        x, scale = self.embed(copies.ndata["kind"]), copies.ndata["scale"]
        roots = copies.ndata["is_root"].nonzero()[:, 0]
        for colour, conv, norm in zip(self.colours, self.convs, self.norms, strict=True):
            x = x.index_add(0, roots, colour(x[roots]))
            x = norm(conv(copies, x * scale) * scale)
            x = x if norm is self.norms[-1] else x.relu()
        return self.head(x[roots])


class Epochs(Job):
    """The peer's copies are cut once and untimed. gnnx cuts its own at every step."""

    def __init__(self, dataset: str, width: int, batch_size: int) -> None:
        super().__init__("clustering-idgnn-gcn", dataset, width=width, batch_size=batch_size)

    @cached_property
    def examples(self) -> list[tuple[dgl.DGLGraph, Tensor]]:
        """Each training graph's copies, with their loops, and its nodes' labels."""
        data, examples = self.data, []
        assert data.labels is not None
        graph = gk.as_graph((data.src, data.dst))
        scale = torch.from_numpy((np.bincount(data.src) + 1.0) ** -0.5).float()
        for nodes in data.split["train"].reshape(-1, data.graph_sizes[0]):
            egos = gk.ego_networks(graph, self.config.layers, nodes)
            copies = dgl.add_self_loop(dgl.graph((egos.src, egos.dst)))
            copies.ndata["kind"] = torch.zeros(len(egos.hop), dtype=torch.int64)
            copies.ndata["scale"] = scale[egos.node_ids, None]
            copies.ndata["is_root"] = torch.from_numpy(egos.hop == 0)
            examples.append((copies, torch.from_numpy(data.labels[nodes, 0]).long()))
        return examples

    def plain(self) -> Step:
        config = self.config
        network = EgoGCN(config, self.task.outputs)
        loader = dgl.dataloading.GraphDataLoader(
            self.examples, batch_size=config.batch_size, shuffle=True
        )
        return self.trained(
            network,
            lambda: (
                functional.cross_entropy(network(each), labels.ravel()) for each, labels in loader
            ),
        )

    def check(self) -> None:
        """With the same weights, both give the same outputs. Their batch statistics differ."""
        ours, peer = self.task.new_network(), EgoGCN(self.config, self.task.outputs)
        weights = ours.state_dict()
        same = {name: weights[name] for name in peer.state_dict() if name in weights}
        same["embed.weight"] = weights["encoder.embed.table"]
        for index in range(len(peer.convs)):
            same[f"convs.{index}.weight"] = weights[f"stack.layers.{index}.linear.weight"].T
        peer.load_state_dict(same, strict=False)
        copies, labels = self.examples[0]
        nodes = self.data.split["train"][: len(labels)]
        outputs = ours.eval().predict_nodes(self.task.graphs.whole, nodes)
        torch.testing.assert_close(outputs, peer.eval()(copies))

    def contest(self, speedup: float | None = None) -> Contest:
        config = self.config
        data = f"{self.data.name}, width {config.width}, {config.batch_size} graphs a step"
        peers = {"DGL on K-hop copies": self.plain}
        return Contest(
            "ID-GNN-Full epoch", data, self.gnnx, peers, check=self.check, speedup=speedup
        )


def contests() -> list[Contest]:
    """At the authors' sizes, and then at the recipes', where a step's fixed costs weigh most."""
    return [
        Epochs("scale-free-clustering", width=128, batch_size=128).contest(speedup=5),
        Epochs("small-world-clustering", width=128, batch_size=128).contest(speedup=5),
        Epochs("scale-free-clustering", width=32, batch_size=8).contest(),
    ]
