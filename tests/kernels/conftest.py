import sys

import pytest

import gnnx_kernels as gk
from gnnx_kernels import csr
from gnnx_kernels.runtime import threads
from tests.kernels import gpu


@pytest.fixture(params=["inline", "threaded"])
def scheduling(request, monkeypatch):
    """Run a test as it is, and again with the smallest job split among three threads."""
    if request.param == "threaded":
        monkeypatch.setattr(threads, "STEPS_PER_THREAD", 1e-3)
        monkeypatch.setattr(threads, "available_threads", lambda requested: requested or 3)


@pytest.fixture
def wide_positions(monkeypatch):
    """Use the 64-bit positions that graphs with over 2**31 entries get."""
    monkeypatch.setattr(csr, "NARROW_LIMIT", 0)


CUDA_CALLS = {
    "anchors": lambda graph, num_nodes=None, **options: gk.anchor_distances(
        graph, [[2, 0], [], [1]] if num_nodes != 0 else [[]], num_nodes=num_nodes, **options
    ),
    "short walks": lambda graph, **options: (gk.closed_walks(graph, 4, **options),),
    "returns": lambda graph, **options: (gk.return_probabilities(graph, 3, True, **options),),
    "overlap": gk.overlap_counts,
    "coefficients": lambda graph, **options: (gk.structural_coefficients(graph, **options),),
}


@pytest.fixture(params=CUDA_CALLS)
def call(request):
    """Each kernel that has a CUDA version, giving a tuple of arrays."""
    return CUDA_CALLS[request.param]


@pytest.fixture(params=["whole", "tiled"])
def cuda_memory(request, cuda, monkeypatch):
    if request.param == "tiled":
        monkeypatch.setattr(cuda, "MOST_SCRATCH", 16 if gpu.SIMULATED else 50_000)


@pytest.fixture(params=["queues", "one sweep, tiled", "sweeps"])
def cuda_search(request, cuda, monkeypatch):
    from gnnx_kernels.anchors import cuda as search

    monkeypatch.setattr(search, "LEAST_WORK_TO_SWEEP", 1e99 if request.param == "queues" else 0)
    if request.param == "one sweep, tiled":
        monkeypatch.setattr(search, "SWEEPS", 1)
        monkeypatch.setattr(cuda, "MOST_SCRATCH", 500 if gpu.SIMULATED else 1_000_000)


@pytest.fixture(params=["tiles", "balls", "columns"])
def cuda_walker(request, cuda, monkeypatch):
    from gnnx_kernels.walks import cuda as walks

    if request.param != "tiles":
        monkeypatch.setattr(walks, "SMALL_TILE", 1)
    if request.param == "columns":
        monkeypatch.setattr(walks, "SMALL_BALL", 2)
        monkeypatch.setattr(cuda, "MOST_SCRATCH", 400 if gpu.SIMULATED else 1_000_000)


@pytest.fixture
def cuda():
    """The CUDA runtime. The simulator polls its threads, which wastes less if turns are short."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(2e-5)
    yield gpu.runtime
    sys.setswitchinterval(interval)
