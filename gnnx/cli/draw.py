"""``gnnx draw``."""

from pathlib import Path
from typing import Annotated

import typer

from gnnx.cli.options import option
from gnnx.cli.start import importing


def draw(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run of --model rwnn.")],
    out: Annotated[
        Path, option("FILE", "A picture (.png, .svg or .pdf), or the weights as arrays (.npz).")
    ],
    network: Annotated[int, option("N", "Which seed's or fold's network. Default: 0.")] = 0,
) -> None:
    """Draw or export the hidden graphs of an RWNN run."""
    with importing(runs_torch=False):
        from gnnx.train.hidden_graphs import draw_hidden_graphs

    graphs, nodes, _ = draw_hidden_graphs(run, out, network).shape
    print(f"Wrote {graphs} hidden graphs of {nodes} nodes to {out}")
