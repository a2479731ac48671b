"""Breaking off a run, finishing it, and opening it again."""

import itertools
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from gnnx import store
from gnnx.data import load_dataset
from gnnx.train import load_run, loop, train
from tests.train.test_protocol import with_folds
from tests.train.test_training import folder_for, quick

SETTINGS = {"epochs": 3, "seeds": 2, "dropout": 0.3, "averaging": 0.9, "schedule": "cosine"}


@pytest.fixture(autouse=True)
def checkpoint_every_epoch(monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)


def break_at(write, monkeypatch, dataset, **settings):
    """Stop a run as it replaces its file number `write`. Return whether it finished instead."""
    count, replace_file = itertools.count(), os.replace

    def replace_or_stop(source, target):
        if "cache" not in str(target) and next(count) == write:
            raise KeyboardInterrupt
        replace_file(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_stop)
        try:
            return bool(quick(dataset, **settings))
        except KeyboardInterrupt:
            return False


def assert_same(run, other):
    assert run.result | {"seconds_per_epoch": 0} == other.result | {"seconds_per_epoch": 0}
    weights = [[network.state_dict() for network in each.networks] for each in (run, other)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize(("task", "model"), [("graph", "gin"), ("link", "pgnn"), ("node", "gat")])
def test_a_run_broken_at_any_write_ends_as_an_unbroken_one(task, model, monkeypatch):
    folder, settings = folder_for(task), SETTINGS | {"model": model}
    whole = quick(folder, **settings)
    for write in itertools.count():
        finished = break_at(write, monkeypatch, folder, out=f"run{write}", **settings)
        assert_same(quick(folder, out=f"run{write}", resume=True, **settings), whole)
        assert sorted(os.listdir(f"run{write}")) == sorted(os.listdir(whole.folder))
        if finished:
            break
    assert write == 1 + 2 * (3 + 1) + 1


def test_a_nested_search_goes_on_where_it_stopped(monkeypatch):
    data, settings = with_folds(), {"search": {"lr": [0.001, 0.03]}}
    assert not break_at(9, monkeypatch, data, out="run", **settings)
    epochs, train_epoch = [], loop._Trainer.train_epoch
    whole = quick(data, **settings)
    monkeypatch.setattr(
        loop._Trainer, "train_epoch", lambda *args: epochs.append(1) or train_epoch(*args)
    )
    assert_same(quick(data, out="run", resume=True, **settings), whole)
    assert len(epochs) == 3 * 2 * 2 - 8


def test_the_folder_alone_resumes_a_run_and_nothing_else_does(monkeypatch):
    folder = folder_for("graph")
    break_at(3, monkeypatch, folder, out="run", **SETTINGS)
    with pytest.raises(FileExistsError, match="add --resume"):
        quick(folder, out="run")
    with pytest.raises(ValueError, match=r"has lr=0\.\d+, not 0\.5"):
        train(out="run", resume=True, lr=0.5)
    with pytest.raises(FileNotFoundError, match="not finished"):
        load_run("run")
    assert_same(train(out="run", resume=True, show_progress=False), quick(folder, **SETTINGS))


def test_a_run_does_not_go_on_with_other_data(monkeypatch):
    data = load_dataset(folder_for("graph"))
    break_at(2, monkeypatch, data, out="run")
    with pytest.raises(ValueError, match="has changed since"):
        quick(replace(data, labels=1 - data.labels), out="run", resume=True)
    assert quick(data, out="run", resume=True).result["best_epochs"]
    with pytest.raises(ValueError, match="has changed since"):  # nor is its old score given out
        quick(replace(data, labels=1 - data.labels), out="run", resume=True)


def test_a_stopped_run_says_how_to_go_on(monkeypatch, capsys):
    break_at(2, monkeypatch, folder_for("graph"), out="my run", show_progress=True)
    assert "gnnx train --out 'my run' --resume" in capsys.readouterr().err


def test_a_users_own_anchors_file_is_left_alone():
    Path("anchors.npz").write_text("mine")
    for resume in (False, True):
        with pytest.raises(FileExistsError, match=r"would replace anchors\.npz"):
            quick(folder_for("node"), encodings="anchors", out=".", resume=resume)
    assert Path("anchors.npz").read_text() == "mine"


def test_two_runs_never_write_one_folder():
    folder = folder_for("graph")
    config = quick(folder).config
    with store.claim(Path("run"), config, ""), pytest.raises(FileExistsError, match="Another run"):
        quick(folder, out="run", resume=True)


def test_a_users_own_checkpoints_folder_is_left_alone():
    Path("run/checkpoints").mkdir(parents=True)
    Path("run/checkpoints/mine.pt").touch()
    with pytest.raises(FileExistsError, match="holds other files"):
        quick(folder_for("graph"), out="run")
    assert Path("run/checkpoints/mine.pt").exists()


def test_a_loaded_run_is_the_trained_one_and_damage_is_named():
    run = quick(folder_for("graph"), seeds=2, encodings="walks")
    assert_same(load_run(run.folder), run)
    weights = run.folder / "seed-1.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"seed-1\.safetensors is damaged"):
        load_run(run.folder)
    (run.folder / "result.json").write_text(json.dumps(run.result | {"format": 99}))
    with pytest.raises(ValueError, match="upgrade gnnx"):
        load_run(run.folder)
