import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnnx_kernels as gk
from gnnx_kernels import cycles, layout
from tests.kernels import naive
from tests.kernels.graphs import matrix, multigraphs


@pytest.fixture(params=["closed forms", "listed", "listed by degree"])
def method(request, monkeypatch):
    monkeypatch.setattr(cycles, "PATHS_PER_EDGE", -9 if request.param == "closed forms" else 1e99)
    monkeypatch.setattr(layout, "HUB_WEDGES_PER_EDGE", -9 if "degree" in request.param else 1e9)


@given(multigraphs(7), st.integers(3, 8))
def test_cycles_match_the_definition(method, scheduling, case, length):
    n, src, dst = case
    arcs = naive.arcs_of(src, dst)
    counts = gk.cycle_counts((src, dst), length, num_nodes=n)
    assert counts.dtype == np.int64
    lengths = range(3, length + 1)
    assert counts.tolist() == [
        [naive.cycles_through(arcs, n, v, k) for k in lengths] for v in range(n)
    ]


@pytest.mark.parametrize(("shape", "size", "length"), [
    ("molecules", None, 8), ("road", None, 8), ("threads", 200, 5), ("social", 60, 5)
])  # fmt: skip
def test_cycles_match_networkx(method, scheduling, shape, size, length):
    graph = matrix(shape)[:size, :size]
    expected = np.zeros((graph.shape[0], length - 2), np.int64)
    for cycle in nx.simple_cycles(nx.from_scipy_sparse_array(graph), length_bound=length):
        expected[cycle, len(cycle) - 3] += 1
    assert np.array_equal(gk.cycle_counts(graph, length), expected)


def test_closed_forms_count_what_could_not_be_listed():
    counts = gk.cycle_counts(np.triu_indices(400, 1), 5)
    assert (counts == [math.perm(399, k - 1) // 2 for k in (3, 4, 5)]).all()


def test_hopeless_listing_is_refused():
    with pytest.raises(ValueError, match="use a length up to 5"):
        gk.cycle_counts(np.triu_indices(200, 1), 8)


def test_a_hub_alone_is_no_reason_to_refuse():
    leaves = np.arange(1, 200_000)
    counts = gk.cycle_counts((np.r_[0 * leaves, 1], np.r_[leaves, 2]), 64)
    assert counts.sum(axis=0).tolist() == [3] + [0] * 61
