"""Distances to anchor sets on a GPU.

Each node has a key for each set: a tag in its top four bits and its anchor's place in the set
below them, so that one atomic minimum finds the nearest anchor and breaks the tie.

The first levels, which hold most of a small-world graph, are sweeps over all the edges with a lane
for each set; their tag is the hops. Then one block of threads takes each set through all its
remaining levels in a single launch, with a queue. The host never asks whether a level was empty.
"""

from typing import Any

import numpy as np

from gnnx_kernels import cuda_graph
from gnnx_kernels.anchors.sets import flatten, offsets_of
from gnnx_kernels.checks import check_range, whole_number
from gnnx_kernels.cuda_graph import CudaGraph
from gnnx_kernels.devices import device_of
from gnnx_kernels.inputs import is_instance, loaded
from gnnx_kernels.runtime.compiler import i64
from gnnx_kernels.runtime.cuda import (
    BLOCK,
    LANES,
    MOST_LAYERS,
    Array,
    cuda,
    kernel,
    launch,
    lower_bound,
    routine,
    scratch_bytes,
    share_of,
    staged,
    xp,
)

SWEEPS = 8  # at most 12, as the other tags are taken
LEAST_WORK_TO_SWEEP = 1 << 22  # entries x sets; for less, the launches cost more than they save
_RANK_BITS = 28
_RANK = (1 << _RANK_BITS) - 1
_SETTLED, _QUEUED, _UNSEEN = 13 << _RANK_BITS, 14 << _RANK_BITS, 2**32 - 1
_TAIL_SPACING = 16  # a cache line for each queue's tail


@routine
def _offer(keys: Array, node: int, column: int, key: int, enqueue: bool, queues: Any) -> None:
    """Lower a key. Exactly one thread sees it unseen, so a queue gets each piece at most once."""
    before = cuda.atomic.min(keys, (node, column), key)
    if enqueue and before == _UNSEEN:
        firsts, entries, tails = queues
        first, count = firsts[node], firsts[node + 1] - firsts[node]
        place = cuda.atomic.add(tails, (column, 0), count)
        for i in range(count):
            entries[column, place + i] = first + i


@kernel
def _seed(count: int, sets: Any, keys: Array, sweeps: int, queues: Any) -> None:
    anchors, offsets = sets
    for item in share_of(count):
        place = offsets[0] + item
        column = lower_bound(offsets, 0, offsets.size, place + 1) - 1
        _offer(keys, anchors[place], column, place - offsets[column], sweeps == 0, queues)


@kernel
def _sweep(count: int, inward: Any, keys: Array, hops: int, sweeps: int, queues: Any) -> None:
    """Find the nodes at `hops`. Keys that this sweep writes are too large for it to use."""
    owners, bounds, indices = inward
    limit = hops << _RANK_BITS
    for item in share_of(count):
        piece, column = item // LANES, cuda.blockIdx.y * LANES + item % LANES
        if column < keys.shape[1] and keys[owners[piece], column] >= limit:
            best, last = limit, bounds[piece + 1] - 1
            for edge in range(bounds[piece], last + 1, 4):
                for ahead in range(4):  # repeating the last, so that four loads are under way
                    best = min(best, i64(keys[indices[min(edge + ahead, last)], column]))
            if best < limit:
                _offer(keys, owners[piece], column, best + _RANK + 1, hops == sweeps, queues)


@kernel
def _drain(
    count: int, outward: Any, keys: Array, distance: Array, levels: Any, queues: Any
) -> None:
    """Finish each set's search in one block, whose threads all loop equally often.

    They read the tail only between the last barrier of a level and the first of the next, when
    none of them changes it.
    """
    (owners, bounds, indices), (_, entries, tails), (sweeps, max_hops) = outward, queues, levels
    for column in range(cuda.blockIdx.x, count // BLOCK, cuda.gridDim.x):
        head, tail, hops = 0, tails[column, 0], sweeps
        while head < tail:
            for place in range(head + cuda.threadIdx.x, tail, BLOCK):
                node = owners[entries[column, place]]
                keys[node, column] = i64(keys[node, column]) & _RANK | _SETTLED
                distance[node, column] = hops
            cuda.syncthreads()
            if hops < max_hops:
                for place in range(head + cuda.threadIdx.x, tail, BLOCK):
                    piece = i64(entries[column, place])
                    key = i64(keys[owners[piece], column]) & _RANK | _QUEUED
                    for edge in range(bounds[piece], bounds[piece + 1]):
                        if keys[indices[edge], column] > key:  # a stale key is only too large
                            _offer(keys, indices[edge], column, key, True, queues)
            cuda.syncthreads()
            head, tail, hops = tail, tails[column, 0], hops + 1


@kernel
def _finish(count: int, sets: Any, distance: Array, nearest: Array) -> None:
    """Turn the keys, which are in `nearest`, into results. An unseen key already reads as -1."""
    anchors, offsets = sets
    for item in share_of(count):
        node, column = divmod(item, distance.shape[1])
        key = i64(nearest[node, column]) & _UNSEEN
        if key == _UNSEEN:
            distance[node, column] = -1
        else:
            nearest[node, column] = anchors[offsets[column] + (key & _RANK)]
            if key < _SETTLED:
                distance[node, column] = key >> _RANK_BITS


def anchor_distances(graph: CudaGraph, sets: list[Any], max_hops: int, out: Any) -> Any:
    with graph.results(out, 2, (graph.num_nodes, len(sets)), np.int32) as results:
        anchors, offsets = _flatten(sets, graph)
        if results[0].size:
            search(graph, anchors, offsets, max_hops, results)
    return results


def _flatten(sets: list[Any], graph: CudaGraph) -> tuple[Array, np.ndarray]:
    """`flatten` for sets that may be on the device. The offsets stay on the host."""
    name, device = "Each anchor set", graph.device
    homes = set(map(device_of, sets))
    if homes <= {"cpu"}:
        anchors, offsets = flatten(sets, graph.num_nodes)
        return xp.array(anchors.view(np.int32)), offsets
    if homes == {device} and all(is_instance(s, "torch", "Tensor") and s.ndim == 1 for s in sets):
        # One exchange through DLPack, as one for each set would take longer than the search.
        anchors = cuda_graph.id_array(loaded("torch").cat(sets), name, device)
    else:
        sets = [cuda_graph.id_array(members, name, device) for members in sets]
        anchors = xp.concatenate(sets)
    check_range(*cuda_graph.extremes(anchors), graph.num_nodes, "An anchor set")
    return anchors.astype(np.int32), offsets_of(sets)


def search(
    graph: CudaGraph, anchors: Array, offsets: np.ndarray, max_hops: int, results: Any
) -> None:
    """Fill the results from checked anchors, as many columns at a time as fit."""
    whole_number(int(np.diff(offsets).max()), "On a GPU, the size of a set", 0, _RANK + 1)
    num_nodes, num_sets = results[0].shape
    owners, bounds, firsts = graph.pieces()
    inward = outward = owners, bounds, graph.indices
    sweeps = min(SWEEPS, max_hops) if graph.indices.size * num_sets >= LEAST_WORK_TO_SWEEP else 0
    if sweeps and graph.directed:
        reverse = graph.reverse()
        inward = *reverse.pieces()[:2], reverse.indices
    fitting = scratch_bytes() // (8 * num_nodes + 4 * owners.size + 8 * _TAIL_SPACING)
    step = min(max(fitting, 1), MOST_LAYERS * LANES, num_sets)
    entries = xp.empty((step, owners.size), np.uint32)

    def fill(own: np.ndarray, distance: Array, nearest: Array) -> None:
        width, sets, keys = own.size - 1, (anchors, xp.array(own)), nearest.view(np.uint32)
        queues = firsts, entries, xp.zeros((width, _TAIL_SPACING), np.int64)
        nearest.fill(-1)
        launch(_seed, int(own[-1] - own[0]), sets, keys, sweeps, queues)
        for hops in range(1, sweeps + 1):
            arguments = inward, keys, hops, sweeps, queues
            launch(_sweep, inward[0].size * LANES, *arguments, layers=-(-width // LANES))
        launch(_drain, width * BLOCK, outward, keys, distance, (sweeps, max_hops), queues)
        launch(_finish, distance.size, sets, distance, nearest)

    for start in range(0, num_sets, step):
        distance, nearest = (result[:, start : start + step] for result in results)
        with staged(distance) as distance, staged(nearest) as nearest:
            fill(offsets[start : start + step + 1], distance, nearest)
