"""``gnnx predict``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from gnnx.cli.options import Device, Text, option
from gnnx.cli.start import importing


def predict(
    run: Annotated[Path, Argument(metavar="RUN_DIR", help="The folder of a finished run.")],
    out: Annotated[Path, option("FILE.csv", "Where to write a row for each row of the input.")],
    data: Annotated[
        Text,
        Argument(
            metavar="INPUT",
            help="What --dataset takes, with or without labels. For a link or pair run, also a "
            "table with the columns src_id and dst_id. Default: the run's own data set.",
        ),
    ] = None,
    graph: Annotated[
        Text, option("NAME_OR_PATH", "The graph that the pairs lie in. Default: the run's own.")
    ] = None,
    device: Device = None,
) -> None:
    """Apply a run to new molecules, graphs, nodes or pairs.

    Writes the predictions as CSV.
    """
    with importing():
        from gnnx.train.predict import predict as apply

    table = apply(run, data, out, graph=graph, device=device or "cpu")
    failed = int(table["error"].notna().sum()) if table.columns[-1] == "error" else 0
    without = f", of which {failed:,} have an error and no prediction" if failed else ""
    print(f"Wrote {out}: {len(table):,} rows{without}")
