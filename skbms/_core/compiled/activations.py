"""What a hidden unit does to its weighted sum."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .formulas import clip, formula, polynomial, sqrt
from .jit import inner

#: ReLU's corner is rounded over this distance, so that trajectories do not stumble on it.
_CORNER = 0.1


@formula()
def tanh(x: Any) -> Any:
    """A minimax rational function, within 2e-6 of tanh."""
    x = clip(x, -7.0, 7.0)
    odd = x * polynomial(x * x, (1.0, 0.123217079, 0.00229267723, 3.99375319e-06))
    return odd / polynomial(x * x, (1.0, 0.456543701, 0.021149891, 0.000143936967))


@formula()
def tanh_slope(value: Any) -> Any:
    return 1.0 - value * value


@formula()
def relu(x: Any) -> Any:
    """(x + sqrt(x^2 + 0.04)) / 2: the squareplus of Barron (2021)."""
    return 0.5 * (x + sqrt(x * x + 4 * _CORNER**2))


@formula()
def relu_slope(value: Any) -> Any:
    return value * value / (value * value + _CORNER**2)


class Activation(NamedTuple):
    """``code`` and its negative stand for the value and the slope in `finish`."""

    code: int
    value: Callable[[Any], Any]
    slope: Callable[[Any], Any]  # as a function of the value
    odd: bool  # flipping the signs of a unit's weights, in and out, changes nothing

    def log_symmetries(self, n_units: int) -> float:
        """The log of how many rearrangements of these units give the same function."""
        return math.lgamma(n_units + 1) + self.odd * n_units * math.log(2)


LINEAR, TANH, RELU = range(3)
_TANH, _RELU = Activation(TANH, tanh, tanh_slope, True), Activation(RELU, relu, relu_slope, False)

#: The activations of a layer's units 0, 2, 4 ... and of its units 1, 3, 5 ... On real tables the
#: two together forecast better than either: ReLU carries trends, and tanh makes steps.
ACTIVATIONS = {"auto": (_RELU, _TANH), "relu": (_RELU, _RELU), "tanh": (_TANH, _TANH)}


@inner
def finish(code: int, total: Any, value: Any) -> Any:
    """Activate a weighted sum. Going back, multiply it by the slope at the unit's ``value``."""
    if code > 0:
        return tanh(total) if code == TANH else relu(total)
    if code < 0:
        return total * (tanh_slope(value) if code == -TANH else relu_slope(value))
    return total
