"""Cycles in a numeric column, which a network is slow to find for itself.

They are sought in the periodogram of a linear fit's errors. A peak counts if it stands out from the
frequencies around it, which those of a smooth curve or of a wandering level do not.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len
from scipy.optimize import minimize_scalar
from scipy.signal import argrelmax

from ..._core.types import Floats, Singles
from ..._stats.ridge import Ridge
from .numbers import Numbers

#: Cycles in a column's range: the fewest and the most. Each needs this many distinct values.
_FEWEST, _MOST, _VALUES_EACH = 1.75, 5000, 3
#: A peak is compared with frequencies up to these many cycles away, and this far from its own.
_WINDOW, _APART = (8, 20), 0.75
#: The chance that a table without a cycle is given one. Skewed columns make it ten times this.
_FALSE_ALARM = 0.001
#: Frequencies tried for each cycle, peaks looked into, and waves kept, in one column.
_OVERSAMPLING, _PEAKS, _MAX_WAVES = 4, 4, 3
#: The multiples of a frequency that a network can make from it.
_HARMONICS = np.arange(1, 5)
_MAX_ROWS, _MAX_FEATURES, _MAX_TARGETS = 20_000, 200, 3


class Wave(NamedTuple):
    """A cosine and a sine. Far beyond the range they fade, as their phase becomes unknown."""

    column: int
    centre: float
    reach: float  # from there to either end of the training range
    cycles: float  # in that range
    error: float  # the standard error of that number

    def encode(self, X: Floats) -> Singles:
        with np.errstate(over="ignore"):
            turns = ((X[:, self.column] - self.centre) / self.reach * np.pi).clip(-1e9, 1e9)
        size = 2**0.5 * np.exp(-((self.error * turns) ** 2) / 2)
        return (size[:, None] * _basis(turns, np.array([self.cycles]))).astype(np.float32)


def _basis(turns: Floats, cycles: Floats) -> Floats:
    angles = np.outer(turns, cycles)
    return np.hstack([np.cos(angles), np.sin(angles)])


class _Spectrum:
    """Of values at places from -1/2 to 1/2."""

    def __init__(self, places: Floats, weight: Floats, most: float) -> None:
        self.turns, self.weight, self.most = 2 * np.pi * places, weight, most
        self.n_bins = next_fast_len(int(8 * (most + _WINDOW[1])))
        self.bins = np.rint((places + 0.5) * self.n_bins).astype(int)
        self.cycles = np.arange(int(_OVERSAMPLING * (most + _WINDOW[1]))) / _OVERSAMPLING

    def power(self, values: Floats) -> Floats:
        sums = np.bincount(self.bins, self.weight * values)
        heights = np.fft.rfft(sums, _OVERSAMPLING * self.n_bins)[: len(self.cycles)]
        return np.asarray(abs(heights) ** 2)

    def without(self, values: Floats, cycles: Floats) -> Floats:
        basis = np.c_[_basis(self.turns, cycles), self.turns, np.ones(len(values))]
        weighted = basis.T * self.weight
        heights = np.linalg.lstsq(weighted @ basis, weighted @ values, rcond=1e-9)[0]
        return np.asarray(values - basis @ heights)

    def _contrast(self, values: Floats, peak: int, height: float) -> tuple[float, float]:
        """Minus the log of the chance of so high a peak, and its height over its surroundings."""
        cycles, harmonics = self.cycles[peak], self.cycles[peak] * _HARMONICS
        reach = np.clip(cycles - 1, *_WINDOW)
        apart = abs(self.cycles - np.r_[0, harmonics][:, None]).min(axis=0)
        around = (apart >= _APART) & (abs(self.cycles - cycles) <= reach)
        power = self.power(self.without(values, harmonics))[around]
        # A window that is lopsided has to allow for a wandering level, whose power falls so.
        power *= np.maximum(self.cycles[around] / cycles, 1) ** (2 * (reach >= cycles))
        ratio = height / (power.mean() + 1e-9 * height)
        # Values that crowd into part of the range make neighbouring frequencies alike.
        spread = np.sqrt(np.cov(self.turns, aweights=self.weight, ddof=0) * 3) / np.pi
        count = len(power) / _OVERSAMPLING * min(float(spread), 1.0)
        return count * np.log1p(ratio / count), ratio

    def sharpest(self, values: Floats, least: float) -> tuple[float, float] | None:
        """The cycles of a peak whose chance is under exp(-least), and their standard error."""
        power = self.power(values)
        peaks = argrelmax(power)[0]
        peaks = peaks[(self.cycles[peaks] >= _FEWEST) & (self.cycles[peaks] <= self.most)]
        peaks = peaks[power[peaks] > least * np.median(power)]
        for peak in peaks[np.argsort(-power[peaks], kind="stable")[:_PEAKS]]:
            surprise, ratio = self._contrast(values, peak, power[peak])
            if surprise > least:
                best = minimize_scalar(
                    lambda f: self.weight @ self.without(values, np.array([f])) ** 2,
                    bounds=self.cycles[peak] + np.array([-1, 1]) / _OVERSAMPLING,
                )
                return round(float(best.x), 4), float(f"{np.sqrt(1.5 / ratio) / np.pi:.2g}")
        return None


def _in_column(
    column: int, x: Floats, weight: Floats, errors: Floats, tries: int
) -> Iterator[Wave]:
    most = min(len(np.unique(x)) / _VALUES_EACH, _MOST)
    if most < 2 * _FEWEST:
        return
    centre, reach = float(x.max() / 2 + x.min() / 2), float(x.max() / 2 - x.min() / 2)
    spectrum, found = _Spectrum(((x - centre) / reach / 2).round(9), weight, most), list[float]()
    least = np.log(2 * most * tries / _FALSE_ALARM)
    for values in errors:
        while len(found) < _MAX_WAVES:
            left = spectrum.without(values, np.outer(found, _HARMONICS).ravel())
            if (peak := spectrum.sharpest(left, least)) is None:
                break
            found.append(peak[0])
            yield Wave(column, centre, reach, *peak)


def find_waves(
    X: Floats, numbers: Numbers, blocks: list[Singles], tallies: Floats, targets: Floats
) -> tuple[Wave, ...]:
    """In the columns ``X``. The linear fit is to the features in ``blocks``."""
    if numbers.knee is None or not len(numbers.columns):
        return ()
    rows = np.random.default_rng(0).permutation(len(X))[:_MAX_ROWS]
    features = np.hstack([block[rows] for block in blocks])[:, :_MAX_FEATURES]
    ridge, weight = Ridge(np.nan_to_num(features), tallies[rows]), tallies[rows]
    errors = np.array([ridge.residuals(target[rows])[0] for target in targets[:_MAX_TARGETS]])
    waves: list[Wave] = []
    for k, x in enumerate(numbers.usual(X[rows]).T):
        known = ~np.isnan(x)
        waves += _in_column(k, x[known], weight[known], errors[:, known], X.shape[1] * len(errors))
    return tuple(waves)
