"""Small generated files in place of the data sets and the user's files that the manual names."""

import networkx as nx
import numpy as np

from gnnx.data.expressive import _BREC_FILES
from tests.data import folders, tables

TEST_NODES = "80,81"  # of each citation graph


def write_named_sets(root):
    for name in ("molhiv", "molbace", "molbbbp"):
        folders.write_molecules(root / f"ogb/ogbg_{name}")
    twelve_tasks = np.tile(np.arange(48)[:, None] % 2, 12)
    folders.write_molecules(root / "ogb/ogbg_moltox21", labels=twelve_tasks)
    folders.write_nodes(root / "ogb/ogbn_arxiv")
    folders.write_links(root / "ogb/ogbl_ddi")
    for name in ("cora", "citeseer", "pubmed"):
        folders.write_planetoid(root / "planetoid", name)
    tables.write_npz(root / "npz/polblogs.npz")
    for name in ("MUTAG", "PROTEINS", "ENZYMES", "IMDB-BINARY"):
        tables.write_tu(root / "tu" / name, name)

    edges, values = folders.communities()
    nodes = np.arange(len(values))
    (root / "pgnn").mkdir()
    np.savetxt(root / "pgnn/email.txt", edges, "%d")
    np.savetxt(root / "pgnn/email_labels.txt", np.stack([nodes, nodes % 3], axis=1), "%d")

    pair = [nx.to_graph6_bytes(make(3), header=False) for make in (nx.path_graph, nx.cycle_graph)]
    (root / "expressive/brec/raw").mkdir(parents=True)
    for name, (pairs, _) in _BREC_FILES.items():
        np.save(root / f"expressive/brec/raw/{name}.npy", [code.strip() for code in pair] * pairs)
    for name, file in (("sr25", "sr251256.g6"), ("graph8c", "graph8c.g6")):
        (root / "expressive" / name).mkdir()
        (root / "expressive" / name / file).write_bytes(b"".join(pair))


def write_own_files(folder):
    nodes, edges = tables.community_tables()
    tables.write_folder(folder / "my_graph", nodes, edges)
    for name in ("edges.csv", "friends.csv"):
        tables.write(folder / name, edges)
    tables.write(folder / "molecules.csv", tables.molecules())
    tables.write(folder / "new_molecules.csv", tables.molecules().drop(columns="activity"))
