"""The one way in for data: arrays, masked arrays, sparse matrices and any library's frames."""

import datetime
import numbers
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from ..._core.types import Floats, Ints
from ..._utils.limits import check_table_size
from .index import check_aligned, name_rows, sized

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
#: A number, perhaps with separators, a unit sign, or a mark such as "<".
_NUMBER_LIKE = re.compile(r"[<>=~$€£\s]*[-+\N{MINUS SIGN}]?[\d.,'\s]*\d[.,]?([eE][-+]?\d+)?\s*%?")
#: Frames with no more rows than this are read whole, since taking each column would cost more.
_FEW_ROWS = 16


class _HoldsTimes(Exception):
    pass


def _label(cell: Any) -> str:
    """A cell as text, which is empty if it is missing. 1, 1.0 and "1" are the same."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, numbers.Real | np.bool_) and not isinstance(cell, np.timedelta64):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    if cell is None or cell is np.ma.masked or str(cell) in ("<NA>", "NaT"):
        return ""
    if isinstance(cell, _TIMES) or hasattr(cell, "to_timestamp"):
        raise _HoldsTimes
    if isinstance(cell, dict | list | set | complex):
        float(cell)  # type: ignore[arg-type]  # raises the usual error
    return str(cell)


def _number(label: str) -> float | None:
    try:
        return float(label or "nan")
    except ValueError:
        return None


class Labels(NamedTuple):
    """A column of text or categories."""

    codes: Ints
    levels: list[str]  # sorted; the empty one stands for missing
    declared: bool = False  # whether its type says that these are categories

    @classmethod
    def of(cls, cells: Any, declared: bool = False) -> "Labels":
        seen: dict[Any, int] = {}
        try:
            codes = [seen.setdefault(cell, len(seen)) for cell in cells]
        except TypeError:
            return cls.of(list(map(_label, cells)), declared)
        labels = list(map(_label, seen))
        position = {level: k for k, level in enumerate(sorted(set(labels)))}
        return cls(np.array([position[k] for k in labels], dtype=int)[codes], [*position], declared)

    def stray(self) -> list[str]:
        """The levels that are not numbers."""
        return [level for level in self.levels if _number(level) is None]

    def numbers(self) -> Floats:
        return np.array([float(level or "nan") for level in self.levels])[self.codes]

    def mostly_numbers(self) -> bool:
        """Whether this looks like measurements with some cells spoilt, and not like codes."""
        alike = [level for level in self.levels if _NUMBER_LIKE.fullmatch(level)]
        whole = all(level.isdigit() for level in alike)
        return len(alike) > max(len(self.levels) / 2, 10 if whole else 2)


@dataclass(frozen=True)
class Columns:
    """A table as numbers, with NaN where a cell is missing or its column is in ``text``."""

    names: list[Any]
    numbers: Floats
    text: dict[int, Labels]

    def take(self, rows: Any) -> "Columns":
        text = {k: column._replace(codes=column.codes[rows]) for k, column in self.text.items()}
        return Columns(self.names, self.numbers[rows], text)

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


def _from_cells(cells: Any, declared: bool = False) -> Floats | Labels:
    labels = Labels.of(cells, declared)
    return labels if declared or labels.stray() else labels.numbers()


def _from_series(series: Any) -> Floats | Labels:
    kind = series.dtype
    if kind.is_temporal():
        raise _HoldsTimes
    if kind.is_numeric():
        return np.asarray(
            (series if kind == nw.Float64 else series.cast(nw.Float64)).to_numpy(), float
        )
    return _from_cells(series.to_list(), kind in (nw.Categorical, nw.Enum))


def _from_array(cells: Any) -> Floats | Labels:
    if cells.dtype.kind in "mM":
        raise _HoldsTimes
    if cells.dtype.kind in "OUST":
        return _from_cells(cells.tolist())
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    return np.asarray(np.ma.filled(cells.astype(float), np.nan))


def _as_array(data: Any) -> Any:
    if sparse.issparse(data):
        return data.toarray()
    if isinstance(data, np.ma.MaskedArray):
        return data
    array = np.asarray(data)
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def _gather(names: list[Any], n: int, read: Any, parts: Any, what: str) -> Columns:
    values, text, dated = np.full((n, len(names)), np.nan), {}, []
    for k, part in enumerate(parts):
        try:
            column = read(part)
        except _HoldsTimes:
            dated.append(names[k])
            continue
        if isinstance(column, Labels):
            text[k] = column
        else:
            values[:, k] = column
    if dated:
        raise ValueError(
            f"These columns of {what} are not numeric: {dated}. They hold dates or durations. Move "
            "dates to a pandas index or drop them, or turn them into numbers such as the day of "
            "the year."
        )
    return Columns(names, values, text)


def read_columns(X: Any, what: str = "X", least_rows: int = 1, typed: bool = True) -> Columns:
    """Any table. Without ``typed``, categories that are numbers may come back as numbers."""
    if nw.dependencies.is_into_dataframe(X) and min(X.shape) > 0 and len(X) >= least_rows:
        frame = nw.from_native(X, eager_only=True)
        if not typed and len(frame) <= _FEW_ROWS and frame.implementation.is_pandas():
            return _gather(frame.columns, len(frame), _from_array, X.to_numpy().T, what)
        return _gather(frame.columns, len(frame), _from_series, frame.iter_columns(), what)
    array = _as_array(X)
    if array.ndim != 2 or array.shape[1] < 1 or len(array) < least_rows:
        shape = np.broadcast_to(0.0, array.shape)
        check_array(shape, ensure_min_samples=least_rows, input_name=what)  # raises
    names = list(range(array.shape[1]))
    if array.dtype.kind in "fiub":
        return Columns(names, np.ma.filled(array.astype(float, copy=False), np.nan), {})
    return _gather(names, len(array), _from_array, array.T, what)


def read_inputs(X: Any, fitted: Any = None) -> Columns:
    """Inputs to fit on, or else with the columns that the ``fitted`` estimator had."""
    if fitted is None or sparse.issparse(X):
        check_table_size(X)
    elif nw.dependencies.is_into_dataframe(X):  # names say more than a count of columns
        if list(nw.from_native(X).columns) != list(getattr(fitted, "feature_names_in_", [])):
            validate_data(fitted, X, reset=False, skip_check_array=True)
        fitted = fitted if X.shape[1] != fitted.n_features_in_ else False
    columns = read_columns(X, least_rows=2 if fitted is None else 1, typed=fitted is None)
    if fitted is None:
        check_table_size(columns.numbers)
    elif fitted is not False:
        validate_data(fitted, columns.numbers, reset=False, skip_check_array=True)
    if (bad := np.isinf(columns.numbers)).any():
        names = [columns.names[k] for k in np.flatnonzero(bad.any(axis=0))[:10]]
        rows = name_rows(X, np.asarray(bad.any(axis=1)))
        raise ValueError(
            f"X contains infinity in {rows}, in columns {names}. Use NaN for an unknown value."
        )
    return columns


def read_column(data: Any, other: Any = None, name: str = "y") -> Floats | Labels:
    """One value for each row of ``other``."""
    if data is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    series = nw.from_native(data, series_only=True, pass_through=True)
    try:
        if isinstance(series, nw.Series):
            column = _from_series(series)
        elif nw.dependencies.is_into_dataframe(data) and data.shape[1] == 1:
            column_or_1d(np.empty((1, 1)), warn=True)
            column = _from_series(next(nw.from_native(data, eager_only=True).iter_columns()))
        else:
            array = _as_array(data)
            if array.ndim == 2 and array.shape[1] > 1:
                raise ValueError(
                    f"{name} has {array.shape[1]} columns, but must be a 1d array. Fit one model "
                    "for each column."
                )
            column_or_1d(np.broadcast_to(0.0, array.shape), warn=True)
            column = _from_array(array.ravel())
    except _HoldsTimes:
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


def read_classes(data: Any, other: Any, needed: Any = True, least: int = 2) -> tuple[Any, Ints]:
    """The sorted classes of the rows that are ``needed``, and each such row's place among them."""
    column = read_column(data, other)
    if isinstance(column, Labels):
        missing = (np.array(column.levels) == "")[column.codes]
    else:
        missing = ~np.isfinite(column)
    needed = np.broadcast_to(needed, missing.shape)
    if (missing & needed).any():
        rows = name_rows(data, missing & needed)
        raise ValueError(f"y contains NaN, infinity or no label in {rows}. Drop those rows.")
    series = nw.from_native(data, series_only=True, pass_through=True)
    cells = np.asarray(series.to_list() if isinstance(series, nw.Series) else data, dtype=object)
    if len({isinstance(cell, str) for cell in cells.ravel()[needed]}) > 1:
        raise ValueError("y mixes text and numbers. Give every label the same type.")
    labels = np.array(cells.ravel()[needed].tolist())
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise ValueError(
            f"Unknown label type: y is continuous, such as {labels[labels % 1 > 0][0]:g}. "
            "Use BayesianMLPRegressor, or turn y into classes, as with y > limit."
        )
    classes, codes = np.unique(labels), np.zeros(len(missing), dtype=int)
    if len(classes) < least:
        raise ValueError(f"y has only one class, {classes[0].item()!r}. A classifier needs two.")
    codes[needed] = np.searchsorted(classes, labels)
    return classes, codes


def read_matrix(data: Any, other: Any, name: str) -> Floats:
    """A row of finite numbers for each row of ``other``."""
    columns = read_columns(data, name)
    check_aligned(data if hasattr(data, "iloc") else columns.numbers, other, name)
    if (bad := np.asarray(~np.isfinite(columns.numbers).all(axis=1))).any():
        raise ValueError(f"{name} contains text, NaN or infinity in {name_rows(data, bad)}.")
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


def read_groups(groups: Any, other: Any) -> Ints | None:
    """Codes that follow the order of the labels."""
    if groups is None:
        return None
    series = nw.from_native(groups, series_only=True, pass_through=True)
    cells = np.asarray(series.to_numpy() if isinstance(series, nw.Series) else groups).ravel()
    masked = np.ma.getmaskarray(groups).ravel() if np.ma.isMaskedArray(groups) else False
    texts = Labels.of(cells.astype(str).tolist())
    check_aligned(groups if hasattr(groups, "iloc") else cells, other, "groups")
    blank = np.isin(texts.levels, ["", "nan", "None", "<NA>", "NaT"])[texts.codes] | masked
    if blank.any():
        raise ValueError(f"groups is missing in {name_rows(groups, blank)}. Label every row.")
    return texts.codes
