"""Whole networks."""

import pytest
import torch
from torch.testing import assert_close

from gnnx.data.ogb_package import molecule_categories
from gnnx.dgl_compat import dgl
from gnnx.models import MODELS, Architecture, Inputs, Network, Problem
from gnnx.recipes import read_recipe
from gnnx.train.config import parse
from tests.nn.test_layers import random_graph

MOLECULES = Problem("graph", 1, *molecule_categories())
# OGB's leaderboard counts are from when the atom tables had one row fewer.
ATOM_ROW = 300


@pytest.mark.parametrize(
    ("recipe", "changes", "problem", "count"),
    [
        ("molhiv-gcn-ogb", {}, MOLECULES, 527_701 + ATOM_ROW),
        ("molhiv-gcn-ogb", {"virtual_node": True}, MOLECULES, 1_978_801 + ATOM_ROW),
        ("molhiv-gin-ogb", {}, MOLECULES, 1_885_206 + ATOM_ROW),
        ("molhiv-gin-ogb", {"virtual_node": True}, MOLECULES, 3_336_306 + ATOM_ROW),
        ("molhiv-gin-ogb", {}, Problem("graph", 128, *molecule_categories()), 1_923_433 + ATOM_ROW),
        ("arxiv-gcn-ogb", {}, Problem("node", 40, 128), 110_120),
        ("ddi-gcn-ogb", {}, Problem("link", num_nodes=4267), 1_289_985),
        ("ddi-gcn-ogb", {"layers": 3}, Problem("link", node_features=128), 296_449),
    ],
)
def test_parameter_counts_are_ogbs(recipe, changes, problem, count):
    network = Network(parse(read_recipe(recipe) | changes), problem)
    assert sum(parameter.numel() for parameter in network.parameters()) == count


@pytest.mark.parametrize("model", MODELS)
def test_a_graphs_output_does_not_depend_on_its_batch(model):
    torch.manual_seed(0)
    settings = Architecture(model=model, width=8, virtual_node=True, skip="add", dropout=0.5)
    network = Network(settings, Problem("graph", 2, node_features=3, edge_features=2)).eval()
    graphs = [random_graph(size, size) for size in (1, 9, 2, 20)]
    for graph in graphs:
        graph.ndata["x"] = torch.randn(graph.num_nodes(), 3)
        graph.edata["x"] = torch.randn(graph.num_edges(), 2)

    def run(graph):
        return network(Inputs(graph, graph.ndata["x"], graph.edata["x"]))

    assert_close(run(dgl.batch(graphs)), torch.cat([run(graph) for graph in graphs]))


def test_gin_with_a_virtual_node_equals_plain_torch():
    torch.manual_seed(0)
    settings = Architecture(model="gin", layers=2, width=8, virtual_node=True)
    network = Network(settings, Problem("graph", 1, (4,), (3,)))
    batch = dgl.batch([random_graph(size, size) for size in (5, 9, 7, 4)])
    atoms, bonds = torch.randint(4, (25, 1)), torch.randint(3, (batch.num_edges(), 1))
    (src, dst), owner = batch.edges(), torch.repeat_interleave(batch.batch_num_nodes())

    def mlp(parts, x):
        for part in parts:
            x = part.norm(x).relu() if hasattr(part, "norm") else x @ part.weight.T + part.bias
        return x

    h, state = (
        network.encoder.embed.table[atoms[:, 0]],
        network.stack.virtual_node.initial.expand(4, 8),
    )
    for index, layer in enumerate(network.stack.layers):
        h = h + state[owner]
        if index == 0:
            state = mlp(network.stack.virtual_node.updates[0], state.index_add(0, owner, h))
        messages = torch.relu(h[src] + layer.embed_edges.embed.table[bonds[:, 0]])
        h = mlp(layer.mlp, ((1 + layer.eps) * h).index_add(0, dst, messages))
        h = network.stack.activations[index].norm(h)
        h = h.relu() if index == 0 else h
    plain = network.head(torch.zeros(4, 8).index_add(0, owner, h) / owner.bincount()[:, None])

    fused, upstream = network(Inputs(batch, atoms, bonds)), torch.randn(4, 1)
    assert_close(fused, plain, atol=1e-4, rtol=1e-4)
    grads = [torch.autograd.grad(out, [*network.parameters()], upstream) for out in (fused, plain)]
    assert_close(*grads, atol=1e-3, rtol=1e-3)
