"""Reading OGB and Planetoid folders."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from gnnx.data import as_dataset, load_dataset, load_structure
from tests.data import folders


def arcs(data):
    return sorted(zip(data.src.tolist(), data.dst.tolist(), strict=True))


def both_ways(edges):
    return sorted({arc for u, v in np.asarray(edges).tolist() for arc in ((u, v), (v, u))})


def test_molecules_keep_their_bond_features_on_both_directions(data_root):
    graphs = [(3, [(2, 1), (0, 1)]), (1, []), (2, [(1, 0), (0, 1), (1, 1)]), (2, [])]
    folder = folders.write_molecules(data_root / "ogb/ogbg_molhiv", graphs)
    folders.write_table(folder / "raw/edge-feat.csv.gz", [[kind, 0, 1] for kind in range(5)])
    data = load_dataset("OGBG-MolHIV")
    assert (data.name, data.task, data.metric) == ("ogbg-molhiv", "graph", "rocauc")
    kinds = zip(data.src.tolist(), data.dst.tolist(), data.edge_features.values[:, 0], strict=True)
    assert sorted(kinds) == [(0, 1, 1), (1, 0, 1), (1, 2, 0), (2, 1, 0), (4, 5, 2), (5, 4, 2)]
    assert data.graph_sizes.tolist() == [3, 1, 2, 2]
    assert data.node_features.categories == folders.ATOM_SIZES
    assert data.edge_features.categories == folders.BOND_SIZES
    assert [ids.tolist() for ids in data.split.values()] == [[0, 1], [2], [3]]
    assert arcs(load_structure(folder)) == arcs(data)


@pytest.mark.parametrize("tasks", [1, 3])
def test_missing_labels_keep_their_rows(tmp_path, tasks):
    labels = np.random.default_rng(0).integers(0, 2, (48, tasks)).astype(float)
    labels[[0, 7, 47]] = labels[9, 0] = np.nan
    data = load_dataset(folders.write_molecules(tmp_path / "mine", labels=labels))
    np.testing.assert_array_equal(data.labels, labels)


@pytest.mark.parametrize(
    ("labels", "metric"),
    [(np.arange(48) % 2, "rocauc"), (np.arange(48) % 3, "acc"), (np.arange(48) / 8, "rmse")],
)
def test_a_folder_of_any_name_gets_its_metric_from_its_labels(tmp_path, labels, metric):
    assert load_dataset(folders.write_molecules(tmp_path / "mine", labels=labels)).metric == metric


def test_classes_that_do_not_count_from_0_are_classes_unless_the_metric_says_no(tmp_path):
    data = load_dataset(folders.write_molecules(tmp_path / "a", labels=np.arange(48) % 2 * 2 - 1))
    assert (data.metric, data.classes, data.labels[:2, 0].tolist()) == (
        "rocauc",
        ("-1", "1"),
        [0, 1],
    )
    folder = folders.write_molecules(tmp_path / "b", labels=np.arange(48) % 3 + 1)
    assert load_dataset(folder).classes == ("1", "2", "3")
    assert as_dataset(folder, metric="rmse").labels[:3, 0].tolist() == [1, 2, 3]


def test_files_as_spreadsheets_save_them(tmp_path):
    folder = folders.write_molecules(tmp_path / "mine")
    clean = load_dataset(folder)
    for path in list(folder.rglob("*.gz")):
        text = "\ufeff" + folders.read_text(path).replace("\n", "\r\n") + "\r\n\r\n"
        path.with_suffix("").write_bytes(text.encode())
        path.unlink()
    edges = folder / "raw/edge.csv"
    edges.write_bytes(edges.read_bytes().replace(b"\r\n", b"\r\n,\r\n", 1))
    atoms = folder / "raw/node-feat.csv"
    atoms.write_bytes(atoms.read_bytes().replace(b"\r\n", b"\r\n,,,,,,,,\r\n", 1))
    bonds = folder / "raw/edge-feat.csv"
    bonds.write_bytes(bonds.read_bytes().replace(b",", b".0,"))
    labels = folder / "raw/graph-label.csv"
    labels.write_bytes(labels.read_bytes() + b"  \r\n")
    saved = load_dataset(folder)
    assert arcs(saved) == arcs(clean)
    assert saved.node_features.categories == clean.node_features.categories
    assert saved.edge_features.categories == folders.BOND_SIZES
    np.testing.assert_array_equal(saved.labels, clean.labels)


@pytest.mark.parametrize(("old", "new"), [(",", ";"), (",", "\t"), ("\n", ",\n")])
def test_other_separators(tmp_path, old, new):
    folder = folders.write_molecules(tmp_path / "mine")
    clean = load_dataset(folder)
    for path in folder.rglob("*.gz"):
        folders.write_text(path, folders.read_text(path).replace(old, new))
    saved = load_dataset(folder)
    assert arcs(saved) == arcs(clean)
    assert saved.node_features.categories == clean.node_features.categories
    np.testing.assert_array_equal(saved.labels, clean.labels)


def test_a_node_set_with_and_without_features(data_root):
    folder = folders.write_nodes(data_root / "ogb/ogbn_arxiv")
    edges, features = folders.communities()
    data = load_dataset("ogbn-arxiv")
    assert (data.task, data.metric, data.notes) == ("node", "acc", ())
    assert arcs(data) == both_ways(edges)
    np.testing.assert_allclose(data.node_features.values, features, rtol=1e-6)
    (folder / "raw/node-feat.csv.gz").unlink()
    bare = load_dataset("ogbn-arxiv")
    assert bare.node_features is None
    assert "do not compare with published" in bare.notes[0]


@pytest.mark.parametrize(("split", "is_removed"), [("target", True), ("time", False)])
def test_held_out_edges_leave_the_graph_unless_the_split_is_by_time(tmp_path, split, is_removed):
    folder = folders.write_links(tmp_path / "mine", split=split)
    clean = load_dataset(folder)
    assert not set(arcs(clean)) & set(both_ways(clean.held_out["valid"].positive))
    training, repeated = np.stack([clean.src, clean.dst], 1), clean.held_out["test"].positive
    edges = np.vstack([training, repeated[:, ::-1], repeated])
    torch.save({"edge": edges}, folder / f"split/{split}/train.pt")
    assert arcs(load_structure(folder)) == both_ways(training if is_removed else edges)


def test_planetoid_puts_test_rows_in_their_places(data_root):
    folders.write_planetoid(data_root / "planetoid")
    edges, values = folders.communities()
    data = load_dataset("Cora")
    features, labels = (values > 0.5).astype(float), np.arange(90.0) % 3
    features[70], labels[70] = 0, np.nan
    np.testing.assert_array_equal(data.node_features.values.toarray(), features)
    np.testing.assert_array_equal(data.labels[:, 0], labels)
    assert arcs(data) == arcs(load_dataset(data_root / "planetoid")) == both_ways(edges)
    assert [len(ids) for ids in data.split.values()] == [30, 30, 29]


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_data_files_cannot_run_code(tmp_path):
    citations, links = folders.write_planetoid(tmp_path / "a"), folders.write_links(tmp_path / "b")
    (citations / "ind.cora.graph").write_bytes(pickle.dumps(MakesFolder()))
    torch.save({"edge": MakesFolder()}, links / "split/target/train.pt")
    for folder in (citations, links):
        with pytest.raises(ValueError, match=r"not allowed|other than a dict of arrays"):
            load_dataset(folder)
    assert not os.path.exists("made")


def test_the_pickle_inside_a_pickled_tensor_cannot_run_code(tmp_path):
    class Storage:
        def __reduce__(self):
            return torch.storage._load_from_bytes, (pickle.dumps(MakesFolder(), protocol=2),)

    folder = folders.write_planetoid(tmp_path / "a")
    (folder / "ind.cora.graph").write_bytes(pickle.dumps(Storage()))
    with pytest.raises(ValueError, match="cannot be read"):
        load_dataset(folder)
    assert not os.path.exists("made")


def test_files_are_parsed_again_only_when_one_changes(tmp_path, monkeypatch):
    folder = folders.write_molecules(tmp_path / "mine")
    first = load_dataset(folder)
    with monkeypatch.context() as patch:
        patch.delattr("gnnx.data.ogb_folder.read_table")
        assert arcs(load_dataset(folder)) == arcs(first)
    folders.write_table(folder / "raw/graph-label.csv.gz", 1 - first.labels)
    np.testing.assert_array_equal(load_dataset(folder).labels, 1 - first.labels)


def first_line(text):
    return lambda old: text + old[old.index("\n") :]


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("raw/edge", first_line("0,4"), "node id 4 in row 1, where 0 to 3"),
        ("raw/edge", first_line("-1,0"), "node id -1"),
        ("raw/edge", first_line("0,1.5"), "node id 1.5"),
        ("raw/edge", first_line("0,"), "empty or infinite value in row 1"),
        ("raw/edge", lambda old: "from,to\n" + old, "'from' in row 1.*no header"),
        ("raw/edge", lambda old: old.replace(",", "|"), "comma-separated"),
        ("raw/edge", lambda old: old + "0,1\n", "rows where the other files call for"),
        ("raw/edge", lambda old: old + "0,1,2\n", "cannot be read"),
        ("raw/num-node-list", first_line("-1"), "count -1"),
        ("raw/node-feat", first_line("-1,0,0,0,0,0,0,0,0"), "category -1"),
        ("raw/graph-label", lambda old: old[2:], "47 rows"),
        ("raw/graph-label", lambda old: "\n" + old, "49 rows"),
        ("split/scaffold/test", first_line("48"), "graph id 48"),
        ("split/scaffold/test", first_line("0"), "shares the graph id 0"),
        ("split/scaffold/valid", lambda old: "", "is empty"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, edit, message):
    path = folders.write_molecules(tmp_path / "mine") / f"{name}.csv.gz"
    folders.write_text(path, edit(folders.read_text(path)))
    with pytest.raises(ValueError, match=f"{path.name} .*{message}"):
        load_dataset(tmp_path / "mine")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (folders.write_molecules, "ogbg_molbace"),
        (folders.write_links, "ogbl_ddi"),
        (folders.write_planetoid, "planetoid"),
    ],
)
def test_each_missing_or_cut_file_is_named(tmp_path, write, name):
    folder = write(tmp_path / name)
    unused = {"edge.csv.gz", "num-edge-list.csv.gz"} if name == "ogbl_ddi" else set()
    for path in [path for path in folder.rglob("*.*") if path.name not in unused]:
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2])
        with pytest.raises(ValueError, match=rf"{path.name}|ind\.cora\.\*"):
            load_dataset(folder)
        path.unlink()
        with pytest.raises(FileNotFoundError, match=f"lacks .*{path.name}"):
            load_dataset(folder)
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ogbg-molhvi", "did you mean 'ogbg-molhiv'"),
        ("ddi", "did you mean 'ogbl-ddi'"),
        ("zzz", "choose from rings, grid"),
        ("", "choose from rings, grid"),
        ("ogbn-papers100M", "does not support"),
        ("ogbn-mag", "several types of node"),
        ("no/such", "There is no folder"),
        (".", "not a data set"),
    ],
)
def test_unknown_names(name, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        load_dataset(name)


def test_loading_imports_no_heavy_or_networked_package(tmp_path):
    folders.write_molecules(tmp_path / "ogbg_molhiv")
    script = (
        "import sys, gnnx; gnnx.data.load_dataset('ogbg_molhiv');"
        "print({'torch', 'dgl', 'ogb', 'outdated', 'requests'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
