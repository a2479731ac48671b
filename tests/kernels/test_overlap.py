import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnnx_kernels as gk
from gnnx_kernels import overlap
from tests.kernels.definitions import check_coefficients, check_overlap
from tests.kernels.graphs import SHAPES, edges_of, matrix, multigraphs


@pytest.fixture(params=["sparse", "local", "oriented"])
def method(request, monkeypatch):
    monkeypatch.setattr(overlap, "SPARSE_WEDGES_PER_EDGE", 1e9 if request.param == "sparse" else -1)
    if request.param == "oriented":
        monkeypatch.setattr(overlap.local, "MAX_DEGREE", -1)


@given(multigraphs(12))
def test_counts_match_the_definition(method, scheduling, case):
    check_overlap(case)


@given(multigraphs(), st.sampled_from([0.5, 1, 2]), st.booleans())
def test_coefficients_match_the_definition(scheduling, case, lam, normalize):
    check_coefficients(case, lam, normalize)


@pytest.mark.parametrize("shape", SHAPES)
def test_counts_match_matrix_products(method, scheduling, shape):
    graph = matrix(shape)
    triangles, cliques = gk.overlap_counts(graph)
    dense = graph.toarray()
    for node, (start, stop) in enumerate(zip(graph.indptr, graph.indptr[1:], strict=False)):
        around = dense[np.ix_(*[graph.indices[start:stop]] * 2)]
        assert np.array_equal(triangles[start:stop], around.sum(1)), node
        assert np.array_equal(cliques[start:stop], (around @ around * around).sum(1) / 2), node


def test_rows_of_several_vectors():
    triangles, cliques = gk.overlap_counts(np.triu_indices(540, 1))
    assert set(triangles) == {538}
    assert set(cliques) == {538 * 537 // 2}


@pytest.mark.parametrize(
    ("graph", "weights"),
    [
        (nx.path_graph(3), (1, 2)),
        (nx.complete_graph(3), (3 / 2, 9 / 2)),
        (nx.Graph([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3)]), (5 / 3, 20 / 3)),
        (nx.complete_graph(4), (2, 8)),
    ],
)
def test_worked_weights(graph, weights):
    result = [gk.structural_coefficients(graph, lam, normalize=False)[0] for lam in (1, 2)]
    assert result == pytest.approx(weights)


def test_worked_normalisation():
    pendant = [1, 2, 3, 0, 1], [0, 0, 0, 3, 2]
    assert gk.structural_coefficients(pendant)[:4] == pytest.approx([3 / 8, 3 / 8, 1 / 4, 1])
    assert gk.structural_coefficients(pendant, 2)[:3] == pytest.approx([9 / 22, 9 / 22, 2 / 11])


def test_rook_and_shrikhande_differ_until_normalised():
    rook = edges_of(nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4)))
    steps = [(0, 1), (1, 0), (1, 1)]
    shrikhande = edges_of(
        nx.Graph(
            ((x, y), ((x + a) % 4, (y + b) % 4)) for x, y in np.ndindex(4, 4) for a, b in steps
        )
    )
    for graph, weight in ((rook, 2), (shrikhande, 5 / 3)):
        assert gk.structural_coefficients(graph, normalize=False) == pytest.approx([weight] * 48)
        assert gk.structural_coefficients(graph) == pytest.approx([1 / 6] * 48)


def test_shuffled_edges_keep_their_coefficients():
    edges = np.array(matrix("social").nonzero())
    order = np.random.default_rng(0).permutation(edges.shape[1])
    shuffled = gk.structural_coefficients(edges[:, order])
    assert np.array_equal(shuffled, gk.structural_coefficients(edges)[order])
