"""Vectors of 16 numbers that stay in registers.

Numba's loop vectoriser keeps running sums in memory and gives up on gathered rows. These are
LLVM's own vectors, which it lowers to whatever the machine has: AVX-512, AVX2 or NEON.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from gnnx_kernels.runtime.compiler import inline_overload, intrinsic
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


def _call_masked(builder: Any, name: str, result: Any, operands: list[Any], aligned_at: int) -> Any:
    operands.insert(aligned_at, cgutils.int32_t(4))
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.{name}")
    return builder.call(function, operands)


def _splat(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
    return builder.shuffle_vector(first, blank, zeros)


def _first_lanes(builder: Any, count: Any) -> Any:
    counts = _splat(builder, count)
    return builder.icmp_unsigned("<", ir.Constant(counts.type, list(range(LANES))), counts)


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
def store_first(typing: Any, array: Any, offset: Any, vector: Any, count: Any) -> Any:
    """``array.flat[offset : offset + count] = vector[:count]``, for 32-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        values, mask = arguments[2], _first_lanes(builder, arguments[3])
        operands = [values, builder.bitcast(pointer, values.type.as_pointer()), mask]
        _call_masked(builder, f"store.v{LANES}i32.p0", ir.VoidType(), operands, 2)
        return context.get_dummy_value()

    return types.void(array, offset, Vector(types.uint32), types.int32), generate


@intrinsic
def gather(typing: Any, array: Any, offsets: Any, bound: Any, other: Any) -> Any:
    """``array[offsets]`` in the lanes where ``offsets < bound``, and `other` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        wide = ir.VectorType(ir.IntType(64), LANES)
        sizes = ir.Constant(wide, [4] * LANES)
        start = _splat(builder, builder.ptrtoint(data, wide.element))
        addresses = builder.add(start, builder.mul(builder.zext(arguments[1], wide), sizes))
        pointers = builder.inttoptr(addresses, ir.VectorType(data.type, LANES))
        operands = [pointers, builder.icmp_unsigned("<", *arguments[1:3]), arguments[3]]
        return _call_masked(
            builder, f"gather.v{LANES}i32.v{LANES}p0", operands[2].type, operands, 1
        )

    vector = Vector(types.uint32)
    return vector(array, vector, vector, vector), generate


@intrinsic
def where_less(typing: Any, left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where ``left < right``, and `other` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", *arguments[:2]), *arguments[2:])

    return left(left, left, left, left), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, arguments[0])

    return Vector(value)(value), generate


@intrinsic
def minimum_of_halves(typing: Any, left: Any, right: Any) -> Any:
    """The smaller of two uint32 vectors, taken apart in each 16-bit half of each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves = [builder.bitcast(x, ir.VectorType(ir.IntType(16), 2 * LANES)) for x in arguments]
        smaller = builder.select(builder.icmp_unsigned("<", *halves), *halves)
        return builder.bitcast(smaller, arguments[0].type)

    vector = Vector(types.uint32)
    return vector(vector, vector), generate


@intrinsic
def as_floats(typing: Any, vector: Any) -> Any:
    """A vector of unsigned integers or of float64, as float64."""
    floats = Vector(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if vector == floats:
            return arguments[0]
        return builder.uitofp(arguments[0], context.get_value_type(floats))

    return floats(vector), generate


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
        inline_overload(symbol)(choose)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.mul], "mul", "fmul")
_define_operator([operator.and_], "and_")
_define_operator([operator.rshift], "lshr")
_define_operator([operator.xor], "xor")
