"""Two instructions that Numba does not use by itself. They save a quarter of the links' time."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD, ADDRESS, PAIR = ir.IntType(32), ir.IntType(8).as_pointer(), ir.VectorType(ir.FloatType(), 2)

instruction = cast("Callable[[Callable[..., Any]], Callable[..., None]]", intrinsic)


def _address(context: Any, builder: Any, kinds: Any, values: Any, pointer: Any) -> Any:
    """Of the element of a contiguous array, whatever its shape, that the first two arguments name."""
    data = context.make_array(kinds.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointer)


@instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Have the element brought into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> None:
        takes = ir.FunctionType(ir.VoidType(), [ADDRESS, WORD, WORD, WORD])
        function = cgutils.get_or_insert_function(builder.module, takes, "llvm.prefetch.p0")
        builder.call(
            function, [_address(context, builder, kinds, values, ADDRESS), WORD(0), WORD(3), WORD(1)]
        )

    return types.void(array, types.int64), emit


@instruction
def add_with_square(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Add the value to the element and its square to the next, in one step."""

    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> None:
        address = _address(context, builder, kinds, values, PAIR.as_pointer())
        pair = builder.insert_element(PAIR([0, 0]), values[2], WORD(0))
        pair = builder.insert_element(pair, builder.fmul(values[2], values[2]), WORD(1))
        builder.store(builder.fadd(builder.load(address, align=4), pair), address, align=4)

    return types.void(array, types.int64, types.float32), emit
