"""Layers against worked examples, DGL's own layers and dense formulas."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import gnnx_kernels as gk
from gnnx import nn, ops
from gnnx.dgl_compat import dgl
from gnnx.structure import Structure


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


class TwoGatedLayers(torch.nn.Module):
    """So that the edge states reach the output."""

    def __init__(self, in_dim, out_dim, **options):
        super().__init__()
        self.first = nn.GatedGCNLayer(in_dim, in_dim, **options)
        self.last = nn.GatedGCNLayer(in_dim, out_dim, first=False, last=True, **options)

    def forward(self, graph, x, bonds=None, **weight):
        x, states = self.first(graph, x, bonds, **weight)
        return self.last(graph, x, bonds, edge_states=states, **weight)[0]


GRAPHSNN = {
    "graphsnn-gin": nn.GraphSNNLayer,
    "graphsnn-raw": partial(nn.GraphSNNLayer, normalize=False, lam=2),
    "graphsnn-gcn": nn.GraphSNNGCNLayer,
    "graphsnn-sage": nn.GraphSNNSAGELayer,
    "graphsnn-gat": partial(nn.GraphSNNGATLayer, heads=2),
}
WEIGHTED = {
    "gcn": nn.GCNLayer,
    "gin": nn.GINLayer,
    "sage": nn.SAGELayer,
    "gat": partial(nn.GATLayer, heads=2),
    "gat-averaged": partial(nn.GATLayer, heads=3),
    "gatedgcn": TwoGatedLayers,
    **GRAPHSNN,
}
UNORDERED = {**WEIGHTED, "sage-max": partial(nn.SAGELayer, aggregator="max", unit_length=True)}
LAYERS = {**UNORDERED, "sage-lstm": partial(nn.SAGELayer, aggregator="lstm")}


def each(layers):
    return pytest.mark.parametrize("make", layers.values(), ids=layers)


def random_bonds(features, count):
    if features is None:
        return None
    if isinstance(features, int):
        return torch.randn(count, features, dtype=torch.float64)
    return torch.stack([torch.randint(size, (count,)) for size in features], dim=1)


def part(bonds, chosen):
    return None if bonds is None else bonds[chosen]


every_edge_form = pytest.mark.parametrize("features", [None, (5, 2), 3])


def test_worked_examples_on_a_path():
    path, x = both_ways(PATH), column(1, -2, 3)
    gcn = with_unit_weights(nn.GCNLayer(1, 1))
    assert_close(gcn(path, column(1, 2, 3)), column(1.31650, 2.29966, 2.31650))
    assert_close(with_unit_weights(nn.SAGELayer(1, 1))(path, column(1, 2, 3)), column(3, 4, 5))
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


def test_graphsnn_over_sage_is_its_operator_split_in_two():
    graph, x = both_ways(PAW, 5), column(1, 2, 3, 4, 5)
    degree = column(3, 2, 2, 1, 0)
    own = (degree + 1) * x / 10
    heard = column(491 / 40, 33 / 5, 27 / 5, 14 / 5, 0.5) - own
    out = with_unit_weights(nn.GraphSNNSAGELayer(1, 1))(graph, x)
    assert_close(out, own + heard / degree.clamp(min=1))
    with pytest.raises(ValueError, match="aggregator=mean"):
        nn.GraphSNNSAGELayer(1, 1, aggregator="max")


def test_graphsnn_over_gat_attends_to_its_convolution():
    graph, x = random_graph(8, 0), torch.randn(8, 3)
    layer, convolution = nn.GraphSNNGATLayer(3, 6, heads=2), nn.GraphSNNGCNLayer(3, 6)
    convolution.load_state_dict(layer.state_dict(), strict=False)
    y = convolution(graph, x).view(8, 2, 3)
    sent, own = torch.einsum("shf,nhf->snh", layer.attention.vectors, y)
    closed = torch.eye(8).index_put(graph.edges(), torch.tensor(1.0))
    scores = torch.nn.functional.elu(own[:, None] + sent) + closed.log()[..., None]
    assert_close(layer(graph, x), torch.einsum("vuh,uhf->vhf", scores.softmax(1), y).flatten(1))


@each(GRAPHSNN)
def test_graphsnn_ignores_repeats_and_loops_and_refuses_one_way_edges(make):
    layer, x = make(3, 4), torch.randn(4, 3)
    noisy = dgl.add_edges(both_ways(PAW), [0, 0, 2, 3], [1, 1, 2, 0])
    assert_close(layer(noisy, x), layer(both_ways(PAW), x))
    with pytest.raises(ValueError, match=r"1 -> 3 has no reverse.*to_bidirected"):
        layer(dgl.add_edges(both_ways(PAW), [1], [3]), x)
    with pytest.raises(ValueError, match="without repeated edges"):
        layer(noisy, x, edge_weight=torch.ones(12))


def test_classic_layers_equal_dgls():
    graph, x = random_graph(20, 0), torch.randn(20, 5)
    gcn, theirs = nn.GCNLayer(5, 7), dgl.nn.GraphConv(5, 7)
    theirs.weight.data = gcn.linear.weight.data.T
    theirs.bias.data = gcn.bias.data.normal_()
    assert_close(gcn(graph, x), theirs(dgl.add_self_loop(graph), x))
    gin, directed = nn.GINLayer(5, 7), dgl.rand_graph(20, 50)
    gin.eps.data.fill_(0.3)
    assert_close(gin(directed, x), dgl.nn.GINConv(gin.mlp, "sum", 0.3)(directed, x))


@pytest.mark.parametrize("aggregator", ["mean", "max", "lstm"])
@pytest.mark.parametrize("out_dim", [3, 7])
def test_sage_equals_dgls(aggregator, out_dim):
    graph, x = dgl.rand_graph(20, 40), torch.randn(20, 5)
    ours = nn.SAGELayer(5, out_dim, aggregator=aggregator).eval()
    theirs = dgl.nn.SAGEConv(5, out_dim, aggregator.replace("max", "pool"))
    ours.own.weight, ours.bias = theirs.fc_self.weight, theirs.fc_self.bias
    ours.neighbours.weight = theirs.fc_neigh.weight
    if ours.pool:
        ours.pool.load_state_dict(theirs.fc_pool.state_dict())
    if ours.lstm:
        ours.lstm.load_state_dict({k[:-3]: v for k, v in theirs.lstm.state_dict().items()})
    assert_close(ours(graph, x), theirs(graph, x))
    ours.unit_length = True
    assert_close(ours(graph, x), torch.nn.functional.normalize(theirs(graph, x)))


@pytest.mark.parametrize(("out_dim", "last", "size"), [(6, False, 2), (6, True, 6), (7, False, 7)])
def test_gat_equals_dgls(out_dim, last, size):
    graph, x = dgl.rand_graph(20, 40), torch.randn(20, 5)
    ours, theirs = nn.GATLayer(5, out_dim, heads=3, last=last), dgl.nn.GATConv(5, size, 3)
    ours.linear.weight = theirs.fc.weight
    ours.attention.vectors.data = torch.cat([theirs.attn_l, theirs.attn_r])
    heads = theirs(dgl.add_self_loop(graph), x)
    assert_close(ours(graph, x), heads.mean(1) if size == out_dim else heads.flatten(1))


def test_gat_with_edge_features_is_its_formula():
    graph, x, bonds = dgl.graph(([1, 2], [0, 0])), torch.randn(3, 2), torch.tensor([[1], [0]])
    layer = nn.GATLayer(2, 2, heads=1, edge_features=[2], weight=False)
    heard = x + torch.cat([layer.loop.data.normal_(), layer.embed_edges.embed.table.flip(0)])
    source, destination = layer.attention.vectors[:, 0]
    scores = torch.nn.functional.leaky_relu(heard @ source + x[0] @ destination, 0.2)
    assert_close(layer(graph, x, bonds)[0], scores.softmax(0) @ heard.relu())


def gated_pair():
    """A later GatedGCN layer, and its maps under DGL's names."""
    ours = nn.GatedGCNLayer(5, 5, first=False)
    maps = {name: torch.nn.Linear(5, 5) for name in "ABCDE"}
    ours.own, ours.send, ours.edges = maps["A"], maps["B"], maps["C"]
    ours.ends.weight.data = torch.cat([maps["D"].weight, maps["E"].weight])
    ours.ends.bias.data = torch.cat([maps["D"].bias, maps["E"].bias])
    return ours, maps


def test_gatedgcn_is_its_formula():
    graph, x, states = dgl.rand_graph(20, 40), torch.randn(20, 5), torch.randn(40, 5)
    ours, maps = gated_pair()
    scores = maps["C"](states) + dgl.ops.u_add_v(graph, maps["D"](x), maps["E"](x))
    heard = dgl.ops.u_mul_e_sum(graph, maps["B"](x), scores.sigmoid())
    expected = maps["A"](x) + heard / (dgl.ops.copy_e_sum(graph, scores.sigmoid()) + 1e-6)
    next_states = states + torch.nn.BatchNorm1d(5)(scores).relu()
    assert_close(ours(graph, x, edge_states=states), (expected, next_states))
    with pytest.raises(ValueError, match="first=False"):
        ours(graph, x)


@pytest.mark.skipif(not hasattr(dgl.nn, "GatedGCNConv"), reason="this DGL has no GatedGCNConv")
def test_gatedgcn_equals_dgls():
    graph, x, states = dgl.rand_graph(20, 40), torch.randn(20, 5), torch.randn(40, 5)
    (ours, maps), theirs = gated_pair(), dgl.nn.GatedGCNConv(5, 5, 5)
    for name, linear in maps.items():
        setattr(theirs, name, linear)
    out, next_states = ours(graph, x, edge_states=states)
    out = x + nn.Activation(5, norm="batch")(out)
    assert_close((out, next_states), theirs(graph, x, states))


@pytest.mark.parametrize("make", [nn.GCNLayer, nn.SAGELayer, partial(nn.GATLayer, heads=2)])
def test_a_layer_without_a_weight_takes_the_projection(make):
    graph, x, whole = dgl.rand_graph(9, 20), torch.randn(9, 5), make(5, 4)
    maps = [each for each in whole.children() if isinstance(each, nn.Linear)]
    bare = make(4 * len(maps), 4, weight=False)
    bare.load_state_dict(whole.state_dict(), strict=False)
    assert_close(bare(graph, torch.cat([each(x) for each in maps], dim=1)), whole(graph, x))
    with pytest.raises(ValueError, match="a weight"):
        make(5, 4, weight=False)


def test_randomness_is_for_training_only():
    graph, x = random_graph(12, 0), torch.randn(12, 4)
    for layer in nn.SAGELayer(4, 4, aggregator="lstm"), nn.GATLayer(4, 4, attention_dropout=0.5):
        assert not torch.allclose(layer(graph, x), layer(graph, x))
        assert torch.equal(layer.eval()(graph, x), layer(graph, x))


def test_the_lstm_shuffles_each_nodes_own_edges():
    graph, x = random_graph(12, 0), torch.randn(12, 4)
    layer = nn.SAGELayer(4, 4, aggregator="lstm", edge_features=4)
    layer.embed_edges.embed = torch.nn.Identity()
    src, dst = graph.edges()
    bonds = x[dst] - x[src]  # all messages to one node are the same, so order cannot matter
    assert_close(layer(graph, x, bonds), layer.eval()(graph, x, bonds))


@each(UNORDERED)
@every_edge_form
def test_renumbering_nodes_and_shuffling_edges_changes_nothing(make, features):
    graph, x = random_graph(15, 1), torch.randn(15, 6).double()
    layer = make(6, 4, edge_features=features).double()
    src, dst = graph.edges()
    bonds, new_id, order = random_bonds(features, len(src)), *map(torch.randperm, (15, len(src)))
    moved = dgl.graph((new_id[src[order]], new_id[dst[order]]), num_nodes=15)
    out = layer(moved, x[new_id.argsort()], part(bonds, order))
    assert_close(out[new_id], layer(graph, x, bonds))


@each(LAYERS)
@every_edge_form
def test_a_graph_gets_the_same_output_in_any_batch(make, features):
    graphs = [random_graph(9, 1), both_ways([], 1), both_ways(PAW, 6), both_ways([], 3)]
    layer = make(6, 4, edge_features=features).double().eval()
    xs = [torch.randn(graph.num_nodes(), 6).double() for graph in graphs]
    bonds = [random_bonds(features, graph.num_edges()) for graph in graphs]
    together = layer(dgl.batch(graphs), torch.cat(xs), features and torch.cat(bonds))
    assert_close(together, torch.cat([*map(layer, graphs, xs, bonds)]))


@each(LAYERS)
@every_edge_form
def test_training_reaches_every_weight_and_bears_graphs_without_edges(make, features):
    layer = make(6, 4, edge_features=features).double()
    for graph in both_ways(PAW, 6), both_ways([], 2), both_ways([], 1), both_ways([], 0):
        x = torch.randn(graph.num_nodes(), 6).double()
        out = layer(graph, x, random_bonds(features, graph.num_edges()))
        assert out.shape == (len(x), 4)
        out.sin().sum().backward()
        assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


@each(WEIGHTED)
@settings(max_examples=12)
@given(st.lists(st.sampled_from("01 "), min_size=10, max_size=10), st.sampled_from([None, 3]))
def test_an_edge_of_weight_0_is_absent_and_one_of_weight_1_is_plain(make, marks, features):
    torch.manual_seed(0)
    pairs = np.argwhere(np.triu(np.ones((5, 5)), 1))[np.array(marks) != " "]
    graph, x = both_ways(pairs.tolist(), 5), torch.randn(5, 6).double()
    weight = torch.tensor([float(mark) for mark in marks if mark != " "] * 2)
    layer = make(6, 4, edge_features=features).double().eval()
    bonds, kept = random_bonds(features, len(weight)), weight > 0
    smaller = dgl.graph(tuple(ends[kept] for ends in graph.edges()), num_nodes=5)
    assert_close(layer(graph, x, bonds, edge_weight=weight), layer(smaller, x, part(bonds, kept)))


@each(WEIGHTED)
def test_the_gradient_of_an_edge_weight_is_right_even_at_0(make):
    # The last two edges close no triangle, and one of them ends at an isolated node.
    graph = both_ways([*PAW, (3, 4), (4, 1), (5, 0)])
    layer, x = make(6, 4).double().eval(), torch.randn(6, 6).double()
    weight = torch.tensor([1, 0.6, 1, 1, 0.7, 0, 0] * 2, dtype=torch.float64)

    def output(weight):
        return layer(graph, x, edge_weight=weight)

    slopes = torch.autograd.functional.jacobian(output, weight).permute(2, 0, 1)
    for slope, step in zip(slopes, torch.eye(14).double() * 1e-7, strict=True):
        assert_close(slope, (output(weight + step) - output(weight)) / 1e-7, atol=1e-4, rtol=1e-4)
        assert 1e-4 < slope.abs().max() < 1e4


def test_edge_weights_are_refused_where_0_could_not_mean_absent():
    path, x, weight = both_ways(PATH), torch.ones(3, 2), torch.ones(4)
    for aggregator in ("max", "lstm"):
        with pytest.raises(ValueError, match="aggregator=mean"):
            nn.SAGELayer(2, 2, aggregator=aggregator)(path, x, edge_weight=weight)
    with pytest.raises(ValueError, match="norm=layer"):
        nn.GatedGCNLayer(2, 2)(path, x, edge_weight=weight)


@each(WEIGHTED)
def test_bad_edge_weights(make):
    layer, path, x = make(2, 2).eval(), both_ways(PATH), torch.ones(3, 2)
    with pytest.raises(ValueError, match=r"give \(4,\)"):
        layer(path, x, edge_weight=torch.ones(4, 1))
    for value in (-1, math.nan, math.inf):
        with pytest.raises(ValueError, match=f"weight {value}"):
            layer(path, x, edge_weight=torch.tensor([1, 1, value, 1]))


@pytest.mark.parametrize("weight", [None, torch.ones(2)])
def test_a_subgraph_can_have_its_parents_degrees(weight):
    layer, x = nn.GCNLayer(2, 3), torch.randn(4, 2)
    around_3 = Structure(np.array([0, 1]), np.array([1, 0]), np.array([2]))
    around_3.in_degree = np.array([3, 1])
    assert_close(layer(around_3, x[[0, 3]], edge_weight=weight)[1], layer(both_ways(PAW), x)[3])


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


@each(LAYERS)
def test_bad_input(make):
    path, x = both_ways(PATH), torch.ones(3, 2)
    with pytest.raises(TypeError, match="DGLGraph"):
        make(2, 2)(([0], [1]), x)
    with pytest.raises(ValueError, match=r"3 nodes.*give \(3, 2\)"):
        make(2, 2)(path, x[:2])
    with pytest.raises(ValueError, match="edge_features"):
        make(2, 2)(path, x, BONDS)
    with pytest.raises(ValueError, match="is 5: use a category from 0 to 4"):
        make(2, 2, edge_features=[5])(path, x, BONDS + 5)
    with pytest.raises(ValueError, match="for 3 edges: give 4"):
        make(2, 2, edge_features=[5])(path, x, BONDS[:3])
