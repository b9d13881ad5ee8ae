"""Forecasts made from several models' forecasts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from ..types import Flags, Floats
from .predictive import ClassForecast, Forecast
from .units import Support


class AveragedForecast:
    """A weighted mixture of several models' forecasts."""

    def __init__(self, parts: Sequence[Forecast], weights: Floats) -> None:
        self.parts, self.weights, self.support = parts, weights, parts[0].support

    @property
    def plain(self) -> Any:
        """Of the weightiest part."""
        return self.parts[int(np.argmax(self.weights))].plain  # type: ignore[attr-defined]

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
        lowest, highest, below, above = low, high, self.cdf(low), self.cdf(high)
        reached = below >= levels  # at an atom
        for _ in range(16 if self.support.step else 8):
            middle = (low + high) / 2
            value = self.cdf(middle)
            short = value < levels
            low, below = np.where(short, middle, low), np.where(short, value, below)
            high, above = np.where(short, high, middle), np.where(short, above, value)
        between = low + (high - low) * ((levels - below) / (above - below + 1e-300)).clip(0, 1)
        for atom in {atom for part in self.parts for atom in getattr(part, "atoms", ())}:
            between = np.where((low < atom) & (atom <= high), atom, between)
        return self.support.snap(np.where(reached, lowest, between)).clip(lowest, highest)

    ensemble = quantiles

    def log_density(self, y: Floats) -> Floats:
        logs = np.array([part.log_density(y) for part in self.parts])
        return np.asarray(logsumexp(logs + np.log(self.weights)[:, None], axis=0))

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        picks = chooser.choice(len(self.parts), scores.shape[1], p=self.weights)
        out = np.empty_like(scores)
        for k, part in enumerate(self.parts):
            out[:, picks == k] = part.sample(chooser, scores[:, picks == k])
        return out


def averaged(parts: Sequence[Any], weights: Floats) -> Any:
    """Of forecasts of either kind."""
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], ClassForecast):
        return AveragedForecast(parts, weights)
    shares = np.concatenate(
        [weight * part.weights for weight, part in zip(weights, parts, strict=True)]
    )
    return ClassForecast(np.hstack([part.draws for part in parts]), shares)


class SwitchedForecast:
    """One forecast, but another on the rows that are ``switched``."""

    def __init__(self, usual: Forecast, other: Forecast, switched: Flags) -> None:
        self.usual, self.other, self.switched = usual, other, switched

    @property
    def support(self) -> Support:
        return self.usual.support

    @property
    def plain(self) -> Any:
        return self.usual.plain  # type: ignore[attr-defined]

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

    def ensemble(self, levels: Floats) -> Floats:
        return self._pick(lambda f: f.ensemble(levels))

    def sample(self, chooser: Generator, scores: Floats) -> Floats:
        return self._pick(lambda f: f.sample(chooser, scores))
