"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Text = str | None
# The other arguments of the commands and of their Python functions.
_NOT_SETTINGS = ("assignments", "recipe", "out", "resume", "show_progress", "grid")
_TWO_ASSIGNMENTS = re.compile(r"[\w-]+=[\w.+-]+[,; ]+[\w-]+=")


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Recipe = Annotated[
    Text, typer.Argument(help="A YAML file of settings, or a name in `gnnx list recipes`.")
]
DatasetName = Annotated[
    Text,
    option(
        "NAME_OR_PATH", "Your own file or folder, or a name in `gnnx list datasets`.", "--dataset"
    ),
]
TaskName = Annotated[Text, option("NAME", "node, link, pair or graph. Default: the data set's.")]
ModelName = Annotated[
    Text,
    option(
        "NAME",
        "gcn, sage, gat, gin, gatedgcn, pgnn, idgnn, idgnn-fast, graphsnn, or another of "
        "`gnnx list models`. Default: one that suits the data.",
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
    list[str] | None,
    option("KEY=VALUE", "Any other setting, as in seed=1. May be repeated.", "--set"),
]
Out = Annotated[
    Path | None, option("DIR", "Where to write the run. Default: a new folder under runs/.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the run in --out.")]


class Command(TyperCommand):
    """Says how to give a setting that was typed as an option, such as ``--lr``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        known = [name for each in self.get_params(ctx) for name in each.opts if "--" in name]
        for name in (word.partition("=")[0] for word in args if re.match(r"--\w", word)):
            if "--set" in known and name not in known:
                raise ValueError(
                    f"Unknown option {name}: give a setting as --set {name[2:]}=VALUE. The options "
                    f"are {', '.join(known)}."
                )
        return super().parse_args(ctx, args)


def gather(context: typer.Context) -> dict[str, Any]:
    """The settings that a command was given: its own options, and each ``--set KEY=VALUE``."""
    given = {key: value for key, value in context.params.items() if value not in (None, ())}
    settings = {key: value for key, value in given.items() if key not in _NOT_SETTINGS}
    assignments = given.get("assignments", ())
    is_stray = "=" in given.get("recipe", "") and not Path(given["recipe"]).exists()
    if is_stray or any(_TWO_ASSIGNMENTS.match(each) for each in assignments):
        raise ValueError("Each setting needs its own --set, as in --set width=64 --set layers=2.")
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"Cannot read --set {assignment}: write KEY=VALUE, as in width=64.")
        key = key.lower().replace("-", "_")
        if key in _NOT_SETTINGS:
            raise ValueError(f"Unknown setting {key!r}: it is no part of a run's recipe.")
        if key in settings:
            raise ValueError(f"The setting {key!r} is given twice: keep one.")
        settings[key] = value
    return settings
