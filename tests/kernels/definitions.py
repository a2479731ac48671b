"""Hold a kernel on a tiny graph to `naive`, on either device."""

import numpy as np

import gnnx_kernels as gk
from tests.kernels import naive


def check_distances(case, sets, max_hops, directed, device="cpu"):
    n, src, dst = case
    distance, nearest = gk.anchor_distances(
        (src, dst), sets, max_hops, num_nodes=n, directed=directed, device=device
    )
    assert distance.shape == nearest.shape == (n, len(sets))
    assert distance.dtype == nearest.dtype == np.int32
    arcs = naive.arcs_of(src, dst, directed)
    for node, column in np.ndindex(distance.shape):
        expected = naive.nearest_anchor(arcs, node, sets[column], max_hops)
        assert (distance[node, column], nearest[node, column]) == expected


def check_walks(case, length, directed, device="cpu"):
    n, src, dst = case
    weights = dict.fromkeys(naive.arcs_of(src, dst, directed), 1)
    result = gk.closed_walks((src, dst), length, num_nodes=n, directed=directed, device=device)
    assert result.tolist() == [naive.power_diagonal(weights, v, length) for v in range(n)]


def check_returns(case, length, directed, loops, device="cpu"):
    n, src, dst = case
    arcs = naive.arcs_of(src, dst, directed) | {(v, v) for v in range(n) if loops}
    expected = [naive.power_diagonal(naive.transitions(arcs), v, length) for v in range(n)]
    result = gk.return_probabilities(
        (src, dst), length, loops, num_nodes=n, directed=directed, device=device
    )
    np.testing.assert_allclose(result, expected, rtol=1e-13)


def check_overlap(case, device="cpu"):
    n, src, dst = case
    triangles, cliques = gk.overlap_counts((src, dst), num_nodes=n, device=device)
    arcs = naive.arcs_of(src, dst)
    assert triangles.dtype == cliques.dtype == np.int64
    expected = [naive.overlap(arcs, u, v) for u, v in zip(src, dst, strict=True)]
    assert list(zip(triangles, cliques, strict=True)) == expected


def check_coefficients(case, lam, normalize, device="cpu"):
    n, src, dst = case
    arcs = naive.arcs_of(src, dst)
    expected = [
        naive.coefficient(arcs, *edge, lam, normalize) for edge in zip(src, dst, strict=True)
    ]
    result = gk.structural_coefficients((src, dst), lam, normalize, num_nodes=n, device=device)
    np.testing.assert_allclose(result, expected, rtol=1e-13)
