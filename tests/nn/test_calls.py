"""Layers as users call them. Each form of a call is right, or is refused in plain words."""

import copy
import pickle
from functools import partial

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from gnnx import nn
from gnnx.dgl_compat import dgl
from gnnx.models import Architecture, Inputs, Model, Stack, entry
from gnnx.models.calls import layer_options
from gnnx.ops import tensors
from tests.nn.test_layers import LAYERS, both_ways, random_graph

EVERY = LAYERS | {
    "ecc": nn.ECCLayer,
    "pgnn": nn.PGNNLayer,
    "rwnn": lambda in_dim, _: nn.RandomWalkKernel(in_dim, hidden_graphs=2),
}


@pytest.fixture(params=EVERY)
def layer(request):
    torch.manual_seed(0)
    return EVERY[request.param](6, 4).eval()


@pytest.fixture
def x():
    return torch.randn(9, 6, generator=torch.Generator().manual_seed(1))


def call(layer, graph, x):
    out = layer(graph, x)
    return out[0] if isinstance(out, tuple) else out


def results(layer, graph, x, run=call):
    """The output, and its gradient by the features."""
    x = x.detach().requires_grad_()
    out = run(layer, graph, x)
    upstream = torch.arange(out.numel()).view_as(out).cos().to(out)
    return out, torch.autograd.grad(out, x, upstream)[0]


def test_the_form_of_the_input_changes_nothing(layer, x):
    graph = random_graph(9, 0)
    expected = results(layer, graph, x)
    assert_close(results(layer, graph.int(), x), expected)
    assert_close(results(layer, graph.formats("csc"), x), expected)
    assert_close(results(layer, graph, x.T.contiguous().T), expected)
    assert_close(results(layer, graph, x.repeat_interleave(2, dim=1)[:, ::2]), expected)
    assert_close(results(layer, graph, x[:1].expand(9, 6)), results(layer, graph, x[[0] * 9]))
    again = partial(checkpoint, call, use_reentrant=False)
    assert_close(results(layer, graph, x, again), expected)
    in_float64 = results(layer.double(), graph, x.double())
    assert_close(in_float64, expected, check_dtype=False, rtol=1e-4, atol=1e-4)


def test_a_used_layer_can_be_copied_and_saved(layer, x):
    graph = random_graph(9, 0)
    expected, blank = results(layer, graph, x), copy.deepcopy(layer)
    for parameter in blank.parameters():
        torch.nn.init.zeros_(parameter)
    blank.load_state_dict(layer.state_dict())
    for twin in copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)), blank:
        assert_close(results(twin, pickle.loads(pickle.dumps(graph)), x), expected)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_graph_that_was_first_seen_without_gradients_still_trains(layer, x, mode):
    graph = random_graph(9, 0)
    with mode():
        first = call(layer, graph, x)
    expected = results(layer, random_graph(9, 0), x)
    assert_close((first, results(layer, graph, x)), (expected[0], expected))


def test_a_graph_that_changes_is_read_again(layer, x):
    graph = both_ways([(0, 1), (1, 2), (2, 3)], 8)
    call(layer, graph, x[:8])
    graph.add_edges([0, 2, 8, 1], [2, 0, 1, 8])
    graph.remove_edges([2, 5])
    assert_close(call(layer, graph, x), call(layer, dgl.graph(graph.edges(), num_nodes=9), x))


def test_a_graph_without_nodes(layer, x):
    out, gradient = results(layer, both_ways([], 0), x[:0])
    assert gradient.shape == (0, 6) and not out.any()


def test_autocast_only_rounds(layer, x):
    def run(layer, graph, x):
        with torch.autocast("cpu"):
            return call(layer, graph, x.bfloat16()).float()

    graph = random_graph(9, 0)
    for found, exact in zip(results(layer, graph, x, run), results(layer, graph, x), strict=True):
        assert (found - exact).norm() < 0.15 * exact.norm()


def test_wrong_features_and_blocks_are_refused(layer, x):
    graph = random_graph(9, 0)
    for wrong in x[:8], x[:, :1], x[:, 0], x[:, None]:
        with pytest.raises(ValueError, match=r"9 nodes.*give \(9, 6\)"):
            layer(graph, wrong)
    for wrong, remedy in (x.long(), "float"), (x.to_sparse(), "to_dense"), (x.numpy(), "a tensor"):
        with pytest.raises(TypeError, match=remedy):
            layer(graph, wrong)
    with pytest.raises(TypeError, match="not a block"):
        layer(dgl.to_block(graph), x)
    if not isinstance(layer, nn.RandomWalkKernel):  # which computes in float64 anyway
        with pytest.raises(TypeError, match=r"weights are torch\.float32"):
            layer(graph, x.double())
    for half in torch.float16, torch.bfloat16:
        with pytest.raises(TypeError, match="autocast"):
            layer.to(half)(graph, x.to(half))


def test_second_derivatives_are_refused_even_after_a_plain_sum(layer, x):
    out = call(layer, random_graph(9, 0), x.requires_grad_())
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.autograd.grad(out.sum(), x, create_graph=True)


def test_results_in_huge_pages_are_the_same(layer, x, monkeypatch):
    graph = random_graph(9, 0)
    expected = results(layer, graph, x)
    monkeypatch.setattr(tensors, "HUGE_PAGES_FROM", 0)
    assert_close(results(layer, graph, x), expected)


def test_averaged_batch_norm_statistics_can_be_made_anew():
    x, mlp = torch.randn(4, 10, 3), nn.MLP(3, 5, 2, norm="batch")
    torch.optim.swa_utils.update_bn(x, mlp)
    assert_close(mlp[1].norm.running_mean, mlp[0](x).mean(dim=(0, 1)))


def stack_of(make, monkeypatch, **settings):
    monkeypatch.setitem(entry.MODELS, "mine", Model({"mine": make}))
    return Stack(Architecture(model="mine", **settings), [6, 4], ending="none")


@pytest.mark.parametrize("weight", [None, torch.tensor([0.5, 2.0])])
def test_dgls_layers_get_the_loops_that_they_expect(x, weight, monkeypatch):
    stack, graph = stack_of(dgl.nn.GraphConv, monkeypatch), both_ways([(0, 1)], 9)
    y = x @ stack.layers[0].weight
    heard = y[[1, 0]] * (1 if weight is None else weight.flip(0)[:, None])
    assert_close(
        stack(Inputs(graph, edge_weight=weight), x), torch.cat([(y[:2] + heard) / 2, y[2:]])
    )


def test_dgls_heads_are_averaged(x, monkeypatch):
    with pytest.raises(TypeError, match=r"num_heads.*functools\.partial"):
        stack_of(dgl.nn.GATConv, monkeypatch)
    stack, graph = stack_of(partial(dgl.nn.GATConv, num_heads=3), monkeypatch), random_graph(9, 0)
    assert_close(stack(Inputs(graph), x), stack.layers[0](dgl.add_self_loop(graph), x).mean(1))


def test_a_layer_in_pygs_form_gets_an_edge_index(x, monkeypatch):
    class Summed(torch.nn.Linear):
        def forward(self, x, edge_index):
            return super().forward(
                torch.zeros_like(x).index_add(0, edge_index[1], x[edge_index[0]])
            )

    stack, graph = stack_of(Summed, monkeypatch), dgl.rand_graph(9, 20)
    (linear,) = stack.layers
    expected = dgl.ops.copy_u_sum(graph, x) @ linear.weight.T + linear.bias
    assert_close(stack(Inputs(graph), x), expected)


def test_a_result_of_the_wrong_shape_is_named(x, monkeypatch):
    stack = stack_of(lambda in_dim, out_dim: nn.GCNLayer(in_dim, 1), monkeypatch)
    with pytest.raises(ValueError, match=r"shape \(9, 1\): return \(9, 4\)"):
        stack(Inputs(random_graph(9, 0)), x)


def test_a_subclass_that_passes_options_on_gets_its_parents_settings(monkeypatch):
    class Mine(nn.GATLayer):
        def __init__(self, in_dim, out_dim, last=False, **options):
            super().__init__(in_dim, out_dim, last=last, **options)

    assert layer_options(Mine) == {"heads", "attention_dropout", "edge_features", "weight"}
    assert stack_of(Mine, monkeypatch, heads=2).layers[0].attention.heads == 2
