"""The one module that imports DGL: ``from gnnx.dgl_compat import dgl``."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

import torch


def _graphbolt_cannot_load() -> bool:
    """GraphBolt has one binary for each torch release that it knows, and needs that very one."""
    spec = importlib.util.find_spec("dgl")
    if spec is None or spec.origin is None:
        return False
    folder = Path(spec.origin).with_name("graphbolt")
    builds = [path.stem for path in folder.glob("*graphbolt_pytorch_*")]
    release = torch.__version__.split("+")[0]
    return bool(builds) and not any(build.endswith(f"_{release}") for build in builds)


def _import_quietly() -> None:
    # With no backend named, DGL prints a notice and writes a file into the home folder.
    os.environ.setdefault("DGLBACKEND", "pytorch")
    if _graphbolt_cannot_load():
        sys.modules.setdefault("dgl.graphbolt", ModuleType("dgl.graphbolt"))
    # DGL 2 imports ogb, which asks PyPI for its latest version if it can import `outdated`.
    hidden = sys.modules.pop("outdated", None)
    sys.modules["outdated"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("dgl")
    finally:
        del sys.modules["outdated"]
        if hidden:
            sys.modules["outdated"] = hidden


if "dgl" not in sys.modules:
    _import_quietly()

import dgl  # noqa: E402

__all__ = ["dgl"]
