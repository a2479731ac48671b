"""Time a kernel's first calls. This runs in a fresh process, and prints seconds as JSON."""

import json
import time

from benchmarks import generators
from benchmarks.graphs import GENERATED, BenchGraph
from benchmarks.jobs import JOBS


def main(name: str, all_shapes: bool) -> None:
    job = JOBS[name]
    # Small enough that the work itself is lost beside compiling or loading.
    shapes = [generators.power_law, generators.molecules, generators.road, generators.dense]
    if name in ("returns", "ego", "cycles6"):
        shapes = [generators.molecules, generators.road]
    seconds = []
    for generate in shapes if all_shapes else shapes[:1]:
        graph = BenchGraph.from_edges(generate.__name__, GENERATED, generate(10_000))
        start = time.perf_counter()
        job.bind(graph.matrix, job.arguments(graph))()  # drawing anchor sets compiles too
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))
