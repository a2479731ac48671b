"""Many attacked graphs as one small one, which holds only what each target can hear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

import gnnx_kernels as gk
from gnnx.data import Dataset, undirected
from gnnx.data.dataset import offsets_of
from gnnx.data.splits import take_rows
from gnnx.robust.attack.flips import Flip, flip_bits, flip_edges

Case = tuple[int, Sequence[Flip]]
"""A target, and the flips to make."""

_NODES_A_BATCH = 1 << 13


def surroundings(
    dataset: Dataset, graph: gk.Graph, cases: Sequence[Case], hops: int
) -> Iterator[tuple[Dataset, np.ndarray, np.ndarray]]:
    """Yield batches of the cases in order, each as a data set, its nodes' ids and its targets.

    A case is the subgraph within `hops` of its target, after its flips. Edges that leave it end at
    spare nodes instead, so that all degrees stay true. Those are too far away to be heard, and so
    `hops` rounds of message passing give the target what it gets on the whole attacked graph.
    """
    batch = _Batch()
    for target, flips in cases:
        batch.add(flip_edges(graph, flips), target, flips, hops)
        if batch.size >= _NODES_A_BATCH:
            yield batch.pack(dataset)
            batch = _Batch()
    if batch.size:
        yield batch.pack(dataset)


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
        self.parts.append((ego.src + start, ego.dst + start, ego.roots + start, nodes, cut))
        for flip in flips:
            if flip.kind == "feature":
                rows = start + np.flatnonzero(nodes == flip.node)
                self.bits += [(row, flip.other) for row in rows.tolist()]
        self.size += len(nodes)

    def pack(self, dataset: Dataset) -> tuple[Dataset, np.ndarray, np.ndarray]:
        src, dst, targets, nodes, cut = map(np.concatenate, zip(*self.parts, strict=True))
        inside = np.arange(self.size).repeat(cut)
        spare = self.size + np.arange(len(inside)) - offsets_of(cut)[inside]
        rows = np.append(nodes, np.zeros(cut.max(), int))
        src, dst, _ = undirected(np.append(src, inside), np.append(dst, spare), len(rows))
        features = flip_bits(take_rows(dataset.node_features, rows), self.bits)
        sizes = np.array([len(rows)])
        packed = replace(dataset, src=src, dst=dst, graph_sizes=sizes, node_features=features)
        return replace(packed, labels=None, split={}, folds=(), node_ids=None), rows, targets
