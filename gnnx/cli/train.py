"""``gnnx train``."""

import os

from gnnx.cli import options
from gnnx.cli.start import importing


def train(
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
    """Train a model, select it on validation data, and write its test score and weights.

    With no data set, it trains on a generated one.
    """
    settings = options.gather(
        assignments,
        dataset=dataset,
        task=task,
        model=model,
        backbone=backbone,
        encodings=encodings,
        epochs=epochs,
        seeds=seeds,
        device=device,
    )

    with importing():
        from gnnx.train import train as run_training
        from gnnx.train.config import checked_keys

    run = run_training(recipe, out=out, resume=resume, **checked_keys(settings))
    if os.environ.get("RANK", "0") == "0":
        print(run.summary())
