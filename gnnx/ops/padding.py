"""What keeps padding out of a step, on a batch of graphs that is padded to a fixed shape.

Padding nodes belong to any graph, and padding edges join any nodes, but with the weight 0. So the
real rows never hear from them, and their own gradient is 0. Only batch norm needs more than that.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from gnnx.ops.tensors import first_derivatives


class _LiveRows:
    """Which of some rows are real, as 1 and 0, and the norms that saw them. At least two are."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        self.seen: list[tuple[Any, Tensor, Tensor]] = []  # a norm, its mean and its variance

    @cached_property
    def count(self) -> Tensor:
        return self.mask.sum()

    @cached_property
    def shares(self) -> Tensor:
        return self.mask / self.count

    def update_statistics(self) -> None:
        norms, means, variances = zip(*self.seen, strict=True)
        torch._foreach_mul_(variances, self.count / (self.count - 1))
        running = [norm.running_mean for norm in norms] + [norm.running_var for norm in norms]
        torch._foreach_lerp_(running, means + variances, [norm.momentum for norm in norms] * 2)


class Padding:
    """One forward pass, in which each norm runs once. Launches are what its time goes to."""

    def __init__(self, *masks: Tensor) -> None:
        self._rows = {len(mask): _LiveRows(mask) for mask in masks}
        self._counters: list[Tensor] = []
        self._made: dict[int, tuple[Tensor, Tensor]] = {}

    def batch_norm(self, x: Tensor, norm: Any) -> Tensor:
        """`norm` in training mode. It knows rows that have padding by their number."""
        self._counters.append(norm.num_batches_tracked)
        if live := self._rows.get(len(x)):
            return _MaskedNorm.apply(x, norm.weight, norm.bias, norm, live)
        state = (norm.running_mean, norm.running_var, norm.weight, norm.bias)
        return functional.batch_norm(x, *state, True, norm.momentum, norm.eps)

    def once(self, source: Tensor, make: Callable[[], Tensor]) -> Tensor:
        """What every layer would make alike from `source`."""
        if id(source) not in self._made:
            self._made[id(source)] = source, make()  # held, so that its id stays its own
        return self._made[id(source)][1]

    def update_statistics(self) -> None:
        """Those of all the norms, in a few launches."""
        if self._counters:
            torch._foreach_add_(self._counters, 1)
        for rows in self._rows.values():
            if rows.seen:
                rows.update_statistics()


_padding: ContextVar[Padding | None] = ContextVar("padding", default=None)


def current_padding() -> Padding | None:
    return _padding.get()


@contextmanager
def masking(*masks: Tensor) -> Iterator[None]:
    """Inside the block, batch norms leave the padding out, and no op waits to check values.

    Each mask is for the rows of its own length, which no other rows may have.
    """
    token = _padding.set(padding := Padding(*masks))
    try:
        yield
        padding.update_statistics()
    finally:
        _padding.reset(token)


class _MaskedNorm(torch.autograd.Function):
    """Batch norm over the live rows. The others, whose gradient is 0, are set to the bias."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, norm: Any, live: _LiveRows
    ) -> Tensor:
        shares = live.shares.to(x.dtype)
        mean = shares @ x
        centred = (x - mean).mul_(live.mask[:, None])
        variance = shares @ centred.square()
        live.seen.append((norm, mean, variance))
        scale = (variance + norm.eps).rsqrt_()
        standard = centred.mul_(scale)
        ctx.save_for_backward(standard, shares, scale * gain)
        return torch.addcmul(bias, standard, gain)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        standard, shares, scale = ctx.saved_tensors
        grad_bias, grad_gain = grad.sum(dim=0), (grad * standard).sum(dim=0)
        through_batch = torch.addcmul(grad_bias, standard, grad_gain)
        grad_x = torch.addcmul(grad, shares[:, None], through_batch, value=-1).mul_(scale)
        return grad_x, grad_gain, grad_bias, None, None
