"""Dates, held as such or as text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..._core.types import Floats
from .clock import in_zone

_ISO = re.compile(r"\d{4}(-\d\d|([-/])\d\d?\2\d\d?([T ]\d.*)?)")
#: With the year last, the day and the month could be in either order.
_YEAR_LAST = re.compile(r"\d\d?(/\d\d?/\d\d(\d\d)?|([-.])\d\d?\3\d{4})([T ].*)?")
_MONTH_NAMED = re.compile(
    r"(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ](\d\d?, )?\d{4}", re.I
)
_OFFSET = re.compile(r"([T ].*?)(Z|[-+]\d\d:?\d\d)$")
_EPOCH = pd.Timestamp("1970-01-01")
#: Dates that databases and spreadsheets write for "none".
_FIRSTS = ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"]
PLACEHOLDERS = np.array([*_FIRSTS, "2099-12-31", "2999-12-31", "9999-12-31"], "M8[D]").astype(float)


def parse_dates(texts: Any, wall: bool = False) -> Any:
    """ISO text as a DatetimeIndex, with NaT for the rest. Mixed offsets give UTC or ``wall``."""
    texts = pd.Index(
        [t if isinstance(t, str) and _ISO.fullmatch(t) else None for t in texts], object
    )
    offsets = {found[2] for t in texts.dropna() if (found := _OFFSET.search(t))}
    if wall and len(offsets) > 1:
        return parse_dates([text and _OFFSET.sub(r"\1", text) for text in texts])
    return pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=len(offsets) > 1)


def dates_in(levels: list[str], name: Any, wanted: bool, wall: bool) -> Any:
    """A column's distinct texts as dates, or None if they are not, and dates are not ``wanted``."""
    given = [level for level in levels if level]
    if 2 * len(unclear := [v for v in given if _YEAR_LAST.fullmatch(v)]) > len(given):
        raise ValueError(
            f"Column {name!r} has dates such as {unclear[0]!r}, whose day and month could be in "
            "either order. Convert it with pandas.to_datetime(..., format=...), or write "
            "2019-07-31. If these are not dates, give it a categorical type."
        )
    if 2 * len(named := [v for v in given if _MONTH_NAMED.fullmatch(v)]) > len(given):
        raise ValueError(
            f"Column {name!r} has dates in words, such as {named[0]!r}. Convert it with "
            "pandas.to_datetime, or to keep each one apart, give it a categorical type."
        )
    if not wanted and 2 * sum(bool(_ISO.fullmatch(v)) for v in given) <= len(given):
        return None
    times = parse_dates(levels, wall)
    if stray := [v for v, time in zip(levels, times, strict=True) if v and pd.isna(time)]:
        if not wanted and (times.isna().all() or any(map(_ISO.fullmatch, stray))):
            return None  # codes that only look like dates, as the season 2019-20 does
        raise ValueError(
            f"Column {name!r} holds dates, but has {stray[0]!r}. Write dates as 2019-07-31, and "
            "leave missing ones empty."
        )
    return times


def as_days(times: Any, zone: Any) -> Floats:
    """Since 1970, on the wall clock of this zone."""
    wall = in_zone(times, zone if times.tz else None).tz_localize(None)
    return np.asarray((wall.as_unit("us") - _EPOCH) / pd.Timedelta(days=1))


def as_dates(days: Floats) -> Any:
    return _EPOCH + pd.to_timedelta((days * 86_400_000).round(), "ms")
