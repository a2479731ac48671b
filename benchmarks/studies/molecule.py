"""The fixed cost of a call, on one small graph."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.compare import spot_check
from benchmarks.generators import Edges
from benchmarks.graphs import GENERATED, BenchGraph
from benchmarks.jobs import JOBS
from benchmarks.plan import BRIEF, Plan
from benchmarks.timing import measure
from benchmarks.verdicts import Record, measurement_record, under

CALL_SECONDS = 50e-6
CALLS_A_RUN = 100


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
