"""Sums over the pairs of rows that are some lag apart."""

import numpy as np
from scipy import sparse
from scipy.fft import irfft, next_fast_len, rfft

from .._core.types import Floats, Ints

#: A block of time is this many times as long as its series remembers, within these counts of them.
_MEMORIES, _BLOCKS = 10, (4, 40)


def slots(time: Floats) -> tuple[Ints, float]:
    """Each row's place on a regular grid, and that grid's step: the usual gap between times."""
    distinct, which = np.unique(time, return_inverse=True)
    gaps = np.diff(distinct)
    step = float(np.median(gaps)) if len(gaps) else 1.0
    steps = np.rint(gaps / step).clip(min=1)
    longest = 1 + 8 * len(gaps) // max(int((steps > 1).sum()), 1)  # bounds the grid's length
    return np.r_[0, steps.clip(max=longest).cumsum()].astype(int)[which], step


def turns(slot: Ints) -> Ints:
    """For each row, how many earlier ones have the same slot."""
    order = np.argsort(slot, kind="stable")
    found = np.empty_like(slot)
    found[order] = np.arange(len(slot)) - np.searchsorted(slot[order], slot[order])
    return found


def totals(labels: Ints, values: Floats) -> Floats:
    """The sum of the rows with each label."""
    n = len(labels)
    return np.asarray(sparse.csr_array((np.ones(n), (labels, np.arange(n)))) @ values)


def shared_share(labels: Ints, z: Floats) -> float:
    """The correlation between rows with the same label, if it is beyond chance."""
    counts = np.bincount(labels)
    pairs, squares = float(counts @ counts - len(z)), np.sum(z * z) + 1e-300
    share = (np.sum(totals(labels, z) ** 2) - squares) / max(pairs, 1) / squares * len(z)
    return min(float(share), 0.999) if share * share * pairs > 8 and share > 0 else 0.0


def lagged_products(series: Floats) -> Floats:
    """For each lag from 0, the sum over times and columns of the products that far apart."""
    n = len(series)
    size = next_fast_len(2 * n)
    power = np.abs(rfft(series.reshape(n, -1), size, axis=0)) ** 2
    return np.asarray(irfft(power.sum(axis=1), size)[:n])


def autocorrelation(values: Floats) -> Floats:
    """At every lag from 0."""
    covariance = lagged_products(values - values.mean())
    return covariance / covariance[0] if covariance[0] > 0 else np.eye(1, len(values))[0]


def initial_sequence(products: Floats) -> tuple[float, int]:
    """Their sum over lags in both directions, by Geyer's (1992) rule, and the lags it takes."""
    pairs = np.r_[products, 0][: (len(products) + 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    kept = np.minimum.accumulate(pairs).clip(min=0)
    return float(2 * kept.sum() - products[0]), 2 * int(np.count_nonzero(kept))


def integrated_time(values: Floats) -> float:
    """How many rows of a series it takes to hold one row's worth of information on its mean."""
    return max(1.0, initial_sequence(autocorrelation(values))[0])


def blocks_in_time(gains: Floats, time: Floats | Ints, lead: int | None) -> Ints:
    """Stretches that are long enough for their mean ``gains`` to be nearly independent.

    ``gains`` has a column for each series. Forecasts ``lead`` steps ahead overlap for that long.
    """
    slot = np.unique(time, return_inverse=True)[1]
    series, count = totals(slot, gains - gains.mean(axis=0)).T, int(slot.max()) + 1
    memory = max((lead or 1) / 2, *map(integrated_time, series))
    n_blocks = min(int(np.clip(count / memory / _MEMORIES, *_BLOCKS)), count)
    return np.asarray(slot * n_blocks // count)


def block_means(values: Floats, block: Ints) -> Floats:
    """A row for each block: the jackknife's pseudo-values, whose mean is that of all the values.

    For equal blocks these are their means. Otherwise they still show the error of the whole.
    """
    mean, counts = values.mean(axis=0), np.bincount(block)
    pulls = (totals(block, values - mean).T / (len(block) - counts)).T
    return np.asarray(mean + (len(counts) - 1) * (pulls - pulls.mean(axis=0)))


def mean_and_error(
    values: Floats, weight: Floats, block: Ints, repeats: Floats | float
) -> tuple[float, float]:
    """A weighted mean and its standard error, from independent blocks that are numbered from 0.

    A value that is a block of its own may stand for so many ``repeats``.
    """
    share, count = weight / weight.sum(), block.max() + 1 + np.sum(np.subtract(repeats, 1))
    parts = np.bincount(block, share * (values - share @ values) / np.sqrt(repeats))
    return float(share @ values), float(np.sqrt(parts @ parts * count / max(count - 1, 1)))
