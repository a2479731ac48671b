"""P-GNN's graphs (You, Ying and Leskovec 2019), whose nodes differ only by their position."""

from pathlib import Path

import numpy as np

from gnnx.data import homes
from gnnx.data.dataset import Dataset, constant_features, undirected
from gnnx.data.splits import SHARES, components, resplit
from gnnx.data.tables import as_ids, damaged, read_table

EMAIL_URL = "https://snap.stanford.edu/data/email-Eu-core"
_SIDE = 20
_REWIRED_SHARE = 0.01
_DEPARTMENTS_A_GROUP = 6
_SMALLEST_GROUP = 11


def grid() -> Dataset:
    """A 20 x 20 lattice, with no labels."""
    nodes = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
    src, dst, _ = undirected(
        np.append(nodes[:-1], nodes[:, :-1]), np.append(nodes[1:], nodes[:, 1:]), nodes.size
    )
    sizes = np.array([nodes.size])
    return Dataset("grid", "link", "rocauc", src, dst, sizes, constant_features(nodes.size))


def communities() -> Dataset:
    """A ring of 20 cliques of 20 nodes, with one end of 1% of the edges moved at random."""
    rng, count = np.random.default_rng(0), _SIDE**2
    starts = np.arange(0, count, _SIDE)
    src, dst = (starts[:, None] + ends for ends in np.triu_indices(_SIDE, 1))
    dst[:, 0] = (starts - 1) % count  # each clique gives up its first edge to join the one before
    dst = np.where(rng.random(dst.shape) < _REWIRED_SHARE, rng.integers(count, size=dst.shape), dst)
    return _groups("communities", src.ravel(), dst.ravel(), [count], np.arange(count) // _SIDE)


def email() -> Dataset:
    """email-Eu-core, cut into the connected groups of six departments, labelled by department."""
    paths = [_email_file("email", ""), _email_file("email_labels", "-department-labels")]
    edges, members = (read_table(path, columns=2) for path in paths)
    for path, table in zip(paths, (edges, members), strict=True):
        if not len(table):
            raise damaged(path, "is empty")
    members, count = members[np.argsort(members[:, 0])], len(members)
    if not np.array_equal(members[:, 0], np.arange(count)):
        raise damaged(paths[1], "does not list each of the nodes 0, 1, 2, ... once")
    department = as_ids(members[:, 1], count, paths[1], "department")
    edges = as_ids(edges, count, paths[0], "node id")
    group = department[edges] // _DEPARTMENTS_A_GROUP
    edges = edges[group[:, 0] == group[:, 1]]
    component = components(edges[:, 0], edges[:, 1], count)
    sizes = np.bincount(component)
    order = np.argsort(component, kind="stable")
    nodes = order[sizes[component[order]] >= _SMALLEST_GROUP]
    new_id = np.full(count, -1)
    new_id[nodes] = np.arange(len(nodes))
    src, dst = new_id[edges[new_id[edges[:, 0]] >= 0]].T
    return _groups("email", src, dst, sizes[sizes >= _SMALLEST_GROUP].tolist(), department[nodes])


def _email_file(name: str, suffix: str) -> Path:
    plain = homes.locate(f"pgnn/{name}.txt")
    url = f"{EMAIL_URL}{suffix}.txt.gz"
    return plain if plain.exists() else homes.fetched_file(f"pgnn/{name}.txt.gz", url)


def _groups(
    name: str, src: np.ndarray, dst: np.ndarray, sizes: list[int], group: np.ndarray
) -> Dataset:
    classes, labels = np.unique(group, return_inverse=True)
    src, dst, _ = undirected(src, dst, len(group))
    data = Dataset(
        name,
        "node",
        "acc",
        src,
        dst,
        np.array(sizes),
        node_features=constant_features(len(group)),
        labels=labels[:, None].astype(np.float32),
        classes=tuple(map(str, classes)),
    )
    return resplit(data, SHARES, seed=0)
