"""TU folders, .npz graphs, split files, and the generated sets."""

import gzip
import json
import pickle
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import torch

from gnnx.data import as_dataset, dataset_names, load_dataset, load_structure
from gnnx.data.expressive import BREC_CATEGORIES
from gnnx.precompute import precompute
from tests.data import folders, tables


def as_networkx(data):
    graph = nx.empty_graph(data.num_nodes)
    graph.add_edges_from(zip(data.src.tolist(), data.dst.tolist(), strict=True))
    return graph


def graphs_by_part(data, nodes):
    return [set((nodes[ids] // 64).tolist()) for ids in data.split.values()]


def test_tu_merges_repeated_edges_and_numbers_its_labels(data_root):
    folder = tables.write_tu(data_root / "tu/Mine", "Mine")
    data = load_dataset("MINE")
    assert "Mine" in dataset_names()
    assert (data.num_graphs, data.num_edges, data.metric) == (24, 12 * 3 + 12 * 2, "acc")
    assert (data.classes, data.labels[:3, 0].tolist()) == (("-1", "1"), [0, 1, 0])
    assert (data.node_features.categories, *data.node_features.values[:2, 0]) == ((2,), 1, 0)
    np.testing.assert_array_equal(data.edge_features.values[:, 0], (data.src + data.dst) % 2)
    assert sorted(np.concatenate([fold["test"] for fold in data.folds])) == list(range(24))
    assert "drawn by gnnx" in data.notes[0]
    for path in list(folder.iterdir()):
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    tables.assert_same(load_dataset(folder), data)


@pytest.mark.parametrize(("name", "first_row"), [("ENZYMES", [0, 1, 0.5, 2]), ("PROTEINS", [1])])
def test_tu_attributes_are_used_as_the_published_protocol_does(data_root, name, first_row):
    folder = tables.write_tu(data_root / "tu" / name, name)
    (folder / f"{name}_node_attributes.txt").write_text(" 0.500,  2.000\n" * 72)
    assert load_dataset(name).node_features.values[0].tolist() == first_row


def test_published_folds_are_used_and_must_fit(data_root):
    tables.write_tu(data_root / "tu/PROTEINS", "PROTEINS")
    thirds = np.arange(24).reshape(3, 8).tolist()
    folds = [
        {"test": c, "model_selection": [{"train": a, "validation": b}]}
        for a, b, c in (thirds[i:] + thirds[:i] for i in range(3))
    ]
    path = data_root / "tu/errica_splits/PROTEINS_full_splits.json"
    path.parent.mkdir()
    path.write_text(json.dumps(folds))
    data = load_dataset("proteins")
    assert [ids.tolist() for ids in data.split.values()] == thirds
    assert (len(data.folds), "Errica" in data.notes[0]) == (3, True)
    path.write_text(json.dumps(folds[:2]))
    with pytest.raises(ValueError, match="does not list the 24 graphs"):
        load_dataset("proteins")


@pytest.mark.parametrize(
    ("table", "first_line", "message"),
    [
        ("A", "1, 4", "joins nodes of two graphs in row 1"),
        ("A", "0, 1", "node id 0 in row 1, where 1 to 72"),
        ("graph_indicator", "2", "in order at row 1"),
        ("graph_labels", "1\n1", "25 rows"),
        ("node_labels", "0.5", "not whole in row 1"),
    ],
)
def test_a_bad_tu_file_is_named(tmp_path, table, first_line, message):
    path = tables.write_tu(tmp_path / "x", "X") / f"X_{table}.txt"
    path.write_text(first_line + "\n" + path.read_text().partition("\n")[2])
    with pytest.raises(ValueError, match=f"{path.name} .*{message}"):
        load_dataset(path.parent)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"train": [0, 1], "Val": [2], "test": [5, 3]}, None),
        ({"train": [0, 1], "valid": [1], "test": [3]}, "Row 1 .* both the train and the valid"),
        ({"train": [0], "valid": [1], "test": [24]}, "has the id 24"),
        ({"train": [0], "valid": [], "test": [2]}, "valid part .* is empty"),
        ({"train": [0.5], "valid": [1], "test": [2]}, 'no "train" list'),
        ([0, 1], 'no "train" list'),
    ],
)
def test_a_split_file_replaces_the_folds(tmp_path, content, message):
    folder, path = tables.write_tu(tmp_path / "x", "X"), tmp_path / "split.json"
    path.write_text(json.dumps(content))
    if message:
        with pytest.raises(ValueError, match=message):
            as_dataset(folder, split_file=path)
        return
    data = as_dataset(folder, split_file=path)
    assert ([ids.tolist() for ids in data.split.values()], data.folds) == (
        [[0, 1], [2], [3, 5]],
        (),
    )
    assert data.notes == ("The split is that of split.json.",)


@pytest.mark.parametrize("prefix", ["{}_", "{}_matrix."])
def test_npz_graphs_in_both_layouts(data_root, prefix):
    path = tables.write_npz(data_root / "npz/cora_ml.npz", prefix, class_names=["a", "b", "c"])
    edges, values = folders.communities()
    data = load_dataset("Cora_ML")
    assert (data.num_edges, data.classes) == (len(edges), ("a", "b", "c"))
    np.testing.assert_array_equal(data.node_features.values.toarray(), values > 0.5)
    counts = [np.bincount(ids % 3).tolist() for ids in data.split.values()]
    assert counts == [[3] * 3, [3] * 3, [24] * 3]
    assert load_dataset(path).name == "cora-ml"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": np.array([{}] * 90)}, "cannot be read as plain arrays"),
        ({"labels": np.arange(89)}, "one class for each of its 90"),
        ({"adj_shape": (90, 5)}, "cannot be read as plain arrays"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        load_dataset(tables.write_npz(tmp_path / "x.npz", **changes))


@pytest.mark.parametrize("unknown", [-1, np.nan])
def test_npz_nodes_without_a_class_are_in_no_part(tmp_path, unknown):
    labels = np.where(np.arange(90) < 60, np.arange(90) % 3, unknown)
    data = load_dataset(tables.write_npz(tmp_path / "x.npz", labels=labels))
    assert data.classes == ("0", "1", "2")
    assert data.notes[-1].startswith("Not read: idx_to_node.")
    assert sorted(np.concatenate([*data.split.values()])) == list(range(60))


def test_a_bare_edge_list_is_a_link_set_with_its_ids(tmp_path):
    (tmp_path / "friends.csv").write_text("source,target\nBo,Ann\nBo,Cy\n")
    data = load_dataset("friends.csv")
    assert (data.task, data.node_ids.tolist()) == ("link", ["Ann", "Bo", "Cy"])
    assert data.src.tolist() == [0, 1, 1, 2]


def test_grid_and_communities():
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 20), ordering="sorted")
    assert nx.utils.edges_equal(as_networkx(load_dataset("Grid")).edges, lattice.edges)
    data, caves = load_dataset("communities"), nx.connected_caveman_graph(20, 20)
    moved = nx.difference(caves, as_networkx(data)).edges
    assert 20 < len(moved) < 60
    np.testing.assert_array_equal(data.labels[:, 0], np.arange(400) // 20)


def test_email_keeps_large_groups_of_six_departments(data_root):
    department = np.repeat([0, 5, 6, 12], [6, 6, 11, 10])
    (data_root / "pgnn").mkdir(parents=True)
    np.savetxt(data_root / "pgnn/email.txt", [(v + 1, v) for v in range(32)], "%d")
    np.savetxt(data_root / "pgnn/email_labels.txt", [*enumerate(department)], "%d")
    data = load_dataset("email")
    assert (data.graph_sizes.tolist(), data.num_edges) == ([12, 11], 21)
    assert [data.classes[int(label)] for label in data.labels[:, 0]] == [*map(str, department[:23])]


@pytest.mark.parametrize("family", ["scale-free", "small-world"])
def test_synthetic_labels_agree_with_networkx(family):
    data = load_dataset(f"{family}-clustering")
    graph = as_networkx(data)
    clustering = np.array([*nx.clustering(graph).values()])
    by_class = [clustering[data.labels[:, 0] == label] for label in range(len(data.classes))]
    assert all(low.max() < high.min() for low, high in pairwise(by_class))
    assert [*map(len, graphs_by_part(data, np.arange(6400)))] == [80, 10, 10]

    data = load_dataset(f"{family}-paths")
    hops = [nx.shortest_path_length(graph, *pair) for pair in data.pairs[::97].tolist()]
    np.testing.assert_array_equal(data.labels[::97, 0], np.minimum(hops, 4))
    assert len(set.union(*graphs_by_part(data, data.pairs[:, 0]))) == 100
    assert [*map(len, graphs_by_part(data, data.pairs[:, 0]))] == [80, 10, 10]


def test_graph_clustering_classes_rise_with_the_mean():
    data = load_dataset("scale-free-graph-clustering")
    means = np.reshape([*nx.clustering(as_networkx(data), range(64 * 60)).values()], (60, 64))
    assert (np.diff(data.labels[:60, 0][np.argsort(means.mean(axis=1))]) >= 0).all()


def test_csl_graphs_are_relabelled_circulants():
    data = load_dataset("csl")
    graph = as_networkx(data)
    for index in (0, 14, 75, 149):
        skip = int(data.classes[int(data.labels[index, 0])].split()[1])
        own = graph.subgraph(range(41 * index, 41 * index + 41))
        assert nx.is_isomorphic(own, nx.circulant_graph(41, [1, skip]))
    assert [np.bincount(fold["test"] // 15).tolist() for fold in data.folds] == [[3] * 10] * 5


def test_exp_is_the_same_in_both_formats_and_keeps_its_pairs_together(data_root, monkeypatch):
    graphs = [nx.path_graph(3 + index % 4) for index in range(40)]
    for name in ("exp", "cexp"):
        (data_root / "expressive" / name).mkdir(parents=True)
    folder = data_root / "expressive/exp"
    (folder / "exp.g6").write_bytes(b"".join(nx.to_graph6_bytes(g, header=False) for g in graphs))
    (folder / "labels.txt").write_text("1\n0\n" * 20)
    lines = (" ".join(str(v % 2) for v in graph) for graph in graphs)
    (folder / "node_labels.txt").write_text("\n".join(lines))

    # PyG 1 kept a graph's tensors as plain attributes.
    old = type("Data", (), {"__module__": "torch_geometric.data.data"})
    monkeypatch.setattr("torch_geometric.data.data.Data", old)
    stored = [old() for _ in graphs]
    for index, (own, graph) in enumerate(zip(stored, graphs, strict=True)):
        own.x, own.y = torch.arange(len(graph))[:, None] % 2, torch.tensor([1 - index % 2])
        own.edge_index, own.pos = torch.tensor([*graph.to_directed().edges]).T, None
    (data_root / "expressive/cexp/GRAPHSAT.pkl").write_bytes(pickle.dumps(stored, protocol=3))
    data = load_dataset("exp")
    tables.assert_same(data, load_dataset("cexp"))
    assert all(set(ids) == set(ids ^ 1) for ids in data.split.values())


def test_brec_joins_its_files_in_the_published_order(data_root):
    counts = {"basic": 60, "regular": 50, "str": 50, "extension": 100, "cfi": 100}
    counts |= {"4vtx": 20, "dr": 20}
    (folder := data_root / "expressive/brec/raw").mkdir(parents=True)
    for size, (name, count) in enumerate(counts.items(), 2):
        code = nx.to_graph6_bytes(nx.path_graph(size), header=False).strip()
        np.save(folder / f"{name}.npy", np.full((count, 2), code.decode() if size % 2 else code))
    sizes = load_structure("brec").graph_sizes
    np.testing.assert_array_equal(sizes[::2], np.repeat(range(2, 9), [*counts.values()]))
    names = [BREC_CATEGORIES[pair] for pair in (59, 60, 159, 160, 260, 360, 399)]
    assert names == ["Basic", "Regular", "Regular", "Extension", "CFI", "Regular", "Regular"]


def test_precompute_takes_every_kind_of_source(tmp_path):
    sources = {
        "csl": 6150,
        tables.write_tu(tmp_path / "tu", "X"): 72,
        tables.write_folder(tmp_path / "own", *tables.community_tables()): 90,
    }
    for source, nodes in sources.items():
        assert precompute(source, "walks", tmp_path / "out.npz")["walks"] == (nodes, 6)
    with np.load(tmp_path / "out.npz") as arrays:
        assert arrays["node_ids"][:2].tolist() == ["n00", "n01"]
