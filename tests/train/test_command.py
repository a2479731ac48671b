"""``gnnx train``, its settings and its errors."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from gnnx import cores
from gnnx.cli import app, main
from gnnx.data import Dataset, Features, dataset_names, load_dataset
from gnnx.recipes import read_recipe, recipe_names
from gnnx.settings import parse
from gnnx.train import Config
from gnnx.train.resolve import with_defaults
from tests.data import folders


@pytest.fixture
def gnnx_train(monkeypatch, capsys):
    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["gnnx", "train", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_with_no_arguments_it_learns_a_generated_set(gnnx_train):
    code, out, err = gnnx_train("")
    assert code == 0
    assert "valid rocauc" in err
    result = json.loads(Path(out.split()[-1], "result.json").read_text())
    assert result["test"]["mean"] > 0.9
    assert f"test rocauc {result['test']['mean']:.4f}" in out


def test_options_override_the_recipe_and_that_the_defaults(gnnx_train):
    folders.write_molecules(Path("mine"))
    Path("my.yaml").write_text("\ufeffDataset: mine\r\nwidth: 4\r\nepochs: 9\r\nlr: 1e-2\r\n")
    options = "--model GraphSNN --backbone GCN --encodings Cycles,walks --epochs 1 --seeds 2"
    code, *_ = gnnx_train(f"my.yaml {options} --set width=6 --set virtual-node=yes --out a/b")
    assert code == 0
    config = json.loads(Path("a/b/result.json").read_text())["config"]
    expected = {"width": 6, "epochs": 1, "lr": 0.01, "virtual_node": True, "task": "graph"}
    expected |= {"model": "graphsnn", "backbone": "gcn", "encodings": ["walks", "cycles"]}
    assert {key: config[key] for key in expected} == expected
    assert len(list(Path("a/b").glob("*.safetensors"))) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model graphsn", "did you mean 'graphsnn'"),
        ("--dataset corra", "did you mean 'cora'"),
        ("--dataset no/such", "no folder"),
        ("--encodings walks,cycle", "did you mean 'cycles'"),
        ("--task edges", "choose from node, link, pair, graph"),
        ("--task node", "has no node labels.*--task graph"),
        ("--model gcn --backbone gin", "leave the backbone out"),
        ("--model graphsnn --backbone sag", "did you mean 'sage'"),
        ("--device tpu", "cuda"),
        ("--epochs -1", "epochs to -1: it should be greater than or equal to 1"),
        ("--seeds 0", "seeds to 0"),
        ("--set widht=3", "did you mean 'width'"),
        ("--set out=3", "Unknown setting 'out'"),
        ("--set width", "KEY=VALUE"),
        ("--set hidden=8", "did you mean 'width'"),
        ("--model GraphSAGE", "did you mean 'sage'"),
        ("--lr 0.1", "--set lr=VALUE"),
        ("--set width=8 layers=2", "its own --set"),
        ("--set lr=1e-3,width=8", "its own --set"),
        ("Cora", "--dataset Cora"),
        ("molecules.csv", "--dataset molecules.csv"),
        ("--set width=wide", "width to 'wide'"),
        ("--set lr=nan", "finite"),
        ("--set dropout=1", "less than 1"),
        ("--set walk_length=-2", "walk_length to '-2'"),
        ("--set target_folds=3", "for link tasks"),
        ("--epochs 1 --set epochs=2", "given twice"),
        ("--dataset nodes --set virtual_node=true", "virtual_node=false"),
        ("--dataset nodes --task link --set target_folds=1", "hide every edge"),
        ("--dataset nodes --set lr=1e30 --set norm=none", "diverged"),
        ("molhiv-graphsn", "did you mean 'molhiv-graphsnn'"),
        ("missing.yaml", "no recipe file"),
        ("code.yaml", "not plain YAML at line 1"),
        ("list.yaml", "key: value"),
        ("--out list.yaml", "is a file"),
        ("--out runs/mistyped --resume", "holds no run to resume"),
        ("--out list.yaml/run", "Cannot write the run"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(gnnx_train, arguments, message):
    folders.write_nodes(Path("nodes"))
    Path("code.yaml").write_text("width: !!python/object/apply:os.getpid []")
    Path("list.yaml").write_text("- width")
    code, out, err = gnnx_train(arguments)
    *progress, last = err.splitlines()
    assert (code, out) == (1, "")
    assert re.fullmatch(f"Error: .*{message}.*", last)
    assert len(progress) <= 1
    assert not list(Path().glob("runs/*"))


def test_a_setting_of_another_model_is_pointed_out(gnnx_train):
    _, _, err = gnnx_train("--model gcn --epochs 1 --set heads=2 --set width=4")
    assert "setting heads does nothing" in err


@pytest.mark.parametrize("kind", ["", "Models"])
def test_the_names_are_listed(kind):
    listed = CliRunner().invoke(app, ["list", *kind.split()]).stdout
    assert "idgnn-plus" in listed
    assert all((name in listed) == (not kind) for name in ("ogbg-molhiv", "cora-gat", "width"))


def test_it_trains_with_read_only_data_no_stdin_and_no_network(data_root):
    folder = folders.write_molecules(data_root / "ogb/ogbg_molhiv")
    paths = {data_root, *data_root.rglob("*")}
    # The hook ends the process, as OGB's version check would swallow an exception.
    script = (
        "import os, sys; os.close(0); sys.stdin = None;"
        "sys.addaudithook(lambda event, _: event in ('socket.getaddrinfo', 'socket.connect')"
        " and os._exit(9));"
        "from gnnx.cli import main; main()"
    )
    arguments = ["train", "--dataset", "ogbg-molhiv", "--epochs", "1", "--out", "run"]
    for path in paths:
        path.chmod(0o555)
    try:
        done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert done.returncode == 0, done.stderr
    assert {data_root, *data_root.rglob("*")} == paths > {folder}
    config = json.loads(Path("run/result.json").read_text())["config"]
    assert (config["model"], config["virtual_node"]) == ("gin", False)
    assert config["encodings"] == ["returns", "cycles"]


@pytest.mark.parametrize(
    ("load", "chosen", "policy"), [(1, None, None), (90, None, "passive"), (90, "active", "active")]
)
def test_threads_stop_spinning_only_on_a_busy_machine(monkeypatch, load, chosen, policy):
    environment = {"OMP_WAIT_POLICY": chosen} if chosen else {}
    monkeypatch.setattr(cores, "os", SimpleNamespace(environ=environment))
    monkeypatch.setattr(cores, "sys", SimpleNamespace(modules={}))
    monkeypatch.setattr(cores.psutil, "cpu_percent", lambda *_, **__: [0, load])
    cores.share_busy_cores()
    assert environment.get("OMP_WAIT_POLICY") == policy


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gnnx", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--encodings" in done.stdout
    assert not re.search(r"\| +(torch|numba|numpy)$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize("name", recipe_names())
def test_built_in_recipes_are_valid(name):
    assert parse(read_recipe(name), Config).dataset.lower() in map(str.lower, dataset_names())


def test_the_molhiv_default_is_its_recipe():
    molhiv = replace(load_dataset("rings"), name="ogbg-molhiv")
    default = with_defaults(parse({"dataset": "ogbg-molhiv", "model": "graphsnn"}, Config), molhiv)
    assert default == with_defaults(parse(read_recipe("molhiv-graphsnn"), Config), molhiv)


def test_a_link_epoch_on_a_large_graph_has_a_bounded_number_of_steps(monkeypatch):
    monkeypatch.setattr(Dataset, "num_edges", 10**8)
    grid, link = load_dataset("grid"), {"task": "link", "model": "gcn"}
    assert with_defaults(parse(link, Config), grid).batch_size == 2 * 10**6
    assert with_defaults(parse(link | {"batch_size": 9}, Config), grid).batch_size == 9


def test_links_among_nodes_that_look_alike_are_learned_from_folds():
    grid = replace(load_dataset("grid"), name="mine")
    ones, places = np.ones((grid.num_nodes, 1)), np.arange(grid.num_nodes)[:, None]

    def folds(features, **settings):
        given = parse({"task": "link", "model": "gcn"} | settings, Config)
        return with_defaults(given, replace(grid, node_features=features)).target_folds

    assert (folds(Features(ones)), folds(None, node_vectors=False)) == (5, 5)
    assert (folds(Features(places)), folds(None)) == (None, None)
