"""``gnnx pretrain``."""

from typing import Annotated

import typer

from gnnx.cli import options
from gnnx.cli.options import Text, option
from gnnx.cli.start import importing


def pretrain(
    context: typer.Context,
    recipe: Annotated[
        Text,
        typer.Argument(help="A YAML file of settings, or a recipe such as cora-groc."),
    ] = None,
    dataset: Annotated[
        Text,
        option(
            "NAME_OR_PATH",
            "cora, citeseer, pubmed, or your own graph, which needs no labels. Default: a "
            "generated one.",
        ),
    ] = None,
    method: Annotated[Text, option("NAME", "grace, gca or groc. Default: grace.")] = None,
    centrality: Annotated[Text, option("NAME", "GCA's: degree, pagerank or eigenvector.")] = None,
    model: Annotated[
        Text,
        option(
            "NAME", "The encoder: gcn (the default), sage, gat, gin or any node model.", "--model"
        ),
    ] = None,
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
