"""Applying a run to new input."""

import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data
from typer.testing import CliRunner

from gnnx.cli import app
from gnnx.data import as_dataset, load_dataset
from gnnx.data.generated import rings
from gnnx.data.links import as_link_dataset
from gnnx.train import predict, train
from tests.data import folders, tables

ROWS = np.arange(80)


def fit(dataset, **settings):
    small = {"model": "gcn", "epochs": 3, "width": 8, "layers": 2, "encodings": "walks"}
    return train(dataset=dataset, show_progress=False, **small | settings)


def test_molecules_keep_their_rows_ids_and_class_names(tmp_path):
    frame = tables.molecules()
    run = fit(tables.write(tmp_path / "train.csv", frame))
    own, test = predict(run, "train.csv"), load_dataset("train.csv").split["test"]
    score = roc_auc_score(frame["activity"][test] == "active", own["probability_active"][test])
    assert score == pytest.approx(run.result["test"]["mean"])

    new = pd.DataFrame({"SMILES": [frame["smiles"][9], "C1CC", "", frame["smiles"][2]]})
    tables.write(tmp_path / "new.csv", new.assign(name=["007", "=1+1", "-3", "@x"]), sep=";")
    result = CliRunner().invoke(app, ["predict", str(run.folder), "new.csv", "--out", "p.csv"])
    assert "4 rows, of which 2 have an error" in result.output
    with open("p.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["SMILES", "name", "prediction", "probability_active", "error"]
    assert [row[1] for row in rows] == ["007", "'=1+1", "-3", "'@x"]
    assert rows[1][2:] == ["", "", "line 3: RDKit cannot read the SMILES"]
    for row, place in ((rows[0], 9), (rows[3], 2)):
        assert float(row[3]) == pytest.approx(own["probability_active"][place], abs=1e-5)
        assert row[2] == ("active" if float(row[3]) > 0.5 else "inactive")


def test_seeds_are_averaged_on_the_scale_of_the_labels(tmp_path):
    frame = tables.molecules().assign(activity=ROWS / 8 + 100, logp=ROWS % 7 / 4)
    run = fit(tables.write(tmp_path / "train.csv", frame), seeds=2)
    columns = ["activity_prediction", "logp_prediction"]
    each = [predict(replace(run, networks=[one]), "train.csv")[columns] for one in run.networks]
    assert not np.allclose(*each)
    np.testing.assert_allclose(predict(run, "train.csv")[columns], np.mean(each, axis=0))
    test = load_dataset("train.csv").split["test"]
    errors = (each[0].to_numpy() - frame[["activity", "logp"]].to_numpy())[test]
    rmse = np.sqrt(np.mean(errors**2, axis=0)).mean()
    assert rmse == pytest.approx(run.result["test"]["runs"][0], rel=1e-4)


def test_a_run_on_an_ogb_folder_takes_smiles_and_refuses_other_features(tmp_path):
    labels = np.stack([np.arange(48) % 2, np.arange(48) // 2 % 2], axis=1)
    run = fit(folders.write_molecules(tmp_path / "ogb", labels=labels))
    table = predict(run.folder, tables.write(tmp_path / "n.csv", tables.molecules()[["smiles"]]))
    assert list(table)[:3] == ["smiles", "task_0_prediction", "task_0_probability_1"]
    with_labels = predict(run, "ogb")
    (tmp_path / "ogb/raw/graph-label.csv.gz").unlink()
    pd.testing.assert_frame_equal(predict(run, "ogb"), with_labels)
    with pytest.raises(ValueError, match=r"have category ids below \[4\], but the run"):
        predict(run, "rings")


@pytest.mark.parametrize("fanout", [None, "3"])
def test_nodes_are_encoded_as_in_training_in_any_order_of_rows_and_columns(tmp_path, fanout):
    nodes, edges = tables.community_tables()
    run = fit(tables.write_folder(tmp_path / "own", nodes, edges), fanout=fanout)
    own, data = predict(run, "own"), load_dataset("own")
    assert own["node_id"].tolist() == nodes["node_id"].tolist()
    is_test = nodes["node_id"].isin(data.node_ids[data.split["test"]])
    accuracy = (own["prediction"] == nodes["label"])[is_test].mean()
    assert accuracy == pytest.approx(run.result["test"]["mean"])

    # A lone new node would shift the mean age and the numbers of the cities, were they made anew.
    lone = pd.DataFrame([{**nodes.iloc[0], "node_id": "a", "age": 999, "city": "Accra"}])
    new = pd.concat([lone, nodes[::-1]])[["city", "age", "feat", "node_id"]]
    table = predict(run.folder, tables.write_folder(tmp_path / "new", new, edges))
    pd.testing.assert_frame_equal(table[:0:-1].reset_index(drop=True), own, atol=1e-5)
    with pytest.raises(ValueError, match=r"nodes\.csv 'age'"):
        predict(run, tables.write_folder(tmp_path / "new", new.drop(columns="age"), edges))
    with pytest.raises(ValueError, match="not made as the run's were"):
        predict(run, as_dataset(tables.write_folder(tmp_path / "new", new, edges)))


def test_tu_labels_keep_their_categories_in_a_folder_with_fewer(tmp_path):
    run = fit(tables.write_tu(tmp_path / "a", "A", (3, 3, 3, 7, 7, 7)), split="0.5,0.25,0.25")
    own = predict(run, "a")
    new = tables.write_tu(tmp_path / "b", "B", (7,), count=2)
    (new / "B_graph_labels.txt").unlink()
    table = predict(run, new)
    assert list(table) == ["graph_id", "prediction", "probability_-1", "probability_1"]
    pd.testing.assert_frame_equal(table[1:], own[1:2], atol=1e-5)
    with pytest.raises(ValueError, match="label 5, unknown in training"):
        predict(run, tables.write_tu(tmp_path / "c", "C", (5,)))


@pytest.mark.parametrize("task", ["link", "pair"])
def test_pairs_are_scored_on_the_graph_of_the_run(tmp_path, task):
    run = fit(tables.write_folder(tmp_path / "own", *tables.community_tables()), task=task)
    pairs = pd.DataFrame({"source": ["n05", "n00", "n05"], "target": ["n01", "n03", "n01"]})
    table = predict(run.folder, tables.write(tmp_path / "pairs.csv", pairs))
    assert list(table) == ["source", "target", "probability"]
    alone = predict(run, [("n00", "n03")], graph="own")["probability"][0]
    first = table["probability"][0]
    np.testing.assert_allclose(table["probability"], [first, alone, first], atol=1e-6)
    with pytest.raises(ValueError, match=r"line 2: 'n90' in 'target' is not a node"):
        predict(run, tables.write(tmp_path / "pairs.csv", pairs.assign(target="n90")))


def test_a_link_is_never_predicted_from_itself(tmp_path, monkeypatch):
    data = as_link_dataset(load_dataset(folders.write_nodes(tmp_path / "own")), seed=0)
    run, held = fit(data), data.held_out["test"]
    scores = predict(run, np.vstack(held), graph=data)["probability"]
    truth = np.repeat([1, 0], [*map(len, held)])
    assert roc_auc_score(truth, scores) == pytest.approx(run.result["test"]["mean"])

    def is_visible(run, visible, targets, device, show_progress):
        edges = {*map(tuple, visible.src.reshape(-1, 2).tolist())}
        assert len(edges) > 0.8 * data.num_edges
        return np.array([[pair in edges] for pair in map(tuple, targets.tolist())], float)

    monkeypatch.setitem(predict.__globals__, "_averaged", is_visible)
    assert predict(run, data)["probability"].tolist() == [0] * data.num_edges


def test_what_was_learned_of_single_nodes_is_not_applied_to_others(tmp_path):
    nodes, edges = tables.community_tables()
    nodes = pd.concat([nodes, pd.DataFrame({"node_id": ["a"], "label": ["red"]})])
    tables.write_folder(tmp_path / "own", nodes[["node_id", "label"]], edges)
    run = fit("own", largest_component=True)
    assert predict(run, "own")["error"].notna().tolist() == [False] * 90 + [True]
    tables.write_folder(tmp_path / "new", nodes.replace({"node_id": {"a": "z"}}), edges)
    with pytest.raises(ValueError, match=r"has other nodes.*node_vectors=false"):
        predict(run, "new")


def test_graphs_from_python():
    generator = torch.Generator().manual_seed(0)
    graphs = [
        Data(torch.rand(3, 2, generator=generator), torch.tensor([[0, 1], [1, 2]]), y=index % 3)
        for index in range(30)
    ]
    run = fit(graphs)
    own = predict(run, graphs)
    alone = predict(run.folder, Data(graphs[7].x, graphs[7].edge_index))
    np.testing.assert_allclose(alone.filter(like="prob"), own.filter(like="prob")[7:8], atol=1e-6)
    np.testing.assert_allclose(own.filter(like="prob").sum(axis=1), 1)


def test_with_no_input_a_run_predicts_for_its_own_data(tmp_path):
    run = fit(tables.write(tmp_path / "train.csv", tables.molecules()), epochs=1)
    pd.testing.assert_frame_equal(predict(run.folder), predict(run, "train.csv"))


def test_graphs_from_python_are_not_mistaken_for_the_stored_set_of_their_name():
    run = fit(rings(60), epochs=1)
    assert len(predict(run)) == 60
    with pytest.raises(ValueError, match="pass them again"):
        predict(run.folder)


def test_a_run_knows_the_nodes_of_an_ogb_set_again(tmp_path):
    run = fit(folders.write_nodes(tmp_path / "ogbn_arxiv"), epochs=1, encodings="anchors")
    assert len(predict(run.folder)) == run.dataset.num_nodes


def test_a_table_that_only_speaks_of_probabilities_is_not_overwritten(tmp_path):
    run = fit(tables.write(tmp_path / "train.csv", tables.molecules()), epochs=1)
    (tmp_path / "mine.csv").write_text("id,default_probability,notes\n1,0.5,keep\n")
    with pytest.raises(FileExistsError, match="other than predictions"):
        predict(run, out="mine.csv")


def test_only_earlier_predictions_are_overwritten(tmp_path):
    run = fit(tables.write(tmp_path / "train.csv", tables.molecules()), epochs=1)
    new, before = (
        tables.write(tmp_path / "new.csv", tables.molecules()[:2]),
        (tmp_path / "train.csv").read_bytes(),
    )
    for out, message in (("new.csv", "is the input"), ("train.csv", "other than predictions")):
        with pytest.raises((ValueError, FileExistsError), match=message):
            predict(run, new, out)
    assert (tmp_path / "train.csv").read_bytes() == before
    predict(run, "train.csv", "p.csv")
    predict(run, new, "p.csv")
    assert len(pd.read_csv("p.csv")) == 2
