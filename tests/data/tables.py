"""Users' own files, small enough to check by eye."""

import numpy as np
import pandas as pd
from scipy import sparse

from tests.data import folders

RINGS = ["c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CCCC1", "c1ccoc1", "C1CC1", "C1CCNCC1", "c1ccsc1"]
RINGS += ["C1CCC1", "C1CCOCC1", "c1cncnc1", "C1CCCCCC1", "C1CCOC1", "C1CCNC1", "C1COC1", "C1CNC1"]
RINGS += ["C1CCSC1", "C1CCSCC1", "C1CSC1", "C1CCCCCCC1"]


def molecules():
    """Four molecules on each of 20 scaffolds. Those with chlorine are active."""
    smiles = [chain + ring for ring in RINGS for chain in ("C", "Cl", "OCC", "ClCC")]
    return pd.DataFrame(
        {
            "mol_id": [f"M{row:03}" for row in range(len(smiles))],
            "smiles": smiles,
            "activity": ["active" if "Cl" in each else "inactive" for each in smiles],
        }
    )


def community_tables():
    """Node n{v} is in community v % 3, and its rows are in no order."""
    edges, values = folders.communities()
    rng, count = np.random.default_rng(1), len(values)
    nodes = pd.DataFrame(
        {
            "node_id": [f"n{v:02}" for v in range(count)],
            "feat": [", ".join(f"{x:.3f}" for x in row) for row in values],
            "age": rng.integers(20, 60, count) + 0.5,
            "city": rng.choice(["Oslo", "Lima", "Pune"], count),
            "label": np.array(["red", "green", "blue"])[np.arange(count) % 3],
        }
    )
    ids = nodes["node_id"].to_numpy()
    edges = pd.DataFrame({"src_id": ids[edges[:, 0]], "dst_id": ids[edges[:, 1]]})
    return nodes.iloc[rng.permutation(count)].reset_index(drop=True), edges


def ring_tables(count=40):
    """Rings and chains of 4 to 7 nodes, each numbered from 1."""
    nodes, edges = [], []
    for graph in range(count):
        size = 4 + graph // 2 % 4
        nodes += [(f"g{graph}", v + 1, "CNO"[(graph + v) % 3]) for v in range(size)]
        edges += [(f"g{graph}", v + 1, (v + 1) % size + 1) for v in range(size - 1 + graph % 2)]
    graphs = [(f"g{graph}", ("chain", "ring")[graph % 2]) for graph in range(count)]
    return (
        pd.DataFrame(nodes, columns=["graph_id", "node_id", "element"]),
        pd.DataFrame(edges, columns=["graph_id", "src_id", "dst_id"]),
        pd.DataFrame(graphs, columns=["graph_id", "label"]),
    )


def write(path, frame, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **options)
    return path


def write_folder(folder, *frames, **options):
    for name, frame in zip(("nodes", "edges", "graphs"), frames, strict=False):
        write(folder / f"{name}.csv", frame, **options)
    return folder


def write_tu(folder, name, node_labels=(7, 3), graph_labels=(-1, 1), count=24):
    """Triangles, then paths of three nodes. Every edge is listed twice in both directions."""
    folder.mkdir(parents=True, exist_ok=True)
    local = [[(1, 2), (2, 3), (3, 1)][: 3 - graph % 2] for graph in range(count)]
    edges = [(u + 3 * g, v + 3 * g, (u + v) % 2) for g, own in enumerate(local) for u, v in own]
    edges = 2 * [*edges, *((v, u, kind) for u, v, kind in edges)]
    tables = {
        "A": [f"{u}, {v}" for u, v, _ in edges],
        "edge_labels": [kind for _, _, kind in edges],
        "graph_indicator": np.repeat(np.arange(count) + 1, 3),
        "graph_labels": np.resize(graph_labels, count),
        "node_labels": np.resize(node_labels, 3 * count),
    }
    for table, lines in tables.items():
        (folder / f"{name}_{table}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder


def write_npz(path, prefix="{}_", **changes):
    edges, values = folders.communities()
    adjacency = sparse.csr_array((np.full(len(edges), 2.0), tuple(edges.T)), (90, 90))
    arrays = {"labels": np.arange(90) % 3, "idx_to_node": np.array([{}], object)}
    for name, matrix in (("adj", adjacency), ("attr", sparse.csr_array(values > 0.5))):
        for part in ("data", "indices", "indptr", "shape"):
            arrays[prefix.format(name) + part] = getattr(matrix, part)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays | changes)
    return path


def assert_same(first, second):
    assert (first.task, first.metric, first.classes) == (second.task, second.metric, second.classes)
    for name in ("src", "graph_sizes", "labels"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    for name in ("node_features", "edge_features"):
        own, other = getattr(first, name), getattr(second, name)
        assert (own and own.categories) == (other and other.categories)
        if own:
            np.testing.assert_allclose(own.values, other.values, atol=1e-6)
    assert {k: v.tolist() for k, v in first.split.items()} == {
        k: v.tolist() for k, v in second.split.items()
    }
