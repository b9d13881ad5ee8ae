"""The compiled half of the likelihood of a number: its misfit, and the moves of its noise."""

import math
from typing import Any, NamedTuple

from ...compiled.formulas import clip, exp, formula, log, maximum, minimum, where_less
from ...compiled.jit import LANES, ZERO, inner, kernel
from ...compiled.kernels import blank
from ...compiled.noise import PEAK, SKEWED, Shape, energy, prepare, tail
from ...compiled.simd import load, splat, store, total
from ...distributions.units import OPEN
from ...types import Floats, Singles
from ..priors import LOG_SCALE_LIMIT
from . import protocol

# A chain's state. The last three are a second component's, whose location is the offset plus the
# slope times the first's, and whose scale is exp(-sharpness).
PRECISION, TAIL, SKEW, OFFSET, SLOPE, SHARPNESS = range(6)
#: A draw's parameters add the mean log scale before centring.
CENTRE = -1
#: The means and standard deviations of the normal priors of those three.
SECOND_PRIOR = ((0.0, 0.5, 1.0), (5.0, 1.0, 1.5))
# What second component there is. A pile is one that has no spread, and does not move.
ABSENT, FREE, PILE = range(3)
# Rows of the bound data.
LOW, HIGH, WEIGHT, DENSE = range(4)
#: Below this precision, which is noise three times the target's spread, the misfit shrinks in
#: proportion, as that of normal noise does. Censored rows would otherwise pull the harder.
VAGUEST = 0.1
#: A cell that holds under this share of its tail is a point, to float32 precision.
_NARROW = 0.01


@formula()
def _faded(x: Any) -> Any:
    """exp(x), or 0 where that is negligible. Subnormal slopes slow some processors 15 times."""
    return where_less(x, -35.0, 0.0, exp(maximum(x, -35.0)))


@formula(3)
def _interval(*ends: Any) -> tuple[Any, Any, Any]:
    """`_row` for an interval, from each end's z and `tail`, the width, and its middle's `_row`."""
    a, side_a, power_a, mass_a, density_a, *rest = ends
    b, side_b, power_b, mass_b, density_b, width, *point = rest
    power = where_less(0.0, side_a * side_b, minimum(power_a, power_b), 0.0)
    scale_a, scale_b = _faded(power - power_a), _faded(power - power_b)
    mass_a, mass_b = mass_a * scale_a, mass_b * scale_b
    mass = where_less(0.0, side_a * side_b, abs(mass_a - mass_b), 1.0 - mass_a - mass_b)
    least = where_less(width, OPEN, _NARROW * maximum(mass_a, mass_b), -1.0)
    inverse = 1.0 / maximum(mass, 1e-30)
    density_a, density_b = density_a * scale_a * inverse, density_b * scale_b * inverse
    exact = (
        power + log(inverse * where_less(width, OPEN, PEAK * width, 0.5)),
        density_a - density_b,
        a * density_a - b * density_b + where_less(width, OPEN, 1.0, 0.0),
    )
    value, slope, stretch = (where_less(mass, least, *p) for p in zip(point, exact, strict=True))
    return value, slope, stretch


@inner
def _row(shape: Shape, low: Any, high: Any, location: Any, root: Any) -> tuple[Any, Any, Any]:
    """Rows' misfits, and their slopes against z and against log ``root``, which is 1 / scale."""
    z = clip((0.5 * (low + high) - location) * root, -1e12, 1e12)
    value, slope = energy(shape, z)
    width = where_less(high - low, OPEN / 2, (high - low) * root, 2 * OPEN)
    if total(where_less(width, _NARROW, 0.0, 1.0)) == 0:
        return value, slope, slope * z
    a, b = clip((low - location) * root, -1e12, 1e12), clip((high - location) * root, -1e12, 1e12)
    a0, a1, a2, a3 = tail(shape, a)
    b0, b1, b2, b3 = tail(shape, b)
    return _interval(a, a0, a1, a2, a3, b, b0, b1, b2, b3, width, value, slope, slope * z)


@formula(3)
def _either(first: Any, second: Any, logit: Any) -> tuple[Any, Any, Any]:
    """From two components' misfits: the mixture's, and the second's chance after and before."""
    odds, gap = clip(logit, -30.0, 30.0), first - second
    before, after = exp(-abs(odds)), exp(maximum(-abs(gap + odds), -40.0))
    value = minimum(first, second - odds) - log(1.0 + after) + maximum(odds, 0.0)
    return (
        value + log(1.0 + before),
        where_less(gap + odds, 0.0, after, 1.0) / (1.0 + after),
        where_less(odds, 0.0, before, 1.0) / (1.0 + before),
    )


class Observed(NamedTuple):
    """A `Regression` bound to rows."""

    data: Singles
    kind: int
    scaled: bool
    plain: bool  # normal noise on points, whose misfit is proportional to the precision
    n_dense: float
    prior: tuple[float, float, float, float, float, float]  # of the precision, then of the tail
    second: int = ABSENT  # if there is one, its logit is the output before the scale's

    def misfit(self, tape: Singles, first: int, lag: int, state: Floats) -> float:
        data, width, result = self.data, tape.shape[1], 0.0
        if self.plain and not self.scaled:
            for start in range(0, width, 16 * LANES):  # short float32 sums, added up in float64
                part = splat(0.0)
                for i in range(start, min(start + 16 * LANES, width), LANES):
                    error = load(tape, first, i) - load(data, LOW, i)
                    pull = error * load(data, WEIGHT, i) * state[PRECISION]
                    part += pull * error
                    store(tape, first + lag, i, pull)
                result += total(part)
            return 0.5 * result
        shape, part = prepare(self.kind, state[TAIL], state[SKEW]), splat(0.0)
        scale = first + 1 + (self.second != ABSENT)
        dense = splat(0.0)  # counted here, since ``data`` may be refilled with a batch
        for i in range(0, width if self.scaled else 0, LANES):
            part += load(data, DENSE, i) * load(tape, scale, i)
            dense += load(data, DENSE, i)
        per_row = 1.0 / max(total(dense), 1e-30)
        precision = max(state[PRECISION], VAGUEST)
        typical = math.sqrt(precision) * math.exp(LOG_SCALE_LIMIT * total(part) * per_row)
        stretches = splat(0.0)
        for i in range(0, width, LANES):
            root, weight = splat(typical), load(data, WEIGHT, i) * (state[PRECISION] / precision)
            if self.scaled:
                root = root * exp(-LOG_SCALE_LIMIT * load(tape, scale, i))
            low, high = load(data, LOW, i), load(data, HIGH, i)
            location = load(tape, first, i)
            value, slope, stretch = _row(shape, low, high, location, root)
            slope = slope * root
            if self.second != ABSENT:
                other_root = splat(math.exp(state[SHARPNESS]))
                centre = state[OFFSET] + state[SLOPE] * location
                normal = (ZERO, 0.0, 0.0, 0.0, 0.0)
                other, other_slope, _ = _row(normal, low, high, centre, other_root)
                counted = where_less(high - low, OPEN / 2, 1.0, splat(0.0))
                other = other - counted * log(other_root / root)
                value, after, before = _either(value, other, load(tape, first + 1, i))
                slope += after * (other_slope * other_root * state[SLOPE] - slope)
                stretch += after * (counted - stretch)
                store(tape, first + lag + 1, i, weight * (before - after))
            result += total(weight * value)
            store(tape, first + lag, i, -1.0 * weight * slope)
            if self.scaled:
                store(tape, scale + lag, i, weight * stretch)
                stretches += weight * stretch
        shared = total(stretches) * per_row
        for i in range(0, width if self.scaled else 0, LANES):
            squashed = load(tape, scale, i)
            excess = shared * load(data, DENSE, i) - load(tape, scale + lag, i)
            store(tape, scale + lag, i, excess * LOG_SCALE_LIMIT * (1.0 - squashed * squashed))
        return result

    def move(
        self, rng: Any, tape: Singles, first: int, lag: int, state: Floats, free: bool
    ) -> float:
        """Gibbs on the precision if the noise is plain, and otherwise Metropolis on all."""
        shape, rate, least, tail_shape, tail_rate, most = self.prior
        shape += 0.5 * self.n_dense
        current = protocol.misfit(self, tape, first, lag, state)
        if self.plain and free:
            slope = current / state[PRECISION]
            state[PRECISION] = rng.standard_gamma(shape) / (rate + slope)
            current = slope * state[PRECISION]
        for _ in range(0 if self.plain else 4):
            precision, excess, skew = state[PRECISION], state[TAIL] - least, state[SKEW]
            step = math.exp(2.5 * rng.random()) / math.sqrt(self.n_dense + 16.0)
            up = step * rng.standard_normal() if free else 0.0
            across = 2.0 * step * rng.standard_normal()
            state[PRECISION] = precision * math.exp(up)
            state[TAIL] = least + excess * math.exp(across)
            state[SKEW] += 2.0 * step * rng.standard_normal() if self.kind == SKEWED else 0.0
            proposed = protocol.misfit(self, tape, first, lag, state)
            log_ratio = current - proposed + shape * up - rate * (state[PRECISION] - precision)
            log_ratio += tail_shape * across - tail_rate * (state[TAIL] - least - excess)
            log_ratio += 0.5 * (skew * skew - state[SKEW] * state[SKEW])
            if math.log(rng.random()) < log_ratio and state[TAIL] < most:
                current = proposed
            else:
                state[PRECISION], state[TAIL], state[SKEW] = precision, least + excess, skew
        for k in range(OFFSET, SHARPNESS + 1 if self.second == FREE else 0):
            old, step = state[k], math.exp(4.0 * rng.random()) / math.sqrt(self.n_dense + 16.0)
            state[k] += step * rng.standard_normal() * math.exp(-state[SHARPNESS] * (k < SHARPNESS))
            proposed = protocol.misfit(self, tape, first, lag, state)
            mean, spread = SECOND_PRIOR[0][k - OFFSET], SECOND_PRIOR[1][k - OFFSET]
            log_ratio = ((old - mean) ** 2 - (state[k] - mean) ** 2) / (2 * spread * spread)
            if math.log(rng.random()) < log_ratio + current - proposed:
                current = proposed
            else:
                state[k] = old
        return current


@kernel
def pointwise(
    kind: int, shapes: Floats, location: Singles, root: Singles, y: Singles, out: Singles
) -> None:
    for k in range(location.shape[0]):
        shape = (kind, shapes[k, 0], shapes[k, 1], shapes[k, 2], shapes[k, 3])
        for i in range(0, y.shape[1], LANES):
            low, high, r = load(y, LOW, i), load(y, HIGH, i), load(root, k, i)
            constant = log(where_less(high - low, OPEN / 2, PEAK * r, 0.5))
            store(out, k, i, constant - _row(shape, low, high, load(location, k, i), r)[0])


def padded(y: Singles, n_rows: int) -> Singles:
    data = blank(n_rows, y.shape[1])
    data[:2, : y.shape[1]] = y
    return data
