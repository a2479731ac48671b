"""Pictures, drawn without a screen and without touching pyplot's state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnnx.files import PathLike, atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
_STYLE: dict[str, Any] = {"layout": "constrained", "dpi": 110}


@contextmanager
def figure(path: PathLike, **options: Any) -> Iterator["Figure"]:
    """Give a `Figure`, made with `options`, and save it whole when the block ends."""
    from matplotlib import rc_context  # slow to import
    from matplotlib.figure import Figure

    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"Cannot draw into {path}: end its name in {', '.join(SUFFIXES)}.")
    # Labels hold users' names, in which a dollar sign is no formula.
    with atomic_write(path) as temporary, rc_context({"text.parse_math": False}):
        drawing = Figure(**_STYLE | options)
        yield drawing
        drawing.savefig(temporary)
