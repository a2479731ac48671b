"""Where named data sets are kept, and fetching those that are missing."""

import os
from pathlib import Path

from gnnx.files import cache_dir


def data_roots() -> list[Path]:
    """``$GNNX_DATA``, if it is set, and then the cache's own data folder."""
    roots = [os.environ.get("GNNX_DATA"), cache_dir() / "data"]
    return [Path(root).expanduser() for root in roots if root]


def locate(relative: str) -> Path:
    """Where this is or, failing that, where it can be put."""
    paths = [root / relative for root in data_roots()]
    found = [path for path in paths if path.exists()] or [*filter(writable, paths), *paths]
    return found[0]


def writable(path: Path) -> bool:
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    return os.access(existing, os.W_OK)


def fetched_file(relative: str, url: str) -> Path:
    """The path of a data file, which is downloaded if it is missing."""
    path = locate(relative)
    if not path.exists():
        from gnnx.data.download import download_file  # Pooch is slow to import

        download_file(url, path)
    return path


def fetched_folder(relative: str, url: str, content: str) -> Path:
    """The path of a data folder. If missing, it is the folder of a zip that holds `content`."""
    path = locate(relative)
    if not path.exists():
        from gnnx.data.download import download_folder

        download_folder(url, path, content)
    return path


def on_github(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
