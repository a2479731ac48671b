"""The contrastive loss of two views, a tile at a time. It is plain torch, so it runs on any device.

The unit rows of both views are stacked, and their similarities form one symmetric matrix. Only the
tiles on and above its diagonal are computed: once for the sums, and again for the gradient.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gnnx.ops.linear import product
from gnnx.ops.tensors import first_derivatives

# A CPU tile stays in a core's cache. Other devices want few, large launches.
_CPU_TILE, _DEVICE_TILE = 512, 8192
# Powers of 2 up to this exponent, their sums and their ratios all fit float32 with no shift.
_MAX_EXPONENT = 48


def contrastive_loss(
    first: Tensor, second: Tensor, temperature: float, *, tile: int | None = None
) -> Tensor:
    """GRACE's loss (Zhu et al., 2020, arXiv:2006.04131), exactly.

        mean over i of  log(sum of exp(y[i] . y[j] / t) over j != i) - y[i] . y[i'] / t

    Here y stacks the rows of both views, scaled to unit length, and i' is row i's partner in the
    other view. It has first derivatives only.

    Parameters
    ----------
    first, second
        The two views of the same nodes, each of shape (nodes, width).
    temperature
        The t above. Any positive value is safe from overflow.
    tile
        The side of a tile. Memory is O(nodes * width + tile**2).

    Examples
    --------
    >>> first = torch.tensor([[1.0, 0.0], [0.0, 1.0], [3.0, 4.0]])
    >>> second = torch.tensor([[4.0, 3.0], [0.0, 2.0], [-1.0, 0.0]])
    >>> round(contrastive_loss(first, second, 0.5).item(), 4)
    1.6988
    """
    if first.ndim != 2 or first.shape != second.shape or not len(first):
        raise ValueError(
            f"The views have shapes {tuple(first.shape)} and {tuple(second.shape)}: "
            "give two of one shape, (nodes, width), with at least one node."
        )
    if not 0 < temperature < math.inf:
        raise ValueError(f"The temperature is {temperature}: give a positive number.")
    if tile is None:
        tile = _CPU_TILE if first.is_cpu else _DEVICE_TILE
    if tile < 1:
        raise ValueError(f"The tile is {tile}: give at least 1 row.")
    rows = torch.cat([first, second])
    rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
    return _ContrastiveLoss.apply(rows, temperature, tile)


class _ContrastiveLoss(torch.autograd.Function):
    """Works in base 2, since torch's exp2 is several times faster than its exp on a CPU."""

    @staticmethod
    @torch.autocast("cpu", enabled=False)
    @torch.autocast("cuda", enabled=False)
    def forward(ctx: Any, rows: Tensor, temperature: float, tile: int) -> Tensor:
        largest = math.log2(math.e) / temperature
        lengths = rows.norm(dim=1, keepdim=True).clamp_(min=1e-12)
        scales = math.sqrt(largest) / lengths
        y = rows * scales  # so that a product of two rows is an exponent
        ctx.largest, ctx.parts = largest, -(-len(y) // tile)
        sums = _plain_log_sums if largest <= _MAX_EXPONENT else _shifted_log_sums
        log_sums = sums(y, ctx.parts)
        ctx.save_for_backward(y, scales, log_sums)
        return (log_sums - torch.linalg.vecdot(y, _partners(y))).mean() * math.log(2)

    @staticmethod
    @first_derivatives
    @torch.autocast("cpu", enabled=False)
    @torch.autocast("cuda", enabled=False)
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        y, scales, log_sums = ctx.saved_tensors
        total = _partners(y).mul_(-2)
        blocks, totals = y.tensor_split(ctx.parts), total.tensor_split(ctx.parts)
        logs, inverses = (each.tensor_split(ctx.parts) for each in (log_sums, (-log_sums).exp2()))
        # Sums down a tile's columns are kept transposed, so that no tile has to be.
        columns = [block.T.contiguous() for block in blocks]
        column_totals = [torch.zeros_like(block) for block in columns]
        for i, j, tile in _tiles(y, ctx.parts):
            # Each pair's softmax weight in its row, plus that in its column.
            if ctx.largest <= _MAX_EXPONENT:
                weights = tile.exp2_().mul_(inverses[i][:, None] + inverses[j])
            else:
                weights = (tile - logs[i][:, None]).exp2_().add_(tile.sub_(logs[j]).exp2_())
            totals[i].add_(product(weights, blocks[j].T))
            if i != j:
                column_totals[j].add_(product(columns[i], weights.T))
        for block, transposed in zip(totals, column_totals, strict=True):
            block.add_(transposed.T)
        # A row's length changes nothing, so the gradient has no part along the row.
        total.addcmul_(y, torch.linalg.vecdot(total, y)[:, None], value=-1 / ctx.largest)
        return total.mul_(scales * (grad * math.log(2) / len(y))), None, None


def _partners(y: Tensor) -> Tensor:
    return y.roll(len(y) // 2, 0)


def _tiles(y: Tensor, parts: int) -> Iterator[tuple[int, int, Tensor]]:
    """The upper tiles of y y^T, with minus infinity where a row meets itself."""
    blocks = y.tensor_split(parts)
    for i in range(parts):
        yield i, i, product(blocks[i], blocks[i]).fill_diagonal_(-math.inf)
        for j in range(i + 1, parts):
            yield i, j, product(blocks[i], blocks[j])


def _plain_log_sums(y: Tensor, parts: int) -> Tensor:
    total = y.new_zeros(len(y))
    sums = total.tensor_split(parts)
    for i, j, tile in _tiles(y, parts):
        sums[i].add_(tile.exp2_().sum(1))
        if i != j:
            sums[j].add_(tile.sum(0))
    return total.log2_()


def _shifted_log_sums(y: Tensor, parts: int) -> Tensor:
    total = y.new_full((len(y),), -math.inf)
    sums = total.tensor_split(parts)
    for i, j, tile in _tiles(y * math.sqrt(math.log(2)), parts):
        torch.logaddexp(sums[i], tile.logsumexp(1), out=sums[i])
        if i != j:
            torch.logaddexp(sums[j], tile.logsumexp(0), out=sums[j])
    return total.div_(math.log(2))
