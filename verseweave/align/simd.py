"""Operations on 16 consecutive float32 values, for kernels.

Numba unrolls so short a loop into scalar instructions, so these emit vector instructions directly.
Arrays must be contiguous, and an offset counts elements from the start of the array's data.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
# A caller omits the first parameter of an intrinsic, which the annotations of Numba do not express.
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


def _get_pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@_intrinsic
def compute_dot_product(_: Any, values: Any, offset: Any, weights: Any) -> Any:
    """Return the dot product of `values[offset : offset + WIDTH]` and `weights[:WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant(types.int64, 0)
        pointers = (
            _get_pointer(context, builder, values, arguments[0], arguments[1]),
            _get_pointer(context, builder, weights, arguments[2], zero),
        )
        products = builder.fmul(*(builder.load(pointer, align=4) for pointer in pointers))
        add_elements = get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR]),
            f"llvm.vector.reduce.fadd.v{WIDTH}f32",
        )
        return builder.call(add_elements, [ir.FloatType()(0), products], fastmath=("fast",))

    return types.float32(values, types.int64, weights), generate


@_intrinsic
def add_scaled(
    _: Any, totals: Any, total_offset: Any, values: Any, value_offset: Any, scale: Any
) -> Any:
    """Add `scale` times `WIDTH` elements of `values` to as many elements of `totals`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total_pointer = _get_pointer(context, builder, totals, arguments[0], arguments[1])
        value_pointer = _get_pointer(context, builder, values, arguments[2], arguments[3])
        scales = _VECTOR(ir.Undefined)
        for index in range(WIDTH):
            scales = builder.insert_element(scales, arguments[4], ir.IntType(32)(index))
        products = builder.fmul(builder.load(value_pointer, align=4), scales)
        sums = builder.fadd(builder.load(total_pointer, align=4), products)
        builder.store(sums, total_pointer, align=4)

    return types.void(totals, types.int64, values, types.int64, types.float32), generate
