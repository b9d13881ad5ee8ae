"""A vector of float32 lanes for numba, with ordinary arithmetic operators.

numba's auto-vectoriser cannot keep a tile of sums in registers across a loop, which is
where a small network's time goes. LLVM lowers these vectors to whatever the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import FAST_MATH, LANES

#: Callers leave out an intrinsic's first argument, which numba's own type hints do not allow.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic

VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"skbms.float32x{LANES}")


lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, VECTOR)


def as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(VECTOR(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, args[1:3])
    return builder.bitcast(pointer, VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """``array[row, column:column + LANES]`` of a C-ordered float32 matrix, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return lanes(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """The assignment that matches `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, types.intp, lanes), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return as_vector(context, builder, args[0], signature.args[0])

    return lanes(number), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = ir.FloatType()
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(single, [single, VECTOR]),
            f"llvm.vector.reduce.fadd.v{LANES}f32",
        )
        return builder.call(reduce, [single(0), args[0]], fastmath=FAST_MATH)

    return types.float32(lanes), emit


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each, as float64. The four share their shuffles, which makes them quicker."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(first: Any, second: Any, indices: list[int]) -> Any:
            mask = ir.VectorType(_INDEX, len(indices))(indices)
            return builder.shuffle_vector(first, second, mask)

        def fold(first: Any, second: Any, run: int) -> Any:
            """Add neighbouring runs of lanes, taking the sums from the two vectors in turn."""
            starts = [k - k % (2 * run) + k % run + k // run % 2 * LANES for k in range(LANES)]
            return builder.fadd(*(pick(first, second, [k + s for k in starts]) for s in (0, run)))

        sums = fold(fold(args[0], args[1], 1), fold(args[2], args[3], 1), 2)
        while (half := sums.type.count // 2) >= 4:
            sums = builder.fadd(*(pick(sums, sums, [*range(k, k + half)]) for k in (0, half)))
        sums = builder.fpext(sums, ir.VectorType(ir.DoubleType(), 4))
        parts = [builder.extract_element(sums, _INDEX(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.float64, 4)(lanes, lanes, lanes, lanes), emit


@intrinsic
def transpose(_: Any, array: Any, row: Any) -> Any:
    """Transpose, in place, the square that starts at this row of a matrix one vector wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        zero, half = context.get_constant(types.intp, 0), LANES // 2
        first = _address(context, builder, signature, (*args, zero))
        places = [builder.gep(first, [_INDEX(k)]) for k in range(LANES)]
        rows = [builder.load(place, align=4) for place in places]
        zips = [
            ir.VectorType(_INDEX, LANES)([start + k // 2 + k % 2 * LANES for k in range(LANES)])
            for start in (0, half)
        ]
        for _ in range(half.bit_length()):  # so many perfect shuffles swap the two indices
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in zips]
        for place, value in zip(places, rows, strict=True):
            builder.store(value, place, align=4)

    return types.void(array, types.intp), emit


def _define(function: Any, instruction: str) -> None:
    """Give lanes a binary operator, whose other operand may be a plain number."""

    @type_callable(function)
    def _result_type(_: Any) -> Any:
        return lambda left, right: lanes if lanes in (left, right) else None

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Number)
    @lower_builtin(function, types.Number, _Lanes)
    def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = as_vector(context, builder, args[0], signature.args[0])
        right = as_vector(context, builder, args[1], signature.args[1])
        return getattr(builder, instruction)(left, right, flags=FAST_MATH)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
