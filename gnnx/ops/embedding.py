"""Rows of category ids as vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops import plain
from gnnx.ops.launch import Arrays, Part, chunk_bounds, row_loop, run_rows
from gnnx.ops.padding import current_padding
from gnnx.ops.tensors import array, check_matrix, first_derivatives, new_rows


def embedding_sum(table: Tensor, ids: Array | Tensor, categories: Sequence[int]) -> Tensor:
    """Sum one row for each column of `ids`, from the columns' tables stacked in `table`.

    Shapes: table (sum(categories), D); ids (N, len(categories)) -> (N, D).
    """
    check_matrix(table, "embeddings", sum(categories))
    if not current_padding():  # padded batches are cut from a data set that was checked whole
        on_host = ids.detach().cpu().numpy() if isinstance(ids, Tensor) else ids
        checked = check_categories(on_host, categories)
        if table.is_cpu:
            return _EmbeddingSum.apply(table, *checked)
    return plain.embedding_sum(table, torch.as_tensor(ids).to(table.device), categories)


def combination_ids(ids: Array, categories: Sequence[int]) -> Array:
    """Number each row among all combinations of categories, as `numpy.ravel_multi_index` does."""
    ids, sizes = check_categories(ids, categories)
    out = np.zeros(len(ids), np.int32)
    _combine(ids, sizes, out)
    return out


def check_categories(ids: Array, categories: Sequence[int]) -> tuple[Array, Array]:
    """Return the ids and each column's number of categories, safe for compiled code."""
    if ids.dtype.kind not in "iu" or ids.shape[1:] != (len(categories),):
        raise TypeError(
            f"Got {ids.dtype} features of shape {ids.shape}: give integer category ids, "
            f"{len(categories)} to a row."
        )
    wide, sizes = ids.astype(np.int64, order="C"), np.array(categories, np.int64)
    row, column = _first_outside(wide, sizes)
    if row >= 0:
        raise ValueError(
            f"Feature {column} of row {row} is {ids[row, column]}: "
            f"use a category from 0 to {categories[column] - 1}."
        )
    return wide, sizes


class _EmbeddingSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, ids: Array, sizes: Array) -> Tensor:
        out = new_rows(table, len(ids), table.shape[1])
        ctx.bounds, ctx.operands = chunk_bounds(len(ids), table.shape[1] * len(sizes)), (ids, sizes)
        run_rows(_forward, ctx.bounds, (ids, sizes, array(table)), (out.numpy(),))
        return out

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        ids, sizes = ctx.operands
        # Rows of different chunks share categories, so each chunk sums into a copy of its own.
        copies = grad.new_zeros(len(ctx.bounds) - 1, sizes.sum(), grad.shape[1])
        run_rows(_backward, ctx.bounds, (ids, sizes, array(grad)), (copies.numpy(),))
        return copies.sum(0), None, None


@row_loop
def _first_outside(ids: Array, sizes: Array) -> tuple[int, int]:
    for row in range(len(ids)):
        for column in range(len(sizes)):
            if not 0 <= ids[row, column] < sizes[column]:
                return row, column
    return -1, -1


@row_loop
def _combine(ids: Array, sizes: Array, out: Array) -> None:
    for row in range(len(ids)):
        for column in range(len(sizes)):
            out[row] = out[row] * sizes[column] + ids[row, column]


@row_loop
def _forward(part: Part, reads: Arrays, writes: Arrays) -> None:
    _, start, stop = part
    ids, sizes, table = reads
    (out,) = writes
    for row in range(start, stop):
        for j in range(table.shape[1]):
            out[row, j] = 0
        first = 0
        for column in range(len(sizes)):
            t = first + ids[row, column]
            for j in range(table.shape[1]):
                out[row, j] += table[t, j]
            first += sizes[column]


@row_loop
def _backward(part: Part, reads: Arrays, writes: Arrays) -> None:
    chunk, start, stop = part
    ids, sizes, grad = reads
    (copies,) = writes
    for row in range(start, stop):
        first = 0
        for column in range(len(sizes)):
            t = first + ids[row, column]
            for j in range(grad.shape[1]):
                copies[chunk, t, j] += grad[row, j]
            first += sizes[column]
