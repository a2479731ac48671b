"""Scalar machine instructions that Numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gnnx_kernels.runtime.compiler import intrinsic


def element_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, count: int = 1
) -> Any:
    """Address of ``arguments[0].flat[arguments[1]]``, where `count` elements will be touched."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [offset])


@intrinsic
def atomic_add(typing: Any, array: Any, offset: Any, amount: Any) -> Any:
    """Add to ``array.flat[offset]`` in one step and return what it held before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        return builder.atomic_rmw("add", pointer, arguments[2], "monotonic")

    return array.dtype(array, offset, array.dtype), generate


@intrinsic
def atomic_load(typing: Any, array: Any, offset: Any) -> Any:
    """Read ``array.flat[offset]``, which another thread may be writing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        return builder.load_atomic(pointer, "monotonic", array.dtype.bitwidth // 8)

    return array.dtype(array, offset), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading ``array.flat[offset]`` into the cache. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """Number of set bits in a 64-bit word."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Position of the lowest set bit of a 64-bit word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.uint64), generate


@intrinsic
def pick(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """``chosen if condition else other`` for integers, kept free of a branch that could miss."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return types.int64(types.boolean, types.int64, types.int64), generate
