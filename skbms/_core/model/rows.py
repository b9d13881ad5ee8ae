"""Training data, as the engine sees it."""

from typing import Any, NamedTuple

from ..types import Floats, Singles


class Rows(NamedTuple):
    """Standardised inputs, what was observed, and how much each row counts."""

    X: Singles
    y: Singles  # a column for each row, in the form that its likelihood gives it
    weight: Floats  # multiplies the row's log likelihood

    @property
    def n(self) -> float:
        """How many independent rows these are worth."""
        return float(self.weight.sum())

    def worth(self, count: float) -> Rows:
        """The same rows, with their weights scaled to this sum."""
        return self._replace(weight=self.weight * (count / self.n))

    def take(self, rows: Any) -> Rows:
        return Rows(self.X[rows], self.y[:, rows], self.weight[rows])
