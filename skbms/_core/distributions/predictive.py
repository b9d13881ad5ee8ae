"""Forecasts: the predictive distribution of each of a batch of rows, in the user's units."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy.constants import golden
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri

from ..compiled.noise import PEAK, STUDENT
from ..types import Floats, Singles
from .mixtures import Mixture
from .units import Support, Units

ONE_SIGMA = np.array([ndtr(-1.0), ndtr(1.0)])
#: `Forecast.ensemble` solves for quantiles this many normal scores apart, and interpolates.
_KNOT_SPACING = 0.6
#: It solves for all where one gap between those is this many times the next. Skew gives under 2.
_LEAP = 2.5


class Forecast(Protocol):
    """Every array has a row for each row of data."""

    @property
    def support(self) -> Support: ...

    def point(self) -> Floats:
        """The mean."""

    def std(self) -> Floats:
        """The standard deviation, or half the central 68.3% interval where there is none."""

    def cdf(self, y: Floats) -> Floats:
        """At a matrix of values."""

    def quantiles(self, levels: Floats) -> Floats: ...

    def ensemble(self, levels: Floats) -> Floats:
        """Quantiles at many rising levels: quick, and close enough for a score."""

    def log_density(self, y: Floats) -> Floats: ...

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        """``chooser`` picks each column's posterior draw, and normal ``scores`` give the noise."""


class NetworkForecast:
    """Each posterior draw's median, without noise or rounding."""

    def __init__(self, medians: Floats, units: Units) -> None:
        self.support = units.unlimited._replace(step=0.0)
        self.draws = self.support.snap(units.invert(medians.T))  # (row, draw)
        luck = (0.5 + np.arange(len(medians)) * golden) % 1  # evenly spread over each chain
        for limit in units.limits:
            held = limit.imposed(self.support).snap(self.draws)
            self.draws = np.where(luck >= limit.doubt, held, self.draws)

    def point(self) -> Floats:
        return self.draws.mean(axis=1)

    def std(self) -> Floats:
        return self.draws.std(axis=1)

    def cdf(self, y: Floats) -> Floats:
        return np.column_stack([(self.draws <= column[:, None]).mean(axis=1) for column in y.T])

    def quantiles(self, levels: Floats) -> Floats:
        return np.quantile(self.draws, levels, axis=1).T

    ensemble = quantiles

    def log_density(self, y: Floats) -> Floats:
        raise ValueError("A forecast without noise has no density.")

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        return self.draws[:, chooser.integers(self.draws.shape[1], size=scores.shape[1])]


class NoisyForecast:
    """A mixture over posterior draws of the network's output plus its noise, as recorded."""

    def __init__(
        self,
        mixture: Mixture,
        n_rows: int,
        units: Units,
        log_likelihoods: Callable[[Singles], Singles],
    ) -> None:
        self.mixture, self.rows, self.units = mixture, slice(n_rows), units
        self.support, self.log_likelihoods = units.support, log_likelihoods
        #: Values with a probability of their own.
        self.atoms: tuple[float, ...] = (
            *units.support[:2],
            np.inf if units.pile is None else units.pile,
        )

    def within(self, support: Support) -> NoisyForecast:
        """The same forecast, as it would be recorded under another support."""
        units = self.units._replace(support=support)
        return NoisyForecast(self.mixture, self.rows.stop, units, self.log_likelihoods)

    @property
    def plain(self) -> NoisyForecast:
        """The one network's forecast beneath any others that wrap it."""
        return self

    def by_draw(self, level: Floats | None) -> Floats:
        """Each draw's mean or quantile, shaped (row, draw): within likely limits, and unrounded."""
        units = self.units._replace(support=self.units.probable._replace(step=0.0))
        draws = (
            NoisyForecast(d, self.rows.stop, units, self.log_likelihoods)
            for d in self.mixture.draws()
        )
        return np.column_stack([d.point() if level is None else d.quantiles(level) for d in draws])

    def _recorded(self, z: Floats) -> Floats:
        return self.support.snap(self.units.invert(z[self.rows]))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        mean, std = self.mixture.moments(self.units)
        return mean[self.rows], std[self.rows]

    def point(self) -> Floats:
        units, student = self.units, self.mixture.kind == STUDENT
        if student and units.power is None and self.support == Support():
            return self._recorded(self.mixture.location.mean(axis=0, dtype=float))
        if student and units.power is not None and units.knees[1] == np.inf:
            return self.quantiles(np.array([0.5]))[:, 0]  # a stored model that has no mean
        return self._moments[0]

    def std(self) -> Floats:
        if self.mixture.kind == STUDENT:
            return (
                np.diff(self.units.invert(self.mixture.quantiles(ONE_SIGMA)[self.rows]))[:, 0] / 2
            )
        return self._moments[1]

    def cdf(self, y: Floats) -> Floats:
        edge = self.support.upper_edge(y)
        return np.where(
            np.isinf(edge), edge > 0, self.mixture.cdf(self.units.reached(edge)).clip(0, 1)
        )

    def quantiles(self, levels: Floats) -> Floats:
        return self._recorded(self.mixture.quantiles(levels))

    def ensemble(self, levels: Floats) -> Floats:
        scores = ndtri(levels)
        knots = np.linspace(scores[0], scores[-1], int(np.ptp(scores) / _KNOT_SPACING) + 2)
        known = self.mixture.quantiles(ndtr(knots))
        values, gaps = PchipInterpolator(knots, known, 1)(scores), np.diff(known)
        # Where draws fall into camps the quantiles leap, and no curve follows that.
        uneven = np.maximum(gaps[:, 1:], gaps[:, :-1]) > _LEAP * np.minimum(
            gaps[:, 1:], gaps[:, :-1]
        )
        leaps = uneven.any(axis=1, keepdims=True)
        if leaps.any():
            values = np.where(leaps, self.mixture.quantiles(levels), values)
        return self._recorded(values)

    def log_density(self, y: Floats) -> Floats:
        ends, jacobian = self.units.observe(y)
        logs = self.log_likelihoods(ends)
        top = logs.max(axis=0)
        density = top + np.log(np.exp(logs - top).mean(axis=0, dtype=float)) + jacobian
        if (pile := self.units.pile) is not None:
            sides = np.tile([np.nextafter(pile, -np.inf), pile], (len(y), 1))
            density = np.where(y == pile, np.log(np.diff(self.cdf(sides))[:, 0] + 1e-12), density)
        slack = self.support.step / 2
        possible = (y >= self.support.floor - slack) & (y <= self.support.ceiling + slack)
        return np.where(possible, density, -np.inf)

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        picks = chooser.integers(self.mixture.n_draws, size=scores.shape[1])
        return self._recorded(self.mixture.sample(picks, scores))


class NormalForecast:
    """Another regressor's mean and standard deviation, for scoring it as ours are scored."""

    support = Support()

    def __init__(self, mean: Floats, std: Floats) -> None:
        self.mean, self.scale = mean[:, None], np.maximum(std, 1e-300)[:, None]

    def point(self) -> Floats:
        return self.mean[:, 0]

    def std(self) -> Floats:
        return self.scale[:, 0]

    def cdf(self, y: Floats) -> Floats:
        return np.asarray(ndtr((y - self.mean) / self.scale))

    def quantiles(self, levels: Floats) -> Floats:
        return np.asarray(self.mean + self.scale * ndtri(levels))

    ensemble = quantiles

    def log_density(self, y: Floats) -> Floats:
        return -0.5 * ((y - self.point()) / self.std()) ** 2 + np.log(PEAK / self.std())

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        return self.mean + self.scale * scores


class ErrorForecast:
    """A point forecast, spread by a sorted sample of its past errors."""

    support = Support()

    def __init__(self, point: Floats, errors: Floats, scale: Floats | float = 1.0) -> None:
        self.centre, self.scale = np.reshape(point, (-1, 1)), np.reshape(scale, (-1, 1))
        self.errors = errors

    def point(self) -> Floats:
        return self.centre[:, 0]

    def cdf(self, y: Floats) -> Floats:
        return self.errors.searchsorted((y - self.centre) / self.scale, "right") / len(self.errors)

    def quantiles(self, levels: Floats) -> Floats:
        return self.centre + self.scale * np.quantile(self.errors, levels)

    ensemble = quantiles


class ClassForecast:
    """Probabilities shaped (row, draw, class), and what share of the posterior each draw has."""

    def __init__(self, draws: Floats, weights: Floats | None = None) -> None:
        self.draws = draws
        self.weights = np.full(draws.shape[1], 1 / draws.shape[1]) if weights is None else weights

    def point(self) -> Floats:
        """Never quite 0 or 1, since the draws cannot rule out what lies beyond them."""
        return (np.einsum("nkc,k->nc", self.draws, self.weights) + 1e-9) / (
            1 + 1e-9 * self.draws.shape[2]
        )

    def quantiles(self, levels: Floats) -> Floats:
        """Shaped (row, class, level)."""
        order = self.draws.argsort(axis=1)
        reached = self.weights[order].cumsum(axis=1)
        picks = np.stack([(reached < level).sum(axis=1) for level in levels], axis=1)
        ordered = np.take_along_axis(self.draws, order, axis=1)
        found = np.take_along_axis(ordered, picks.clip(max=len(self.weights) - 1), axis=1)
        return found.transpose(0, 2, 1).clip(1e-9, 1 - 1e-9)
