"""Where times fall in the day, the week and the year. Times are in days, on the wall clock."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Floats

#: In days.
PERIODS = {"day": 1.0, "week": 7.0, "year": 365.2425}
#: The first day of 2000, which was a Saturday.
_ORIGIN = 10_957
_WEEKDAYS = np.array(["Sat", "Sun", "Mon", "Tue", "Wed", "Thu", "Fri"], dtype=object)


def supported_cycles(step: float, span: float) -> tuple[str, ...]:
    """Those that times ``step`` days apart can resolve, and that a ``span`` of days nearly fills.

    Part of a cycle would pass for a trend, and be continued as one.
    """
    return tuple(k for k, period in PERIODS.items() if 1.9 * step < period < span / 0.9)


def cycle_columns(days: Floats, cycles: Sequence[str]) -> dict[str, Any]:
    """A weekday is a category, since weekends are steps and not waves."""
    columns: dict[str, Any] = {}
    for cycle, name in (("year", "season"), ("day", "hour")):
        if cycle in cycles:
            angle = 2 * np.pi * ((days - _ORIGIN) / PERIODS[cycle] % 1)
            columns |= {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}
    if "week" in cycles:
        columns["weekday"] = _WEEKDAYS[np.nan_to_num((days - _ORIGIN) % 7).astype(int)]
    return columns


class Calendar(NamedTuple):
    """The cycles of a column of dates. As a number, the same column gives the trend."""

    column: int
    cycles: tuple[str, ...]

    @classmethod
    def fit(cls, column: int, days: Floats) -> Calendar:
        """Dates that are scattered, and not regular, resolve as much as the closer ones do."""
        gaps = np.diff(np.unique(days[~np.isnan(days)]))
        step = float(np.quantile(gaps, 0.1)) if len(gaps) else np.inf
        return cls(column, supported_cycles(step, gaps.sum() + step))

    @property
    def n_features(self) -> int:
        return sum(7 if cycle == "week" else 2 for cycle in self.cycles)

    def encode(self, numbers: Floats) -> Floats:
        days = numbers[:, self.column]
        parts = [
            values[:, None] == _WEEKDAYS if name == "weekday" else np.sqrt(2) * values
            for name, values in cycle_columns(days, self.cycles).items()
        ]
        return np.where(np.isnan(days)[:, None], np.nan, np.column_stack(parts))
