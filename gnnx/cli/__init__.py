"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import sys
from typing import Annotated

import typer

from gnnx.cli.attack import attack
from gnnx.cli.draw import draw
from gnnx.cli.expressiveness import expressiveness
from gnnx.cli.names import names
from gnnx.cli.options import Command
from gnnx.cli.precompute import precompute
from gnnx.cli.predict import predict
from gnnx.cli.pretrain import pretrain
from gnnx.cli.report import report
from gnnx.cli.sweep import sweep
from gnnx.cli.train import train

_USERS_ERRORS = (
    ValueError,
    TypeError,
    OSError,
    MemoryError,
    FloatingPointError,
    ModuleNotFoundError,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train, predict, precompute, pretrain, attack, expressiveness, sweep, report, draw):
    app.command(cls=Command)(command)
app.command("list")(names)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(f"gnnx {metadata.version('gnnx')}")
        raise typer.Exit


@app.callback()
def gnnx(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Graph neural networks that see more than 1-WL."""


def main() -> None:
    """Run the command line, and turn bad input into one line on stderr."""
    try:
        app(prog_name="gnnx")
    except _USERS_ERRORS as error:
        message = " ".join(str(error).split()) or type(error).__name__
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(1)
