"""What comes with X, one entry for each row: targets, weights and groups."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import column_or_1d

from ..._core.types import Floats, Ints
from .cells import HoldsTimes, Labels
from .frames import as_array, from_array, from_series, read_columns
from .index import check_aligned, name_rows, sized


def read_column(data: Any, other: Any = None, name: str = "y") -> Floats | Labels:
    """One value for each row of ``other``."""
    if data is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    series = nw.from_native(data, series_only=True, pass_through=True)
    try:
        if isinstance(series, nw.Series):
            column = from_series(series)
        elif nw.dependencies.is_into_dataframe(data) and data.shape[1] == 1:
            column_or_1d(np.empty((1, 1)), warn=True)
            column = from_series(next(nw.from_native(data, eager_only=True).iter_columns()))
        else:
            array = as_array(data)
            if array.ndim == 2 and array.shape[1] > 1:
                raise ValueError(
                    f"{name} has {array.shape[1]} columns, but must be a 1d array. Fit one model "
                    "for each column."
                )
            column_or_1d(np.broadcast_to(0.0, array.shape), warn=True)
            column = from_array(array.ravel())
    except HoldsTimes:
        raise ValueError(
            f"{name} must be a column of numbers, but holds dates or durations. Convert them, for "
            "example to days."
        ) from None
    rows = column.codes if isinstance(column, Labels) else column
    check_aligned(data if hasattr(data, "iloc") else rows, other, name)
    return column


def read_numbers(data: Any, other: Any = None, name: str = "y", needed: Any = True) -> Floats:
    """One number for each row of ``other``, finite wherever it is ``needed``."""
    column = read_column(data, other, name)
    if isinstance(column, Labels):
        if stray := column.stray():
            rows = name_rows(data, np.isin(column.levels, stray)[column.codes])
            raise ValueError(
                f"{name} must be a column of numbers, but has text such as {stray[0]!r} in {rows}."
            )
        column = column.numbers()
    if not len(column):
        raise ValueError(f"{name} has 0 samples.")
    if (bad := ~np.isfinite(column) & needed).any():
        raise ValueError(
            f"{name} contains NaN or infinity in {name_rows(data, bad)}. Drop those rows."
        )
    return column


def read_classes(data: Any, other: Any, needed: Any = True) -> tuple[Any, Ints]:
    """The sorted classes, and each row's place among them. Rows not ``needed`` may have none."""
    column = read_column(data, other)
    if isinstance(column, Labels):
        missing = (np.array(column.levels) == "")[column.codes]
    else:
        missing = ~np.isfinite(column)
    if (missing & needed).any():
        rows = name_rows(data, missing & needed)
        raise ValueError(f"y contains NaN, infinity or no label in {rows}. Drop those rows.")
    series = nw.from_native(data, series_only=True, pass_through=True)
    cells = np.asarray(series.to_list() if isinstance(series, nw.Series) else data, dtype=object)
    if len({isinstance(cell, str) for cell in cells.ravel()[~missing]}) > 1:
        raise ValueError("y mixes text and numbers. Give every label the same type.")
    labels = np.array(cells.ravel()[~missing].tolist())
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise ValueError(
            f"Unknown label type: y is continuous, such as {labels[labels % 1 > 0][0]:g}. "
            "Use BayesianMLPRegressor, or turn y into classes, as with y > limit."
        )
    classes, codes = np.unique(labels), np.zeros(len(missing), dtype=int)
    codes[~missing] = np.searchsorted(classes, labels)
    return classes, codes


def read_matrix(data: Any, other: Any, name: str) -> Floats:
    """A row of finite numbers for each row of ``other``."""
    columns = read_columns(data, name)
    check_aligned(data if hasattr(data, "iloc") else columns.numbers, other, name)
    if (bad := np.asarray(~np.isfinite(columns.numbers).all(axis=1) | bool(columns.dates))).any():
        raise ValueError(f"{name} contains dates, text, NaN or infinity in {name_rows(data, bad)}.")
    return columns.numbers


def read_weights(sample_weight: Any, other: Any) -> Floats | None:
    if sample_weight is None:
        return None
    if len(sized(sample_weight).shape) != 1:
        raise ValueError("sample_weight must be a 1d array with a weight for each row.")
    weight = read_numbers(sample_weight, other, "sample_weight")
    if (weight < 0).any():
        rows = name_rows(sample_weight, weight < 0)
        raise ValueError(f"sample_weight is negative in {rows}. Use 0 to leave a row out.")
    if not weight.any():
        raise ValueError("Every sample weight is zero, which leaves no rows.")
    return weight


def read_groups(groups: Any, other: Any) -> Labels | None:
    """The labels as text, in which 1, 1.0 and "1" are the same."""
    if groups is None:
        return None
    series = nw.from_native(groups, series_only=True, pass_through=True)
    cells = np.asarray(series.to_numpy() if isinstance(series, nw.Series) else groups).ravel()
    masked = np.ma.getmaskarray(groups).ravel() if np.ma.isMaskedArray(groups) else False
    texts = Labels.of((cells if cells.dtype.kind == "f" else cells.astype(str)).tolist())
    check_aligned(groups if hasattr(groups, "iloc") else cells, other, "groups")
    blank = np.isin(texts.levels, ["", "nan", "None", "<NA>", "NaT"])[texts.codes] | masked
    if blank.any():
        raise ValueError(f"groups is missing in {name_rows(groups, blank)}. Label every row.")
    return texts
