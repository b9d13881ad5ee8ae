"""The one way in for tables: arrays, masked arrays, sparse matrices and any library's frames."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from ..._core.types import Floats
from ..._utils.limits import check_table_size
from .cells import HoldsTimes, Labels, normal_form
from .dates import PLACEHOLDERS, as_dates, as_days, dates_in
from .index import as_times, instants, name_rows


@dataclass(frozen=True)
class Columns:
    """A table as numbers, with NaN where a cell is missing or its column is in ``text``.

    The columns in ``dates`` are in days, on the wall clock of the time zone that each has there.
    """

    names: list[Any]
    numbers: Floats
    text: dict[int, Labels]
    dates: dict[int, Any] = field(default_factory=dict)

    def take(self, rows: Any) -> Columns:
        text = {k: column._replace(codes=column.codes[rows]) for k, column in self.text.items()}
        return replace(self, numbers=self.numbers[rows], text=text)

    def frame(self) -> Any:
        """In pandas, which reads back as these columns."""
        cells: list[Any] = list(self.numbers.T)
        for k, (codes, levels, _) in self.text.items():
            cells[k] = np.array([level or None for level in levels], dtype=object)[codes]
        for k in self.dates:
            cells[k] = as_dates(cells[k])
        return pd.DataFrame(dict(zip(self.names, cells, strict=True)))

    def attributes(self) -> dict[str, Any]:
        """What scikit-learn has a fitted estimator say of its inputs."""
        named = all(isinstance(name, str) for name in self.names)
        names = {"feature_names_in_": np.array(self.names, dtype=object)} if named else {}
        return {"n_features_in_": len(self.names), **names}

    def labels(self, position: int) -> Labels:
        return self.text.get(position) or Labels.of(self.numbers[:, position].tolist())

    def refuse_text(self, positions: list[int]) -> None:
        if positions:
            cells = [(self.text[k].stray() or self.text[k].levels)[0] for k in positions]
            raise ValueError(
                f"These columns of X are not numeric: {[self.names[k] for k in positions]}, with "
                f"cells such as {cells}. "
                "Mend stray cells and decimal commas, leave missing ones empty, or give a column "
                "of codes a categorical type."
            )

    def refuse_infinity(self, X: Any) -> None:
        if (bad := np.isinf(self.numbers)).any():
            names = [self.names[k] for k in np.flatnonzero(bad.any(axis=0))[:10]]
            rows = name_rows(X, np.asarray(bad.any(axis=1)))
            raise ValueError(
                f"X contains infinity in {rows}, in columns {names}. Use NaN for an unknown value."
            )


def _from_cells(cells: Any, category: bool | None) -> Floats | Labels:
    """``category`` is None where the cells themselves must say."""
    labels = Labels.of(cells, bool(category))
    if category:
        return labels
    if stray := {level.casefold() for level in labels.stray()}:
        truths = labels._replace(levels=list(map(normal_form, labels.levels)))
        return truths.numbers() if stray <= {"true", "false"} else labels
    if category is None and labels.look_like_codes():
        return labels._replace(declared=True)
    return labels.numbers()


def from_series(series: Any, category: bool | None = None) -> Floats | Labels:
    """A narwhals series as labels if it is a ``category`` or has text, and otherwise numbers."""
    kind = series.dtype
    if kind.is_temporal():
        raise HoldsTimes
    if kind.is_numeric() and not category:
        return np.asarray(
            (series if kind == nw.Float64 else series.cast(nw.Float64)).to_numpy(), float
        )
    declared = category is None and kind in (nw.Categorical, nw.Enum)
    return _from_cells(series.to_list(), declared or category)


def from_array(cells: Any, category: bool | None = None) -> Floats | Labels:
    """`from_series` for a NumPy column."""
    if cells.dtype.kind in "mM":
        raise HoldsTimes
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if category or cells.dtype.kind in "OUST":
        return _from_cells(cells.tolist(), category)
    return np.asarray(np.ma.filled(cells.astype(float), np.nan))


def as_array(data: Any) -> Any:
    if sparse.issparse(data):
        return data.toarray()
    if isinstance(data, np.ma.MaskedArray):
        return data
    array = np.asarray(data)
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def _times(part: Any, name: Any, read: Any, category: bool | None, dated: bool, zone: Any) -> Any:
    """What ``read`` makes of a column, or a pandas index if it has times or is ``dated``."""
    try:
        column = read(part, dated or category)
    except HoldsTimes:
        times = as_times(part if isinstance(part, nw.Series) else pd.Index(part))
        if times is None or times.dtype.kind == "m" or not (dated or category is None):
            raise
        return instants(times)
    if dated or (category is None and isinstance(column, Labels) and not column.declared):
        times = dates_in(column.levels, name, dated, wall=zone is None)
        return column if times is None else times[column.codes]
    return column


def _gather(
    what: str,
    categories: Collection[int] | None,
    zones: Mapping[int, Any],
    names: list[Any],
    n_rows: int,
    read: Callable[[Any, bool | None], Floats | Labels],
    parts: Iterable[Any],
) -> Columns:
    values, text, dates, refused = np.full((n_rows, len(names)), np.nan), {}, {}, []
    for k, part in enumerate(parts):
        category = None if categories is None else k in categories
        try:
            column = _times(part, names[k], read, category, k in zones, zones.get(k))
        except HoldsTimes:
            refused.append(names[k])
            continue
        if isinstance(column, Labels):
            text[k] = column
        elif isinstance(column, pd.Index):
            dates[k] = zones.get(k, column.tz)
            days = as_days(column, dates[k])
            values[:, k] = np.where(np.isin(np.floor(days), PLACEHOLDERS), np.nan, days)
        else:
            values[:, k] = column
    if refused:
        raise ValueError(
            f"These columns of {what} are not numeric: {refused}. They hold durations or times of "
            "day, or dates where fit had none. Turn them into numbers, such as of days."
        )
    return Columns(names, values, text, dates)


def read_columns(
    X: Any,
    what: str = "X",
    least_rows: int = 1,
    categories: Collection[int] | None = None,
    dates: Mapping[int, Any] | None = None,
) -> Columns:
    """Any table. Its kinds are inferred, unless its ``categories`` and ``dates`` are known."""
    gather, mixed = partial(_gather, what, categories, dates or {}), bool(categories or dates)
    if nw.dependencies.is_into_dataframe(X) and min(X.shape) > 0 and len(X) >= least_rows:
        frame = nw.from_native(X, eager_only=True)
        shape = list(frame.columns), len(frame)
        if categories is not None and len(frame) == 1 and frame.implementation.is_pandas():
            cells = X.to_numpy(object if mixed else None).T  # far quicker than by column
            return gather(*shape, from_array, cells)
        return gather(*shape, from_series, frame.iter_columns())
    array: Any = np.asarray(X, dtype=object) if mixed and isinstance(X, list) else as_array(X)
    if array.ndim != 2 or array.shape[1] < 1 or len(array) < least_rows:
        blank = np.broadcast_to(0.0, array.shape)
        check_array(blank, ensure_min_samples=least_rows, input_name=what)  # raises
    names = list(range(array.shape[1]))
    if array.dtype.kind in "fiub" and not mixed:
        return Columns(names, np.ma.filled(array.astype(float, copy=False), np.nan), {})
    return gather(names, len(array), from_array, array.T)


def read_inputs(X: Any) -> Columns:
    """A table to fit on. This is the one place where the kind of a column is inferred."""
    check_table_size(X)
    columns = read_columns(X, least_rows=2)
    check_table_size(columns.numbers)
    if len({isinstance(name, str) for name in columns.names}) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X "
            "mixes them with others. Use X.rename(columns=str)."
        )
    columns.refuse_infinity(X)
    columns.refuse_text(
        [k for k, labels in columns.text.items() if not labels.declared and labels.mostly_numbers()]
    )
    return columns


def take_rows(data: Any, rows: Any) -> Any:
    """Of a table or a column from any library, by position."""
    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series) and not hasattr(data, "iloc"):
        return wrapped[rows].to_native()
    return data.take(rows) if hasattr(data, "to_pylist") else _safe_indexing(data, rows)
