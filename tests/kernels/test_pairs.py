import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

import gnnx_kernels as gk
from tests.kernels import naive
from tests.kernels.graphs import SHAPES, matrix, multigraphs


@given(multigraphs(12), st.booleans(), st.booleans(), st.randoms())
def test_pairs_match_the_definition(scheduling, case, directed, hide, random):
    n, src, dst = case
    pairs = random.choices(list(np.ndindex(n, n)), k=random.choice([0, n, n * n]))
    ends = [u for u, _ in pairs], [v for _, v in pairs]
    result = gk.pair_distances((src, dst), *ends, hide, num_nodes=n, directed=directed)
    assert (result.dtype, result.shape) == (np.int32, (len(pairs),))
    arcs = naive.arcs_of(src, dst, directed)
    for (u, v), hops in zip(pairs, result, strict=True):
        hidden = naive.arcs_of([u], [v], directed) if hide else set()
        assert hops == naive.hops_from(arcs - hidden, u).get(v, -1)


@pytest.mark.parametrize("sources", [5, 600])
@pytest.mark.parametrize("shape", SHAPES)
def test_pairs_match_scipy(scheduling, shape, sources):
    graph, random = matrix(shape), np.random.default_rng(0)
    src, dst = random.integers(sources, size=2000), random.integers(graph.shape[0], size=2000)
    hops = csgraph.shortest_path(graph, unweighted=True, indices=range(sources))[src, dst]
    assert np.array_equal(gk.pair_distances(graph, src, dst), np.where(np.isinf(hops), -1, hops))


@pytest.mark.parametrize("shape", ["road", "threads"])
def test_hidden_edges_match_scipy(shape):
    graph = matrix(shape)
    src, dst = (ends[:150] for ends in graph.nonzero())
    for u, v, hops in zip(src, dst, gk.pair_distances(graph, src, dst, True), strict=True):
        without = graph.copy()
        without[u, v] = without[v, u] = np.inf
        expected = csgraph.dijkstra(without, indices=u)[v]
        assert hops == (-1 if np.isinf(expected) else expected)
