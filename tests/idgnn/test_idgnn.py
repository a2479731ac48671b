"""ID-GNN-Full against its definition: a whole copy of the graph for each root."""

import itertools
from functools import partial

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from gnnx.dgl_compat import dgl
from gnnx.models import MODELS, Architecture, Inputs, Model, Network, Problem, build_network, idgnn
from gnnx.nn import ECCLayer, GatedGCNLayer, GraphSNNLayer
from gnnx.ops.copies import Requests
from gnnx.structure import simple_structure, structure_of

BACKBONES = ["gcn", "sage", "gat", "gin"]
quick = settings(max_examples=8)


def network_for(task, model="idgnn", edge_features=None, **options):
    torch.manual_seed(0)
    options = {"width": 4, "heads": 2, "norm": "none", "activation": "tanh"} | options
    problem = Problem(task, 3, node_features=2, edge_features=edge_features)
    return build_network(Architecture(model=model, **options), problem).double().eval()


def inputs_of(count, edges, **more):
    src, dst = np.array(edges, np.int64).reshape(-1, 2).T
    features = torch.from_numpy(np.random.default_rng(0).normal(size=(count, 2)))
    return Inputs(dgl.graph((src, dst), num_nodes=count), features, **more)


def both_ways(edges):
    return [*edges, *[(v, u) for u, v in edges]]


def inputs_from(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return inputs_of(len(graph), both_ways(list(graph.edges)))


@st.composite
def graphs(draw, directed=False):
    """Sparse enough to have far nodes. Directed ones have loops and repeats too."""
    count = draw(st.integers(1, 9))
    node = st.integers(0, count - 1)
    edges = draw(st.lists(st.tuples(node, node), min_size=count - 1, max_size=12))
    simple = sorted({(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]})
    return count, edges if directed else both_ways(simple)


def marks_of(network, inputs, root):
    edges = torch.stack(inputs.graph.edges(), 1).tolist()
    graph = nx.Graph(edges)
    graph.add_node(root)
    hops = network.settings.layers
    marks = torch.zeros(inputs.graph.num_nodes(), hops + 3, dtype=torch.float64)
    for node, hop in nx.single_source_shortest_path_length(graph, root, hops).items():
        marks[node, hop] = 1
    for clique in nx.enumerate_all_cliques(nx.ego_graph(graph, root)):
        if len(clique) in (3, 4):
            marks[clique, hops + len(clique) - 2] += 1
    marks[:, -2:] = marks[:, -2:].log1p()
    return marks


def whole_copy(network, inputs, root):
    """Every node's state when `root` is coloured, by hooks on the ordinary stack."""
    x = network.encoder(inputs)
    if network.marked:
        x = x + network.marks(marks_of(network, inputs, root))
    is_root = (torch.arange(len(x)) == root)[:, None]
    hooks = [
        layer.register_forward_pre_hook(
            lambda _, args, colour=colour: (args[0], args[1] + is_root * colour(args[1]))
        )
        for layer, colour in zip(network.stack.layers, network.colours, strict=True)
    ]
    states = network.stack(inputs, x)
    for hook in hooks:
        hook.remove()
    return states


def roots_by_definition(network, inputs):
    nodes = range(inputs.graph.num_nodes())
    return torch.stack([whole_copy(network, inputs, root)[root] for root in nodes])


def gradients(network, outputs):
    network.zero_grad()
    outputs.sin().sum().backward()
    return {name: each.grad for name, each in network.named_parameters() if each.grad is not None}


@pytest.mark.parametrize("backbone", BACKBONES)
@quick
@given(graph=graphs(directed=True), layers=st.integers(1, 5))
def test_roots_and_their_gradients_are_those_of_whole_copies(backbone, graph, layers):
    network, inputs = network_for("node", backbone=backbone, layers=layers), inputs_of(*graph)
    found, expected = network(inputs), roots_by_definition(network, inputs)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(gradients(network, found), gradients(network, expected))
    ids = np.array([graph[0] - 1, 0, 0])
    torch.testing.assert_close(network.predict_nodes(inputs, ids), expected[ids])


@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
@pytest.mark.parametrize("task", ["pair", "link"])
@quick
@given(
    graph=graphs(), layers=st.integers(1, 5), backbone=st.sampled_from(BACKBONES), data=st.data()
)
def test_pairs_are_read_from_whole_copies(model, task, graph, layers, backbone, data):
    count, edges = graph
    network = network_for(task, model, backbone=backbone, layers=layers)
    every = list(itertools.product(range(count), repeat=2))
    pairs = data.draw(st.lists(st.sampled_from(every), min_size=1, max_size=8)) + edges[:3]
    expected = []
    for root, target in pairs:
        seen = [edge for edge in edges if task == "pair" or set(edge) != {root, target}]
        expected.append(whole_copy(network, inputs_of(count, seen), root)[target])
    found = network.conditional_states(network(inputs_of(*graph)), np.array(pairs))
    torch.testing.assert_close(found, torch.stack(expected))


@pytest.mark.parametrize("layers", range(1, 8))
@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
def test_a_lone_pair_at_any_distance_is_read_from_a_whole_copy(model, layers):
    network = network_for("link", model, backbone="gcn", layers=layers)
    edges = both_ways([*nx.cycle_graph(19).edges, (0, 2), (4, 7), (7, 19), (19, 20)])
    states = network(inputs_of(21, edges))
    for target in range(1, 21, 2):
        seen = inputs_of(21, [edge for edge in edges if set(edge) != {0, target}])
        found = network.conditional_states(states, np.array([[0, target]]))
        torch.testing.assert_close(found[0], whole_copy(network, seen, 0)[target])


@pytest.mark.parametrize(
    "options",
    [
        {"skip": "add", "norm": "layer"},
        {"skip": "concat", "backbone": "gcn"},
        {"jumping": "concat", "pre_layers": 2},
        {"backbone": "sage", "aggregator": "max", "norm": "batch"},
        {"backbone": "sage", "aggregator": "lstm"},
    ],
)
def test_the_stack_keeps_its_options(options):
    network, inputs = network_for("node", **options), inputs_from(nx.lollipop_graph(4, 5))
    torch.testing.assert_close(network(inputs), network.head(roots_by_definition(network, inputs)))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_copies_keep_edge_features_and_weights(backbone):
    edges = both_ways(list(nx.lollipop_graph(4, 4).edges))
    torch.manual_seed(1)
    weight = torch.rand(len(edges), dtype=torch.float64)
    inputs = inputs_of(
        8, edges, edge_features=torch.randint(3, (len(edges), 1)), edge_weight=weight
    )
    network = network_for("node", backbone=backbone, edge_features=(3,))
    torch.testing.assert_close(network(inputs), roots_by_definition(network, inputs))


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("task, virtual_node", [("node", False), ("graph", False), ("graph", True)])
def test_without_colour_it_is_the_plain_network(backbone, task, virtual_node):
    network = network_for(task, backbone=backbone, virtual_node=virtual_node)
    plain = Network(network.settings, network.problem).double().eval()
    plain.load_state_dict({k: v for k, v in network.state_dict().items() if "colours" not in k})
    parts = [inputs_from(each).graph for each in (nx.lollipop_graph(4, 5), nx.star_graph(3))]
    inputs = Inputs(dgl.batch(parts), inputs_of(13, []).node_features)
    assert not torch.allclose(network(inputs), plain(inputs))
    for colour in network.colours:
        nn.init.zeros_(colour.weight)
    torch.testing.assert_close(network(inputs), plain(inputs))


class NeighbourSum(nn.Module):
    """A user's layer, written for DGL."""

    def __init__(self, in_dim, out_dim):
        super().__init__()

    def forward(self, graph, x):
        return dgl.ops.copy_u_sum(graph, x)


def own_network(monkeypatch, layer, **options):
    monkeypatch.setitem(MODELS, "mine", Model({"mine": layer}, network=idgnn.IDGNN))
    return network_for("node", "mine", **options)


@pytest.mark.parametrize(
    "layer",
    [
        dgl.nn.GraphConv,
        partial(dgl.nn.GraphConv, norm="left"),
        partial(dgl.nn.TAGConv, k=2),
        GraphSNNLayer,
    ],
)
def test_a_backbone_that_reads_out_degrees_or_further_is_refused(monkeypatch, layer):
    with pytest.raises(ValueError, match="out-degrees or nodes beyond its neighbours"):
        own_network(monkeypatch, layer)


@pytest.mark.parametrize(
    "layer",
    [
        partial(dgl.nn.GraphConv, norm="right"),
        partial(dgl.nn.SAGEConv, aggregator_type="gcn"),
        partial(dgl.nn.GATConv, num_heads=2),
        ECCLayer,
        GatedGCNLayer,
    ],
)
def test_any_other_backbone_gives_what_whole_copies_do(monkeypatch, layer):
    network, inputs = own_network(monkeypatch, layer), inputs_from(nx.lollipop_graph(4, 5))
    torch.testing.assert_close(network(inputs), roots_by_definition(network, inputs))


@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
@quick
@given(graph=graphs(), layers=st.integers(1, 5))
def test_the_shorter_search_on_undirected_graphs_cuts_the_same_copies(model, graph, layers):
    network, inputs = network_for("node", model, layers=layers).train(), inputs_of(*graph)
    edges = structure_of(inputs.graph).edges
    known = simple_structure(edges.src, edges.dst, np.array([graph[0]]))
    assert torch.equal(network(Inputs(known, inputs.node_features)), network(inputs))


def test_the_root_sends_twice_as_much_in_the_worked_example(monkeypatch):
    monkeypatch.setitem(MODELS, "sums", Model({"sum": NeighbourSum}, network=idgnn.IDGNN))
    options = Architecture(model="sums", width=1, norm="none", node_vectors=False)
    network = build_network(options, Problem("pair"))
    for parameter in network.parameters():
        nn.init.ones_(parameter)
    triangle, ring = (network(Inputs(inputs_from(nx.cycle_graph(n)).graph)) for n in (3, 6))
    assert network.root_states(triangle).flatten().tolist() == [14] * 3
    assert network.root_states(ring).flatten().tolist() == [12] * 6
    from_zero = network.conditional_states(ring, np.array([(0, u) for u in range(6)]))
    assert from_zero.flatten().tolist() == [12, 17, 10, 10, 10, 17]


@pytest.mark.parametrize("backbone", BACKBONES)
def test_three_layers_see_a_triangle_with_every_backbone(backbone):
    network = network_for("node", backbone=backbone)
    ones = torch.ones(9, 2, dtype=torch.float64)
    graph = inputs_from(nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(6))).graph
    outputs = network(Inputs(graph, ones))
    assert (outputs[0] - outputs[3]).abs().max() > 1e-6


@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
def test_a_link_scores_the_same_whether_or_not_it_is_in_the_graph(model):
    network = network_for("link", model, backbone="gcn")
    edges = list(nx.lollipop_graph(4, 6).edges)
    scores = network.score_pairs(network(inputs_of(10, both_ways(edges))), np.array(edges))
    for index, (u, v) in enumerate(edges):
        rest = inputs_of(10, both_ways(edges[:index] + edges[index + 1 :]))
        alone = network.score_pairs(network(rest), np.array([[v, u]]))
        torch.testing.assert_close(scores[index], alone[0])


def test_plus_reads_the_root_and_the_mean_of_its_copy():
    network = network_for("node", "idgnn-plus", layers=3)
    inputs = inputs_from(nx.lollipop_graph(5, 2))  # every node is within three hops of every other
    copies = [whole_copy(network, inputs, root) for root in range(7)]
    both = torch.stack([torch.cat([each[i], each.mean(0)]) for i, each in enumerate(copies)])
    torch.testing.assert_close(network(inputs), network.head(network.readout(both)))


@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
def test_outputs_depend_on_neither_numbering_nor_batch(model):
    network = network_for("graph", model, layers=2)
    edges = np.array(both_ways(list(nx.lollipop_graph(4, 6).edges)))
    alone, order = inputs_of(10, edges), np.random.default_rng(0).permutation(10)
    parts = [inputs_of(1, []).graph, inputs_of(10, np.argsort(order)[edges[::-1]]).graph]
    batch = Inputs(dgl.batch(parts), alone.node_features[[0, *order]])
    torch.testing.assert_close(network(batch)[1], network(alone)[0])


@pytest.mark.parametrize("model", ["idgnn", "idgnn-plus"])
@pytest.mark.parametrize("task", ["node", "link"])
def test_blocks_change_neither_outputs_nor_gradients(monkeypatch, model, task):
    network = network_for(task, model).train()
    blocks = []
    network.colours[0].register_forward_hook(lambda *_: blocks.append(1))

    def run():
        blocks.clear()
        outputs = network(inputs_from(nx.lollipop_graph(5, 5)))
        if task == "link":
            outputs = network.score_pairs(outputs, np.array([[0, 1], [9, 2], [0, 6], [4, 5]]))
        return len(blocks), outputs, gradients(network, outputs)

    whole = run()
    monkeypatch.setattr(idgnn, "BLOCK_VALUES", 1)
    parts = run()
    assert whole[0] == 1 and parts[0] > 2
    torch.testing.assert_close(parts[1:], whole[1:])


def test_copies_that_hide_an_edge_lie_among_the_others():
    structure = structure_of(inputs_from(nx.path_graph(4)).graph)
    pairs = np.array([[2, 3], [0, 1], [2, 1], [0, 2], [2, 0], [0, 3]])
    requests, places = Requests.of_pairs(structure, pairs, hide=True)
    assert requests.roots.tolist() == [0, 0, 2, 2, 2]
    assert requests.hides.tolist() == [False, True, False, True, True]
    assert requests.targets[places].tolist() == pairs[:, 1].tolist()


def test_copies_past_the_limit_are_refused():
    hub = inputs_of(60_001, both_ways([(0, leaf) for leaf in range(1, 60_001)]))
    with pytest.raises(MemoryError, match=r"3\.6e\+09 edges.*idgnn-fast"):
        network_for("node", layers=2)(hub)


def test_ids_outside_the_graph_are_refused():
    inputs = inputs_from(nx.path_graph(3))
    with pytest.raises(ValueError, match="node id 3"):
        network_for("node").predict_nodes(inputs, np.array([3]))
    network = network_for("link")
    with pytest.raises(ValueError, match="node id -1"):
        network.score_pairs(network(inputs), np.array([[0, -1]]))
