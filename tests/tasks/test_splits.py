"""Splits of labels, edges and pairs."""

import itertools
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gnnx.data import Features, links
from gnnx.data.links import as_link_dataset, as_pair_dataset
from gnnx.data.pair_space import non_edges
from gnnx.data.split_files import SPLIT_NOTE
from gnnx.data.splits import (
    holds_out_graphs,
    largest_component,
    random_split,
    resplit,
    stratified_folds,
)
from tests.tasks.sets import caves, graph_lists, graph_of_each_node, packed, pair_set

class_lists = st.lists(st.integers(0, 4), min_size=20, max_size=200).map(np.array)


@given(classes=class_lists, shares=st.sampled_from([(0.8, 0.1, 0.1), (0.1, 0.1, 0.8)]))
def test_a_stratified_split_partitions_each_class_by_the_shares(classes, shares):
    split = random_split(len(classes), shares, 0, classes)
    assert sorted(np.concatenate(list(split.values()))) == list(range(len(classes)))
    for share, ids in zip(shares, split.values(), strict=True):
        assert abs(len(ids) - share * len(classes)) <= 1
        expected = np.bincount(classes, minlength=5) * len(ids) / len(classes)
        assert np.abs(np.bincount(classes[ids], minlength=5) - expected).max() < 2


def test_a_split_follows_its_seed_and_favours_no_id():
    tests = [random_split(10, (0.6, 0.2, 0.2), seed)["test"] for seed in range(500)]
    assert np.array_equal(tests[3], random_split(10, (0.6, 0.2, 0.2), 3)["test"])
    assert np.abs(np.bincount(np.concatenate(tests)) - 100).max() < 35


@pytest.mark.parametrize(
    ("count", "shares", "message"),
    [(50, (0.8, 0.2), "three"), (50, (0.9, 0.1, 0.1), "add up"), (4, (0.8, 0.1, 0.1), "empty")],
)
def test_impossible_splits_are_refused(count, shares, message):
    with pytest.raises(ValueError, match=message):
        random_split(count, shares, 0)


@given(classes=class_lists, count=st.integers(2, 10))
def test_folds_test_each_id_once_with_classes_in_proportion(classes, count):
    folds, everything = stratified_folds(classes, count, 0), list(range(len(classes)))
    assert sorted(np.concatenate([fold["test"] for fold in folds])) == everything
    for fold in folds:
        assert sorted(np.concatenate(list(fold.values()))) == everything
        assert all(map(len, fold.values()))
        in_test = np.bincount(classes[fold["test"]], minlength=5)
        assert np.abs(in_test - np.bincount(classes, minlength=5) / count).max() < 1


def test_a_new_split_takes_only_labelled_nodes_and_drops_the_folds():
    data = caves()
    data.labels[:6] = np.nan
    notes = (f"{SPLIT_NOTE} mine.", "It is small.")
    again = resplit(replace(data, folds=(data.split,), notes=notes), (0.5, 0.25, 0.25), 1)
    assert sorted(np.concatenate(list(again.split.values()))) == list(range(6, 18))
    assert (again.folds, again.notes) == ((), notes[1:])


def test_a_set_that_holds_out_graphs_still_does_when_split_again():
    data = caves(10)
    graphs = graph_of_each_node(data)
    assert not holds_out_graphs(data)
    parts = {"train": graphs < 8, "valid": graphs == 8, "test": graphs == 9}
    data = replace(data, split={part: np.flatnonzero(mask) for part, mask in parts.items()})
    again = resplit(data, (0.4, 0.3, 0.3), 0)
    assert [len(set(graphs[ids])) for ids in again.split.values()] == [4, 3, 3]


def test_the_largest_component_keeps_what_belongs_to_its_nodes():
    graph = nx.empty_graph(6)
    graph.add_edges_from([(0, 2), (1, 5), (3, 5)])
    ids = np.arange(6, dtype=np.float32)[:, None]
    split = {"train": np.array([0, 1]), "valid": np.array([3, 4]), "test": np.array([2, 5])}
    features = {"node_features": Features(sparse.csr_array(ids)), "edge_features": Features(ids)}
    kept = largest_component(packed([graph], labels=ids, split=split, **features))
    assert kept.node_ids.tolist() == [1, 3, 5]
    assert pair_set(kept.src) == {(0, 2), (1, 2)}
    assert kept.labels.tolist() == kept.node_features.values.toarray().tolist() == [[1], [3], [5]]
    assert kept.edge_features.values.ravel().tolist() == [2, 3, 4, 5]
    assert [ids.tolist() for ids in kept.split.values()] == [[0], [1], [2]]
    with pytest.raises(ValueError, match="one graph"):
        largest_component(caves(2))


def absent_pairs(data):
    graphs, edges = graph_of_each_node(data), pair_set(data.src)
    pairs = itertools.combinations(range(data.num_nodes), 2)
    return {(u, v) for u, v in pairs if graphs[u] == graphs[v]} - edges


@given(graphs=graph_lists(), share=st.sampled_from([0.1, 0.5, 1]))
def test_non_edges_are_exactly_the_absent_pairs_of_each_graph(graphs, share):
    data, rng = packed(graphs), np.random.default_rng(0)
    space, absent = non_edges(data), absent_pairs(data)
    assert space.sizes.tolist() == [nx.complement(graph).size() for graph in graphs]
    assert pair_set(space.draw(np.repeat(np.arange(len(graphs)), 800), rng)) == absent
    counts = (share * space.sizes).astype(int)
    distinct = space.draw_distinct(counts, rng)
    assert len(pair_set(distinct)) == len(distinct) and pair_set(distinct) <= absent
    owners = graph_of_each_node(data)[distinct[:, 0]]
    assert owners.tolist() == np.repeat(np.arange(len(graphs)), counts).tolist()


@pytest.mark.parametrize("distinct", [0, 1, 3])
def test_non_edges_are_uniform(distinct):
    space, rng = non_edges(packed([nx.path_graph(5)])), np.random.default_rng(0)
    if distinct:
        drawn = [space.draw_distinct(np.array([distinct]), rng) for _ in range(1200 // distinct)]
    else:
        drawn = [space.draw(np.zeros(1200, int), rng)]
    counts = Counter(map(tuple, np.vstack(drawn).tolist()))
    assert len(counts) == 6 and all(155 < count < 245 for count in counts.values())


@pytest.mark.parametrize(
    "graphs",
    [
        [nx.grid_2d_graph(8, 8)],
        [nx.complete_graph(9), nx.empty_graph(1), nx.cycle_graph(40), nx.turan_graph(12, 11)],
    ],
)
def test_a_link_split_partitions_the_edges_and_matches_each_with_a_non_edge(graphs):
    whole = packed(graphs)
    data, owner = as_link_dataset(whole, 0, (0.6, 0.2, 0.2)), graph_of_each_node(whole)
    positive, negative = (np.vstack(side) for side in zip(*data.held_out.values(), strict=True))
    assert pair_set(data.src) | pair_set(positive) == pair_set(whole.src)
    assert data.num_edges + len(positive) == whole.num_edges
    assert len(pair_set(negative) & absent_pairs(whole)) == len(positive)
    assert np.array_equal(owner[positive], owner[negative])
    if len(graphs) == 1:
        assert [len(pairs.positive) for pairs in data.held_out.values()] == [23, 22]


@pytest.mark.parametrize("graph", [nx.path_graph(2), nx.empty_graph(3), nx.complete_graph(9)])
def test_a_graph_with_nothing_to_hold_out_is_refused(graph):
    with pytest.raises(ValueError, match="too few"):
        as_link_dataset(packed([graph]), seed=0)


@pytest.mark.parametrize("num_graphs", [1, 3])
def test_pairs_say_whether_two_labelled_nodes_of_a_graph_share_their_class(num_graphs):
    nodes = caves(num_graphs)
    order = np.random.default_rng(0).permutation(nodes.num_nodes)
    classes = np.where(order < 3, np.nan, nodes.labels[order, 0]).astype(np.float32)
    data, owner = (
        as_pair_dataset(replace(nodes, labels=classes[:, None]), 0),
        graph_of_each_node(nodes),
    )
    first, second = data.pairs.T
    assert np.array_equal(data.labels[:, 0], classes[first] == classes[second])
    assert not np.isnan(classes[data.pairs]).any()
    assert np.array_equal(owner[first], owner[second])
    every = itertools.combinations(range(nodes.num_nodes), 2)
    same = sum(classes[u] == classes[v] and owner[u] == owner[v] for u, v in every)
    assert len(pair_set(data.pairs)) == len(data.pairs) == 2 * same
    assert sorted(np.concatenate(list(data.split.values()))) == list(range(2 * same))
    assert [data.labels[ids].mean() for ids in data.split.values()] == [0.5] * 3
    assert np.array_equal(data.src, nodes.src)


def test_a_large_graph_gives_a_sample_of_its_pairs(monkeypatch):
    monkeypatch.setattr(links, "MAX_POSITIVE_PAIRS", 1000)
    empty, size = np.empty(0, np.int32), 300_000  # 4.5e10 pairs
    labels = (np.arange(size) % 3).astype(np.float32)[:, None]
    nodes = replace(caves(), src=empty, dst=empty, graph_sizes=np.array([size]), labels=labels)
    data = as_pair_dataset(nodes, 0)
    assert len(pair_set(data.pairs)) == 2000
    assert np.array_equal(data.labels[:, 0], np.diff(data.pairs % 3)[:, 0] == 0)
