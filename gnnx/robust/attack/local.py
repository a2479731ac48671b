"""Many attacked graphs as one small one, which holds only what each target can hear."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of, undirected
from gnnx.data.splits import take_rows
from gnnx.robust.attack.flips import Flip, apply_flips, flip_bits, flip_edges

Case = tuple[int, Sequence[Flip]]
"""A target, and the flips to make."""

_NODES_A_BATCH = 1 << 13


class Part(NamedTuple):
    """A graph that stands for some cases.

    Its node i copies ``nodes[i]`` of the data set, and `targets` has its own node for each case.
    Surroundings come first, each starting with its target, from which its nodes are `hop` away.
    """

    dataset: Dataset
    nodes: np.ndarray
    targets: np.ndarray
    hop: np.ndarray = np.empty(0, np.int32)


def whole(dataset: Dataset, case: Case) -> Part:
    return Part(apply_flips(dataset, case[1]), np.arange(dataset.num_nodes), np.array([case[0]]))


def surroundings(
    dataset: Dataset, graph: gk.Graph, cases: Sequence[Case], hops: int, with_clean: bool = False
) -> Iterator[Part]:
    """Yield the cases in order, in batches. `with_clean` ends each with a copy of the clean graph.

    A case is the subgraph within `hops` of its target, after its flips. Edges that leave it end at
    spare nodes instead, so that all degrees stay true. Those are too far away to be heard, and so
    `hops` rounds of message passing give the target what it gets on the whole attacked graph.
    """
    batch = _Batch()
    for done, (target, flips) in enumerate(cases, 1):
        batch.add(flip_edges(graph, flips), target, flips, hops)
        if batch.size >= _NODES_A_BATCH or done == len(cases):
            yield batch.pack(dataset, with_clean)
            batch = _Batch()


class _Batch:
    def __init__(self) -> None:
        self.size = 0
        self.parts: list[tuple[np.ndarray, ...]] = []
        self.bits: list[tuple[int, int]] = []

    def add(self, graph: gk.Graph, target: int, flips: Sequence[Flip], hops: int) -> None:
        ego = gk.ego_networks(graph, hops, [target])
        nodes, start = ego.node_ids, self.size
        degrees = graph.indptr[nodes + 1] - graph.indptr[nodes]
        cut = degrees - np.bincount(ego.src, minlength=len(nodes))
        once = ego.src < ego.dst
        ends = ego.src[once] + start, ego.dst[once] + start
        self.parts.append((*ends, ego.roots + start, nodes, ego.hop, cut))
        for flip in flips:
            if flip.kind == "feature":
                rows = start + np.flatnonzero(nodes == flip.node)
                self.bits += [(row, flip.other) for row in rows.tolist()]
        self.size += len(nodes)

    def pack(self, dataset: Dataset, with_clean: bool) -> Part:
        src, dst, targets, nodes, hop, cut = map(np.concatenate, zip(*self.parts, strict=True))
        inside = np.arange(self.size).repeat(cut)
        spare = self.size + np.arange(len(inside)) - offsets_of(cut)[inside]
        src, dst = np.append(src, inside), np.append(dst, spare)
        nodes = np.append(nodes, np.zeros(cut.max(), int))
        if with_clean:
            src = np.append(src, dataset.src[::2] + len(nodes))
            dst = np.append(dst, dataset.dst[::2] + len(nodes))
            nodes = np.append(nodes, np.arange(dataset.num_nodes))
        src, dst, _ = undirected(src, dst, len(nodes))
        features = flip_bits(take_rows(dataset.node_features, nodes), self.bits)
        sizes = np.array([len(nodes)])
        packed = Dataset(dataset.name, "node", dataset.metric, src, dst, sizes, features)
        return Part(packed, nodes, targets, hop)
