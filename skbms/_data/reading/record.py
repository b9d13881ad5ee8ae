"""A record of series at one or more sites, with any gaps, in any order and any time zone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._core.types import Flags, Ints
from ..._utils.limits import check_bytes
from .clock import Clock, Step
from .long_table import LongTable, is_missing, positions


def is_blank(values: Any) -> Flags:
    return np.asarray(is_missing(values) | (values == "" if values.dtype == object else False))


def check_once_each(table: LongTable, rows: Ints, keys: Sequence[Any], remedy: str) -> None:
    repeated = np.zeros(len(table.given), dtype=bool)
    repeated[rows] = pd.MultiIndex.from_arrays(keys).duplicated()
    if repeated.any():
        raise ValueError(f"The time is repeated in {table.name(repeated)}. {remedy}")


def check_regular(table: LongTable, rows: Ints, times: Any, clock: Clock) -> None:
    stray = np.zeros(len(table.given), dtype=bool)
    stray[rows] = ~clock.keeps(times)
    if stray.any():
        raise ValueError(
            f"{table.what} has a time that is irregular in {table.name(stray)}. Keep one row for "
            f"each step of {clock.step.words}, stamped alike: see pandas' resample and normalize."
        )


def _remedy_for_repeats(table: LongTable, rows: Ints, site: Any) -> str:
    """Naming a column that tells the rows of one time apart, if there is one."""
    times = table.times[rows]
    if site is not None or times.duplicated().mean() < 0.05:
        return (
            "Keep one row for each site and time. If a clock change repeats an hour, give the "
            "times their zone: tz_localize(zone, ambiguous='infer')."
        )
    for name, series in table.columns.items():
        cells = pd.Series(series.to_list(), dtype=object).iloc[rows]
        if 3 * cells.nunique() < len(rows) and pd.MultiIndex.from_arrays([cells, times]).is_unique:
            return f"This looks like a table of several sites: pass site={name!r}."
    return "If the rows are of several sites, name their column in `site`. Otherwise drop repeats."


def _one_value(name: Any, values: Any, codes: Ints, sites: Sequence[Any]) -> Any:
    """For each site, from whichever of its rows state it."""
    known, found = ~is_blank(values), np.full(len(sites), np.nan, dtype=values.dtype)
    found[codes[known]] = values[known]
    if (differs := known & (values != found[codes])).any():
        raise ValueError(
            f"Column {name!r} must have one value for each site, but it varies at "
            f"{sites[codes[differs][0]]!r}. If it changes in time, put it in lags or ahead."
        )
    return found


@dataclass(frozen=True)
class Record:
    """Series shaped (site, step), from the first row's step to the last's.

    A series of text has NaN where there was no row, and "" where a cell was blank.
    """

    table: LongTable
    clock: Clock
    sites: list[Any]  # [None], if the table names none
    series: dict[Any, Any]
    attributes: dict[Any, Any]  # one value for each site
    aliases: list[str] | None = None  # by which the models know the sites, if not by their names

    @classmethod
    def read(
        cls,
        table: LongTable,
        series: Mapping[Any, bool | None],
        attributes: Mapping[Any, bool | None],
        site: Any = None,
        *,
        known: Sequence[Any] = (),
        beyond: int = 0,
        step: Step | None = None,
        daily: bool = False,
    ) -> Record:
        """Each name comes with whether it is text, or None. Sites that are ``known`` come first.

        The clock runs ``beyond`` the last row, at any fitted ``step``. ``daily`` drops the hour.
        """
        times = table.times
        table.require([*series, *attributes])
        columns = {name: table.values(name, text) for name, text in series.items()}
        filled = ~np.all([is_blank(values) for values in columns.values()], axis=0)
        if (timeless := times.isna() & filled).any():
            raise ValueError(f"The time is missing in {table.name(timeless)}.")
        sites, codes = [None], np.zeros(len(times), dtype=int)
        if site is not None:
            sites, codes = table.labels(site, filled)
            place = positions(sites, known)
            order = np.argsort(np.where(place < 0, len(known), place), kind="stable")
            sites, codes = [sites[k] for k in order], np.r_[np.argsort(order), -1][codes]
        rows = np.flatnonzero(times.notna() & (codes >= 0) & (filled | (not daily)))
        if not len(rows):
            raise ValueError(f"{table.what} has no readings.")
        times, codes = times[rows], codes[rows]
        if daily:
            times = times.tz_localize(None).normalize()
            clock = Clock.spanning(Step.fixed(pd.Timedelta(days=1), wall=True), times, beyond)
        else:
            clock = Clock.of(times, codes, beyond, step)
        if pd.MultiIndex.from_arrays(keys := [codes, clock.step.keys(times)]).has_duplicates:
            check_once_each(table, rows, keys, _remedy_for_repeats(table, rows, site))
        check_regular(table, rows, times, clock)
        slots = clock.slots(times)
        shape = len(sites), int(slots.max()) + 1
        what = f"{len(columns):,} series of {shape[1]:,} steps at {shape[0]:,} sites"
        check_bytes(8 * len(columns) * shape[0] * shape[1], what, "Use a part of the record.")
        laid = {name: np.full(shape, np.nan, values.dtype) for name, values in columns.items()}
        for name, values in laid.items():
            values[codes, slots] = columns[name][rows]
        fixed = {
            name: _one_value(name, table.values(name, text)[rows], codes, sites)
            for name, text in attributes.items()
        }
        return cls(table, clock, sites, laid, fixed)

    @property
    def length(self) -> int:
        return int(next(iter(self.series.values())).shape[1])

    @property
    def times(self) -> Any:
        return self.clock.times[: self.length]

    def before(self, slot: int) -> Record:
        return replace(self, series={k: v[:, :slot] for k, v in self.series.items()})

    def only(self, sites: Flags) -> Record:
        series, fixed = (
            {k: v[sites] for k, v in d.items()} for d in (self.series, self.attributes)
        )
        names = [name for name, kept in zip(self.sites, sites, strict=True) if kept]
        return replace(self, sites=names, series=series, attributes=fixed)

    def at(self, name: Any, sites: Ints | int, slots: Ints) -> Any:
        """NaN outside the record, and for site -1."""
        inside = (slots >= 0) & (slots < self.length) & (np.asarray(sites) >= 0)
        return np.where(inside, self.series[name][sites, slots.clip(0, self.length - 1)], np.nan)
