"""What a run does differently under torchrun."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from gnnx import store, world
from gnnx.data import Dataset, Edges
from gnnx.files import PathLike
from gnnx.models import BaseNetwork


class _Step(nn.Module):
    """A step's whole loss as one call, since DDP must see everything that uses a weight."""

    def __init__(self, network: BaseNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, losses: Iterator[Tensor]) -> Tensor:
        loss, penalty = next(losses), self.network.penalty()
        return loss if penalty is None else loss + penalty


def stepper(network: BaseNetwork) -> Callable[[Iterator[Tensor]], Tensor]:
    """Make what takes the next of a task's losses. Its gradient is averaged over the ranks."""
    if world.size() == 1:
        return _Step(network).forward
    return DistributedDataParallel(
        _Step(network), broadcast_buffers=False, find_unused_parameters=True
    )


@contextmanager
def own_folder(out: PathLike | None, resume: bool) -> Iterator[PathLike | None]:
    """Give `out` to the first rank. The others work in passing copies, on disks of their own."""
    files = {}
    if out and resume and world.size() > 1 and not world.rank():
        run = Path(out).expanduser()
        paths = [path for pattern in store.FILES for path in run.glob(pattern)]
        files = {path.relative_to(run): path.read_bytes() for path in paths}
    files = world.gathered(files)[0]
    if not world.rank():
        yield out
        return
    with tempfile.TemporaryDirectory(prefix="gnnx-rank-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield Path(folder)


def in_shards(
    compute: Callable[[Edges], dict[str, np.ndarray]], dataset: Dataset
) -> dict[str, np.ndarray]:
    """Have each rank compute the node or edge rows of its own run of graphs, and join them.

    Columns that a rank's graphs lack, which only anchor sets can, are filled with -1.
    """
    ranks, rank = world.size(), world.rank()
    if ranks == 1 or dataset.num_graphs < ranks:
        return compute(Edges(dataset.src, dataset.dst, dataset.graph_sizes))
    first, last = (dataset.num_graphs * each // ranks for each in (rank, rank + 1))
    nodes, edges = (offsets[[first, last]] for offsets in dataset.offsets)
    src, dst = (ends[slice(*edges)] - int(nodes[0]) for ends in (dataset.src, dataset.dst))
    shards = world.gathered(compute(Edges(src, dst, dataset.graph_sizes[first:last])))
    return {key: _stacked([shard[key] for shard in shards]) for key in shards[0]}


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    if parts[0].ndim == 2:
        width = max(part.shape[1] for part in parts)
        parts = [
            np.pad(part, [(0, 0), (0, width - part.shape[1])], constant_values=-1) for part in parts
        ]
    return np.concatenate(parts)
