"""The decorators that compile code. None compiles before the first call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import extending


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
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: Any = {"forceinline": True, **_BARE}

kernel: Any = jit(**_BARE)
"""An entry point from Python that allocates nothing."""

routine: Any = extending.register_jitable(**_BARE)
"""A part of a kernel."""

inline: Any = extending.register_jitable(**_INLINED)
"""A part of a kernel that runs in its inner loops."""

inline_overload: Any = partial(extending.overload, strict=False, jit_options=_INLINED)
"""Gives a function a compiled body that is chosen by the types of its arguments."""

intrinsic: Any = extending.intrinsic
"""Machine code written with LLVM. Callers leave out its first parameter."""

# Casts for compiled code, where NumPy's rules for mixing integers do not apply. An unsigned index
# spares Numba its test for negative ones.
i64: Any = np.int64
u64: Any = np.uint64
u32: Any = np.uint32
