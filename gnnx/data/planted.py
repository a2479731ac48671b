"""Random graphs that hide a motif, or else as many edges at random."""

import numpy as np

from gnnx.data.dataset import Dataset, offsets_of, undirected
from gnnx.data.splits import split_in_order
from gnnx.names import known_name

_MOTIF_NODES = 12
_SMALLEST, _LARGEST, _DENSITY = 20, 40, 0.1

# Whether each motif joins the nodes u < v.
MOTIFS = {
    "caveman": lambda u, v: (u // 4 == v // 4) | _on_cycle(u, v),  # three 4-cliques in a ring
    "cycle": lambda u, v: _on_cycle(u, v),
    "grid": lambda u, v: _on_grid(u, v, columns=4),
    "ladder": lambda u, v: _on_grid(u, v, columns=2),
    "star": lambda u, v: u == 0,
}


def planted(motif: str, num_graphs: int = 1000) -> Dataset:
    """Does the graph hold the 12-node `motif`? Every second one does.

    Each graph is a G(n, 0.1) with n from 20 to 40, joined by one random edge to an addition, which
    is its first 12 nodes. In class 1 that is the motif. In class 0 it is a uniformly random graph
    with as many edges, so node and edge counts say nothing of the class.
    """
    motif = known_name(motif, MOTIFS, "motif")
    rng = np.random.default_rng(list(MOTIFS).index(motif))
    labels = np.arange(num_graphs) % 2
    background = rng.integers(_SMALLEST, _LARGEST + 1, num_graphs)
    sizes = background + _MOTIF_NODES
    starts = offsets_of(sizes)[:-1]

    # One row a graph, and one column for each pair of nodes that the largest could have.
    lower, upper = np.triu_indices(_MOTIF_NODES + _LARGEST, 1)
    in_background = (lower >= _MOTIF_NODES) & (upper < sizes[:, None])
    present = in_background & (rng.random(in_background.shape) < _DENSITY)
    shape = MOTIFS[motif](*np.triu_indices(_MOTIF_NODES, 1))
    shuffled = rng.permuted(np.tile(shape, (num_graphs, 1)), axis=1)
    present[:, upper < _MOTIF_NODES] = np.where(labels[:, None], shape, shuffled)
    graphs, pairs = np.nonzero(present)
    bridge = rng.integers(0, _MOTIF_NODES, num_graphs), _MOTIF_NODES + rng.integers(0, background)
    src, dst, _ = undirected(
        np.concatenate([starts[graphs] + lower[pairs], starts + bridge[0]]),
        np.concatenate([starts[graphs] + upper[pairs], starts + bridge[1]]),
        int(sizes.sum()),
    )
    return Dataset(
        f"planted-{motif}",
        "graph",
        "acc",
        src,
        dst,
        sizes,
        labels=labels[:, None].astype(np.float32),
        split=split_in_order(num_graphs),
    )


def _on_cycle(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return (v - u == 1) | (v - u == _MOTIF_NODES - 1)


def _on_grid(u: np.ndarray, v: np.ndarray, columns: int) -> np.ndarray:
    return v // columns - u // columns + abs(v % columns - u % columns) == 1
