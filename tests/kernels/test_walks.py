from unittest import mock

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import gnnx_kernels as gk
from gnnx_kernels import layout, walks
from tests.kernels.definitions import check_returns, check_walks
from tests.kernels.graphs import PATH, SHAPES, edges_of, matrix, multigraphs

SHORT_METHODS = {
    "directly": {"WEDGES_PER_EDGE": 1e9},
    "by degree": {"WEDGES_PER_EDGE": -1, "WEDGES_PER_BIT_VECTOR": 1e9},
    "bits": {"WEDGES_PER_EDGE": -1, "WEDGES_PER_BIT_VECTOR": -1},
}


@pytest.fixture(params=SHORT_METHODS)
def short_method(request, monkeypatch):
    for name, value in SHORT_METHODS[request.param].items():
        monkeypatch.setattr(walks.short, name, value)


@pytest.fixture(params=["chosen", "by hub", "by patch"])
def order(request, monkeypatch):
    if request.param != "chosen":
        monkeypatch.setattr(walks, "SMALL_TILE", 0)
        monkeypatch.setattr(walks.listed, "suits", lambda graph: False)
        monkeypatch.setattr(layout, "has_hubs", lambda graph: request.param == "by hub")


def diagonals(operator, length):
    power, columns = np.eye(operator.shape[0]), []
    for _ in range(length):
        power = operator @ power
        columns.append(power.diagonal())
    return np.column_stack(columns)


@given(multigraphs(), st.integers(1, 4))
def test_short_walks_match_the_definition(short_method, scheduling, case, length):
    check_walks(case, length, False)


@given(multigraphs(20), st.integers(1, 11), st.booleans())
def test_long_walks_match_the_definition(order, case, length, directed):
    check_walks(case, length, directed)


@given(multigraphs(17), st.integers(5, 6))
def test_listed_walks_match_the_definition(scheduling, case, length):
    with mock.patch.object(walks.listed, "WEDGES_PER_EDGE", 1e9):
        check_walks(case, length, False)


def test_listed_walks_hold_the_fullest_rows_they_take(monkeypatch):
    monkeypatch.setattr(walks.listed, "WEDGES_PER_EDGE", 1e9)
    graph = nx.to_scipy_sparse_array(nx.complete_bipartite_graph(16, 16), dtype=float)
    assert np.array_equal(gk.closed_walks(graph, 6), diagonals(graph, 6))


@given(multigraphs(), st.integers(1, 7), st.booleans(), st.booleans())
def test_returns_match_the_definition(order, case, length, directed, loops):
    check_returns(case, length, directed, loops)


@pytest.mark.parametrize("shape", SHAPES)
def test_short_walks_match_scipy(short_method, scheduling, shape):
    assert np.array_equal(gk.closed_walks(matrix(shape), 4), diagonals(matrix(shape), 4))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_long_walks_and_returns_match_scipy(scheduling, shape, directed):
    graph = matrix(shape).copy()
    if directed:
        graph.data = (np.random.default_rng(0).random(graph.nnz) < 0.7).astype(float)
    expected = diagonals(graph, 8)
    for length in (5, 6, 7, 8):
        result = gk.closed_walks(graph, length, directed=directed)
        exact = expected[:, :length] < 2**53
        assert np.array_equal(result[exact], expected[:, :length][exact])
        np.testing.assert_allclose(result, expected[:, :length], rtol=1e-13)
    for loops in (False, True):
        operator = graph + loops * sp.eye_array(graph.shape[0])
        expected = diagonals(sp.diags_array(1 / np.maximum(operator.sum(1), 1)) @ operator, 9)
        for length in (3, 9):
            result = gk.return_probabilities(graph, length, loops, directed=directed)
            np.testing.assert_allclose(result, expected[:, :length], rtol=1e-12)


@pytest.mark.parametrize(
    ("graph", "counts", "returns"),
    [
        (nx.cycle_graph(3), [0, 2, 2, 6], [1 / 3] * 4),
        (nx.cycle_graph(4), [0, 2, 0, 8], [1 / 3, 1 / 3, 7 / 27, 7 / 27]),
        (nx.cycle_graph(6), [0, 2, 0, 6], [1 / 3, 1 / 3, 7 / 27, 19 / 81]),
        (nx.path_graph(3), [0, 1, 0, 2], [1 / 2, 5 / 12, 25 / 72, 137 / 432]),
    ],
)
def test_worked_examples(graph, counts, returns):
    assert gk.closed_walks(graph, 4)[0].tolist() == counts
    assert gk.return_probabilities(graph, 4, self_loops=True)[0] == pytest.approx(returns)


@pytest.mark.parametrize(("step", "counts", "third"), [(2, [6, 38], 19), (3, [0, 64], 13)])
def test_circulants_differ(step, counts, third):
    graph = nx.circulant_graph(8, [1, step])
    assert gk.closed_walks(graph, 4)[0].tolist() == [0, 4, *counts]
    assert gk.return_probabilities(graph, 3, True)[0, 2] == pytest.approx(third / 125)


@pytest.mark.parametrize("num_nodes", [3, 5000])
def test_repeats_and_loops_do_not_count(num_nodes):
    messy = [0, 0, 1, 1, 2, 2], [1, 1, 0, 2, 0, 2]
    assert gk.closed_walks(messy, 4, num_nodes=num_nodes)[:3].tolist() == [[0, 2, 2, 6]] * 3
    returns = gk.return_probabilities(messy, 4, num_nodes=num_nodes)
    assert returns[:3].tolist() == [[0, 1 / 2, 1 / 4, 3 / 8]] * 3


def test_isolated_nodes_get_zeros():
    for kernel in (gk.closed_walks, gk.return_probabilities):
        assert kernel(PATH, 6, num_nodes=5)[3:].tolist() == [[0] * 6] * 2


def test_large_star():
    leaves = np.arange(1, 200_001)
    result = gk.closed_walks((0 * leaves, leaves), 4)
    assert result[0].tolist() == [0, 2e5, 0, 4e10]
    assert (result[1:] == [0, 1, 0, 2e5]).all()
    returns = gk.return_probabilities((0 * leaves, leaves), 8)
    np.testing.assert_allclose(returns[[0, 1, -1]], np.tile([[0, 1], [0, 5e-6], [0, 5e-6]], 4))


@pytest.mark.parametrize("tail", [0, 9000])  # with a long tail, the ball never covers the graph
@pytest.mark.parametrize("length", range(9, 15))
def test_counts_on_either_side_of_32_bits(length, tail):
    graph = nx.complete_graph(90)
    nx.add_path(graph, range(89, 90 + tail))
    near = nx.to_numpy_array(graph, range(min(len(graph), 100)))
    result = gk.closed_walks(graph, length)[:90]
    np.testing.assert_allclose(result, diagonals(near, length)[:90], rtol=1e-13)


def test_large_counts_never_wrap():
    complete = edges_of(nx.complete_graph(200))
    np.testing.assert_allclose(gk.closed_walks(complete, 12)[:, -1], (199**12 + 199) / 200, 1e-12)
    with pytest.raises(ValueError, match="range of float64 at length 136"):
        gk.closed_walks(complete, 300)
