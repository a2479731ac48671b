"""A molhiv epoch on a GPU: OGB's GIN with a virtual node, beside PyG's usual loop.

Every side trains on through all the timed epochs, and their validation scores are printed after.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.testing import assert_close

from benchmarks.models.contest import Contest, Step, has_data
from benchmarks.models.epochs import Job, copy_gin
from benchmarks.models.usual import PygGIN, molecules
from gnnx import world
from gnnx.data import Dataset, load_dataset, metrics
from gnnx.train.loop import _Trainer, score

_NAME = "GIN epoch with a virtual node, on a GPU"


class PygVirtualGIN(PygGIN):
    def __init__(self, atoms: Any, bonds: Any, width: int, layers: int) -> None:
        super().__init__(atoms, bonds, width, layers)
        self.initial = nn.Parameter(torch.zeros(width))
        self.updates = nn.ModuleList(
            nn.Sequential(
                *(nn.Linear(width, 2 * width), nn.BatchNorm1d(2 * width), nn.ReLU()),
                *(nn.Linear(2 * width, width), nn.BatchNorm1d(width), nn.ReLU()),
            )
            for _ in range(layers - 1)
        )

    def forward(self, batch: Any) -> tuple[Tensor, Tensor]:
        from torch_geometric.nn import global_add_pool, global_mean_pool

        x, state = self.atoms(batch.x), self.initial.expand(batch.num_graphs, -1)
        for index, conv in enumerate(self.convs):
            x = x + state[batch.batch]
            if is_inner := index < len(self.updates):
                heard = global_add_pool(x, batch.batch, batch.num_graphs)
                state = self.dropout(self.updates[index](heard + state))
            x = self.norms[index](conv(x, batch.edge_index, self.bonds[index](batch.edge_attr)))
            x = self.dropout(x.relu() if is_inner else x)
        return self.head(global_mean_pool(x, batch.batch, batch.num_graphs)), batch.y


class Epoch(Job):
    def __init__(self, data: Dataset, **settings: Any) -> None:
        super().__init__("molhiv-gin-ogb", data, virtual_node=True, **settings)
        self.epochs: dict[str, int] = {}
        self.validators: dict[str, Callable[[], float]] = {}

    def counted(self, name: str, epoch: Step, validate: Callable[[], float]) -> Step:
        self.epochs[name], self.validators[name] = 0, validate

        def run() -> None:
            epoch()
            torch.zeros(1, device=self.task.device).item()  # waits for the device
            self.epochs[name] += 1

        return run

    def gnnx(self) -> Step:
        trainer = _Trainer(self.task, 0, None)
        epoch = partial(trainer.train_epoch, lambda *progress: None)
        return self.counted("gnnx", epoch, partial(score, self.task, trainer.scored, "valid"))

    def model(self) -> PygVirtualGIN:
        problem, config = self.task.problem(), self.config
        sizes = (problem.node_features, problem.edge_features, config.width, config.layers)
        return PygVirtualGIN(*sizes)

    def batches(self, graphs: Any, home: Any = "cpu", **options: Any) -> Any:
        kept = [tuple(part.to(home) for part in each) for each in molecules(self.data, graphs)]
        return PygGIN.loader(kept, batch_size=self.config.batch_size, **options)  # type: ignore[arg-type]

    def peer(self, name: str, resident: bool) -> Step:
        device, (train, valid) = self.task.device, map(self.data.split.get, ("train", "valid"))
        model = self.model().to(device)
        loader = self.batches(train, device if resident else "cpu", shuffle=True)

        def losses() -> Iterator[Tensor]:
            model.train()
            for batch in loader:
                yield functional.binary_cross_entropy_with_logits(*model(batch.to(device)))

        @torch.no_grad()
        def validate() -> float:
            outputs = [model.eval()(batch.to(device))[0].cpu() for batch in self.batches(valid)]
            labels = self.task.labels[valid]
            return metrics.score_labels(self.data.metric, labels, torch.cat(outputs).numpy())

        return self.counted(name, self.trained(model, losses), validate)

    def check(self) -> None:
        """With gnnx's weights and no dropout, PyG gives its outputs."""
        chosen, device = self.data.split["train"][: self.config.batch_size], self.task.device
        ours, theirs = self.task.new_network().double(), self.model().double()
        copy_gin(ours, theirs)
        for source, target in zip(ours.stack.virtual_node.updates, theirs.updates, strict=True):
            target.get_submodule("0").load_state_dict(source[0].state_dict())
            target.get_submodule("3").load_state_dict(source[2].state_dict())
        theirs.dropout.p = 0
        for module in ours.modules():
            if hasattr(module, "dropout"):
                module.dropout = 0
        (batch,) = self.batches(chosen)
        found = theirs.to(device)(batch.to(device))[0]
        assert_close(found.cpu(), ours.to(device)(self.task.graphs.batch(chosen)).cpu())

    def scores(self) -> str:
        return "; ".join(
            f"{name} {validate():.4f} after {self.epochs[name]} epochs"
            for name, validate in self.validators.items()
        )

    def contest(self) -> Contest:
        homes = {"PyG": False, "PyG with its graphs on the card": True}
        peers = {name: partial(self.peer, name, resident) for name, resident in homes.items()}
        return Contest(_NAME, self.data.name, self.gnnx, peers, check=self.check, speedup=5)


def contests() -> Iterator[Contest]:
    try:
        card = torch.cuda.get_device_name(world.device("cuda"))
    except ValueError as error:
        print(f"| {_NAME} | | skipped: {str(error).partition(':')[0]} | | | |", flush=True)
        return
    data = load_dataset("ogbg-molhiv" if has_data("ogb/ogbg_molhiv") else "rings")
    job = Epoch(data, device="cuda")
    yield job.contest()
    if job.epochs:
        print(f"| Valid {data.metric}, {card} | {data.name} | | {job.scores()} | | |", flush=True)
