"""Small data sets, written as OGB and Planetoid lay them out."""

import gzip
import pickle
from collections import defaultdict

import numpy as np
import torch
from scipy import sparse

ATOM_SIZES = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BOND_SIZES = (5, 6, 2)
# One atom; no bonds; a salt in two pieces.
ODD_MOLECULES = [(1, []), (3, []), (4, [(0, 1), (3, 2)])]


def write_table(path, rows):
    rows = np.asarray(rows)
    rows = rows[:, None] if rows.ndim == 1 else rows
    lines = (
        ",".join("" if value != value else str(value) for value in row) for row in rows.tolist()
    )
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()))


def read_text(path):
    return gzip.decompress(path.read_bytes()).decode()


def write_structure(folder, graphs):
    write_table(folder / "raw/num-node-list.csv.gz", [size for size, _ in graphs])
    write_table(folder / "raw/num-edge-list.csv.gz", [len(edges) for _, edges in graphs])
    write_table(folder / "raw/edge.csv.gz", [edge for _, edges in graphs for edge in edges])


def write_split(folder, count):
    parts = np.split(np.arange(count), [count // 2, count * 3 // 4])
    for name, ids in zip(("train", "valid", "test"), parts, strict=True):
        write_table(folder / f"{name}.csv.gz", ids)


def molecules(count=48):
    """Rings at odd places and chains at even ones, with the odd molecules at both ends."""
    graphs = [
        (size, [(v, (v + 1) % size) for v in range(size - 1 + index % 2)])
        for index, size in enumerate(np.random.default_rng(0).integers(3, 9, count).tolist())
    ]
    graphs[:3] = graphs[-3:] = ODD_MOLECULES
    return graphs


def write_molecules(folder, graphs=None, labels=None):
    graphs, rng = graphs or molecules(), np.random.default_rng(0)
    atoms, bonds = sum(size for size, _ in graphs), sum(len(edges) for _, edges in graphs)
    write_structure(folder, graphs)
    write_table(folder / "raw/node-feat.csv.gz", rng.integers(0, 2, (atoms, len(ATOM_SIZES))))
    write_table(folder / "raw/edge-feat.csv.gz", rng.integers(0, BOND_SIZES, (bonds, 3)))
    labels = np.arange(len(graphs)) % 2 if labels is None else labels
    write_table(folder / "raw/graph-label.csv.gz", labels)
    write_split(folder / "split/scaffold", len(graphs))
    return folder


def communities(count=90):
    """Node v is in community v % 3. Returns the edges and noisy one-hot features."""
    rng, group = np.random.default_rng(0), np.arange(count) % 3
    chance = np.where(group[:, None] == group, 0.4, 0.005)
    edges = np.argwhere(np.triu(rng.random((count, count)) < chance, 1))
    return edges, np.eye(3, 5)[group] + rng.normal(0, 0.5, (count, 5))


def write_nodes(folder, features=True):
    edges, values = communities()
    write_structure(folder, [(len(values), edges.tolist())])
    if features:
        write_table(folder / "raw/node-feat.csv.gz", values)
    write_table(folder / "raw/node-label.csv.gz", np.arange(len(values)) % 3)
    write_split(folder / "split/time", len(values))
    return folder


def write_links(folder, negatives=40, split="target"):
    rng, (edges, values) = np.random.default_rng(0), communities()
    known = set(map(tuple, edges.tolist()))
    absent = [(u, v) for u in range(len(values)) for v in range(u) if (v, u) not in known]
    edges, absent = rng.permutation(edges), rng.permutation(absent)
    write_structure(folder, [(len(values), edges[80:].tolist())])
    parts = {
        "train": {"edge": edges[80:]},
        "valid": {"edge": edges[:40], "edge_neg": absent[:negatives]},
        "test": {"edge": edges[40:80], "edge_neg": absent[-negatives:]},
    }
    (folder / "split" / split).mkdir(parents=True)
    for name, content in parts.items():
        zipped = name == "train"  # OGB's files are in both of torch's formats
        path = folder / "split" / split / f"{name}.pt"
        torch.save(content, path, _use_new_zipfile_serialization=zipped)
    return folder


def write_planetoid(folder, name="cora"):
    """Nodes 0-29 train and 30-59 validate. The rest test, in shuffled order, but 70 has no row."""
    edges, values = communities()
    features = sparse.csr_matrix((values > 0.5).astype(np.float32))
    labels = np.eye(3, dtype=np.int32)[np.arange(90) % 3]
    test = np.random.default_rng(0).permutation([v for v in range(60, 90) if v != 70])
    graph = defaultdict(list, {v: [v] for v in range(90)})
    for u, v in edges.tolist():
        graph[u].append(v)
        graph[v].append(u)
    contents = {"graph": graph, "allx": features[:60], "tx": features[test]}
    contents |= {"y": labels[:30], "ally": labels[:60], "ty": labels[test]}
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, content in contents.items():
        (folder / f"ind.{name}.{suffix}").write_bytes(pickle.dumps(content, protocol=4))
    np.savetxt(folder / f"ind.{name}.test.index", test, "%d")
    return folder
