"""P-GNN's messages, reduced as they are made: nodes x sets x width values are never stored.

The loops take one node and 16 of its columns at a time, so that the sums over its sets stay in
registers. That leaves one load for each set going forward, and two and a store going back.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.nn import functional

import gnnx_kernels as gk
from gnnx.ops import plain
from gnnx.ops.lanes import lane_sum, where_positive
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.tensors import (
    HUGE_PAGES_FROM,
    array,
    check_matrix,
    first_derivatives,
    like,
    new_rows,
    widened,
)
from gnnx.structure import checked_ids, tensor_on
from gnnx_kernels.runtime.compiler import inline, u64
from gnnx_kernels.runtime.intrinsics import pick, prefetch
from gnnx_kernels.runtime.memory import aligned
from gnnx_kernels.runtime.simd import LANES, load, splat, store


class AnchorTable:
    """The result of `gk.anchor_distances`, and how many of its columns each node's graph has.

    `set_counts` defaults to all of them. `closeness` is 1 / (d + 1) for each distance d up to the
    longest.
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

    @cached_property
    def closeness(self) -> Tensor:
        return torch.from_numpy(1 / np.arange(1, self.distance.max(initial=0) + 2))


class _Searched(AnchorTable):
    """A search's own tables, which need none of the passes that check a user's."""

    def __init__(self, distance: Array, nearest: Array, set_counts: Array) -> None:
        self.distance, self.nearest, self.set_counts = distance, nearest, set_counts


class DeviceAnchors(NamedTuple):
    """An `AnchorTable` that was made on a GPU, and stays there."""

    distance: Tensor
    nearest: Tensor
    set_counts: Tensor
    closeness: Tensor


Anchors = AnchorTable | DeviceAnchors


def search_anchors(
    graph: gk.Graph, sets: list[Array], set_counts: Array, max_hops: int | None, device: Any
) -> Anchors:
    """Run `gk.anchor_distances` on `device`, which is where `graph` is."""
    found = gk.anchor_distances(graph, sets, max_hops=max_hops)
    if device.type == "cpu":
        return _Searched(found[0], found[1], set_counts)
    distance, nearest = (torch.from_dlpack(each).to(device) for each in found)
    longest = max(int(distance.max()), 0) if distance.numel() else 0
    closeness = 1 / torch.arange(1, longest + 2, dtype=torch.float64, device=device)
    return DeviceAnchors(distance, nearest, tensor_on(set_counts, device), closeness)


def anchor_messages(
    anchors: Anchors,
    sent: Tensor,
    own: Tensor,
    readout: Tensor | None = None,
    bias: Tensor | None = None,
    scales: Tensor | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Return each node's mean message and, given `readout`, each ``readout . message + bias``.

        message[v, j] = relu(scales[distance[v, j]] * sent[nearest[v, j]] + own[v])

    `scales` stands in for `anchors.closeness`. With no anchor in reach the first term is 0. A set
    that v's graph lacks is left out of the mean, and its product is 0.

    Shapes: sent and own (N, D); readout (D,); bias (1,) -> (N, D) and (N, sets).
    """
    sent, own = widened(sent), widened(own)
    check_matrix(sent, "features", len(anchors.distance))
    scales = anchors.closeness if scales is None else scales
    if not sent.is_cpu:
        return plain.anchor_messages(anchors, sent, own, readout, bias, scales)
    width = sent.shape[1]
    if padding := -width % LANES:
        sent, own = functional.pad(sent, (0, padding)), functional.pad(own, (0, padding))
        readout = None if readout is None else functional.pad(readout, (0, padding))
    mean, products = _AnchorMessages.apply(sent, own, readout, bias, scales, anchors)
    return mean[:, :width] if padding else mean, None if readout is None else products


class _AnchorMessages(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        sent: Tensor,
        own: Tensor,
        readout: Tensor | None,
        bias: Tensor | None,
        scales: Tensor,
        anchors: AnchorTable,
    ) -> tuple[Tensor, Tensor]:
        values, num_sets = array(sent), anchors.distance.shape[1]
        ctx.save_for_backward(sent, own, readout, scales)
        ctx.bounds = chunk_bounds(len(values), num_sets * values.shape[1] // 4)
        chunks, ctx.dtype = len(ctx.bounds) - 1, values.dtype
        by_distance = like(values, scales, "scales", len(anchors.closeness))
        ctx.operands = (
            *(anchors.distance, anchors.nearest, anchors.set_counts),
            np.concatenate([np.zeros(1, values.dtype), by_distance]),
            _in_huge_pages(values),
            like(values, own, "own features", *values.shape),
            like(values, readout, "readout weights", values.shape[1]),
        )
        # A spare vector keeps each chunk's scratch off the cache lines of the next.
        ctx.scratch = (
            np.empty((chunks, num_sets + LANES), np.int64),
            np.empty((chunks, num_sets + LANES), values.dtype),
        )
        shift = values.dtype.type(0 if bias is None else bias.item())
        mean, partial = new_rows(sent, *sent.shape), sent.new_zeros(chunks, num_sets * LANES)
        products = np.empty((len(values), 0 if readout is None else num_sets), values.dtype)
        writes = (*ctx.scratch, partial.numpy(), mean.numpy(), products)
        run_rows(_forward, ctx.bounds, (*ctx.operands, shift), writes)
        return mean, torch.from_numpy(products)

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad_mean: Tensor, grad_products: Tensor) -> tuple[Tensor | None, ...]:
        sent, _, _, scales = ctx.saved_tensors
        chunks, width = len(ctx.bounds) - 1, sent.shape[1]
        _, _, wants_readout, wants_bias, wants_scales, _ = ctx.needs_input_grad
        # Nodes of different chunks share anchors, so each chunk sums into a copy of its own.
        zeros = aligned(chunks * sent.numel(), ctx.dtype, zeroed=True)
        results = grad_sent, grad_own, grad_readout, grad_scales = (
            torch.from_numpy(zeros.reshape(chunks, *sent.shape)),
            new_rows(sent, *sent.shape),
            sent.new_zeros(chunks, width + LANES),  # and then the bias
            sent.new_zeros(chunks, wants_scales * (len(scales) + 1), LANES),
        )
        reads = (*ctx.operands, array(grad_mean), array(grad_products))
        run_rows(_backward, ctx.bounds, reads, (*ctx.scratch, *(each.numpy() for each in results)))
        grad_readout = grad_readout.sum(0)
        return (
            grad_sent[0] if chunks == 1 else grad_sent.sum(0),
            grad_own,
            grad_readout[:width] if wants_readout else None,
            grad_readout[width : width + 1] if wants_bias else None,
            grad_scales[:, 1:].sum((0, 2)) if wants_scales else None,
            None,
        )


def _in_huge_pages(values: Array) -> Array:
    """A copy of a large array. Rows are read at random, and torch's small pages swamp the TLB."""
    if values.nbytes < HUGE_PAGES_FROM:
        return values
    copy = aligned(values.size, values.dtype.type).reshape(values.shape)
    np.copyto(copy, values)
    return copy


@inline
def _look_up(table: Any, v: int, scales: Array, sent: Array, rows: Array, weights: Array) -> int:
    """Note where each of v's anchors starts in `sent`, and its scale. Returns how many it has."""
    distance, nearest, set_counts = table
    for k in range(u64(set_counts[v])):
        # A missing anchor adds 0 to some row: a different one for each, lest the writes queue up.
        anchor = pick(nearest[v, k] < 0, min(np.int64(k), len(sent) - 1), nearest[v, k])
        rows[k], weights[k] = anchor * sent.shape[1], scales[u64(distance[v, k] + 1)]
    return set_counts[v]


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    distance, nearest, set_counts, scales, sent, own, readout, bias = reads
    all_rows, all_weights, all_partial, mean, products = writes
    number, width, table = sent.dtype.type, sent.shape[1], (distance, nearest, set_counts)
    zero = splat(number(0))
    rows, weights, partial = all_rows[chunk], all_weights[chunk], all_partial[chunk]
    for v in range(start, stop):
        count = u64(_look_up(table, v, scales, sent, rows, weights))
        share = splat(number(1) / number(max(count, u64(1))))
        for j in range(0, width, LANES):
            mine, total = load(own, v * width + j), zero
            towards = load(readout, j) if readout.size else zero
            for k in range(count):
                prefetch(sent, rows[k] + j + LANES)
                z = splat(weights[k]) * load(sent, rows[k] + j) + mine
                message = where_positive(z, z)
                total += message
                if readout.size:
                    place = k * u64(LANES)
                    store(partial, place, load(partial, place) + towards * message)
            store(mean, v * width + j, share * total)
        for k in range(u64(products.shape[1])):
            place = k * u64(LANES)
            products[v, k] = lane_sum(load(partial, place)) + bias if k < count else number(0)
            store(partial, place, zero)


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    distance, nearest, set_counts, scales, sent, own, readout, grad_mean, grad_products = reads
    all_rows, all_weights, all_grad_sent, grad_own, all_grad_readout, all_grad_scales = writes
    number, width, table = sent.dtype.type, sent.shape[1], (distance, nearest, set_counts)
    zero = splat(number(0))
    rows, weights, grad_sent = all_rows[chunk], all_weights[chunk], all_grad_sent[chunk]
    grad_readout, grad_scales = all_grad_readout[chunk], all_grad_scales[chunk]
    for v in range(start, stop):
        count = u64(_look_up(table, v, scales, sent, rows, weights))
        share = splat(number(1) / number(max(count, u64(1))))
        for j in range(0, width, LANES):
            mine, of_mean = load(own, v * width + j), share * load(grad_mean, v * width + j)
            towards = load(readout, j) if readout.size else zero
            to_own = to_readout = zero
            for k in range(count):
                row, weight = rows[k] + j, splat(weights[k])
                of_product = splat(grad_products[v, k]) if readout.size else zero
                prefetch(sent, row + LANES)
                prefetch(grad_sent, row + LANES)
                theirs = load(sent, row)
                z = weight * theirs + mine
                passed = where_positive(z, of_product * towards + of_mean)
                to_own += passed
                to_readout += of_product * where_positive(z, z)
                store(grad_sent, row, load(grad_sent, row) + weight * passed)
                if grad_scales.size:
                    place = (distance[v, k] + 1) * LANES
                    store(grad_scales, place, load(grad_scales, place) + theirs * passed)
            store(grad_own, v * width + j, to_own)
            store(grad_readout, j, load(grad_readout, j) + to_readout)
        to_bias = number(0)
        for k in range(min(count, u64(grad_products.shape[1]))):
            to_bias += grad_products[v, k]
        grad_readout[width] += to_bias
