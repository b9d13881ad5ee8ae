"""Summaries of a weighted column that one bad cell cannot set."""

import numpy as np
from scipy.stats import rankdata

from .._core.types import Flags, Floats, Ints

#: Values are outliers beyond a gap that the tail of the rest would leave with this chance...
_CHANCE = 0.01
#: ...if they are this many times as far out, and no more than one in so many.
FAR = 5.0
#: A value is on a grid if it is within this share of a step.
GRID_SLACK = 0.01


def sums(labels: Ints, values: Floats) -> Floats:
    """Of the values with each label."""
    return np.bincount(labels, values).astype(float)


def moments(values: Floats, weight: Floats) -> tuple[float, float]:
    """Mean and standard deviation; the latter is 0 where only rounding varies."""
    size = max(np.abs(values).max(), np.finfo(float).tiny)
    relative = values / size  # squares of very large or small values would not fit
    mean = np.average(relative, weights=weight)
    spread = np.sqrt(np.average((relative - mean) ** 2, weights=weight))
    return float(mean * size), float(spread * size * (np.ptp(relative) > 1e-14))


def _edge(values: Floats, counts: Floats) -> float:
    """The highest of these sorted values that is no outlier."""
    first = 1 + np.searchsorted(counts.cumsum(), counts.sum() / 4)
    if len(values) < first + 2:
        return float(values[-1])
    halves, below = values[first - 1 :] / 2, counts[first:].cumsum()  # halves cannot overflow
    logs = np.log(halves[1:] - halves[0] + np.diff(halves).min())
    few = FAR * (below[-1] - below[:-1]) <= below[-1]
    for last in np.flatnonzero(few & (np.diff(logs) > np.log(FAR))):
        size = max(int(np.sqrt(below[last])), 1)
        top = logs[np.searchsorted(below, below[last] - np.arange(size + 1))]
        heaviness = np.mean(top[:-1] - top[-1])  # of a Pareto tail (Hill, 1975)
        if logs[last + 1] - logs[last] > heaviness * size * (_CHANCE ** (-1 / size) - 1):
            return float(values[first + last])
    return float(values[-1])


def bulk(values: Floats, counts: Floats) -> tuple[float, float]:
    """The range of the values without any outliers. ``counts`` are numbers of rows.

    Distances are from the opposite quartile. The heavier the tail, the wider a gap must be.
    """
    distinct, which = np.unique(values, return_inverse=True)
    mass = sums(which, counts)
    return -_edge(-distinct[::-1], mass[::-1]), _edge(distinct, mass)


def lone_outliers(values: Floats) -> Flags:
    """For least squares, which one slip would spoil: a sole value beyond the `bulk` on its side."""
    known = values[~np.isnan(values)]
    low, high = bulk(known, np.ones(len(known))) if len(known) else (0.0, 0.0)
    below, above = values < low, values > high
    return np.asarray(below & (below.sum() == 1) | above & (above.sum() == 1))


def stand_out(scores: Floats, rows: Flags) -> bool:
    """Whether these few rows are mostly among those with the highest scores."""
    return bool(np.median(rankdata(-scores)[rows]) <= 2 * rows.sum())


def grid_step(values: Floats) -> float:
    """The step of a regular grid on which these sorted, distinct values lie, or else 0."""
    gaps = np.diff(values)
    if not len(gaps) or values[-1] / 1e6 - values[0] / 1e6 > gaps.min():  # finer than any noise
        return 0.0
    cells = np.r_[0, np.rint(gaps / gaps.min()).cumsum()]
    step = (values[-1] - values[0]) / cells[-1]
    short = float(f"{step:.4g}")
    step = short if abs(short - step) * cells[-1] < GRID_SLACK * step / 2 else step
    return float(step) if abs((values - values[0]) / step - cells).max() < GRID_SLACK else 0.0


def mid_ranks(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and the share of the weight below each, counting half of its own."""
    distinct, which = np.unique(values, return_inverse=True)
    mass = np.bincount(which, weight) / weight.sum()
    return distinct, mass.cumsum() - mass / 2


def ranks(values: Floats, weight: Floats) -> Floats:
    """Each value's `mid_ranks`."""
    return np.interp(values, *mid_ranks(values, weight))
