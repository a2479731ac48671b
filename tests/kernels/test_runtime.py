"""The kernels as guests in other people's programs."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
import torch
from numpy.lib.format import open_memmap

import gnnx_kernels as gk
from gnnx_kernels.runtime import memory, threads
from tests.kernels.graphs import PATH, matrix

CALLS = {
    "anchors": lambda graph, **options: gk.anchor_distances(graph, [[0], [5, 1], [2]], **options),
    "pairs": lambda graph, **options: gk.pair_distances(graph, [0, 1], [7, 9], **options),
    "short walks": lambda graph, **options: gk.closed_walks(graph, 4, **options),
    "walks": lambda graph, **options: gk.closed_walks(graph, 6, **options),
    "returns": lambda graph, **options: gk.return_probabilities(graph, 6, **options),
    "cycles": lambda graph, **options: gk.cycle_counts(graph, 5, **options),
    "overlap": gk.overlap_counts,
    "coefficients": gk.structural_coefficients,
}


def everything(shape):
    return [np.array(call(matrix(shape))) for call in CALLS.values()]


def same(results, expected):
    return all(np.array_equal(a, b) for a, b in zip(results, expected, strict=True))


def python(code, **environment):
    command = [sys.executable, "-c", code]
    source = str(Path(gk.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": source} | environment
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_loader_workers_after_use_in_the_parent(scheduling):
    expected = everything("social")
    loader = torch.utils.data.DataLoader(
        ["social"] * 2,
        batch_size=None,
        num_workers=1,
        collate_fn=everything,
        multiprocessing_context="fork",
        timeout=120,
    )
    assert [same(results, expected) for results in loader] == [True, True]


def test_several_threads_at_once(scheduling):
    shapes = ["social", "road", "molecules"]
    expected = [everything(shape) for shape in shapes]
    with ThreadPoolExecutor(6) as pool:
        assert all(map(same, pool.map(everything, shapes * 4), expected * 4))


def test_thread_settings_are_left_alone(scheduling):
    before = torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS, threading.active_count()
    everything("social")
    assert before == (
        torch.get_num_threads(),
        numba.config.NUMBA_NUM_THREADS,
        threading.active_count(),
    )


@pytest.mark.parametrize(
    ("cores", "setting", "requested", "expected"),
    [(8, "", None, 8), (8, "3,2", None, 3), (8, "3", 5, 5), (2, "16", None, 2), (2, "", 5, 2)],
)
def test_number_of_threads(monkeypatch, cores, setting, requested, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(cores)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert len(threads.run(lambda work: 0, items=99, cost=1e9, threads=requested)) == expected


def test_an_error_on_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda work: 1 / 0, items=9, cost=1e9, threads=None)


def test_progress_is_reported_on_the_calling_thread(scheduling):
    reports = []
    with gk.progress(lambda fraction: reports.append((fraction, threading.current_thread()))):
        gk.closed_walks(matrix("dense"), 6)
    count = len(reports)
    gk.closed_walks(matrix("dense"), 6)
    assert len(reports) == count
    assert reports[-1] == (1.0, threading.current_thread())


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("call", ["return_probabilities(graph, 100_000)", "cycle_counts(graph, 6)"])
def test_ctrl_c_stops_the_work(call):
    code = f"""
import signal, threading, numpy as np, gnnx_kernels as gk
signal.signal(signal.SIGINT, signal.default_int_handler)
graph = np.triu_indices(4, 1)
gk.{call}
graph = gk.as_graph(np.triu_indices(130, 1) if "cycle" in "{call}" else np.triu_indices(900, 1))
try:
    with gk.progress(lambda fraction: fraction < 1 and print("working", flush=True)):
        gk.{call}
except KeyboardInterrupt:
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(10)
    print("threads left:", threading.active_count() - 1)
"""
    with python(code) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.readlines()[-1] == "threads left: 0\n"


def test_import_is_light_and_compiles_nothing():
    code = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as record:
    import gnnx_kernels
print(len(record.buffer), sorted({"torch", "dgl", "pandas", "networkx"} & set(sys.modules)))
"""
    assert python(code).communicate()[0] == "0 []\n"


def test_nowhere_to_write_the_cache(tmp_path):
    package = tmp_path / "gnnx_kernels"
    shutil.copytree(Path(gk.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but nobody can make a folder where a file is.
    for source in package.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    code = "import gnnx_kernels as gk; print(gk.closed_walks(([0], [1]), 2).sum(), gk.__file__)"
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    output = python(code, PYTHONPATH=str(tmp_path), **places).communicate()[0]
    assert output == f"2.0 {package / '__init__.py'}\n"


@pytest.mark.parametrize("shape", ["social", "molecules"])
@pytest.mark.parametrize("form", ["matrix", "one way"])
@pytest.mark.parametrize("name", CALLS)
def test_results_go_to_memory_maps(name, form, shape, tmp_path):
    graph = matrix(shape)
    if form == "one way":
        edges = np.array(graph.nonzero())
        graph = edges[:, edges[0] > edges[1]]
    expected = CALLS[name](graph)
    parts = expected if isinstance(expected, tuple) else (expected,)
    maps = [open_memmap(tmp_path / f"{i}.npy", "w+", a.dtype, a.shape) for i, a in enumerate(parts)]
    for array in maps:
        array.fill(7)
    result = CALLS[name](graph, out=tuple(maps) if len(maps) > 1 else maps[0])
    assert (result[0] if len(maps) > 1 else result) is maps[0]
    assert same(maps, parts)


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((3, 5)),
        np.zeros((3, 4), np.float32),
        np.zeros((4, 3)).T,
        memory.read_only(np.zeros((3, 4))),
        [[0.0] * 4] * 3,
    ],
)
def test_an_unfit_out_is_refused(out):
    with pytest.raises(ValueError, match=r"shape \(3, 4\) and dtype float64"):
        gk.closed_walks(PATH, 4, out=out)


def test_one_array_cannot_take_two_results():
    out = np.zeros((3, 1), np.int32)
    with pytest.raises(ValueError, match="overlap"):
        gk.anchor_distances(PATH, [[0]], out=(out, out))


def test_results_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match=r"8,000.0 GB.*out="):
        gk.closed_walks(PATH, 1_000_000, num_nodes=1_000_000)
    leaves = np.arange(1, 1_000_000)
    with pytest.raises(MemoryError, match="roots="):
        gk.ego_networks((0 * leaves, leaves), 2)
