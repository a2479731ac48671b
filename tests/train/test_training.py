"""Whole runs, through the Python call."""

import gc
import json
import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

from gnnx.data import Features, load_dataset
from gnnx.models import MODELS, Network, Problem
from gnnx.ops import AnchorTable
from gnnx.settings import parse
from gnnx.structure import Structure
from gnnx.train import Config, train
from gnnx.train.resolve import with_defaults
from gnnx.train.tasks.choice import TASKS
from gnnx.transforms import encodings
from tests.data import folders

STACKED = [name for name, entry in MODELS.items() if entry.backbones]
WRITERS = {
    "graph": folders.write_molecules,
    "node": folders.write_nodes,
    "link": folders.write_links,
}


def folder_for(task, **options):
    return WRITERS[task](Path(task), **options)


def quick(dataset, **settings):
    return train(dataset=dataset, **{"epochs": 2, "width": 8, "show_progress": False} | settings)


def task_for(dataset, /, **settings):
    return TASKS[dataset.task](dataset, with_defaults(parse(settings, Config), dataset))


@pytest.mark.parametrize("task", WRITERS)
@pytest.mark.parametrize(
    ("model", "backbone"), [(name, each) for name in MODELS for each in MODELS[name].backbones]
)
def test_every_model_learns_every_task(task, model, backbone):
    settings = {"model": model, "backbone": backbone, "width": 16, "lr": 0.01, "dropout": 0}
    data = load_dataset(folder_for(task))
    if task == "graph" and (backbone in ("gat", "gatedgcn", "pgnn") or model == "idgnn"):
        # These cannot tell rings from chains, or not in so few steps: the atoms say it too.
        data.node_features.values[:, 0] = np.repeat(data.labels[:, 0], data.graph_sizes)
    run = quick(data, epochs=25, eval_every=5, **settings)
    history = run.result["history"][0]
    assert history[-1]["loss"] < history[0]["loss"]
    assert run.result["valid"]["mean"] > 0.7
    trained = [weight for weight in run.networks[0].parameters() if weight.ndim > 1]
    assert all(weight.isfinite().all() for weight in trained)


@pytest.mark.parametrize("task", WRITERS)
@pytest.mark.parametrize("model", STACKED)
def test_every_model_takes_every_encoding_and_repeats_with_its_seed(task, model):
    folder, settings = folder_for(task), {"model": model, "dropout": 0.2, "target_folds": None}
    first, again, other = (
        quick(folder, encodings="walks,returns,cycles,anchors", seed=seed, **settings)
        for seed in (0, 0, 1)
    )
    assert first.result["history"] == again.result["history"] != other.result["history"]
    assert first.result["test"] == again.result["test"]
    assert first.networks[0].problem.encodings >= 4 + 4 + 2 + 8
    assert (first.folder / "anchors.npz").exists() == (task != "graph")


@pytest.mark.parametrize("averaging", [0, 0.9])
@pytest.mark.parametrize(("labels", "best"), [(np.arange(48) % 2, max), (np.arange(48) / 8, min)])
def test_the_result_and_weights_are_those_of_the_best_validation_epoch(labels, best, averaging):
    folder = folder_for("graph", labels=labels)
    run = quick(folder, seeds=3, epochs=6, lr=0.03, encodings="walks", averaging=averaging)
    result = json.loads((run.folder / "result.json").read_text())
    assert result == run.result
    assert {"format", "dataset", "model", "metric", "seconds_per_epoch", "versions"} <= set(result)
    runs = result["test"]["runs"]
    assert result["test"]["mean"] == pytest.approx(statistics.mean(runs))
    assert result["test"]["std"] == pytest.approx(np.std(runs, ddof=1))

    task = task_for(load_dataset(folder), **result["config"])
    for seed, history in enumerate(result["history"]):
        chosen = best(history[::-1], key=lambda row: row["valid"])
        assert result["best_epochs"][seed] == chosen["epoch"]
        with safetensors.safe_open(run.folder / f"seed-{seed}.safetensors", "pt") as file:
            facts = file.metadata()
            network = Network(
                Config.model_validate_json(facts["config"]), Problem(**json.loads(facts["problem"]))
            )
            network.load_state_dict({key: file.get_tensor(key) for key in file.keys()})  # noqa: SIM118
        with torch.no_grad():
            assert task.score(network.eval(), "valid") == chosen["valid"]
            assert task.score(network, "test") == runs[seed]
    assert train(run.folder / "recipe.yaml", show_progress=False).result["test"] == result["test"]


@pytest.mark.parametrize("task", ["graph", "node"])
def test_test_labels_do_not_affect_training(task):
    data = load_dataset(folder_for(task))
    labels = data.labels.copy()
    labels[data.split["test"]] = np.roll(labels[data.split["test"]], 1)
    honest, changed = quick(data, epochs=4), quick(replace(data, labels=labels), epochs=4)
    assert honest.result["history"] == changed.result["history"]
    assert honest.result["test"] != changed.result["test"]


def test_a_task_with_no_positive_in_the_test_part_is_left_out_and_named():
    labels = np.stack([np.arange(48) % 2] * 3, axis=1).astype(float)
    labels[36:, 1], labels[::5, 2] = 0, np.nan
    run = quick(folder_for("graph", labels=labels))
    assert 0 <= run.result["test"]["mean"] <= 1
    assert len(run.result["notes"]) == 1
    assert "mean test rocauc, for not having both classes there: task 1 " in run.summary()


def test_hits_at_20_with_10_negatives_is_refused_before_training():
    with pytest.raises(ValueError, match="at least 20 negative"):
        quick(folders.write_links(Path("ogbl_ddi"), negatives=10), out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("model", STACKED)
@pytest.mark.parametrize("batch_size", [1, 23])
def test_odd_molecules_and_batches_of_one_graph_train_and_are_all_scored(model, batch_size):
    data = load_dataset(folder_for("graph"))
    settings = {"model": model, "virtual_node": True, "batch_size": batch_size, "width": 8}
    network = quick(data, epochs=1, **settings).networks[0]
    task = task_for(data, **settings)
    together = task.predict(network, np.arange(48))
    assert together.shape == (48, 1)
    assert together.isfinite().all()
    for graph in (0, 1, 2, 20):
        torch.testing.assert_close(task.predict(network, np.array([graph]))[0], together[graph])


def test_pgnn_on_graphs_of_very_different_sizes_keeps_nothing_between_epochs(monkeypatch):
    paths = [(size, [(v, v + 1) for v in range(size - 1)]) for size in (1, 2, 3, 400)]
    alive, losses = [], TASKS["graph"].losses

    def counting(*args):
        alive.append(sum(type(each) in (AnchorTable, Structure) for each in gc.get_objects()))
        return losses(*args)

    monkeypatch.setattr(TASKS["graph"], "losses", counting)
    gc.collect()
    run = quick(folder_for("graph", graphs=paths * 4), model="pgnn", epochs=6)
    assert all(np.isfinite(row["loss"]) for row in run.result["history"][0])
    assert alive[-1] <= alive[1]


def test_kernels_run_again_only_after_a_raw_file_changes(monkeypatch):
    calls = []
    for encoding in (encodings.Walks, encodings.Coefficients, encodings.Anchors):

        def counted(self, *args, compute=encoding.compute):
            calls.append(type(self))
            return compute(self, *args)

        monkeypatch.setattr(encoding, "compute", counted)
    folder, settings = folder_for("graph"), {"model": "graphsnn", "encodings": "walks,anchors"}
    quick(folder, seeds=2, **settings)
    assert len(calls) == 3
    quick(folder, **settings)
    assert len(calls) == 3
    edges = folder / "raw/edge.csv.gz"
    folders.write_text(edges, folders.read_text(edges).replace("0,1", "0,2", 1))
    quick(folder, **settings)
    assert len(calls) == 6


def arcs_of(inputs):
    return set(zip(*(ends.tolist() for ends in inputs.graph.edges()), strict=True))


@pytest.mark.parametrize(
    ("settings", "hides_targets"),
    [
        ({"model": "gcn"}, False),
        ({"model": "gcn", "encodings": "cycles"}, True),
        ({"model": "graphsnn"}, True),
        ({"model": "idgnn-fast"}, True),
        ({"model": "pgnn"}, True),
        ({"model": "pgnn", "target_folds": 0}, False),
    ],
)
def test_link_models_that_use_kernels_never_see_the_edge_they_predict(settings, hides_targets):
    data = load_dataset(folder_for("link"))
    task = task_for(data, batch_size=50, **settings)
    network, seen, scored = task.new_network(), [], []
    network.register_forward_pre_hook(lambda _, args: seen.append(arcs_of(args[0])))
    score_pairs = network.score_pairs
    network.score_pairs = lambda states, pairs: scored.append(pairs) or score_pairs(states, pairs)
    assert len(list(task.losses(network, np.random.default_rng(0)))) == task.steps_per_epoch

    training, targets = arcs_of(task.graphs.whole), []
    held_out = {tuple(edge) for part in data.held_out.values() for edge in part.positive.tolist()}
    assert not training & held_out
    for arcs, pairs in zip(seen, scored, strict=True):
        positive, negative = (set(map(tuple, half.tolist())) for half in np.split(pairs, 2))
        assert arcs <= training
        assert not negative & training
        visible = {(u, v) for u, v in positive if (u, v) in arcs or (v, u) in arcs}
        assert visible == (set() if hides_targets else positive)
        targets += positive
    assert sorted(targets) == sorted((u, v) for u, v in training if u < v)


def test_a_plain_runs_recipe_does_not_turn_the_folds_off_for_another_model():
    plain = quick(folder_for("link"), model="gcn")
    run = train(plain.folder / "recipe.yaml", encodings="walks", show_progress=False)
    assert run.result["config"]["target_folds"] == 5


def test_each_link_fold_is_encoded_from_its_own_edges():
    task = task_for(load_dataset(folder_for("link")), encodings="walks")
    for graphs, _ in task.folds:
        inputs = graphs.whole
        torch.testing.assert_close(inputs.encodings[:, 1], inputs.graph.in_degrees().log1p())


def test_a_batch_holds_what_each_graph_has_alone():
    graphs = folders.molecules()
    task = task_for(load_dataset(folder_for("graph")), model="graphsnn", encodings="walks")
    chosen = np.array([9, 0, 47, 4, 1, 9])
    batch = task.graphs.batch(chosen)
    first_node = np.cumsum([0, *(graphs[index][0] for index in chosen)]).tolist()
    assert arcs_of(batch) == {
        (first + a, first + b)
        for first, index in zip(first_node, chosen, strict=False)
        for u, v in graphs[index][1]
        for a, b in ((u, v), (v, u))
    }
    assert batch.graph.batch_num_edges().tolist() == [2 * len(graphs[i][1]) for i in chosen]
    degree = batch.graph.in_degrees()
    torch.testing.assert_close(batch.encodings[:, 1], degree.log1p())
    torch.testing.assert_close(batch.coefficients, 1 / degree[batch.graph.edges()[1].long()])
    starts = np.cumsum([0, *(size for size, _ in graphs)])
    atoms = [task.dataset.node_features.values[starts[i] : starts[i + 1]] for i in chosen]
    np.testing.assert_array_equal(batch.node_features, np.vstack(atoms))


def test_anchors_across_graphs_are_pooled_by_set_size():
    cliques = [(n, [(u, v) for u in range(n) for v in range(u)]) for n in (1, 4, 16, 600)]
    data = load_dataset(folder_for("graph", graphs=cliques[:3] * 4 + cliques[3:]))
    pooled = task_for(data, encodings="anchors").graphs.encodings
    for size, rows in ((1, pooled[:1]), (4, pooled[1:5]), (16, pooled[5:21]), (600, pooled[-600:])):
        # In a clique a set's members are at closeness 1, and all other nodes at 1/2.
        set_sizes = [size >> level for level in range(size.bit_length() - 1, 0, -1)] or [1]
        expected = [(members + size) / 2 / size for members in set_sizes] + [0] * 8
        np.testing.assert_allclose(rows.mean(axis=0), expected[:8], atol=1e-5)


@pytest.mark.parametrize("task", ["node", "link"])
def test_sparse_features_train_as_dense_ones_do(task):
    data = load_dataset(folders.write_planetoid(Path("citations")))
    dense = replace(data, node_features=Features(data.node_features.values.toarray()))
    losses = [
        [row["loss"] for row in quick(each, task=task, input_dropout=0).result["history"][0]]
        for each in (data, dense)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_a_node_set_without_features_trains_and_says_so():
    folders.write_nodes(Path("ogbn_arxiv"), features=False)
    run = quick("ogbn_arxiv", epochs=30, width=16)
    assert run.result["test"]["mean"] > 0.8
    assert "structure alone" in run.summary()


def test_regression_is_scored_on_the_labels_own_scale():
    labels = 5000 + 100.5 * (np.arange(48) % 2)
    run = quick(
        folder_for("graph", labels=labels), epochs=30, lr=0.01, encodings="cycles", encoding_scale=1
    )
    assert run.result["metric"] == "rmse"
    assert 1 < run.result["valid"]["mean"] < 40


def test_a_run_is_never_overwritten():
    folder = folder_for("graph")
    first = quick(folder)
    files = {path: path.read_bytes() for path in first.folder.iterdir()}
    assert quick(folder, seed=1).folder != first.folder
    with pytest.raises(FileExistsError, match="already holds a run"):
        quick(folder, out=first.folder)
    assert {path: path.read_bytes() for path in first.folder.iterdir()} == files


def test_a_loss_that_is_not_finite_stops_the_run_with_its_cause():
    data = load_dataset(folder_for("node"))
    with pytest.raises(FloatingPointError, match=r"diverged, so set lr below 1e\+30"):
        quick(data, lr=1e30, norm="none", out="run")
    data.node_features.values[0, 0] = np.nan
    with pytest.raises(FloatingPointError, match=r"loss became NaN before any update.*features"):
        quick(data, out="run")
    assert not Path("run").exists()


def test_running_out_of_memory_names_the_settings_to_lower(monkeypatch):
    monkeypatch.setattr(Network, "forward", lambda *_: torch.empty(2**60))
    with pytest.raises(MemoryError, match="lower width"):
        quick(folder_for("graph"))


def test_training_leaves_torchs_random_state_alone():
    before = torch.get_rng_state()
    quick(folder_for("graph"))
    assert torch.equal(torch.get_rng_state(), before)
