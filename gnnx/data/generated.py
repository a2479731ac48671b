"""Data sets that are made on the spot, the same each time."""

import numpy as np

from gnnx.data.dataset import Dataset, Features, offsets_of, undirected
from gnnx.data.splits import split_in_order


def rings(num_graphs: int = 2000) -> Dataset:
    """Molecule-like graphs of two rings with side chains. Is one of the rings a 6-ring?

    Atom and bond types are noise. Message passing alone finds this hard; closed walks show it.
    """
    rng = np.random.default_rng(0)
    ring_sizes = rng.integers(4, 9, (num_graphs, 2))
    sizes = ring_sizes.sum(axis=1) + rng.integers(2, 12, num_graphs)
    starts = offsets_of(sizes)[:-1]
    nodes = np.arange(sizes.sum())
    first = np.repeat(starts, sizes)
    place = nodes - first

    # The ring nodes form a path, which two chords close; any later node hangs from an earlier one.
    in_ring = place < np.repeat(ring_sizes.sum(axis=1), sizes)
    parent = np.where(in_ring, nodes - 1, first + rng.integers(0, np.maximum(place, 1)))
    ring_starts = np.stack([starts, starts + ring_sizes[:, 0]], axis=1)
    src, dst, rows = undirected(
        np.concatenate([nodes[place > 0], ring_starts.ravel()]),
        np.concatenate([parent[place > 0], (ring_starts + ring_sizes - 1).ravel()]),
        len(nodes),
    )
    return Dataset(
        "rings",
        "graph",
        "rocauc",
        src,
        dst,
        sizes,
        node_features=Features(rng.integers(0, 4, (len(nodes), 1), np.uint8), (4,)),
        edge_features=Features(rng.integers(0, 2, (len(rows), 1), np.uint8)[rows], (2,)),
        labels=(ring_sizes == 6).any(axis=1, keepdims=True).astype(np.float32),
        split=split_in_order(num_graphs),
    )
