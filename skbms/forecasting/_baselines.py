"""Simple forecasts to verify against. Each is fitted to one site, on the model's own record."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._core.distributions.predictive import ErrorForecast
from .._core.types import Floats, Ints
from .._data.reading.record import Record
from .._stats.robust import lone_outliers
from ..metrics import CRPS_LEVELS, crps_by_row
from ._lead import Examples, Lead
from ._plain import Plain

BASELINES = ("persistence", "climatology", "ridge")
#: Climatology's calendar is chosen on this many stretches of the record, each left out in turn.
_STRETCHES = 5
#: A site needs this many examples for a baseline of its own.
_FEWEST = 10


def without_slips(record: Record) -> Record:
    """Heavy tails shield the network from one slip, and this shields least squares."""
    numbers = {k: values for k, values in record.series.items() if values.dtype != object}
    slips = {k: np.array(list(map(lone_outliers, values))) for k, values in numbers.items()}
    cleaned = {k: np.where(slips[k], np.nan, values) for k, values in numbers.items()}
    return replace(record, series=record.series | cleaned)


def _calendars(times: Any) -> Iterator[Ints]:
    """Ways to tell which times are alike: by any of the month, the weekday and the hour."""
    month, weekday, hour = (np.asarray(v) for v in (times.month - 1, times.day_of_week, times.hour))
    for by_month, by_weekday, by_hour in product((0, 1), repeat=3):
        yield (by_month * month * 7 + by_weekday * weekday) * 24 + by_hour * hour


class Climatology:
    """Past values at like times, under the calendar that best foretells a stretch left out."""

    def __init__(self, values: Floats, times: Any) -> None:
        """``times`` run on beyond the ``values``."""
        self.slots = np.flatnonzero(~np.isnan(values))
        self.values = values[self.slots]
        self.kinds = min(_calendars(times), key=self._loss)

    def _loss(self, kinds: Ints) -> float:
        ranks, kind = rankdata(self.values) - (len(self.values) + 1) / 2, kinds[self.slots]
        stretch = np.arange(len(kind)) * _STRETCHES // max(len(kind), 1)
        sums = np.zeros((2, _STRETCHES, kinds.max() + 1))
        np.add.at(sums[0], (stretch, kind), ranks)
        np.add.at(sums[1], (stretch, kind), 1)
        total, count = (sums.sum(axis=1, keepdims=True) - sums)[:, stretch, kind]
        return float(np.sum((ranks - total / count.clip(min=1)) ** 2))

    def verify(self, slots: Ints, y: Floats, limits: Floats) -> tuple[Floats, Floats]:
        """Each row's CRPS, and its chance of passing each of the ``limits``."""
        crps, above = np.full(len(y), np.nan), np.full((len(y), len(limits)), np.nan)
        for kind in np.unique(self.kinds[slots]) if len(self.values) else ():
            alike, rows = self.kinds[self.slots] == kind, self.kinds[slots] == kind
            sample = self.values[alike] if alike.sum() > 1 else self.values
            crps[rows] = crps_by_row(y[rows], np.quantile(sample, CRPS_LEVELS)[None])
            above[rows] = np.mean(sample[:, None] > limits, axis=0)
        return crps, above


def persistence(past: Floats, lead: int, latest: Floats, y: Floats) -> Floats:
    """The CRPS of the latest reading, spread by the past changes over as many steps."""
    changes = past[lead:] - past[: max(len(past) - lead, 0)]
    if not lead or len(changes := changes[~np.isnan(changes)]) < _FEWEST:
        return np.full(len(y), np.nan)
    return crps_by_row(y, ErrorForecast(latest, np.sort(changes)).ensemble(CRPS_LEVELS))


def ridge(examples: Examples, site: int) -> Lead | None:
    """Ridge regression on the same inputs, spread by its own past errors."""
    if (rows := examples.site == site).sum() < _FEWEST:
        return None
    X, y = examples.X[rows], examples.y[rows]
    for name in X.select_dtypes("category"):
        X = X.assign(**{name: X[name].cat.remove_unused_categories()})
    plain, model = Plain.fit(X), make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15)))
    numbers = plain.transform(X)
    return Lead(model, np.sort(y - model.fit(numbers, y).predict(numbers)), plain)
