"""The fixed cost of a call, and what the transforms and `gnnx precompute` add to a kernel."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.compare import spot_check, why_missing
from benchmarks.generators import Edges
from benchmarks.graphs import GENERATED, BenchGraph
from benchmarks.isolation import isolated
from benchmarks.jobs import JOBS, Job
from benchmarks.plan import BRIEF, Plan
from benchmarks.studies.startup import run_python
from benchmarks.timing import measure
from benchmarks.verdicts import Record, measurement_record, under

CALL_SECONDS = 50e-6
CALLS_A_RUN = 100

# The transform and the --kernel of `gnnx precompute` that do each job.
_INTERFACES = {
    "anchors": ("AnchorDistances", "anchors"),
    "walks4": ("ClosedWalks", "walks"),
    "returns": ("ReturnProbabilities", "returns"),
    "cycles6": ("CycleCounts", "cycles"),
    "coefficients": ("StructuralCoefficients", "coefficients"),
}
_JOBS_BY_KIND = {
    "citation": ("anchors", "walks4", "coefficients"),
    "molecules": ("returns", "cycles6"),
}


def molecule() -> BenchGraph:
    """Cholesterol's skeleton: 28 heavy atoms and four fused rings, near molhiv's average size."""
    chains = [
        [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1],
        [5, 10, 19],
        [9, 11, 12, 13, 14, 8],
        [14, 15, 16, 17, 13, 18],
        [17, 20, 22, 23, 24, 25, 26],
        [20, 21],
        [25, 27],
        [3, 0],
    ]
    src = np.concatenate([chain[:-1] for chain in chains])
    dst = np.concatenate([chain[1:] for chain in chains])
    return BenchGraph.from_edges("one molecule", GENERATED, Edges(src, dst, np.array([28])))


def _per_call(call: Callable[[], Any]) -> tuple[Record, Any]:
    """Time a call too short for the clock by itself."""

    def many() -> Any:
        for _ in range(CALLS_A_RUN):
            result = call()
        return result

    measurement, result = measure("gnnx", many, BRIEF.repeats)
    measurement.runs = [seconds / CALLS_A_RUN for seconds in measurement.runs]
    return measurement_record(measurement), result


def one_molecule(plan: Plan) -> Iterator[Record]:
    graph = molecule()
    inputs = {"edge index": graph.member_edges(0), "SciPy matrix": graph.matrix}
    for job in plan.among(*JOBS):
        arguments = job.arguments(graph)
        for label, given in inputs.items():
            timing, result = _per_call(job.bind(given, arguments))
            check = spot_check(job, graph, arguments, result)
            verdict = under(timing["seconds"] if check.agrees else None, CALL_SECONDS)
            yield {
                "job": job.name,
                "input": label,
                "gnnx": timing,
                "targets": [{"target": f"under {CALL_SECONDS * 1e6:g} µs", "verdict": verdict}],
                "error": check.note if check.agrees is False else None,
            }


def _options(job: Job, arguments: dict[str, Any]) -> dict[str, Any]:
    """The job's arguments as transforms and `precompute` take them."""
    return {"seed": 0} if job.name == "anchors" else arguments


def _timed(call: Callable[[], Any], graph: BenchGraph) -> Record:
    if graph.num_edges < 1000:
        return _per_call(call)[0]
    return measurement_record(measure("gnnx", call, BRIEF.repeats)[0])


def _transform_records(graph: BenchGraph, jobs: list[Job]) -> Iterator[Record]:
    import torch

    from gnnx import transforms
    from gnnx.dgl_compat import dgl

    ends = graph.sources, graph.matrix.indices.astype(np.int64)
    batch = dgl.graph(ends, num_nodes=graph.num_nodes)
    batch.set_batch_num_nodes(torch.from_numpy(graph.graph_sizes))
    batch.set_batch_num_edges(torch.from_numpy(np.diff(graph.matrix.indptr[graph.offsets])).long())
    for job in jobs:
        arguments = job.arguments(graph)
        transform = getattr(transforms, _INTERFACES[job.name][0])(**_options(job, arguments))
        kernel = _timed(job.bind(batch, arguments), graph)
        whole = _timed(partial(transform, batch), graph)
        yield {
            "job": job.name,
            "graph": graph.name,
            "kernel": kernel,
            "gnnx": whole,
            "extra_seconds": whole["seconds"] - kernel["seconds"],
        }


def _cases(plan: Plan) -> Iterator[tuple[BenchGraph, list[Job]]]:
    for kind, names in _JOBS_BY_KIND.items():
        if jobs := plan.among(*names):
            yield plan.representative(kind), jobs


def transforms(plan: Plan) -> Iterator[Record]:
    """A transform and its kernel on the same DGL graph."""
    if reason := why_missing("gnnx.dgl_compat"):
        raise ImportError(reason)
    for graph, jobs in [(molecule(), plan.among(*_INTERFACES)), *_cases(plan)]:
        outcome = isolated(partial(_transform_records, graph, jobs), BRIEF.gnnx_limit)
        yield from outcome.messages
        if outcome.failure:
            raise RuntimeError(outcome.failure)


def precompute(plan: Plan) -> Iterator[Record]:
    """From a SciPy .npz file to the result's file: in this process, and as a command."""
    from gnnx.precompute import precompute as run

    for graph, jobs in _cases(plan):
        with tempfile.TemporaryDirectory() as folder:
            source, out = Path(folder, "graph.npz"), Path(folder, "out.npz")
            sp.save_npz(source, graph.matrix, compressed=False)
            for job in jobs:
                arguments, name = job.arguments(graph), _INTERFACES[job.name][1]
                options = _options(job, arguments)
                kernel = _timed(job.bind(graph.matrix, arguments), graph)
                whole = _timed(partial(run, source, name, out, **options), graph)
                flags = [f"--{key}={value}" for key, value in options.items()]
                command = ["precompute", str(source), f"--kernel={name}", f"--out={out}", *flags]
                start = time.perf_counter()
                run_python("-m", "gnnx", *command)
                yield {
                    "job": job.name,
                    "graph": graph.name,
                    "kernel": kernel,
                    "gnnx": whole,
                    "command_seconds": time.perf_counter() - start,
                    "file_bytes": os.path.getsize(out),
                }
