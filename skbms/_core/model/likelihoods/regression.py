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

import numpy as np
from scipy.special import expit, gammainc, gammaincinv, ndtri

from ...compiled.noise import (
    NORMAL,
    PEAK,
    SKEWED,
    STUDENT,
    prepared,
)
from ...distributions.limited import with_limits
from ...distributions.mixtures import Mixture
from ...distributions.predictive import Forecast, NetworkForecast, NoisyForecast
from ...distributions.shift import Shift
from ...distributions.units import OPEN, Units
from ...types import Floats, Ints, Singles
from ..paths import PrecisionPath
from ..priors import LOG_SCALE_LIMIT
from ..rows import Rows
from .observed import (
    CENTRE,
    HIGH,
    LOW,
    PRECISION,
    SKEW,
    TAIL,
    VAGUEST,
    WEIGHT,
    Observed,
    padded,
    pointwise,
)
from .protocol import Errors

#: Kingston, Maier and Lambert's sigma^2 ~ scaled-inv-chi2(0.1, 0.01), as a gamma precision.
PRECISION_PRIOR = (0.05, 0.0005)
#: For each shape, the tail parameter is a least value plus Gamma(shape, rate), below a limit.
#: The t's is that of Juarez and Steel (2010). The other's has its mode at nearly normal tails, and
#: stops at a log-normal's: heavier ones did the scale's work for it, and spoilt the mean.
_TAIL_PRIORS = dict.fromkeys((NORMAL, STUDENT), (1.0, 2.0, 0.1, math.inf))
_TAIL_PRIORS[SKEWED] = (0.01, 1.5, 5.0, 1.0)


def log_likelihoods_of(mixture: Mixture, y: Singles) -> Singles:
    out = np.empty_like(mixture.location, order="C")
    pointwise(*mixture[:4], padded(y, 2), out)
    if mixture.weight.size:
        out = np.logaddexp(*np.split(out + np.log(mixture.weight / 2), 2))
    return out[:, : y.shape[1]]


def scores_of(mixture: Mixture, y: Singles) -> tuple[Floats, Floats]:
    """The normal score expected in each row's interval (Cox and Snell, 1968), and its clarity.

    That is the share of the score's variance that knowing the interval takes away.
    """
    chances = mixture.cdf(y.T.astype(float)).clip(1e-4, 1 - 1e-4)
    scores, mass = ndtri(chances), np.diff(chances)[:, 0]
    heights = PEAK * np.exp(-(scores**2) / 2) / np.maximum(mass, 1e-4)[:, None]
    mean = np.where(mass > 1e-4, -np.diff(heights)[:, 0], scores.mean(axis=1))
    clarity = np.where(mass > 1e-2, mean**2 + np.diff(scores * heights)[:, 0], 1)
    return mean, clarity.clip(1e-3, 1)


@dataclass(frozen=True)
class Regression:
    """Noise of one `kind` of shape, whose scale depends on the inputs if ``scaled``."""

    kind: int = NORMAL
    scaled: bool = False
    precision_prior: tuple[float, float] = PRECISION_PRIOR
    #: Over the rows squared, this adds to that prior's rate. A network can thread a handful of
    #: rows, and its intervals were then too narrow. With hundreds of rows it does nothing.
    caution: float = 0.0

    n_means, gain, gated = 1, 1.0, False

    @property
    def n_parameters(self) -> int:
        return {NORMAL: 1, STUDENT: 2, SKEWED: 3}[self.kind]

    @property
    def cost(self) -> float:
        return 200.0 if self.scaled or self.kind != NORMAL else 0.0

    def centring(self, rows: Rows) -> Floats:
        """The weights of the dense rows."""
        return rows.weight * (rows.y[HIGH] - rows.y[LOW] < OPEN / 2)

    def kinds(self, rows: Rows) -> Ints:
        return (self.centring(rows) > 0).astype(np.int64)

    def _prior(self, rows: Rows) -> tuple[float, float]:
        shape, rate = self.precision_prior
        return shape, rate + self.caution / rows.n**2

    def is_plain(self, rows: Rows) -> bool:
        return self.kind == NORMAL and np.array_equal(*rows.y)

    def bind(self, rows: Rows) -> Observed:
        data, dense = padded(rows.y, 4), self.centring(rows)
        data[WEIGHT:, : len(dense)] = rows.weight, dense
        prior = (*self._prior(rows), *_TAIL_PRIORS[self.kind])
        return Observed(data, self.kind, self.scaled, self.is_plain(rows), dense.sum(), prior)

    def main(self) -> Regression:
        return Regression(self.kind, self.scaled, self.precision_prior, self.caution)

    def plainest(self) -> Regression:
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
        precision = max(state[PRECISION], VAGUEST)
        if self.scaled:
            centre = dense @ outputs[1] / max(dense.sum(), 1e-30)
            relative = np.exp(-2 * LOG_SCALE_LIMIT * (outputs[1] - centre))
        # A censored row says less, the further its location lies inside the open interval.
        depth = np.minimum(rows.y[HIGH] - location, location - rows.y[LOW])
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
        shapes = prepared(self.kind, parameters[:, TAIL : SKEW + 1])
        return Mixture(self.kind, shapes, np.array(outputs[:, 0]), np.exp(root, out=root))

    def _whole(self, outputs: Singles, parameters: Floats, main: Mixture | None = None) -> Mixture:
        """The main component, which may have been shifted, with any other."""
        return main or self._mixture(outputs, parameters)

    def log_likelihoods(self, outputs: Singles, parameters: Floats, y: Singles) -> Singles:
        return log_likelihoods_of(self._whole(outputs, parameters), y)

    def residuals(self, outputs: Singles, parameters: Floats, y: Singles) -> Floats:
        return scores_of(self._whole(outputs, parameters), y)[0]

    def errors(self, outputs: Singles, parameters: Floats, y: Singles) -> Errors:
        mixture = self._mixture(outputs, parameters)
        scores, clarity = scores_of(mixture, y)
        swings = mixture.location - mixture.location.mean(axis=0)
        swings /= np.sqrt((1 / mixture.root).mean(axis=0) ** 2 + swings.var(axis=0))
        return Errors(scores[None], clarity, np.ones_like(clarity), swings[None, :, : len(scores)])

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
        mixture = mixture if shift is None else mixture.shifted(shift, noisy)
        mixture = self._whole(outputs, parameters, mixture)
        if not noisy:
            return NetworkForecast(mixture.medians()[:, :n_rows], units)
        return with_limits(
            NoisyForecast(mixture, n_rows, units, partial(log_likelihoods_of, mixture))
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
