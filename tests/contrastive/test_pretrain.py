import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import normalize
from typer.testing import CliRunner

from gnnx.cli import app
from gnnx.data import Features
from gnnx.models import MODELS
from gnnx.recipes import read_recipe, recipe_names
from gnnx.robust.contrastive import PretrainConfig, is_pretrained, load_pretrained, pretrain
from gnnx.settings import parse
from gnnx.train import Config, train
from gnnx.train.batches import EncodedGraphs

NODE_MODELS = [name for name, entry in MODELS.items() if not entry.graphs_only and name != "ecc"]


def saved(run, name="embeddings"):
    with np.load(run.folder / f"{name}.npz", allow_pickle=False) as file:
        return dict(file)


@pytest.mark.parametrize("method", ["grace", "gca", "groc"])
def test_pretraining_beats_an_untrained_encoder(blocks, run_of, method):
    sizes = {"width": 32, "embedding_width": 16, "head_width": 16, "method": method}
    sizes["scale_rows"] = False  # which shortens the plateau at the start
    untrained = run_of(blocks, "untrained", epochs=1, lr=1e-9, **sizes).result
    trained = run_of(blocks, epochs=30, lr=0.005, **sizes).result
    assert trained["history"][0][-1]["loss"] < untrained["history"][0][-1]["loss"] - 0.3
    assert trained["test"]["mean"] > max(untrained["test"]["mean"] + 0.03, 0.8)


def test_a_run_reloads_as_encoder_and_probe(blocks, run_of):
    run = run_of(blocks, seeds=2, encodings="returns", norm="batch")
    result = json.loads((run.folder / "result.json").read_text())
    assert (result["method"], result["best_epochs"]) == ("grace", [2, 2])
    assert result["split"] == {"name": "the data set's own", "train": 15, "valid": 15, "test": 60}
    loaded, test = load_pretrained(run.folder), blocks.split["test"]
    inputs = EncodedGraphs(blocks, loaded.config).whole
    files = [saved(run), saved(run, "embeddings-seed-1")]
    for network, file, score in zip(loaded.networks, files, result["test"]["runs"], strict=True):
        assert np.array_equal(network.embed(inputs).detach(), file["embeddings"])
        assert file["node_ids"].tolist() == [*range(90)]
        right = network(inputs).argmax(1).numpy() == blocks.labels[:, 0]
        assert right[test].mean() == pytest.approx(score)
    assert not np.array_equal(files[0]["embeddings"], files[1]["embeddings"])


def test_no_label_reaches_the_encoder_and_no_test_label_the_probe(blocks, run_of):
    labels = blocks.labels.copy()
    labels[blocks.split["test"]] = 0
    run, other = run_of(blocks), run_of(replace(blocks, labels=labels), "other")
    torch.testing.assert_close(
        run.networks[0].state_dict(), other.networks[0].state_dict(), rtol=0, atol=0
    )
    bare = run_of(replace(blocks, labels=None, split={}), "bare")
    assert np.array_equal(saved(bare)["embeddings"], saved(run)["embeddings"])
    assert bare.result["test"] is None
    assert "no probe" in bare.summary()
    with pytest.raises(ValueError, match="has no probe"):
        load_pretrained(bare.folder).networks[0](EncodedGraphs(blocks, bare.config).whole)


def fitted_probe(task, embeddings):
    network, embeddings = task.new_network(), torch.tensor(embeddings).float()
    network.embed = lambda inputs: embeddings
    task.score(network, "valid")
    return network.probe.strength, network.probe(embeddings)


@pytest.mark.parametrize("classes", [[0, 1, 2], [1, 3], [0, 2, 3]])
def test_the_probe_is_the_logistic_regression_that_validates_best(blocks, task_of, classes):
    rng, (train, valid, _) = np.random.default_rng(0), blocks.split.values()
    labels = np.array(classes)[np.minimum(np.arange(90) % 4, len(classes) - 1)]
    x = np.eye(8)[labels] + rng.normal(1, 0.6, (90, 8))
    task, unit = task_of(replace(blocks, labels=labels[:, None].astype("f4"))), normalize(x)
    strength, logits = fitted_probe(task, x)
    name, sign = ("alpha", -1) if "alpha" in LogisticRegression().get_params() else ("C", 1)
    fits = {
        2.0**k: LogisticRegression(**{name: 2.0 ** (sign * k)}).fit(unit[train], labels[train])
        for k in range(-10, 10)
    }
    best = min(
        fits.values(), key=lambda fit: log_loss(labels[valid], fit.predict_proba(unit[valid]))
    )
    assert fits[strength.item()] is best
    assert logits.softmax(1)[:, classes].numpy() == pytest.approx(
        best.predict_proba(unit), abs=0.02
    )


@pytest.mark.parametrize("metric", ["rmse", "rocauc"])
def test_the_probe_fits_numbers_and_binary_tasks_with_missing_labels(blocks, task_of, metric):
    x = normalize(np.random.default_rng(0).normal(size=(90, 2))).astype(np.float32)
    labels = 10 * x + 5 if metric == "rmse" else (x > 0).astype(np.float32)
    labels[0, 0] = labels[1, 1] = labels[20, 0] = np.nan
    task = task_of(replace(blocks, labels=labels, metric=metric), embedding_width=2)
    outputs = fitted_probe(task, x)[1].numpy()
    if metric == "rmse":
        assert outputs == pytest.approx(10 * x + 5, abs=0.02)
    assert np.corrcoef(outputs.T, x.T).diagonal(2).min() > 0.9


@pytest.mark.parametrize("model", NODE_MODELS)
def test_every_node_model_is_an_encoder(blocks, run_of, model):
    run, still = run_of(blocks, model=model), run_of(blocks, "still", model=model, lr=1e-12)
    embeddings = saved(run)["embeddings"]
    assert embeddings.shape == (90, 8)
    assert 0 < np.abs(embeddings - saved(still)["embeddings"]).max() < np.inf


@pytest.mark.parametrize("method", ["gca", "groc"])
@pytest.mark.parametrize("pairs", [[], [(0, 1)]])
def test_bare_graphs_give_finite_embeddings(graph_of, run_of, method, pairs):
    choice = {"centrality": "eigenvector"} if method == "gca" else {}
    assert np.isfinite(
        saved(run_of(graph_of(pairs, 3), method=method, **choice))["embeddings"]
    ).all()


def test_embeddings_of_the_largest_component_keep_their_ids(graph_of, run_of):
    run = run_of(graph_of([(0, 2), (1, 3), (3, 5)], 6), largest_component=True)
    assert saved(run)["node_ids"].tolist() == [1, 3, 5]


def test_a_set_of_labelled_graphs_gives_node_embeddings(graph_of, run_of):
    data = replace(
        graph_of([(0, 1), (2, 3), (3, 4)], 5),
        task="graph",
        graph_sizes=np.array([2, 3]),
        labels=np.zeros((2, 1), np.float32),
    )
    run = run_of(data, model="gin", symmetric=True)
    assert (len(saved(run)["embeddings"]), run.result["test"]) == (5, None)
    with pytest.raises(ValueError, match="join the separate graphs"):
        run_of(data, "groc", method="groc")


def test_unset_epochs_make_200_steps(blocks, tmp_path):
    run = pretrain(dataset=blocks, out=tmp_path / "run", width=4, batch_size=9, show_progress=False)
    assert run.config.epochs == 20
    assert "batch_size=90 contrasts it with all" in run.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "dgi"}, "choose from grace, gca, groc"),
        ({"centrality": "pagerank"}, "add --method gca"),
        ({"edge_insert": 0.1}, "Only GROC inserts"),
        ({"edge_drop": "0.1/0.2/0.3"}, "one for each view"),
        ({"feature_drop": 1}, "less than 1"),
        ({"batch_size": 1}, "greater than or equal to 2"),
        ({"model": "graphsnn", "symmetric": False}, "both directions"),
        ({"method": "gca", "symmetric": True, "both_ends": False}, "no destination"),
        ({"search": {"method": ["grace", "gca"]}}, "cannot vary method"),
        ({"search": {"centrality": ["degree", "pagerank"]}}, "add --method gca"),
        ({"model": "rwnn"}, "scores whole graphs"),
        ({"method": "groc", "model": "gat"}, "set edge_insert=0"),
        ({"method": "groc", "model": "pgnn", "edge_insert": 0}, "edge weights"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(
    blocks, run_of, tmp_path, settings, message
):
    with pytest.raises(ValueError, match=message):
        run_of(blocks, **settings)
    assert not (tmp_path / "run").exists()


def test_a_search_over_encodings_drops_whole_edges(blocks, run_of):
    # Views that drop one direction alone would keep the encodings of the clean graph.
    assert run_of(blocks, search={"encodings": ["none", "returns"]}).config.symmetric


def test_the_default_folder_names_the_method(blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = pretrain(dataset=blocks, method="gca", epochs=1, width=4, show_progress=False)
    assert run.folder == Path("runs/toy-gca-gcn")
    assert run.summary().startswith("gca-gcn on toy: test acc")


def test_new_edges_cannot_have_features(blocks, run_of):
    data = replace(blocks, edge_features=Features(np.ones((len(blocks.src), 1), np.float32)))
    with pytest.raises(ValueError, match="new ones none"):
        run_of(data, method="groc")
    assert run_of(data, method="groc", edge_insert=0).result["config"]["edge_insert"] == [0, 0]


def test_other_runs_are_told_apart(blocks, tmp_path):
    folder = train(dataset=blocks, epochs=1, out=tmp_path / "run", show_progress=False).folder
    assert not is_pretrained(folder)
    with pytest.raises(ValueError, match="another command"):
        load_pretrained(folder)


def test_the_command_writes_a_run_that_resumes_and_is_never_overwritten(tmp_path):
    command = ["pretrain", "--method", "GCA", "--centrality", "pagerank", "--epochs", "1"]
    command += ["--set", "width=8", "--set", "split=10/10/80", "--out", str(tmp_path / "run")]
    first = CliRunner().invoke(app, command, catch_exceptions=False)
    result = load_pretrained(tmp_path / "run").result
    assert f"test acc {result['test']['mean']:.4f}" in first.stdout
    assert (result["method"], result["split"]["name"]) == ("gca", "random 10/10/80, data_seed 0")
    assert isinstance(CliRunner().invoke(app, command).exception, FileExistsError)
    assert CliRunner().invoke(app, [*command, "--resume"]).stdout == first.stdout


@pytest.mark.parametrize("name", recipe_names("pretrain"))
def test_a_recipe_is_what_its_name_says(name):
    config = parse(read_recipe(name, "pretrain"), PretrainConfig)
    assert name == "-".join(filter(None, (config.dataset, config.method, config.centrality)))


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/pretraining.md").read_text(encoding="utf-8")
    own = PretrainConfig.model_fields.keys() - Config.model_fields.keys()
    assert [key for key in own if f"`{key}`" not in manual] == []
