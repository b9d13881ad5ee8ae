"""Choosing the scale on which a target is modelled."""

import numpy as np
from scipy.special import log_ndtr

from ..._core.distributions.units import Support, Units
from ..._core.types import Floats, Singles
from ..._stats.ridge import Ridge
from ..._stats.robust import moments

#: Candidates: a power, and how far below the least y the transform starts, as a share of the
#: distance from there to the mean. So neither the unit nor the zero of y bears on the choice.
#: The logarithm is left out. With a noise scale that varies, it forecast floods worse.
_CANDIDATES = ((0.25, 0.01), (0.25, 0.1), (0.25, 1.0), (0.5, 0.01), (0.5, 0.3), (2.0, 0.3))
#: A transform must gain this many nats, and this many more for each row.
_GAIN, _GAIN_PER_ROW = 5.0, 0.02
#: The choice is made on at most about this many rows.
_MAX_ROWS = 5000


def with_support(units: Units, y: Floats, support: Support) -> Units:
    """A transform never forecasts below 0 if no y is."""
    if units.power is not None and y.min() >= 0 and support.floor < 0:
        support = support._replace(floor=float(support.snap(np.zeros(1))[0]))
    return units._replace(support=support)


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
    units = with_support(units, y, support)
    mean, spread = moments(y if power is None else units.apply(y), weight)
    units = units._replace(mean=mean, spread=spread or 1e-6 * (abs(mean) or 1.0))
    return units._replace(seen=tuple(units.apply(np.array([y.min(), y.max()])).tolist()))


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
    reach = moments(y, tallies)[0] - y.min()
    if len(np.unique(y)) < 4 or not 1e-100 < reach < 1e100:
        return None, 0.0
    rows = slice(None, None, -(-len(y) // _MAX_ROWS))
    ridge = Ridge(X[rows], tallies[rows])
    choices = [(None, 0.0), *((power, float(c * reach - y.min())) for power, c in _CANDIDATES)]
    scores = [
        _log_likelihood(fit_units(y, tallies, support, *choice), y[rows], cells[:, rows], ridge)
        for choice in choices
    ]
    scores[0] += _GAIN / tallies.sum() + _GAIN_PER_ROW
    return choices[int(np.argmax(scores))]
