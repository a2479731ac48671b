"""Node, link and pair tasks, on one graph and on many."""

from dataclasses import fields, replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from sklearn.metrics import roc_auc_score

from gnnx.data import Features, Pairs
from gnnx.data.links import as_link_dataset
from gnnx.data.splits import resplit
from gnnx.models import MODELS, BaseNetwork
from gnnx.ops import SparseRows
from gnnx.structure import structure_of
from gnnx.train.config import ENCODINGS
from gnnx.train.encode import node_encodings
from gnnx.train.loop import fit
from gnnx.train.tasks.baselines import pair_heuristics
from tests.tasks.sets import caves, graph_lists, graph_of_each_node, packed, pair_set, task_for

PAIR_MODELS = [name for name, model in MODELS.items() if not (model.graphs_only or model.kernel)]


class Spy(BaseNetwork):
    """Records what it is given. Its output is the sum of the target nodes' first feature."""

    def __init__(self):
        torch.nn.Module.__init__(self)
        self.inputs, self.targets_seen = [], []

    def forward(self, inputs):
        self.inputs.append(inputs)
        return inputs.node_features[:, :1]

    def predict_nodes(self, inputs, ids):
        return self.score_pairs(self(inputs), ids[:, None])

    def score_pairs(self, states, pairs):
        self.targets_seen.append(states[pairs, 0].long().numpy())
        return states[pairs].sum(dim=1)


def numbered(data):
    """With each node's id as its feature, so that `Spy` records targets by their own ids."""
    ids = np.arange(data.num_nodes, dtype=np.float32)[:, None]
    return replace(data, node_features=Features(ids))


def labelled(level, kind, num_graphs):
    """Labels of this kind that follow from the features of a node, pair or graph."""
    rng = np.random.default_rng(0)
    data = packed([nx.path_graph(240 // num_graphs)] * num_graphs, level)
    size = data.graph_sizes[0]
    classes = rng.integers(3, size=240)
    if level == "graph":
        classes = np.repeat(classes[:num_graphs], size)
    values, pairs = {"node": classes, "graph": classes[::size]}.get(level), None
    if level == "pair":
        pairs = rng.integers(size, size=(400, 2)) + size * rng.integers(num_graphs, size=(400, 1))
        values = classes[pairs].max(axis=1)
    metric, labels = {
        "binary": ("rocauc", values[:, None] == 2),
        "classes": ("acc", values[:, None]),
        "several": (
            "ap",
            np.where(rng.random((len(values), 2)) < 0.2, np.nan, values[:, None] > (0, 1)),
        ),
        "number": ("rmse", 1000 + 50 * values[:, None]),
    }[kind]
    features = Features(classes[:, None], (3,))
    data = replace(data, metric=metric, labels=labels.astype(np.float32), node_features=features)
    return resplit(replace(data, pairs=pairs), (0.6, 0.2, 0.2), 0)


@pytest.mark.parametrize("kind", ["binary", "classes", "several", "number"])
@pytest.mark.parametrize(
    ("level", "num_graphs"), [("node", 1), ("node", 8), ("pair", 1), ("pair", 8), ("graph", 80)]
)
def test_every_kind_of_label_is_learnt_at_every_level(level, num_graphs, kind):
    settings = {"model": "gin", "layers": 1, "width": 16, "dropout": 0, "norm": "none"}
    settings |= {"skip": "add", "jumping": "concat", "post_layers": 2, "lr": 0.03, "epochs": 40}
    batch_size = {1: 1000, 8: 4, 80: 48}[num_graphs]
    data = labelled(level, kind, num_graphs)
    score = fit(task_for(data, batch_size=batch_size, eval_every=10, **settings), 0).test
    assert score < 12 if kind == "number" else score > 0.9


@pytest.mark.parametrize("task_name", ["node", "pair"])
@pytest.mark.parametrize(("num_graphs", "batch_size"), [(1, 16), (7, 3), (7, 7)])
def test_an_epoch_trains_on_each_target_once_and_predictions_keep_their_order(
    task_name, num_graphs, batch_size
):
    data = numbered(caves(num_graphs))
    if task_name == "node":
        data = replace(data, labels=data.labels % 2, metric="rocauc")
    task, spy = task_for(data, task=task_name, batch_size=batch_size), Spy()
    ids = task.dataset.split["train"]
    targets = task.dataset.pairs if task_name == "pair" else np.arange(data.num_nodes)[:, None]
    assert len(list(task.losses(spy, np.random.default_rng(0)))) == task.steps_per_epoch
    assert sorted(np.vstack(spy.targets_seen).tolist()) == sorted(targets[ids].tolist())
    assert max(len(structure_of(inputs.graph).graph_sizes) for inputs in spy.inputs) == min(
        batch_size, num_graphs
    )
    ids = np.random.default_rng(0).permutation(ids)
    assert task.predict(spy, ids)[:, 0].tolist() == targets[ids].sum(axis=1).tolist()


def test_held_out_graphs_take_no_part_in_training():
    data = numbered(caves(6))
    graphs = graph_of_each_node(data)
    parts = {"train": graphs % 3 == 0, "valid": graphs % 3 == 1, "test": graphs % 3 == 2}
    split = {part: np.flatnonzero(mask) for part, mask in parts.items()}
    data = replace(data, split=split, labels=data.labels % 2, metric="rocauc")
    task, spy = task_for(data, encodings="degree"), Spy()
    list(task.losses(spy, np.random.default_rng(0)))
    assert [inputs.node_features[:, 0].tolist() for inputs in spy.inputs] == [list(split["train"])]
    expected = np.log1p(np.bincount(data.src)[split["train"]]).mean()
    assert task.new_network().scaling.mean.item() == pytest.approx(expected)


@pytest.mark.parametrize("target_folds", [0, 3])
@pytest.mark.parametrize("num_graphs", [1, 5])
def test_link_steps_set_each_training_edge_against_a_non_edge_of_its_graph(
    num_graphs, target_folds
):
    settings = {"task": "link", "batch_size": 2 if num_graphs > 1 else 20}
    task, spy = task_for(numbered(caves(num_graphs)), target_folds=target_folds, **settings), Spy()
    assert len(list(task.losses(spy, np.random.default_rng(0)))) == task.steps_per_epoch
    edges, owner, seen = pair_set(task.dataset.src), graph_of_each_node(task.dataset), []
    for inputs, pairs in zip(spy.inputs, spy.targets_seen, strict=True):
        positive, negative = np.split(pairs, 2)
        seen += map(tuple, positive.tolist())
        assert not pair_set(negative) & edges
        assert sorted(owner[positive].tolist()) == sorted(owner[negative].tolist())
        shown = structure_of(inputs.graph).edges
        ends = inputs.node_features[np.stack([shown.src, shown.dst], axis=1), 0].long()
        assert pair_set(positive) & pair_set(ends) == (
            set() if target_folds else pair_set(positive)
        )
    assert sorted(seen) == sorted(edges)


def arrays_of(inputs):
    edges = structure_of(inputs.graph).edges
    values = [getattr(inputs, each.name) for each in fields(inputs) if each.name != "graph"]
    assert not any(isinstance(value, SparseRows) for value in values)
    return [edges.src, edges.dst, *(np.asarray(value) for value in values if value is not None)]


@pytest.mark.parametrize("num_graphs", [1, 3])
@pytest.mark.parametrize("model", PAIR_MODELS)
def test_held_out_edges_change_no_input_and_no_weight(model, num_graphs):
    """Two graphs that differ only in the edges that are held out, through all the kernels."""
    whole = caves(num_graphs, features=True)
    first = as_link_dataset(whole, 0)
    swapped = {part: Pairs(*pairs[::-1]) for part, pairs in first.held_out.items()}
    held = np.vstack([pairs.positive for pairs in first.held_out.values()])
    assert pair_set(first.src) == pair_set(whole.src) - pair_set(held)
    runs = []
    for data in (whole, replace(first, held_out=swapped)):
        settings = {"encodings": ENCODINGS, "epochs": 1, "target_folds": 2}
        task, spy = task_for(data, task="link", model=model, **settings), Spy()
        list(task.losses(spy, np.random.default_rng(0)))
        task.score(spy, "test")
        weights = fit(task, 0).network.state_dict().values()
        runs.append([*(each for inputs in spy.inputs for each in arrays_of(inputs)), *weights])
    assert all(np.array_equal(one, other) for one, other in zip(*runs, strict=True))


@given(graphs=graph_lists())
def test_heuristics_match_networkx(graphs):
    union = nx.disjoint_union_all([*graphs, nx.path_graph(2)])
    pairs = np.array([(u, v) for u in union for v in union if u != v])
    hops = dict(nx.all_pairs_shortest_path_length(union))
    values = pair_heuristics(packed([union]), {"all": pairs})
    expected = [1 / (hops[u].get(v, np.inf) + 1) for u, v in pairs]
    assert values["distance"]["all"] == pytest.approx(expected)
    expected = [len(set(union[u]) & set(union[v])) for u, v in pairs]
    assert values["common neighbours"]["all"].tolist() == expected


@pytest.mark.parametrize("task_name", ["link", "pair"])
def test_baselines_are_scored_on_the_graph_that_the_model_sees(task_name):
    grid = nx.grid_2d_graph(8, 8)
    rows = np.repeat(np.arange(8, dtype=np.float32), 8)[:, None]
    task = task_for(packed([grid], labels=rows), task=task_name)
    data, graph = task.dataset, nx.empty_graph(64)
    graph.add_edges_from(pair_set(data.src))
    for part in ("valid", "test"):
        if task_name == "link":
            pairs = np.vstack(data.held_out[part])
            truth = np.arange(len(pairs)) < len(pairs) / 2
        else:
            pairs, truth = data.pairs[data.split[part]], data.labels[data.split[part], 0]
        hops = [nx.shortest_path_length(graph, u).get(v, 99) for u, v in pairs.tolist()]
        expected = roc_auc_score(truth, -np.array(hops))
        assert 0.5 < expected < 1
        assert task.baselines()["distance"][part] == pytest.approx(expected)


def test_the_degree_encoding():
    data = packed([nx.star_graph(3), nx.empty_graph(1)])
    config = task_for(caves(), encodings="degree").config
    assert node_encodings(data, config)[:, 0] == pytest.approx(np.log([4, 2, 2, 2, 1]))


@pytest.mark.parametrize(
    ("num_graphs", "chosen", "rows"), [(1, None, 18), (1, False, 1), (2, None, 1), (2, True, 42)]
)
def test_featureless_nodes_learn_a_vector_each_only_on_one_graph(num_graphs, chosen, rows):
    settings = {} if chosen is None else {"node_vectors": chosen}
    task = task_for(
        caves(num_graphs), task="pair", batch_size=1 if num_graphs > 1 else 99, epochs=1, **settings
    )
    assert len(fit(task, 0).network.encoder.vectors) == rows


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"pairs": np.tile([0, 239], (400, 1))}, {}, "different graphs"),
        ({"pairs": np.tile([0, 240], (400, 1))}, {}, "240 is out of range"),
        ({"pairs": np.zeros((3, 2), int)}, {}, "one row of labels for each pair"),
        ({"labels": np.zeros((400, 2), np.float32)}, {}, "2 columns of classes"),
        ({}, {"task": "node"}, "no node task"),
        ({}, {"task": "link", "split_file": "mine.json"}, "a split of its own"),
        ({"labels": None, "split": {}}, {}, "has no labels"),
        ({}, {"node_vectors": True}, "have some"),
        ({"task": "graph"}, {"task": "pair"}, "no pair task"),
    ],
)
def test_bad_pair_sets_are_refused(change, settings, message):
    with pytest.raises(ValueError, match=message):
        task_for(replace(labelled("pair", "classes", 8), **change), **settings).new_network()


def test_the_split_setting_replaces_a_sets_own_but_not_held_out_edges():
    shares = (0.2, 0.3, 0.5)
    assert list(map(len, task_for(caves(4), split=shares).dataset.split.values())) == [17, 25, 42]
    links = task_for(caves(), task="link", split=shares).dataset
    assert (links.num_edges, len(links.held_out["test"].negative)) == (9, 23)
    with pytest.raises(ValueError, match="leave split out"):
        task_for(links, split=shares)
