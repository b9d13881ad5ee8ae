"""A forecast with a floor or a ceiling that may not hold.

If the limit holds, values beyond it are recorded at it. If not, they stay where they are. The
forecast is the mixture of the two, so it is a proper distribution and its scores are proper.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from ..types import Floats
from .predictive import Forecast, NoisyForecast
from .units import Limit, Support

#: The mean and spread leave out cases less probable than this, each of which would take a pass.
_NEGLIGIBLE = 2e-4


class LimitedForecast:
    """``free`` is the forecast if this limit does not hold. It may have limits of its own."""

    def __init__(self, free: NoisyForecast | LimitedForecast, limit: Limit) -> None:
        self.free, self.limit, self.doubt = free, limit, limit.doubt
        self.support: Support = free.support
        self.atoms: tuple[float, ...] = (*free.atoms, limit.value)
        self.plain: NoisyForecast = free if isinstance(free, NoisyForecast) else free.plain

    def _cases(self) -> list[tuple[float, Support]]:
        """Each support that may apply, after its probability."""
        free = [(1.0, self.support)] if isinstance(self.free, NoisyForecast) else self.free._cases()
        held = [(chance * (1 - self.doubt), self.limit.imposed(s)) for chance, s in free]
        return [*held, *((chance * self.doubt, support) for chance, support in free)]

    @cached_property
    def _parts(self) -> tuple[Floats, list[NoisyForecast]]:
        chances: dict[Support, float] = {}
        for chance, support in self._cases():
            chances[support] = chances.get(support, 0.0) + chance
        kept = {support: chance for support, chance in chances.items() if chance > _NEGLIGIBLE}
        weights = np.array([*kept.values()])
        return weights / weights.sum(), list(map(self.plain.within, kept))

    def point(self) -> Floats:
        weights, parts = self._parts
        return np.average([part.point() for part in parts], 0, weights)

    def std(self) -> Floats:
        (weights, parts), mean = self._parts, self.point()
        sizes = [np.hypot(part.std(), part.point() - mean) for part in parts]
        return np.asarray(np.hypot.reduce(np.sqrt(weights)[:, None] * sizes))

    def _past(self, y: Floats) -> Floats:
        """How far each value is beyond the limit. Single precision's version of it is at it."""
        side, value, _ = self.limit
        with np.errstate(over="ignore"):
            same = y.astype(np.float32) == np.float32(value)
        return np.where(same, np.minimum(side * (y - value), 0), side * (y - value))

    def cdf(self, y: Floats) -> Floats:
        past, slack = self._past(y), 1e-4 * self.support.step
        below = self.free.cdf(y)
        if self.limit.side < 0:
            return np.where(past > slack, self.doubt * below, below)
        return np.where(past >= -slack, 1 - self.doubt * (1 - below), below)

    def _bounded(self, values: Floats, leaked: Floats) -> Floats:
        """``leaked`` is how far out each value is if it passes the limit at all."""
        side, value, _ = self.limit
        return side * np.minimum(side * values, np.maximum(side * leaked, side * value))

    def _at_levels(self, levels: Floats, solve: Callable[[Floats], Floats]) -> Floats:
        side, values = self.limit.side, solve(levels)
        tails, leaked = levels if side < 0 else 1 - levels, np.full_like(values, self.limit.value)
        if (passing := tails < self.doubt).any():
            inner = tails[passing] / self.doubt
            solve = solve if len(inner) > 1 else self.free.quantiles
            leaked[:, passing] = solve(inner if side < 0 else 1 - inner)
        return self._bounded(values, leaked)

    def quantiles(self, levels: Floats) -> Floats:
        return self._at_levels(levels, self.free.quantiles)

    def ensemble(self, levels: Floats) -> Floats:
        return self._at_levels(levels, self.free.ensemble)

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        side, leaked = self.limit.side, np.full_like(scores, self.limit.value)
        if (passing := side * scores > -ndtri(self.doubt)).any():
            inner = scores.copy()
            inner[passing] = -side * ndtri(ndtr(-side * scores[passing]) / self.doubt)
            leaked[passing] = self.free.sample(deepcopy(chooser), inner)[passing]  # the same draws
        return self._bounded(self.free.sample(chooser, scores), leaked)

    def log_density(self, y: Floats) -> Floats:
        past, slack, logs = self._past(y), self.support.step / 2, self.free.log_density(y)
        with np.errstate(divide="ignore"):
            leaked = logs + np.log(self.doubt)
        if (at := abs(past) <= slack).any():
            held = self.plain.within(self.limit.imposed(self.support))
            pile = held.log_density(np.full_like(y, self.limit.value)) + np.log1p(-self.doubt)
            logs = np.where(at, np.logaddexp(pile, leaked) if slack else pile, logs)
        return np.where(past > slack, leaked, logs)


def with_limits(forecast: NoisyForecast) -> Forecast:
    """The forecast under the uncertain limits that its units have."""
    limited: NoisyForecast | LimitedForecast = forecast.within(forecast.units.unlimited)
    for limit in forecast.units.limits:
        limited = LimitedForecast(limited, limit)
    return limited
