"""The Gram matrices of three classic graph kernels. Each is a dot product of counts."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnnx.data import Dataset
from gnnx.data.dataset import offsets_of, pair_keys

MAX_GRAPHS = 5_000
MAX_WL_SIZE = 2_000_000
MAX_PATH_PAIRS = 50_000_000
MAX_PATH_LABELS = 100
WL_DEPTHS = (1, 2, 3, 4, 5)
GRAPHLET_SAMPLES = 500
_GRAPHLET_NODES = 6

# A kernel's own settings, and its matrix with them.
Gram = tuple[dict[str, int], np.ndarray]


def gram_matrices(
    kernel: str, dataset: Dataset, encodings: np.ndarray | None = None, seed: int = 0
) -> list[Gram]:
    """One float32 matrix for each setting of "graphlet", "sp" or "wl", scaled to a unit diagonal.

    An entry depends on its two graphs alone, so one matrix serves every split.
    """

    def at_most(limit: int, count: int, what: str) -> None:
        if count > limit:
            raise ValueError(
                f"{dataset.name} has {count:,} {what}, but {kernel}-svm takes at most {limit:,}: "
                "use a neural model, such as rwnn."
            )

    at_most(MAX_GRAPHS, dataset.num_graphs, "graphs")
    if kernel == "graphlet":
        counts = graphlet_counts(dataset, seed).astype(np.float64)
        return [({}, _unit_diagonal(counts @ counts.T))]
    if kernel == "sp":
        pairs = int(np.square(dataset.graph_sizes, dtype=np.int64).sum())
        at_most(MAX_PATH_PAIRS, pairs, "pairs of nodes within graphs")
        labels = node_labels(dataset, encodings)
        at_most(MAX_PATH_LABELS, labels.max(initial=0) + 1, "distinct node labels")
        gram = _grakel(kernel).ShortestPath().fit_transform(_grakel_graphs(dataset, labels))
        return [({}, _unit_diagonal(gram))]
    at_most(MAX_WL_SIZE, dataset.num_nodes + dataset.num_edges, "nodes and edges")
    wl = _grakel(kernel).WeisfeilerLehman
    graphs = list(_grakel_graphs(dataset, node_labels(dataset, encodings)))
    return [
        ({"depth": depth}, _unit_diagonal(wl(n_iter=depth).fit_transform(graphs)))
        for depth in WL_DEPTHS
    ]


def node_labels(dataset: Dataset, encodings: np.ndarray | None = None) -> np.ndarray:
    """Number the distinct rows of encodings and whole-number features from 0.

    A column of measurements would make every node unique, so it is left out.
    """
    columns = [np.zeros((dataset.num_nodes, 1))]
    if features := dataset.node_features:
        values = features.values.toarray() if sparse.issparse(features.values) else features.values
        columns.append(values[:, (values == values.round()).all(axis=0)])
    if encodings is not None:
        columns.append(encodings)
    return np.unique(np.hstack(columns, dtype=np.float32), axis=0, return_inverse=True)[1].ravel()


def graphlet_counts(dataset: Dataset, seed: int, samples: int = GRAPHLET_SAMPLES) -> np.ndarray:
    """Count the isomorphism classes of random induced subgraphs of 3 to 6 nodes: (graphs, classes).

    Sizes are uniform, up to the graph's own. Each row sums to `samples`. GraKeL's sampler is not
    used, as it counts a class once too often in every graph but the first to have it.
    """
    rng = np.random.default_rng(seed)
    graphs = np.repeat(np.arange(dataset.num_graphs), samples)
    nodes = dataset.graph_sizes[graphs].astype(np.int64)
    sizes = rng.integers(np.minimum(nodes, 3), np.minimum(nodes, _GRAPHLET_NODES) + 1)
    starts = offsets_of(dataset.graph_sizes)[graphs]
    # The edges' keys are sorted, and the last is there for searches that pass them all.
    keys = pair_keys(dataset.src[::2], dataset.dst[::2], dataset.num_nodes)
    keys = np.append(keys, np.iinfo(np.int64).max)

    chosen = np.zeros((len(graphs), _GRAPHLET_NODES), np.int64)
    masks = np.zeros(len(graphs), np.int64)
    for new in range(_GRAPHLET_NODES):
        # Draw among the nodes that are left, by stepping over each that is taken.
        node = starts + rng.integers(0, np.maximum(nodes - new, 1))
        for taken in np.sort(chosen[:, :new], axis=1).T:
            node += node >= taken
        chosen[:, new] = node
        for old in range(new):
            pair = pair_keys(chosen[:, old], node, dataset.num_nodes)
            is_edge = (keys[np.searchsorted(keys, pair)] == pair) & (new < sizes)
            masks |= is_edge.astype(np.int64) << _bit(old, new)

    # Unused places are isolated nodes, so a size and a class on six nodes make a class.
    shapes = _classes_of_masks()
    classes, columns = np.unique(sizes * len(shapes) + shapes[masks], return_inverse=True)
    cells = np.bincount(
        graphs * len(classes) + columns, minlength=dataset.num_graphs * len(classes)
    )
    return cells.reshape(dataset.num_graphs, len(classes))


def _bit(lower: Any, upper: Any) -> Any:
    return upper * (upper - 1) // 2 + lower


@cache
def _classes_of_masks() -> np.ndarray:
    """The class of each graph on six nodes. A swap and a rotation generate every relabelling."""
    upper, lower = np.tril_indices(_GRAPHLET_NODES, -1)
    masks = np.arange(1 << len(upper))
    edges = masks[:, None] >> _bit(lower, upper) & 1
    nodes = np.arange(_GRAPHLET_NODES)
    images = [
        edges @ (1 << _bit(*np.sort([move[lower], move[upper]], axis=0)))
        for move in (np.r_[1, 0, nodes[2:]], np.roll(nodes, 1))
    ]
    moves = sparse.coo_array((np.ones(2 * len(masks)), (np.tile(masks, 2), np.concatenate(images))))
    return connected_components(moves, directed=False)[1]


def _grakel(kernel: str) -> Any:
    try:
        import grakel
    except ImportError:
        raise ModuleNotFoundError(
            f"{kernel}-svm needs GraKeL: install it with pip install grakel."
        ) from None
    return grakel


def _grakel_graphs(dataset: Dataset, labels: np.ndarray) -> Iterator[list[dict]]:
    """Each graph as GraKeL reads it: every node's weighted neighbours, and every node's label."""
    size = dataset.num_nodes
    rows = sparse.coo_array((np.ones(len(dataset.src)), (dataset.src, dataset.dst)), (size, size))
    neighbours, names = rows.tolil().rows, labels.tolist()
    for start, stop in pairwise(offsets_of(dataset.graph_sizes).tolist()):
        edges = {v: dict.fromkeys(neighbours[v], 1.0) for v in range(start, stop)}
        # GraKeL refuses a graph with no node, so it gets one that is unlike any real node.
        yield [edges or {0: {}}, {v: names[v] for v in range(start, stop)} or {0: -1}]


def _unit_diagonal(gram: np.ndarray) -> np.ndarray:
    """A graph with nothing to count keeps its row of zeros."""
    scale = np.maximum(gram.diagonal(), 1) ** -0.5
    return (gram * scale * scale[:, None]).astype(np.float32)
