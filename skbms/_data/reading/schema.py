"""What `fit` records of the columns, and through which every later call reads them."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from ..._core.types import Flags, Floats
from ..._utils.limits import check_table_size
from .cells import Labels, normal_form
from .frames import Columns, read_columns
from .missing_codes import MissingCodes


def _spellings(levels: list[str]) -> dict[str, list[str]]:
    """The levels under each `normal_form`."""
    found = defaultdict(list)
    for level in levels:
        found[normal_form(level)].append(level)
    return dict(found)


def _undated(columns: Columns) -> Floats:
    """The numbers without the dates, none of which is a code."""
    dated = np.isin(range(len(columns.names)), list(columns.dates))
    return np.where(dated, np.nan, columns.numbers) if dated.any() else columns.numbers


def warn_of_twins(name: Any, levels: list[str]) -> None:
    if twins := [same for form, same in _spellings(levels).items() if form and len(same) > 1]:
        warnings.warn(
            f"Column {name!r} has levels that differ only in case or spelling, such as {twins[0]}. "
            "They are kept apart. If they mean the same, spell them alike.",
            stacklevel=2,
        )


@dataclass(frozen=True)
class Schema:
    """A column is a category if it has an entry in ``levels``, and otherwise it holds numbers."""

    names: list[Any]
    levels: dict[int, list[str]]
    codes: MissingCodes | None = None  # None takes every number as it is
    target_codes: MissingCodes | None = None
    dates: dict[int, Any] = field(default_factory=dict)  # the time zone of each column of them

    @classmethod
    def fit(cls, columns: Columns, codes: bool = True) -> Schema:
        """An empty column counts as a category without levels, so it may later hold anything."""
        empty = np.flatnonzero(np.isnan(columns.numbers).all(axis=0)).tolist()
        levels: dict[int, list[str]] = {k: [] for k in empty}
        for k, labels in columns.text.items():
            levels[k] = [labels.levels[code] for code in np.unique(labels.codes)]
            warn_of_twins(columns.names[k], levels[k])
        dates = {k: zone for k, zone in columns.dates.items() if k not in levels}
        found = MissingCodes.fit(_undated(columns)) if codes else None
        return cls(columns.names, levels, found, dates=dates)

    def read(self, X: Any, fitted: Any) -> Columns:
        """A table with the columns that the ``fitted`` estimator had."""
        if sparse.issparse(X):
            check_table_size(X)
        framed = nw.dependencies.is_into_dataframe(X)
        if framed and (names := list(nw.from_native(X).columns)) != self.names:
            validate_data(fitted, X, reset=False, skip_check_array=True)
            if set(names) == set(self.names):  # scikit-learn checks only names that are text
                raise ValueError(f"X must have its columns in the order of fit: {self.names}.")
        columns = read_columns(X, categories=self.levels, dates=self.dates)
        if not framed:
            validate_data(fitted, columns.numbers, reset=False, skip_check_array=True)
        columns.refuse_text([k for k in columns.text if k not in self.levels])
        columns.refuse_infinity(X)
        text = {k: self._matched(k, labels) for k, labels in columns.text.items()}
        return self.without_codes(replace(columns, text=text))

    def without_codes(self, columns: Columns, used: Flags | bool = True) -> Columns:
        """With NaN in their place. Only the rows that are ``used`` are worth a warning."""
        if self.codes is None:
            return columns
        return replace(columns, numbers=_blanked(self.codes, columns.numbers, self.names, used))

    def observed(self, y: Floats) -> Floats:
        """Later values of the target, with NaN in place of any code."""
        if self.target_codes is None:
            return y
        return _blanked(self.target_codes, y[:, None], ["y"])[:, 0]

    @cached_property
    def _known(self) -> dict[int, tuple[set[str], dict[str, list[str]]]]:
        return {k: ({"", *levels}, _spellings(levels)) for k, levels in self.levels.items()}

    def _matched(self, position: int, labels: Labels) -> Labels:
        """With each level spelt as it was in training, where only one could be meant."""
        known, spellings = self._known[position]
        if known.issuperset(labels.levels):
            return labels

        def match(level: str) -> str:
            if level in known:
                return level
            if len(same := spellings.get(form := normal_form(level), [form and level])) > 1:
                warnings.warn(
                    f"{level!r} in column {self.names[position]!r} could be any of {same}, so it "
                    "is taken as unknown.",
                    stacklevel=2,
                )
            return same[0] if len(same) == 1 else level

        respelt = Labels.of(list(map(match, labels.levels)), labels.declared)
        return respelt._replace(codes=respelt.codes[labels.codes])


def _blanked(codes: MissingCodes, numbers: Floats, names: list[Any], used: Any = True) -> Floats:
    old, new = codes.find(numbers)
    new &= np.reshape(used, (-1, 1))
    if new.any():
        row, column = np.argwhere(new)[0]
        warnings.warn(
            f"Column {names[column]!r} has {numbers[row, column]:g}, which is far from anything "
            "in training, and is read as a code for a missing value.",
            stacklevel=3,
        )
    return np.where(old | new, np.nan, numbers) if old.any() or new.any() else numbers
