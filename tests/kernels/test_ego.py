import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gnnx_kernels as gk
from tests.kernels import naive
from tests.kernels.graphs import matrix, multigraphs


def subgraphs(egos):
    """Each subgraph's hops by original node, and its sorted original arcs."""
    for start, stop in zip(egos.offsets, egos.offsets[1:], strict=False):
        own = (egos.src >= start) & (egos.src < stop)
        assert ((egos.dst[own] >= start) & (egos.dst[own] < stop)).all()
        hops = dict(zip(egos.node_ids[start:stop], egos.hop[start:stop], strict=True))
        assert len(hops) == stop - start
        ends = egos.node_ids[egos.src[own]], egos.node_ids[egos.dst[own]]
        yield hops, sorted(zip(*ends, strict=True))


@given(multigraphs(), st.integers(0, 3), st.booleans(), st.data())
def test_egos_match_the_definition(scheduling, case, radius, directed, data):
    n, src, dst = case
    roots = data.draw(st.none() | st.lists(st.integers(0, n - 1), max_size=4))
    egos = gk.ego_networks((src, dst), radius, roots, num_nodes=n, directed=directed)
    roots = list(range(n)) if roots is None else roots
    assert egos.node_ids[egos.roots].tolist() == roots
    arcs = naive.arcs_of(src, dst, directed)
    for root, (hops, found) in zip(roots, subgraphs(egos), strict=True):
        assert hops == {v: h for v, h in naive.hops_from(arcs, root).items() if h <= radius}
        assert found == sorted((u, v) for u, v in arcs if u in hops and v in hops)
    listed = list(zip(src, dst, strict=True))
    for u, v, edge in zip(*egos.node_ids[[egos.src, egos.dst]], egos.edge_ids, strict=True):
        assert edge == listed.index((u, v) if (u, v) in listed else (v, u))


@pytest.mark.parametrize(("shape", "radius"), [("social", 1), ("social", 2), ("road", 3)])
def test_egos_match_networkx(scheduling, shape, radius):
    graph, roots = nx.from_scipy_sparse_array(matrix(shape)), range(0, 1400, 23)
    egos = gk.ego_networks(matrix(shape), radius, roots)
    for root, (hops, arcs) in zip(roots, subgraphs(egos), strict=True):
        assert hops == nx.single_source_shortest_path_length(graph, root, radius)
        assert arcs == sorted(graph.subgraph(hops).to_directed().edges)
    entries = np.array(matrix(shape).nonzero())
    assert np.array_equal(entries[:, egos.edge_ids], egos.node_ids[[egos.src, egos.dst]])


def test_a_hub_on_the_rim_is_not_read_for_each_leaf():
    leaves = np.arange(1, 200_001)
    egos = gk.ego_networks((0 * leaves, leaves), 1)
    assert (egos.node_ids.size, egos.src.size) == (600_001, 800_000)
