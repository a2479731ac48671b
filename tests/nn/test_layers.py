"""Layers against worked examples, DGL's own layers and dense formulas."""

import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import gnnx_kernels as gk
from gnnx import nn, ops
from gnnx.dgl_compat import dgl


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def both_ways(edges, num_nodes=None):
    src, dst = [u for u, _ in edges], [v for _, v in edges]
    return dgl.graph((src + dst, dst + src), num_nodes=num_nodes, idtype=torch.int64)


def random_graph(num_nodes, seed):
    upper = np.triu(np.random.default_rng(seed).random((num_nodes, num_nodes)) < 0.4, 1)
    return both_ways(np.argwhere(upper).tolist(), num_nodes)


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


def with_unit_weights(layer):
    for name, parameter in layer.named_parameters():
        if name.endswith(("weight", "table", "bias")):
            torch.nn.init.constant_(parameter, 0 if name.endswith("bias") else 1)
    if hasattr(layer, "mlp"):
        layer.mlp = torch.nn.Identity()
    return layer


PATH = [(0, 1), (1, 2)]
PAW = [(0, 1), (1, 2), (2, 0), (0, 3)]
BONDS = torch.zeros(4, 1, dtype=torch.int64)
EDGE_LAYERS = [nn.GCNLayer, nn.GINLayer, nn.GraphSNNLayer, nn.GraphSNNGCNLayer]


def test_worked_examples_on_a_path():
    path, x = both_ways(PATH), column(1, -2, 3)
    gcn = with_unit_weights(nn.GCNLayer(1, 1))
    assert_close(gcn(path, column(1, 2, 3)), column(1.31650, 2.29966, 2.31650))
    gin = with_unit_weights(nn.GINLayer(1, 1, edge_features=[1]))
    assert_close(gin(path, x, BONDS), column(1, 4, 3))
    molecule_gcn = with_unit_weights(nn.GCNLayer(1, 1, edge_features=[1]))
    assert_close(molecule_gcn(path, x, BONDS), column(0.5, math.sqrt(6), 1.5))


def test_graphsnn_worked_example_and_isolated_node():
    out = with_unit_weights(nn.GraphSNNLayer(1, 1))(both_ways(PAW, 5), column(1, 2, 3, 4, 5))
    assert_close(out, column(491 / 40, 33 / 5, 27 / 5, 14 / 5, 0.5))


def test_graphsnn_over_gcn_is_its_operator_normalised():
    graph, x = both_ways(PAW), column(1, 2, 3, 4)
    scale = (2 * column(3, 2, 2, 1) + 3) ** -0.5
    expected = scale * with_unit_weights(nn.GraphSNNLayer(1, 1))(graph, scale * x)
    assert_close(with_unit_weights(nn.GraphSNNGCNLayer(1, 1))(graph, x), expected)


@pytest.mark.parametrize("make", [nn.GraphSNNLayer, nn.GraphSNNGCNLayer])
def test_graphsnn_ignores_repeats_and_loops_and_refuses_one_way_edges(make):
    layer, x = make(3, 4), torch.randn(4, 3)
    noisy = dgl.add_edges(both_ways(PAW), [0, 0, 2, 3], [1, 1, 2, 0])
    assert_close(layer(noisy, x), layer(both_ways(PAW), x))
    with pytest.raises(ValueError, match=r"1 -> 3 has no reverse.*to_bidirected"):
        layer(dgl.add_edges(both_ways(PAW), [1], [3]), x)


def test_classic_layers_equal_dgls():
    graph, x = random_graph(20, 0), torch.randn(20, 5)
    gcn, theirs = nn.GCNLayer(5, 7), dgl.nn.GraphConv(5, 7)
    theirs.weight.data = gcn.linear.weight.data.T
    theirs.bias.data = gcn.bias.data.normal_()
    assert_close(gcn(graph, x), theirs(dgl.add_self_loop(graph), x))
    gin, directed = nn.GINLayer(5, 7), dgl.rand_graph(20, 50)
    gin.eps.data.fill_(0.3)
    assert_close(gin(directed, x), dgl.nn.GINConv(gin.mlp, "sum", 0.3)(directed, x))


@pytest.mark.parametrize("make", EDGE_LAYERS)
def test_renumbering_nodes_and_shuffling_edges_changes_nothing(make):
    graph, x, layer = random_graph(15, 1), torch.randn(15, 6), make(6, 4, edge_features=(5, 2))
    src, dst = graph.edges()
    bonds = torch.stack([torch.randint(5, src.shape), torch.randint(2, src.shape)], dim=1)
    new_id, order = torch.randperm(15), torch.randperm(len(src))
    moved = dgl.graph((new_id[src[order]], new_id[dst[order]]), num_nodes=15)
    out = layer(moved, x[new_id.argsort()], bonds[order])
    assert_close(out[new_id], layer(graph, x, bonds), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("features", [(5, 6, 2), (50, 60), 3])
def test_every_form_of_edge_term_is_the_plain_embedding(features):
    embedding = nn.EdgeEmbedding(features, 4)
    if isinstance(features, int):
        values = torch.randn(9, features)
        expected = values @ embedding.embed.weight.T + embedding.embed.bias
    else:
        values = torch.stack([torch.randint(size, (9,)) for size in features], dim=1)
        tables = embedding.embed.table.split(features)
        expected = sum(table[ids] for table, ids in zip(tables, values.T, strict=True))
    table, rows = embedding(values)
    assert_close(table if rows is None else table[rows], expected)


def test_pgnn_worked_example():
    graph = both_ways([(0, 1), (1, 2), (2, 3), (3, 4)], 6)
    anchors = ops.AnchorTable(*gk.anchor_distances(graph, [[0], [0, 4], [2, 5]]))
    layer = with_unit_weights(nn.PGNNLayer(1, 1))
    structure, position = layer(graph, column(1, 2, 3, 4, 5, 6), anchors)
    assert_close(position[3], torch.tensor([17 / 4, 13 / 2, 11 / 2]))
    assert_close(structure[3], torch.tensor([65 / 12]))
    assert_close(position[5], torch.tensor([6.0, 6.0, 12.0]))


def test_pgnn_gives_each_graph_of_a_batch_what_it_gets_alone():
    graphs = [both_ways([(v, v + 1) for v in range(n - 1)], n) for n in (1, 2, 3, 400)]
    features = [torch.randn(graph.num_nodes(), 3) for graph in graphs]
    layer = nn.PGNNLayer(3, 8).eval()
    torch.nn.init.ones_(layer.readout.bias)
    outputs = layer(dgl.batch(graphs), torch.cat(features))
    structures, positions = (output.split([1, 2, 3, 400]) for output in outputs)
    for graph, x, structure, position in zip(graphs, features, structures, positions, strict=True):
        alone, own_position = layer(graph, x)
        assert structure.isfinite().all()
        assert_close(structure, alone)
        assert_close(position[:, : own_position.shape[1]], own_position)
        assert not position[:, own_position.shape[1] :].any()


def test_anchors_are_drawn_anew_and_follow_torchs_seed():
    graph = random_graph(30, 0)
    first, second = nn.draw_anchors(graph), nn.draw_anchors(graph)
    assert not np.array_equal(first.nearest, second.nearest)
    torch.manual_seed(0)
    assert np.array_equal(nn.draw_anchors(graph).nearest, first.nearest)


def test_pooling_and_the_virtual_node():
    batch, x = dgl.batch([both_ways(PATH), both_ways([], 0), both_ways([], 1)]), torch.randn(4, 2)
    sums = torch.stack([x[:3].sum(0), torch.zeros(2), x[3]])
    assert_close(nn.pool(batch, x, "sum"), sums)
    assert_close(nn.pool(batch, x), sums / column(3, 1, 1))
    virtual, before = nn.VirtualNode(2, num_layers=2), torch.randn(3, 2)
    out, after = virtual(batch, x, before, 0)
    assert_close(out, x + before[[0, 0, 0, 2]])
    assert_close(after, virtual.updates[0](sums + before * column(4, 1, 2)))


def test_a_layer_sees_a_graph_change():
    graph, layer = both_ways(PATH), with_unit_weights(nn.GINLayer(1, 1))
    assert_close(layer(graph, column(1, 2, 3)), column(3, 6, 5))
    graph.add_edges([0], [2])
    assert_close(layer(graph, column(1, 2, 3)), column(3, 6, 6))
    assert not graph.ndata and not graph.edata


@pytest.mark.parametrize("make", EDGE_LAYERS)
def test_bad_input(make):
    path, x = both_ways(PATH), torch.ones(3, 2)
    with pytest.raises(TypeError, match="DGLGraph"):
        make(2, 2)(([0], [1]), x)
    with pytest.raises(ValueError, match=r"give \(3, width\)"):
        make(2, 2)(path, x[:2])
    with pytest.raises(ValueError, match="edge_features"):
        make(2, 2)(path, x, BONDS)
    with pytest.raises(ValueError, match="is 5: use a category from 0 to 4"):
        make(2, 2, edge_features=[5])(path, x, BONDS + 5)
    with pytest.raises(ValueError, match="for 3 edges: give 4"):
        make(2, 2, edge_features=[5])(path, x, BONDS[:3])
