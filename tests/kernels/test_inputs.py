import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

import gnnx_kernels as gk
from gnnx.dgl_compat import dgl
from tests.kernels import gpu, naive
from tests.kernels.graphs import PATH, TRIANGLE, matrix, multigraphs

KERNELS = {
    "anchors": lambda graph, **options: gk.anchor_distances(graph, [[]] * 3, **options),
    "pairs": lambda graph, **options: (gk.pair_distances(graph, [], [], **options),),
    "short walks": lambda graph, **options: (gk.closed_walks(graph, 4, **options),),
    "walks": lambda graph, **options: (gk.closed_walks(graph, 5, **options),),
    "returns": lambda graph, **options: (gk.return_probabilities(graph, 5, **options),),
    "cycles": lambda graph, **options: (gk.cycle_counts(graph, 5, **options),),
    "overlap": gk.overlap_counts,
    "coefficients": lambda graph, **options: (gk.structural_coefficients(graph, **options),),
    "egos": lambda graph, **options: gk.ego_networks(graph, 1, **options),
}


def arcs_in(graph):
    return list(zip(*(ends.tolist() for ends in graph.edges()), strict=True))


def pyg_data(n, src, dst):
    from torch_geometric.data import Data

    return Data(edge_index=torch.tensor([src, dst], dtype=torch.long), num_nodes=n)


def coo(n, src, dst):
    return sp.coo_array((np.full(len(src), -2.5), (src, dst)), shape=(n, n))


FORMS = {
    "pair": lambda n, src, dst: (src, dst),
    "lists": lambda n, src, dst: [src, dst],
    "edge index": lambda n, src, dst: np.array([src, dst], np.uint16),
    "strided": lambda n, src, dst: np.asfortranarray(np.array([src, dst], np.int32)),
    "tensor": lambda n, src, dst: torch.tensor([src, dst]),
    "tensors": lambda n, src, dst: (torch.tensor(src), torch.tensor(dst)),
    "coo": coo,
    "dgl": lambda n, src, dst: dgl.graph((src, dst), num_nodes=n, idtype=torch.int64),
    "pyg": pyg_data,
}


@pytest.mark.parametrize("form", FORMS)
@given(case=multigraphs(), directed=st.booleans())
def test_forms_give_the_simple_graph_and_keep_their_edge_order(form, case, directed):
    n, src, dst = case
    given_graph = FORMS[form](*case)
    graph = gk.as_graph(given_graph, n, directed)
    assert arcs_in(graph) == sorted(naive.arcs_of(src, dst, directed))
    assert (graph.num_nodes, graph.num_edges) == (n, len(arcs_in(graph)) / (2 - directed))
    expected = gk.structural_coefficients((src, dst), num_nodes=n)
    assert np.array_equal(gk.structural_coefficients(given_graph, num_nodes=n), expected)


@pytest.mark.parametrize("layout", ["csr", "csc", "lil", "dok", "bsr"])
@given(case=multigraphs(), directed=st.booleans(), symmetric=st.booleans(), legacy=st.booleans())
def test_sparse_layouts(layout, case, directed, symmetric, legacy):
    n, src, dst = case
    if symmetric:
        arcs = naive.arcs_of(src, dst)
        src, dst = [u for u, _ in arcs], [v for _, v in arcs]
    stored = coo(n, src, dst)
    stored = (sp.coo_matrix(stored) if legacy else stored).asformat(layout)
    assert arcs_in(gk.as_graph(stored, directed=directed)) == sorted(
        naive.arcs_of(src, dst, directed)
    )
    entries, arcs = stored.tocoo(), naive.arcs_of(src, dst)
    expected = [
        naive.coefficient(arcs, u, v, 1, True) if value else 0
        for u, v, value in zip(entries.row, entries.col, entries.data, strict=True)
    ]
    np.testing.assert_allclose(gk.structural_coefficients(stored), expected)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("value_type", [np.float32, np.complex128, np.int8])
def test_untidy_read_only_csr(index_type, value_type):
    stored = sp.csr_array((4, 4))
    stored.indptr = np.array([0, 4, 6, 9, 10], index_type)
    stored.indices = np.array([2, 1, 1, 3, 2, 0, 1, 0, 2, 0], index_type)
    stored.data = np.array([1, 1, -1, 0, 1, 1, 1, 1, 1, 0], value_type)
    for array in (stored.indptr, stored.indices, stored.data):
        array.setflags(write=False)
    assert gk.closed_walks(stored, 4).tolist() == [[0, 2, 2, 6]] * 3 + [[0] * 4]
    assert gk.overlap_counts(stored)[0].tolist() == [1, 1, 1, 0, 1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("position", [0, 4095, 4096, 4097, 50_000])
@pytest.mark.parametrize("flaw", ["zero", "swap", "repeat", "one way"])
def test_one_flaw_in_a_large_csr_is_found(scheduling, position, flaw):
    stored = matrix("dense").copy()
    pair = slice(position, position + 2)
    if flaw == "swap":
        stored.indices[pair] = stored.indices[pair][::-1]
    elif flaw == "repeat":
        stored.indices[pair] = stored.indices[position]
    else:
        stored.data[position] = 0
        if flaw == "one way":
            stored.eliminate_zeros()
    dense = stored.toarray() != 0
    assert np.array_equal(gk.as_graph(stored).edges(), (dense | dense.T).nonzero())
    assert np.array_equal(gk.as_graph(stored, directed=True).edges(), dense.nonzero())


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("label", [int, str])
def test_networkx_edges_keep_their_own_order(kind, label):
    pairs = [(3, 1), (0, 3), (1, 1), (2, 0), (1, 3), (3, 1), (0, 1), (4, 2)]
    whole = kind([(label(u), label(v)) for u, v in pairs])
    for graph in (whole, whole.subgraph(map(label, [0, 1, 3]))):
        edges = gk.inputs.edge_list(graph, directed=False)
        names = np.arange(5) if edges.node_ids is None else edges.node_ids
        assert list(zip(names[edges.src], names[edges.dst], strict=True)) == list(graph.edges())


def test_a_graph_owns_its_arrays_and_pickles():
    stored = matrix("road").copy()
    graph = gk.as_graph(stored)
    stored.indices[:] = -1
    stored.indptr[:] = -1
    copy = pickle.loads(pickle.dumps(graph))
    assert np.array_equal(copy.edges(), matrix("road").nonzero())
    assert not copy.indices.flags.writeable
    assert gk.as_graph(graph) is graph is graph.to("cpu")


@pytest.mark.parametrize("indices", [[1, 2], [1, -1], [1, 1], [1, 2**32]])
def test_a_graph_made_by_hand_is_checked(indices):
    assert gk.closed_walks(gk.Graph([0, 1, 2], [1, 0]), 2).tolist() == [[0, 1], [0, 1]]
    with pytest.raises(ValueError, match="call as_graph"):
        gk.Graph([0, 1, 2], indices)


def test_a_graph_can_be_converted_again():
    directed = gk.as_graph(TRIANGLE, directed=True)
    assert gk.closed_walks(directed, 3)[0].tolist() == [0, 0, 1]
    assert gk.closed_walks(directed, 3, directed=False, num_nodes=4)[:, 2].tolist() == [2, 2, 2, 0]
    assert gk.overlap_counts(directed, directed=False)[0].tolist() == [1, 1, 1]


def test_networkx_nodes():
    numbered = gk.as_graph(nx.MultiGraph([(2, 0), (2, 0), (2, 1)]))
    assert (arcs_in(numbered), numbered.node_ids) == ([(0, 2), (1, 2), (2, 0), (2, 1)], None)
    named = gk.as_graph(nx.Graph([("b", (0, 1)), ((0, 1), 7)]))
    assert (named.degrees().tolist(), named.node_ids.tolist()) == ([1, 2, 1], ["b", (0, 1), 7])
    assert gk.as_graph(nx.path_graph(3), directed=True).num_edges == 4
    assert gk.as_graph(nx.DiGraph([(1, 0)]), directed=True).edges()[0].tolist() == [1]


def test_a_two_by_two_array_is_read_by_columns():
    assert arcs_in(gk.as_graph(np.array([[0, 1], [2, 3]]), directed=True)) == [(0, 2), (1, 3)]


@pytest.mark.parametrize("num_nodes", [0, 1, 700])
@pytest.mark.parametrize("sparse", [False, True])
def test_graphs_without_edges(num_nodes, sparse):
    n = num_nodes
    graph = sp.csr_array((n, n)) if sparse else ([], [])
    shapes = [kernel(graph, num_nodes=n)[0].shape for kernel in KERNELS.values()]
    assert shapes == [(n, 3), (0,), (n, 4), (n, 5), (n, 5), (n, 3), (0,), (0,), (0,)]


@pytest.mark.parametrize("name", KERNELS)
def test_wide_positions_change_nothing(name, request):
    edges = matrix("threads").nonzero()
    expected = KERNELS[name](edges)
    request.getfixturevalue("wide_positions")
    assert gk.as_graph(edges).indptr.dtype == np.int64
    for result, wanted in zip(KERNELS[name](edges), expected, strict=True):
        assert np.array_equal(result, wanted)


def broken(**arrays):
    stored = sp.csr_array(1 - np.eye(3))
    for name, values in arrays.items():
        setattr(stored, name, np.array(values))
    return stored


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (([0, -1], [1, 2]), {}, "node -1"),
        (([0, 1], [1, 3]), {"num_nodes": 3}, "node 3, but the graph has 3 nodes"),
        (([0, 1.5], [1, 2]), {}, "1.5"),
        (([0, np.nan], [1, 2]), {}, "nan"),
        ((["a"], ["b"]), {}, "'a'"),
        (([True], [False]), {}, "True"),
        (([0], [9_000_000_000]), {}, "9000000000 is past the limit"),
        (([0], [2**70]), {}, str(2**70)),
        (([0, 1], [1]), {}, "must pair up"),
        (np.zeros((5, 2), int), {}, "transpose"),
        (np.ones((3, 3), int), {}, "csr_array"),
        ([(0, 1), (1, 2), (2, 3)], {}, r"zip\(\*edges\)"),
        ([(0, 1), (2, 3)], {}, "could be two edges"),
        (sp.csr_array((2, 3)), {}, "square"),
        (sp.csr_array((3, 3)), {"num_nodes": 2}, "has 3 nodes"),
        (broken(indices=[1, 2, 0, 2, 0, 7]), {}, "node 7"),
        (broken(indices=[1, 2, 0, 2, 0, 2**32 + 1]), {}, str(2**32 + 1)),
        (broken(indptr=[0, 9, 4, 6]), {}, "indptr"),
        (nx.DiGraph([(0, 1)]), {}, "directed=True"),
        ("graph.txt", {}, r"read_graph\(path\)"),
        ({0: [1]}, {}, "dict is not a graph"),
        (PATH, {"num_nodes": -1}, "num_nodes must be at least 0"),
        (PATH, {"threads": 0}, "threads must be at least 1"),
        (PATH, {"device": "gpu"}, "must be 'cpu', 'cuda'"),
        (PATH, {"directed": "no"}, "True or False"),
    ],
)
def test_bad_graphs_are_refused(name, graph, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KERNELS[name](graph, **options)


@pytest.mark.parametrize("node", [-1, 3, 1.5])
@pytest.mark.parametrize(
    "call",
    [
        lambda nodes: gk.anchor_distances(PATH, [[0], nodes]),
        lambda nodes: gk.ego_networks(PATH, 1, nodes),
        lambda nodes: gk.pair_distances(PATH, nodes, [0]),
        lambda nodes: gk.pair_distances(PATH, [0], nodes),
    ],
)
def test_bad_nodes_are_named(call, node):
    with pytest.raises(ValueError, match=str(node)):
        call(np.array([node]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gk.closed_walks(PATH, -1), "length must be at least 1, not -1"),
        (lambda: gk.closed_walks(PATH, 2.5), "length must be an integer, not 2.5"),
        (lambda: gk.return_probabilities(PATH, 0), "length must be at least 1"),
        (lambda: gk.cycle_counts(PATH, 2), "length must be at least 3"),
        (lambda: gk.cycle_counts(PATH, 3, directed=True), "needs an undirected graph"),
        (lambda: gk.overlap_counts(PATH, directed=True), "needs an undirected graph"),
        (lambda: gk.structural_coefficients(PATH, np.nan), "lam must be finite"),
        (lambda: gk.structural_coefficients(PATH, 5000), "range of float64"),
        (lambda: gk.ego_networks(PATH, -1), "hops must be at least 0"),
        (lambda: gk.anchor_distances(PATH, [[0]], -1), "max_hops must be at least 0"),
        (lambda: gk.anchor_distances(PATH, [0, 1]), "is 0; put it in a list"),
        (lambda: gk.sample_anchor_sets(nx.path_graph(5)), "not a Graph; for a graph, pass"),
        (lambda: gk.pair_distances(PATH, [0], [1, 2]), "must pair up"),
        (lambda: gk.sample_anchor_sets(-1), "at least 0, not -1"),
        (lambda: gk.sample_anchor_sets([4, -2]), "at least 0, not -2"),
        (lambda: gk.sample_anchor_sets(4, copies=0), "copies must be above 0"),
    ],
)
def test_bad_parameters_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_cuda_is_never_a_silent_run_on_the_cpu():
    code = """
import sys
import gnnx_kernels as gk
edges = [0], [1]
print(sorted({"numba.cuda", "numba_cuda", "cupy"} & set(sys.modules)))
for call in (
    lambda: gk.anchor_distances(edges, [[0]], device="cuda"),
    lambda: gk.closed_walks(edges, 2, device="cuda"),
    lambda: gk.return_probabilities(edges, 2, device="cuda"),
    lambda: gk.overlap_counts(edges, device="cuda:0"),
    lambda: gk.structural_coefficients(edges, device="cuda"),
    lambda: gk.as_graph(edges).to("cuda"),
    lambda: gk.cycle_counts(edges, 3, device="cuda"),
    lambda: gk.pair_distances(edges, [0], [1], device="cuda"),
    lambda: gk.ego_networks(edges, 1, device="cuda"),
):
    try:
        call()
    except ValueError as error:
        print("GPU" in str(error) and "pass device='cpu'" in str(error))
"""
    assert gpu.without_simulator(code).split() == ["[]", *["True"] * 9]
