"""Graph neural networks that see more than 1-WL.

gnnx.train            train, predict, sweep, report and load_run, as the commands of those names
gnnx.data             load_dataset, and as_dataset for your own files and graphs
gnnx.nn, gnnx.models  layers on DGL graphs, and whole networks
gnnx.transforms       distances, walks, cycles and overlaps as DGL or PyG transforms
gnnx.robust           attack.attack and contrastive.pretrain
gnnx.expressiveness   which graphs a model tells apart
gnnx_kernels          the kernels, from a graph to NumPy arrays
"""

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


def __dir__() -> list[str]:
    return [*_SUBMODULES, "__version__"]
