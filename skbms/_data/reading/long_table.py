"""The rows of a table of readings: their times, their sites and their values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ..._core.types import Flags, Ints
from .arguments import read_numbers
from .cells import HoldsTimes, Labels, normal_form
from .clock import in_zone
from .frames import from_series
from .index import as_times, find_times, index_of, instants, levels_of, name_rows


def is_missing(values: Any) -> Flags:
    """Of numbers, or of text with NaN for a gap."""
    return np.asarray(values != values)


def positions(names: Sequence[Any], among: Sequence[Any]) -> Ints:
    """Of each name, or -1. A name may be spelt otherwise, as with "01" and 1, if only one fits."""
    exact = {str(name).strip(): k for k, name in enumerate(among)}
    forms = [normal_form(name) for name in exact]
    alike = {form: k for form, k in zip(forms, exact.values(), strict=True)}
    alike = alike if len(alike) == len(forms) else {}
    texts = [str(name).strip() for name in names]
    return np.array([exact.get(t, alike.get(normal_form(t), -1)) for t in texts], dtype=int)


@dataclass(frozen=True)
class LongTable:
    """A frame from any library. The levels of a pandas index count as columns."""

    given: Any
    what: str = "The record"
    besides: Collection[Any] = ()  # columns of dates that are not the rows' times

    def __post_init__(self) -> None:
        if not nw.dependencies.is_into_dataframe(self.given):
            raise TypeError(
                f"{self.what} must be a DataFrame indexed by date, not {type(self.given).__name__}."
            )
        if not len(self.given):
            raise ValueError(f"{self.what} has no rows.")

    @cached_property
    def columns(self) -> dict[Any, Any]:
        """As narwhals series. A level without a name goes by its position."""
        levels = {
            f"level_{k}" if level.name is None else level.name: pd.Series(level, self.given.index)
            for k, level in enumerate(levels_of(index_of(self.given)))
            if level.name is not None or self.given.index.nlevels > 1
        }
        frame = nw.from_native(self.given, eager_only=True)
        series = {k: nw.from_native(level, series_only=True) for k, level in levels.items()}
        return series | {name: frame.get_column(name) for name in frame.columns}

    @cached_property
    def _stamps(self) -> Any:
        times = find_times(self.given, besides=self.besides)
        if times is None or times.dtype.kind == "m":
            raise TypeError(
                f"{self.what} must be a DataFrame indexed by date, or with one column of dates. "
                "See pandas.to_datetime."
            )
        return times

    @property
    def times(self) -> Any:
        return instants(self._stamps)

    @property
    def indexed_site(self) -> Any:
        """The name of the other level of a (site, time) index, or None."""
        index = index_of(self.given)
        if index is None or index.nlevels != 2:
            return None
        timeless = [k for k, level in enumerate(levels_of(index)) if as_times(level) is None]
        return list(self.columns)[timeless[0]] if len(timeless) == 1 else None

    def require(self, names: Collection[Any]) -> None:
        if absent := [name for name in dict.fromkeys(names) if name not in self.columns]:
            raise ValueError(
                f"{self.what} has no column {absent}. The columns are {list(self.columns)}."
            )

    def values(self, name: Any, text: bool | None) -> Any:
        """Numbers, or text in which a blank is "". ``text`` is None where the cells must say."""
        series, what = self.columns[name], f"Column {name!r}"
        try:
            column = None if text is False else from_series(series, text)
        except HoldsTimes:
            column = None
        if isinstance(column, Labels) and (column.declared or not column.mostly_numbers()):
            return np.array(column.levels, dtype=object)[column.codes]
        values = read_numbers(series.to_native(), name=what, needed=False)
        if np.isinf(values).any():
            raise ValueError(f"{what} is infinite in {self.name(np.isinf(values))}.")
        return values

    def labels(self, name: Any, needed: Flags) -> tuple[list[Any], Ints]:
        """The distinct values, sorted, and each row's place among them. A blank has -1."""
        self.require([name])
        cells = pd.Series(self.columns[name].to_list(), dtype=object)
        codes, distinct = pd.factorize(cells)
        tidy = [cell.strip() or None if isinstance(cell, str) else cell for cell in distinct]
        merged, distinct = pd.factorize(pd.Series([*tidy, None], dtype=object), sort=True)
        if (blank := (merged[codes] < 0) & needed).any():
            raise ValueError(f"{name!r} is missing in {self.name(blank)}. Label every row.")
        return list(distinct), merged[codes]

    def name(self, rows: Flags) -> str:
        return name_rows(self.given, rows)

    def frame(self, labels: Mapping[Any, Any], times: Any, columns: Mapping[Any, Any]) -> Any:
        """A result in this table's library and kind of time. In pandas, labels are an index."""
        stamps = self._stamps
        name = "time" if stamps.name is None else stamps.name
        times = in_zone(times, self.times.tz)
        if index_of(self.given) is not None:
            times = times.to_period(stamps.freq) if isinstance(stamps, pd.PeriodIndex) else times
            index = pd.MultiIndex.from_arrays([*labels.values(), times], names=[*labels, name])
            return pd.DataFrame(columns, index if labels else times.rename(name))
        cells = {k: np.asarray(v).tolist() for k, v in labels.items()}
        cells |= {name: times.to_numpy("datetime64[us]"), **columns}
        cells = {k: list(v) if np.asarray(v).dtype == object else v for k, v in cells.items()}
        frame = nw.from_dict(cells, backend=nw.from_native(self.given).implementation)
        if times.tz is not None:
            zone = getattr(self.columns[name].dtype, "time_zone", "UTC")
            frame = frame.with_columns(
                nw.col(name).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
            )
        return frame.to_native()
