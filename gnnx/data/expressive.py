"""Sets of graphs that 1-WL cannot tell apart."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gnnx.data import homes
from gnnx.data.dataset import Dataset, Features, offsets_of, undirected
from gnnx.data.pickles import load_pickle
from gnnx.data.splits import SHARES, random_split, stratified_folds
from gnnx.data.tables import as_ids, damaged, read_table
from gnnx_kernels.readers.graph6 import read_graph6
from gnnx_kernels.readers.text import read_text

BREC_URL = homes.on_github(
    "GraphPKU/BREC", "d45190961b86548c626e5bc29ded4c67f5fa4f24", "customize/Data/raw"
)
EXP_URL = homes.on_github("ralphabb/GNN-RNI", "main", "Data")
MCKAY_URL = "https://users.cecs.anu.edu.au/~bdm/data"

# BREC's files in their published order, each with its number of pairs and its category.
_BREC_FILES = {
    "basic": (60, "Basic"),
    "regular": (50, "Regular"),
    "str": (50, "Regular"),
    "extension": (100, "Extension"),
    "cfi": (100, "CFI"),
    "4vtx": (20, "Regular"),
    "dr": (20, "Regular"),
}
# The category of each pair, as the paper's tables group them. Pair i is graphs 2i and 2i + 1.
BREC_CATEGORIES = tuple(name for pairs, name in _BREC_FILES.values() for _ in range(pairs))

_CSL_NODES, _CSL_COPIES = 41, 15
_CSL_SKIPS = (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)


def csl() -> Dataset:
    """Circular skip links (Murphy et al. 2019): 15 relabellings of ten graphs, in five folds."""
    labels = np.repeat(np.arange(len(_CSL_SKIPS)), _CSL_COPIES)
    nodes = np.arange(len(labels) * _CSL_NODES).reshape(-1, _CSL_NODES)
    nodes = np.random.default_rng(0).permuted(nodes, axis=1)
    skipped = (np.arange(_CSL_NODES) + np.array(_CSL_SKIPS)[labels, None]) % _CSL_NODES
    ends = np.append(np.roll(nodes, 1, axis=1), np.take_along_axis(nodes, skipped, axis=1))
    src, dst, _ = undirected(np.append(nodes, nodes), ends, nodes.size)
    folds = stratified_folds(labels, 5, seed=0)
    return Dataset(
        "csl",
        "graph",
        "acc",
        src,
        dst,
        np.full(len(labels), _CSL_NODES),
        labels=labels[:, None].astype(np.float32),
        split=folds[0],
        folds=folds,
        classes=tuple(f"skip {skip}" for skip in _CSL_SKIPS),
    )


def brec() -> Dataset:
    """The 400 consecutive pairs of Wang and Zhang 2024. See `BREC_CATEGORIES`."""
    codes = []
    for name, (pairs, _) in _BREC_FILES.items():
        path = homes.fetched_file(f"expressive/brec/raw/{name}.npy", f"{BREC_URL}/{name}.npy")
        try:
            codes += np.load(path, allow_pickle=False).astype(bytes).reshape(2 * pairs).tolist()
        except (ValueError, EOFError):
            raise damaged(path, f"is not an array of {2 * pairs} graph6 strings") from None
    return _from_graph6("brec", path.parent, b"\n".join(codes))


def _from_mckay(name: str, file: str) -> Dataset:
    path = homes.fetched_file(f"expressive/{name}/{file}", f"{MCKAY_URL}/{file}")
    return _from_graph6(name, path)


def _from_graph6(name: str, path: Path, text: bytes = b"") -> Dataset:
    try:
        edges = read_graph6(text or read_text(path))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    count = len(edges.node_ids)
    sizes = np.array([count]) if edges.graph_sizes is None else edges.graph_sizes
    return Dataset(name, "graph", "acc", *undirected(edges.src, edges.dst, count)[:2], sizes)


def _formulas(name: str) -> Dataset:
    """EXP or CEXP (Abboud et al. 2021): pairs of one satisfiable formula and one that is not."""
    path = homes.locate(f"expressive/{name}/{name}.g6")
    if path.exists():
        data = _from_graph6(name, path)
        labels = read_table(path.with_name("labels.txt"), rows=data.num_graphs, columns=1)
        kinds = _integers(path.with_name("node_labels.txt"))
    else:
        url = f"{EXP_URL}/{name.upper()}/raw/GRAPHSAT.pkl"
        path = homes.fetched_file(f"expressive/{name}/GRAPHSAT.pkl", url)
        data, labels, kinds = _from_pickle(name, path)
    if len(kinds) != data.num_nodes or data.num_graphs % 2:
        raise damaged(path.parent, "does not hold pairs of graphs with a label for each node")
    pairs = random_split(data.num_graphs // 2, SHARES, seed=0)
    return replace(
        data,
        node_features=Features(as_ids(kinds[:, None], 2, path, "node label"), (2,)),
        labels=as_ids(labels, 2, path, "label").astype(np.float32),
        split={part: (2 * ids[:, None] + (0, 1)).ravel() for part, ids in pairs.items()},
    )


def _from_pickle(name: str, path: Path) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """A list of graphs of PyG 1, with node labels in ``x`` and the graph's label in ``y``."""
    graphs = load_pickle(path, list)
    try:
        kinds = [np.ravel(graph.x) for graph in graphs]
        labels = np.reshape([graph.y for graph in graphs], (len(graphs), 1))
        counts = [graph.edge_index.shape[1] for graph in graphs]
        edges = np.hstack([graph.edge_index for graph in graphs]).T.reshape(sum(counts), 2)
    except (AttributeError, IndexError, ValueError):
        raise damaged(path, "does not hold graphs with x, y and edge_index") from None
    sizes = np.array(list(map(len, kinds)))
    edges = as_ids(edges, np.repeat(sizes, counts)[:, None], path, "node id")
    src, dst = edges.T + np.repeat(offsets_of(sizes)[:-1], counts)
    src, dst, _ = undirected(src, dst, sizes.sum())
    return Dataset(name, "graph", "acc", src, dst, sizes), labels, np.concatenate(kinds)


def _integers(path: Path) -> np.ndarray:
    try:
        return np.array(read_text(path).split(), np.int64)
    except (ValueError, OverflowError):
        raise damaged(path, "holds something other than whole numbers") from None


SETS: dict[str, Callable[[], Dataset]] = {
    "csl": csl,
    "exp": partial(_formulas, "exp"),
    "cexp": partial(_formulas, "cexp"),
    "brec": brec,
    "sr25": partial(_from_mckay, "sr25", "sr251256.g6"),
    "graph8c": partial(_from_mckay, "graph8c", "graph8c.g6"),
}
