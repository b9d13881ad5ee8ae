"""The calendar that a record keeps, as one of pandas' offsets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._core.types import Ints
from ..._utils.limits import MAX_ROWS

_DAY, _MONTH = pd.Timedelta(days=1), pd.Timedelta(days=30.436875)
#: It takes this many different times to show a step, and to show which weekdays are left out.
_TELLING = 10
_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60}


def _usual(values: Any) -> Any:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _usual_gap(times: Any, site: Ints) -> Any:
    """Between a site's readings."""
    gaps = np.diff(times.to_numpy()[np.lexsort((times, site))])[np.diff(np.sort(site)) == 0]
    if not len(gaps := gaps[gaps > np.timedelta64(0, "us")]):
        raise ValueError("The record is too short: it has only one time.")
    return pd.Timedelta(_usual(gaps))


def time_in_words(time: Any) -> str:
    return str(time.tz_localize(None)).removesuffix(" 00:00:00").removesuffix(":00")


def in_zone(times: Any, zone: Any) -> Any:
    """Times without a zone are read on its wall clock. For no zone, the wall clock is kept."""
    if zone is None or times.tz is None:
        first = np.ones(len(times), dtype=bool)
        return times.tz_localize(zone, ambiguous=first, nonexistent="shift_forward")
    return times.tz_convert(zone)


@dataclass(frozen=True)
class Step:
    """From one row to the next."""

    offset: str  # a class in pandas.offsets
    settings: dict[str, Any]
    words: str
    days: float  # roughly
    wall: bool = True  # counted on the wall clock, and not in elapsed time
    loose: bool = False  # a reading may be at any time in its month
    zone: Any = None

    @classmethod
    def fixed(cls, gap: Any, wall: bool) -> Step:
        words = str(gap.to_pytimedelta()).removesuffix(", 0:00:00")
        return cls("Micro", {"n": gap // pd.Timedelta(microseconds=1)}, words, gap / _DAY, wall)

    @classmethod
    def monthly(cls, count: int, offset: str, **settings: Any) -> Step:
        settings |= {"months" if offset == "DateOffset" else "n": count}
        return cls(offset, settings, f"{count} month{'s' * (count > 1)}", count * _MONTH / _DAY)

    def in_words(self, count: int) -> str:
        """So many steps."""
        size, unit = float(count), "step"
        if self.offset == "Micro":
            size = count * self.settings["n"] / 1e6
            unit = next((name for name, s in _SECONDS.items() if not size % s), "second")
            size /= _SECONDS.get(unit, 1)
        elif self.days > 28:
            size, unit = round(count * self.days * _DAY / _MONTH), "month"
        return f"{size:g} {unit}{'s' * (size != 1)}"

    def keys(self, times: Any) -> Any:
        """Equal for times that are the same step."""
        times = in_zone(times, self.zone)
        ticks = (times.tz_localize(None) if self.wall else times).to_numpy("datetime64[us]")
        return ticks.astype("datetime64[M]") if self.loose else ticks


def _candidates(times: Any, site: Ints) -> Iterator[Step]:
    """The steps that these times might keep, in order of preference. The last is the plainest."""
    wall = times.tz_localize(None)
    gap, days = _usual_gap(wall, site), wall.day.to_numpy()
    if months := int(gap >= 21 * _DAY) and round(gap / _MONTH):
        yield Step.monthly(months, "DateOffset", day=int(days.max()))
        yield Step.monthly(months, "BusinessMonthEnd")
        yield Step.monthly(months, "BusinessMonthBegin")
        weekday, week = int(wall[0].day_of_week), int(days[0] - 1) // 7
        yield Step.monthly(months, "LastWeekOfMonth", weekday=weekday)
        if week < 4:
            yield Step.monthly(months, "WeekOfMonth", week=week, weekday=weekday)
    elif 13 * _DAY <= gap <= 17 * _DAY and (middle := int(np.unique(days)[:2].max())) > 1:
        for offset, day in (("SemiMonthBegin", middle), ("SemiMonthEnd", int(days.min()))):
            if 1 < day < 28:
                yield Step(offset, {"day_of_month": day}, "half a month", _MONTH / _DAY / 2)
    elif _DAY <= gap < 7 * _DAY and wall.nunique() >= _TELLING:
        kept = wall.day_name()[np.unique(wall.day_of_week, return_index=True)[1]].str[:3]
        if len(kept) < 7 and wall.max() - wall.min() > 14 * _DAY:
            mask = " ".join(kept)
            yield Step("CustomBusinessDay", {"weekmask": mask}, f"a day of {mask}", 7 / len(kept))
    yield Step.fixed(gap, wall=gap >= _DAY)
    if times.tz is not None:
        yield Step.fixed(gap, wall=gap < _DAY)
    if months:
        yield replace(Step.monthly(months, "DateOffset", day=int(np.median(days))), loose=True)
    yield Step.fixed(gap, wall=gap >= _DAY)


@dataclass(frozen=True)
class Clock:
    """The time of every step from a record's first, to some way beyond its last."""

    step: Step
    times: Any  # a pandas DatetimeIndex

    @classmethod
    def spanning(cls, step: Step, times: Any, beyond: int) -> Clock:
        times = in_zone(times, step.zone)
        first = times.min().tz_localize(None) if step.wall else pd.Timestamp(step.keys(times).min())
        if (length := (times.max() - times.min()) / _DAY / step.days) + beyond > MAX_ROWS:
            raise ValueError(
                f"The record and its leads span {length + beyond:,.0f} steps of {step.words}, over "
                f"the limit of {MAX_ROWS:,}. Look for a wrong date, or use a part of the record."
            )
        if step.wall and step.days > 0.99:  # the first day's hour may be one that a clock skipped
            wall = times.tz_localize(None)
            first = first.normalize() + _usual(wall - wall.normalize())
        if step.offset == "DateOffset":
            first += pd.DateOffset(day=step.settings["day"])
        offset = getattr(pd.offsets, step.offset)(**step.settings)
        grid = pd.date_range(
            first, periods=int(1.001 * length) + beyond + 5, freq=offset, unit="us"
        )
        elapsed = step.zone is not None and not step.wall
        return cls(step, in_zone(grid.tz_localize("UTC") if elapsed else grid, step.zone))

    @classmethod
    def of(cls, times: Any, site: Ints, beyond: int, fitted: Step | None = None) -> Clock:
        """The first that all the times keep. Its step must be as long as a ``fitted`` one."""
        zone = times.tz if fitted is None or fitted.zone is None else fitted.zone
        times = in_zone(times, zone)
        if fitted is not None:
            clock = cls.spanning(replace(fitted, zone=zone), times, beyond)
            if times.nunique() < 2 or (clock.keeps(times).all() and clock._is_usual(times)):
                return clock
        for step in _candidates(times, site):
            own = cls.spanning(replace(step, zone=zone), times, beyond)
            if own.keeps(times).all():
                break
        if fitted is not None and own.step.words != fitted.words:
            raise ValueError(
                f"The record has a step of {own.step.words}, but the forecaster was fitted at "
                f"{fitted.words}. Resample it."
            )
        return own

    def _is_usual(self, times: Any) -> bool:
        slots = np.unique(self.slots(times))
        return len(slots) < _TELLING or _usual(np.diff(slots)) == 1

    def slots(self, times: Any) -> Ints:
        """Of the last step at or before each time. -1 is before the first."""
        return np.searchsorted(self.step.keys(self.times), self.step.keys(times), "right") - 1

    def keeps(self, times: Any) -> Any:
        """Whether each time is a step's own."""
        return self.step.keys(self.times)[self.slots(times)] == self.step.keys(times)

    def slot_from(self, time: Any) -> int:
        """The first step at or after a time, which may be text such as "2019"."""
        try:
            text = isinstance(time, str | int | np.integer)
            moment = pd.to_datetime(str(time), format="ISO8601") if text else time
            moments = pd.DatetimeIndex([getattr(moment, "start_time", moment)])
        except TypeError, ValueError:
            raise ValueError(f"start={time!r} is not a time. Write it as 2019-07-01.") from None
        return int(self.slots(moments)[0] + (not self.keeps(moments)[0]))
