"""``gnnx sweep``."""

from typing import Annotated

import typer

from gnnx.cli import options
from gnnx.cli.start import importing

# Their values are lists, or text that may hold a comma.
_NEVER_SPLIT = ("dataset", "labels", "features", "search", "split_file")


def sweep(
    context: typer.Context,
    recipe: options.Recipe = None,
    assignments: Annotated[
        list[str] | None,
        options.option(
            "KEY=A,B,C",
            "The values to try. Join a list with +, as in encodings=none,walks+cycles.",
            "--set",
        ),
    ] = None,
    dataset: options.DatasetName = None,
    task: options.TaskName = None,
    model: options.ModelName = None,
    backbone: options.Backbone = None,
    encodings: options.Encodings = None,
    epochs: options.Epochs = None,
    seeds: options.Seeds = None,
    device: options.Device = None,
    out: options.Out = None,
) -> None:
    """Train with every combination of some values.

    Validation data picks the best. Run it again with the same --out to finish or widen it:
    finished runs are kept.

    \b
    gnnx sweep --dataset cora --set model=gcn,gat --set width=16,64
    """
    settings = options.gather(context)
    with importing():
        from gnnx.train import sweep as run_sweep

    if encodings:  # the option's commas join a list, as they do in `train`
        settings["encodings"] = encodings.replace(",", "+")
    varied = [key for key in settings if "," in str(settings[key]) and key not in _NEVER_SPLIT]
    grid = {key: [v.strip() for v in settings.pop(key).split(",") if v.strip()] for key in varied}
    print(run_sweep(recipe, grid=grid, out=out, **settings).summary())
