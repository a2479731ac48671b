"""Distances to anchor sets on a GPU.

Each node has a key for each set: a tag in its top four bits and its anchor's place in the set
below them, so that one atomic minimum finds the nearest anchor and breaks the tie.

The first levels, which hold nearly all of a small-world graph, are sweeps with a thread for each
edge and word of sets; their tag is the hops. A node's word has a bit for each set that has reached
it, so keys are touched only along shortest paths. Then one block of threads takes each set through
all its remaining levels in a single launch, with a queue. The host never asks if a level was empty.
"""

from functools import cache
from typing import Any

import numpy as np

from gnnx_kernels import cuda_graph
from gnnx_kernels.anchors.cuda_sampling import DeviceSets
from gnnx_kernels.anchors.sets import flatten, offsets_of
from gnnx_kernels.checks import check_range, whole_number
from gnnx_kernels.cuda_graph import CudaGraph
from gnnx_kernels.devices import device_of
from gnnx_kernels.inputs import is_instance, loaded
from gnnx_kernels.runtime.compiler import i64, u32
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

SWEEPS = 12  # the other tags are taken
LEAST_WORK_TO_SWEEP = 1 << 22  # entries x sets; for less, the launches cost more than they save
_RANK_BITS = 28
_ONE_HOP = 1 << _RANK_BITS
_RANK = _ONE_HOP - 1
_SETTLED, _QUEUED, _UNSEEN = 13 << _RANK_BITS, 14 << _RANK_BITS, 2**32 - 1
_TAIL_SPACING = 16  # a cache line for each queue's tail


@routine
def _lowest_column(bits: int) -> int:
    """The set of the lowest bit in a word of this layer."""
    return cuda.blockIdx.y * LANES + cuda.popc(u32((bits & -bits) - 1))


@routine
def _enqueue(queues: Any, node: int, column: int) -> None:
    """Add the pieces of a node's row. A queue has room for each piece once."""
    firsts, entries, tails = queues
    first, count = firsts[node], firsts[node + 1] - firsts[node]
    place = cuda.atomic.add(tails, (column, 0), count)
    for i in range(count):
        entries[column, place + i] = first + i


@kernel
def _seed(count: int, sets: Any, keys: Array, seen: Array) -> None:
    anchors, offsets = sets
    for item in share_of(count):
        place = offsets[0] + item
        node, column = anchors[place], lower_bound(offsets, 0, offsets.size, place + 1) - 1
        cuda.atomic.min(keys, (node, column), place - offsets[column])
        cuda.atomic.or_(seen, (column // LANES, node), u32(1 << column % LANES))


@kernel
def _sweep(count: int, src: Array, dst: Array, keys: Array, before: Array, seen: Array) -> None:
    """Go one level on. The keys that it reads were final `before`, and it writes only others."""
    word = cuda.blockIdx.y
    for edge in share_of(count):
        parent, node = src[edge], dst[edge]
        news = i64(before[word, parent]) & ~i64(before[word, node])
        if news:
            cuda.atomic.or_(seen, (word, node), u32(news))
        while news:
            column, news = _lowest_column(news), news & (news - 1)
            cuda.atomic.min(keys, (node, column), i64(keys[parent, column]) + _ONE_HOP)


@kernel
def _hand_over(count: int, before: Array, seen: Array, queues: Any) -> None:
    """Start the queues with the last level that was swept."""
    for node in share_of(count):
        news = i64(seen[cuda.blockIdx.y, node]) & ~i64(before[cuda.blockIdx.y, node])
        while news:
            _enqueue(queues, node, _lowest_column(news))
            news &= news - 1


@kernel
def _drain(count: int, rows: Any, keys: Array, distance: Array, levels: Any, queues: Any) -> None:
    """Finish each set's search in one block, whose threads all loop equally often.

    They read the tail only between the last barrier of a level and the first of the next, when
    none of them changes it.
    """
    (owners, bounds, indices), (_, entries, tails), (sweeps, max_hops) = rows, queues, levels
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
                        # A stale key is only too large, and one thread alone finds it unseen.
                        cell = i64(indices[edge]), column
                        if keys[cell] > key and cuda.atomic.min(keys, cell, key) == _UNSEEN:
                            _enqueue(queues, indices[edge], column)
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


def anchor_distances(graph: CudaGraph, sets: Any, max_hops: int, out: Any) -> Any:
    sets = sets if isinstance(sets, DeviceSets) else list(sets)
    with graph.results(out, 2, (graph.num_nodes, len(sets)), np.int32) as results:
        anchors, offsets = _flatten(sets, graph)
        if results[0].size:
            search(graph, anchors, offsets, max_hops, results)
    return results


def _flatten(sets: Any, graph: CudaGraph) -> tuple[Array, np.ndarray]:
    """`flatten` for sets that may be on the device. The offsets stay on the host."""
    name, device = "Each anchor set", graph.device
    if isinstance(sets, DeviceSets):
        anchors, offsets = cuda_graph.id_array(sets.anchors, name, device), sets.offsets
    elif (homes := set(map(device_of, sets))) <= {"cpu"}:
        anchors, offsets = flatten(sets, graph.num_nodes)
        return xp.array(anchors.view(np.int32)), offsets
    elif homes == {device} and all(is_instance(s, "torch", "Tensor") and s.ndim == 1 for s in sets):
        # One exchange through DLPack, as one for each set would take longer than the search.
        anchors = cuda_graph.id_array(loaded("torch").cat(sets), name, device)
        offsets = offsets_of(sets)
    else:
        sets = [cuda_graph.id_array(members, name, device) for members in sets]
        anchors, offsets = xp.concatenate(sets), offsets_of(sets)
    narrow = anchors.astype(np.int32)  # before the check's wait, after which torch may reuse them
    check_range(*cuda_graph.extremes(anchors), graph.num_nodes, "An anchor set")
    return narrow, offsets


def search(
    graph: CudaGraph, anchors: Array, offsets: np.ndarray, max_hops: int, results: Any
) -> None:
    """Fill the results from checked anchors, as many columns at a time as fit."""
    whole_number(int(np.diff(offsets).max()), "On a GPU, the size of a set", 0, _ONE_HOP)
    num_nodes, num_sets = results[0].shape
    sweeps = min(SWEEPS, max_hops) if graph.indices.size * num_sets >= LEAST_WORK_TO_SWEEP else 0
    fitting = scratch_bytes() // (9 * num_nodes + 4 * graph.most_pieces + 8 * _TAIL_SPACING)
    step = min(max(fitting, 1), MOST_LAYERS * LANES, num_sets)
    edges = (graph.sources(), graph.indices) if sweeps else ()
    if not graph.directed:
        edges = edges[::-1]  # neighbouring threads then write to the same node
    pieces = cache(graph.pieces)  # made while the sweeps run

    def fill(own: np.ndarray, distance: Array, nearest: Array) -> None:
        width, sets, keys = own.size - 1, (anchors, xp.array(own)), nearest.view(np.uint32)
        words = -(-width // LANES)
        before, seen = xp.zeros((2, words, num_nodes), np.uint32)
        nearest.fill(-1)
        launch(_seed, int(own[-1] - own[0]), sets, keys, seen)
        for _ in range(sweeps):
            before[...] = seen
            launch(_sweep, graph.indices.size, *edges, keys, before, seen, layers=words)
        if sweeps < max_hops:
            owners, bounds, firsts = pieces()
            entries = xp.empty((width, owners.size), np.uint32)
            queues = firsts, entries, xp.zeros((width, _TAIL_SPACING), np.int64)
            launch(_hand_over, num_nodes, before, seen, queues, layers=words)
            rows = owners, bounds, graph.indices
            launch(_drain, width * BLOCK, rows, keys, distance, (sweeps, max_hops), queues)
        launch(_finish, distance.size, sets, distance, nearest)

    for start in range(0, num_sets, step):
        distance, nearest = (result[:, start : start + step] for result in results)
        with staged(distance) as distance, staged(nearest) as nearest:
            fill(offsets[start : start + step + 1], distance, nearest)
