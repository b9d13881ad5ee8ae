"""The training errors, and what they would have been had a row been left out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.distributions.shift import shifted_chances
from ..._core.model.posterior import Posterior
from ..._core.model.rows import Rows
from ..._core.types import Floats, Ints, Singles
from ..._data.prepared import Prepared
from ..._predict.local import Testimony
from ..._stats.series import turns

#: The draws are thinned until there are at most this many, and if it can be, this many in all rows.
_DRAWS, _CELLS = (8, 120), 6e6
#: The most rows that are left out in turn.
_MAX_LEFT_OUT = 2000


@dataclass(frozen=True)
class Residuals:
    """Of the distinct rows: a number's normal score, or each class's 0 or 1 less its chance."""

    values: Floats  # (row, output)
    clarity: Floats  # see `Errors`
    shown: Floats  # how much each row's error counts
    swings: Singles  # how much higher than the mean each draw forecasts: (row, draw, output)
    log_ratios: Singles  # of each draw's posterior density without the row to that with it
    marks: Floats | None  # of the classes
    worth: Floats  # in independent rows

    @classmethod
    def of(cls, posterior: Posterior, data: Prepared, rows: Rows) -> Residuals:
        affordable = _CELLS / len(rows.X) / posterior.network.n_means
        posterior = posterior.thinned(int(np.clip(affordable, *_DRAWS)))
        values, clarity, share, swings, logs = posterior.errors(rows)
        own = rows.weight / data.table.repeats
        marks = None if data.classes is None else rows.y.T.astype(float)
        worth = data.table.repeats / data.table.repeats.min() * min(rows.n / data.table.count, 1)
        shown = clarity * share * np.minimum(own / np.median(own), 1)
        swings, log_ratios = np.ascontiguousarray(swings.T), (-logs * own).T
        return cls(values.T, clarity, shown, swings, log_ratios, marks, worth)

    @cached_property
    def working(self) -> Floats:
        """Noisy readings that say as much of the errors as the rows do (Minka, 2001).

        Weighted by their clarity these average 0, even if most rows lie under a floor.
        """
        return self.values / self.clarity[:, None]


def _sample(residuals: Residuals) -> tuple[Ints, Floats]:
    """Rows, as evenly from each class as can be, and weights that make up for that.

    The weights are scaled so that a nat of weighted gain is as hard to come by as one unweighted.
    """
    marks, order = residuals.marks, np.random.default_rng(0).permutation(len(residuals.values))
    if marks is None or len(order) <= _MAX_LEFT_OUT:
        return order[:_MAX_LEFT_OUT], np.ones(min(len(order), _MAX_LEFT_OUT))
    kind = marks.argmax(axis=1)
    rows = order[np.argsort(turns(kind[order]), kind="stable")[:_MAX_LEFT_OUT]]
    weight = np.bincount(kind)[kind[rows]] / np.bincount(kind[rows])[kind[rows]]
    squares = np.sum(residuals.values[rows] ** 2, axis=1) + 1e-12
    return rows, weight * (weight @ squares) / (weight**2 @ squares)


class LeftOut:
    """Some rows, each as if the network had not seen it, by importance sampling.

    In the fit a row pulls the network towards itself, which hides what it shares with its
    neighbours.
    """

    def __init__(self, residuals: Residuals) -> None:
        rows, stands_for = _sample(residuals)
        self.residuals, self.rows = residuals, rows
        self.weight = stands_for * residuals.worth[rows] * residuals.shown[rows]
        logs = residuals.log_ratios[rows]
        ratios = np.exp(logs - logs.max(axis=1, keepdims=True))
        most = ratios.mean(axis=1, keepdims=True) * np.sqrt(ratios.shape[1])  # Ionides (2008)
        ratios = np.minimum(ratios, most)
        self.ratios = (ratios / ratios.sum(axis=1, keepdims=True)).astype(np.float32)[:, None]
        self.errors = residuals.working[rows] - self.change(rows[:, None])[:, 0]
        self.clarity = residuals.clarity[rows]
        self.size = self._average(self.clarity * self.errors[:, 0] ** 2) + 1e-12

    def _average(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weight + 1e-12))

    def _left(self, variance: Floats) -> Floats:
        """The share of a reading's variance that remains, if this much of its error's does."""
        return 1 - self.clarity * (1 - variance)

    def change(self, others: Ints) -> Floats:
        """How leaving each row out raises the forecasts of others: (row, other, output)."""
        return np.hstack([self.ratios @ self.residuals.swings[each] for each in others.T])

    def inflation(self, said: Testimony) -> float:
        """How much larger the squared errors are than the testimony expects, if they are."""
        squares = self.clarity * (self.errors - said.mean)[:, 0] ** 2 / self._left(said.variance())
        return max(self._average(squares) / self.size, 1.0) if self.residuals.marks is None else 1.0

    def bias(self, said: Testimony, inflation: float) -> float:
        """What has to come off every witness's error for the testimony to be right on average.

        Under a floor, rows with high errors show more of them, which damps only the rises.
        """
        if self.residuals.marks is not None:
            return 0.0
        heeded = said.weight / (1 + said.weight)
        pull = heeded * self.weight / self._left(said.variance(inflation))
        return float(pull @ (said.mean - self.errors)[:, 0] / (pull @ heeded + 1))

    def gains(self, said: Testimony, inflation: float) -> Floats:
        """What the testimony adds to each row's log density, over the row's clarity."""
        if self.residuals.marks is not None:
            marks = self.residuals.marks[self.rows]
            before = (marks - self.errors).clip(1e-9, 1)
            after = shifted_chances(before[:, None], said.mean)[:, 0]
            return np.asarray(np.sum(marks * np.log(after / before), axis=1))
        before, variance = self.errors[:, 0], self._left(said.variance(inflation))
        squares = before**2 - (before - said.mean[:, 0]) ** 2 / variance
        return np.asarray((squares / self.size - np.log(variance) / self.clarity) / 2)
