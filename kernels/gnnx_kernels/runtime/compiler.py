"""The decorators that compile code. None compiles before the first call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.extending import register_jitable


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` to run without the GIL, cached on disk where there is a place to."""
    if function is None:
        return partial(jit, **options)
    try:
        return numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # neither the package nor the home folder is writable
        return numba.njit(function, nogil=True, **options)


# Kernels get their scratch from NumPy, which asks for huge pages. As they allocate nothing, they
# can drop reference counting, whose atomic updates would make threads fight over shared arrays.
_BARE = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

kernel: Any = jit(**_BARE)
"""An entry point from Python that allocates nothing."""

routine: Any = register_jitable(**_BARE)
"""A part of a kernel."""

inline: Any = register_jitable(forceinline=True, **_BARE)
"""A part of a kernel that runs in its inner loops."""
