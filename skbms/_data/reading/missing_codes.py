"""Numbers that stand for a missing value, such as -9999.

A code is a conventional value that lies outside the rest of its column. Nothing else is one, so a
real extreme is never lost, and it does not matter how many rows have the code.
"""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Flags, Floats

_NINES = [float("9" * digits) for digits in range(2, 8)]
#: Runs of nines, well logs' and surveys' marks, the ends of integer types, and fill values.
_SIZES = np.array(
    [
        *(nines + tail for nines in _NINES for tail in (0, 0.9, 0.99, 0.999) if nines < 1e4),
        *(*_NINES, 999.25, 7777, 8888, 9998, 32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1),
        *(1e20, 1e30, 1e36, 1e38, 9.96921e36, 3.4e38, np.finfo(np.float32).max),
    ],
    dtype=np.float32,
)
#: A value that training never had is a code only this many times the range beyond the rest, since
#: new rows may really reach 99 or 999. In training, once the range is enough.
_UNSEEN_GAP = 10.0


def _as_stored(values: Floats) -> Floats:
    """In single precision, so that a code is the same whichever precision a file had."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def _conventional(values: Floats) -> Flags:
    return np.isin(np.abs(_as_stored(values)), _SIZES)


def _outside(values: Floats, low: Floats | float, high: Floats | float, gap: float) -> Flags:
    """Beyond a gap of so many times the range, or negative where nothing else is."""
    reach = np.where(high > low, gap * (high - low), np.inf)
    return (values > high + reach) | (values < np.where(low >= 0, 0, low - reach))


@dataclass(frozen=True)
class MissingCodes:
    """For each column of a matrix: the range of its real values, and the codes that it had."""

    low: Floats
    high: Floats
    seen: tuple[Floats, ...]

    @classmethod
    def fit(cls, numbers: Floats) -> "MissingCodes":
        ranges, seen = np.full((numbers.shape[1], 2), np.nan), []
        for ends, column in zip(ranges, numbers.T, strict=True):
            values = np.unique(column[np.isfinite(column)])
            codes = _conventional(values)
            if len(rest := values[~codes]):
                codes &= _outside(values, rest[0], rest[-1], 1.0)
            else:
                codes &= values < 0
            if not codes.all():
                ends[:] = values[~codes][[0, -1]]
            seen.append(_as_stored(values[codes]))
        return cls(ranges[:, 0].copy(), ranges[:, 1].copy(), tuple(seen))

    def find(self, numbers: Floats) -> tuple[Flags, Flags]:
        """Which cells hold a code that training had, and which hold another."""
        old, new = np.zeros((2, *numbers.shape), dtype=bool)
        within = (numbers >= self.low) & (numbers <= self.high)
        if within.all():
            return old, new
        rows, columns = np.nonzero(~within & np.isfinite(numbers))
        suspect = _conventional(numbers[rows, columns])
        for k in np.unique(columns[suspect]):
            cells = rows[suspect & (columns == k)]
            values = numbers[cells, k]
            old[cells, k] = np.isin(_as_stored(values), self.seen[k])
            new[cells, k] = _outside(values, self.low[k], self.high[k], _UNSEEN_GAP)
        return old, new & ~old
