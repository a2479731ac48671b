"""How time and memory grow with the graph, and with threads."""

from collections.abc import Iterator

import numpy as np

from benchmarks import generators, machine
from benchmarks.compare import spot_check, time_gnnx
from benchmarks.graphs import GENERATED, BenchGraph
from benchmarks.peers.gpu import arrays_of
from benchmarks.plan import BRIEF, Plan
from benchmarks.verdicts import Record, measurement_record

SIZES = (10**4, 10**5, 10**6, 10**7)

_SHAPES = {
    "power-law": (generators.power_law, ("anchors", "pairs", "walks4", "overlap", "coefficients")),
    "many-small": (generators.molecules, ("walks10", "returns", "ego", "cycles6")),
}
_THREADED = {
    "citation": ("anchors", "pairs", "walks4", "overlap", "coefficients"),
    "social": ("walks6", "cycles5"),
    "molecules": ("returns", "ego", "cycles6"),
}


def growth(plan: Plan) -> Iterator[Record]:
    """Each kernel on generated graphs of rising size, checked against a peer on a small sample."""
    for shape, (generate, names) in _SHAPES.items():
        jobs = plan.among(*names)
        for size in SIZES if jobs else ():
            graph = BenchGraph.from_edges(shape, GENERATED, generate(size))
            for job in jobs:
                arguments = job.arguments(graph)
                row, result = time_gnnx(job, graph, arguments, BRIEF)
                check = None if result is None else spot_check(job, graph, arguments, result)
                del result
                yield {
                    "job": job.name,
                    "graph": shape,
                    "size": size,
                    "edges": graph.num_edges,
                    "gnnx": measurement_record(row.ours),
                    "edge_seconds": row.ours.seconds and row.ours.seconds / graph.num_edges,
                    "peak_bytes": row.ours.peak_bytes,
                    "checked": bool(check and check.agrees),
                    "error": check.note if check and check.agrees is False else row.error,
                }


def _thread_counts() -> list[int]:
    most = machine.threads()
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def _same(one: object, other: object) -> bool:
    pairs = zip(arrays_of(one), arrays_of(other), strict=True)
    return all(np.array_equal(a, b) or np.allclose(a, b, rtol=1e-10, atol=0) for a, b in pairs)


def threads(plan: Plan) -> Iterator[Record]:
    """Each kernel on 1, 2, 4, ... threads, which must all give the same result."""
    for kind, names in _THREADED.items():
        if not (jobs := plan.among(*names)):
            continue
        graph = plan.representative(kind)
        for job in jobs:
            arguments = job.arguments(graph)
            serial, expected = time_gnnx(job, graph, arguments, BRIEF, threads=1)
            for count in _thread_counts():
                row, gain = serial, None
                if count > 1 and serial.ours.seconds:
                    row, result = time_gnnx(job, graph, arguments, BRIEF, threads=count)
                    if row.ours.seconds and _same(expected, result):
                        gain = serial.ours.seconds / row.ours.seconds
                    elif row.ours.seconds:
                        row.error = "the result differs from that of one thread"
                yield {
                    "job": job.name,
                    "graph": graph.name,
                    "threads": count,
                    "gnnx": measurement_record(row.ours),
                    "gain_ratio": gain,
                    "peak_bytes": row.ours.peak_bytes,
                    "error": row.error,
                }
