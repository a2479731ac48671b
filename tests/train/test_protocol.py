"""Folds, searches, schedules, early stopping, sweeps and reports."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gnnx.data import load_dataset
from gnnx.data.splits import stratified_folds
from gnnx.models import MODELS
from gnnx.robust.attack import attack
from gnnx.robust.contrastive import pretrain
from gnnx.train import Config, draw_curves, load_run, report, sweep
from gnnx.train.tasks import LabelTask
from gnnx.train.update import learning_rate
from tests.train.test_training import folder_for, quick

SEARCH = {"lr": [1e-9, 0.03], "width": [4, 8]}


def with_folds():
    data = load_dataset(folder_for("graph"))
    folds = tuple(stratified_folds(data.labels[:, 0].astype(int), 3, 0))
    return replace(data, folds=folds, split=folds[0])


def test_each_fold_chooses_on_its_own_validation_part_and_tests_only_the_winner(monkeypatch):
    data, tested, score = with_folds(), [], LabelTask.score

    def recording(task, network, part):
        tested.extend([task.dataset.split["test"]] * (part == "test"))
        return score(task, network, part)

    monkeypatch.setattr(LabelTask, "score", recording)
    run = quick(data, search=SEARCH, seeds=2)
    result = run.result
    assert [ids.tolist() for ids in tested[::2]] == [fold["test"].tolist() for fold in data.folds]
    assert (len(tested), result["folds"], result["seeds"]) == (6, [0, 0, 1, 1, 2, 2], [0, 1] * 3)

    for index, fold in enumerate(data.folds):
        alone = replace(data, folds=(), split=fold)
        points = [{"lr": lr, "width": width} for lr in SEARCH["lr"] for width in SEARCH["width"]]
        best = max(points, key=lambda point: quick(alone, **point).result["valid"]["mean"])
        assert result["chosen"][2 * index] == best
        again = quick(alone, seeds=2, **best).result
        assert result["test"]["runs"][index] == pytest.approx(again["test"]["mean"])
    widths = [network.settings.width for network in load_run(run.folder).networks]
    assert widths == [choice["width"] for choice in result["chosen"]]


def test_each_seed_with_a_split_of_its_own_has_its_own_search_and_anchor_sets():
    folder, settings = folder_for("node"), {"split": "0.5/0.25/0.25", "encodings": "anchors"}
    run = quick(folder, search=SEARCH, seeds=3, split_each_seed=True, **settings)
    for seed, name in enumerate(["anchors.npz", "anchors-seed-1.npz", "anchors-seed-2.npz"]):
        alone = quick(folder, search=SEARCH, seed=seed, data_seed=seed, **settings)
        assert run.result["chosen"][seed] == alone.result["chosen"][0]
        assert run.result["test"]["runs"][seed] == alone.result["test"]["mean"]
        sets = [
            np.load(path)["nodes"] for path in (run.folder / name, alone.folder / "anchors.npz")
        ]
        np.testing.assert_array_equal(*sets)


def test_a_sweep_over_folds_scores_as_the_nested_search_does():
    data, grid = with_folds(), {"lr": [0.001, 0.01, 0.1], "width": [4, 8]}
    swept = sweep(grid=grid, dataset=data, epochs=2, layers=2, show_progress=False)
    assert len(set(swept.result["chosen"])) > 1
    assert swept.result["test"] == quick(data, search=grid, epochs=2, layers=2).result["test"]


@pytest.mark.parametrize("key", ["data_seed", "largest_component"])
def test_a_sweep_does_not_choose_its_test_data(key):
    with pytest.raises(ValueError, match=f"cannot vary {key}"):
        sweep(grid={key: [0, 1]})


@pytest.mark.parametrize("model", [name for name, entry in MODELS.items() if not entry.kernel])
def test_the_settings_that_are_called_unused_change_nothing(model):
    folder = folder_for("graph")
    run = quick(folder, model=model, epochs=1)
    others = {
        "aggregator": "max",
        "max_hops": 1,
        "attention_dropout": 0.5,
        "kernel_dropout": 0.5,
        "cycle_length": 3,
    }
    for key in run.config.unused():
        if key not in others:
            value = getattr(run.config, key)
            others[key] = not value if isinstance(value, bool) else value + 1
    changed = quick(folder, model=model, epochs=1, **{k: others[k] for k in run.config.unused()})
    assert changed.result["history"] == run.result["history"]


def test_a_report_sets_the_runs_of_all_commands_side_by_side():
    trained = quick(folder_for("node"), out="runs/plain", model="gcn")
    encoder = pretrain(
        dataset=folder_for("node"), epochs=1, out="runs/encoder", show_progress=False
    )
    options = {"method": "random,gradient", "budget": 1, "num_targets": 2, "show_progress": False}
    attacked = attack(victim=trained, out="runs/attack", **options)
    table = report("runs")
    rows = {(row["model"], row["attack"]): row for _, row in table.iterrows()}
    assert rows["gcn", ""]["test"] == f"{trained.result['test']['mean']:.4f}"
    assert rows["grace-gcn", ""]["valid"] == f"{encoder.result['valid']['mean']:.4f}"
    assert rows["gcn", "random"]["flips"] == attacked.result["methods"]["random"]["flips"]
    assert len(table) == 4
    assert not draw_curves("runs/attack", "curves.png") and not Path("curves.png").exists()


def test_a_given_setting_is_not_searched_over_by_its_recipe():
    Path("grid.yaml").write_text("search: {lr: [0.1, 0.2], layers: [1, 2]}")
    run = quick(folder_for("graph"), recipe="grid.yaml", lr=0.3, epochs=1)
    assert (run.config.search, run.networks[0].settings.lr) == ({"layers": [1, 2]}, 0.3)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("{widht: [1]}", "did you mean 'width'"),
        ("{data_seed: [1, 2]}", "cannot vary data_seed"),
        ("{width: [8, -1]}", "width to -1"),
        ("width", "write it as"),
        ("{width: []}", "has 0 points"),
    ],
)
def test_a_bad_search_is_refused(search, message):
    with pytest.raises(ValueError, match=message):
        quick(folder_for("graph"), search=search)


def test_patience_stops_a_run_that_does_not_improve():
    run = quick(folder_for("node"), epochs=50, patience=3, lr=1e-12, norm="none")
    assert [row["epoch"] for row in run.result["history"][0]] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ({}, [1, 1, 1, 1]),
        ({"schedule": "step", "halve_every": 1}, [1, 1, 0.5, 0.5]),
        ({"schedule": "cosine"}, [1, 0.85355, 0.5, 0.14645]),
        ({"warmup_epochs": 1.5}, [1 / 3, 2 / 3, 1, 1]),
    ],
)
def test_schedules(settings, rates):
    config = Config(lr=1, epochs=2, **settings)
    assert [learning_rate(config, step, 2) for step in range(4)] == pytest.approx(rates, abs=1e-5)


def test_tensorboard_logs_hold_the_history():
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = quick(folder_for("graph"), epochs=3, tensorboard=True)
    events = reader.EventAccumulator(str(run.folder / "tensorboard/seed-0")).Reload()
    losses = [row["loss"] for row in run.result["history"][0]]
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(losses)


@pytest.mark.parametrize(("labels", "best"), [(np.arange(48) % 2, max), (np.arange(48) / 8, min)])
def test_a_sweep_picks_by_validation_and_keeps_finished_runs(labels, best):
    fixed = {"dataset": folder_for("graph", labels=labels), "epochs": 3, "width": 8, "norm": "none"}
    fixed |= {"out": "grid", "show_progress": False, "encodings": "cycles"}
    sweep(grid={"lr": [1e-9, 0.03]}, **fixed)
    written = {path: path.stat().st_mtime_ns for path in Path("grid").glob("*/*")}
    wider = sweep(grid={"lr": [1e-9, 1e30, 0.03, 0.001]}, **fixed)
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())
    assert "diverged" in wider.failures["lr=1e+30"]
    scores = {name: result["valid"]["mean"] for name, result in wider.results.items()}
    assert len(scores) == 3
    assert wider.best.name == best(scores, key=scores.get)
    assert json.loads(Path("grid/sweep.json").read_text())["best"] == wider.best.name
    with pytest.raises(ValueError, match="has epochs=3, not 4"):
        sweep(grid={"lr": [0.03]}, **fixed | {"epochs": 4})

    table = report("grid")
    assert draw_curves("grid", "curves.svg")
    assert table["run"][0] == str(wider.best) or len(set(scores.values())) < 3
    assert sorted(table["lr"].astype(float)) == [1e-9, 0.001, 0.03]
    assert "lr=0.001" in Path("curves.svg").read_text()


def test_a_sweep_checks_every_point_before_it_starts():
    with pytest.raises(ValueError, match="width to 'wide'"):
        sweep(grid={"width": [8, "wide"]}, out="grid")
    assert not Path("grid").exists()


def test_a_report_names_a_folder_that_is_no_run():
    Path("empty").mkdir()
    with pytest.raises(FileNotFoundError, match="give the folder of a run"):
        report(["empty"])
