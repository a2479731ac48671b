"""The processes that train together under torchrun, and the device of each.

For one process, the collective operations here do nothing.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, distributed

from gnnx.names import known_name

T = TypeVar("T")
DEVICES = ("cpu", "cuda")
_joined = False


def device(name: str) -> torch.device:
    """This process's "cpu" or "cuda". Under torchrun, the local rank's GPU is made current."""
    if known_name(name, DEVICES, "device") == "cpu":
        return torch.device("cpu")
    if not torch.backends.cuda.is_built():
        raise ValueError(
            f"torch {torch.__version__} was built without CUDA: install a build that has it, "
            "or use --device cpu."
        )
    if not torch.cuda.is_available():
        raise ValueError("No CUDA GPU with a working driver was found: use --device cpu.")
    if "LOCAL_RANK" in os.environ:
        index, count = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        if index >= count:
            raise ValueError(
                f"Each process needs a GPU of its own, and this machine has {count}: "
                f"use --nproc-per-node {count}."
            )
        torch.cuda.set_device(index)
    return torch.device("cuda", torch.cuda.current_device())


@contextmanager
def joined() -> Iterator[None]:
    """Work with the other ranks inside the block, if there are any."""
    global _joined
    if _joined or not distributed.is_available():
        yield
        return
    is_launched = "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    if is_ours := is_launched and not distributed.is_initialized():
        # Tensors go by the backend of their device. NCCL starts only when one is on a GPU.
        has_nccl = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    _joined = distributed.is_initialized()
    try:
        yield
    finally:
        _joined = False
        if is_ours:
            distributed.destroy_process_group()


def size() -> int:
    return distributed.get_world_size() if _joined else 1


def rank() -> int:
    return distributed.get_rank() if _joined else 0


def gathered(value: T) -> list[T]:
    """Every rank's value, in order."""
    values = [value] * size()
    if size() > 1:
        distributed.all_gather_object(values, value)
    return values


def share(items: np.ndarray, owners: np.ndarray | None = None) -> np.ndarray:
    """This rank's part of a batch. Items of one owner, a graph, stay together if there are several.

    Every rank takes the whole of a batch that is too small to part.
    """
    if size() == 1:
        return items
    groups = np.arange(len(items))
    if owners is not None and (owners != owners[0]).any():
        groups = np.unique(owners, return_inverse=True)[1]
    return items[groups % size() == rank()] if groups.max() + 1 >= size() else items


def mean(total: Tensor, count: Tensor | int) -> Tensor:
    """This rank's loss, such that the average over ranks is the mean over the whole batch."""
    count = torch.as_tensor(count)
    if size() > 1:
        count = summed(count.to(total)) / size()
    return total / count.clamp(min=1 / size())


def summed(tensor: Tensor) -> Tensor:
    """The sum of every rank's tensor, with its gradient."""
    return _Sum.apply(tensor) if size() > 1 else tensor


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: object, tensor: Tensor) -> Tensor:
        total = tensor.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: object, grad: Tensor) -> Tensor:
        return _Sum.apply(grad)


def batch_norm(x: Tensor, norm: torch.nn.BatchNorm1d) -> Tensor:
    """Normalise by the rows of all ranks. torch's SyncBatchNorm does this on GPUs only."""
    assert norm.running_mean is not None and norm.running_var is not None and norm.momentum
    sums = summed(torch.cat([x.sum(dim=0), x.new_full((1,), len(x))]))
    if (count := int(sums[-1].detach())) < 2:
        average, variance = norm.running_mean, norm.running_var
    else:
        average = sums[:-1] / count
        variance = summed((x - average).square().sum(dim=0)) / count
        norm.get_buffer("num_batches_tracked").add_(1)
        norm.running_mean.lerp_(average.detach(), norm.momentum)
        norm.running_var.lerp_(variance.detach() * count / (count - 1), norm.momentum)
    return torch.addcmul(norm.bias, x - average, norm.weight * (variance + norm.eps).rsqrt())
