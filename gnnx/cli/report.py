"""``gnnx report``."""

from pathlib import Path
from typing import Annotated

import typer

from gnnx.cli.options import option
from gnnx.cli.start import importing


def report(
    runs: Annotated[list[Path], typer.Argument(help="Folders of runs, or of sweeps.")],
    out: Annotated[
        Path | None,
        option("FILE", "The picture to write. Default: curves.png in the first folder."),
    ] = None,
) -> None:
    """Set runs side by side, and draw their learning curves."""
    with importing(runs_torch=False):
        from gnnx.report import draw_curves
        from gnnx.report import report as table_of

    print(table_of(runs).to_string(index=False))
    if draw_curves(runs, picture := out or runs[0] / "curves.png"):
        print(f"Wrote {picture}")
