"""Changing one column of the user's table at a time, and seeing what each posterior draw says."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.constants import golden

from .._core.types import Floats, Ints
from .._data.reading.cells import Labels
from .._data.reading.frames import as_array, read_columns
from .._data.reading.schema import Schema
from .._utils.wrappers import unwrap
from ._draws import Output

#: Larger tables are represented by this many of their rows.
_MAX_ROWS = 256
#: A column with no more values than this is only ever given those values.
FEW_VALUES = 25


class Probe:
    """Some rows of X, and a fitted network, perhaps behind a pipeline."""

    def __init__(
        self, estimator: Any, X: Any, quantile: float | None, most: int = _MAX_ROWS
    ) -> None:
        self.output, self.framed = Output(estimator, quantile), nw.dependencies.is_into_dataframe(X)
        self.X: Any = nw.from_native(X, eager_only=True) if self.framed else X
        self.direct = self.output.reads(X)
        if self.direct:
            self.columns = self.output.columns(X)
        else:  # the network's schema is of other columns than these
            columns = read_columns(X)
            self.columns = Schema.fit(columns).without_codes(columns)
        self.names = self.columns.names if self.framed else [f"x{k}" for k in self.columns.names]
        if not self.framed:
            self.X = as_array(X).astype(
                object if self.columns.text or self.columns.dates else float
            )
        self.rng = np.random.default_rng(0)
        self.rows = np.sort(self.rng.permutation(len(self.X))[:most])

    def position(self, feature: Any) -> int:
        if feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.names):
            return int(feature)
        raise ValueError(f"X has no column {feature!r}. Its columns are {self.names}.")

    def positions(self, features: Sequence[Any] | None) -> list[int]:
        features = [features] if isinstance(features, str) else features
        return [
            self.position(feature) for feature in (self.names if features is None else features)
        ]

    def _changed(self, columns: Mapping[int, Any]) -> Any:
        """The sample, repeated to the length of these columns, which replace its own."""
        sample = self.X[np.resize(self.rows, len(next(iter(columns.values()))))]
        for position, column in columns.items():
            if not self.framed:
                sample[:, position] = column
                continue
            if isinstance(column, np.ndarray):
                column = nw.new_series("", column, backend=self.X.implementation)
            sample = sample.with_columns(column.alias(self.names[position]))
        return sample.to_native() if self.framed else sample

    def outputs(self, columns: Mapping[int, Any]) -> Floats:
        """Shaped (row, draw, output), with these values in some columns."""
        return self.output(self._changed(columns))

    def trained_on(self, position: int) -> Floats:
        """Some training values of a numeric column, if the model holds any."""
        held = self.output.network.result_.background
        return held.numbers[:, position] if held and self.direct else np.empty(0)

    def borrowed(self, position: int, donors: Ints) -> Any:
        """A column's values in these rows of X, in its own type."""
        column = self.X.get_column(self.names[position]) if self.framed else self.X[:, position]
        return column[donors]

    def pairs(self, position: int) -> list[Ints]:
        """Two donors for each row, which between them cover the column's pairs of values evenly."""
        text, count = self.columns.text.get(position), len(self.rows)
        order = np.argsort(self.columns.numbers[:, position] if text is None else text.codes)
        k = self.rng.permutation(count) + 0.5  # a golden-ratio lattice, in random order
        return [order[(len(order) * (k * step % 1)).astype(int)] for step in (1 / count, golden)]

    def category(self, position: int) -> Labels | None:
        """The column's labels if it is text, or holds codes that a pipeline looks up."""
        values = self.columns.numbers[:, position]
        if position in self.columns.text:
            return self.columns.text[position]
        if position in self.columns.dates or (values % 1 > 0).any() or not np.nanstd(values):
            return None
        # A look-up cannot tell values apart that lie between the codes, or else refuses them.
        try:
            between = (np.full(len(self.rows), np.nanmin(values) + step) for step in (0.25, 0.5))
            tables = (self._changed({position: column}) for column in between)
            seen = [unwrap(self.output.estimator, X, "predict_draws")[1] for X in tables]
        except ValueError, KeyError, TypeError:
            return self.columns.labels(position)
        first, second = (read_columns(inputs).numbers for inputs in seen)
        return self.columns.labels(position) if np.array_equal(first, second, True) else None
