"""Graph neural networks that see more than 1-WL."""

import importlib
from typing import Any

_SUBMODULES = (
    *("data", "expressiveness", "models", "nn", "ops"),
    *("recipes", "robust", "train", "transforms"),
)


def __getattr__(name: str) -> Any:
    # Submodules load on first use, since torch and DGL take seconds to import.
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("gnnx_kernels.version").__version__
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
