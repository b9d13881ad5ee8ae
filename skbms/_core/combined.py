"""Forecasts made from several models' forecasts."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import logsumexp

from .kernels import Floats
from .predictive import Forecast


class AveragedForecast:
    """A weighted mixture of several models' forecasts."""

    def __init__(self, parts: Sequence[Forecast], weights: Floats) -> None:
        self.parts, self.weights = parts, weights

    def _average(self, values: Sequence[Floats]) -> Floats:
        return sum((w * v for w, v in zip(self.weights, values, strict=True)), np.zeros(1))

    def point(self) -> Floats:
        return self._average([part.point() for part in self.parts])

    def std(self) -> Floats:
        point = self.point()
        return np.sqrt(self._average([p.std() ** 2 + (p.point() - point) ** 2 for p in self.parts]))

    def cdf(self, y: Floats) -> Floats:
        return self._average([part.cdf(y) for part in self.parts]).clip(0, 1)

    def quantiles(self, levels: Floats) -> Floats:
        """Between the parts' own quantiles: bisection, then one interpolation."""
        each = [part.quantiles(levels) for part in self.parts]
        low, high = np.min(each, axis=0), np.max(each, axis=0)
        below, above = self.cdf(low), self.cdf(high)
        for _ in range(8):
            middle = (low + high) / 2
            value = self.cdf(middle)
            short = value < levels
            low, below = np.where(short, middle, low), np.where(short, value, below)
            high, above = np.where(short, high, middle), np.where(short, above, value)
        return low + (high - low) * ((levels - below) / (above - below + 1e-300)).clip(0, 1)

    def log_density(self, y: Floats) -> Floats:
        logs = np.array([part.log_density(y) for part in self.parts])
        return np.asarray(logsumexp(logs + np.log(self.weights)[:, None], axis=0))

    def sample(self, chooser: Generator, rng: Generator, size: int) -> Floats:
        shares = zip(self.parts, chooser.multinomial(size, self.weights), strict=True)
        joined = np.hstack([part.sample(chooser, rng, count) for part, count in shares])
        return joined[:, chooser.permutation(size)]


class SwitchedForecast:
    """One forecast, but another on the rows that are ``switched``."""

    def __init__(self, usual: Forecast, other: Forecast, switched: NDArray[np.bool_]) -> None:
        self.usual, self.other, self.switched = usual, other, switched

    def _pick(self, read: Callable[[Forecast], Floats]) -> Floats:
        return np.where(self.switched, read(self.other).T, read(self.usual).T).T

    def point(self) -> Floats:
        return self._pick(lambda f: f.point())

    def std(self) -> Floats:
        return self._pick(lambda f: f.std())

    def cdf(self, y: Floats) -> Floats:
        return self._pick(lambda f: f.cdf(y))

    def quantiles(self, levels: Floats) -> Floats:
        return self._pick(lambda f: f.quantiles(levels))

    def log_density(self, y: Floats) -> Floats:
        return self._pick(lambda f: f.log_density(y))

    def sample(self, chooser: Generator, rng: Generator, size: int) -> Floats:
        return self._pick(lambda f: f.sample(chooser, rng, size))
