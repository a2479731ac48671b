"""Scores, and the pairs that link tasks are scored on."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from gnnx.data import Dataset, load_dataset
from gnnx.data.dataset import undirected
from gnnx.data.links import NonEdges, as_link_dataset
from gnnx.data.metrics import score_labels, score_pairs
from tests.data import folders


def test_hits_counts_a_tie_as_a_miss():
    positive, negative = np.array([0.9, 0.5, 0.3]), np.array([0.8, 0.5, 0.1])
    assert [score_pairs(f"hits@{k}", positive, negative) for k in (1, 2, 3)] == [1 / 3, 1 / 3, 1]


def test_hits_with_too_few_negatives_is_an_error():
    with pytest.raises(ValueError, match="at least 20 negative"):
        score_pairs("hits@20", np.ones(5), np.zeros(10))


def test_missing_labels_and_one_class_tasks_are_left_out():
    labels = np.array([[0, 0, 1], [1, 0, np.nan], [0, np.nan, 0], [1, 0, 0]])
    outputs = np.array([[0.1, 5, 9], [0.4, 5, 99], [0.5, 5, 1], [0.9, 5, 2]])
    assert score_labels("rocauc", labels, outputs) == (0.75 + 1) / 2
    assert score_labels("rmse", np.array([[1, np.nan], [3, np.nan]]), np.full((2, 2), 2.0)) == 1
    assert score_labels("acc", np.array([[2], [np.nan], [0]]), np.eye(3)[[2, 0, 1]]) == 0.5


def graph(num_nodes, edges):
    src, dst, _ = undirected(*np.array(edges).T, num_nodes)
    return Dataset("mine", "node", "acc", src, dst, np.array([num_nodes]))


def test_non_edges_are_uniform_over_exactly_the_absent_pairs():
    edges = [(1, 0), (1, 2), (4, 3), (0, 4)]
    non_edges, rng = NonEdges(graph(5, edges)), np.random.default_rng(0)
    drawn = Counter(tuple(pair) for _ in range(600) for pair in non_edges.draw(10, rng).tolist())
    assert set(drawn) == set(itertools.combinations(range(5), 2)) - {
        tuple(sorted(e)) for e in edges
    }
    assert all(880 < count < 1120 for count in drawn.values())


def test_a_link_split_partitions_the_edges(tmp_path):
    def pairs(rows):
        return [frozenset(row) for row in np.asarray(rows).tolist()]

    whole = load_dataset(folders.write_nodes(tmp_path / "mine"))
    split = as_link_dataset(whole, seed=0)
    edges = pairs(folders.communities()[0])
    kept = set(pairs(np.stack([split.src, split.dst], 1)))
    positive, negative = (
        pairs(np.vstack(side)) for side in zip(*split.held_out.values(), strict=True)
    )
    assert Counter([*kept, *positive]) == Counter(edges)
    assert len(set(negative) - set(edges)) == len(positive) == len(edges) // 20 + len(edges) // 10
    assert split.labels is None


@pytest.mark.parametrize("edges", [[(0, 1)], list(itertools.combinations(range(9), 2))])
def test_a_graph_with_nothing_to_hold_out_is_refused(edges):
    with pytest.raises(ValueError, match=r"too few|every pair"):
        as_link_dataset(graph(9, edges), seed=0)


def test_rings_labels_say_whether_there_is_a_six_ring():
    data = load_dataset("rings")
    owner = np.repeat(np.arange(data.num_graphs), data.graph_sizes)
    cycles = nx.cycle_basis(nx.Graph(zip(data.src[:4000], data.dst[:4000], strict=True)))
    found = {owner[cycle[0]] for cycle in cycles if len(cycle) == 6}
    assert [index in found for index in range(80)] == data.labels[:80, 0].tolist()
