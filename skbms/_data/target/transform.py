"""Choosing the scale on which a target is modelled."""

from itertools import product

import numpy as np
from scipy.special import log_ndtr

from ..._core.distributions.units import Limit, Support, Units
from ..._core.types import Floats, Singles
from ..._stats.ridge import Ridge
from ..._stats.robust import bulk, moments

#: Candidates: a power, and how far below the least y the transform starts, as a share of the
#: distance from there to the mean. So neither the unit nor the zero of y bears on the choice.
#: The logarithm is left out. With a noise scale that varies, it forecast floods worse. A square
#: is flat at its start, so if that were near, a forecast just below the data would plunge.
_CANDIDATES = (*product((0.25, 0.5), (0.01, 0.1, 1.0)), (2.0, 0.3))
#: A transform must gain this many nats for each row, beside what BIC charges for its two numbers.
_GAIN = 0.02
#: The prior log odds that 0 is the floor of a target that calls for a power and is never negative.
_AMOUNT_PRIOR = 9.0
#: The choice is made on at most about this many rows.
_MAX_ROWS = 5000


def never_negative(units: Units, y: Floats, stated: bool) -> Units:
    """Under a power, 0 is a floor if no y is below it: for certain if the power was ``stated``."""
    support, limits = units.support, units.limits
    if units.power is None or y.min() < 0 or units.unlimited.floor >= 0:
        return units
    zero = min(float(support._replace(floor=-np.inf).snap(np.zeros(1))[0]), y.min())
    floor = Limit(-1, zero, np.inf if stated else _AMOUNT_PRIOR)
    others = (limit for limit in limits if limit[:2] != floor[:2])
    support = support._replace(floor=max(support.floor, zero))
    return units._replace(support=support, limits=(floor, *others))


def fit_units(
    y: Floats,
    weight: Floats,
    support: Support = Support(),  # noqa: B008
    power: float | None = None,
    offset: float = 0.0,
) -> Units:
    """Standardising, after any transform."""
    units = Units()
    if power is not None:
        unit = float(np.exp(np.average(np.log(y + offset), weights=weight)))
        knees = float(y.min() + offset) / unit / 4, float(y.max() + offset) / unit
        units = Units(0.0, 1.0, power, offset, unit, knees)
    units = units._replace(support=support)
    mean, spread = moments(y if power is None else units.apply(y), weight)
    units = units._replace(mean=mean, spread=spread or 1e-6 * (abs(mean) or 1.0))
    seen = units.apply(np.array([y.min(), y.max()])).tolist()
    return units if power is None else units._replace(seen=tuple(seen))


def _log_likelihood(units: Units, y: Floats, cells: Floats, ridge: Ridge) -> float:
    """For each row on average, of a linear model with normal noise, leaving each row out."""
    (low, high), jacobian = units.observe(y, cells)
    z = units.apply(y)
    errors = ridge.residuals(z)[1]
    scale = np.sqrt(ridge.share @ errors**2) + 1e-6
    a, b = ((end.clip(-1e6, 1e6) - z + errors) / scale for end in (low, high))
    a, b = np.where(a + b > 0, [-b, -a], [a, b])
    wide = b - a > 1e-2
    mass = log_ndtr(b) + np.log(-np.expm1(np.where(wide, log_ndtr(a) - log_ndtr(b), -1)))
    width = np.where(wide & np.isfinite(cells).all(axis=0), high - low, 1)
    point = -0.5 * (errors / scale) ** 2 - np.log(scale * np.sqrt(2 * np.pi))
    return float(ridge.share @ (np.where(wide, mass - np.log(width), point) + jacobian))


def choose_power(
    X: Singles, y: Floats, tallies: Floats, support: Support, cells: Floats
) -> tuple[float | None, float]:
    """The power and offset under which a linear model fits best (Box and Cox, 1964)."""
    usual = y <= bulk(y, tallies)[1]
    reach = moments(y[usual], tallies[usual])[0] - y.min()
    if len(np.unique(y)) <= 2 or not 1e-100 < reach < 1e100:
        return None, 0.0
    rows = slice(None, None, -(-len(y) // _MAX_ROWS))
    ridge = Ridge(X[rows], tallies[rows])
    choices = [(None, 0.0), *((power, float(c * reach - y.min())) for power, c in _CANDIDATES)]
    scores = [
        _log_likelihood(fit_units(y, tallies, support, *choice), y[rows], cells[:, rows], ridge)
        for choice in choices
    ]
    scores[0] += _GAIN + np.log(tallies.sum()) / tallies.sum()
    return choices[int(np.argmax(scores))]
