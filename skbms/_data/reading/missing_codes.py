"""Numbers that stand for a missing value, such as -9999.

A code is a conventional value that lies outside the rest of its column. Nothing else is one, so a
real extreme is never lost, and it does not matter how many rows have the code.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.types import Flags, Floats
from ..._stats.robust import FAR

#: Runs of nines, surveys' marks, the ends of integer types, and fill values.
_SIZES = np.r_[
    [99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999],
    [99_999, 999_999, 9_999_999, 7777, 8888, 9998, 32767, 32768, 65535, 2**31, 2**32],
    [1e20, 1e30, 1e36, 1e38, 9.96921e36, 3.4e38, np.finfo(np.float32).max],
]
#: Their negatives, and the marks of well logs and data loggers, need only lie below the rest.
_PLAINLY_CODES = -np.r_[_SIZES, 9.99, 9.999, 777, 888, 999.25, 6999, 7999].astype(np.float32)
#: These could be prices or frosts, so they must lie beyond a wide gap.
_MAYBE_CODES = np.r_[_SIZES, -9, -9.9].astype(np.float32)


def _as_stored(values: Floats) -> Any:
    """In single precision, so that a code is the same whichever precision a file had."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def plainly_codes(values: Floats) -> Flags:
    """Which values are conventional, and hardly ever real."""
    return np.isin(_as_stored(values), _PLAINLY_CODES)


def _conventional(values: Floats) -> Flags:
    return plainly_codes(values) | np.isin(_as_stored(values), _MAYBE_CODES)


def _outside(values: Floats, low: float, high: float, gap: float) -> Flags:
    """Of conventional values."""
    return (values > high + gap) | (values < low - np.where(plainly_codes(values), 0, gap))


def _gap(values: Floats) -> float:
    """A wide one, beside these sorted values: their range, or if they are few, several spacings."""
    count, span = len(values) - 1, float(values[-1]) - float(values[0])
    return span * max(1, FAR / count) if count else np.inf


@dataclass(frozen=True)
class MissingCodes:
    """For each column of a matrix: the range of its real values, and the codes that it had."""

    low: Floats
    high: Floats
    gap: Floats  # beyond the range, for a value that training never had
    seen: tuple[Floats, ...]

    @classmethod
    def fit(cls, numbers: Floats) -> MissingCodes:
        found, seen = np.full((3, numbers.shape[1]), np.nan), []
        for ends, column in zip(found.T, numbers.T, strict=True):
            values = np.unique(column[np.isfinite(column)])
            codes = _conventional(values)
            if len(rest := values[~codes]):
                codes[codes] = _outside(values[codes], rest[0], rest[-1], _gap(rest))
            else:
                codes = plainly_codes(values)
            if len(real := values[~codes]):
                # Whole numbers, such as a count of days, may well come to exactly 99 or 999.
                ends[:] = real[0], real[-1], _gap(real) * (1 if (real % 1).any() else FAR)
            seen.append(_as_stored(values[codes]).astype(float))
        low, high, gap = found
        return cls(low, high, gap, tuple(seen))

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
            new[cells, k] = _outside(values, self.low[k], self.high[k], self.gap[k])
        return old, new & ~old
