"""The kernels on a GPU beside GPU peers, with the data already there and the transfers apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import gnnx_kernels as gk
from benchmarks import machine
from benchmarks.graphs import BenchGraph
from benchmarks.isolation import isolated
from benchmarks.jobs import JOBS
from benchmarks.peers import on_device
from benchmarks.peers.gpu import arrays_of
from benchmarks.plan import HEADLINE, Plan
from benchmarks.timing import measure
from benchmarks.verdicts import MET, MISSED, UNDECIDED, Record, measurement_record, under

RATIO = 10
CPU_THREADS = 2
_RTOL = 1e-9  # for floats, which may be summed in another order


@dataclass(frozen=True)
class Row:
    job: str
    kind: str
    rival: str = f"gnnx on {CPU_THREADS} threads"
    peer: Callable[..., Callable[[], Any]] | None = None
    most_seconds: float | None = None


ROWS = (
    Row("anchors", "citation", "torch.sparse by level", on_device.level_products, 0.01),
    Row("anchors", "road", "torch.sparse by level", on_device.level_products),
    Row("walks4", "citation", "cuSPARSE powers", on_device.cusparse_powers),
    Row("returns", "molecules", "torch sparse powers", on_device.torch_powers),
    Row("overlap", "citation"),
    Row("overlap", "dense"),
)


def _timed(name: str, call: Callable[[], Any], device: str) -> tuple[Record, Any]:
    """Time a call until the device has finished it, after one run that compiles and allocates."""
    import torch

    def finished() -> Any:
        result = call()
        if device != "cpu":
            torch.cuda.synchronize()
        return result

    finished()
    measurement, result = measure(name, finished, HEADLINE.repeats)
    return measurement_record(measurement), result


def _to_host(result: Any) -> list[np.ndarray]:
    import torch

    return [torch.from_dlpack(array).cpu().numpy() for array in arrays_of(result)]


def _check(name: str, results: list[np.ndarray], expected: list[np.ndarray], rtol: float) -> None:
    for result, wanted in zip(results, expected, strict=False):  # a peer may give only the first
        if result.shape != wanted.shape or not np.allclose(result, wanted, rtol, 0):
            raise ArithmeticError(f"{name} disagrees with gnnx on the CPU")


def time_row(row: Row, graph: BenchGraph, device: str = "cuda") -> Iterator[Record]:
    """The parts of a row's record, each once it is checked. `device` is for torch and the peer."""
    import torch

    job, host = JOBS[row.job], gk.as_graph(graph.matrix)
    arguments, rtol = job.arguments(graph), _RTOL if row.job == "returns" else 0
    cpu, result = _timed("CPU", job.bind(host, arguments, threads=CPU_THREADS), "cpu")
    expected = arrays_of(result)
    yield {"cpu": cpu}

    def upload() -> tuple[gk.Graph, dict[str, Any]]:
        moved = dict(arguments)
        if "anchor_sets" in moved:
            moved["anchor_sets"] = [torch.from_numpy(s).to(device) for s in moved["anchor_sets"]]
        return host.to("cuda"), moved

    there, resident = _timed("upload", upload, device)
    ours, result = _timed("gnnx", job.bind(*resident), device)
    back, results = _timed("download", partial(_to_host, result), device)
    _check("gnnx on the GPU", results, expected, rtol)
    yield {"gnnx": ours, "upload": there, "download": back}
    if row.peer:
        peer, result = _timed(row.rival, row.peer(graph, device, **arguments), device)
        _check(row.rival, _to_host(result), expected, rtol)
        yield {"peer": peer}


def judge(row: Row, record: Record) -> Record:
    ours, theirs = record.get("gnnx"), record.get("peer" if row.peer else "cpu")
    ratio = theirs["seconds"] / ours["seconds"] if ours and theirs else None
    verdict = UNDECIDED if ratio is None else MET if ratio >= RATIO else MISSED
    targets = [{"target": f"{RATIO}x", "verdict": verdict}]
    if row.most_seconds:
        verdict = under(ours and ours["seconds"], row.most_seconds)
        targets.append({"target": f"under {1e3 * row.most_seconds:g} ms", "verdict": verdict})
    return record | {"rival": row.rival, "rival_ratio": ratio, "targets": targets}


def beside_peers(plan: Plan) -> Iterator[Record]:
    for row in () if machine.why_no_gpu() else ROWS:
        if not plan.among(row.job):
            continue
        graph = plan.representative(row.kind)
        outcome = isolated(partial(time_row, row, graph), HEADLINE.gnnx_limit)
        record: Record = {"job": row.job, "graph": graph.name, "error": outcome.failure}
        for part in outcome.messages:
            record |= part
        yield judge(row, record)
