"""A training run in mid-course, as one file of tensors and JSON."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
from torch import Tensor

from gnnx.files import atomic_write
from gnnx.store import FORMAT, check_format


class Stored(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]

    def group(self, name: str) -> dict[str, Tensor]:
        """The tensors that `grouped` put under `name`."""
        prefix = f"{name}/"
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


def grouped(**groups: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{name}/{k}": v for name, group in groups.items() for k, v in group.items()}


def write_tensors(path: Path, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
    """Write a safetensors file, with each fact as JSON in its metadata."""
    metadata = {key: json.dumps(value) for key, value in ({"format": FORMAT} | facts).items()}
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    own = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
    with atomic_write(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(own, metadata))


def read_tensors(path: Path) -> Stored:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = {key: json.loads(text) for key, text in (file.metadata() or {}).items()}
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, json.JSONDecodeError):
        raise ValueError(f"{path} is damaged: restore it, or delete it and train again.") from None
    check_format(path, facts)
    return Stored(tensors, facts)
