"""The progress bar of every long job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

# On stderr, so that stdout holds results alone. Text is printed as it is, never read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Report(Protocol):
    def __call__(self, fraction: float, status: str | None = None, /) -> None: ...


@contextmanager
def progress_bar(description: str, *, show: bool = True) -> Iterator[Report]:
    """Show a bar while the block runs, if stderr is a terminal.

    Yields ``report(fraction, status=None)``, which is also what `gk.progress` takes.
    """
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not (show and console.is_terminal),
    ) as progress:
        task = progress.add_task(description, total=1.0, status="")

        def report(fraction: float, status: str | None = None, /) -> None:
            progress.update(task, completed=fraction)
            if status is not None:
                progress.update(task, status=status)

        yield report
