"""What the training inputs covered."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .._core.types import Flags, Floats, Singles
from .._data.features.numbers import Numbers

#: The share of ordinary rows that may fall beyond the columns' limits, and again the ellipsoid.
_FALSE_ALARMS = 0.003


def _limit(values: Floats, chance: float) -> Floats:
    """What each column passes with this chance, if its tail is exponential (Weissman, 1978)."""
    n = len(values)
    count = min(n - 1, max(5, int(np.sqrt(n))))
    top = np.partition(values, n - count - 1, axis=0)[n - count - 1 :]
    scale = (top[1:] - top[0]).mean(axis=0)
    return np.asarray(top.max(axis=0) + scale * max(-np.log(n * chance), 1e-4) + 1e-5)


@dataclass(frozen=True)
class Domain:
    """Limits for each scaled numeric column, and an ellipsoid around them all."""

    low: Floats
    high: Floats
    centre: Floats
    factor: Floats  # Cholesky factor of their covariance
    radius: float

    @classmethod
    def fit(cls, features: Singles, numbers: Numbers) -> Domain:
        scaled = features[:, : len(numbers.columns)]
        values, (n, size) = scaled.astype(float), scaled.shape
        centre, chance = values.mean(axis=0), _FALSE_ALARMS / max(2 * size, 1)
        # The ridge keeps the ellipsoid from going flat where rows are few.
        covariance = (values - centre).T @ (values - centre) / n + (0.1 * size / n) * np.eye(size)
        # However heavy a tail, about five times as far out as any training value is too far.
        most = np.inf if numbers.knee is None else numbers.knee * np.log(5)
        low, high = (np.minimum(_limit(v, chance), v.max(axis=0) + most) for v in (-values, values))
        limits = -low, high
        domain = cls(*limits, centre, np.linalg.cholesky(covariance), 0.0)
        squares = domain._distance(scaled) ** 2
        left_out = np.sqrt(squares / np.maximum(1 - (1 + squares) / n, 1e-3)) * n / max(n - 1, 1)
        radius = _limit(left_out[:, None], _FALSE_ALARMS)[0] if n > 1 else 0.0
        return cls(*limits, centre, domain.factor, float(radius))

    def _distance(self, scaled: Singles) -> Floats:
        if not len(self.centre):
            return np.zeros(len(scaled))
        whitened = solve_triangular(self.factor, (scaled - self.centre).T, lower=True)
        return np.sqrt(np.einsum("dn,dn->n", whitened, whitened))

    def excludes(self, features: Singles) -> Flags:
        scaled = features[:, : len(self.centre)]
        beyond = (scaled < self.low) | (scaled > self.high)
        return beyond.any(axis=1) | (self._distance(scaled) > self.radius)
