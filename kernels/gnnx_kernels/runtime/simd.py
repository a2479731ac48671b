"""Vectors of 16 numbers that stay in registers.

Numba's loop vectoriser keeps running sums in memory and gives up on gathered rows. These are
LLVM's own vectors, which it lowers to whatever the machine has: AVX-512, AVX2 or NEON.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from gnnx_kernels.runtime.intrinsics import element_pointer

LANES = 16


class Vector(types.Type):
    """The Numba type of `LANES` floats or unsigned integers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = element_pointer(context, builder, signature, arguments, LANES)
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.bitcast(pointer, vector.as_pointer())


def _call(builder: Any, name: str, result: Any, operand: Any) -> Any:
    """Call one of LLVM's intrinsics on a vector of integers."""
    kind = ir.FunctionType(result, [operand.type])
    name = f"llvm.{name}.v{LANES}{operand.type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [operand])


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """``array.flat[offset : offset + LANES]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_vector_pointer(context, builder, signature, arguments), align=1)

    return Vector(array.dtype)(array, offset), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """``array.flat[offset : offset + LANES] = vector``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _vector_pointer(context, builder, signature, arguments)
        builder.store(arguments[2], pointer, align=1)
        return context.get_dummy_value()

    return types.void(array, offset, Vector(array.dtype)), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(blank, arguments[0], cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
        return builder.shuffle_vector(first, blank, zeros)

    return Vector(value)(value), generate


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """The smaller of two unsigned integers in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", *arguments), *arguments)

    return left(left, left), generate


@intrinsic
def less(typing: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i says that ``left[i] < right[i]``, for unsigned lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned("<", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), generate


@intrinsic
def popcounts(typing: Any, vector: Any) -> Any:
    """The number of set bits in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "ctpop", arguments[0].type, arguments[0])

    return vector(vector), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a vector of integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.add", arguments[0].type.element, arguments[0])

    return vector.dtype(vector), generate


def _define_operator(operators: list[Any], integer: str, floating: str = "") -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if isinstance(left.dtype, types.Float):
                return getattr(builder, floating)(*arguments, flags=["contract"])
            return getattr(builder, integer)(*arguments)

        return left(left, left), generate

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:
            return lambda left, right: apply(left, right)
        return None

    for symbol in operators:
        overload(symbol, strict=False, jit_options={"forceinline": True, "_nrt": False})(choose)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.mul], "mul", "fmul")
_define_operator([operator.and_], "and_")
