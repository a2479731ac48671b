"""An exponential that compiled loops can vectorise, which they cannot with the C library's."""

import math
from typing import Any

import numpy as np
from numba import types

from gnnx_kernels.runtime.compiler import inline_overload

f32: Any = np.float32


def exp(x: Any) -> Any:
    """e to the power x, with x held within 80 of 0 so that neither it nor its inverse overflows."""
    return math.exp(-80.0 if x < -80 else 80.0 if x > 80 else x)


def _exp32(x: Any) -> Any:
    # e^x = 2^n e^r with |r| < 0.35, where six terms of the series are right to 2 parts in 10^7.
    x = f32(-80) if x < f32(-80) else x
    x = f32(80) if x > f32(80) else x
    n = np.floor(x * f32(1 / math.log(2)) + f32(0.5))
    r = f32(np.float64(x) - np.float64(n) * math.log(2))
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    exponent: Any = np.int32((np.int32(n if n == n else f32(0)) + 127) << 23)
    return series * exponent.view(np.float32)


@inline_overload(exp)
def _choose(x: Any) -> Any:
    return _exp32 if x == types.float32 else exp
