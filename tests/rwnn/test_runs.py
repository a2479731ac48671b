"""RWNN and its baselines through `train`, and drawing a run."""

from dataclasses import replace

import numpy as np
import pytest
import typer
from matplotlib.image import imread
from typer.testing import CliRunner

from gnnx.cli.draw import draw
from gnnx.data import Features
from gnnx.data.planted import planted
from gnnx.data.splits import stratified_folds
from gnnx.train import svm, train
from gnnx.train.hidden_graphs import draw_hidden_graphs

STARS = planted("star", 200)
# The hub has degree 11 or 12, which the background seldom reaches.
SMALL = {"dataset": STARS, "encodings": "degree", "show_progress": False}
NEURAL = SMALL | {"width": 8, "layers": 1, "batch_size": 32, "lr": 0.02, "pooled_nodes": 6}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("rwnn") / "run"
    return train(model="rwnn", hidden_graphs=3, hidden_nodes=4, epochs=30, out=out, **NEURAL)


def test_rwnn_finds_the_planted_star(run):
    assert run.result["test"]["mean"] >= 0.9


@pytest.mark.parametrize("model", ["dgcnn", "diffpool", "ecc"])
def test_a_baseline_lowers_its_loss(model, tmp_path):
    (history,) = train(model=model, epochs=10, out=tmp_path, **NEURAL).result["history"]
    assert history[-1]["loss"] < 0.9 * history[0]["loss"]


def test_rwnn_refuses_a_link_task(tmp_path):
    with pytest.raises(ValueError, match="graph"):
        train(model="rwnn", task="link", out=tmp_path, **SMALL)


def test_export_holds_each_b(run, tmp_path):
    app = typer.Typer()
    app.command()(draw)
    result = CliRunner().invoke(app, [str(run.folder), "--out", str(tmp_path / "b.npz")])
    assert "3 hidden graphs of 4 nodes" in result.output
    kernel = run.networks[0].kernel
    with np.load(tmp_path / "b.npz") as stored:
        upper = stored["adjacency"][:, *np.triu_indices(4, 1)]
        assert np.array_equal(upper, kernel.theta.detach().relu())
        assert np.array_equal(stored["features"], kernel.features.detach())
        assert stored["format"] == 1


def test_drawing_and_its_refusals(run, tmp_path):
    draw_hidden_graphs(run, tmp_path / "b.png")
    assert imread(tmp_path / "b.png")[100:, :, :3].min() < 0.5  # ink below the title
    with pytest.raises(ValueError, match=r"\.npz"):
        draw_hidden_graphs(run, tmp_path / "b.txt")
    with pytest.raises(ValueError, match="from 0 to 0"):
        draw_hidden_graphs(run, tmp_path / "c.png", network=1)
    other = train(model="graphlet-svm", out=tmp_path / "svm", **SMALL)
    with pytest.raises(ValueError, match="no hidden graphs"):
        draw_hidden_graphs(other.folder, tmp_path / "c.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.png", "svm"]


def test_svm_makes_one_matrix_for_all_folds(tmp_path, monkeypatch):
    calls, real = [], svm.gram_matrices
    monkeypatch.setattr(svm, "gram_matrices", lambda *args: calls.append(1) or real(*args))
    folds = stratified_folds(STARS.labels[:, 0].astype(int), 3, 0)
    data = replace(STARS, folds=folds, split=folds[0])
    result = train(model="wl-svm", out=tmp_path, **SMALL | {"dataset": data}).result
    assert len(calls) == 1
    assert [set(each) for each in result["chosen"]] == [{"C", "depth"}] * 3
    assert result["test"]["mean"] > 0.8


def test_test_labels_do_not_change_an_svms_choice(tmp_path):
    labels = STARS.labels.copy()
    labels[STARS.split["test"]] = 1 - labels[STARS.split["test"]]
    first, second = (
        train(model="graphlet-svm", out=tmp_path / str(i), **SMALL | {"dataset": data}).result
        for i, data in enumerate([STARS, replace(STARS, labels=labels)])
    )
    assert (first["chosen"], first["valid"]) == (second["chosen"], second["valid"])
    assert first["test"]["mean"] == pytest.approx(1 - second["test"]["mean"])


@pytest.mark.parametrize(("metric", "scale", "best"), [("rocauc", 1, 1), ("rmse", 1000, 0)])
def test_svm_takes_several_columns_with_missing_labels(metric, scale, best, tmp_path):
    labels = scale * np.hstack([STARS.labels, 1 - STARS.labels])
    labels[::5, 0] = np.nan
    telling = Features(np.repeat(STARS.labels.astype(np.uint8), STARS.graph_sizes, axis=0), (2,))
    data = replace(STARS, metric=metric, labels=labels, node_features=telling)
    result = train(model="wl-svm", dataset=data, encodings="none", out=tmp_path).result
    assert result["test"]["mean"] == pytest.approx(best, abs=0.1 * scale)
