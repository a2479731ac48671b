"""Where gnnx keeps files, and how it writes them without leaving half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def cache_dir() -> Path:
    """Return ``$GNNX_CACHE``, or else the user's cache directory. It may not exist yet."""
    return Path(os.environ.get("GNNX_CACHE") or platformdirs.user_cache_dir("gnnx")).expanduser()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Give an empty temporary file that replaces `path` when the block ends without an error.

    The temporary file has the suffix of `path` and is made on entry, so a path that cannot be
    written is refused before the block runs. A symbolic link is written through, and a replaced
    file keeps its permissions.
    """
    target, temporary = _start_temporary(path)
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Raise now what `atomic_write` would raise on entry, ahead of a long computation."""
    _start_temporary(path)[1].unlink()


def _start_temporary(path: PathLike) -> tuple[Path, Path]:
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not an ordinary file"
        raise OSError(f"Cannot write {path}: it is {kind}, so give the name of a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: create the folder {target.parent} first.")
    temporary = target.with_name(f".{target.stem[:40]}.{secrets.token_hex(6)}.tmp{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        message = f"Cannot write {path} ({error.strerror}): choose another folder."
        raise type(error)(message) from None
    return target, temporary
