"""The CUDA kernels on tiny graphs: on a card, or else in the simulator."""

import json
import pickle
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import gnnx_kernels as gk
from gnnx_kernels.anchors import sampling
from tests.kernels import definitions, gpu, naive
from tests.kernels.gpu import on_gpu, on_host
from tests.kernels.graphs import PATH, TRIANGLE, edges_of, multigraphs

pytestmark = [gpu.needs_cuda, pytest.mark.usefixtures("cuda")]
few = settings(max_examples=40 if gpu.SIMULATED else 200)
wraps_around = pytest.mark.filterwarnings("ignore:overflow")  # which only the simulator warns of

MESSY = (
    [0, 1, 2, 1, 2, 3, 3, 3, 5, 6],
    [1, 2, 0, 0, 2, 0, 1, 2, 3, 6],
)  # K4, a tail, loops, a repeat


@few
@given(multigraphs(), st.booleans(), st.none() | st.integers(0, 3), st.data())
def test_distances_match_the_definition(cuda_search, case, directed, max_hops, data):
    sets = data.draw(st.lists(st.lists(st.integers(0, case[0] - 1), max_size=4), max_size=5))
    definitions.check_distances(case, sets, max_hops, directed, "cuda")


@pytest.mark.parametrize("directed", [False, True])
def test_ties_last_along_a_long_path_to_a_hub(cuda_search, directed):
    src = [0, 1, *range(2, 20), *[20] * 7]
    dst = [2, 2, *range(3, 21), *range(21, 28)]
    definitions.check_distances(
        (29, src, dst), [[1, 0], [0, 1, 0], [27, 21]], None, directed, "cuda"
    )


@few
@wraps_around
@given(
    st.lists(st.integers(0, 12), max_size=4) | st.integers(0, 20),
    st.sampled_from([0.3, 1, 2]),
    st.integers(0, 2**64),
    st.sampled_from([int, np.random.default_rng]),
)
def test_the_gpu_draws_the_cpus_anchor_sets(sizes, copies, seed, source):
    sizes = np.array(sizes, int) if isinstance(sizes, list) else sizes
    expected = gk.sample_anchor_sets(sizes, copies, source(seed))
    drawn = gk.sample_anchor_sets(sizes, copies, source(seed), device="cuda")
    assert [on_host(each).tolist() for each in drawn] == [each.tolist() for each in expected]


@wraps_around
def test_pgnn_draws_and_searches_on_the_gpu(monkeypatch):
    from gnnx import nn, structure

    graph = structure.Structure(*np.array(MESSY), np.array([7, 2]))
    expected = nn.draw_anchors(graph, seed=4)
    monkeypatch.setattr(sampling, "run_serial", None)  # the host's draw
    if gpu.SIMULATED:  # torch's tensors then stay on the host
        graph, send = structure.Structure(*np.array(MESSY), np.array([7, 2])), gk.Graph.to
        monkeypatch.setattr(gk.Graph, "to", lambda self, device: send(self, "cuda"))
    found = nn.draw_anchors(graph, seed=4, device="cpu" if gpu.SIMULATED else "cuda")
    assert np.array_equal(on_host(found.nearest), expected.nearest)
    assert np.array_equal(on_host(found.distance), expected.distance)


@few
@given(multigraphs(10), st.integers(1, 4))
def test_short_walks_match_the_definition(cuda_memory, case, length):
    definitions.check_walks(case, length, False, "cuda")


def test_short_walks_in_tables_with_collisions():
    edges = np.array(edges_of(nx.gnm_random_graph(120, 200, seed=0)))
    assert np.array_equal(gk.closed_walks(edges, 4, device="cuda"), gk.closed_walks(edges, 4))


@few
@given(multigraphs(7), st.integers(1, 7), st.booleans(), st.booleans())
def test_long_walks_and_returns_match_the_definition(cuda_walker, case, length, directed, loops):
    definitions.check_walks(case, length + 4 * (not directed), directed, "cuda")
    definitions.check_returns(case, length, directed, loops, "cuda")


@pytest.mark.filterwarnings("ignore:overflow")  # in the simulator
def test_counts_past_float64_are_refused():
    complete = edges_of(nx.complete_graph(5))
    with pytest.raises(ValueError, match="float64 at length 514"):
        gk.closed_walks(complete, 520, device="cuda")


@few
@given(multigraphs(), st.sampled_from([0.5, 1, 2]), st.booleans())
def test_overlaps_match_the_definition(cuda_memory, case, lam, normalize):
    definitions.check_overlap(case, "cuda")
    definitions.check_coefficients(case, lam, normalize, "cuda")


def test_bit_rows_of_two_words():
    graph = nx.star_graph([34, *range(34)])  # its centre's successors are all the others
    graph.add_edges_from([(0, 33), (1, 33), (0, 1), (32, 33), (1, 32)])
    graph.add_edges_from((node, (node, leaf)) for node in range(34) for leaf in range(35))
    edges = edges_of(graph)
    assert np.array_equal(gk.overlap_counts(edges, device="cuda"), gk.overlap_counts(edges))


@pytest.mark.parametrize("form", ["pair", "edge index", "strided", "floats", "graph"])
def test_input_on_the_gpu_gives_the_cpus_results_there(call, form):
    graph = {
        "pair": lambda: (on_gpu(MESSY[0], np.int32), on_gpu(MESSY[1])),
        "edge index": lambda: on_gpu(MESSY),
        "strided": lambda: on_gpu(np.repeat(MESSY, 2, axis=1))[:, ::2],
        "floats": lambda: on_gpu(MESSY, np.float32),
        "graph": lambda: gk.as_graph(MESSY).to("cuda"),
    }[form]()
    expected = call(gk.as_graph(MESSY) if form == "graph" else MESSY, num_nodes=8)
    for result, wanted in zip(call(graph, num_nodes=8), expected, strict=True):
        assert result.dtype == wanted.dtype
        np.testing.assert_allclose(on_host(result), wanted, rtol=1e-13)
    for result, wanted in zip(call(graph, num_nodes=8, device="cpu"), expected, strict=True):
        assert np.array_equal(result, wanted)


@pytest.mark.parametrize("num_nodes", [0, 3])
def test_graphs_without_edges(call, num_nodes):
    edges = [[1], [1]] if num_nodes else [[], []]
    expected = call(edges, num_nodes=num_nodes)
    for result, wanted in zip(call(on_gpu(edges), num_nodes=num_nodes), expected, strict=True):
        assert np.array_equal(on_host(result), wanted)


def test_stored_zeros_get_zero(call):
    stored = sp.coo_array((np.arange(10) % 4, MESSY), shape=(7, 7))
    np.testing.assert_allclose(call(stored, device="cuda"), call(stored), rtol=1e-13)


def test_results_go_to_out(call):
    expected = call(MESSY)
    host = tuple(np.full_like(array, 7) for array in expected)
    call(MESSY, device="cuda", out=host)
    np.testing.assert_allclose(host, expected, rtol=1e-13)
    device = tuple(on_gpu(np.full_like(array, 7), array.dtype) for array in expected)
    call(on_gpu(MESSY), out=device)
    np.testing.assert_allclose([on_host(array) for array in device], expected, rtol=1e-13)
    with pytest.raises(ValueError, match="out must be there too"):
        call(on_gpu(MESSY), out=host)
    with pytest.raises(ValueError, match="of shape"):
        call(on_gpu(MESSY), out=tuple(array[1:] for array in device))


def test_anchor_sets_on_the_gpu():
    for sets in [on_gpu([2, 0]), on_gpu([], np.int32)], [on_gpu([2, 0]), []]:
        _, nearest = gk.anchor_distances(on_gpu(PATH), sets)
        assert on_host(nearest).T.tolist() == [[0, 2, 2], [-1] * 3]
    with pytest.raises(ValueError, match="holds node 3"):
        gk.anchor_distances(on_gpu(PATH), [on_gpu([0, 3])])


@few
@given(multigraphs(), st.booleans())
def test_a_graph_is_built_on_the_gpu_and_comes_back(case, directed):
    n, src, dst = case
    graph = gk.as_graph(on_gpu([src, dst]), n, directed)
    assert graph.device == "cuda:0"
    assert graph.to("cuda") is graph
    arcs = sorted(naive.arcs_of(src, dst, directed))
    assert list(zip(*map(on_host, graph.edges()), strict=True)) == arcs
    assert sorted(zip(*graph.reverse().to("cpu").edges()[::-1], strict=True)) == arcs
    assert repr(pickle.loads(pickle.dumps(graph))) == repr(graph)


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([[0, -1], [1, 2]], {}, "node -1"),
        ([[0, 1], [1, 3]], {"num_nodes": 3}, "node 3, but the graph has 3 nodes"),
        ([[0], [9_000_000_000]], {}, "9000000000 is past the limit"),
        ([[0, 1]] * 3, {}, r"shape \(3, 2\).*transpose"),
        (PATH, {"device": "cuda:999"}, "There is no cuda:999"),
        (PATH, {"device": "gpu"}, "must be 'cpu', 'cuda'"),
    ],
)
def test_bad_input_is_refused(call, edges, options, message):
    with pytest.raises(ValueError, match=message):
        call(on_gpu(edges), **options)


def test_kernels_without_a_cuda_version_run_on_the_cpu_only_when_asked():
    with pytest.raises(ValueError, match="cycle_counts has no GPU version"):
        gk.cycle_counts(on_gpu(TRIANGLE), 3)
    assert gk.cycle_counts(on_gpu(TRIANGLE), 3, device="cpu").tolist() == [[1]] * 3


def _type_name(value):
    if isinstance(value, tuple):
        return [_type_name(part) for part in value]
    return "int64" if isinstance(value, int) else f"{value.dtype}[{':, ' * (value.ndim - 1)}::1]"


COMPILE = """
import importlib, json, sys, types
from numba import cuda
from numba.cuda import dispatcher
dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
sys.modules["cupy"] = types.ModuleType("cupy")  # compiling does not need it

def parse(name):
    if isinstance(name, list):
        return cuda.types.BaseTuple.from_types([parse(part) for part in name])
    return eval(name, vars(cuda.types))

for module, name, names in map(json.loads, sys.stdin):
    function = getattr(importlib.import_module(module), name).py_func
    ptx, _ = cuda.compile_ptx(function, tuple(map(parse, names)), cc=(9, 0))
    print(module, name, ".entry" in ptx, ".f64" in ptx)
"""


@wraps_around
@pytest.mark.skipif(not gpu.SIMULATED, reason="on a card, the other tests compile them")
def test_every_kernel_compiles_for_the_types_that_it_is_given(cuda, monkeypatch):
    from gnnx_kernels.anchors import cuda as anchors
    from gnnx_kernels.walks import cuda as walks

    kind, launches = type(cuda.share_of), set()
    run = kind.__call__

    def record(entry, *arguments):
        if not entry._device:
            launches.add(json.dumps([entry.__module__, entry.__name__, _type_name(arguments)]))
        return run(entry, *arguments)

    monkeypatch.setattr(kind, "__call__", record)
    monkeypatch.setattr(anchors, "LEAST_WORK_TO_SWEEP", 0)
    monkeypatch.setattr(walks, "SMALL_TILE", 1)
    monkeypatch.setattr(walks, "SMALL_BALL", 2)
    gk.anchor_distances(MESSY, gk.sample_anchor_sets(7, device="cuda"), device="cuda")
    gk.closed_walks(MESSY, 4, device="cuda")
    gk.return_probabilities(MESSY, 2, device="cuda")
    gk.overlap_counts(MESSY, device="cuda")

    lines = gpu.without_simulator(COMPILE, input="\n".join(launches).encode()).splitlines()
    # Floats in an integer kernel would mean that Numba had mixed signed and unsigned integers.
    assert sorted(lines) == sorted(
        f"{module} {name} True {module == walks.__name__ or name == '_list_swaps'}"
        for module in list(sys.modules)
        if module.startswith("gnnx_kernels")
        for name, value in vars(sys.modules[module]).items()
        if isinstance(value, kind) and not value._device
    )
