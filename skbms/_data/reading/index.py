"""The labels of rows: naming them, checking that arguments agree on them, and their times."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_consistent_length

from ..._core.types import Flags, Floats
from .cells import Labels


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


def _time_level(index: Any) -> Any:
    levels = (index.get_level_values(k) for k in range(index.nlevels))
    kinds = ("period", "date", "datetime", "datetime64")
    return next((v for v in levels if v.dtype.kind in "mM" or v.inferred_type in kinds), None)


def date_columns(frame: Any) -> list[Any]:
    return [name for name, kind in frame.schema.items() if kind in (nw.Datetime, nw.Date)]


def times_of(*tables: Any) -> Any:
    """The first of these tables' times, as datetime64 or timedelta64, or None.

    They are a pandas index, a level of one, or else a frame's only column of dates.
    """
    for index in map(index_of, tables):
        if index is not None and (level := _time_level(index)) is not None:
            if level.dtype.kind == "m":
                return level.to_numpy("timedelta64[us]")
            level = level.to_timestamp() if hasattr(level, "to_timestamp") else level
            if level.dtype == object:
                level = nw.dependencies.get_pandas().to_datetime(level, utc=True)
            return level.to_numpy("datetime64[us]")
    for table in filter(nw.dependencies.is_into_dataframe, tables):
        frame = nw.from_native(table, eager_only=True)
        if len(names := date_columns(frame)) == 1:
            ticks = frame.get_column(names[0]).dt.timestamp("us").to_numpy()
            return np.asarray(ticks).astype("datetime64[us]")
    return None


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
                for level in map(index.get_level_values, range(index.nlevels))
                if not level.equals(times)
            ]
            codes = np.transpose([codes for codes, _ in others])
            distinct, which = np.unique(codes, axis=0, return_inverse=True)
            names = (
                values[k].astype(str) for (_, values), k in zip(others, distinct.T, strict=True)
            )
            return Labels(which.ravel(), list(map(", ".join, zip(*names, strict=True))))
    return None
