"""The labels of rows: naming them, checking that arguments agree on them, and their times."""

from collections.abc import Collection, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from ..._core.types import Flags, Floats
from .cells import Labels
from .dates import parse_dates


def index_of(data: Any) -> Any:
    """A pandas object's index. Other libraries have none."""
    return data.index if hasattr(data, "iloc") else None


def sized(data: Any) -> Any:
    """As something with a shape."""
    return data if data is None or hasattr(data, "shape") else np.asarray(data, dtype=object)


def n_rows(data: Any) -> int:
    return int(sized(data).shape[0])


def name_rows(data: Any, mask: Flags) -> str:
    """'3 rows (a, b, c)', by index label where the data has an index."""
    rows, index = np.flatnonzero(mask), index_of(data)
    labels = [str(row if index is None else index[row]) for row in rows[:5]]
    shown = ", ".join(label.removesuffix(" 00:00:00") for label in labels)
    return f"{len(rows)} row{'s' * (len(rows) > 1)} ({shown}{', ...' * (len(rows) > 5)})"


def _merely_counts(index: Any) -> bool:
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def check_aligned(data: Any, other: Any, name: str) -> None:
    """Refuse to pair rows by position where their labels say otherwise."""
    check_consistent_length(sized(other), data)
    first, second = index_of(data), index_of(other)
    if first is None or second is None or first.equals(second) or list(first) == list(second):
        return
    shuffled = set(first) == set(second)
    if not shuffled and (_merely_counts(first) or _merely_counts(second)):
        return  # one of them has no labels of its own
    kind = "labels" if _time_level(first) is None else "dates"
    row = next(k for k, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
    problem = f"has other {kind} than the other data"
    if shuffled:
        problem = f"has the same {kind} as the other data in a different order"
    raise ValueError(
        f"{name} {problem}: {first[row]} stands beside {second[row]}. Align them first, as with "
        f"{name}.loc[X.index], or pass {name}.to_numpy() to pair the rows by position."
    )


def _written(series: Any) -> Any:
    """The times of a column of ISO text, or None."""
    if parse_dates(series.head(20).to_list()).isna().all():
        return None
    codes, texts = pd.factorize(pd.Series(series.to_list(), dtype=object))
    times = parse_dates([*texts, None])
    stray = any(text != "" for text in texts[times[:-1].isna()])
    return None if stray else times[codes].rename(series.name)


def as_times(values: Any) -> Any:
    """A pandas index or a narwhals series as a pandas index of times, or None if it has none."""
    if isinstance(values, nw.Series):
        if values.dtype in (nw.String, nw.Object) and (times := _written(values)) is not None:
            return times
        if values.implementation.is_pandas():
            return as_times(pd.Index(values.to_native()))
        if values.dtype not in (nw.Datetime, nw.Date):
            return None
        zone = getattr(values.dtype, "time_zone", None)
        ticks = values.dt.timestamp("us").to_numpy().astype("datetime64[us]")
        times = pd.DatetimeIndex(ticks, name=values.name)
        return times.tz_localize("UTC").tz_convert(zone) if zone else times
    if values.dtype.kind in "mM" or isinstance(values, pd.PeriodIndex):
        return values
    if values.dtype != object or pd.api.types.infer_dtype(values) not in ("date", "datetime"):
        return None
    return pd.to_datetime(values, utc=len({getattr(t, "tzinfo", None) for t in values}) > 1)


def instants(times: Any) -> Any:
    """With each period as its start."""
    return times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times


def levels_of(index: Any) -> Iterator[Any]:
    return map(index.get_level_values, range(index.nlevels)) if index is not None else iter(())


def _time_level(index: Any) -> Any:
    return next((v for v in levels_of(index) if as_times(v) is not None), None)


def find_times(*tables: Any, besides: Collection[Any] = (), latest: bool = False) -> Any:
    """The first of these tables' times, as a pandas index, or None.

    They are a pandas index, a level of one, or else a frame's only column of dates. Of several,
    ``latest`` takes that which is nearest to when the outcome was known.
    """
    for table in tables:
        for level in levels_of(index_of(table)):
            if level.name not in besides and (times := as_times(level)) is not None:
                return times
    for table in filter(nw.dependencies.is_into_dataframe, tables):
        frame = nw.from_native(table, eager_only=True)
        names = [k for k, kind in frame.schema.items() if not (kind.is_numeric() or k in besides)]
        found = [as_times(frame.get_column(name)) for name in names]
        found = [times for times in found if times is not None and times.dtype.kind != "m"]
        if latest and (found := [t for t in found if t.isna().mean() < 0.5]):
            return max(found, key=lambda times: np.median(_ticks(times.dropna()).astype(float)))
        if len(found) == 1:
            return found[0]
    return None


def _ticks(times: Any) -> Any:
    return instants(times).to_numpy("timedelta64[us]" if times.dtype.kind == "m" else "M8[us]")


def times_of(*tables: Any) -> Any:
    """`find_times`, as datetime64 in UTC or as timedelta64.

    A column of dates may have gaps, as any input may. Those rows count as the earliest.
    """
    if (times := find_times(*tables, latest=True)) is None:
        return None
    indexed = any(_time_level(index_of(table)) is not None for table in tables)
    return _ticks(times if indexed else times.fillna(times.min()))


def seconds(times: Any, data: Any) -> Floats:
    """Since the earliest of `times_of` the data."""
    if np.isnat(times).any():
        raise ValueError(f"The time is missing in {name_rows(data, np.isnat(times))}. Drop those.")
    return np.asarray((times - times.min()) / np.timedelta64(1, "s"))


def stations_of(*tables: Any) -> Labels | None:
    """From the levels of a MultiIndex other than its times."""
    for index in map(index_of, tables):
        if index is not None and index.nlevels > 1 and (times := _time_level(index)) is not None:
            others = [
                level.factorize(sort=True, use_na_sentinel=False)
                for level in levels_of(index)
                if not level.equals(times)
            ]
            codes = np.transpose([codes for codes, _ in others])
            distinct, which = np.unique(codes, axis=0, return_inverse=True)
            names = (
                values[k].astype(str) for (_, values), k in zip(others, distinct.T, strict=True)
            )
            return Labels(which.ravel(), list(map(", ".join, zip(*names, strict=True))))
    return None
