"""What every command does around the imports of its work."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing(*, runs_torch: bool = True) -> Iterator[None]:
    """Import in this block, without the collector searching the new modules again and again.

    Their objects last as long as the process, so later collections and the exit skip them too.
    """
    if "numpy" in sys.modules:  # the command was called from a program, which owns the collector
        yield
        return
    if runs_torch:
        from gnnx.cores import share_busy_cores

        share_busy_cores()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
