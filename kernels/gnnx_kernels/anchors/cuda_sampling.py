"""P-GNN's anchor sets, drawn on a GPU. They are the very sets that `sampling` draws.

There, each anchor comes from one more swap in a graph's deck of nodes. Which two places a swap
touches depends only on its number, so one kernel lists them all at once. Once they are sorted by
place, a thread follows each node from swap to swap, and notes when it is drawn.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnnx_kernels.anchors.sampling import STRIDE
from gnnx_kernels.checks import MAX_NODES, whole_number
from gnnx_kernels.csr import mix
from gnnx_kernels.runtime.compiler import i64, u64
from gnnx_kernels.runtime.cuda import (
    Array,
    kernel,
    launch,
    lower_bound,
    on,
    routine,
    share_of,
    xp,
)

_mix = routine(mix)


class DeviceSets(Sequence[Array]):
    """Anchor sets on a GPU, end to end in `anchors`. Their `offsets` are on the host."""

    def __init__(self, anchors: Array, offsets: np.ndarray, device: str) -> None:
        self.anchors, self.offsets, self.device = anchors, offsets, device

    def __len__(self) -> int:
        return self.offsets.size - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self.anchors[int(self.offsets[chosen]) : int(self.offsets[chosen + 1])]


@kernel
def _list_swaps(count: int, graphs: Any, runs: Any, touches: Array, slots: Array) -> None:
    """Swap t draws from the place of touch 2t. A touch is stored as ``place << 32 | number``."""
    (firsts, states), (starts, first_slots, num_sets) = graphs, runs
    for swap in share_of(count):
        run = lower_bound(starts, 0, starts.size, swap + 1) - 1
        graph, drawn = run // num_sets, swap - starts[run]
        top = firsts[graph] + drawn
        fraction = i64(_mix(states[graph] + u64(swap + 1) * STRIDE) >> u64(11)) * 2.0**-53
        other = top + i64(fraction * (firsts[graph + 1] - top))
        touches[2 * swap] = other << 32 | 2 * swap
        touches[2 * swap + 1] = top << 32 | 2 * swap + 1
        slots[swap] = first_slots[run] + drawn


@kernel
def _follow(count: int, touches: Array, by_place: Array, slots: Array, anchors: Array) -> None:
    for node in share_of(count):
        place, earliest = node, 0
        while True:
            found = lower_bound(by_place, 0, by_place.size, place << 32 | earliest)
            if found == by_place.size or by_place[found] >> 32 != place:
                break
            touch = by_place[found] & 0xFFFFFFFF
            if not touch & 1:
                anchors[slots[touch >> 1]] = node
            place, earliest = touches[touch ^ 1] >> 32, (touch | 1) + 1


def draw(sizes: np.ndarray, shapes: Any, seed: int, restart: bool, device: str) -> Any:
    """`sampling._draw` as `DeviceSets`, for graphs whose `anchor_set_levels` are `shapes`."""
    levels, per_level = (each[:, None] for each in shapes)
    num_sets = int((levels * per_level).max(initial=0))
    level = np.arange(num_sets) // per_level
    # A run is one graph's part of one set. Swaps go graph by graph, and anchors set by set.
    counts = np.where(level < levels, np.maximum(sizes[:, None] >> (level + 1), 1), 0)
    total = whole_number(int(counts.sum()), "On a GPU, the number of anchors", 0, MAX_NODES)
    starts = counts.cumsum().reshape(counts.shape) - counts
    offsets = np.append(0, counts.sum(axis=0).cumsum())
    first_slots = offsets[:-1] + counts.cumsum(axis=0) - counts
    firsts, states = np.append(0, sizes.cumsum()), mix(np.full(sizes.size, seed, u64))
    if restart and total:
        states = mix(states + sizes.astype(u64)) - starts[:, 0].astype(u64) * STRIDE
    with on(device):
        touches, slots, anchors = (xp.empty(size, i64) for size in (2 * total, total, total))
        if total:
            graphs = xp.array(firsts), xp.array(states)
            runs = xp.array(starts.ravel()), xp.array(first_slots.ravel()), num_sets
            launch(_list_swaps, total, graphs, runs, touches, slots)
            launch(_follow, int(firsts[-1]), touches, xp.sort(touches), slots, anchors)
    return DeviceSets(anchors, offsets, device)
