"""The three noise models, as a *misfit*: minus the log likelihood, less its constant.

Each is parametrised so that, with precision p and n rows, the likelihood is
``(p / 2 pi)^(n / 2) exp(-misfit)`` and the misfit vanishes as p goes to 0. One annealing
path then serves them all. For that, the log scale of heteroscedastic noise is centred over
the training rows, and Student-t noise has the peak density of a normal with precision p.
"""

import math
from typing import Any

import numpy as np

from .jit import inner
from .kernels import Floats, Singles
from .simd import LANES, load, splat, store, total

GAUSSIAN, STUDENT, HETEROSCEDASTIC = range(3)
NOISE_KINDS = {"gaussian": GAUSSIAN, "student": STUDENT, "heteroscedastic": HETEROSCEDASTIC}

# A particle's noise state. The sampler draws the first two. `misfit` records the third,
# the mean log scale before centring. The last is fixed: see `rounding_variance`.
PRECISION, DOF, CENTRE, ROUNDING = range(4)

#: The log scale is this times a tanh, so that no input can make the noise explode.
LOG_SCALE_LIMIT = 3.0


def new_noise(precision: float) -> Floats:
    """The state of Gaussian noise."""
    return np.array([precision, 0.0, 0.0, 0.0])


def rounding_variance(y: Singles) -> float:
    """The mean variance that rounding has taken out of y, judged by its tied values.

    Flexible noise could otherwise shrink to nothing around a repeated value, such as one grade
    of a score, for unbounded likelihood and ruinous forecasts. So under heteroscedastic noise
    each row's squared error counts this much more, less the total that constant noise would pay,
    and Student-t noise pays a steep penalty as its variance falls below this.
    """
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 2:
        return 0.0
    gaps = np.diff(values).astype(np.float64)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    return float((counts - 1) @ nearest**2 / 12 / len(y))


@inner
def student_width(dof: float) -> float:
    """dof times the squared scale of the t distribution whose peak is a standard normal's."""
    return 2.0 * math.exp(2.0 * (math.lgamma((dof + 1.0) / 2.0) - math.lgamma(dof / 2.0)))


@inner
def _relative_precision(squashed: Any) -> Any:
    """exp(-2 LOG_SCALE_LIMIT t) for t in [-1, 1]: a Taylor series, squared three times."""
    x = squashed * (-LOG_SCALE_LIMIT / 4.0)
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320)))
    value = 1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    value = value * value
    value = value * value
    return value * value


@inner
def misfit(
    tape: Singles, rows: tuple[int, int, int], kind: int, power: float, noise: Floats, exact: bool
) -> float:
    """The misfit of the outputs on the tape. Also writes its derivatives there.

    ``rows`` is (data rows, tape row of the mean, lag); ``power`` weights the likelihood.
    Without ``exact``, Student-t noise skips its costly logarithms and returns 0.
    """
    n, mean, lag = rows
    delta, target, width = mean + lag, tape.shape[0] - 1, tape.shape[1]
    precision = noise[PRECISION]
    for i in range(n, width):  # padding must leave no residual
        tape[mean, i] = 0.0
    result = 0.0
    if kind == GAUSSIAN:
        for first in range(0, width, 16 * LANES):  # short float32 sums, added up in float64
            squares = splat(0.0)
            for i in range(first, min(first + 16 * LANES, width), LANES):
                r = load(tape, mean, i) - load(tape, target, i)
                squares += r * r
                store(tape, delta, i, r * (power * precision))
            result += total(squares)
        return 0.5 * power * precision * result
    if kind == STUDENT:
        sharpness = precision / student_width(noise[DOF])
        weight = power * (noise[DOF] + 1.0)
        for i in range(0, width, LANES):
            r = load(tape, mean, i) - load(tape, target, i)
            store(tape, delta, i, (weight * sharpness) * r / (1.0 + sharpness * r * r))
        for first in range(0, n if exact else 0, 8):
            product = 1.0
            for i in range(first, first + 8):
                residual = float(tape[mean, i] - tape[target, i])
                product *= 1.0 + sharpness * residual * residual
            result += math.log(product)
        return 0.5 * weight * result + power * n * (precision * noise[ROUNDING]) ** 4 / 8.0
    centre = 0.0
    for i in range(n, width):
        tape[mean + 1, i] = 0.0
    for i in range(width):
        centre += tape[mean + 1, i]
    noise[CENTRE] = LOG_SCALE_LIMIT * centre / n
    weight = power * precision * math.exp(2.0 * noise[CENTRE])
    for first in range(0, width, 16 * LANES):
        squares = splat(0.0)
        for i in range(first, min(first + 16 * LANES, width), LANES):
            r = load(tape, mean, i) - load(tape, target, i)
            row_weight = weight * _relative_precision(load(tape, mean + 1, i))
            square = row_weight * (r * r + noise[ROUNDING])
            store(tape, delta, i, row_weight * r)
            store(tape, delta + 1, i, square)
            squares += square
        result += total(squares)
    result -= (width - n) * weight * noise[ROUNDING]
    for i in range(0, width, LANES):
        t = load(tape, mean + 1, i)
        excess = result / n - load(tape, delta + 1, i)
        store(tape, delta + 1, i, excess * LOG_SCALE_LIMIT * (1.0 - t * t))
    for i in range(n, width):
        tape[delta + 1, i] = 0.0
    return 0.5 * (result - n * power * precision * noise[ROUNDING])
