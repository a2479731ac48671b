"""The kernels as DGL transforms. `gnnx.transforms.pyg` has the same for PyTorch Geometric."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnnx.transforms.for_dgl import (
        AnchorDistances,
        ClosedWalks,
        CycleCounts,
        ReturnProbabilities,
        StructuralCoefficients,
    )

__all__ = [
    "AnchorDistances",
    "ClosedWalks",
    "CycleCounts",
    "ReturnProbabilities",
    "StructuralCoefficients",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the encodings and the cache need neither DGL nor PyG.
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.for_dgl"), name)
    if name == "pyg":
        return importlib.import_module(f"{__name__}.pyg")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
