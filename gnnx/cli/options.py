"""The options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

Text = str | None


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Recipe = Annotated[
    Text, typer.Argument(help="A YAML file of settings, or the name of a built-in recipe.")
]
DatasetName = Annotated[
    Text, option("NAME_OR_PATH", "ogbg-molhiv, cora, MUTAG, your own files, ...", "--dataset")
]
TaskName = Annotated[Text, option("NAME", "node, link, pair or graph. Default: the data set's.")]
ModelName = Annotated[
    Text,
    option(
        "NAME",
        "gcn, sage, gat, gin, gatedgcn, pgnn, idgnn, idgnn-fast, idgnn-plus, graphsnn, rwnn, ...",
        "--model",
    ),
]
Backbone = Annotated[
    Text, option("NAME", "The layer under the ID-GNNs and graphsnn: gcn, sage, gat or gin.")
]
Encodings = Annotated[
    Text, option("A,B", "Extra node features: walks, returns, cycles, anchors, degree; or none.")
]
Epochs = Annotated[int | None, option("N", "Passes over the training data.")]
Seeds = Annotated[int | None, option("N", "How many runs to average.")]
Device = Annotated[Text, option("NAME", "Where to run: cpu or cuda.")]
Assignments = Annotated[
    list[str] | None, option("KEY=VALUE", "Any other setting. May be repeated.", "--set")
]
Out = Annotated[
    Path | None, option("DIR", "Where to write the run. Default: a new folder under runs/.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the run in --out.")]


def gather(assignments: Iterable[str] | None, **flags: Any) -> dict[str, Any]:
    """One dictionary of the options that were given, and each ``--set KEY=VALUE``."""
    settings = {key: value for key, value in flags.items() if value is not None}
    for assignment in assignments or ():
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"Cannot read --set {assignment}: write KEY=VALUE, as in width=64.")
        if key in settings:
            raise ValueError(f"The setting {key!r} is given twice: keep one.")
        settings[key] = value
    return settings
