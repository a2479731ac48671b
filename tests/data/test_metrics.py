"""Scores, and the labels of the default data set."""

import networkx as nx
import numpy as np
import pytest

from gnnx.data import load_dataset
from gnnx.data.metrics import score_labels, score_pairs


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


def test_rings_labels_say_whether_there_is_a_six_ring():
    data = load_dataset("rings")
    owner = np.repeat(np.arange(data.num_graphs), data.graph_sizes)
    cycles = nx.cycle_basis(nx.Graph(zip(data.src[:4000], data.dst[:4000], strict=True)))
    found = {owner[cycle[0]] for cycle in cycles if len(cycle) == 6}
    assert [index in found for index in range(80)] == data.labels[:80, 0].tolist()
