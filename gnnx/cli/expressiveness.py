"""``gnnx expressiveness``."""

from typing import Annotated

import typer

from gnnx.cli import options
from gnnx.cli.options import Text, option
from gnnx.cli.start import importing


def expressiveness(
    context: typer.Context,
    dataset: Annotated[
        Text, option("NAME", "brec, csl, sr25, exp, cexp or graph8c. Default: brec.")
    ] = None,
    model: Annotated[Text, option("NAME", "Any network of `train`. Default: idgnn-plus.")] = None,
    backbone: options.Backbone = None,
    encodings: options.Encodings = None,
    protocol: Annotated[
        Text, option("NAME", "untrained (the default), or brec for BREC's own, which trains.")
    ] = None,
    assignments: options.Assignments = None,
    out: options.Out = None,
) -> None:
    """Count the pairs of graphs that a model tells apart.

    1-WL and other models are counted beside it, unless you add --set compare=false.
    """
    settings = options.gather(context)
    with importing():
        from gnnx.expressiveness import expressiveness as measure

    print(measure(out=out, **settings).summary())
