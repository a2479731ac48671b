"""Published data sets that are pickles. Only arrays and plain containers are built from them,
so no file can run code."""

import io
import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gnnx.data.tables import damaged

_REBUILD_ARRAY: Any = np.empty(0).__reduce__()[0]
_DAMAGE = (
    *(pickle.UnpicklingError, EOFError, OSError, RuntimeError),
    *(AttributeError, LookupError, TypeError, ValueError),
)


class Stored:
    """Stands in for a SciPy matrix or a PyG graph, and receives its attributes."""


def load_pickle(path: Path, expected: type) -> Any:
    """Load a file that `pickle` wrote."""
    try:
        with open(path, "rb") as file:
            content = _Unpickler(file, encoding="latin1").load()
    except _DAMAGE as error:
        raise damaged(path, f"cannot be read ({error})") from None
    if not isinstance(content, expected):
        raise damaged(path, f"holds a {type(content).__name__}")
    return content


def load_saved_arrays(path: Path) -> dict[str, Any]:
    """Load a dict of NumPy arrays that ``torch.save`` wrote."""
    import torch

    allowed: list = [np.ndarray, np.dtype, *{type(np.dtype(code)) for code in "bBhHiIlLqQfd"}]
    allowed += [(_REBUILD_ARRAY, f"numpy.{c}.multiarray._reconstruct") for c in ("core", "_core")]
    try:
        with torch.serialization.safe_globals(allowed):
            content = torch.load(path, weights_only=True)
    except _DAMAGE:
        content = None
    if not isinstance(content, dict):
        raise damaged(path, "is damaged or holds something other than a dict of arrays")
    return content


def _storage(saved: bytes) -> Any:
    """A tensor's memory is a pickle inside the pickle, which torch itself would load unchecked."""
    import torch

    return torch.load(io.BytesIO(saved), map_location="cpu", weights_only=True)


def _tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> np.ndarray:
    import torch

    flat = torch.empty(0, dtype=storage.dtype).set_(storage)
    return flat.as_strided(shape, strides, offset).numpy()


# By package and name, as the modules inside each package have moved over the years.
_ALLOWED = {
    ("numpy", "_reconstruct"): _REBUILD_ARRAY,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("scipy", "csr_matrix"): Stored,
    ("torch_geometric", "Data"): Stored,
    ("torch", "_load_from_bytes"): _storage,
    ("torch", "_rebuild_tensor_v2"): _tensor,
    ("collections", "OrderedDict"): OrderedDict,
    ("collections", "defaultdict"): defaultdict,
    ("__builtin__", "list"): list,
    ("builtins", "list"): list,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (found := _ALLOWED.get((module.partition(".")[0], name))) is None:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a data file")
        return found
