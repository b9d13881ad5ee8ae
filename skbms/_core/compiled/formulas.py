"""Formulas that are written once, and serve both NumPy arrays and compiled vectors.

A `formula` is straight-line arithmetic on the functions here. Called from Python, it is NumPy.
Called from compiled code, it is run once on `_Traced` values, which write its vector
instructions in place. That also spares numba the work of inferring its types.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin

from .jit import FAST_MATH, LANES
from .simd import VECTOR, as_vector, lanes

_BITS = ir.VectorType(ir.IntType(32), LANES)
_LN2 = math.log(2)


def _operator(instruction: str, reflected: bool = False) -> Callable[[Any, Any], _Traced]:
    def apply(self: _Traced, other: Any) -> _Traced:
        operands = (self.value, self.lift(other))[:: -1 if reflected else 1]
        return self.emit(instruction, *operands, flags=FAST_MATH)

    return apply


class _Traced:
    """A vector in code that is being compiled."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def lift(self, other: Any) -> Any:
        return other.value if isinstance(other, _Traced) else VECTOR([float(other)] * LANES)

    def emit(self, instruction: str, *args: Any, **options: Any) -> _Traced:
        return _Traced(self.builder, getattr(self.builder, instruction)(*args, **options))

    def call(self, name: str) -> _Traced:
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(VECTOR, [VECTOR]), f"llvm.{name}.v{LANES}f32"
        )
        return self.emit("call", function, [self.value], fastmath=FAST_MATH)

    def __neg__(self) -> _Traced:
        return self.emit("fneg", self.value)

    def __abs__(self) -> _Traced:
        return self.call("fabs")

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)


def formula[F: Callable[..., Any]](n_results: int = 1) -> Callable[[F], F]:
    """Let compiled code call a function, with a vector or a number for each argument."""
    result = lanes if n_results == 1 else types.UniTuple(lanes, n_results)

    def register(function: F) -> F:
        class _Typing(templates.AbstractTemplate):
            key = function

            def generic(self, args: Any, _: Any) -> Any:
                return result(*map(types.unliteral, args))

        templates.infer_global(function, types.Function(_Typing))

        @lower_builtin(function, types.VarArg(types.Any))
        def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            out = function(*(_Traced(builder, as_vector(context, builder, *p)) for p in pairs))
            if n_results == 1:
                return out.value
            return context.make_tuple(builder, result, [out[0].lift(value) for value in out])

        return function

    return register


@formula()
def where_less(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` where a < b. Both sides are always computed."""
    traced = next((x for x in (a, b, then, otherwise) if isinstance(x, _Traced)), None)
    if traced is None:
        return np.where(a < b, then, otherwise)
    less = traced.builder.fcmp_ordered("<", traced.lift(a), traced.lift(b))
    return traced.emit("select", less, traced.lift(then), traced.lift(otherwise))


@formula()
def minimum(x: Any, limit: Any) -> Any:
    return where_less(limit, x, limit, x)


@formula()
def maximum(x: Any, limit: Any) -> Any:
    return where_less(x, limit, limit, x)


@formula()
def clip(x: Any, low: Any, high: Any) -> Any:
    return maximum(minimum(x, high), low)


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Lowest power first."""
    value: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value


@formula()
def sqrt(x: Any) -> Any:
    return x.call("sqrt") if isinstance(x, _Traced) else np.sqrt(x)


def nearest_integer(x: Any) -> Any:
    return x.call("rint") if isinstance(x, _Traced) else np.rint(x)


def _exp_tail(r: Any) -> Any:
    """(exp(r) - 1) / r by its series, to float32 precision for |r| <= ln(2) / 2."""
    return polynomial(r, [1 / math.factorial(k) for k in range(1, 8)])


@formula()
def exp(x: Any) -> Any:
    """Compiled, it levels off at the limits of float32."""
    if not isinstance(x, _Traced):
        return np.exp(x)
    x, builder = clip(x, -87.0, 87.0), x.builder
    # Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
    bits = builder.bitcast((x * (1 / _LN2) + 1.5 * 2**23).value, _BITS)
    whole = builder.sub(bits, _BITS(0x4B400000))
    power = x.emit("bitcast", builder.shl(builder.add(whole, _BITS(127)), _BITS(23)), VECTOR)
    r = x - x.emit("sitofp", whole, VECTOR) * _LN2
    return power * (1.0 + r * _exp_tail(r))


def expm1(x: Any) -> Any:
    if not isinstance(x, _Traced):
        return np.expm1(x)
    return where_less(abs(x), 0.3, x * _exp_tail(x), exp(x) - 1.0)


def _log_near_one(excess: Any) -> Any:
    """ln(1 + excess) by the series of artanh, for a sum within a factor of sqrt(2) of 1."""
    s = excess / (2.0 + excess)
    return s * polynomial(s * s, [2 / k for k in (1, 3, 5, 7, 9)])


def _split(x: Any) -> tuple[Any, Any]:
    """A power of two, and a factor within sqrt(2) of 1."""
    builder, bits = x.builder, x.builder.bitcast(x.value, _BITS)
    power = builder.ashr(builder.sub(bits, _BITS(0x3F3504F3)), _BITS(23))
    rest = x.emit("bitcast", builder.sub(bits, builder.shl(power, _BITS(23))), VECTOR)
    return x.emit("sitofp", power, VECTOR) + 0.0 * x, rest  # so that NaN and infinity give NaN


@formula()
def log(x: Any) -> Any:
    if not isinstance(x, _Traced):
        return np.log(x)
    power, rest = _split(x)
    return power * _LN2 + _log_near_one(rest - 1.0)


def log1p(x: Any) -> Any:
    if not isinstance(x, _Traced):
        return np.log1p(x)
    power, rest = _split(1.0 + x)
    return power * _LN2 + _log_near_one(where_less(abs(power), 0.5, x, rest - 1.0))
