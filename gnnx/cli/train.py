"""``gnnx train``."""

from pathlib import Path
from typing import Annotated, Any

import typer

Text = str | None


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def train(
    recipe: Annotated[
        Text, typer.Argument(help="A YAML file of settings, or the name of a built-in recipe.")
    ] = None,
    dataset: Annotated[
        Text, _option("NAME_OR_PATH", "ogbg-molhiv, cora, ogbl-ddi, ... Default: a generated one.")
    ] = None,
    task: Annotated[Text, _option("NAME", "node, link or graph. Default: the data set's.")] = None,
    model: Annotated[Text, _option("NAME", "gcn, gin, graphsnn, idgnn-fast or pgnn.")] = None,
    backbone: Annotated[
        Text, _option("NAME", "The layer under graphsnn and idgnn-fast: gin or gcn.")
    ] = None,
    encodings: Annotated[
        Text, _option("A,B", "Extra node features: walks, returns, cycles, anchors; or none.")
    ] = None,
    epochs: Annotated[int | None, _option("N", "Passes over the training data.")] = None,
    seeds: Annotated[int | None, _option("N", "How many runs to average. Default: 1.")] = None,
    device: Annotated[Text, _option("NAME", "Where to train: cpu.")] = None,
    assignments: Annotated[
        list[str] | None, _option("KEY=VALUE", "Any other setting. May be repeated.", "--set")
    ] = None,
    out: Annotated[
        Path | None, _option("DIR", "Where to write the run. Default: a new folder under runs/.")
    ] = None,
) -> None:
    """Train a model, select it on validation data, and write its test score and weights."""
    flags = {
        "dataset": dataset,
        "task": task,
        "model": model,
        "backbone": backbone,
        "encodings": encodings,
        "epochs": epochs,
        "seeds": seeds,
        "device": device,
    }
    settings: dict[str, Any] = {key: value for key, value in flags.items() if value is not None}
    for assignment in assignments or ():
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"Cannot read --set {assignment}: write KEY=VALUE, as in width=64.")
        if key in settings:
            raise ValueError(f"The setting {key!r} is given twice: keep one.")
        settings[key] = value

    from gnnx.cores import share_busy_cores

    share_busy_cores()

    from gnnx.train import train as run_training
    from gnnx.train.config import checked_keys

    run = run_training(recipe, out=out, **checked_keys(settings))
    print(run.summary())
