"""Changing one column of the user's table at a time, and seeing what each posterior draw says."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.constants import golden

from .._core.types import Floats, Ints
from .._data.reading.cells import Labels
from .._data.reading.frames import as_array, read_columns
from .._data.reading.index import date_columns
from .._data.reading.schema import Schema
from .._utils.wrappers import unwrap

#: Larger tables are represented by this many of their rows.
_MAX_ROWS = 256
#: A column with no more values than this is only ever given those values.
FEW_VALUES = 25


class Probe:
    """Some rows of X, and a fitted network, perhaps behind a pipeline."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self.estimator, self.framed = estimator, nw.dependencies.is_into_dataframe(X)
        model = unwrap(estimator, needs="predict_draws")[0]
        classes = getattr(model, "classes_", [None])
        #: Of two classes, the second says it all.
        self.classes = list(classes[1:] if len(classes) == 2 else classes)
        self.X: Any = nw.from_native(X, eager_only=True) if self.framed else X
        if unwrap(estimator, X, "predict_draws")[1] is X:
            self.columns = model.result_.schema.read(X, model)
        else:  # the network's schema is of other columns than these
            columns = read_columns(
                self.X.drop(date_columns(self.X)).to_native() if self.framed else X
            )
            self.columns = Schema.fit(columns).without_codes(columns)
        self.names = self.columns.names if self.framed else [f"x{k}" for k in self.columns.names]
        if not self.framed:
            self.X = as_array(X).astype(object if self.columns.text else float)
        self.rng = np.random.default_rng(0)
        self.rows = np.sort(self.rng.permutation(len(self.X))[:_MAX_ROWS])
        self.sample = self.X[self.rows]

    def position(self, feature: Any) -> int:
        if feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.names):
            return int(feature)
        raise ValueError(f"X has no column {feature!r}. Its columns are {self.names}.")

    def positions(self, features: Sequence[Any] | None) -> list[int]:
        return [
            self.position(feature) for feature in (self.names if features is None else features)
        ]

    def _inputs(self, position: int, column: Any) -> tuple[Any, Any]:
        """The network, and what it is given when one column is replaced."""
        if not self.framed:
            changed = self.sample.copy()
            changed[:, position] = column
        else:
            if isinstance(column, np.ndarray):
                column = nw.new_series("", column, backend=self.X.implementation)
            changed = self.sample.with_columns(column.alias(self.names[position])).to_native()
        return unwrap(self.estimator, changed, "predict_draws")

    def outputs(self, position: int, column: Any) -> Floats:
        """Shaped (row, draw, output), with these values in one column."""
        model, inputs = self._inputs(position, column)
        return np.atleast_3d(model.predict_draws(inputs))[..., -len(self.classes) :]

    def borrowing(self, position: int, donors: Ints) -> Floats:
        """`outputs` when each row takes this column from another row of X, in its own type."""
        column = self.X.get_column(self.names[position]) if self.framed else self.X[:, position]
        return self.outputs(position, column[donors])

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
        if (values % 1 > 0).any() or not np.nanstd(values):
            return None
        # A look-up cannot tell values apart that lie between the codes, or else refuses them.
        try:
            seen = [
                self._inputs(position, np.full(len(self.rows), np.nanmin(values) + step))[1]
                for step in (0.25, 0.5)
            ]
        except ValueError, KeyError, TypeError:
            return self.columns.labels(position)
        first, second = (read_columns(inputs).numbers for inputs in seen)
        return self.columns.labels(position) if np.array_equal(first, second, True) else None
