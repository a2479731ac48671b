"""``gnnx expressiveness``."""

from typing import Annotated

from gnnx.cli import options
from gnnx.cli.options import Text, option
from gnnx.cli.start import importing


def expressiveness(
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
    """Count the pairs of graphs that a model tells apart, beside 1-WL and other models."""
    settings = options.gather(
        assignments,
        dataset=dataset,
        model=model,
        backbone=backbone,
        encodings=encodings,
        protocol=protocol,
    )

    with importing():
        from gnnx.expressiveness import expressiveness as measure
        from gnnx.expressiveness.settings import Settings
        from gnnx.train.config import checked_keys

    print(measure(out=out, **checked_keys(settings, Settings)).summary())
