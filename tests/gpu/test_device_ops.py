"""Each op on the device, held to its compiled form: results and every gradient."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import gnnx_kernels as gk
from gnnx import nn, ops
from gnnx.ops import plain
from gnnx.structure import Pattern, Structure
from tests.gpu import stand_in

# Three graphs, one of them empty, with a repeated edge, a loop and an isolated node.
SRC, DST = np.array([0, 1, 1, 2, 2, 0, 4, 5, 5]), np.array([1, 0, 2, 1, 2, 1, 5, 4, 6])
GRAPH = Structure(SRC, DST, np.array([4, 0, 3]))
EDGES, NO_EDGES = GRAPH.edges, Pattern(SRC[:0], DST[:0], 7, 7)
ROWS, PAIRS = np.arange(9) % 3, np.array([[0, 1], [3, 3], [4, 6], [1, 0]])
ABSENT = torch.tensor([1, 0, 1, 1, 0, 1, 1, 1, 0.0])  # nodes 0 and 6 hear nothing
ANCHORS = ops.AnchorTable(
    *gk.anchor_distances((SRC, DST), [[0, 4], [2, 6], [3]]), np.array([3, 3, 3, 3, 2, 2, 0])
)
IDS = np.array([[0, 2], [1, 0], [1, 2]], np.uint8)


def weights(w):
    return w.abs() * ABSENT.to(w)


X, E, T = (7, 4), (9,), (9, 4)
CASES = {
    "sum": (lambda x: ops.propagate(EDGES, x), X),
    "no edges": (lambda x: ops.propagate(NO_EDGES, x), X),
    "weighted": (
        lambda x, w, s, b: ops.propagate(EDGES, x, weight=w, self_weight=s, base=b),
        *(X, E, (7,), X),
    ),
    "term": (lambda x, w, t: ops.propagate(EDGES, x, weight=w, term=ops.EdgeTerm(t)), X, E, T),
    "shared term": (lambda x, t: ops.propagate(EDGES, x, term=ops.EdgeTerm(t, ROWS)), X, (3, 4)),
    "by edge": (lambda t: ops.EdgeTerm(t, ROWS).by_edge(), (3, 4)),
    "ends": (lambda x, b: ops.end_sums(EDGES, x, b), (7, 8), T),
    "attention": (lambda x, s: ops.attend(EDGES, x, 300 * s), X, (9, 2)),
    "weighted attention": (
        lambda x, s, w, t: ops.attend(EDGES, x, s, weight=weights(w), term=ops.EdgeTerm(t)),
        *(X, (9, 2), E, T),
    ),
    "gates": (
        lambda x, s, f, w: ops.gated_mean(EDGES, x, s, f.abs(), weight=weights(w)),
        *(X, T, (7,), E),
    ),
    "max": (lambda x, t: ops.relu_max(EDGES, x, term=ops.EdgeTerm(t)), X, T),
    "pairs": (lambda x: ops.pair_product(x, PAIRS), X),
    "cosine": (lambda x: ops.centred_cosine(x, PAIRS, GRAPH.membership), X),
    "embedding": (lambda t: ops.embedding_sum(t, IDS, (2, 3)), (5, 4)),
    "large embedding": (lambda t: ops.embedding_sum(t, IDS, (2, 300)), (302, 4)),
    "moments": (lambda x, y, w: ops.walk_moments(GRAPH, x, y, 3, w), X, (7, 2), E),
    "anchors": (
        lambda *tensors: torch.cat(ops.anchor_messages(ANCHORS, *tensors), dim=1),
        *(X, X, (4,), (1,), ANCHORS.closeness.shape),
    ),
    "take": (lambda x: ops.take(x, SRC), X),
}


def results(op, shapes, device):
    generator = torch.Generator().manual_seed(0)
    inputs = [
        torch.randn(shape, generator=generator).to(device).requires_grad_() for shape in shapes
    ]
    out = op(*inputs)
    assert out.device == device
    (out * torch.randn(out.shape, generator=generator).to(out)).sum().backward()
    return [each.detach().cpu() for each in (out, *(each.grad for each in inputs))]


def check(name, gpu):
    op, *shapes = CASES[name]
    expected = results(op, shapes, torch.device("cpu"))
    assert_close(results(op, shapes, gpu), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_an_op_equals_its_compiled_form(name, gpu):
    check(name, gpu)


@pytest.mark.parametrize("hub", [0, 3, 6])
def test_no_thread_sums_a_whole_hub(hub, gpu):
    rng = np.random.default_rng(hub)
    src, dst = np.where(rng.random((2, 1000)) < 0.9, hub, rng.choice([1, 4, 5], (2, 1000)))
    edges = Pattern(src, rng.permutation(dst), 7, 7)
    case = (lambda x, w: ops.propagate(edges, x, weight=w)), [X, (1000,)]
    assert_close(results(*case, gpu), results(*case, torch.device("cpu")), rtol=1e-4, atol=1e-3)
    for ends in edges.on(gpu)[:2]:
        assert np.diff(ends.groups.starts.cpu(), append=1000).max() <= 32


def test_a_graph_first_seen_in_inference_mode_can_be_trained_on():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    graph, layer = Structure(SRC, DST, np.array([7])), nn.GCNLayer(4, 4).to(device)
    x = torch.ones(X, device=device)
    with torch.inference_mode():
        expected = layer(graph, x)
    (out := layer(graph, x)).sum().backward()
    assert torch.equal(out, expected)


def test_anchor_messages_in_blocks_are_the_same(gpu, monkeypatch):
    monkeypatch.setattr(plain, "MESSAGES_AT_ONCE", 30)
    check("anchors", gpu)


@pytest.mark.parametrize(("rows", "training"), [(6, True), (1, True), (6, False)])
def test_a_norm_keeps_the_same_statistics(rows, training, gpu):
    def run(device):
        norm = torch.nn.BatchNorm1d(4).train(training).to(device)
        found = results(
            lambda x, b: ops.norm_relu_dropout(x, norm, base=b), [(rows, 4)] * 2, device
        )
        return found + [each.cpu() for each in (*norm.buffers(), norm.weight.grad, norm.bias.grad)]

    assert_close(run(gpu), run(torch.device("cpu")))


def test_dropout_drops_its_share_and_keeps_the_mean(gpu):
    torch.manual_seed(0)
    out = ops.norm_relu_dropout(torch.ones(100, 100, device=gpu), dropout=0.2).cpu()
    assert out.unique().tolist() == [0, 1.25]
    assert out.mean() == pytest.approx(1, abs=0.03)


def test_bf16_rounds_large_products(gpu):
    x, weight = torch.randn(130, 256), torch.randn(256, 256) / 16
    with ops.precision("bf16"):
        out = ops.linear(x.to(gpu), weight.to(gpu)).cpu()
    assert torch.equal(out, out.bfloat16().float())
    assert_close(out, x @ weight.T, rtol=0.05, atol=0.05)


def test_bad_input_is_refused_before_it_can_index_the_device(gpu):
    with pytest.raises(ValueError, match=r"give \(7, width\)"):
        ops.propagate(EDGES, torch.ones(5, 4, device=gpu))
    with pytest.raises(ValueError, match="use a category from 0 to 1"):
        ops.embedding_sum(torch.ones(4, 4, device=gpu), torch.from_numpy(IDS).to(gpu), (2, 2))


@pytest.mark.skipif(torch.cuda.is_available(), reason="the card needs no stand-in")
def test_the_stand_in_refuses_what_cuda_would(gpu):
    x = torch.ones(3, device=gpu)
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    with pytest.raises((RuntimeError, TypeError)):
        x.numpy()
    for waits in (lambda: x[0].item(), x.cpu, x.nonzero, lambda: torch.ones(3).to(gpu)):
        with pytest.raises(RuntimeError, match="captured"), torch.cuda.graph(stand_in.Graph()):
            waits()
    with torch.cuda.graph(graph := stand_in.Graph()):
        x.add_(1)
    assert x.cpu().tolist() == [1, 1, 1]
    graph.replay()
    assert x.cpu().tolist() == [2, 2, 2]
