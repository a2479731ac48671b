"""Files to one packed data set type, with its splits and metric."""

import importlib
from typing import TYPE_CHECKING, Any

from gnnx.data.dataset import Dataset, Edges, Features, Pairs, undirected

if TYPE_CHECKING:
    from gnnx.data.catalog import as_dataset, dataset_names, load_dataset, load_structure

__all__ = [
    "Dataset",
    "Edges",
    "Features",
    "Pairs",
    "as_dataset",
    "dataset_names",
    "load_dataset",
    "load_structure",
    "undirected",
]


def __getattr__(name: str) -> Any:
    # On first use, as the readers import Numba and SciPy and the types need neither.
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.catalog"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
