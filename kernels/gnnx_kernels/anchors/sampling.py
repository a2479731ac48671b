"""P-GNN's random anchor sets."""

import os
from collections.abc import Sequence
from itertools import pairwise
from numbers import Number
from typing import Any

import numpy as np

from gnnx_kernels.checks import MAX_NODES, extremes, id_array, real_number, whole_number
from gnnx_kernels.csr import mix
from gnnx_kernels.devices import Device, choose
from gnnx_kernels.runtime.compiler import i64, inline, kernel, u64
from gnnx_kernels.runtime.memory import read_only, require_memory
from gnnx_kernels.runtime.threads import run_serial

_MAX_COPIES = 10_000
STRIDE = u64(0x9E3779B97F4A7C15)  # of SplitMix64's state


@inline
def _shape(size: int, copies: float) -> tuple[int, int]:
    levels = int(size > 0)
    while size >> (levels + 1):
        levels += 1
    return levels, max(1, int(copies * levels))


@kernel
def _shapes(sizes: np.ndarray, copies: float, shapes: np.ndarray) -> None:
    for graph in range(sizes.size):
        shapes[0, graph], shapes[1, graph] = _shape(sizes[graph], copies)


@kernel
def _count(sizes: np.ndarray, copies: float, offsets: np.ndarray) -> None:
    for size in sizes:
        levels, per_level = _shape(size, copies)
        for level in range(levels):
            for column in range(level * per_level, (level + 1) * per_level):
                offsets[column + 1] += max(1, size >> (level + 1))
    for column in range(offsets.size - 1):
        offsets[column + 1] += offsets[column]


@kernel
def _draw(
    sizes: np.ndarray,
    copies: float,
    seed: int,
    restart: bool,
    cursor: np.ndarray,
    deck: np.ndarray,
    anchors: np.ndarray,
) -> None:
    first = 0
    state = mix(u64(seed))
    for size in sizes:
        if restart:
            state = mix(mix(u64(seed)) + u64(size))
        for node in range(size):
            deck[node] = node
        levels, per_level = _shape(size, copies)
        for level in range(levels):
            count = max(1, size >> (level + 1))
            for column in range(level * per_level, (level + 1) * per_level):
                start = cursor[column]
                # A partial shuffle is uniform whatever order the last one left the deck in.
                for drawn in range(count):
                    state += STRIDE
                    fraction = i64(mix(state) >> u64(11)) * 2.0**-53
                    other = u64(drawn + int(fraction * (size - drawn)))
                    deck[drawn], deck[other] = deck[other], deck[drawn]
                    anchors[u64(start + drawn)] = first + deck[drawn]
                cursor[column] += count
        first += size


def _checked(num_nodes: Any, copies: float) -> tuple[np.ndarray, int, float]:
    """The graph sizes, the largest of them, and `copies`."""
    copies = real_number(copies, "copies")
    if not 0 < copies <= _MAX_COPIES:
        raise ValueError(f"copies must be above 0 and at most {_MAX_COPIES:,}, not {copies}.")
    if isinstance(num_nodes, Number):
        size = whole_number(num_nodes, "num_nodes", 0, MAX_NODES)
        return read_only(np.array([size], np.int64)), size, copies
    if not (isinstance(num_nodes, Sequence) or hasattr(num_nodes, "__array__")):
        raise TypeError(
            "num_nodes must be an integer or a list of graph sizes, not a "
            f"{type(num_nodes).__name__}; for a graph, pass as_graph(graph).num_nodes."
        )
    sizes = id_array(np.atleast_1d(num_nodes), "num_nodes").astype(np.int64, copy=False)
    least, largest = extremes(sizes := read_only(sizes))
    whole_number(least, "A graph's size", 0)
    whole_number(max(largest, int(sizes.sum())), "The number of nodes", 0, MAX_NODES)
    return sizes, max(largest, 0), copies


def anchor_set_levels(num_nodes: Any, copies: float = 1) -> tuple[Any, Any]:
    """The number of set sizes that `sample_anchor_sets` draws for a graph, and of sets of each.

    Given an array of graph sizes, returns two arrays.

    Examples
    --------
    >>> anchor_set_levels(400, copies=2)
    (8, 16)
    """
    sizes, largest, copies = _checked(num_nodes, copies)
    if np.ndim(num_nodes) == 0:
        return _shape(largest, copies)
    shapes = np.empty((2, sizes.size), np.int64)
    _shapes(sizes, copies, shapes)
    return shapes[0], shapes[1]


def sample_anchor_sets(
    num_nodes: Any,
    copies: float = 1,
    seed: int | np.random.Generator | None = None,
    *,
    device: Device = None,
) -> list[np.ndarray]:
    """Draw P-GNN's anchor sets (You, Ying and Leskovec, 2019, arXiv:1906.04817).

    With ``m = floor(log2(n))``, level ``i = 1..m`` has ``floor(copies * m)`` independent sets of
    ``n // 2**i`` distinct nodes, each in random order. A graph with a node gets at least one set.

    Parameters
    ----------
    num_nodes : int or int array
        One graph's size, or the sizes of the graphs in a batch. Set j of a batch is the union of
        each graph's own j-th set, numbered as in the disjoint union, so one search serves them
        all. A small graph has no node in the later sets.
    copies : float
        Scales the number of sets of each size.
    seed : int or numpy.random.Generator, optional
        With an int, each graph of a batch draws what it would draw alone. Otherwise graphs of one
        size draw independently. Global random state is neither read nor changed.
    device : optional
        A GPU draws the same sets, and keeps them for `anchor_distances` there.

    Returns
    -------
    list of int64 arrays
        Largest sets first.

    Examples
    --------
    >>> [len(anchors) for anchors in sample_anchor_sets(8, seed=0)]
    [4, 4, 4, 2, 2, 2, 1, 1, 1]
    """
    sizes, largest, copies = _checked(num_nodes, copies)
    if seed is None:
        start, restart = int.from_bytes(os.urandom(8)), False
    elif isinstance(seed, np.random.Generator):
        start, restart = int(seed.integers(2**63)), False
    else:
        start, restart = whole_number(seed, "seed", 0), True
    start %= 2**63 - 25
    if (device := choose(device, "cpu")) != "cpu":
        from gnnx_kernels.anchors import cuda_sampling

        return cuda_sampling.draw(sizes, anchor_set_levels(sizes, copies), start, restart, device)
    levels, per_level = _shape(largest, copies)
    offsets = np.zeros(levels * per_level + 1, np.int64)
    _count(sizes, copies, offsets)
    bounds = offsets.tolist()
    require_memory(8 * bounds[-1] + 4 * largest, "The anchor sets", "lower copies")
    anchors, deck = np.empty(bounds[-1], np.int64), np.empty(largest, np.int32)
    arguments = sizes, copies, start, restart, offsets, deck, anchors
    run_serial(_draw, *arguments, cost=8 * anchors.size)
    return [anchors[begin:end] for begin, end in pairwise(bounds)]
