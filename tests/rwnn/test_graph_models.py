"""RWNN and its neural baselines as whole networks."""

import numpy as np
import pytest
import torch

from gnnx.dgl_compat import dgl
from gnnx.models import Architecture, Inputs, Problem, build_network
from gnnx.models.dgcnn import sort_pool
from gnnx.nn.ecc import ECCLayer

MODELS = ["rwnn", "dgcnn", "diffpool", "ecc"]


def molecule(nodes, density, seed):
    """A random graph with few kinds of node and edge, so that many nodes look alike."""
    rng = np.random.default_rng(seed)
    src, dst = np.nonzero(np.triu(rng.random((nodes, nodes)) < density, 1))
    graph = dgl.graph((np.r_[src, dst], np.r_[dst, src]), num_nodes=nodes)
    graph.ndata["x"] = torch.from_numpy(rng.integers(0, 2, (nodes, 1)))
    graph.edata["e"] = torch.from_numpy(np.tile(rng.integers(0, 3, (len(src), 1)), (2, 1)))
    return graph


GRAPHS = [molecule(*case, seed) for seed, case in enumerate([(1, 0), (5, 0), (9, 0.3), (60, 0.04)])]


def inputs_of(graphs, **more):
    batch = dgl.batch(graphs)
    return Inputs(batch, batch.ndata["x"], batch.edata["e"], **more)


def network_of(model, **settings):
    torch.manual_seed(0)
    settings = Architecture(model=model, layers=2, width=8, pooled_nodes=11, **settings)
    return build_network(settings, Problem("graph", 3, node_features=(2,), edge_features=(3,)))


@pytest.mark.parametrize("model", MODELS)
def test_output_depends_on_neither_node_order_nor_batch(model):
    network = network_of(model)
    network(inputs_of(GRAPHS))  # moves the norms off their initial statistics
    together = network.eval()(inputs_of(GRAPHS))
    assert len(together.unique(dim=0)) == len(GRAPHS)
    for graph, expected in zip(GRAPHS, together, strict=True):
        for _ in range(3):
            order = {"nodes_perm": torch.randperm(graph.num_nodes())}
            shuffled = dgl.reorder_graph(graph, "custom", "src", False, permute_config=order)
            torch.testing.assert_close(network(inputs_of([shuffled]))[0], expected)


@pytest.mark.parametrize("model", MODELS)
def test_every_weight_gets_a_finite_gradient(model):
    network = network_of(model)
    outputs = network(inputs_of([*GRAPHS, molecule(0, 0, 0)]))
    (outputs.square().sum() + (network.penalty() or 0)).backward()
    for name, parameter in network.named_parameters():
        assert parameter.grad.isfinite().all(), name


@pytest.mark.parametrize("model", MODELS)
def test_an_edge_of_weight_zero_is_no_edge(model):
    network, graph = network_of(model).eval(), GRAPHS[2]
    weight = (torch.arange(graph.num_edges()) % 3 > 0).float()
    fewer = dgl.remove_edges(graph, torch.nonzero(weight == 0)[:, 0])
    weighted = network(inputs_of([graph], edge_weight=weight))
    torch.testing.assert_close(weighted, network(inputs_of([fewer])))
    assert not torch.allclose(weighted, network(inputs_of([graph])))


@pytest.mark.parametrize("model", ["rwnn", "dgcnn", "diffpool"])
def test_other_tasks_are_refused(model):
    with pytest.raises(ValueError, match="graph"):
        build_network(Architecture(model=model), Problem("node", 2, node_features=3))


def test_rwnn_on_labels_equals_rwnn_on_each_nodes_embedding():
    network, results = network_of("rwnn", walk_steps=3), []
    assert network.by_label
    for network.by_label in (True, False):
        outputs = network.double()(inputs_of(GRAPHS))
        results.append((outputs, *torch.autograd.grad(outputs[2, 0], list(network.parameters()))))
    torch.testing.assert_close(*results)


def dense(graph):
    return torch.from_numpy(graph.adj_external(scipy_fmt="csr").toarray()).float()


def test_diffpool_equals_the_dense_equations():
    network = network_of("diffpool", norm="none", pooling="sum")
    outputs = network(inputs_of(GRAPHS))
    rows, links, first_entropies, second_entropies = [], [], [], []
    for graph in GRAPHS:
        a, x, pooled = dense(graph), network.encoder(inputs_of([graph])), []
        for level, entropies in enumerate([first_entropies, second_entropies, None]):
            mean = (a / a.sum(dim=1, keepdim=True).clamp(min=1)).matmul
            z = network.embed[level](mean, x)
            pooled.append(z.sum(dim=0))
            if entropies is not None:
                s = network.assign[level](mean, x).softmax(dim=1)
                links.append(torch.linalg.norm(a / a.max().clamp(min=1) - s @ s.T) / len(a))
                entropies.append(torch.special.entr(s).sum(dim=1))
                a, x = s.T @ a @ s, s.T @ z
        rows.append(network.head(torch.cat(pooled)[None]))
    torch.testing.assert_close(outputs, torch.cat(rows))
    entropy = torch.cat(first_entropies).mean() + torch.cat(second_entropies).mean()
    torch.testing.assert_close(network.penalty(), sum(links) / len(GRAPHS) + entropy)


def test_dgcnn_equals_the_dense_equations():
    network = network_of("dgcnn").eval()
    for graph in GRAPHS:
        closed = dense(graph).double() + torch.eye(graph.num_nodes())
        z, states = network.encoder(inputs_of([graph])).double(), []
        for layer in network.layers:
            z = torch.tanh(closed / closed.sum(dim=1, keepdim=True) @ layer(z))
            states.append(z)
        rows = sorted(torch.cat(states, dim=1).tolist(), key=lambda row: -row[-1])
        kept = torch.tensor([*rows, *[[0] * len(rows[0])] * 11][:11])
        expected = network.head(network.along_nodes(network.per_node(kept).T[None]))
        torch.testing.assert_close(network(inputs_of([graph])), expected)


def test_sort_pool_cuts_and_pads_each_graph_by_itself():
    batch = dgl.batch([dgl.graph(([], []), num_nodes=nodes) for nodes in (3, 1)])
    kept = sort_pool(batch, torch.tensor([[1.0], [3.0], [2.0], [-4.0]]), 2)
    assert kept.tolist() == [[[3], [2]], [[-4], [0]]]


@pytest.mark.parametrize("spec", [None, (3,), 2])
def test_ecc_equals_a_matrix_for_each_edge(spec):
    torch.manual_seed(0)
    graph, x, layer = GRAPHS[2], torch.randn(9, 4), ECCLayer(4, 5, edge_features=spec)
    features = {None: None, (3,): graph.edata["e"], 2: torch.randn(graph.num_edges(), 2)}[spec]
    root, shared, *by_unit = layer.filters.weight.split(4, dim=1)
    totals, counts = list(x @ root.T), [1] * 9
    for edge, (u, v) in enumerate(zip(*graph.edges(), strict=True)):
        units = layer.embed_edges.embed(features[edge : edge + 1])[0].relu() if spec else []
        matrix = shared + sum(unit * part for unit, part in zip(units, by_unit, strict=True))
        totals[v] = totals[v] + matrix @ x[u]
        counts[v] += 1
    expected = torch.stack(totals) / torch.tensor(counts)[:, None] + layer.filters.bias
    torch.testing.assert_close(layer(graph, x, features), expected)
