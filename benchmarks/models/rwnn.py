"""An RWNN epoch, beside the Kronecker form of the paper written in plain DGL and torch."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.models.contest import Contest, Step, has_data
from benchmarks.models.job import Job
from gnnx.dgl_compat import dgl
from gnnx.train.config import Config

_RECIPES = {"MUTAG": "mutag-rwnn", "PROTEINS": "proteins-rwnn", "IMDB-BINARY": "imdb-b-rwnn"}
# The Kronecker form's cost grows with the hidden graphs, and the moment form's hardly does.
_SIZES: dict[str, dict[str, int]] = {
    "as in the recipe": {},
    "10 hidden nodes and P = 3": {"hidden_nodes": 10, "walk_steps": 3},
}


class KroneckerRWNN(nn.Module):
    """In float32, and without the dropout on each entry that its authors' code also pays for."""

    def __init__(self, config: Config, columns: int, classes: int) -> None:
        super().__init__()
        self.config = config
        graphs, nodes = config.hidden_graphs, config.hidden_nodes
        self.embed = nn.Linear(columns, config.width)
        self.theta = nn.Parameter(2 * torch.rand(graphs, nodes * (nodes - 1) // 2) - 1)
        self.features = nn.Parameter(torch.rand(graphs, nodes, config.width))
        self.pairs = torch.triu_indices(nodes, nodes, 1)
        values = graphs * (config.walk_steps + 1)
        self.head = nn.Sequential(
            nn.BatchNorm1d(values),
            nn.Linear(values, 32),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(32, classes),
        )

    def forward(self, graph: dgl.DGLGraph) -> Tensor:
        x, sizes = self.embed(graph.ndata["x"]).sigmoid(), graph.batch_num_nodes()
        z: Tensor = self.features
        hidden = z.new_zeros(len(z), z.shape[1], z.shape[1])
        hidden[:, self.pairs[0], self.pairs[1]] = self.theta.relu()
        hidden = hidden + hidden.mT
        similarity = walked = x @ z.flatten(0, 1).T
        values = []
        for step in range(self.config.walk_steps + 1):
            if step:
                x, z = dgl.ops.copy_u_sum(graph, x), hidden @ z
                walked = x @ z.flatten(0, 1).T
            sums = dgl.ops.segment_reduce(sizes, similarity * walked)
            values.append(sums.unflatten(1, z.shape[:2]).sum(dim=2))
        out = torch.cat(values, dim=1)
        return self.head(out / sizes[:, None] if self.config.normalize_walks else out)


class Epochs(Job):
    @cached_property
    def examples(self) -> list[tuple[dgl.DGLGraph, int]]:
        """The training graphs as DGL's data sets hold them: one-hot labels, or else the degree."""
        data, inputs = self.data, self.task.graphs.whole
        assert data.labels is not None
        union = dgl.graph(
            (data.src.astype(np.int64), data.dst.astype(np.int64)), num_nodes=data.num_nodes
        )
        union.set_batch_num_nodes(torch.as_tensor(data.graph_sizes, dtype=torch.int64))
        union.set_batch_num_edges(torch.from_numpy(np.diff(data.offsets[1])))
        if data.node_features:
            ids = torch.from_numpy(data.node_features.values[:, 0]).long()
            union.ndata["x"] = functional.one_hot(ids).float()
        else:
            union.ndata["x"] = self.task.new_network().scaled_encodings(inputs)
        graphs = dgl.unbatch(union)
        return [(graphs[each], int(data.labels[each, 0])) for each in data.split["train"]]

    def peer(self) -> KroneckerRWNN:
        columns = self.examples[0][0].ndata["x"].shape[1]
        return KroneckerRWNN(self.config, columns, self.task.outputs)

    def kronecker(self, reshuffle: bool = True) -> Step:
        network, size = self.peer(), self.config.batch_size
        loader = dgl.dataloading.GraphDataLoader(self.examples, batch_size=size, shuffle=True)
        batches = loader if reshuffle else list(loader)
        return self.trained(
            network,
            lambda: (functional.cross_entropy(network(graph), labels) for graph, labels in batches),
        )

    def check(self) -> None:
        """With the same weights, both give the same outputs under a batch's own statistics."""
        ours, peer = self.task.new_network(), self.peer()
        weights = ours.state_dict()
        if "encoder.embed.table" in weights:
            embed, bias = weights["encoder.embed.table"].T, weights["bias"]
        else:
            embed, bias = weights["encoder.project.weight"], weights["encoder.vectors"][0]
        same = {"embed.weight": embed, "embed.bias": bias}
        same |= {name: weights[f"kernel.{name}"] for name in ("theta", "features")}
        for part in ("weight", "bias"):
            same |= {f"head.{at}.{part}": weights[f"head.{at // 2}.{part}"] for at in (1, 4)}
        peer.load_state_dict(same, strict=False)
        ours.get_submodule("head").eval()
        peer.head[3].eval()
        outputs = ours(self.task.graphs.batch(self.data.split["train"][:64]))
        expected = peer(dgl.batch([graph for graph, _ in self.examples[:64]]))
        torch.testing.assert_close(outputs, expected, rtol=1e-3, atol=1e-3)

    def contest(self, name: str) -> Contest:
        return Contest(
            name,
            self.data.name,
            self.gnnx,
            peers={"Kronecker form": self.kronecker},
            shown={"the same on batches made once": lambda: self.kronecker(reshuffle=False)},
            check=self.check,
            speedup=3,
        )


def contests() -> list[Contest]:
    recipes = {name: recipe for name, recipe in _RECIPES.items() if has_data(f"tu/{name}")}
    recipes = recipes or {"planted-grid": "planted-rwnn"}
    chosen = [
        Epochs(recipe, data, **settings).contest(f"RWNN epoch, {size}")
        for data, recipe in recipes.items()
        for size, settings in _SIZES.items()
    ]
    if has_data("tu/DD"):  # graphs seven times as large, on which a step's fixed cost is small
        large = Epochs("proteins-rwnn", "DD")
        chosen.append(large.contest("RWNN epoch, as in the PROTEINS recipe"))
    return chosen
