"""Downloads. Nothing appears under its final name until it is whole."""

import tempfile
import zipfile
import zlib
from pathlib import Path

import pooch

from gnnx.progress import Report, console, progress_bar

_TIMEOUT_SECONDS = 30


def download_file(url: str, path: Path) -> None:
    with _scratch(path) as scratch:
        _fetch(url, Path(scratch), path).replace(path)


def download_folder(url: str, path: Path, content: str) -> None:
    """Fetch a zip archive and make `path` of its one folder in which `content` matches."""
    with _scratch(path) as scratch:
        unpacked = Path(scratch) / "unpacked"
        try:
            with zipfile.ZipFile(_fetch(url, Path(scratch), path)) as archive:
                archive.extractall(unpacked)
            (found,) = unpacked.glob(f"[!_]*/{content}")
        except (zipfile.BadZipFile, zlib.error, ValueError):
            raise _failed(url, path, "it is not the archive of a data set") from None
        try:
            found.parent.rename(path)
        except OSError:
            if not path.is_dir():  # otherwise another run has just downloaded it
                raise


def _scratch(path: Path) -> tempfile.TemporaryDirectory[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent)


def _fetch(url: str, scratch: Path, goal: Path) -> Path:
    console.print(f"Downloading {url}")
    path = scratch / "download"
    with progress_bar(goal.name) as report:
        fetch = pooch.HTTPDownloader(_Bar(report), chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
        try:
            with open(path, "wb") as file:
                fetch(url, file, None)
        except OSError as error:
            response = getattr(error, "response", None)
            cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
            raise _failed(url, goal, error.strerror or cause) from None
    return path


def _failed(url: str, goal: Path, cause: str) -> OSError:
    return OSError(
        f"Cannot download {url} ({cause}): try again, put a copy at {goal}, "
        "or set GNNX_DATA to a folder that has one."
    )


class _Bar:
    """The part of tqdm's interface that Pooch calls."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.total = 0
        self.done = 0

    def update(self, size: int) -> None:
        self.done += size
        self.report(self.done / self.total if self.total else 0, f"{self.done / 1e6:.1f} MB")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
