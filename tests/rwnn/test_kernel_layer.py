"""RWNN's layer and its op, against the definition."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx.dgl_compat import dgl
from gnnx.nn.rwnn import RandomWalkKernel
from gnnx.ops.moments import walk_moments
from gnnx.ops.walk_kernel import HiddenGraphs, walk_kernel
from gnnx.structure import Structure, simple_structure

PATH = dgl.graph(([0, 1, 1, 2], [1, 0, 2, 1]))


def by_walk_pairs(a, x, b, z, length):
    """Sum over every pair of walks: their weight, times the similarity of starts and of ends."""
    similarity = z @ x.T

    def walks(adjacency):
        for walk in product(range(len(adjacency)), repeat=length + 1):
            if weight := np.prod([adjacency[v, u] for u, v in pairwise(walk)]):
                yield walk[0], walk[-1], weight

    return sum(
        weight * hidden_weight * similarity[first, start] * similarity[last, end]
        for (start, end, weight), (first, last, hidden_weight) in product(walks(a), walks(b))
    )


def worked_layer(**options):
    layer = RandomWalkKernel(2, hidden_graphs=1, hidden_nodes=3, steps=3, **options)
    layer.load_state_dict(
        {
            "theta": torch.tensor([[2, -1, 0.5]]),
            "features": torch.tensor([[[1.0, 2], [0, 1], [1, 0]]]),
        }
    )
    return layer, torch.tensor([[1.0, 0], [0, 1], [1, 1]], requires_grad=True)


# A rate that drops nothing in practice still takes the Kronecker form.
@pytest.mark.parametrize("dropout", [0, 1e-12])
def test_worked_example_and_its_gradients(dropout):
    layer, x = worked_layer(dropout=dropout)
    values = layer(PATH, x)[0]
    assert values.tolist() == pytest.approx([18, 26, 125.75, 221])
    values[2].backward()
    np.testing.assert_allclose(layer.theta.grad, [[116, 0, 39]])
    np.testing.assert_allclose(layer.features.grad[0], [[72, 68], [17, 25.5], [18, 17]])
    np.testing.assert_allclose(x.grad, [[45, 80.5], [40, 81], [45, 80.5]])
    assert layer.adjacency().tolist() == [[[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]]]


@st.composite
def multigraphs(draw):
    """Directed, with loops, repeats, isolated nodes, or no node at all."""
    nodes = draw(st.integers(0, 4))
    end = st.integers(0, max(nodes - 1, 0))
    edges = draw(st.lists(st.tuples(end, end), max_size=7 if nodes else 0))
    return dgl.graph(([u for u, _ in edges], [v for _, v in edges]), num_nodes=nodes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    graphs=st.lists(multigraphs(), min_size=1, max_size=3),
    width=st.sampled_from([1, 5, 9]),  # 9 is over the hidden nodes' count: the Kronecker form
    steps=st.integers(0, 3),
    normalize=st.booleans(),
    weighted=st.booleans(),
)
def test_values_match_enumerated_walk_pairs(graphs, width, steps, normalize, weighted):
    torch.manual_seed(0)
    layer = RandomWalkKernel(
        width, hidden_graphs=2, hidden_nodes=4, steps=steps, normalize=normalize
    )
    xs = [torch.randn(graph.num_nodes(), width) for graph in graphs]
    weights = [torch.rand(g.num_edges()) if weighted else torch.ones(g.num_edges()) for g in graphs]
    values = layer(dgl.batch(graphs), torch.cat(xs), torch.cat(weights) if weighted else None)

    hidden = np.zeros((2, 4, 4))
    for index, (u, v) in enumerate([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]):
        hidden[:, u, v] = hidden[:, v, u] = layer.theta.detach()[:, index].clamp(min=0)
    features = layer.features.detach().double().numpy()
    for graph, x, weight, row in zip(graphs, xs, weights, values.detach(), strict=True):
        a = np.zeros((len(x), len(x)))
        src, dst = graph.edges()
        np.add.at(a, (dst.numpy(), src.numpy()), weight.numpy())
        expected = [
            by_walk_pairs(a, x.double().numpy(), b, z, length) / ((normalize and len(x)) or 1)
            for length in range(steps + 1)
            for b, z in zip(hidden, features, strict=True)
        ]
        np.testing.assert_allclose(row, expected, rtol=1e-9, atol=1e-9)


def test_moments_have_the_gradients_of_finite_differences():
    src, dst = np.array([0, 1, 1, 4, 4, 2, 5, 6]), np.array([1, 2, 2, 4, 0, 3, 6, 5])
    structure = Structure(src, dst, np.array([5, 0, 2, 1]))
    torch.manual_seed(0)
    shapes = [(8, 5), (8, 3), (8,)]
    operands = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(lambda x, y, w: walk_moments(structure, x, y, 2, w), operands)


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("graphs", "columns", "width"), [(0, 2, 2), (3, 3, 5), (40, 37, 37)])
def test_kernel_has_the_values_and_gradients_of_the_dense_kronecker_product(
    undirected, weighted, graphs, columns, width
):
    """37 columns end in part of a vector, and 40 graphs of them make products too big for NumPy."""
    rng, sizes = np.random.default_rng(0), np.arange(graphs) % 5
    owner = np.repeat(np.arange(graphs), sizes)
    joined = (owner == owner[:, None]) & (rng.random((len(owner),) * 2) < 0.5)
    if undirected:
        joined = np.triu(joined, 1) | np.triu(joined, 1).T
    src, dst = np.nonzero(joined)
    structure = (simple_structure if undirected else Structure)(src, dst, sizes)
    torch.manual_seed(0)
    layer = RandomWalkKernel(width, hidden_graphs=6, hidden_nodes=3).double()
    x, weight, basis = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in [(len(owner), columns), len(src), (columns, width)]
    )
    weight, basis = weight if weighted else None, None if columns == width else basis
    hidden = HiddenGraphs(layer.hidden, layer.features, layer.theta, basis)
    values = walk_kernel(structure, x, hidden, 2, weight)
    assert values.shape == (graphs, 18)
    if not graphs:
        return

    a = x.new_zeros(joined.shape)
    a[dst, src] = weight if weighted else 1.0
    rows, expected = x if basis is None else x @ basis, []
    for nodes in torch.arange(len(owner)).split(sizes.tolist()):
        for length, (b, z) in product(
            range(3), zip(layer.adjacency(), layer.features, strict=True)
        ):
            s = (rows[nodes] @ z.T).flatten()
            expected.append(s @ torch.kron(a[nodes][:, nodes], b).matrix_power(length) @ s)
    leaves = [each for each in (x, weight, basis, layer.features, layer.theta) if each is not None]
    grad = torch.randn_like(values)
    torch.testing.assert_close(
        *[
            (each, *torch.autograd.grad(each, leaves, grad))
            for each in (values, torch.stack(expected).view_as(values))
        ]
    )


def test_threads_do_not_change_the_moments():
    nodes = np.arange(6000)
    structure = Structure(nodes, nodes ^ 1, np.full(100, 60))
    x, before, results = torch.rand(6000, 16, requires_grad=True), torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            moments = walk_moments(structure, x, x, 2)
            results.append((moments, *torch.autograd.grad(moments.square().sum(), x)))
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_long_walks_pass_what_float32_holds():
    ends = np.nonzero(1 - np.eye(400))
    moments = walk_moments(Structure(*ends, np.array([400])), *[torch.ones(400, 1)] * 2, 16)
    assert moments[-1].item() == pytest.approx(400 * 399**16, rel=1e-12)


def test_entrywise_dropout_keeps_the_mean_and_is_off_in_evaluation():
    torch.manual_seed(0)
    layer, x = worked_layer(dropout=0.5)
    values = layer(dgl.batch([PATH] * 2000), x.repeat(2000, 1)).detach()
    assert values.mean(dim=0).tolist() == pytest.approx([18, 26, 125.75, 221], rel=0.04)
    # At a rate of a half, the variance of k_0 is the sum of S^4 only if entries drop one by one.
    assert values[:, 0].var().item() == pytest.approx(1 + 16 + 81 + 4, rel=0.1)
    assert layer.eval()(PATH, x).tolist() == [[18, 26, 125.75, 221]]


def test_bad_input_is_refused():
    layer, x = worked_layer()
    with pytest.raises(ValueError, match=r"give \(3, 2\)"):
        layer(PATH, torch.ones(3, 4))
    with pytest.raises(ValueError, match=r"has 3 nodes"):
        layer(PATH, x[:2])
    with pytest.raises(ValueError, match="joins two graphs"):
        walk_moments(Structure(np.array([0]), np.array([2]), np.array([2, 1])), x, x, 1)
    with pytest.raises(ValueError, match="0 or more steps"):
        RandomWalkKernel(2, steps=-1)
