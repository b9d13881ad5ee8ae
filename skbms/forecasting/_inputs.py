"""The inputs of forecasts, read from a record and from what is expected after it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.types import Flags, Floats, Ints
from .._data.features.calendar import cycle_columns
from .._data.reading.dates import as_days
from .._data.reading.long_table import is_missing, positions
from .._data.reading.record import Record, is_blank
from ._recipe import COVERED, Input, Recipe


class Cases(NamedTuple):
    """For each row, where and when its forecast is issued, and any weather that it assumes."""

    site: Ints
    origin: Ints
    issue: Ints | None = None
    member: Ints | None = None

    @classmethod
    def every(cls, record: Record, origins: Ints) -> Cases:
        """In order of time."""
        count = len(record.sites)
        return cls(np.tile(np.arange(count), len(origins)), np.repeat(origins, count))

    def take(self, rows: Any) -> Cases:
        return Cases(*(None if field is None else field[rows] for field in self))  # type: ignore[arg-type]


def source_sites(each: Input, record: Record) -> Ints:
    """Where each site reads this input, or -1 for nowhere."""
    if each.link is not None:
        return positions(record.attributes[each.link], record.sites)
    count = len(record.sites)
    return np.arange(count) if each.site is None else positions([each.site] * count, record.sites)


def _rolling_means(values: Floats, ends: Ints, width: int) -> Floats:
    """Each window is summed apart, so that one huge value cannot swamp the later ones."""
    start = max(int(ends.min()) + 1 - width, 0)
    part = values[start : ends.max() + 1]
    known, window = ~np.isnan(part), np.ones(min(width, len(part)))
    total, count = np.convolve(np.where(known, part, 0), window), np.convolve(known, window)
    return np.where(count >= COVERED * width, total / count.clip(min=1), np.nan)[ends - start]


class Inputs:
    """A row for each case. ``coming`` holds series shaped (issue, member, site, step from 1)."""

    def __init__(
        self,
        recipe: Recipe,
        record: Record,
        lead: int,
        cases: Cases,
        coming: Mapping[Any, Any] | None = None,
    ) -> None:
        self.recipe, self.record, self.lead, self.cases = recipe, record, lead, cases
        self.readings = {each: self._read(each, coming or {}) for each in recipe.inputs(lead)}

    def _read(self, each: Input, coming: Mapping[Any, Any]) -> Any:
        record, cases, sites = (
            self.record,
            self.cases,
            source_sites(each, self.record)[self.cases.site],
        )

        def at(step: int) -> Any:
            if step < 1 or each.column not in coming:
                return record.at(each.column, sites, cases.origin + step)
            expected = coming[each.column][cases.issue, cases.member, sites, step - 1]
            return np.where(sites < 0, np.nan, expected)

        if each.kind == "lag":
            return at(-each.near)
        if each.kind == "ahead":
            steps = [at(self.lead - k) for k in range(each.near, each.far + 1)]
            return steps[0] if each.width == 1 else np.mean(steps, axis=0)
        means = np.full(len(sites), np.nan)
        for site in np.unique(sites[sites >= 0]):
            rows, series = sites == site, record.series[each.column][site]
            means[rows] = _rolling_means(series, cases.origin[rows], each.width)
        return means * each.width if each.kind == "sum" else means

    @property
    def usable(self) -> Flags:
        """The rows that have any reading at all. No one sensor can cost a row."""
        lacking = [is_missing(values) for values in self.readings.values()]
        return ~np.all(lacking, axis=0) if lacking else np.ones(len(self.cases.site), dtype=bool)

    @property
    def guessed(self) -> dict[str, Flags]:
        """Where each input is unknown. A site with no other site to read lacks nothing."""
        found = {}
        for each, values in self.readings.items():
            links = self.record.attributes.get(each.link)
            linked = True if links is None else ~is_blank(links)[self.cases.site]
            if each.kind in ("mean", "sum"):  # it stands in for a window that lacks today
                values = values + self._read(each._replace(kind="lag"), {})
            found[each.name] = is_missing(values) & linked
        static = {str(k): self.record.attributes[k] for k in self.recipe.static}
        return found | {k: is_missing(values)[self.cases.site] for k, values in static.items()}

    @property
    def unread(self) -> Flags:
        """The rows that lack some reading of the past, which every lead then lacks alike."""
        guessed, none = self.guessed, np.zeros(len(self.cases.site), dtype=bool)
        past = (guessed[each.name] for each in self.readings if each.kind != "ahead")
        return np.any([none, *past], axis=0)

    def frame(self, rows: Any = slice(None)) -> Any:
        """In pandas, indexed by any site and by the time of issue."""
        recipe, record, cases = self.recipe, self.record, self.cases.take(rows)
        columns = {each.name: values[rows] for each, values in self.readings.items()}
        valid = as_days(record.clock.times[cases.origin + self.lead], None)
        columns |= cycle_columns(valid, recipe.cycles)
        columns |= {str(k): record.attributes[k][cases.site] for k in recipe.static}
        index = record.clock.times[cases.origin].rename(record.table.times.name or "time")
        if recipe.site is not None:
            names = np.array(record.aliases or list(map(str, record.sites)), dtype=object)[
                cases.site
            ]
            columns[str(recipe.site)] = names
            index = pd.MultiIndex.from_arrays([names, index], names=[recipe.site, index.name])
        for name, values in columns.items():
            if values.dtype == object:
                columns[name] = pd.Categorical(np.where(is_blank(values), None, values))
        return pd.DataFrame(columns, index)
