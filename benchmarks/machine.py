"""What this machine offers: cores, a GPU, and the versions of everything that is timed."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, cast

import psutil

import gnnx_kernels as gk
from benchmarks.isolation import isolated
from gnnx_kernels.runtime.threads import available_threads
from gnnx_kernels.version import __version__

PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "python-graphblas",
    "pyfglt",
    "orbit-count",
    "networkit",
    "networkx",
    "torch",
    "dgl",
    "torch-geometric",
)


def threads() -> int:
    """The threads that gnnx and every peer may use: the CPU affinity, or OMP_NUM_THREADS."""
    return available_threads()


@cache
def why_no_gpu() -> str | None:
    """The reason that the kernels cannot be timed on a GPU, or None if they can."""

    def probe() -> list[str | None]:
        from numba import cuda

        if not cuda.is_available():
            return ["no CUDA device was found"]
        try:
            gk.closed_walks(([0], [1]), 2, device=cast(Any, "cuda"))
        except ValueError as error:
            return [f"the kernels refuse it: {error}"]
        return [None]

    outcome = isolated(probe, seconds=120)
    return outcome.failure or outcome.messages[0]


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def describe() -> dict[str, str]:
    """The facts that a reader needs beside the figures."""
    versions = {"Python": platform.python_version(), "gnnx": __version__}
    versions |= {name: found for name in PACKAGES if (found := _version(name))}
    memory = psutil.virtual_memory().total / 1e9
    return {
        "Machine": f"{_processor()}, {memory:.0f} GB, {platform.system()}",
        "Threads": str(threads()),
        "GPU": f"skipped: {why_no_gpu()}" if why_no_gpu() else "timed with device='cuda'",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
