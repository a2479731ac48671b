"""What the loops need of vectors and caches, besides the kernels' loads, stores and arithmetic."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from gnnx_kernels.runtime.compiler import inline, intrinsic
from gnnx_kernels.runtime.intrinsics import prefetch
from gnnx_kernels.runtime.simd import LANES

# Rows are fetched this many edges ahead, when there are more values than a core's cache holds.
LOOKAHEAD = 12
CACHED_VALUES = 1 << 20


@inline
def fetch_ahead(x: np.ndarray, rows: np.ndarray, p: int) -> None:
    """In a loop that reads ``x[rows[p]]``, start loading a later row. The CPU cannot guess it."""
    if x.size > CACHED_VALUES and p + LOOKAHEAD < len(rows):
        for j in range(0, x.shape[1], LANES):
            prefetch(x, rows[p + LOOKAHEAD] * x.shape[1] + j)


@intrinsic
def where_positive(typing: Any, test: Any, values: Any) -> Any:
    """`values`, but 0 in the lanes where ``test <= 0``. A NaN is not hidden."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(arguments[0].type, None)
        return builder.select(builder.fcmp_ordered("<=", arguments[0], zero), zero, arguments[1])

    return test(test, test), generate


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """The sum of a vector of floats, in any order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = arguments[0].type.element
        kind = ir.FunctionType(number, [number, arguments[0].type])
        name = f"llvm.vector.reduce.fadd.v{LANES}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [number(-0.0), arguments[0]], fastmath=["reassoc"])

    return vector.dtype(vector), generate
