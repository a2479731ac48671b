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
    """Print a table across runs, and draw their learning curves."""
    with importing(runs_torch=False):
        from gnnx.report import report as make_report

    picture = out or runs[0] / "curves.png"
    print(make_report(runs, picture).to_string(index=False))
    print(f"Wrote {picture}")
