"""Folders of node and edge tables, and DGL and PyG graphs."""

import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import FakeDataset, KarateClub

import gnnx_kernels as gk
from gnnx.data import as_dataset, load_dataset
from gnnx.dgl_compat import dgl
from tests.data import folders, tables

NODES = np.arange(90)
MASKS = {
    "train_mask": NODES < 50,
    "val_mask": (NODES >= 50) & (NODES < 70),
    "test_mask": NODES > 74,
}


def read(tmp_path, *frames, **options):
    return as_dataset(tables.write_folder(tmp_path / "own", *frames), **options)


def feature_names(data, kind="node"):
    return [column["name"] for column in data.schema["features"][kind]]


def test_a_node_table_with_text_ids_and_mixed_features(tmp_path):
    nodes, edges = tables.community_tables()
    data, nodes = read(tmp_path, nodes, edges), nodes.sort_values("node_id")
    assert (data.task, data.metric, data.classes) == ("node", "acc", ("blue", "green", "red"))
    np.testing.assert_array_equal(data.labels[:, 0], 2 - NODES % 3)
    ends, vectors = folders.communities()
    np.testing.assert_array_equal(data.src.reshape(-1, 2), ends)
    age = (nodes["age"] - nodes["age"].mean()) / nodes["age"].std(ddof=0)
    expected = np.column_stack([vectors, age, pd.get_dummies(nodes["city"]), np.zeros(90)])
    np.testing.assert_allclose(data.node_features.values, expected, atol=1e-3)


def test_a_folder_reads_as_dgl_reads_it(tmp_path):
    rng, (ends, vectors) = np.random.default_rng(0), folders.communities()
    ids = rng.permutation(90) * 7
    nodes = pd.DataFrame({"who": ids, "label": NODES % 3, "feat": [*map(str, vectors.tolist())]})
    edges = pd.DataFrame({"a": ids[ends[:, 1]], "b": ids[ends[:, 0]], "w": rng.random(len(ends))})
    tables.write(tmp_path / "own/people.csv", nodes.assign(**MASKS), sep="|")
    tables.write(tmp_path / "own/ties.csv", edges, sep="|")
    (tmp_path / "own/meta.yaml").write_text(
        "dataset_name: own\nseparator: '|'\n"
        "node_data:\n- {file_name: people.csv, node_id_field: who}\n"
        "edge_data:\n- {file_name: ties.csv, src_id_field: a, dst_id_field: b}\n"
    )
    data, theirs = load_dataset("own"), dgl.data.CSVDataset(str(tmp_path / "own"))
    tables.assert_same(data, as_dataset(theirs))
    np.testing.assert_allclose(data.node_features.values, theirs[0].ndata["feat"], rtol=1e-6)
    assert data.split["test"].tolist() == theirs[0].ndata["test_mask"].nonzero()[:, 0].tolist()


@settings(max_examples=25)
@given(
    ids=st.lists(
        st.sampled_from(
            [
                "7",
                "007",
                "+7",
                "1e3",
                "1000",
                "NA",
                "9000000000",
                "-1",
                "a,b",
                "é",
                "1.10",
                "1.1",
                "TRUE",
            ]
        ),
        min_size=2,
        unique=True,
    ),
    draw=st.data(),
    separator=st.sampled_from(",;\t"),
)
def test_any_ids_keep_their_edges(ids, draw, separator):
    ends = draw.draw(st.lists(st.tuples(*[st.sampled_from(ids)] * 2), min_size=1, max_size=8))
    frames = (
        pd.DataFrame({"node_id": ids, "age": 1}),
        pd.DataFrame(ends, columns=["src_id", "dst_id"]),
    )
    with tempfile.TemporaryDirectory() as folder:
        data = load_dataset(tables.write_folder(Path(folder), *frames, sep=separator))
    names = data.node_ids.astype(str)
    assert sorted(names) == sorted(ids)
    expected = {arc for u, v in ends if u != v for arc in ((u, v), (v, u))}
    assert set(zip(names[data.src], names[data.dst], strict=True)) == expected


def test_labels_splits_ids_and_their_copies_are_never_features(tmp_path):
    nodes, edges = tables.community_tables()
    codes = nodes["label"].map({"red": 5, "green": 9, "blue": 2})
    leaks = {"code": codes, "colour": nodes["label"] + "dish", "old_label": NODES % 2 + 0.5}
    leaks |= {"one_hot": codes.map({5: "[1, 0, 0]", 9: "[0, 1, 0]", 2: "[0, 0, 1]"})}
    leaks |= {"row": NODES, "user_id": NODES % 9, "handle": [f"u{v}" for v in NODES], **MASKS}
    data = read(tmp_path, nodes.assign(**leaks), edges.assign(label=1), labels="label", task="node")
    assert (feature_names(data), data.edge_features) == (["feat", "age", "city"], None)
    assert "'code', 'colour'" in data.notes[-2]
    assert feature_names(as_dataset("own", labels="city")) == [
        "feat",
        "age",
        "code",
        "colour",
        "one_hot",
    ]
    assert feature_names(as_dataset("own", labels="label", features=["AGE", "code"])) == [
        "age",
        "code",
    ]
    assert as_dataset("own", labels="label", features="none").node_features is None
    for name in ("label", "val_mask"):
        with pytest.raises(ValueError, match="would give the answers away"):
            as_dataset("own", labels="label", features=name)


def test_the_labels_in_another_form_are_never_features(tmp_path):
    nodes, edges = tables.community_tables()
    rng = np.random.default_rng(0)
    price, kind = rng.uniform(1, 9, 90).round(3), pd.factorize(nodes["label"])[0]
    forms = {"cents": price * 100, "rank": -np.log(price), "band": price // 3}
    forms |= {"partly": np.where(NODES % 4, price, np.nan)}
    data = read(tmp_path, nodes.assign(label=price, **forms), edges)
    assert feature_names(data) == ["feat", "age", "city"]
    forms = {"score": kind + rng.random(90), "shade": nodes["label"] + np.resize(["ish", "y"], 90)}
    data = read(tmp_path, nodes.assign(**forms), edges)
    assert feature_names(data) == ["feat", "age", "city", "score", "shade"]  # they may be causes
    assert "follow wholly from 'score', 'shade'" in data.notes[-1]
    forms = {"account_no": rng.permutation(900)[:90], "old": np.cumsum(NODES % 3 + 1)}
    hints = {"noisy": kind + 3 * rng.random(90), "flag": (kind == 0) & (NODES % 2 == 0)}
    data = read(tmp_path, nodes.assign(**forms, **hints), edges)
    assert feature_names(data) == ["feat", "age", "city", "noisy", "flag"]
    nodes = nodes.assign(label=kind, feat=nodes["feat"] + ", " + kind.astype(str))
    with pytest.raises(ValueError, match=r"Number 5 .* of 'feat' .* is the label again"):
        read(tmp_path, nodes, edges)


def test_a_number_for_each_graph_is_no_copy_of_its_label(tmp_path):
    nodes, edges, graphs = tables.ring_tables(80)
    heat = dict(zip(graphs["graph_id"], np.random.default_rng(0).random(80), strict=True))
    data = read(tmp_path, nodes.assign(heat=nodes["graph_id"].map(heat)), edges, graphs)
    assert feature_names(data) == ["element", "heat"]


def test_y_beside_x_is_a_coordinate_if_anything_else_is_a_label(tmp_path):
    nodes, edges, graphs = tables.ring_tables()
    nodes[["x", "y"]] = np.random.default_rng(0).random((len(nodes), 2))
    for name in ("label", "shape"):
        data = read(tmp_path, nodes, edges, graphs.rename(columns={"label": name}))
        assert (data.task, feature_names(data)) == ("graph", ["element", "x", "y"])
    data = read(tmp_path / "b", nodes, edges)
    assert (data.task, feature_names(data)) == ("node", ["element", "x"])


def test_words_that_training_lacks_count_as_missing(tmp_path):
    nodes, edges, graphs = tables.ring_tables()
    graphs["split"] = np.repeat(["train", "valid", "test"], [30, 5, 5])
    nodes.loc[len(nodes) - 1, "element"] = "Xe"
    data = read(tmp_path, nodes, edges, graphs)
    assert data.schema["features"]["node"][0]["words"] == ["C", "N", "O"]
    assert data.node_features.values[-1].tolist() == [3]


def test_a_table_of_labels_is_read_or_named(tmp_path):
    nodes, edges = tables.community_tables()
    tables.write(tmp_path / "own/edges.csv", edges)
    tables.write(tmp_path / "own/labels.csv", nodes[["node_id", "label"]])
    assert load_dataset("own").classes == ("blue", "green", "red")
    with pytest.raises(ValueError, match=r"labels\.csv is not read"):
        read(tmp_path, nodes.drop(columns="label"), edges)


def test_many_graphs_with_a_label_each(tmp_path):
    nodes, edges, graphs = tables.ring_tables()
    nodes["shape"] = nodes["graph_id"].map(graphs.set_index("graph_id")["label"])
    nodes["mass"] = np.arange(len(nodes)) ** 1.5
    data = read(tmp_path, nodes, edges.sample(frac=1, random_state=0), graphs)
    assert (data.task, data.classes) == ("graph", ("chain", "ring"))
    assert feature_names(data) == ["element", "mass"]
    graph_of = np.repeat(np.arange(40), data.graph_sizes)
    edge_counts = np.bincount(graph_of[data.src]) // 2
    np.testing.assert_array_equal(edge_counts - data.graph_sizes + 1, data.labels[:, 0])
    training = data.node_features.values[np.isin(graph_of, data.split["train"]), -1]
    np.testing.assert_allclose([training.mean(), training.std()], [0, 1], atol=1e-5)


def test_node_labels_on_many_graphs_hold_out_whole_graphs(tmp_path):
    nodes, edges, _ = tables.ring_tables()
    is_labelled = nodes["graph_id"].str[-1].isin([*"01234"])
    data = read(tmp_path, nodes.assign(label=(nodes["node_id"] % 2).where(is_labelled)), edges)
    graph_of = np.repeat(np.arange(40), data.graph_sizes)
    assert [len(set(graph_of[ids])) for ids in data.split.values()] == [16, 2, 2]


def test_masked_edges_leave_the_graph_in_both_directions(tmp_path):
    nodes, edges = tables.community_tables()
    back = edges.rename(columns={"src_id": "dst_id", "dst_id": "src_id"}).assign(split="train")
    edges["split"] = np.resize(["train", "train", "valid", "test"], len(edges))
    data = read(tmp_path, nodes, pd.concat([back, edges]), task="link")
    ends, _ = folders.communities()
    np.testing.assert_array_equal(data.held_out["test"].positive, ends[3::4])
    assert data.num_edges == len(ends[::4]) + len(ends[1::4])
    negative = {*map(tuple, np.sort(data.held_out["test"].negative).tolist())}
    assert len(negative - {*map(tuple, ends.tolist())}) == len(ends[3::4])
    assert (feature_names(data), data.labels) == (["feat", "age", "city"], None)


def test_edge_labels_make_a_pair_task(tmp_path):
    nodes, edges = tables.community_tables()
    edges["label"] = np.resize(["kin", "work", "club"], len(edges))
    edges["code"] = np.resize([4, 8, 6], len(edges))
    data = read(tmp_path, nodes, edges, task="pair")
    assert [data.classes[int(label)] for label in data.labels[:, 0]] == [*edges["label"]]
    assert (data.task, data.edge_features) == ("pair", None)
    with pytest.raises(ValueError, match="some rows may be no edges"):
        read(tmp_path, nodes, edges.assign(label=np.arange(len(edges)) % 2), task="link")
    with pytest.raises(ValueError, match="not what an earlier row gives"):
        read(tmp_path, nodes, pd.concat([edges, edges[:1].assign(label="club")]), task="pair")


@pytest.mark.parametrize(
    ("table", "column", "cell", "message"),
    [
        (1, "dst_id", "n99", r"edges.csv, line 5: 'n99' in 'dst_id' is not a node"),
        (1, "src_id", "", r"edges.csv, line 5: 'src_id' is empty"),
        (0, "node_id", "n00", r"nodes.csv, line \d+: node_id 'n00' is there already"),
        (0, "feat", "1, 2", r"nodes.csv, line 5: '1, 2' in 'feat' is not a list of 5"),
        (0, "age", "41 years", r"nodes.csv, line 5: '41 years' in 'age' is not a plain number"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(tmp_path, table, column, cell, message):
    frames = [frame.astype(object) for frame in tables.community_tables()]
    frames[table].loc[3, column] = cell
    with pytest.raises(ValueError, match=message):
        read(tmp_path, *frames)


def test_a_folder_as_a_european_spreadsheet_saves_it(tmp_path):
    nodes, edges = tables.community_tables()
    clean = read(tmp_path, nodes, edges)
    edges.columns = ["Source", "Target"]
    frames = nodes.rename(columns=str.title), edges
    folder = tables.write_folder(tmp_path / "b", *frames, sep=";", decimal=",")
    tables.assert_same(load_dataset(folder), clean)
    tables.assert_same(load_dataset(folder / "nodes.csv"), clean)
    with pytest.raises(ValueError, match="could be one number or two"):
        load_dataset(tables.write_folder(tmp_path / "c", *frames, decimal=","))


def test_what_could_be_misread_is_refused_or_mended(tmp_path):
    nodes, edges = tables.community_tables()
    clean = read(tmp_path, nodes, edges)
    typed = nodes.copy()
    typed.loc[:2, "city"] = [city.upper() + "." for city in nodes["city"][:3]]
    tables.assert_same(read(tmp_path, typed, edges), clean)
    with pytest.raises(ValueError, match=r"line 92: 'Total' .* totals"):
        read(tmp_path, pd.concat([nodes, pd.DataFrame({"node_id": ["Total"], "age": 9})]), edges)
    for income in (["900", "3.366"], ["12,5", "1.014,5"]):
        frame = nodes.assign(income=np.resize(income, 90))
        with pytest.raises(ValueError, match=r"line 3: .* 'income' may have a thousands"):
            load_dataset(tables.write_folder(tmp_path / "b", frame, edges, sep=";"))


def test_dgl_and_pyg_node_graphs_agree(tmp_path):
    ends, vectors = folders.communities()
    fields = {key: torch.tensor(values) for key, values in MASKS.items()}
    labels = torch.tensor(np.where((NODES >= 70) & (NODES < 75), -1, NODES % 3))
    graph = dgl.add_self_loop(dgl.graph(tuple(torch.tensor(ends.T)), num_nodes=90))
    graph.ndata.update(fields | {"feat": torch.tensor(vectors), "label": labels})
    data = as_dataset(graph)
    assert (data.classes, data.num_edges) == (("0", "1", "2"), len(ends))
    assert [*map(len, data.split.values())] == [50, 20, 15]
    np.testing.assert_allclose(data.node_features.values, vectors, rtol=1e-6)
    pyg = Data(torch.tensor(vectors), torch.tensor(ends.T), y=labels, **fields)
    tables.assert_same(as_dataset(pyg), data)
    pyg.train_mask = torch.stack([pyg.train_mask, torch.tensor(NODES < 30)], dim=1)
    assert [len(fold["train"]) for fold in as_dataset(pyg).folds] == [50, 30]
    del pyg.train_mask, pyg.val_mask, pyg.test_mask
    with pytest.raises(ValueError, match="may mean unknown"):
        as_dataset(pyg)


def test_every_form_of_a_graph_set_agrees():
    rng, graphs, pyg = np.random.default_rng(0), [], []
    labels = torch.arange(48) % 2
    for (size, edges), label in zip(folders.molecules(), labels, strict=True):
        ends = torch.tensor(edges, dtype=torch.long).reshape(-1, 2).T
        atoms = torch.tensor(rng.integers(0, 2, (size, 9)))
        bonds = torch.tensor(rng.integers(0, 2, (len(edges), 3)))
        graphs.append(dgl.graph(tuple(ends), num_nodes=size))
        graphs[-1].ndata["feat"], graphs[-1].edata["feat"] = atoms, bonds
        pyg.append(Data(atoms, ends, bonds, y=label[None], smiles=f"C{len(pyg)}"))
    data = as_dataset([*zip(graphs, labels, strict=True)])
    assert (data.task, data.num_graphs, data.metric) == ("graph", 48, "rocauc")
    assert data.node_features.categories == folders.ATOM_SIZES
    forms = (graphs, labels), (dgl.batch(graphs), labels.tolist()), pyg, Batch.from_data_list(pyg)
    for form in forms:
        tables.assert_same(as_dataset(form), data)
    split = as_dataset({"train": pyg[:30], "val": pyg[30:40], "test": pyg[40:]}).split
    assert [ids[[0, -1]].tolist() for ids in split.values()] == [[0, 29], [30, 39], [40, 47]]

    class WithSplit(list):
        def get_idx_split(self):
            return {"train": torch.arange(8, 48), "valid": [0, 1], "test": np.array([2, 3])}

    assert as_dataset(WithSplit(pyg)).split["test"].tolist() == [2, 3]


def test_the_data_set_classes_of_both_libraries(tmp_path, monkeypatch):
    monkeypatch.setenv("DGL_DOWNLOAD_DIR", str(tmp_path))
    theirs = dgl.data.MiniGCDataset(80, 10, 12)
    data = as_dataset(theirs)
    assert (data.metric, data.labels[:, 0].tolist()) == ("acc", [int(y) for _, y in theirs])
    theirs = FakeDataset(30, avg_num_nodes=9, num_channels=4, num_classes=3, edge_dim=2)[5:]
    data = as_dataset(theirs)
    np.testing.assert_array_equal(data.node_features.values, np.vstack([g.x for g in theirs]))
    assert [data.classes[int(y)] for y in data.labels[:, 0]] == [str(int(g.y)) for g in theirs]
    theirs = theirs.shuffle()
    tables.assert_same(as_dataset(theirs), as_dataset(list(theirs)))
    theirs.transform = lambda graph: Data(-graph.x, graph.edge_index, y=graph.y)
    np.testing.assert_array_equal(as_dataset(theirs).node_features.values[0], theirs[0].x[0])
    data, club = as_dataset(KarateClub()), KarateClub()[0]
    np.testing.assert_array_equal(data.labels[:, 0], club.y)
    assert (data.name, [*map(len, data.split.values())]) == ("graph", [4, 15, 15])


def test_networkx_nodes_numbered_from_zero_keep_their_numbers_and_edges_their_weights():
    graph = nx.Graph([(2, 0, {"weight": 0.0}), (1, 2, {"weight": 1.0})])
    nx.set_node_attributes(graph, {0: [0.0, 5], 1: [1.0, 5], 2: [2.0, 5]}, "feat")
    data = as_dataset(graph)
    assert data.node_features.values[:, 0].tolist() == [0, 1, 2]
    assert (data.src[::2].tolist(), data.edge_features.values[::2, 0].tolist()) == ([0, 1], [0, 1])


def test_networkx_graphs_keep_their_names_and_attributes():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"m{33 - node}")
    nx.set_node_attributes(graph, {"m33": 20.5, "m32": 30.5}, "age")
    data = as_dataset(graph, labels="club")
    clubs = [data.classes[int(label)] for label in data.labels[:, 0]]
    assert dict(zip(data.node_ids, clubs, strict=True)) == nx.get_node_attributes(graph, "club")
    assert nx.utils.edges_equal(map(tuple, data.node_ids[data.src].reshape(-1, 2)), graph.edges)
    assert data.node_features.values[:3, 0].tolist() == [-1, 1, 0]
    assert as_dataset(gk.as_graph(graph)).num_edges == 78
    rings = [nx.cycle_graph(3 + index % 2) for index in range(20)]
    data = as_dataset([(ring, ("odd", "even")[index % 2]) for index, ring in enumerate(rings)])
    assert (data.classes, data.labels[:2, 0].tolist()) == (("even", "odd"), [1, 0])


def test_labels_beside_graphs_may_be_those_of_their_nodes():
    graph = dgl.graph(tuple(torch.tensor(folders.communities()[0].T)))
    labels = torch.tensor(NODES % 3)
    for content, count in (((graph, labels), 1), ([(graph, labels), (graph.int(), labels)], 2)):
        data = as_dataset(content)
        assert (data.task, data.labels[:, 0].tolist()) == ("node", labels.tolist() * count)
    with pytest.raises(ValueError, match="does not have one row for each of its nodes"):
        as_dataset((graph, labels[1:]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (3, "Cannot make a data set of this int"),
        (np.eye(3), "Cannot make a data set of this ndarray"),
        ([], "no graphs"),
        (dgl.heterograph({("a", "to", "b"): ([0], [0])}), "one type of node"),
        (Data(edge_index=torch.tensor([[0], [5]]), num_nodes=2), "has the node 5"),
        (([dgl.graph(([0], [1]))] * 3, [0, 1]), "3 graphs"),
    ],
)
def test_what_is_no_data_set_is_refused(content, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_dataset(content)
