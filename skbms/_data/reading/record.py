"""A record of series at a regular time step, with any gaps, in any order and any time zone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._core.types import Floats, Ints
from ..._utils.limits import MAX_ROWS
from .arguments import read_numbers
from .frames import Columns
from .index import date_columns, index_of, name_rows
from .missing_codes import MissingCodes
from .schema import Schema

_DAY = np.timedelta64(1, "D")


def _times(record: Any, what: str) -> Any:
    """As a narwhals series."""
    index = index_of(record)
    if not nw.dependencies.is_into_dataframe(record):
        raise TypeError(f"{what} must be a DataFrame indexed by date, not {type(record).__name__}.")
    if index is not None and index.inferred_type in ("period", "datetime64", "date", "datetime"):
        index = index.to_timestamp() if index.inferred_type == "period" else index
        index = nw.dependencies.get_pandas().DatetimeIndex(index)
        return nw.from_native(index.to_series(), series_only=True).alias(index.name or "time")
    frame = nw.from_native(record, eager_only=True)
    if len(names := date_columns(frame)) != 1:
        raise TypeError(
            f"{what} must be a DataFrame indexed by date, or with one column of dates. See "
            "pandas.to_datetime."
        )
    column = frame.get_column(names[0])
    return column.cast(nw.Datetime("us")) if column.dtype == nw.Date else column


def _ticks(times: Any) -> Any:
    return np.asarray(times.dt.timestamp("us").to_numpy()).astype("datetime64[us]")


def _in_words(step: Any) -> str:
    return str(step if step.dtype == "timedelta64[M]" else step.item()).removesuffix(", 0:00:00")


@dataclass(frozen=True)
class Clock:
    """Regular times. A day or more is counted on the wall clock, and less in elapsed time."""

    origin: Any  # datetime64
    step: Any  # timedelta64, which may be in months
    zone: str | None

    @property
    def monthly(self) -> bool:
        return bool(self.step.dtype == "timedelta64[M]")

    @property
    def by_wall(self) -> bool:
        return self.monthly or bool(self.step >= _DAY)

    def times(self, slots: Ints) -> Any:
        if not self.monthly:
            return self.origin + slots * self.step
        anchor = (self.origin + _DAY).astype("datetime64[M]")  # the next, for a month's last day
        return (anchor + slots * self.step) + (self.origin - anchor)

    def slots(self, ticks: Any) -> Ints:
        """Of the last step at or before each time."""
        unit = "datetime64[M]" if self.monthly else "datetime64[us]"
        slots = (ticks.astype(unit) - self.origin.astype(unit)) // self.step
        return np.asarray(slots - (self.times(slots) > ticks))

    def read(self, times: Any) -> Any:
        """A narwhals series, as this counts time."""
        zoned = times.dtype.time_zone is not None
        if zoned and self.zone:
            times = times.dt.convert_time_zone(self.zone)
        if not zoned and self.zone and not self.by_wall:
            times = times.dt.replace_time_zone(self.zone)
        return _ticks(times.dt.replace_time_zone(None) if zoned and self.by_wall else times)

    @classmethod
    def of(cls, times: Any, step: Any = None) -> Clock:
        """Of the usual gap between the times, which must be ``step`` if that is given."""
        if step is None:
            return cls._inferred(times)
        if times.n_unique() < 10:  # too few to show their step
            clock = cls(None, step, times.dtype.time_zone)
            return cls(clock.read(times).min(), step, clock.zone)
        clock = cls._inferred(times)
        if (found := _in_words(clock.step)) != _in_words(step):
            raise ValueError(
                f"The record has a step of {found}, but the forecaster was fitted at "
                f"{_in_words(step)}. Resample it."
            )
        return clock

    @classmethod
    def _inferred(cls, times: Any) -> Clock:
        zone, instants = times.dtype.time_zone, np.unique(_ticks(times))
        wall = np.unique(_ticks(times.dt.replace_time_zone(None))) if zone else instants

        def usual(gaps: Any) -> Any:
            values, counts = np.unique(gaps, return_counts=True)
            return values[counts.argmax()]

        if len(wall) < 2:
            raise ValueError("The record is too short: it has only one time.")
        months = wall.astype("datetime64[M]")
        if np.diff(months).all():
            clock = cls(wall[0], usual(np.diff(months)), zone)
            if (clock.times(clock.slots(wall)) == wall).all():
                return clock
        step = usual(np.diff(wall))
        if step >= _DAY and (
            not zone or not (np.diff(wall) % step).any() or (np.diff(instants) % step).any()
        ):
            return cls(wall[0], step, zone)
        return cls(instants[0], usual(np.diff(instants)), zone if step < _DAY else "UTC")


@dataclass(frozen=True)
class Record:
    """Series with an entry for every step from the first row's to the last's."""

    clock: Clock
    series: dict[Any, Floats]
    length: int
    source: Any  # the frame, whose library and kind of time the results take

    @classmethod
    def read(
        cls,
        record: Any,
        names: Iterable[Any],
        clock: Clock | None = None,
        *,
        step: Any = None,
        daily: bool = False,
    ) -> Record:
        """On a given ``clock``, or on its own, of any known ``step``. ``daily`` drops the hour."""
        times, frame = _times(record, "The record"), nw.from_native(record, eager_only=True)
        names = list(dict.fromkeys(names))
        if absent := [name for name in names if name not in frame.columns]:
            raise ValueError(f"There is no column {absent}. The columns are {frame.columns}.")
        columns = {n: read_numbers(record[n], name=f"Column {n!r}", needed=False) for n in names}
        for name, values in columns.items():
            if np.isinf(values).any():
                raise ValueError(
                    f"Column {name!r} is infinite in {name_rows(record, np.isinf(values))}."
                )
        timeless, empty = times.is_null().to_numpy(), np.isnan([*columns.values()]).all(axis=0)
        if (timeless & ~empty).any():
            raise ValueError(f"The time is missing in {name_rows(record, timeless & ~empty)}.")
        rows = np.flatnonzero(~timeless & ~(empty & daily))
        if daily:
            ticks = _ticks(times[rows].dt.replace_time_zone(None)).astype("datetime64[D]")
            ticks = ticks.astype("datetime64[us]")
            clock = Clock(ticks.min(), _DAY, None)
        else:
            clock = clock or Clock.of(times[rows], step)
            ticks = clock.read(times[rows])
        slots, bad = clock.slots(ticks), np.zeros(len(timeless), dtype=bool)
        bad[rows] = True
        bad[rows[np.unique(ticks, return_index=True)[1]]] = False
        problem = "The time is repeated"
        if not bad.any():
            bad[rows], problem = clock.times(slots) != ticks, "The time is irregular"
        if bad.any():
            raise ValueError(
                f"{problem} in {name_rows(record, bad)}. Keep one row for each step of "
                f"{_in_words(clock.step)}, for example with resample(...).mean()."
            )
        if (length := int(slots.max()) + 1) > MAX_ROWS:
            raise ValueError(f"The record spans {length:,} steps, over the limit of {MAX_ROWS:,}.")
        series = {name: np.full(max(length, 0), np.nan) for name in names}
        for name, values in series.items():
            values[slots[slots >= 0]] = columns[name][rows[slots >= 0]]
        return cls(clock, series, length, record)

    def before(self, slot: int) -> Record:
        return Record(self.clock, {k: v[:slot] for k, v in self.series.items()}, slot, self.source)

    def schema(self) -> Schema:
        """Of all the series, which are numbers."""
        return Schema([*self.series], {}, MissingCodes.fit(np.transpose([*self.series.values()])))

    def without_codes(self, schema: Schema | None) -> Record:
        """With NaN in place of the codes for a missing value that a fit's ``schema`` knows."""
        if schema is None:
            return self
        blank = np.full(max(self.length, 0), np.nan)
        numbers = np.column_stack([self.series.get(name, blank) for name in schema.names])
        cleaned = schema.without_codes(Columns(schema.names, numbers, {})).numbers
        series = dict(zip(schema.names, cleaned.T, strict=True))
        return replace(self, series={k: series.get(k, v) for k, v in self.series.items()})

    def at(self, name: Any, slots: Ints) -> Floats:
        """NaN outside the record."""
        values = np.append(self.series[name], np.nan)
        return values[np.where((slots >= 0) & (slots < len(values)), slots, -1)]

    def slot_of(self, time: Any) -> int:
        """The first step at or after a time, which may be text such as "2019"."""
        moment = np.datetime64(time, "us") if getattr(time, "tzinfo", None) is None else None
        given = time if moment is None else moment.item()
        (tick,) = self.clock.read(nw.new_series("", [given], backend=self._backend))
        slot = self.clock.slots(np.array([tick]))
        return int(slot[0] + (self.clock.times(slot)[0] < tick))

    @property
    def _backend(self) -> Any:
        return nw.from_native(self.source).implementation

    def frame(self, slots: Ints, columns: Mapping[str, Any]) -> Any:
        """In the record's library: indexed by time for pandas, and otherwise with a time column."""
        clock, index = self.clock, index_of(self.source)
        name = _times(self.source, "The record").name
        times = nw.new_series(
            name, clock.times(slots).astype("datetime64[us]"), backend=self._backend
        )
        if clock.zone:
            times = times.dt.replace_time_zone(clock.zone if clock.by_wall else "UTC")
            times = times.dt.convert_time_zone(
                _times(self.source, "").dtype.time_zone or clock.zone
            )
        series = (nw.new_series(k, v, backend=self._backend) for k, v in columns.items())
        table = times.to_frame().with_columns(*series).to_native()
        if index is None:
            return table
        table = table.set_index(name)
        return table.to_period(index.freq) if index.inferred_type == "period" else table
