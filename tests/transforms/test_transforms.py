import pickle
import subprocess
import sys
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.transforms import Compose

import gnnx_kernels as gk
from gnnx import transforms
from gnnx.dgl_compat import dgl
from gnnx.transforms import pyg


class DGL:
    transforms, compose = transforms, dgl.transforms.Compose
    batch, unbatch = staticmethod(dgl.batch), staticmethod(dgl.unbatch)

    @staticmethod
    def graph(size, src, dst):
        return dgl.graph((torch.tensor(src).long(), torch.tensor(dst).long()), num_nodes=size)

    @staticmethod
    def features(graph):
        return {**graph.ndata, **graph.edata}


class PyG:
    transforms, compose = pyg, Compose
    batch, unbatch = Batch.from_data_list, staticmethod(lambda batch: batch.to_data_list())

    @staticmethod
    def graph(size, src, dst):
        return Data(edge_index=torch.tensor([src, dst], dtype=torch.long), num_nodes=size)

    @staticmethod
    def features(graph):
        own = ("edge_index", "num_nodes", "batch", "ptr")
        return {name: value for name, value in graph.items() if name not in own}


@pytest.fixture(params=[DGL, PyG], ids=["dgl", "pyg"])
def library(request):
    return request.param


def both_ways(graph):
    src, dst = ([edge[end] for edge in graph.edges] for end in (0, 1))
    return len(graph), src + dst, dst + src


# A triangle with the edge 0-1 three times and a loop on 2, then an isolated node.
TRIANGLE = (4, [0, 0, 0, 1, 2, 2], [1, 1, 1, 2, 0, 2])
GRAPHS = [
    TRIANGLE,
    (3, [], []),
    both_ways(nx.petersen_graph()),
    (1, [], []),
    both_ways(nx.gnm_random_graph(600, 700, seed=0)),
    both_ways(nx.gnm_random_graph(1100, 1000, seed=1)),
    both_ways(nx.path_graph(2)),
]


def assert_same(library, graphs, expected):
    assert len(graphs) == len(expected)
    for graph, other in zip(graphs, expected, strict=True):
        assert library.features(other)
        torch.testing.assert_close(library.features(graph), library.features(other))


@pytest.mark.parametrize("name", transforms.__all__)
def test_each_graph_of_a_batch_gets_what_it_gets_alone(library, name):
    transform = getattr(library.transforms, name)()
    graphs = [library.graph(*graph) for graph in GRAPHS]
    batch = library.batch(graphs)
    alone, together = [transform(graph) for graph in graphs], transform(batch)
    assert_same(library, library.unbatch(together), alone)
    assert_same(library, [library.batch(alone)], [together])
    assert not any(map(library.features, [batch, *graphs, *library.unbatch(batch)]))


@pytest.mark.parametrize("name", transforms.__all__)
def test_a_graph_without_nodes(library, name):
    graph = getattr(library.transforms, name)()(library.graph(0, [], []))
    assert {len(value) for value in library.features(graph).values()} == {0}


def test_values_on_a_triangle_with_repeats_and_a_loop(library):
    t = library.transforms
    steps = [
        t.ClosedWalks(4),
        t.ReturnProbabilities(4),
        t.CycleCounts(4),
        t.StructuralCoefficients(),
    ]
    steps += [t.ClosedWalks(4, log=True, name="log"), t.ClosedWalks(3, directed=True, name="arcs")]
    found = library.features(library.compose(steps)(library.graph(*TRIANGLE)))
    assert found["walks"].tolist() == [[0, 2, 2, 6]] * 3 + [[0] * 4]
    assert found["arcs"].tolist() == [[0, 0, 1]] * 3 + [[0] * 3]
    assert found["returns"].tolist() == [[0, 1 / 2, 1 / 4, 3 / 8]] * 3 + [[0] * 4]
    assert found["cycles"].tolist() == [[1, 0]] * 3 + [[0, 0]]
    assert found["edge_coefficients"].tolist() == [0.5] * 5 + [0]
    torch.testing.assert_close(found["log"][0], torch.tensor([1.0, 3, 3, 7]).log())


def test_counts_past_float32_still_have_a_logarithm(library):
    graph = library.graph(*both_ways(nx.complete_graph(200)))
    walks = library.features(library.transforms.ClosedWalks(20, log=True)(graph))["walks"]
    assert walks[0, -1].item() == pytest.approx(20 * np.log(199) - np.log(200))


def test_each_edge_keeps_its_coefficient_when_edges_are_shuffled(library):
    size, src, dst = both_ways(nx.gnm_random_graph(12, 35, seed=0))
    order = np.random.default_rng(0).permutation(len(src))
    transform = library.transforms.StructuralCoefficients()
    plain, shuffled = (
        library.features(transform(library.graph(size, *ends)))["edge_coefficients"]
        for ends in ((src, dst), np.array([src, dst])[:, order].tolist())
    )
    assert len(plain.unique()) > 5
    torch.testing.assert_close(shuffled, plain[order])


@pytest.mark.parametrize(("num_sets", "drawn"), [(None, 25), (64, 25), (10, 10)])
def test_offsets_lead_to_the_nearest_anchor_of_each_set(library, num_sets, drawn):
    graph = nx.gnm_random_graph(40, 35, seed=0)
    transform = library.transforms.AnchorDistances(num_sets, seed=3)
    found = library.features(transform(library.graph(*both_ways(graph))))
    distance, offset = found["anchor_distance"].numpy(), found["anchor_offset"].numpy()
    assert distance.shape == (40, num_sets or 25)
    assert (distance[:, drawn:] == -1).all()
    assert not offset[distance < 0].any()
    sets = gk.sample_anchor_sets(40, seed=3)
    for column in range(drawn):
        anchors = set(sets[column * 25 // drawn].tolist())
        hops = nx.multi_source_dijkstra_path_length(graph, anchors)
        assert distance[:, column].tolist() == [hops.get(node, -1) for node in graph]
        for node, hop in hops.items():
            anchor = node + offset[node, column]
            assert anchor in anchors
            assert nx.shortest_path_length(graph, node, anchor) == hop


def test_anchors_without_a_seed_are_drawn_anew():
    graph, transform = DGL.graph(*GRAPHS[4]), transforms.AnchorDistances(seed=None)
    assert not torch.equal(*(transform(graph).ndata["anchor_distance"] for _ in range(2)))


def test_a_batch_is_one_kernel_call(library, monkeypatch):
    monkeypatch.setattr(gk, "closed_walks", Mock(wraps=gk.closed_walks))
    library.transforms.ClosedWalks()(library.batch([library.graph(*graph) for graph in GRAPHS]))
    assert gk.closed_walks.call_count == 1


class Transformed:
    def __init__(self, graphs, transform):
        self.graphs, self.transform = graphs, transform

    def __len__(self):
        return len(self.graphs)

    def __getitem__(self, index):
        return self.transform(self.graphs[index])


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_transforms_pickle_and_run_in_dataloader_workers(library):
    steps = library.compose([getattr(library.transforms, name)() for name in transforms.__all__])
    graphs = [library.graph(*graph) for graph in GRAPHS]
    expected = [steps(graph) for graph in graphs]
    dataset = Transformed(graphs, pickle.loads(pickle.dumps(steps)))
    loader = torch.utils.data.DataLoader(
        dataset, batch_size=4, num_workers=2, collate_fn=library.batch, timeout=60
    )
    assert_same(library, [part for batch in loader for part in library.unbatch(batch)], expected)


def test_other_features_and_int32_ids_are_kept():
    graph = DGL.graph(*TRIANGLE).int()
    graph.ndata["x"] = torch.arange(4)
    result = transforms.CycleCounts(3)(graph)
    assert result.idtype == torch.int32
    assert {name: value.flatten().tolist() for name, value in result.ndata.items()} == {
        "x": [0, 1, 2, 3],
        "cycles": [1, 1, 1, 0],
    }


def test_pyg_graphs_may_come_as_a_batch_vector_or_without_edges():
    batch = Batch.from_data_list([PyG.graph(*graph) for graph in GRAPHS])
    bare = Data(edge_index=batch.edge_index, batch=batch.batch, num_nodes=batch.num_nodes)
    transform = pyg.AnchorDistances()
    assert torch.equal(transform(bare).anchor_distance, transform(batch).anchor_distance)
    assert pyg.ClosedWalks(2)(Data(x=torch.ones(2, 1))).walks.tolist() == [[0, 0]] * 2


def test_the_repr_shows_every_parameter_since_pyg_keys_its_cache_on_it():
    assert repr(pyg.CycleCounts(5)) == "CycleCounts(length=5, log=False, name='cycles')"


def test_what_cannot_be_transformed_is_refused():
    two_types = dgl.heterograph({("user", "likes", "item"): ([0], [0])})
    with pytest.raises(ValueError, match="to_homogeneous"):
        transforms.ClosedWalks()(two_types)
    with pytest.raises(TypeError, match="to_homogeneous"):
        pyg.ClosedWalks()(HeteroData())
    with pytest.raises(TypeError, match=r"transforms\.pyg"):
        transforms.ClosedWalks()(PyG.graph(*TRIANGLE))
    with pytest.raises(ValueError, match="ToSparseTensor"):
        pyg.ClosedWalks()(Data(adj_t=torch.eye(2).to_sparse(), num_nodes=2))
    with pytest.raises(ValueError, match="num_sets"):
        transforms.AnchorDistances(0)


def test_neither_library_is_imported_for_the_other():
    check = (
        "import sys, gnnx.transforms.encodings; assert 'torch' not in sys.modules; "
        "gnnx.transforms.ClosedWalks; assert 'torch_geometric' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
