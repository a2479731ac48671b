"""``gnnx pretrain``."""

from typing import Annotated

from gnnx.cli import options
from gnnx.cli.start import importing


def pretrain(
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
    """Train a node encoder without labels, and write its embeddings and a linear probe's score."""
    settings = options.gather(
        assignments,
        dataset=dataset,
        method=method,
        centrality=centrality,
        model=model,
        backbone=backbone,
        encodings=encodings,
        epochs=epochs,
        seeds=seeds,
        device=device,
    )

    with importing():
        from gnnx.robust import contrastive
        from gnnx.train.config import checked_keys

    settings = checked_keys(settings, contrastive.PretrainConfig)
    print(contrastive.pretrain(recipe, out=out, resume=resume, **settings).summary())
