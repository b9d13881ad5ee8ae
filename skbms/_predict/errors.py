"""How the errors of different rows go together, so that totals and maxima can be simulated.

The errors' normal scores are a sum of independent parts: one for each group, and series that
fade at several rates. Stations that share dates share some of each series.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from .._core.types import Floats, Ints
from .._data.rows.dependence import belief_in_order
from .._data.rows.design import Design
from .._data.rows.table import Table
from .._stats.series import lagged_products, slots


def _shared_share(labels: Ints, z: Floats) -> float:
    """The correlation between rows with the same label, if it is beyond chance."""
    counts = np.bincount(labels)
    pairs = float(counts @ counts - len(z))
    share = (np.sum(np.bincount(labels, z) ** 2) - z @ z) / max(pairs, 1) / np.mean(z * z)
    return min(float(share), 1.0) if share * share * pairs > 8 and share > 0 else 0.0


def _turns(slot: Ints) -> Ints:
    """How many earlier rows have the same slot, which tells unlabelled stations apart."""
    order = np.argsort(slot, kind="stable")
    turns = np.empty_like(slot)
    turns[order] = np.arange(len(slot)) - np.searchsorted(slot[order], slot[order])
    return turns


@dataclass(frozen=True)
class ErrorModel:
    group: float  # the share of the variance that a group has in common
    common: float  # of the rest, the share that all stations have in common
    shares: Floats  # of the rest, each series' share; what is left is independent
    lifetimes: Floats  # of each series, in steps
    step: float  # in seconds, or 0 if the rows had no times

    @classmethod
    def fit(cls, table: Table, residuals: Floats) -> "ErrorModel | None":
        """None if the rows are not known to be related."""
        design, z = table.design, residuals[table.source]
        belief, labels = belief_in_order(table, residuals[None]), _series_labels(design)
        if (not belief and labels is None) or not np.ptp(z):
            return None
        z, group = z - z.mean(), 0.0
        if labels is not None and (group := _shared_share(labels, z)):
            z = z - (np.bincount(labels, z) / np.bincount(labels).clip(min=1))[labels]
        if not belief or not np.ptp(z):
            return cls(group, 0.0, np.empty(0), np.empty(0), 0.0)
        slot, step = (np.arange(len(z)), 0.0) if design.time is None else slots(design.time)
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
        shares *= belief / max(shares.sum(), 1)
        return cls(group, _shared_share(slot, z), shares[shares > 0], lifetimes[shares > 0], step)

    def _series(self, rng: np.random.Generator, time: Floats, label: Ints, size: int) -> Floats:
        """Standard normal scores, with a separate series for each label."""
        out = rng.standard_normal((len(time), size)) * np.sqrt(max(1 - self.shares.sum(), 0))
        order = np.lexsort((time, label))
        gaps = np.where(np.diff(label[order]) == 0, np.diff(time[order]), np.inf)
        for share, lifetime in zip(self.shares, self.lifetimes, strict=True):
            keep = np.r_[0, np.exp(-gaps / lifetime)][:, None]
            part = rng.standard_normal(out.shape) * np.sqrt(share * (1 - keep**2))
            reach = 1
            while keep.max() > 1e-4:  # the recursion, by doubling
                part[reach:] += keep[reach:] * part[:-reach]
                keep[reach:] *= keep[:-reach].copy()
                reach *= 2
            out[order] += part
        return out

    def scores(self, rng: np.random.Generator, design: Design, size: int) -> Floats:
        """Standard normal, with a row for each row. Rows without times follow one another."""
        n, labels = len(design.weight), _series_labels(design)
        timed = design.time is not None and self.step > 0
        time: Floats = (
            design.time / self.step
            if design.time is not None and timed
            else np.arange(n, dtype=np.float64)
        )
        moments, slot = np.unique(time, return_inverse=True)
        out = self._series(rng, time, _turns(slot) if labels is None else labels, size)
        if self.common:
            shared = self._series(rng, moments, np.zeros(len(moments), dtype=int), size)
            out = np.sqrt(1 - self.common) * out + np.sqrt(self.common) * shared[slot]
        if self.group and labels is not None:
            shared = rng.standard_normal((labels.max() + 1, size))
            out = np.sqrt(1 - self.group) * out + np.sqrt(self.group) * shared[labels]
        return out


def _series_labels(design: Design) -> Ints | None:
    return design.station if design.group is None else design.group
