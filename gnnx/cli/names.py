"""``gnnx list``."""

import textwrap
from typing import Annotated

import typer

from gnnx.cli.start import importing
from gnnx.names import known_name


def names(
    kind: Annotated[
        str | None, typer.Argument(help="datasets, models, encodings, recipes or settings.")
    ] = None,
) -> None:
    """List the data sets, models, recipes and settings."""
    with importing(runs_torch=False):
        from gnnx.train import known_names

    known = known_names()
    for each in [known_name(kind, known, "kind of name")] if kind else known:
        lines = textwrap.wrap(", ".join(known[each]), break_on_hyphens=False)
        print(f"{each}:", *lines, sep="\n  ")
