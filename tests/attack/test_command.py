import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from gnnx import cli
from gnnx.data import Features
from gnnx.robust.attack import attack, gcn_victim
from gnnx.robust.attack.config import DATA_SETTINGS, METHODS, AttackConfig
from gnnx.robust.attack.nodes import margins
from gnnx.train import train

DOCS = Path(__file__).parents[2] / "docs"
QUICK = {"num_targets": 4, "seeds": 1, "show_progress": False}


@pytest.fixture
def gnnx(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gnnx", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def topics_file(topics, tmp_path):
    adjacency = sparse.csr_array((np.ones(len(topics.src)), (topics.src, topics.dst)), (150, 150))
    arrays = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in (("adj", adjacency), ("attr", topics.node_features.values))
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(tmp_path / "topics.npz", labels=np.arange(150) % 3, **arrays)
    return tmp_path / "topics.npz"


def test_methods_are_set_side_by_side_and_the_files_agree(topics, tmp_path):
    settings = {"method": METHODS, "num_targets": 8, "seeds": 2, "degree_threshold": 0.1}
    run = attack(topics, out=tmp_path / "out", **settings)
    result = json.loads((run.folder / "result.json").read_text())
    assert result["accuracy"]["attacked"] == result["methods"]["nettack"]["attacked"] < 0.2
    assert result["accuracy"]["clean"] > result["methods"]["random"]["attacked"] > 0.2
    assert result["test"]["mean"] > 0.8 and len(result["valid"]["runs"]) == 2
    assert set(result["targets"]) <= set(topics.split["test"])
    assert (run.folder / "margins.png").read_bytes().startswith(b"\x89PNG")

    table, flips, curve = (
        pd.read_csv(run.folder / f"{name}.csv") for name in ("margins", "flips", "accuracy")
    )
    assert (table.budget == np.bincount(topics.src, minlength=150)[table.target] + 2).all()
    assert (table.clean_margin > 0).all()
    for method, facts in result["methods"].items():
        assert table[table.method == method].correct.mean() == pytest.approx(facts["attacked"])
        assert curve[curve.method == method].accuracy.tolist() == pytest.approx(facts["by_budget"])
        own = flips[flips.method == method]
        assert len(own) == facts["flips"]
        assert ((own.node == own.target) == (method != "influence")).all()


@pytest.mark.parametrize("mode", ["evasion", "poisoning"])
def test_each_budget_is_scored_on_the_first_flips(topics, tmp_path, mode):
    victim, nodes = gcn_victim(topics, [0, 1]), topics.split["test"][[5, 2]]
    run = attack(victim=victim, mode=mode, targets=nodes, budget=2, out=tmp_path / "out")
    outcome = run.outcomes["nettack"]
    assert (run.result["targets"], run.result["budgets"]) == (nodes.tolist(), [0, 1, 2])
    evaluate = victim.poison if mode == "poisoning" else victim.evade
    for budget, measured in enumerate(outcome.margins):
        logits = evaluate([(each.target, each.flips[:budget]) for each in outcome.attacks])
        np.testing.assert_allclose(measured, margins(logits, nodes % 3), atol=1e-5)


def test_flips_do_not_depend_on_other_test_labels(topics, tmp_path):
    target, *others = topics.split["test"][3:]
    labels = topics.labels.copy()
    labels[others] = (labels[others] + 1) % 3
    first, second = (
        attack(data, method=METHODS, targets=target, budget=3, seeds=1, out=tmp_path / name)
        for name, data in (("a", topics), ("b", replace(topics, labels=labels)))
    )
    for method in METHODS:
        assert first.outcomes[method].attacks == second.outcomes[method].attacks


def test_nodes_keep_their_numbers_in_the_largest_component(topics, tmp_path):
    target = topics.split["test"][-1]
    neighbour = topics.dst[topics.src == target][0]
    settings = {"targets": target, "influencers": neighbour, "degree_threshold": None}
    run = attack(
        topics, method="influence", largest_component=True, out=tmp_path / "out", **settings
    )
    (made,) = run.outcomes["influence"].attacks
    assert (made.target, made.attackers) == (target, (neighbour,))
    edges = set(zip(topics.src, topics.dst, strict=True))
    assert all(flip.added != (flip[1:3] in edges) for flip in made.flips if flip.kind == "edge")
    assert pd.read_csv(run.folder / "margins.csv").label.tolist() == [target % 3]


def test_nodes_keep_their_names_and_those_stay_text(topics, tmp_path):
    data = replace(topics, node_ids=np.array([f"=n{149 - node}" for node in range(150)]))
    target = data.node_ids[topics.split["test"][9]]
    run = attack(data, method="random", targets=target, budget=1, out=tmp_path / "out", seeds=1)
    (flip,) = pd.read_csv(run.folder / "flips.csv").itertuples()
    assert (run.result["targets"], flip.target) == ([target], f"'{target}")
    assert 149 - int(flip.other.removeprefix("'=n")) in topics.split["train"]


@pytest.mark.parametrize(
    "features",
    [None, Features(np.arange(150)[:, None] % 3, (3,)), Features(np.eye(150, dtype="f") / 2)],
)
def test_features_that_are_not_bits_leave_only_edges(topics, tmp_path, features):
    data = replace(topics, node_features=features)
    with pytest.raises(ValueError, match=r"binary.*perturb=edges"):
        attack(data, perturb="features", out=tmp_path / "out", **QUICK)
    run = attack(data, budget=2, degree_threshold=None, out=tmp_path / "out", **QUICK)
    assert pd.read_csv(run.folder / "flips.csv").kind.tolist() == ["edge"] * 8
    assert run.result["config"]["perturb"] == "edges"


def test_a_model_with_one_output_has_two_classes(topics, tmp_path):
    data = replace(topics, metric="rocauc", labels=np.minimum(topics.labels, 1))
    run = train(dataset=data, width=8, layers=2, epochs=40, out=tmp_path / "run")
    result = attack(victim=run, num_targets=8, out=tmp_path / "out").result
    assert result["test"]["mean"] > 0.7
    assert result["accuracy"]["clean"] == 1 > 0.3 > result["accuracy"]["attacked"]


def test_a_set_that_trains_on_pairs_by_default_is_attacked_on_its_nodes(tmp_path):
    result = attack("communities", budget=1, out=tmp_path / "out", **QUICK).result
    assert result["methods"]["nettack"]["flips"] == 4


def test_a_victim_that_learned_nothing_is_pointed_out(topics, tmp_path):
    blank = replace(topics, node_features=Features(np.zeros((150, 1), np.float32)))
    assert "commonest class" in attack(blank, out=tmp_path / "out", **QUICK).summary()


def test_a_budget_that_cannot_be_spent_is_reported(topics, tmp_path):
    settings = {"perturb": "edges", "degree_threshold": 1e-12, "budget": 2}
    run = attack(topics, out=tmp_path / "out", **settings | QUICK)
    assert "got 0 of its 2 flips, as no allowed flip was left" in run.summary()
    assert run.result["methods"]["nettack"]["flips"] < 8
    assert "commonest class" not in run.summary()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"targets": "150"}, "Node 150 is not a labelled test node"),
        ({"targets": -1}, "Node -1 is not a labelled test node"),
        ({"targets": 1.5}, "Node 1.5 is not a labelled test node"),
        ({"targets": []}, "Cannot set targets"),
        ({"method": "netack"}, "did you mean 'nettack'"),
        ({"mode": "poison"}, "evasion, poisoning"),
        ({"budget": -1}, "Cannot set budget"),
        ({"budgets": 1}, "did you mean 'budget'"),
        ({"method": "random", "perturb": "features"}, "edges alone"),
        ({"influencers": 3}, "--method influence"),
        ({"method": "influence", "influencers": 150}, "Node 150 is not a node of the graph"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(topics, tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        attack(topics, out=tmp_path / "out", **QUICK | settings)
    assert not (tmp_path / "out").exists()


def test_training_and_validation_nodes_are_no_targets(topics, tmp_path):
    for node in (topics.split["train"][0], topics.split["valid"][0]):
        with pytest.raises(ValueError, match=f"Node {node} is not a labelled test node"):
            attack(topics, targets=node, out=tmp_path / "out", **QUICK)


def test_a_module_is_never_attacked_on_a_split_drawn_unasked(topics, tmp_path):
    class Words(torch.nn.Module):
        def forward(self, graph, x):
            return x.view(-1, 8, 3).sum(1)

    unsplit, settings = replace(topics, split={}), {"budget": 1, "out": tmp_path / "out"}
    with pytest.raises(ValueError, match="has no split"):
        attack(unsplit, victim=Words(), **settings)
    run = attack(unsplit, victim=Words(), split="20/20/60", **settings)
    assert set(run.result["targets"]) <= set(topics.split["test"])


def test_a_file_of_the_users_is_never_replaced(topics, tmp_path):
    (tmp_path / "accuracy.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"accuracy\.csv"):
        attack(topics, out=tmp_path, **QUICK)
    assert (tmp_path / "accuracy.csv").read_text() == "mine"


def test_the_command_attacks_a_run_on_its_own_data(gnnx, topics_file, tmp_path):
    run, out = tmp_path / "run", tmp_path / "out"
    train(dataset=topics_file, model="gcn", width=8, layers=2, epochs=5, out=run)
    options = ["--method", "nettack,random", "--budget", 1, "--set", "num_targets=2", "--out", out]
    code, printed = gnnx("attack", "--victim", run, "--mode", "poisoning", *options)
    assert code == 0 and "Poisoning of gcn on topics.npz: 2 targets, budget 1" in printed
    assert json.loads((out / "result.json").read_text())["config"]["victim"] == str(run)

    for arguments, message in [
        (["--victim", run, "--out", out], "already holds a run"),
        (["--victim", run, "--set", "split=10/10/80"], "own data and split: leave split out"),
        (["--victim", out], "holds no trained network"),
        (["--victim", tmp_path], "give the folder of a run"),
        (["--dataset", "rings"], "one class for each node"),
        ([], "--dataset cora"),
    ]:
        code, printed = gnnx("attack", *arguments)
        assert code == 1 and message in printed and printed.count("\n") == 1


def test_the_manual_lists_every_setting():
    manual = (DOCS / "attacks.md").read_text()
    keys = [*AttackConfig.model_fields.keys() - {"data"}, *DATA_SETTINGS, *METHODS]
    assert [key for key in keys if f"`{key}`" not in manual] == []
