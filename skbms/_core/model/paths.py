"""The ways from a prior to a posterior, along which annealing measures the evidence.

Raising a likelihood's level from 0 estimates Z(level), the prior mean of exp(-misfit), at every
level on the way (Neal, 2001). A path says which levels to visit, and turns Z into the evidence.
"""

import math
from typing import Protocol

import numpy as np
from scipy.integrate import trapezoid

from ..types import Floats


class Path(Protocol):
    finished: bool
    open_ended: bool  # whether a better fit could lie at a level beyond the last
    at_best: bool  # whether the latest levels are the best start yet for posterior draws

    def skip(self, share: float) -> float:
        """Start this share of the way along, so measuring no evidence. Returns that level."""

    def next_levels(self, count: int, share: float) -> Floats:
        """The levels of ``count`` moves, each of which costs this share of the budget."""

    def record(self, levels: Floats, log_z: Floats) -> None: ...

    def log_evidence(self) -> float: ...


def _spaced(level: float, knee: float, reach: float, shares: Floats) -> Floats:
    """Evenly over log(1 + cbrt(level / knee)), since little happens below the knee.

    The whole budget would lead from 0 to ``reach``.
    """
    start, length = (math.log1p(math.cbrt(value / knee)) for value in (level, reach))
    return knee * np.expm1(start + length * shares) ** 3


class PowerPath:
    """The level is a power of the likelihood, so the evidence is Z(1)."""

    #: Rows times the power. Below it the posterior is much like the prior.
    _KNEE = 100.0

    def __init__(self, n: float) -> None:
        self.knee, self.level, self.log_z = self._KNEE / n, 0.0, 0.0
        self.finished, self.at_best, self.open_ended = False, True, False

    def skip(self, share: float) -> float:
        self.level = float(_spaced(0.0, self.knee, 1.0, np.array(share)))
        return self.level

    def next_levels(self, count: int, share: float) -> Floats:
        return _spaced(
            self.level, self.knee, 1.0, share * np.arange(1, count + 1, dtype=np.float64)
        ).clip(max=1)

    def record(self, levels: Floats, log_z: Floats) -> None:
        self.level, self.log_z, self.finished = levels[-1], float(log_z[-1]), levels[-1] == 1

    def log_evidence(self) -> float:
        return self.log_z


class PrecisionPath:
    """The level is a noise precision p, and the evidence is the integral over log p of

        Z(p) p^shape exp(constant - rate p).

    With a power of the likelihood in its place, the fit would sharpen abruptly as the inferred
    noise fell. Here the noise is imposed, which keeps the way smooth.
    """

    #: Rows times precision, below which little happens; and the precision that the budget
    #: reaches: noise a fifth of the target's spread. Less noise takes longer.
    _KNEE, _REACH = 5000.0, 25.0
    #: The integrand has faded when it is this many nats below its peak.
    _FADED = 8.0

    def __init__(self, n: float, shape: float, rate: float, constant: float) -> None:
        self.n, self.shape, self.rate, self.constant = n, shape, rate, constant
        self.levels: list[Floats] = []
        self.integrand: list[Floats] = []
        self.level, self.peak, self.to_peak = 0.0, -math.inf, math.inf
        self.finished, self.at_best, self.open_ended = False, False, True

    def skip(self, share: float) -> float:
        self.level = float(_spaced(0.0, self._KNEE / self.n, self._REACH, np.array(share)))
        return self.level

    def next_levels(self, count: int, share: float) -> Floats:
        moves = np.arange(1, count + 1, dtype=np.float64)
        planned = _spaced(self.level, self._KNEE / self.n, self._REACH, share * moves)
        if self.level == 0:
            return np.minimum(planned, moves / count / self.n / 10)
        # Slow down near the peak, which the quadrature must resolve.
        stride = max(self.to_peak / 2 / count, 0.5 / math.sqrt(self.n / 2 + 1))
        return np.minimum(planned, self.level * np.exp(np.minimum(stride * moves, 20)))

    def record(self, levels: Floats, log_z: Floats) -> None:
        values = log_z + self.shape * np.log(levels) - self.rate * levels
        self.levels.append(levels)
        self.integrand.append(values)
        self.level, self.at_best = float(levels[-1]), bool(values.max() > self.peak)
        self.peak = max(self.peak, float(values.max()))
        # Under normal noise, this would be the misfit, which is proportional to the precision.
        fall = (log_z[-4] - log_z[-1]) / max(1 - levels[-4] / levels[-1], 1e-9)
        self.to_peak = math.log(self.shape / (max(fall, 0) + self.rate * self.level))
        self.finished = values[-1] < self.peak - self._FADED and self.to_peak < 0

    def log_evidence(self) -> float:
        heights = np.exp(np.concatenate(self.integrand) - self.peak)
        area = trapezoid(heights, np.log(np.concatenate(self.levels)))
        area += heights[0] / self.shape  # below the first level, where Z is still 1
        return self.peak + math.log(area) + self.constant
