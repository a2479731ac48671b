from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from gnnx.data import Features
from gnnx.nn import GCNLayer
from gnnx.robust.attack import (
    Flip,
    TransferAttack,
    adaptive_attacks,
    apply_flips,
    compare_robustness,
    fit_surrogate,
    gcn,
    gcn_victim,
    local,
    nettack,
    own_victim,
    run_victim,
)
from gnnx.robust.attack.adaptive import edge_slopes
from gnnx.robust.attack.nodes import choose_targets, margins
from gnnx.robust.contrastive import pretrain
from gnnx.train import train
from tests.attack import dense

SMALL = {"width": 8, "layers": 2, "epochs": 3, "show_progress": False}


def matrices(dataset):
    edges = zip(dataset.src, dataset.dst, strict=True)
    return dense.adjacency(edges, dataset.num_nodes), dataset.node_features.values.toarray()


def some_cases(dataset):
    """Additions, removals and feature flips, direct and not, and an isolated target."""
    surrogate = fit_surrogate(dataset)
    src, dst = int(dataset.src[0]), int(dataset.dst[0])
    cases = [(0, ()), (0, [Flip("edge", 0, 7, True)]), (src, [Flip("edge", dst, src, False)])]
    for options in ({"perturb": "edges"}, {"perturb": "features"}, {"influencers": [dst]}):
        cases.append((src, nettack(surrogate, src, 0, 3, degree_threshold=None, **options).flips))
    return cases


class Linearised(torch.nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(weight, dtype=torch.float32))
        self.smooth = GCNLayer(3, 3, weight=False)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, graph, x, edge_weight=None):
        x = self.smooth(graph, self.dropout(x) @ self.weight, edge_weight=edge_weight)
        return self.smooth(graph, x, edge_weight=edge_weight)


@pytest.mark.parametrize("is_dense", [False, True])
def test_flips_are_applied_to_a_copy(topics, is_dense):
    clean = now = matrices(topics)
    moves = [("edge", 9, 0), ("edge", topics.src[0], topics.dst[0]), ("edge", 149, 148)]
    moves += [("feature", 3, bit) for bit in range(24)] + [("edge", 0, 9), ("feature", 3, 1)]
    for move in moves:
        now = dense.flipped(*now, *move)
    given = replace(topics, node_features=Features(clean[1].copy())) if is_dense else topics
    flipped = apply_flips(given, [Flip(*move, True) for move in moves])
    values = flipped.node_features.values
    np.testing.assert_array_equal(values if is_dense else values.toarray(), now[1])
    np.testing.assert_array_equal(
        matrices(replace(topics, src=flipped.src, dst=flipped.dst))[0], now[0]
    )
    assert (given.node_features.values != clean[1]).sum() == 0


def test_impossible_flips_are_refused(topics):
    for other in (3, 150, -1):
        with pytest.raises(ValueError, match="two different nodes"):
            apply_flips(topics, [Flip("edge", 3, other, True)])
    halves = replace(topics, node_features=Features(np.full((150, 2), 0.5, np.float32)))
    with pytest.raises(ValueError, match="binary"):
        apply_flips(halves, [Flip("feature", 3, 1, True)])


@pytest.mark.parametrize("linear", [False, True])
def test_the_trainer_takes_the_steps_of_autograd_and_adam(topics, linear, monkeypatch):
    monkeypatch.setattr(gcn, "_EPOCHS", 8)
    monkeypatch.setattr(gcn, "_f1_scores", Mock(side_effect=range(8)))
    trainer = gcn.Trainer(topics, linear)
    rng = np.random.default_rng([5, linear])
    start = [*gcn._glorot(24, 16, rng), *gcn._glorot(16, 3, rng)]
    w1, b1, w2, b2 = weights = [torch.tensor(each, requires_grad=True) for each in start]
    groups = [{"params": [w1, b1], "weight_decay": 5e-4}, {"params": [w2, b2]}]
    adam = torch.optim.Adam([w1, w2] if linear else groups, lr=0.01)
    matrix, features = matrices(topics)
    smooth, features = torch.tensor(dense.smoothing(matrix)).float(), torch.tensor(features)
    nodes = topics.split["train"]
    for _ in range(8):
        hidden = smooth @ features @ w1 + b1
        if not linear:
            mask = torch.zeros(150, 16)
            mask[smooth[nodes].any(dim=0)] = torch.tensor(trainer.dropout_mask(rng))
            assert set(mask.unique().tolist()) == {0, 2}
            hidden = hidden.relu() * mask
        logits = (smooth @ hidden @ w2 + b2)[nodes]
        adam.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.tensor(nodes % 3)).backward()
        adam.step()
    for ours, theirs in zip(trainer.fit(5), weights, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


def test_training_stops_on_micro_plus_macro_f1(topics, monkeypatch):
    labels, predicted = np.random.default_rng(0).integers(0, 4, (2, 30))
    expected = sum(f1_score(labels, predicted, average=how) for how in ("micro", "macro"))
    assert gcn._f1_scores(labels, predicted, 6) == pytest.approx(expected)

    monkeypatch.setattr(gcn, "_f1_scores", Mock(side_effect=[0, 2] + [1] * 99))
    trainer = gcn.Trainer(topics)
    stopped = trainer.fit(0)
    assert trainer.epochs_run == 32
    monkeypatch.setattr(gcn, "_f1_scores", Mock(side_effect=[0, 2]))
    monkeypatch.setattr(gcn, "_EPOCHS", 2)
    np.testing.assert_array_equal(stopped[0], trainer.fit(0)[0])


def test_the_surrogate_reads_no_test_label(topics):
    labels = topics.labels.copy()
    labels[topics.split["test"]] = 0
    blinded = fit_surrogate(replace(topics, labels=labels))
    np.testing.assert_array_equal(blinded.weight, fit_surrogate(topics).weight)
    assert (blinded.logits.argmax(axis=1) == topics.labels[:, 0]).mean() > 0.8


def test_the_default_victim_is_the_gcn_that_was_trained(topics):
    w1, b1, w2, b2 = gcn.Trainer(topics).fit(3)
    cases = some_cases(topics)
    for (target, flips), ours in zip(cases, gcn_victim(topics, [3]).evade(cases)[0], strict=True):
        now = matrices(topics)
        for flip in flips:
            now = dense.flipped(*now, *flip[:3])
        smooth = dense.smoothing(now[0])
        expected = smooth @ np.maximum(smooth @ now[1] @ w1 + b1, 0) @ w2 + b2
        np.testing.assert_allclose(ours, expected[target], atol=1e-5)


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "gin", "gatedgcn", "idgnn"])
def test_surroundings_give_what_the_whole_graph_does(topics, model, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "_NODES_A_BATCH", 60)
    run = train(dataset=topics, model=model, out=tmp_path / "run", **SMALL | {"layers": 3})
    victim, cases = run_victim(run), some_cases(topics)
    assert victim.hops == 3
    whole = replace(victim, hops=None).evade(cases)
    np.testing.assert_allclose(victim.evade(cases), whole, rtol=1e-4, atol=1e-5)
    assert not np.allclose(replace(victim, hops=2).evade(cases), whole, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "layers"), [("gcn", 1), ("gcn", 2), ("gat", 2), ("sage", 3), ("idgnn", 2)]
)
def test_shared_passes_give_each_target_its_own_slopes(
    topics, model, layers, tmp_path, monkeypatch
):
    monkeypatch.setattr(local, "_NODES_A_BATCH", 150)
    run = train(dataset=topics, model=model, out=tmp_path / "run", **SMALL | {"layers": layers})
    victim, cases = run_victim(run), some_cases(topics)[:4]
    cases += [(cases[2][0], [Flip("edge", cases[2][0], 90, True), *cases[2][1]]), (90, ())]
    whole = [*edge_slopes(replace(victim, hops=None), cases)]
    np.testing.assert_allclose([*edge_slopes(victim, cases)], whole, rtol=1e-3, atol=1e-5)


def test_an_lstm_reads_neighbours_in_the_order_of_the_whole_graph(topics, tmp_path):
    run = train(dataset=topics, model="sage", aggregator="lstm", out=tmp_path / "run", **SMALL)
    victim, nodes = run_victim(run), np.arange(0, 150, 10)
    unattacked = victim.evade([(node, ()) for node in nodes])
    expected = victim.clean_margins(nodes)
    np.testing.assert_allclose(margins(unattacked, nodes % 3), expected, atol=1e-6)


def test_the_adaptive_attack_stops_when_no_flip_is_left(topics):
    (made,) = adaptive_attacks(gcn_victim(topics, [0]), [0], 500, shortlist=1)
    assert sorted(flip.other for flip in made.flips) == [*range(1, 150)]
    assert "149 of its 500" in made.note


def test_nodes_without_features_keep_their_own_vectors(topics, tmp_path):
    data = replace(topics, node_features=None)
    cases = some_cases(topics)[:4]
    run = train(dataset=data, out=tmp_path / "run", **SMALL)
    for victim in (run_victim(run), gcn_victim(data, [0])):
        whole = replace(victim, hops=None).evade(cases)
        assert victim.hops == 2
        np.testing.assert_allclose(victim.evade(cases), whole, rtol=1e-4, atol=1e-5)


def test_a_binary_module_may_return_one_logit_or_two(topics):
    class Binary(torch.nn.Module):
        def __init__(self, columns):
            super().__init__()
            self.columns = columns

        def forward(self, graph, x):
            return (x * torch.arange(24))[:, self.columns]

    data = replace(topics, metric="rocauc", labels=np.minimum(topics.labels, 1))
    nodes = np.arange(150)
    one, two = (own_victim(Binary(each), data).clean_margins(nodes) for each in (1, [0, 1]))
    np.testing.assert_array_equal(one, two)
    assert abs(one).max() == pytest.approx(np.tanh(0.5))
    with pytest.raises(ValueError, match="edge_weight"):
        adaptive_attacks(own_victim(Binary(1), data), [3])


def test_an_attacked_graph_is_encoded_again_and_not_cached(topics, tmp_path, cache):
    settings = SMALL | {"model": "graphsnn", "encodings": "walks", "seed": 4}
    train(dataset=topics, out=tmp_path / "run", **settings)
    stored = sorted(cache.rglob("*"))
    victim, case = run_victim(tmp_path / "run", topics), some_cases(topics)[3]
    evaded, poisoned = victim.evade([case]), victim.poison([case])
    assert sorted(cache.rglob("*")) == stored

    attacked = apply_flips(topics, case[1])
    again = run_victim(train(dataset=attacked, out=tmp_path / "again", **settings))
    np.testing.assert_allclose(poisoned, again.evade([(case[0], ())]), atol=1e-6)
    unchanged = replace(again, networks=victim.networks)
    np.testing.assert_allclose(evaded, unchanged.evade([(case[0], ())]), atol=1e-6)
    assert not np.allclose(evaded, poisoned)


def test_a_run_is_attacked_on_its_own_data_and_first_split(topics, tmp_path):
    settings = SMALL | {"split": "20/20/60", "split_each_seed": True, "seeds": 2, "epochs": 30}
    run = train(dataset=topics, out=tmp_path / "run", **settings)
    victim = run_victim(run)
    assert victim.accuracy("test") == pytest.approx(run.result["test"]["runs"][:1])
    assert "first of the run's 2 splits" in victim.notes[0]
    renamed = run_victim(run.folder, replace(topics, name="moved"))
    np.testing.assert_array_equal(renamed.accuracy("valid"), victim.accuracy("valid"))
    with pytest.raises(ValueError, match="was given in Python: give the data set too"):
        run_victim(run.folder)
    for change in (
        {"labels": np.roll(topics.labels, 1)},
        {"node_features": Features(topics.node_features.values[:, :9])},
        {"src": topics.src[2:], "dst": topics.dst[2:]},
    ):
        with pytest.raises(ValueError, match="give the data as it was"):
            run_victim(run, replace(topics, **change))


def test_the_adaptive_attack_on_the_surrogate_itself_agrees_with_nettack(topics):
    surrogate = fit_surrogate(topics)
    module = Linearised(surrogate.weight)
    victim = own_victim(module, topics, hops=2)
    matrix, features = matrices(topics)
    slopes = next(edge_slopes(victim, [(7, [])]))
    for other in (0, 50, np.flatnonzero(matrix[7])[0]):
        step = 1e-6 * dense.adjacency([(7, other)], 150)
        up, now = (dense.loss(matrix + by, features, surrogate.weight, 7, 1) for by in (step, 0))
        assert slopes[other] == pytest.approx((up - now) / 1e-6, abs=1e-3)

    exact = nettack(surrogate, 7, 1, 3, perturb="edges", degree_threshold=None)
    tried = adaptive_attacks(victim, [8, 7], 3, shortlist=150)[1]
    assert [flip[:4] for flip in tried.flips] == [flip[:4] for flip in exact.flips]
    assert tried.flips[-1].score == pytest.approx(exact.flips[-1].score, abs=1e-4)
    steepest = np.where(matrix[7], -slopes, slopes).argmax()
    assert adaptive_attacks(victim, [7], 1, shortlist=1)[0].flips[0].other == steepest
    assert module.training and module.weight.requires_grad and module.weight.grad is None


def test_a_module_is_poisoned_only_if_it_can_be_trained_again(topics):
    def trained(dataset):
        return Linearised(fit_surrogate(dataset).weight)

    target, flips = case = some_cases(topics)[3]
    with pytest.raises(ValueError, match="retrain="):
        own_victim(trained(topics), topics).poison([case])
    poisoned = own_victim(trained(topics), topics, retrain=trained).poison([case])
    expected = fit_surrogate(apply_flips(topics, flips)).logits[target]
    np.testing.assert_allclose(poisoned[0, 0], expected, atol=1e-4)


def test_targets_are_the_surest_the_least_sure_and_random_correct_nodes():
    nodes, clean = np.arange(100, 300), np.linspace(-0.5, 1.49, 200)  # correct from node 151
    chosen = choose_targets(nodes, clean, 40, seed=0)
    assert chosen[:10].tolist() == [*range(151, 161)]
    assert chosen[-10:].tolist() == [*range(290, 300)]
    assert len(set(chosen)) == 40
    assert chosen.tolist() != choose_targets(nodes, clean, 40, seed=1).tolist()
    assert len(choose_targets(nodes, clean, 1, seed=0)) == 1
    assert choose_targets(nodes, clean, 500, seed=0).tolist() == [*range(151, 300)]
    with pytest.raises(ValueError, match="no node right"):
        choose_targets(nodes, -abs(clean), 40, seed=0)


def test_a_comparison_gives_all_models_the_same_targets_and_flips(topics, tmp_path):
    sizes = SMALL | {"embedding_width": 8, "head_width": 4, "seeds": 2}
    run = pretrain(dataset=topics, out=tmp_path / "grace", **sizes)
    encoder = run_victim(tmp_path / "grace", topics)
    data = encoder.dataset
    cases = some_cases(data)
    whole = replace(encoder, hops=None).evade(cases)
    np.testing.assert_allclose(encoder.evade(cases), whole, rtol=1e-3, atol=1e-3)
    assert encoder.poison(cases[:1]) == pytest.approx(whole[:, :1], rel=1e-3, abs=1e-3)

    options = {"num_targets": 8, "budget": 2}
    surrogate = own_victim(Linearised(fit_surrogate(data).weight), data, hops=2)
    result = compare_robustness({"grace": run, "surrogate": surrogate}, **options)
    assert set(result["targets"]) <= set(data.split["test"])
    attacks = TransferAttack(data, **options).attacks
    unfooled = [np.mean([each.flips[step].score < 0 for each in attacks]) for step in (0, 1)]
    assert np.ravel(result["models"]["surrogate"]["nettack"]).tolist() == [1, *unfooled]
    assert np.shape(result["models"]["grace"]["adaptive"]) == (3, 2)

    tuning = compare_robustness({"grace": run}, part="valid", adaptive=False, **options)
    assert set(tuning["targets"]) <= set(data.split["valid"])
    assert tuning["models"]["grace"].keys() == {"nettack", "valid"}
    assert tuning["models"]["grace"]["valid"] == pytest.approx(run.result["valid"]["runs"])
    swapped = replace(data, split=data.split | {"train": data.split["test"]})
    with pytest.raises(ValueError, match="another graph or split"):
        compare_robustness({"grace": run, "gcn": gcn_victim(swapped, [0])}, **options)
