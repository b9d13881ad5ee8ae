"""Summaries of a weighted column that one bad cell cannot set."""

import numpy as np

from .._core.types import Flags, Floats

#: A value is wild if a gap of this many times the range of the rest lies between it and them.
_WILD = 20.0


def moments(values: Floats, weight: Floats) -> tuple[float, float]:
    """Mean and standard deviation; the latter is 0 where only rounding varies."""
    size = max(np.abs(values).max(), np.finfo(float).tiny)
    relative = values / size  # squares of very large or small values would not fit
    mean = np.average(relative, weights=weight)
    spread = np.sqrt(np.average((relative - mean) ** 2, weights=weight))
    return float(mean * size), float(spread * size * (np.ptp(relative) > 1e-14))


def wild(values: Floats) -> Flags:
    """The few values that cannot be on the same scale as the rest, such as a -9999.

    At most three distinct values at each end qualify, in under 5% of the rows, and the rest must
    have ten distinct values to be judged by.
    """
    distinct, flags = np.unique(values[~np.isnan(values)]), np.zeros(len(values), dtype=bool)
    most = min(3, (len(distinct) - 10) // 2)
    for sign in (1, -1) if most > 0 else ():
        ordered = (sign * distinct)[::sign] / 2  # halved, so that differences stay finite
        for count in range(most, 0, -1):
            gap, rest = np.diff(ordered)[-count], ordered[-count - 1] - ordered[most]
            beyond = sign * values / 2 >= ordered[-count]
            if gap / _WILD > rest and beyond.sum() <= max(1, 0.05 * len(values)):
                flags |= beyond
                break
    return flags


def mid_ranks(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and the share of the weight below each, counting half of its own."""
    distinct, which = np.unique(values, return_inverse=True)
    mass = np.bincount(which, weight) / weight.sum()
    return distinct, mass.cumsum() - mass / 2
