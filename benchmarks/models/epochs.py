"""Training steps beside the same model in DGL and in PyG, with the matrix products as the floor.

gnnx runs its own training loop. Every side cuts shuffled batches from the same graphs, and uses
fused Adam.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional
from torch.testing import assert_close

from benchmarks.models.contest import Contest, Step, has_data
from benchmarks.models.usual import DglGIN, PygGCN, PygGIN, molecules
from gnnx import ops
from gnnx.data import Dataset, Features, load_dataset, undirected
from gnnx.train.config import Config
from gnnx.train.loop import _Trainer
from gnnx.train.resolve import resolve
from gnnx.train.tasks import make_task

_STEPS = 8
# Width, batch size, precision and the speed-up to reach.
_MOLECULE_JOBS = (
    (64, 128, "float32", 2.5),
    (128, 128, "float32", 2.0),
    (300, 32, "float32", 1.5),
    (300, 32, "bf16", 1.5),
)


class Job:
    def __init__(self, recipe: str | None, data: Dataset, **settings: Any) -> None:
        self.config: Config
        self.config, self.data = resolve(recipe, settings | {"dataset": data})

    @cached_property
    def task(self) -> Any:
        return make_task(self.data, self.config, False)

    def gnnx(self) -> Step:
        trainer = _Trainer(self.task, 0, None)

        def run() -> None:
            with ops.precision(self.config.precision):
                trainer.train_epoch(lambda *progress: None)

        return run

    def trained(self, model: nn.Module, losses: Callable[[], Iterator[Tensor]]) -> Step:
        """A pass over `losses`."""
        rate, decay = self.config.lr, self.config.weight_decay
        optimizer = torch.optim.Adam(model.parameters(), rate, weight_decay=decay, fused=True)

        def run() -> None:
            for loss in losses():
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

        return run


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


def _like_cora() -> Dataset:
    rng, nodes = np.random.default_rng(0), 2708
    ends = rng.integers(0, nodes, (2, 5278))
    src, dst, _ = undirected(ends[0], ends[1], nodes)
    words = sparse.csr_array(rng.random((nodes, 1433)) < 0.0127, dtype=np.float32)
    labels = rng.integers(0, 7, (nodes, 1)).astype(np.float32)
    split = {"train": np.arange(140), "valid": np.arange(140, 640), "test": np.arange(640, 1640)}
    known = {"node_features": Features(words), "labels": labels, "split": split}
    return Dataset("random", "node", "acc", src, dst, np.array([nodes]), **known)  # type: ignore[arg-type]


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
    data = load_dataset("cora") if has_data("planetoid/ind.cora.x") else _like_cora()
    gcn = Citations(data)
    yield Contest(
        "GCN step, width 16",
        data.name,
        gcn.gnnx,
        peers={"PyG": partial(gcn.peer, dense=True)},
        shown={"PyG with sparse input": partial(gcn.peer, dense=False)},
        check=gcn.check,
        speedup=10,
    )
