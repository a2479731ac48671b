"""What only a real GPU can show: full warps, races, hubs, long paths and streams."""

import networkx as nx
import numpy as np
import pytest
import torch

import gnnx_kernels as gk
from tests.kernels import gpu
from tests.kernels.gpu import on_gpu, on_host
from tests.kernels.graphs import SHAPES, edges_of, matrix

pytestmark = [gpu.needs_cuda, gpu.needs_card, pytest.mark.usefixtures("cuda")]


def some_edges(shape):
    edges = np.array(matrix(shape).nonzero())
    return edges[:, np.random.default_rng(0).permutation(edges.shape[1])[: edges.shape[1] * 2 // 3]]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_distances_equal_the_cpus(cuda_search, shape, directed):
    graph = gk.as_graph(some_edges(shape), directed=directed)
    sets = gk.sample_anchor_sets(graph.num_nodes, seed=0)
    expected = gk.anchor_distances(graph, sets)
    for _ in range(3):
        assert np.array_equal(gk.anchor_distances(graph, sets, device="cuda"), expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_walks_equal_the_cpus(cuda_walker, shape, directed):
    graph = gk.as_graph(some_edges(shape), directed=directed)
    assert np.array_equal(gk.closed_walks(graph, 6, device="cuda"), gk.closed_walks(graph, 6))
    for loops in (False, True):
        returns = gk.return_probabilities(graph, 7, loops, device="cuda")
        np.testing.assert_allclose(returns, gk.return_probabilities(graph, 7, loops), rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_counts_equal_the_cpus(cuda_memory, shape):
    edges = some_edges(shape)
    assert np.array_equal(gk.closed_walks(edges, 4, device="cuda"), gk.closed_walks(edges, 4))
    assert np.array_equal(gk.overlap_counts(edges, device="cuda"), gk.overlap_counts(edges))
    weights = gk.structural_coefficients(edges, device="cuda")
    np.testing.assert_allclose(weights, gk.structural_coefficients(edges), rtol=1e-12)


@pytest.mark.parametrize("sizes", [50_000, np.arange(300)], ids=["one graph", "batch"])
def test_drawn_sets_equal_the_cpus(sizes):
    drawn, expected = (gk.sample_anchor_sets(sizes, seed=1, device=on) for on in ("cuda", "cpu"))
    assert np.array_equal(np.concatenate([*map(on_host, drawn)]), np.concatenate(expected))


def test_a_large_hub_at_the_end_of_a_long_path():
    graph = nx.star_graph(200_000)
    nx.add_path(graph, range(200_000, 270_000))
    edges, sets = edges_of(graph), [[269_999], [5, 3]] * 20
    assert np.array_equal(
        gk.anchor_distances(edges, sets, device="cuda"), gk.anchor_distances(edges, sets)
    )
    assert np.array_equal(gk.closed_walks(edges, 4, device="cuda"), gk.closed_walks(edges, 4))


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_work_follows_the_callers_stream(call, cuda, library):
    edges = some_edges("social")
    expected, ready = call(edges), on_gpu(edges)
    call(ready)  # compiling would hide a race
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        late = torch.zeros_like(ready)
        torch.cuda._sleep(200_000_000)
        late.copy_(ready)
        if library == "torch":
            results = [on_host(result) for result in call(late)]
        else:
            with cuda.xp.cuda.Stream(non_blocking=True):
                results = [result.get() for result in call(cuda.xp.from_dlpack(late))]
    np.testing.assert_allclose(results, expected, rtol=1e-12)
