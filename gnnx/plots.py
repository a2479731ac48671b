"""Pictures, drawn without a screen and without touching pyplot's state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from gnnx.files import PathLike, atomic_write

_SUFFIXES = (".png", ".svg", ".pdf")
_STYLE: dict[str, Any] = {"layout": "constrained", "dpi": 110}


@contextmanager
def figure(path: PathLike, **options: Any) -> Iterator[Figure]:
    """Give a `Figure`, made with `options`, and save it whole when the block ends."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"Cannot draw into {path}: end its name in {', '.join(_SUFFIXES)}.")
    # Labels hold users' names, in which a dollar sign is no formula.
    with atomic_write(path) as temporary, rc_context({"text.parse_math": False}):
        drawing = Figure(**_STYLE | options)
        yield drawing
        drawing.savefig(temporary)
