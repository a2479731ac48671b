"""Whole networks."""

import pytest
import torch
from torch.testing import assert_close

from gnnx.data.ogb_package import molecule_categories
from gnnx.dgl_compat import dgl
from gnnx.models import MODELS, Architecture, Inputs, Network, Problem, Stack, build_network
from gnnx.recipes import read_recipe
from gnnx.settings import parse
from gnnx.train import Config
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
        ("arxiv-gcn-ogb", {"model": "sage"}, Problem("node", 40, 128), 218_664),
        ("ddi-gcn-ogb", {"model": "sage"}, Problem("link", num_nodes=4267), 1_421_057),
        (
            "ddi-gcn-ogb",
            {"model": "sage", "layers": 3},
            Problem("link", node_features=128),
            460_289,
        ),
        ("ddi-gcn-ogb", {}, Problem("link", num_nodes=4267), 1_289_985),
        ("ddi-gcn-ogb", {"layers": 3}, Problem("link", node_features=128), 296_449),
    ],
)
def test_parameter_counts_are_ogbs(recipe, changes, problem, count):
    network = Network(parse(read_recipe(recipe) | changes, Config), problem)
    assert sum(parameter.numel() for parameter in network.parameters()) == count


STACKED = [name for name, entry in MODELS.items() if entry.backbones]
LAYOUTS = [
    {"virtual_node": True, "skip": "add", "dropout": 0.5},
    {"virtual_node": True, "skip": "concat", "norm": "layer", "activation": "prelu"},
    {"jumping": "concat", "pre_layers": 2, "post_layers": 3, "pooling": "sum"},
    {"jumping": "max", "skip": "concat", "norm": "none", "activation": "sine"},
]


@pytest.mark.parametrize("model", STACKED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_graphs_output_does_not_depend_on_its_batch(model, layout):
    torch.manual_seed(0)
    settings = Architecture(model=model, width=8, **layout)
    network = build_network(settings, Problem("graph", 2, node_features=3, edge_features=2)).eval()
    graphs = [random_graph(size, size) for size in (1, 9, 2, 20)]
    for graph in graphs:
        graph.ndata["x"] = torch.randn(graph.num_nodes(), 3)
        graph.edata["x"] = torch.randn(graph.num_edges(), 2)

    def run(graph):
        return network(Inputs(graph, graph.ndata["x"], graph.edata["x"]))

    assert_close(run(dgl.batch(graphs)), torch.cat([run(graph) for graph in graphs]))


@pytest.mark.parametrize("model", [name for name in STACKED if name != "pgnn"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_relabelling_the_nodes_moves_their_outputs(model, layout):
    torch.manual_seed(0)
    settings = Architecture(model=model, width=8, **layout | {"virtual_node": False})
    network = build_network(settings, Problem("node", 3, node_features=4)).eval()
    graph, x, new_id = random_graph(12, 1), torch.randn(12, 4), torch.randperm(12)
    relabelled = dgl.graph(tuple(new_id[ends] for ends in graph.edges()), num_nodes=12)
    moved = network(Inputs(relabelled, x[new_id.argsort()]))
    assert_close(moved[new_id], network(Inputs(graph, x)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("skip", ["none", "add", "concat"])
@pytest.mark.parametrize("jumping", ["none", "concat", "sum", "max"])
def test_skips_and_jumping_knowledge_are_as_defined(skip, jumping):
    torch.manual_seed(0)
    settings = Architecture(model="gcn", norm="layer", skip=skip, jumping=jumping)
    stack, graph, x = Stack(settings, [4, 4, 4]), random_graph(9, 0), torch.randn(9, 4)

    def layer(index, heard, own):
        out = torch.layer_norm(stack.layers[index](graph, heard), (4,)).relu()
        return own + out if skip == "add" else out

    first = layer(0, x, x)
    second = layer(1, torch.hstack([x, first]) if skip == "concat" else first, first)
    expected = {
        "none": second,
        "concat": torch.hstack([x, first, second]),
        "sum": x + first + second,
        "max": torch.stack([x, first, second]).amax(0),
    }
    assert_close(stack(Inputs(graph), x), expected[jumping])
    assert stack.out_dim == expected[jumping].shape[1]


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


@pytest.mark.parametrize("model", ["gin", "pgnn", "idgnn", "diffpool"])
def test_a_regression_with_sum_pooling_starts_at_the_labels_mean(model):
    torch.manual_seed(0)
    network = build_network(Architecture(model=model, pooling="sum"), Problem("graph", 1, 3))
    network.start_regression()
    batch = dgl.batch([random_graph(size, size) for size in (5, 30)])
    outputs = network(Inputs(batch, torch.randn(35, 3)))
    assert outputs[0] == outputs[1] and outputs.abs().max() < 0.2
