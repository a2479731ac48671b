"""The folder of a run, and the files in it."""

import itertools
import json
import platform
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

import gnnx
from gnnx.files import PathLike, atomic_write

if TYPE_CHECKING:
    from gnnx.settings import Settings

# The version of every file of a run. Raise it only along with code that still reads the older ones.
FORMAT = 1
RECIPE, RESULT, CHECKPOINTS = "recipe.yaml", "result.json", "checkpoints"
_LOCK = ".lock"
_WORK = (RESULT, "*seed-*.safetensors", f"{CHECKPOINTS}/*seed-*")
FILES = (RECIPE, *_WORK, f"{CHECKPOINTS}/data-*")
_NOTES_SHOWN = 5


@dataclass(frozen=True)
class Finished(ABC):
    """What a command wrote: its folder, and what result.json holds."""

    folder: Path
    result: dict[str, Any] = field(repr=False)

    @abstractmethod
    def headlines(self) -> list[str]:
        """The lines that say what came out."""

    def summary(self) -> str:
        """What the command prints."""
        notes = self.result["notes"]
        lines = [*self.headlines(), *(f"Note: {note}" for note in notes[:_NOTES_SHOWN])]
        if len(notes) > _NOTES_SHOWN:
            lines.append(f"{len(notes) - _NOTES_SHOWN} more notes are in {RESULT}.")
        return "\n".join([*lines, f"Wrote {self.folder}"])


def check_unused(out: PathLike | None, writes: Sequence[str] = ()) -> None:
    """Refuse a folder that holds a run, or a file that matches one of the patterns `writes`."""
    if out is None:
        return
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file: give a folder to write the run into.")
    if (folder / RECIPE).exists() or _has_work(folder):
        unfinished = (folder / CHECKPOINTS).is_dir() and not (folder / RESULT).exists()
        remedy = "add --resume to finish it" if unfinished else "delete it"
        raise FileExistsError(f"{folder} already holds a run: choose another folder, or {remedy}.")
    for pattern in writes:
        for path in folder.glob(pattern):
            raise FileExistsError(f"The run would replace {path}: choose another folder.")


@contextmanager
def claim(
    out: PathLike | None,
    config: "Settings",
    name: str,
    resume: bool = False,
    writes: Sequence[str] = (),
) -> Iterator[Path]:
    """Take `out`, or else a new folder runs/`name`, and write the settings there.

    One process at a time has a folder. A run that saves nothing leaves nothing. `writes` has the
    patterns of the command's own files, which must not be there yet.
    """
    folder = new_folder(name) if out is None else Path(out).expanduser()
    is_ours = out is None or not folder.exists()
    if not (resume and (folder / RECIPE).exists()):
        check_unused(folder, writes)
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise FileExistsError(f"Another run is writing into {folder}: choose another.") from None
    except OSError as error:
        raise _cannot_write(folder, error) from None
    wrote_recipe = False
    try:
        if not resume:
            check_unused(folder)  # again, as another run may have come and gone
        if wrote_recipe := not (folder / RECIPE).exists():
            with atomic_write(folder / RECIPE) as path:
                text = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False)
                path.write_text(text, encoding="utf-8")
        yield folder
    finally:
        (folder / _LOCK).unlink(missing_ok=True)
        lock.release()
        if wrote_recipe and not _has_work(folder):
            (folder / RECIPE).unlink(missing_ok=True)
            for mark in folder.glob(f"{CHECKPOINTS}/data-????????"):
                mark.unlink()
            for empty in (folder / CHECKPOINTS, folder)[: 1 + is_ours]:
                with suppress(OSError):
                    empty.rmdir()


def write_result(folder: Path, facts: dict[str, Any], name: str = RESULT) -> dict[str, Any]:
    """Write result.json, which marks a run as finished, and return what it holds."""
    versions = {"gnnx": gnnx.__version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("torch", "dgl", "numba", "numpy", "ogb")}
    text = json.dumps({"format": FORMAT} | facts | {"versions": versions})
    result = json.loads(text, parse_constant=lambda _: None)  # JSON has no NaN
    with atomic_write(folder / name) as path:
        path.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    return result


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {folder}: give the folder of a run.")
    if not path.is_file():
        if (folder / RECIPE).is_file():
            raise FileNotFoundError(f"The run in {folder} is not finished: --resume it first.")
        raise FileNotFoundError(f"{folder} has no {RESULT}: give the folder of a run.")
    try:
        result = json.loads(path.read_bytes())
    except ValueError:
        raise ValueError(f"{path} is damaged: restore it, or train again.") from None
    check_format(path, result)
    return result


def check_format(path: Path, facts: Any) -> None:
    version = facts.get("format") if isinstance(facts, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{path} was not written by gnnx: give the folder of a run.")
    if version > FORMAT:
        raise ValueError(f"{path} has format {version}, from a later release: upgrade gnnx.")


def new_folder(name: str) -> Path:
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


def _has_work(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _WORK)


def _cannot_write(folder: Path, error: OSError) -> OSError:
    return type(error)(f"Cannot write the run into {folder} ({error.strerror}): choose another.")
