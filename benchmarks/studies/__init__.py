"""The sections of a full run beside the table of CPU peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.plan import Plan
from benchmarks.studies import gpu, molecule, scaling, startup
from benchmarks.verdicts import Record


@dataclass(frozen=True)
class Study:
    title: str
    run: Callable[[Plan], Iterator[Record]]
    columns: dict[str, str]  # the key in a record, and its heading


STUDIES = {
    "gpu": Study(
        "On the GPU, with the data already there",
        gpu.beside_peers,
        {
            "job": "Job",
            "graph": "Graph",
            "gnnx": "gnnx",
            "upload": "To the GPU",
            "download": "Back",
            "cpu": f"On {gpu.CPU_THREADS} CPU threads",
            "rival": "Against",
            "peer": "Peer",
            "rival_ratio": "Speed-up",
            "targets": "Target",
        },
    ),
    "molecule": Study(
        "One call on one molecule",
        molecule.one_molecule,
        {"job": "Job", "input": "Input", "gnnx": "Time", "targets": "Target"},
    ),
    "startup": Study(
        "Import and first call, in fresh processes",
        startup.first_calls,
        {
            "job": "Call",
            "cold_seconds": "Empty cache",
            "other_shapes_seconds": "Then on other shapes",
            "cached_seconds": "Filled cache",
            "targets": "Target",
        },
    ),
    "growth": Study(
        "Growth with the number of edges",
        scaling.growth,
        {
            "job": "Job",
            "graph": "Shape",
            "edges": "Edges",
            "gnnx": "Time",
            "edge_seconds": "Per edge",
            "peak_bytes": "Memory",
            "checked": "Checked",
        },
    ),
    "threads": Study(
        "Growth with threads",
        scaling.threads,
        {
            "job": "Job",
            "graph": "Graph",
            "threads": "Threads",
            "gnnx": "Time",
            "gain_ratio": "Gain",
            "peak_bytes": "Memory",
        },
    ),
}
