"""The shapes that noise can have: normal, Student's t, and Johnson's (1949) skewed S_U.

Each has its peak at 0, as high as the standard normal's. So no shape can stand in for a higher
precision, and one annealing path serves them all. The density is ``exp(-energy) / sqrt(2 pi)``.
"""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from ..types import Floats
from .formulas import (
    exp,
    formula,
    log,
    log1p,
    maximum,
    polynomial,
    sqrt,
    where_less,
)
from .jit import inner, kernel
from .simd import splat

NORMAL, STUDENT, SKEWED = range(3)
#: The density at 0.
PEAK = 1 / math.sqrt(2 * math.pi)

#: A kind and four numbers derived from its parameters: see `prepare`.
Shape = tuple[int, float, float, float, float]

# A minimax fit, within 4e-8, to (1 + g / 4) exp(g^2 / 2) P(normal > g), in 1 / (1 + g / 4).
_MILLS = (
    *(0.0997355667, 0.0997364338, 0.093466313, 0.0816035027, 0.0589731012),
    *(0.0637053717, -0.0317289177, 0.0956091822, -0.0808842097, 0.0197836393),
)


@inner
def prepare(kind: int, tail: float, skew: float) -> Shape:
    """``tail`` is t's degrees of freedom, or the reciprocal of Johnson's delta.

    Johnson's normal score is (asinh(skew + gain z) - origin) / tail.
    """
    if kind == STUDENT:  # the degrees of freedom times the squared scale
        width = 2.0 * math.exp(2.0 * (math.lgamma((tail + 1.0) / 2.0) - math.lgamma(tail / 2.0)))
        return kind, tail, width, 0.0, 0.0
    root = math.sqrt(1.0 + skew * skew)
    lean = tail * skew / root  # minus the score at the peak
    return (
        kind,
        tail,
        skew,
        tail * root * math.exp(0.5 * lean * lean),
        math.asinh(skew) + tail * lean,
    )


@kernel
def _prepare_all(kind: int, shapes: Floats, out: Floats) -> None:
    for k in range(shapes.shape[0]):
        _, out[k, 0], out[k, 1], out[k, 2], out[k, 3] = prepare(kind, shapes[k, 0], shapes[k, 1])


def prepared(kind: int, shapes: Floats) -> Floats:
    """`prepare`'s four numbers for each row of tail and skew."""
    out = np.empty((len(shapes), 4))
    _prepare_all(kind, np.array(shapes), out)
    return out


def from_score(kind: int, score: Any, a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """The noise that is as extreme as a standard normal ``score``, given `prepare`'s numbers."""
    if kind == STUDENT:
        return -np.sign(score) * stdtrit(a, ndtr(-abs(score))) * np.sqrt(b / a)
    if kind == SKEWED:
        return (np.sinh(a * score + d) - b) / c
    return score + 0 * a


@formula()
def _mills(score: Any) -> Any:
    t = 1.0 / (1.0 + 0.25 * abs(score))
    return t * polynomial(t, _MILLS)


@formula(2)
def _student_energy(z: Any, dof: Any, width: Any) -> tuple[Any, Any]:
    return 0.5 * (dof + 1.0) * log1p(z * z / width), (dof + 1.0) * z / (width + z * z)


@formula(3)
def _skewed_score(z: Any, tail: Any, skew: Any, gain: Any, origin: Any) -> tuple[Any, Any, Any]:
    """The normal score, its slope, and the slope of minus that slope's log."""
    u = z * gain + skew
    q = sqrt(1.0 + u * u)
    angle, inverse = log(abs(u) + q), 1.0 / q
    score = (where_less(u, 0.0, -angle, angle) - origin) * (1.0 / tail)
    return score, inverse * (gain / tail), u * inverse * inverse * gain


@inner
def energy(shape: Shape, z: Any) -> tuple[Any, Any]:
    """The energy and its slope."""
    kind, a, b, c, d = shape
    if kind == SKEWED:
        score, slope, bend = _skewed_score(z, a, b, c, d)
        return 0.5 * score * score - log(slope), score * slope + bend
    if kind == STUDENT:
        return _student_energy(z, a, b)
    return 0.5 * z * z, z


@formula()
def _student_mills(z: Any, dof: Any, width: Any, series: Any) -> Any:
    """The t's tail times exp(energy).

    Far out or with few degrees of freedom, from the incomplete beta function's ``series``.
    Otherwise from the normal score of Hill (1970, Algorithm 395).
    """
    ratio, a = z * z / width, dof - 0.5
    value, y, b = _student_energy(z, dof, width)[0], a * log1p(ratio), 48.0 * a * a
    bend = polynomial(y, (-85.5, -24.0, -3.3, -0.4)) / (0.8 * y * y + 100.0 + b) + y + 3.0
    score = (1.0 + bend / b) * sqrt(maximum(y, 1e-30))
    hill = _mills(score) * exp(value - 0.5 * score * score)
    part = PEAK * abs(z) * series
    return where_less(1.0, ratio, part / dof, where_less(dof, 5.0, 0.5 * exp(value) - part, hill))


@inner
def tail(shape: Shape, z: Any) -> tuple[Any, Any, Any, Any]:
    """The side of the median that z is on, as a sign; an exponent E; and then, both times exp(E),
    the mass beyond z on that side and the density.
    """
    kind, a, b, c, d = shape
    if kind == SKEWED:
        score, slope, _ = _skewed_score(z, a, b, c, d)
        return score, 0.5 * score * score, _mills(score), PEAK * slope
    if kind == NORMAL:
        return z, 0.5 * z * z, _mills(z), splat(PEAK)
    x, series = b / (b + z * z), splat(1.0)
    far, near = where_less(x, 0.5, x, 0.0), where_less(x, 0.5, 0.0, 1.0 - x)
    for k in range(27, -1, -1):  # enough terms for float32, since their ratio tends to 1/2 at most
        top = 0.5 * a + 0.5 + k
        series = 1.0 + series * (far * (top / (top + 0.5)) + near * (top / (k + 1.5)))
    return z, _student_energy(z, a, b)[0], _student_mills(z, a, b, series), splat(PEAK)
