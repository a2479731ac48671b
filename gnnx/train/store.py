"""The folder of a run, and the files in it."""

import itertools
import json
import platform
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import yaml

from gnnx.data.dataset import offsets_of
from gnnx.files import atomic_write
from gnnx.train.config import Config
from gnnx.train.loop import Fit
from gnnx.train.tasks import Task
from gnnx_kernels.version import __version__

# The version of every file here. Raise it only along with code that still reads the older ones.
FORMAT = 1
_RECIPE, _RESULT, _ANCHORS = "recipe.yaml", "result.json", "anchors.npz"


def check_unused(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file: give a folder to write the run into.")
    if (folder / _RECIPE).exists() or _has_results(folder):
        raise FileExistsError(f"{folder} already holds a run: choose another folder, or delete it.")


@contextmanager
def claim(out: Path | None, config: Config, name: str) -> Iterator[Path]:
    """Take `out`, or else a new folder under runs/. A run that saves nothing leaves nothing."""
    folder = out or _new_folder(f"{name}-{config.model}")
    is_ours = out is None or not out.exists()
    check_unused(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / _RECIPE, "x", encoding="utf-8") as file:  # of two runs, one fails here
            yaml.safe_dump(config.model_dump(mode="json"), file, sort_keys=False)
    except OSError as error:
        raise _cannot_write(folder, error) from None
    try:
        yield folder
    finally:
        if not any(folder.glob("seed-*.safetensors")):
            (folder / _RECIPE).unlink(missing_ok=True)
            if is_ours:
                with suppress(OSError):
                    folder.rmdir()


def save_weights(folder: Path, config: Config, fit: Fit) -> None:
    facts = {
        "format": str(FORMAT),
        "config": config.model_dump_json(),
        "problem": json.dumps(asdict(fit.network.problem)),
    }
    with atomic_write(folder / f"seed-{fit.seed}.safetensors") as path:
        path.write_bytes(safetensors.torch.save(fit.network.state_dict(), facts))


def save_anchor_sets(folder: Path, sets: Sequence[np.ndarray]) -> None:
    offsets = offsets_of(np.array([len(members) for members in sets]))
    with atomic_write(folder / _ANCHORS) as path:
        np.savez(path, format=FORMAT, nodes=np.concatenate(sets), offsets=offsets)


def save_result(folder: Path, task: Task, fits: Sequence[Fit]) -> dict[str, Any]:
    packages = ("torch", "dgl", "numba", "numpy", "ogb")
    result = {
        "format": FORMAT,
        "dataset": task.dataset.name,
        "task": task.dataset.task,
        "model": task.config.model,
        "metric": task.dataset.metric,
        "test": _spread([fit.test for fit in fits]),
        "valid": _spread([fit.valid for fit in fits]),
        "seconds_per_epoch": statistics.fmean(fit.seconds_per_epoch for fit in fits),
        "parameters": sum(parameter.numel() for parameter in fits[0].network.parameters()),
        "seeds": [fit.seed for fit in fits],
        "best_epochs": [fit.best_epoch for fit in fits],
        "notes": task.notes,
        "config": task.config.model_dump(mode="json"),
        "versions": {"gnnx": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in packages},
        "history": [fit.history for fit in fits],
    }
    with atomic_write(folder / _RESULT) as path:
        path.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    return result


def _spread(runs: list[float]) -> dict[str, Any]:
    std = statistics.stdev(runs) if len(runs) > 1 else 0.0
    return {"mean": statistics.fmean(runs), "std": std, "runs": runs}


def _has_results(folder: Path) -> bool:
    return any(any(folder.glob(name)) for name in (_RESULT, _ANCHORS, "seed-*.safetensors"))


def _new_folder(name: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise _cannot_write(folder, error) from None
        break
    return folder


def _cannot_write(folder: Path, error: OSError) -> OSError:
    return type(error)(f"Cannot write the run into {folder} ({error.strerror}): choose another.")
