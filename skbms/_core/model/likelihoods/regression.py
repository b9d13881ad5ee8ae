"""The likelihood of a number: a location, a scale, and noise of one of the kinds in `noise`.

Each row's ``y`` is the interval in which the number lay. That is a point if it was recorded
exactly, a cell if it was rounded, and open at one end if it was censored (Tobin, 1958). Points
and cells are *dense*: their likelihood is a density, averaged over the cell.

The level is the precision p. The likelihood is exp(-misfit) times sqrt(p / 2 pi) for each dense
row and 1/2 for each censored one. For p to be the typical precision, a log scale that depends on
the inputs is centred over the dense rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, gammainc, gammaincinv, ndtri

from ...compiled.formulas import clip, exp, formula, log, maximum, minimum, where_less
from ...compiled.jit import LANES, inner, kernel
from ...compiled.kernels import blank
from ...compiled.noise import (
    NORMAL,
    PEAK,
    SKEWED,
    STUDENT,
    Shape,
    energy,
    prepare,
    prepared,
    tail,
)
from ...compiled.simd import load, splat, store, total
from ...distributions.limited import with_limits
from ...distributions.mixtures import Mixture
from ...distributions.predictive import Forecast, NetworkForecast, NoisyForecast
from ...distributions.shift import Shift
from ...distributions.units import OPEN, Units
from ...types import Floats, Ints, Singles
from ..paths import PrecisionPath
from ..priors import LOG_SCALE_LIMIT
from ..rows import Rows
from . import protocol

#: Kingston, Maier and Lambert's sigma^2 ~ scaled-inv-chi2(0.1, 0.01), as a gamma precision.
PRECISION_PRIOR = (0.05, 0.0005)
#: For each shape, the tail parameter is a least value plus Gamma(shape, rate), below a limit.
#: The t's is that of Juarez and Steel (2010). The other's has its mode at nearly normal tails, and
#: stops at a log-normal's: heavier ones did the scale's work for it, and spoilt the mean.
_TAIL_PRIORS = dict.fromkeys((NORMAL, STUDENT), (1.0, 2.0, 0.1, math.inf))
_TAIL_PRIORS[SKEWED] = (0.01, 1.5, 5.0, 1.0)

# A chain's state. A draw's parameters add the mean log scale before centring.
PRECISION, TAIL, SKEW, CENTRE = range(4)
# Rows of the bound data.
_LOW, _HIGH, _WEIGHT, _DENSE = range(4)
#: Below this precision, which is noise three times the target's spread, the misfit shrinks in
#: proportion, as that of normal noise does. Censored rows would otherwise pull the harder.
_VAGUEST = 0.1
#: A cell that holds under this share of its tail is a point, to float32 precision.
_NARROW = 0.01


@formula(3)
def _interval(*ends: Any) -> tuple[Any, Any, Any]:
    """`_row` for an interval, from each end's z and `tail`, the width, and its middle's `_row`."""
    a, side_a, power_a, mass_a, density_a, *rest = ends
    b, side_b, power_b, mass_b, density_b, width, *point = rest
    power = where_less(0.0, side_a * side_b, minimum(power_a, power_b), 0.0)
    scale_a, scale_b = exp(power - power_a), exp(power - power_b)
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


class Observed(NamedTuple):
    """A `Regression` bound to rows."""

    data: Singles
    kind: int
    scaled: bool
    plain: bool  # normal noise on points, whose misfit is proportional to the precision
    n_dense: float
    prior: tuple[float, float, float, float, float, float]  # of the precision, then of the tail

    def misfit(self, tape: Singles, first: int, lag: int, state: Floats) -> float:
        data, width, result = self.data, tape.shape[1], 0.0
        if self.plain and not self.scaled:
            for start in range(0, width, 16 * LANES):  # short float32 sums, added up in float64
                part = splat(0.0)
                for i in range(start, min(start + 16 * LANES, width), LANES):
                    error = load(tape, first, i) - load(data, _LOW, i)
                    pull = error * load(data, _WEIGHT, i) * state[PRECISION]
                    part += pull * error
                    store(tape, first + lag, i, pull)
                result += total(part)
            return 0.5 * result
        shape, part = prepare(self.kind, state[TAIL], state[SKEW]), splat(0.0)
        dense = splat(0.0)  # counted here, since ``data`` may be refilled with a batch
        for i in range(0, width if self.scaled else 0, LANES):
            part += load(data, _DENSE, i) * load(tape, first + 1, i)
            dense += load(data, _DENSE, i)
        per_row = 1.0 / max(total(dense), 1e-30)
        precision = max(state[PRECISION], _VAGUEST)
        typical = math.sqrt(precision) * math.exp(LOG_SCALE_LIMIT * total(part) * per_row)
        stretches = splat(0.0)
        for i in range(0, width, LANES):
            root, weight = splat(typical), load(data, _WEIGHT, i) * (state[PRECISION] / precision)
            if self.scaled:
                root = root * exp(-LOG_SCALE_LIMIT * load(tape, first + 1, i))
            low, high = load(data, _LOW, i), load(data, _HIGH, i)
            value, slope, stretch = _row(shape, low, high, load(tape, first, i), root)
            result += total(weight * value)
            store(tape, first + lag, i, -1.0 * weight * slope * root)
            if self.scaled:
                store(tape, first + lag + 1, i, weight * stretch)
                stretches += weight * stretch
        shared = total(stretches) * per_row
        for i in range(0, width if self.scaled else 0, LANES):
            squashed = load(tape, first + 1, i)
            excess = shared * load(data, _DENSE, i) - load(tape, first + lag + 1, i)
            store(tape, first + lag + 1, i, excess * LOG_SCALE_LIMIT * (1.0 - squashed * squashed))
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
        return current


@kernel
def _pointwise(
    kind: int, shapes: Floats, location: Singles, root: Singles, y: Singles, out: Singles
) -> None:
    for k in range(location.shape[0]):
        shape = (kind, shapes[k, 0], shapes[k, 1], shapes[k, 2], shapes[k, 3])
        for i in range(0, y.shape[1], LANES):
            low, high, r = load(y, _LOW, i), load(y, _HIGH, i), load(root, k, i)
            constant = log(where_less(high - low, OPEN / 2, PEAK * r, 0.5))
            store(out, k, i, constant - _row(shape, low, high, load(location, k, i), r)[0])


def _padded(y: Singles, n_rows: int) -> Singles:
    data = blank(n_rows, y.shape[1])
    data[:2, : y.shape[1]] = y
    return data


def _log_likelihoods(mixture: Mixture, y: Singles) -> Singles:
    out = np.empty_like(mixture.location, order="C")
    _pointwise(*mixture, _padded(y, 2), out)
    return out[:, : y.shape[1]]


def _scores(mixture: Mixture, y: Singles) -> tuple[Floats, Floats]:
    """The normal score expected in each row's interval (Cox and Snell, 1968), and its chance."""
    chances = mixture.cdf(y.T.astype(float)).clip(1e-4, 1 - 1e-4)
    scores, mass = ndtri(chances), np.diff(chances)[:, 0]
    fall = -np.diff(PEAK * np.exp(-(scores**2) / 2))[:, 0]
    return np.where(mass > 1e-4, fall / np.maximum(mass, 1e-4), scores.mean(axis=1)), mass


@dataclass(frozen=True)
class Regression:
    """Noise of one `kind` of shape, whose scale depends on the inputs if ``scaled``."""

    kind: int = NORMAL
    scaled: bool = False
    precision_prior: tuple[float, float] = PRECISION_PRIOR
    #: Over the rows squared, this adds to that prior's rate. A network can thread a handful of
    #: rows, and its intervals were then too narrow. With hundreds of rows it does nothing.
    caution: float = 0.0

    n_means, gain = 1, 1.0

    @property
    def n_parameters(self) -> int:
        return {NORMAL: 1, STUDENT: 2, SKEWED: 3}[self.kind]

    @property
    def cost(self) -> float:
        return 200.0 if self.scaled or self.kind != NORMAL else 0.0

    def centring(self, rows: Rows) -> Floats:
        """The weights of the dense rows."""
        return rows.weight * (rows.y[_HIGH] - rows.y[_LOW] < OPEN / 2)

    def kinds(self, rows: Rows) -> Ints:
        return (self.centring(rows) > 0).astype(np.int64)

    def _prior(self, rows: Rows) -> tuple[float, float]:
        shape, rate = self.precision_prior
        return shape, rate + self.caution / rows.n**2

    def is_plain(self, rows: Rows) -> bool:
        return self.kind == NORMAL and np.array_equal(*rows.y)

    def bind(self, rows: Rows) -> Observed:
        data, dense = _padded(rows.y, 4), self.centring(rows)
        data[_WEIGHT:, : len(dense)] = rows.weight, dense
        prior = (*self._prior(rows), *_TAIL_PRIORS[self.kind])
        return Observed(data, self.kind, self.scaled, self.is_plain(rows), dense.sum(), prior)

    def plainest(self) -> "Regression":
        return replace(self, kind=NORMAL, scaled=False)

    def path(self, rows: Rows) -> PrecisionPath:
        shape, rate = self._prior(rows)
        constant = shape * math.log(rate) - math.lgamma(shape)
        constant += float(self.log_constant(rows, np.ones(1))[0])
        return PrecisionPath(rows.n, shape + self.centring(rows).sum() / 2, rate, constant)

    def draw_states(self, rng: np.random.Generator, size: int) -> Floats:
        least, shape, rate, most = _TAIL_PRIORS[self.kind]
        excess = (
            gammaincinv(shape, rng.random(size) * gammainc(shape, rate * (most - least))) / rate
        )
        skew = rng.normal(size=size) * (self.kind == SKEWED)
        return np.column_stack([np.zeros(size), least + excess, skew])

    def log_constant(self, rows: Rows, levels: Floats) -> Floats:
        n_dense = self.centring(rows).sum()
        return n_dense / 2 * np.log(levels / (2 * np.pi)) - (rows.n - n_dense) * np.log(2)

    def best_level(self, rows: Rows, level: float, misfit: float) -> float:
        """Exact for plain noise. As in the prior, a limit keeps a perfect fit's finite."""
        if not self.is_plain(rows):
            return level
        return rows.n / 2 / max(misfit / level, self.precision_prior[1])

    def curvature(self, rows: Rows, outputs: Singles, state: Floats) -> Floats:
        location, dense, relative = outputs[0], self.centring(rows), np.ones(1)
        precision = max(state[PRECISION], _VAGUEST)
        if self.scaled:
            centre = dense @ outputs[1] / max(dense.sum(), 1e-30)
            relative = np.exp(-2 * LOG_SCALE_LIMIT * (outputs[1] - centre))
        # A censored row says less, the further its location lies inside the open interval.
        depth = np.minimum(rows.y[_HIGH] - location, location - rows.y[_LOW])
        depth = depth * np.sqrt(relative * precision)
        weight = np.where(dense > 0, dense, rows.weight * expit(0.5 - 1.2 * depth))
        if not self.scaled:
            return weight[None]
        # Noise that is wider than the errors is little affected by a change of its scale.
        squares = min(weight @ np.minimum(depth**2, 9) / weight.sum(), 1) / precision
        slope = LOG_SCALE_LIMIT * (1 - outputs[1] ** 2)
        return np.stack([weight * relative, 2 * squares * weight * slope**2])

    def parameters(self, rows: Rows, states: Floats, mean_outputs: Floats) -> Floats:
        return np.column_stack([states, self.scaled * LOG_SCALE_LIMIT * mean_outputs[:, -1]])

    def _mixture(self, outputs: Singles, parameters: Floats) -> Mixture:
        typical = np.log(parameters[:, PRECISION]) / 2 + parameters[:, CENTRE]
        root = outputs[:, -1] * np.float32(-LOG_SCALE_LIMIT * self.scaled)
        root += typical.astype(np.float32)[:, None]
        shapes = prepared(self.kind, parameters[:, TAIL:CENTRE])
        return Mixture(self.kind, shapes, np.array(outputs[:, 0]), np.exp(root, out=root))

    def log_likelihoods(self, outputs: Singles, parameters: Floats, y: Singles) -> Singles:
        return _log_likelihoods(self._mixture(outputs, parameters), y)

    def residuals(self, outputs: Singles, parameters: Floats, y: Singles) -> Floats:
        return _scores(self._mixture(outputs, parameters), y)[0]

    def errors(
        self, outputs: Singles, parameters: Floats, y: Singles
    ) -> tuple[Floats, Floats, Singles]:
        mixture = self._mixture(outputs, parameters)
        scores, mass = _scores(mixture, y)
        swings = mixture.location - mixture.location.mean(axis=0)
        swings /= np.sqrt((1 / mixture.root).mean(axis=0) ** 2 + swings.var(axis=0))
        return scores[None], 1 - mass**2, swings[None, :, : len(scores)]

    def forecast(
        self,
        outputs: Singles,
        n_rows: int,
        parameters: Floats,
        units: Units,
        noisy: bool,
        shift: Shift | None = None,
    ) -> Forecast:
        mixture = self._mixture(outputs, parameters)
        if shift is not None:
            mixture = mixture.shifted(shift, noisy)
        if not noisy:
            return NetworkForecast(mixture.medians()[:, :n_rows], units)
        return with_limits(
            NoisyForecast(mixture, n_rows, units, partial(_log_likelihoods, mixture))
        )

    def spread(self, outputs: Singles, parameters: Floats) -> Floats:
        return (1 / self._mixture(outputs, parameters).root).mean(axis=0, dtype=float)

    def named(self, parameters: Floats, units: Units) -> dict[str, Floats]:
        sigma = units.transformed_spread / np.sqrt(parameters[..., PRECISION])
        if self.kind == STUDENT:
            dof = parameters[..., TAIL]
            width = prepared(STUDENT, np.c_[dof.ravel(), dof.ravel()])[:, 1].reshape(dof.shape)
            return {"sigma": sigma * np.sqrt(width / dof), "dof": dof}
        if self.kind == SKEWED:
            return {"sigma": sigma, "tail": parameters[..., TAIL], "skew": parameters[..., SKEW]}
        return {"sigma": sigma}


#: By the estimator's ``noise``.
NOISES = {
    "auto": Regression(SKEWED, scaled=True, caution=3.0),
    "gaussian": Regression(),
    "student": Regression(STUDENT),
    "heteroscedastic": Regression(scaled=True),
}
