"""``gnnx attack``."""

from pathlib import Path
from typing import Annotated

import typer

from gnnx.cli import options
from gnnx.cli.options import Text, option
from gnnx.cli.start import importing


def attack(
    context: typer.Context,
    dataset: Annotated[
        Text,
        option("NAME_OR_PATH", "cora, citeseer, polblogs, ... Needed unless there is a --victim."),
    ] = None,
    method: Annotated[
        list[str] | None,
        option(
            "A,B",
            "nettack (the default), influence, gradient, random or adaptive, which follows the "
            "victim's own gradient. Several are set side by side.",
        ),
    ] = None,
    victim: Annotated[
        Path | None, option("RUN_DIR", "A run of train or pretrain. Default: train small GCNs.")
    ] = None,
    budget: Annotated[
        int | None, option("N", "Flips against each target. Default: its degree + 2.")
    ] = None,
    mode: Annotated[
        Text, option("NAME", "evasion (the default), or poisoning, which trains the victim again.")
    ] = None,
    targets: Annotated[
        Text, option("A,B", "The test nodes to attack. Default: 40 that the victim gets right.")
    ] = None,
    assignments: options.Assignments = None,
    out: options.Out = None,
) -> None:
    """Attack a node classifier, one target at a time.

    Writes how many targets stay correct.
    """
    settings = options.gather(context)
    if method:  # the option may be repeated, and each may hold a list
        settings["method"] = ",".join(method)
    with importing():
        from gnnx.robust.attack import attack as run_attack

    print(run_attack(out=out, **settings).summary())
