"""Between a target as it was recorded and the standardised scale on which it is modelled."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import boxcox, expit

from ..compiled.formulas import clip, expm1, formula, log1p, maximum, minimum, nearest_integer
from ..types import Floats, Singles

#: Stands for infinity at the open end of an interval, and is safe to multiply in float32.
OPEN = 1e15
#: Far beyond any standardised value that means something.
LIMIT = 1e9
#: Standardised values this close to a pile are part of it.
PILE_REACH = 1e-4
_LEAST_DOUBT = 1e-9


class Support(NamedTuple):
    """The values that can be recorded: those from floor to ceiling, and on any grid."""

    floor: float = -np.inf
    ceiling: float = np.inf
    step: float = 0.0
    origin: float = 0.0  # a point of the grid

    def snap(self, values: Floats) -> Floats:
        """What would be recorded for these true values."""
        if self.step:
            cells = np.rint((values - self.origin) / self.step)
            values = self.origin + cells / (1 / self.step)  # 3 / 10 is 0.3, and 3 * 0.1 is not
        return values.clip(self.floor, self.ceiling)

    def upper_edge(self, y: Floats) -> Floats:
        """The highest true value that would be recorded as ``y`` or less."""
        edge = y
        if self.step:
            cells = np.floor((y - self.origin) / self.step + 1e-4)
            edge = self.origin + (cells + 0.5) * self.step
        slack = 1e-4 * self.step
        return np.where(
            y < self.floor - slack, -np.inf, np.where(y < self.ceiling - slack, edge, np.inf)
        )

    def cells(self, y: Floats) -> Floats:
        """The lowest and highest true values that would be recorded as each ``y``."""
        y = self.snap(y)
        low = np.where(y <= self.floor + self.step / 2, -np.inf, y - self.step / 2)
        return np.stack(
            [low, np.where(y >= self.ceiling - self.step / 2, np.inf, y + self.step / 2)]
        )


@formula()
def unwarp(v: Any, power: Any, low: Any, high: Any, low_slope: Any, high_slope: Any) -> Any:
    """The inverse of Box and Cox's (1964) transform, less 1, and straight beyond its knees."""
    inside = clip(v, low, high)
    curve = expm1(minimum(log1p(maximum(power * inside, -1 + 1e-7)) / power, 40.0))
    return curve + minimum(v - inside, 0.0) * low_slope + maximum(v - inside, 0.0) * high_slope


@formula()
def record(x: Any, floor: Any, ceiling: Any, step: Any, origin: Any) -> Any:
    """`Support.snap` for compiled code, where a tiny step stands for none."""
    return clip(origin + step * nearest_integer((x - origin) / step), floor, ceiling)


class Limit(NamedTuple):
    """A floor or a ceiling that may or may not hold."""

    side: int  # -1 for a floor, and 1 for a ceiling
    value: float
    log_odds: float  # that it holds; infinite if it was stated

    @property
    def doubt(self) -> float:
        """The probability that it does not hold. No guess is ever certain."""
        return 0.0 if self.log_odds == np.inf else max(float(expit(-self.log_odds)), _LEAST_DOUBT)

    def imposed(self, support: Support) -> Support:
        ends = (self.value, support.ceiling) if self.side < 0 else (support.floor, self.value)
        return Support(*ends, support.step, support.origin)


class Units(NamedTuple):
    """A support, an optional Box-Cox transform (power 0 is the logarithm), then standardising.

    The transform is of (y + offset) / unit, and goes on as a straight line where that is beyond
    the ``knees``. So every forecast has a mean, and none explodes.
    """

    mean: float = 0.0
    spread: float = 1.0
    power: float | None = None
    offset: float = 0.0
    unit: float = 1.0  # a typical y + offset, which keeps any power well conditioned
    knees: tuple[float, float] = (0.0, np.inf)
    support: Support = Support()
    seen: tuple[float, float] = (-np.inf, np.inf)  # the training range, under a transform
    limits: tuple[Limit, ...] = ()  # in forecasts, these replace the support's; outermost first
    pile: float | None = None  # a value with a probability of its own, off any grid and limit

    @property
    def unlimited(self) -> Support:
        """The support if none of the `limits` holds."""
        support = self.support
        for limit in self.limits:
            support = limit._replace(value=limit.side * np.inf).imposed(support)
        return support

    @property
    def probable(self) -> Support:
        """The support with those of the `limits` that are more likely than not."""
        support = self.unlimited
        for limit in self.limits:
            support = limit.imposed(support) if limit.log_odds > 0 else support
        return support

    @property
    def transformed_spread(self) -> float:
        """One standardised unit, measured in y or in its textbook transform."""
        return float(self.spread * self.unit ** (self.power or 0.0))

    @property
    def warp(self) -> tuple[float, float, float, float, float]:
        """The settings of `unwarp`."""
        power, knees = self.power or 0.0, np.clip(self.knees, 1e-30, 1e30)
        low, high = np.clip(boxcox(knees, power), -1e30, 1e30)
        low_slope, high_slope = (knees ** (1 - power) * (np.array(self.knees) > 0)).clip(max=1e20)
        return max(power, 1e-12), low, high, low_slope, high_slope

    def _inside(self, y: Floats) -> tuple[Floats, Floats]:
        ratio = (y + self.offset) / self.unit
        return ratio, ratio.clip(max(self.knees[0], 1e-100), self.knees[1])

    def apply(self, y: Floats) -> Floats:
        """From true values. Infinities become `OPEN`."""
        values = np.where(np.isfinite(y), y, 0.0)
        with np.errstate(over="ignore"):
            if self.power is not None:
                ratio, inside = self._inside(values)
                values = boxcox(inside, self.power) + (ratio - inside) * inside ** (self.power - 1)
            values = ((values - self.mean) / self.spread).clip(-LIMIT, LIMIT)
        return np.where(np.isfinite(y), values, np.sign(y) * OPEN)

    def invert(self, z: Floats | Singles) -> Floats:
        """To true values."""
        values = np.multiply(z, self.spread, dtype=np.float64) + self.mean
        if self.power is not None:
            values = self.unit * unwarp(values, *self.warp) + (self.unit - self.offset)
        if self.pile is not None:
            values = np.where(
                abs(z - self.apply(np.array(self.pile))) < PILE_REACH, self.pile, values
            )
        return values

    def reached(self, y: Floats) -> Floats:
        """`apply`, for a distribution function: a pile is wholly below a value or wholly above."""
        z = self.apply(y)
        if self.pile is None:
            return z
        low, high = self.apply(np.array(self.pile)) + np.array([-PILE_REACH, PILE_REACH])
        return np.where(y < self.pile, z.clip(max=low), z.clip(min=high))

    def log_slope(self, y: Floats) -> Floats:
        """The log Jacobian of `apply`."""
        if self.power is None:
            return np.full(len(y), -np.log(self.spread))
        return (self.power - 1) * np.log(self._inside(y)[1]) - np.log(self.unit * self.spread)

    def observe(self, y: Floats, cells: Floats | None = None) -> tuple[Singles, Floats]:
        """Each value's standardised interval, and what turns its log likelihood into y's units.

        That is a density, or at an open end a probability. On a grid it is per ``step``.
        """
        cells = self.support.cells(y) if cells is None else cells
        ends, dense = self.apply(cells), np.isfinite(cells).all(axis=0)
        width = np.subtract(cells[1], cells[0], out=np.zeros(len(y)), where=dense)
        rise = ends[1] - ends[0]
        wide = (width > 0) & (rise > 1e-9)
        slope = np.log(np.where(wide, rise, 1) / np.where(wide, width, 1))
        jacobian = np.where(wide, slope, self.log_slope(y))
        return ends.astype(np.float32), np.where(dense, jacobian, -np.log(self.support.step or 1))
