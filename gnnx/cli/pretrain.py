"""``gnnx pretrain``."""

from typing import Annotated

import typer

from gnnx.cli import options
from gnnx.cli.start import importing


def pretrain(
    context: typer.Context,
    recipe: options.Recipe = None,
    dataset: options.DatasetName = None,
    method: Annotated[
        options.Text, options.option("NAME", "grace, gca or groc. Default: grace.")
    ] = None,
    centrality: Annotated[
        options.Text, options.option("NAME", "GCA's: degree, pagerank or eigenvector.")
    ] = None,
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
    """Train a node encoder without labels.

    Writes its embeddings, and the score of a linear probe on them.
    """
    settings = options.gather(context)
    with importing():
        from gnnx.robust import contrastive

    print(contrastive.pretrain(recipe, out=out, resume=resume, **settings).summary())
