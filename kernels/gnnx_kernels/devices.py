"""Where data is and where a kernel runs. Nothing here loads CUDA until a GPU is asked for."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any

Device = Any
"""``"cpu"``, ``"cuda"``, ``"cuda:1"``, a ``torch.device``, or None for where the graph is."""

_NAME = re.compile(r"cpu|cuda(:\d+)?")


def device_of(value: Any) -> str:
    """``"cpu"``, or ``"cuda:N"`` for an array, a graph or a pair of arrays on a GPU."""
    device = getattr(value, "device", None)
    if type(device) is str:  # NumPy's arrays and a `Graph`: the usual case, and a quick one
        return device
    if device is None:
        if isinstance(value, (tuple, list)):
            return device_of(value[0]) if len(value) == 2 else "cpu"
        edge_index = getattr(value, "edge_index", None)
        return "cpu" if edge_index is None else device_of(edge_index)
    name = str(device)
    if name.startswith("<CUDA"):  # CuPy's
        return f"cuda:{device.id}"
    return name if name.startswith("cuda") else "cpu"


def choose(device: Device, home: str) -> str:
    """``"cpu"`` or ``"cuda:N"``: where to work on data that is on `home`."""
    if device is None:
        return home
    name = str(device)
    if not _NAME.fullmatch(name):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if name in ("cpu", home):
        return name
    if name == "cuda" and home != "cpu":
        return home
    from gnnx_kernels.runtime import cuda

    return cuda.find(name)


def refuse_gpu(kernel: str, graph: Any, device: Device) -> None:
    """For a kernel that has no CUDA version."""
    if str(device_of(graph) if device is None else device).startswith("cuda"):
        raise ValueError(f"{kernel} has no GPU version; pass device='cpu'.")


def working_on(device: str) -> AbstractContextManager[None]:
    """Put the block's CuPy operations on the stream that the kernels use on `device`."""
    if device == "cpu":
        return nullcontext()
    from gnnx_kernels.runtime import cuda

    return cuda.on(device)
