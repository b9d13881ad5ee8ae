"""Where times fall in the day, the week and the year."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

#: In days.
PERIODS = {"day": 1.0, "week": 7.0, "year": 365.2425}


def supported_cycles(step: float, span: float) -> tuple[str, ...]:
    """Those that times ``step`` days apart can resolve, and that a ``span`` of days nearly fills.

    Part of a cycle would pass for a trend, and be continued as one.
    """
    return tuple(k for k, period in PERIODS.items() if 1.9 * step < period < span / 0.9)


def cycle_columns(times: Any, cycles: Sequence[str]) -> dict[str, Any]:
    """By the wall clock. A weekday is a category, since weekends are steps and not waves."""
    wall = times.tz_localize(None)
    columns: dict[str, Any] = {}
    days = np.asarray((wall - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=1))
    for cycle, name in (("year", "season"), ("day", "hour")):
        if cycle in cycles:
            angle = 2 * np.pi * (days / PERIODS[cycle] % 1)
            columns |= {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}
    if "week" in cycles:
        names = np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], dtype=object)
        columns["weekday"] = names[wall.day_of_week]
    return columns
