"""Between the user's units and the standardised ones that the networks see.

Each class is a named tuple of plain values, so an estimator stores it as a dict.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import boxcox

from .kernels import Floats, Singles

#: Far beyond any standardised value that means something, and safe to multiply in float32.
_LIMIT = 1e12
#: A back-transformed value grows to at most exp of this, so that its square is finite.
_MAX_LOG = 150.0


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """Mean and standard deviation by column; the latter is 0 where only rounding varies."""
    size = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    relative = values / size  # squares of very large or small values would not fit
    spread = np.where(np.ptp(relative, axis=0) > 1e-14, relative.std(axis=0), 0.0)
    return relative.mean(axis=0) * size, spread * size


class InputScaling(NamedTuple):
    """Standardises the columns that vary and drops the others."""

    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, X: Floats) -> "InputScaling":
        return cls(*_moments(X))

    @property
    def used(self) -> NDArray[np.bool_]:
        return self.spread > 0

    def apply(self, X: Floats) -> Singles:
        scaled = X.compress(self.used, axis=1)
        scaled -= self.mean[self.used]
        scaled /= self.spread[self.used]
        return scaled.clip(-_LIMIT, _LIMIT, out=scaled).astype(np.float32)


class TargetScaling(NamedTuple):
    """An optional Box-Cox transform (power 0 is the logarithm), then standardising."""

    power: float | None
    offset: float
    unit: float  # the geometric mean of y + offset, which keeps any power well conditioned
    floor: float  # the least value forecast under a transform
    mean: float
    spread: float

    @classmethod
    def fit(cls, y: Floats, power: float | None = None, offset: float = 0.0) -> "TargetScaling":
        unit = 1.0 if power is None else float(np.exp(np.log(y + offset).mean()))
        floor = max(0.0, -offset) if y.min() >= 0 else -offset
        scaling = cls(power, offset, unit, floor, 0.0, 1.0)
        mean, spread = _moments(scaling.apply(y))
        return scaling._replace(mean=float(mean), spread=float(spread or abs(mean) or 1.0))

    @property
    def transformed_spread(self) -> float:
        """One standardised unit, measured in y or in its textbook transform."""
        return float(self.spread * self.unit ** (self.power or 0.0))

    def apply(self, y: Floats) -> Floats:
        if self.power is not None:
            y = np.asarray(boxcox(np.maximum(y + self.offset, 0) / self.unit, self.power))
        return (y - self.mean) / self.spread

    def invert(self, z: Floats | Singles) -> Floats:
        values = np.multiply(z, self.spread, dtype=np.float64) + self.mean
        if self.power is None:
            return values
        if self.power > 0:
            with np.errstate(divide="ignore"):
                values = np.log1p(np.maximum(self.power * values, -1)) / self.power
        return np.maximum(self.unit * np.exp(values.clip(max=_MAX_LOG)) - self.offset, self.floor)

    def log_slope(self, y: Floats) -> Floats:
        """The log Jacobian of `apply`; minus infinity outside the transform's range."""
        if self.power is None:
            return np.full(len(y), -np.log(self.spread))
        inside = (y + self.offset > 0) & (y >= self.floor)
        log_y = np.log(np.where(inside, y + self.offset, 1) / self.unit)
        return np.where(inside, (self.power - 1) * log_y - np.log(self.unit * self.spread), -np.inf)


class Domain(NamedTuple):
    """What the training inputs covered: their ranges, and an ellipsoid around them all."""

    low: Floats
    high: Floats
    factor: Floats  # Cholesky factor of the standardised inputs' correlations
    radius: float

    @classmethod
    def fit(cls, X: Floats, scaled: Singles) -> "Domain":
        values = scaled.astype(np.float64)
        factor: Any = np.linalg.cholesky(
            values.T @ values / len(X) + 1e-6 * np.eye(values.shape[1])
        )
        domain = cls(X.min(axis=0), X.max(axis=0), factor, 0.0)
        return domain._replace(radius=float(domain._distance(scaled).max()) * (1 + 1e-6))

    def _distance(self, scaled: Singles) -> Floats:
        whitened = solve_triangular(self.factor, scaled.T.astype(np.float64), lower=True)
        return np.sqrt(np.einsum("dn,dn->n", whitened, whitened))

    def excludes(self, X: Floats, scaled: Singles) -> NDArray[np.bool_]:
        slack = 1e-9 * (self.high - self.low)
        beyond = (self.low - slack > X) | (self.high + slack < X)
        return beyond.any(axis=1) | (self._distance(scaled) > self.radius)
