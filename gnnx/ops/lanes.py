"""What P-GNN's loops need of float vectors, besides the kernels' loads, stores and arithmetic."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from gnnx_kernels.runtime.compiler import intrinsic
from gnnx_kernels.runtime.simd import LANES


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
