"""P-GNN's messages, reduced as they are made: nodes x sets x width values are never stored."""

from typing import Any

import numpy as np
import torch
from numba import prange
from numpy import ndarray as Array
from torch import Tensor
from torch.autograd.function import once_differentiable

from gnnx.ops.launch import chunk_bounds, chunk_loop, launch, like, matrix, row_loop
from gnnx.structure import checked_ids


class AnchorTable:
    """The result of `gk.anchor_distances`, and how many of its columns each node's graph has.

    `set_counts` defaults to all of them.
    """

    def __init__(self, distance: Array, nearest: Array, set_counts: Array | None = None) -> None:
        num_nodes, num_sets = distance.shape
        set_counts = np.full(num_nodes, num_sets) if set_counts is None else set_counts
        if nearest.shape != distance.shape or set_counts.shape != (num_nodes,):
            raise ValueError(
                f"Distances of shape {distance.shape} need nearest anchors of that shape and "
                f"{num_nodes} set counts, not {nearest.shape} and {set_counts.shape}."
            )
        self.distance = checked_ids(distance, num_nodes, "distance", lowest=-1)
        self.nearest = checked_ids(nearest, num_nodes, "anchor", lowest=-1)
        self.set_counts = checked_ids(set_counts, num_sets + 1, "set count")


def anchor_messages(
    anchors: AnchorTable, sent: Tensor, own: Tensor, readout: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each node's mean message, and each message's product with `readout`.

        message[v, j] = relu(sent[nearest[v, j]] / (distance[v, j] + 1) + own[v])

    With no anchor in reach the first term is 0. A set that v's graph lacks is left out of the
    mean, and its product is 0.

    Shapes: sent and own (N, D); readout (D,) -> (N, D) and (N, sets).
    """
    return _AnchorMessages.apply(sent, own, readout, anchors)


class _AnchorMessages(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, sent: Tensor, own: Tensor, readout: Tensor, anchors: AnchorTable
    ) -> tuple[Tensor, Tensor]:
        num_nodes, num_sets = anchors.distance.shape
        values = matrix(sent, "features", num_nodes)
        ctx.save_for_backward(sent, own, readout)
        ctx.bounds = chunk_bounds(num_nodes, num_sets * values.shape[1])
        ctx.operands = (
            anchors.distance,
            anchors.nearest,
            anchors.set_counts,
            values,
            like(values, own, "own features", *values.shape),
            like(values, readout, "readout weights", values.shape[1]),
        )
        mean, products = sent.new_zeros(sent.shape), sent.new_zeros(num_nodes, num_sets)
        args = (*ctx.operands, mean.numpy(), products.numpy())
        launch(_forward, _forward_parallel, ctx.bounds, *args)
        return mean, products

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_mean: Tensor, grad_products: Tensor) -> tuple[Tensor | None, ...]:
        sent = ctx.saved_tensors[0]
        # Nodes of different chunks share anchors, so each chunk sums into a copy of its own.
        grad_sent = sent.new_zeros(len(ctx.bounds) - 1, *sent.shape)
        grad_own = sent.new_zeros(sent.shape)
        grad_readout = sent.new_zeros(len(ctx.bounds) - 1, sent.shape[1])
        grads = (matrix(grad_mean, "gradients"), matrix(grad_products, "gradients"))
        results = (grad_sent.numpy(), grad_own.numpy(), grad_readout.numpy())
        launch(_backward, _backward_parallel, ctx.bounds, *ctx.operands, *grads, *results)
        return grad_sent.sum(0), grad_own, grad_readout.sum(0), None


@row_loop
def _forward(
    chunk: int,
    start: int,
    stop: int,
    distance: Array,
    nearest: Array,
    set_counts: Array,
    sent: Array,
    own: Array,
    readout: Array,
    mean: Array,
    products: Array,
) -> None:
    number = sent.dtype.type
    zero, one = number(0), number(1)
    for v in range(start, stop):
        share = one / number(max(set_counts[v], 1))
        for k in range(set_counts[v]):
            anchor = nearest[v, k] if nearest[v, k] >= 0 else v
            closeness = one / number(distance[v, k] + 1) if distance[v, k] >= 0 else zero
            total = zero
            for j in range(sent.shape[1]):
                z = closeness * sent[anchor, j] + own[v, j]
                message = zero if z < 0 else z
                mean[v, j] += share * message
                total += readout[j] * message
            products[v, k] = total


@row_loop
def _backward(
    chunk: int,
    start: int,
    stop: int,
    distance: Array,
    nearest: Array,
    set_counts: Array,
    sent: Array,
    own: Array,
    readout: Array,
    grad_mean: Array,
    grad_products: Array,
    grad_sent: Array,
    grad_own: Array,
    grad_readout: Array,
) -> None:
    number = sent.dtype.type
    zero, one = number(0), number(1)
    for v in range(start, stop):
        share = one / number(max(set_counts[v], 1))
        for k in range(set_counts[v]):
            anchor = nearest[v, k] if nearest[v, k] >= 0 else v
            closeness = one / number(distance[v, k] + 1) if distance[v, k] >= 0 else zero
            grad_product = grad_products[v, k]
            for j in range(sent.shape[1]):
                z = closeness * sent[anchor, j] + own[v, j]
                passed = share * grad_mean[v, j] + grad_product * readout[j]
                passed = passed if z > 0 else zero
                grad_own[v, j] += passed
                grad_sent[chunk, anchor, j] += closeness * passed
                grad_readout[chunk, j] += grad_product * (z if z > 0 else zero)


@chunk_loop
def _forward_parallel(bounds: Array, args: tuple) -> None:
    for chunk in prange(len(bounds) - 1):
        _forward(np.int64(chunk), bounds[chunk], bounds[chunk + 1], *args)


@chunk_loop
def _backward_parallel(bounds: Array, args: tuple) -> None:
    for chunk in prange(len(bounds) - 1):
        _backward(np.int64(chunk), bounds[chunk], bounds[chunk + 1], *args)
