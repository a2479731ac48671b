"""The units of work: a block is up to 16 columns of one tile of nodes.

A tile is a run of nodes with no edge leaving it. With ``g = tile * sets + j``, the anchors that set
j has in a tile are ``members[bounds[g]:bounds[g + 1]]``, in the order listed.
"""

from typing import Any

import numpy as np

from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import i64, inline, kernel, routine, u64
from gnnx_kernels.runtime.intrinsics import prefetch
from gnnx_kernels.runtime.simd import (
    LANES,
    store_first,
)

_ROWS_AHEAD = 16


@kernel
def group_anchors(
    anchors: np.ndarray,
    offsets: np.ndarray,
    tile_of: np.ndarray,
    bounds: np.ndarray,
    members: np.ndarray,
) -> None:
    """Sort the anchors by tile and then by set. `bounds` is zeroed, with one entry to spare."""
    num_sets = offsets.size - 1
    for column in range(num_sets):
        for i in row(offsets, column):
            bounds[tile_of[u64(anchors[i])] * num_sets + column + 2] += 1
    for i in range(bounds.size - 1):
        bounds[i + 1] += bounds[i]
    for column in range(num_sets):
        for i in row(offsets, column):
            group = u64(tile_of[u64(anchors[i])] * num_sets + column + 1)
            members[u64(bounds[group])] = anchors[i]
            bounds[group] += 1


@routine
def find_block(item: int, cuts: np.ndarray, bounds: np.ndarray, num_sets: int, width: int) -> Any:
    """A block's tile number, first node and size, first column, and bounds for `width` columns."""
    index, block = divmod(i64(item), (num_sets + LANES - 1) // LANES)
    column = block * LANES
    group = index * num_sets + column
    own = bounds[group : group + min(width, num_sets - column) + 1]
    return index, (cuts[index], cuts[index + 1] - cuts[index]), column, own


@inline
def write_row(results: Any, node: int, column: int, lanes: int, hops: Any, anchors: Any) -> None:
    distance, nearest = results
    width = distance.shape[1]
    for lane in (0, LANES - 1):
        prefetch(distance, (node + _ROWS_AHEAD) * width + column + lane)
        prefetch(nearest, (node + _ROWS_AHEAD) * width + column + lane)
    store_first(distance, node * width + column, hops, lanes)
    store_first(nearest, node * width + column, anchors, lanes)
