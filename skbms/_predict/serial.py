"""Errors that persist in time, as a sum of series that fade at several rates."""

import numpy as np
from scipy.optimize import nnls

from .._core.types import Floats, Ints
from .._stats.series import lagged_products


def fit_series(slot: Ints, z: Floats) -> tuple[Floats, Floats]:
    """Each series' share of the variance, and its lifetime in slots."""
    counts = np.bincount(slot)
    products = lagged_products(np.bincount(slot, z) / np.sqrt(counts.clip(min=1)))
    pairs = lagged_products((counts > 0).astype(float))
    lags = np.arange(1, max(2, len(counts) // 4))
    lags = lags[lags < len(counts)]
    lifetimes = 0.5 * 2.0 ** np.arange(1 + int(np.log2(max(len(counts) / 10, 1))))
    # Near lags count for more, as each doubling of the lag holds as much to learn.
    trust = np.sqrt(pairs[lags].clip(min=0) / lags)
    found = products[lags] / pairs[lags].clip(min=1) / (products[0] / pairs[0])
    shares = np.zeros(len(lifetimes))
    if len(lags) and found[0] * np.sqrt(pairs[0]) > 2:
        shares = nnls(np.exp(-lags[:, None] / lifetimes) * trust[:, None], found * trust)[0]
    return shares[shares > 0] / max(shares.sum(), 1), lifetimes[shares > 0]


def draw_series(
    rng: np.random.Generator, shares: Floats, lifetimes: Floats, time: Floats, label: Ints, n: int
) -> Floats:
    """``n`` columns of standard normal scores, with a separate series for each label."""
    out = rng.standard_normal((len(time), n)) * np.sqrt(max(1 - shares.sum(), 0))
    order = np.lexsort((time, label))
    gaps = np.where(np.diff(label[order]) == 0, np.diff(time[order]), np.inf)
    for share, lifetime in zip(shares, lifetimes, strict=True):
        keep = np.r_[0, np.exp(-gaps / lifetime)][:, None]
        part = rng.standard_normal(out.shape) * np.sqrt(share * (1 - keep**2))
        reach = 1
        while keep.max() > 1e-4:  # the recursion, by doubling
            part[reach:] += keep[reach:] * part[:-reach]
            keep[reach:] *= keep[:-reach].copy()
            reach *= 2
        out[order] += part
    return out
