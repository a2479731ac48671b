from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

import gnnx_kernels as gk
from gnnx_kernels import anchors
from tests.kernels.definitions import check_distances
from tests.kernels.graphs import PATH, SHAPES, matrix, multigraphs

METHODS = {
    "chosen": {},
    "lanes": {"LEAST_SETS_FOR_LANES": 0, "EDGES_PER_BIT_VECTOR": 1e9},
    "queues": {"LEAST_SETS_FOR_LANES": 1e9},
    "bits": {"LEAST_SETS_FOR_LANES": 0, "EDGES_PER_BIT_VECTOR": -1},
    "tiles": {"TILE_NODES": 1},
}


@pytest.fixture(params=METHODS)
def method(request, monkeypatch):
    for name, value in METHODS[request.param].items():
        monkeypatch.setattr(anchors, name, value)


@given(multigraphs(), st.booleans(), st.none() | st.integers(0, 3), st.data())
def test_distances_match_the_definition(method, scheduling, case, directed, max_hops, data):
    sets = data.draw(st.lists(st.lists(st.integers(0, case[0] - 1), max_size=4), max_size=40))
    check_distances(case, sets, max_hops, directed)


@pytest.mark.parametrize("shape", SHAPES)
def test_distances_match_scipy(method, scheduling, shape):
    graph = matrix(shape)
    sets = gk.sample_anchor_sets(graph.shape[0], seed=1)[::2]
    distance, nearest = gk.anchor_distances(graph, sets)
    table = csgraph.shortest_path(graph, unweighted=True)
    for column, members in enumerate(sets):
        hops = table[members].min(axis=0)
        first = members[table[members].argmin(axis=0)]
        assert np.array_equal(distance[:, column], np.where(np.isinf(hops), -1, hops))
        assert np.array_equal(nearest[:, column], np.where(np.isinf(hops), -1, first))


def test_worked_example(method):
    path = [0, 1, 2, 3], [1, 2, 3, 4]
    distance, nearest = gk.anchor_distances(path, [[0], [0, 4], [2, 5]], num_nodes=6)
    assert distance.T.tolist() == [[0, 1, 2, 3, 4, -1], [0, 1, 2, 1, 0, -1], [2, 1, 0, 1, 2, 0]]
    assert nearest.T.tolist() == [[0, 0, 0, 0, 0, -1], [0, 0, 0, 4, 4, -1], [2, 2, 2, 2, 2, 5]]
    near = gk.anchor_distances(path, [[0]], max_hops=2, num_nodes=6)
    assert [part[:, 0].tolist() for part in near] == [[0, 1, 2, -1, -1, -1], [0, 0, 0, -1, -1, -1]]


@pytest.mark.parametrize("repeats", [1, 2000, 70_000])  # a long list leaves few bits for the hops
@pytest.mark.parametrize("num_sets", [1, 4, 20])
def test_long_path_does_not_wrap(repeats, num_sets):
    nodes = np.arange(70_000)
    distance, _ = gk.anchor_distances((nodes[:-1], nodes[1:]), [[0] * repeats] * num_sets)
    assert np.array_equal(distance, np.tile(nodes[:, None], num_sets))


def test_sets_may_be_any_collection():
    for sets in [np.array([[2], [0]]), ({2}, range(1)), iter([np.uint8([2]), [0.0]])]:
        assert gk.anchor_distances(PATH, sets)[0].T.tolist() == [[2, 1, 0], [0, 1, 2]]


@pytest.mark.parametrize(
    ("n", "copies", "sizes"),
    [
        (400, 1, np.repeat([200, 100, 50, 25, 12, 6, 3, 1], 8).tolist()),
        (8, 2, [4] * 6 + [2] * 6 + [1] * 6),
        (8, 0.1, [4, 2, 1]),
        (3, 1, [1]),
        (1, 1, [1]),
        (0, 1, []),
    ],
)
def test_set_sizes(n, copies, sizes):
    sets = gk.sample_anchor_sets(n, copies, seed=0)
    assert [len(members) for members in sets] == sizes
    assert all(len(set(members) & set(range(n))) == len(members) for members in sets)
    assert np.prod(gk.anchor_set_levels(n, copies)) == len(sizes)


def test_sets_are_uniform_in_members_and_order():
    draws = Counter(tuple(gk.sample_anchor_sets(4, seed=seed)[1]) for seed in range(6000))
    assert len(draws) == 12
    assert all(400 < count < 600 for count in draws.values())


def test_a_seed_keeps_its_sets():
    """Stored runs record only the seed of the sets that P-GNN is scored on."""
    sets = gk.sample_anchor_sets(7, seed=0) + gk.sample_anchor_sets(1000, seed=5)[-2:]
    assert [members.tolist() for members in sets] == [[3, 2, 6], [1, 4, 0], [0], [2], [53], [804]]


def test_seeds():
    def draw(seed):
        return np.concatenate(gk.sample_anchor_sets(100, seed=seed)).tolist()

    assert draw(3) == draw(np.int32(3)) != draw(4)
    assert draw(np.random.default_rng(0)) == draw(np.random.default_rng(0))
    assert draw(None) != draw(None)


@given(st.lists(st.integers(0, 40), max_size=5), st.integers(0, 2**70))
def test_a_batch_unites_each_graphs_own_sets(sizes, seed):
    alone = [gk.sample_anchor_sets(size, seed=seed) for size in sizes]
    together = gk.sample_anchor_sets(sizes, seed=seed)
    assert len(together) == max(map(len, alone), default=0)
    assert np.prod(gk.anchor_set_levels(sizes), axis=0).tolist() == list(map(len, alone))
    for j, members in enumerate(together):
        parts = [own[j] + sum(sizes[:i]) for i, own in enumerate(alone) if j < len(own)]
        assert np.array_equal(members, np.concatenate(parts))
