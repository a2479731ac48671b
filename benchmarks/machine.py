"""What this machine offers: cores, a GPU, and the versions of everything that is timed."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.isolation import isolated
from gnnx_kernels.runtime.threads import available_threads
from gnnx_kernels.version import __version__

PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "numba-cuda",
    "cupy-cuda12x",
    "cupy-cuda13x",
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
def _find_gpu() -> tuple[str, str | None]:
    """The card's name, or else the reason that there is none to time."""

    def probe() -> list[tuple[str, str | None]]:
        try:
            from gnnx_kernels.runtime import cuda

            cuda.find("cuda")
        except ValueError as error:
            return [("", str(error).partition("; ")[0])]
        if cuda.SIMULATED:
            return [("", "NUMBA_ENABLE_CUDASIM is set")]
        return [(cuda.xp.cuda.runtime.getDeviceProperties(0)["name"].decode(), None)]

    outcome = isolated(probe, seconds=120)
    return ("", outcome.failure) if outcome.failure else outcome.messages[0]


def why_no_gpu() -> str | None:
    """The reason that the kernels cannot be timed on a GPU, or None if they can."""
    return _find_gpu()[1]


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
        "GPU": f"skipped: {why_no_gpu()}" if why_no_gpu() else _find_gpu()[0],
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
