"""``gnnx train``."""

import os

import typer

from gnnx.cli import options
from gnnx.cli.start import importing


def train(
    context: typer.Context,
    recipe: options.Recipe = None,
    dataset: options.DatasetName = None,
    task: options.TaskName = None,
    model: options.ModelName = None,
    backbone: options.Backbone = None,
    encodings: options.Encodings = None,
    epochs: options.Epochs = None,
    seeds: options.Seeds = None,
    device: options.Device = None,
    assignments: options.Assignments = None,
    out: options.Out = None,
    resume: options.Resume = False,
) -> None:
    """Train a model, and write its test score and weights.

    Validation data picks the epoch. Every setting has a default that suits the data set and the
    model, and the run's recipe.yaml lists them all. The ones most often given to --set are width,
    layers, lr, dropout, batch_size, seed and split.

    \b
    gnnx train                  # a generated data set, offline
    gnnx train --dataset cora --model gat --seeds 5
    gnnx train --dataset molecules.csv --set width=128 --set lr=0.003
    """
    settings = options.gather(context)
    with importing():
        from gnnx.train import train as run_training

    run = run_training(recipe, out=out, resume=resume, **settings)
    if os.environ.get("RANK", "0") == "0":
        print(run.summary())
