"""The Gram matrices of three classic graph kernels. Each is a dot product of counts."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.train.graphlets import graphlet_counts
from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import jit

MAX_GRAPHS = 5_000
MAX_PATH_PAIRS = 500_000_000
MAX_PATH_LABELS = 100
WL_DEPTHS = 5
# A count that over this share of the graphs have is multiplied faster as a dense column.
_DENSE_SHARE = 1 / 16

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
    labels = node_labels(dataset, encodings)
    if kernel == "sp":
        pairs = int(np.square(dataset.graph_sizes, dtype=np.int64).sum())
        at_most(MAX_PATH_PAIRS, pairs, "pairs of nodes within graphs")
        at_most(MAX_PATH_LABELS, labels.max(initial=0) + 1, "distinct node labels")
        graph = gk.as_graph((dataset.src, dataset.dst), num_nodes=dataset.num_nodes)
        graphs, kinds, counts = _path_counts(*graph.arrays, dataset.offsets[0], labels).T
        return [({}, _unit_diagonal(_dot_products(graphs, kinds, counts, dataset.num_graphs)))]
    owners = np.repeat(np.arange(dataset.num_graphs), dataset.graph_sizes)
    rounds = (
        _dot_products(owners, colours, np.ones(len(owners)), dataset.num_graphs)
        for colours in itertools.islice(wl_colours(dataset, labels), WL_DEPTHS + 1)
    )
    sums = enumerate(itertools.accumulate(rounds))
    return [({"depth": depth}, _unit_diagonal(gram)) for depth, gram in sums if depth]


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


def wl_colours(dataset: Dataset, colours: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `colours`, and then those of each round of 1-WL, numbered from 0.

    A multiset of colours is summed from random 64-bit words, so two collide once in about 2**60.
    """
    rng, ones = np.random.default_rng(0), np.ones(len(dataset.src), np.uint64)
    adjacency = sparse.csr_array((ones, (dataset.src, dataset.dst)), (dataset.num_nodes,) * 2)
    while True:
        yield colours
        own, heard = rng.integers(2**64, size=(2, colours.max(initial=0) + 1), dtype=np.uint64)
        colours = np.unique(own[colours] + adjacency @ heard[colours], return_inverse=True)[1]


@jit
def _path_counts(
    indptr: np.ndarray, indices: np.ndarray, offsets: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Rows of (graph, kind, count), where a kind is a pair's hops and the labels of its ends."""
    num_labels, largest = labels.max() + 1, np.diff(offsets).max()
    counts = np.zeros(largest * num_labels**2, np.int64)
    hops, queue = np.full(len(labels), -1, np.int32), np.empty(largest, np.int32)
    # These first entries give the lists their types, and count nothing.
    entries, kinds = [(0, 0, 0)], [0]
    for graph in range(len(offsets) - 1):
        kinds.clear()
        for start in range(offsets[graph], offsets[graph + 1]):
            reached = _search(indptr, indices, start, hops, queue)
            for node in reached[1:]:
                kind = (hops[node] * num_labels + labels[start]) * num_labels + labels[node]
                if not counts[kind]:
                    kinds.append(kind)
                counts[kind] += 1
            for node in reached:
                hops[node] = -1
        for kind in kinds:
            entries.append((graph, kind, counts[kind]))
            counts[kind] = 0
    return np.array(entries)


@jit
def _search(
    indptr: np.ndarray, indices: np.ndarray, start: int, hops: np.ndarray, queue: np.ndarray
) -> np.ndarray:
    """The nodes in reach of `start`, nearest first. Their `hops`, -1 before, are filled in."""
    queue[0], hops[start] = start, 0
    done, found = 0, 1
    while done < found:
        node = queue[done]
        done += 1
        for edge in row(indptr, node):
            other = indices[edge]
            if hops[other] < 0:
                queue[found], hops[other] = other, hops[node] + 1
                found += 1
    return queue[:found]


def _dot_products(
    graphs: np.ndarray, kinds: np.ndarray, counts: np.ndarray, num_graphs: int
) -> np.ndarray:
    """The dot product of each two graphs' counts by kind. Repeated entries add up."""
    shape = num_graphs, kinds.max(initial=0) + 1
    table = sparse.csc_array((counts.astype(np.float64), (graphs, kinds)), shape)
    is_common = np.diff(table.indptr) > _DENSE_SHARE * num_graphs
    common, rare = table[:, is_common].toarray(), table[:, ~is_common].tocsr()
    return common @ common.T + (rare @ rare.T).toarray()


def _unit_diagonal(gram: np.ndarray) -> np.ndarray:
    """A graph with nothing to count keeps its row of zeros."""
    scale = np.maximum(gram.diagonal(), 1) ** -0.5
    return (gram * scale * scale[:, None]).astype(np.float32)
