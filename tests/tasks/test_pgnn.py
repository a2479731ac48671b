"""P-GNN's fused operations and network, held to the formulas written out in full."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torch.testing import assert_close

import gnnx_kernels as gk
from gnnx import nn, ops
from gnnx.models import Architecture, Inputs, Problem, build_network
from gnnx.ops import anchors as anchor_ops
from gnnx.structure import Structure, simple_graph
from gnnx.train.loop import fit
from tests.tasks.sets import graph_lists, packed, task_for


def graph_of(graphs):
    data = packed(graphs)
    edge_counts = np.array([2 * graph.size() for graph in graphs])
    return simple_graph(data.src, data.dst, data.graph_sizes, edge_counts)


def assert_same(fused, plain, leaves):
    assert_close(fused, plain)
    weights = torch.randn_like(plain)
    gradients = (torch.autograd.grad(out, leaves, weights) for out in (fused, plain))
    assert_close(*gradients)


def plain_layer(layer, graph, x, max_hops):
    """One graph, with every message stored and every distance from NetworkX."""
    graph = nx.convert_node_labels_to_integers(graph)
    hops = dict(nx.all_pairs_shortest_path_length(graph, max_hops))
    messages = []
    for v in graph:
        for anchors in gk.sample_anchor_sets(len(graph), seed=0):
            heard = torch.zeros_like(x[v])
            if in_reach := [anchor for anchor in anchors if anchor in hops[v]]:
                anchor = min(in_reach, key=hops[v].get)
                closeness = x.new_tensor([[1 / (hops[v][anchor] + 1)]])
                heard = (layer.weigh(closeness) if layer.weigh else closeness)[0] * x[anchor]
            messages.append(layer.send.weight @ heard + layer.keep.weight @ x[v] + layer.keep.bias)
    messages = torch.stack(messages).relu().view(len(graph), -1, len(layer.keep.bias))
    return messages.mean(1), layer.readout(messages)[..., 0]


@settings(max_examples=30)
@given(
    graphs=graph_lists(),
    width=st.sampled_from([3, 16, 40]),
    max_hops=st.sampled_from([None, 2]),
    learn_distance=st.booleans(),
)
def test_the_layer_matches_its_formula_on_each_graph(graphs, width, max_hops, learn_distance):
    torch.manual_seed(0)
    graphs = [*filter(len, graphs), nx.path_graph(8)]
    layer = nn.PGNNLayer(2, width, learn_distance=learn_distance).double()
    for weight in layer.parameters():
        torch.nn.init.normal_(weight)
    batch, sizes = graph_of(graphs), list(map(len, graphs))
    x = torch.randn(sum(sizes), 2, dtype=torch.float64, requires_grad=True)
    fused = torch.cat(layer(batch, x, nn.draw_anchors(batch, max_hops=max_hops, seed=0)), dim=1)
    alone = [
        torch.cat(plain_layer(layer, graph, own, max_hops), dim=1)
        for graph, own in zip(graphs, x.split(sizes), strict=True)
    ]
    plain = torch.cat([functional.pad(own, (0, fused.shape[1] - own.shape[1])) for own in alone])
    assert_same(fused, plain, [x, *layer.parameters()])


def test_chunks_and_copies_of_a_large_input_change_nothing(monkeypatch):
    torch.manual_seed(0)
    graph, layer = graph_of([nx.cycle_graph(300)]), nn.PGNNLayer(2, 32, learn_distance=True).eval()
    x = torch.randn(300, 2, dtype=torch.float64, requires_grad=True)
    whole = torch.cat(layer.double()(graph, x), dim=1)
    monkeypatch.setattr(anchor_ops, "chunk_bounds", lambda rows, _: [0, 7, 150, rows])
    monkeypatch.setattr(anchor_ops, "HUGE_PAGES_FROM", 0)
    assert_same(torch.cat(layer(graph, x), dim=1), whole, [x, *layer.parameters()])


def test_a_layer_that_is_not_last_gives_the_same_structure_and_no_positions():
    graph, x = graph_of([nx.path_graph(9)]), torch.randn(9, 2, requires_grad=True)
    last, inner = nn.PGNNLayer(2, 5).eval(), nn.PGNNLayer(2, 5, last=False).eval()
    inner.load_state_dict(last.state_dict(), strict=False)
    structure, positions = inner(graph, x)
    assert positions is None
    assert_same(structure, last(graph, x)[0], [x])


def test_a_nan_is_not_hidden():
    anchors = nn.draw_anchors(graph_of([nx.path_graph(4)]))
    own = torch.tensor([[0.0], [torch.nan], [0.0], [0.0]])
    mean, products = ops.anchor_messages(anchors, torch.ones(4, 1), own, torch.ones(1))
    assert mean.isnan()[:, 0].tolist() == products.isnan().all(1).tolist() == [0, 1, 0, 0]


def test_graphs_of_one_size_draw_their_own_anchors_in_training():
    first, second = np.split(nn.draw_anchors(graph_of([nx.path_graph(32)] * 2)).distance, 2)
    assert not np.array_equal(first, second)


@given(sizes=st.lists(st.integers(0, 6), max_size=3), width=st.integers(1, 20))
def test_centred_cosines_match_torch(sizes, width):
    torch.manual_seed(0)
    sizes, no_edges = np.array([*sizes, 1, 5]), np.empty(0, np.int32)
    x = (100 + torch.randn(sizes.sum(), width, dtype=torch.float64)).requires_grad_()
    pairs = np.random.default_rng(0).integers(sizes.sum(), size=(12, 2))
    centred = torch.cat([rows - rows.mean(0) for rows in x.split(sizes.tolist())])
    unit = centred * (centred.square().sum(1, keepdim=True) + 1e-8).rsqrt()
    fused = ops.centred_cosine(x, pairs, Structure(no_edges, no_edges, sizes).membership)
    assert_same(fused, (unit[pairs[:, 0]] * unit[pairs[:, 1]]).sum(1), [x])


def test_a_pairs_score_does_not_depend_on_the_batch():
    torch.manual_seed(0)
    graphs = [nx.path_graph(size) for size in (1, 2, 3, 400, 12)]
    network = build_network(Architecture(model="pgnn", layers=2, width=8), Problem("link")).eval()
    pairs = np.array([[0, 1], [3, 11], [5, 5]])
    alone = network.score_pairs(network(Inputs(graph_of(graphs[-1:]))), pairs)
    states = network(Inputs(graph_of(graphs)))
    assert_close(network.score_pairs(states, pairs + 406), alone)
    assert network.score_pairs(states, np.array([[0, 0], [1, 2], [3, 5]])).isfinite().all()


@pytest.mark.parametrize(
    ("chosen", "lowest", "highest"),
    [
        ({"model": "pgnn"}, 0.95, 1),
        ({"model": "pgnn", "max_hops": 2, "learn_distance": True}, 0.95, 1),
        ({"model": "gcn", "encodings": "anchors"}, 0.95, 1),
        ({"model": "gcn"}, 0.4, 0.6),
    ],
)
def test_only_anchors_tell_identical_communities_apart(chosen, lowest, highest):
    labels = np.repeat(np.arange(8, dtype=np.float32), 8)[:, None]
    data = packed([nx.connected_caveman_graph(8, 8)], labels=labels)
    common = {"task": "pair", "node_vectors": False, "width": 16, "lr": 0.01, "dropout": 0}
    task = task_for(data, split=(0.5, 0.1, 0.4), epochs=60, eval_every=20, **common, **chosen)
    assert lowest <= fit(task, 0).test <= highest
