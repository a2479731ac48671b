"""What a new process pays: the import, and each kernel's first call with and without a cache."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.isolation import run_python
from benchmarks.plan import Plan
from benchmarks.verdicts import Record, under

IMPORT_SECONDS, COMPILE_SECONDS, LOAD_SECONDS = 1, 10, 1

_IMPORT = """
import time
start = time.perf_counter()
import gnnx_kernels
print(time.perf_counter() - start)
"""
_FIRST_CALL = "from benchmarks.first_call import main; main({!r}, {})"
_ONE_JOB_A_KERNEL = (
    "anchors",
    "pairs",
    "walks6",
    "returns",
    "overlap",
    "coefficients",
    "ego",
    "cycles5",
)


def _printed(code: str, cache: str) -> Any:
    return json.loads(run_python("-c", code, NUMBA_CACHE_DIR=cache))


def _target(what: str, seconds: float, most: float) -> Record:
    return {"target": f"{what} under {most} s", "verdict": under(seconds, most)}


def first_calls(plan: Plan) -> Iterator[Record]:
    """Each kernel gets an empty cache of its own, so that none profits from another's work."""
    with tempfile.TemporaryDirectory() as cache:
        seconds = median(_printed(_IMPORT, cache) for _ in range(3))
        compiled = len(list(Path(cache).rglob("*.nbi")))
    yield {
        "job": "import gnnx_kernels",
        "cold_seconds": seconds,
        "targets": [
            _target("import", seconds, IMPORT_SECONDS),
            {"target": "compiles nothing", "verdict": under(compiled, 1)},
        ],
    }
    for job in plan.among(*(plan.jobs or _ONE_JOB_A_KERNEL)):
        with tempfile.TemporaryDirectory() as cache:
            cold, *others = _printed(_FIRST_CALL.format(job.name, True), cache)
            (cached,) = _printed(_FIRST_CALL.format(job.name, False), cache)
        yield {
            "job": job.name,
            "cold_seconds": cold,
            "other_shapes_seconds": sum(others),
            "cached_seconds": cached,
            "targets": [
                _target("compile", max(cold, *others), COMPILE_SECONDS),
                _target("load", cached, LOAD_SECONDS),
            ],
        }
