"""Training steps beside the same model in DGL and in PyG, with the matrix products as the floor."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.testing import assert_close

from benchmarks.models.contest import Contest, Step, has_data
from benchmarks.models.job import Job, cora_or_alike
from benchmarks.models.usual import DglGIN, PygGCN, PygGIN, molecules
from gnnx import ops
from gnnx.data import Dataset, load_dataset

_STEPS = 8
# Width, batch size, precision and the speed-up to reach.
_MOLECULE_JOBS = (
    (64, 128, "float32", 2.5),
    (128, 128, "float32", 2.0),
    (300, 32, "float32", 1.5),
    (300, 32, "bf16", 1.5),
)


class Molecules(Job):
    """OGB's GIN on a sample of the training graphs."""

    def __init__(self, data: Dataset, width: int, batch_size: int, precision: str) -> None:
        self.graphs = np.random.default_rng(0).permutation(data.split["train"])
        self.graphs = self.graphs[: _STEPS * batch_size]
        data = replace(data, split=data.split | {"train": self.graphs})
        sizes = {"width": width, "batch_size": batch_size, "precision": precision}
        super().__init__("molhiv-gin-ogb", data, **sizes)

    def model(self, kind: Any) -> Any:
        problem, config = self.task.problem(), self.config
        return kind(problem.node_features, problem.edge_features, config.width, config.layers)

    def peer(self, kind: Any) -> Step:
        model, size = self.model(kind), self.config.batch_size
        loader = kind.loader(molecules(self.data, self.graphs), batch_size=size, shuffle=True)

        def losses() -> Iterator[Tensor]:
            for batch in loader:
                with torch.autocast("cpu", enabled=self.config.precision == "bf16"):
                    outputs, labels = model(batch)
                yield functional.binary_cross_entropy_with_logits(outputs.float(), labels)

        return self.trained(model, losses)

    def products(self) -> Step:
        """The products of each layer's MLP, forward and backward, on a batch of the mean size."""
        config = self.config
        rows = int(self.data.graph_sizes[self.graphs].sum()) // _STEPS
        narrow, wide = (torch.randn(rows, config.width * n, requires_grad=True) for n in (1, 2))
        weight = torch.randn(2 * config.width, config.width, requires_grad=True)
        back = weight.detach().T.contiguous().requires_grad_()

        def run() -> None:
            with ops.precision(config.precision):
                for _ in range(_STEPS * config.layers):
                    torch.autograd.grad(ops.linear(narrow, weight), (narrow, weight), wide)
                    torch.autograd.grad(ops.linear(wide, back), (wide, back), narrow)

        return run

    def check(self) -> None:
        """With gnnx's weights and no dropout, the peers give its outputs and its gradient."""
        chosen = self.graphs[:16]
        ours = self.task.new_network().double()
        for activation in ours.stack.activations:
            activation.dropout = 0
        outputs = ours(self.task.graphs.batch(chosen))
        outputs.square().sum().backward()
        for kind in (DglGIN, PygGIN):
            model = self.model(kind).double()
            model.dropout.p = 0
            copy_gin(ours, model)
            found, _ = model(next(iter(kind.loader(molecules(self.data, chosen), batch_size=16))))
            found.square().sum().backward()
            gradient = torch.cat([table.weight.grad for table in model.atoms.tables])
            assert_close((found, gradient), (outputs, ours.encoder.embed.table.grad))


def copy_gin(ours: Any, theirs: Any) -> None:
    """Only the weights that start at random: norms and eps start the same."""
    embeddings = [(ours.encoder.embed, theirs.atoms)]
    linears = [(ours.head[0], theirs.head)]
    for layer, bonds, conv in zip(ours.stack.layers, theirs.bonds, theirs.convs, strict=True):
        mlp = next(each for each in conv.children() if isinstance(each, nn.Sequential))
        embeddings.append((layer.embed_edges.embed, bonds))
        linears += [(layer.mlp[0], mlp[0]), (layer.mlp[-1], mlp[-1])]
    for source, target in linears:
        target.load_state_dict(source.state_dict())
    for source, target in embeddings:
        for rows, table in zip(source.table.split(source.categories), target.tables, strict=True):
            table.weight.data.copy_(rows)


class Citations(Job):
    """Kipf and Welling's GCN, on the whole graph."""

    def __init__(self, data: Dataset) -> None:
        sizes = {"layers": 2, "width": 16, "dropout": 0.5, "input_dropout": 0.5}
        super().__init__(
            None, data, model="gcn", norm="none", weight_decay=5e-4, averaging=0, **sizes
        )
        assert data.node_features
        self.x = torch.tensor(data.node_features.values.toarray())
        self.edges = torch.tensor(np.stack([data.src, data.dst]), dtype=torch.int64)

    def model(self) -> PygGCN:
        return PygGCN(self.x.shape[1], self.config.width, self.task.outputs)

    def peer(self, dense: bool) -> Step:
        model, x = self.model(), self.x if dense else self.x.to_sparse_csr()
        train = torch.tensor(self.data.split["train"])
        labels = torch.tensor(self.task.labels[:, 0])[train].long()

        def losses() -> Iterator[Tensor]:
            yield functional.cross_entropy(model(x, self.edges)[train], labels)

        return self.trained(model, losses)

    def check(self) -> None:
        ours, model = self.task.new_network().eval(), self.model().eval()
        model.first.lin.weight.data.copy_(ours.encoder.embed.weight.T)
        model.second.lin.weight.data.copy_(ours.stack.layers[1].linear.weight)
        for x in (self.x, self.x.to_sparse_csr()):
            assert_close(model(x, self.edges), ours(self.task.graphs.whole))


def contests() -> Iterator[Contest]:
    data = load_dataset("ogbg-molhiv" if has_data("ogb/ogbg_molhiv") else "rings")
    for width, batch_size, precision, speedup in _MOLECULE_JOBS:
        job = Molecules(data, width, batch_size, precision)
        yield Contest(
            f"GIN step, width {width}, batch {batch_size}, {precision}",
            data.name,
            job.gnnx,
            peers={"DGL": partial(job.peer, DglGIN), "PyG": partial(job.peer, PygGIN)},
            shown={"products alone": job.products},
            check=job.check,
            speedup=speedup,
            units=_STEPS,
        )
    gcn = Citations(cora_or_alike())
    yield Contest(
        "GCN step, width 16",
        gcn.data.name,
        gcn.gnnx,
        peers={
            "PyG": partial(gcn.peer, dense=True),
            "PyG with sparse input": partial(gcn.peer, dense=False),
        },
        check=gcn.check,
        speedup=10,
        against="PyG",
    )
