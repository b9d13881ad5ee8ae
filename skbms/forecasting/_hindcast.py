"""Rolling the origin through a record, and verifying against simple forecasts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtr
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._core.distributions.predictive import ErrorForecast
from .._core.types import Floats, Ints
from .._data.reading.record import Record
from .._stats.robust import lone_outliers
from .._stats.series import integrated_time
from .._utils.reports import Report
from ..metrics import CRPS_LEVELS, crps_by_row
from ._inputs import Recipe, phase

BASELINES = ("persistence", "climatology", "ridge")
#: Climatology is by month where the month has this many years' readings behind it.
_YEARS = 2
SURE = 0.95


class Hindcast(Report):
    """A row for each lead, over the origins that had all their inputs and were later observed.

    Columns: ``n`` forecasts, ``crps``, ``rmse`` and ``coverage``. For each of persistence,
    climatology and ridge regression on the same inputs: ``skill_...``, which is 1 less the ratio
    of the CRPS to theirs, and ``p_...``, the probability that the gain is real. With a threshold:
    ``brier``, and ``brier_skill`` against climatology.

    Attributes
    ----------
    forecasts : dict
        For each lead, a dict of arrays: the valid ``time``, ``observed``, ``mean``, ``lower``,
        ``upper`` and ``p_above``.
    target : str
    threshold : float or None
    coverage : float

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> hindcast = LagForecaster("ec", [1, 2]).hindcast(record, "2001", threshold=400)
    >>> hindcast["lead"].tolist()
    [1, 2]
    """

    forecasts: dict[int, dict[str, Any]]
    target: Any
    threshold: float | None
    coverage: float

    def at(self, lead: int | None) -> tuple[int, dict[str, Any]]:
        """A lead and its forecasts.

        Parameters
        ----------
        lead : int
            Which lead. None is the longest.
        """
        if (lead := max(self.forecasts) if lead is None else lead) not in self.forecasts:
            raise ValueError(f"There is no lead {lead}. The leads are {list(self.forecasts)}.")
        return lead, self.forecasts[lead]


def _climatology(past: Record, target: Any, times: Any, y: Floats, limit: float) -> Floats:
    """Each row's CRPS, and its probability of passing the limit."""
    known = np.flatnonzero(~np.isnan(past.series[target]))
    values, seen = past.series[target][known], past.clock.times(known)
    months, out = (12 * phase(times)).astype(int), np.empty((2, len(y)))
    for month in np.unique(months):
        alike, rows = (12 * phase(seen)).astype(int) == month, months == month
        enough = len(np.unique(seen[alike].astype("datetime64[Y]"))) >= _YEARS and alike.sum() >= 10
        sample = values[alike] if enough else values
        out[0, rows] = crps_by_row(y[rows], np.quantile(sample, CRPS_LEVELS)[None])
        out[1, rows] = np.mean(sample > limit)
    return out


def _baselines(
    recipe: Recipe, record: Record, end: int, origins: Ints, lead: int, y: Floats
) -> Iterator[tuple[str, Floats]]:
    """The CRPS of persistence and ridge, each with the spread of its own past errors."""
    past, before = record.before(end), np.arange(max(end - lead, 0))
    series = {k: np.where(lone_outliers(v), np.nan, v) for k, v in past.series.items()}
    past = replace(past, series=series)
    inputs, seen = recipe.build(past, before, lead), past.at(recipe.target, before + lead)
    complete = ~np.isnan(inputs).any(axis=1) & ~np.isnan(seen)
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15)))
    ridge.fit(inputs[complete], seen[complete])
    errors = seen[complete] - ridge.predict(inputs[complete])
    found = {"ridge": (ridge.predict(recipe.build(record, origins, lead)), errors)}
    changes = seen - past.at(recipe.target, before)
    found["persistence"] = record.at(recipe.target, origins) + (0 if lead else np.nan), changes
    for name, (point, errors) in found.items():
        forecast = ErrorForecast(point, np.sort(np.r_[errors[~np.isnan(errors)], 0.0]))
        yield name, crps_by_row(y, forecast.ensemble(CRPS_LEVELS))


def _gain(ours: Floats, theirs: Floats, lead: int) -> tuple[float, float]:
    """The skill, and the chance that it is above 0, by the test of Diebold and Mariano (1995)."""
    both = ~np.isnan(theirs)
    gains = (theirs - ours)[both]
    if len(gains) < 2 or not theirs[both].any() or not np.ptp(gains):
        return np.nan, np.nan
    n = max(len(gains) / max(integrated_time(gains), lead / 2), 2)
    return gains.sum() / theirs[both].sum(), stdtr(n - 1, gains.mean() / gains.std(ddof=1) * n**0.5)


def _row(lead: int, found: dict[str, Any], threshold: float | None) -> dict[str, Any]:
    y = found["observed"]
    row = {"lead": lead, "n": len(y), "crps": found["crps"].mean()}
    row["rmse"] = np.sqrt(np.mean((found["mean"] - y) ** 2))
    row["coverage"] = np.mean((found["lower"] <= y) & (y <= found["upper"]))
    for name in BASELINES:
        row[f"skill_{name}"], row[f"p_{name}"] = _gain(found["crps"], found[name], lead)
    if threshold is not None:
        ours, usual = (np.mean((found[key] - (y > threshold)) ** 2) for key in ("p_above", "usual"))
        row |= {"brier": ours, "brier_skill": 1 - ours / usual if usual else np.nan}
    return row


def _verdict(columns: dict[str, Any]) -> str:
    count, chances = len(columns["lead"]), {name: columns[f"p_{name}"] for name in BASELINES}
    wins = [f"{k} at {(p >= SURE).sum()}" for k, p in chances.items() if not np.isnan(p).all()]
    losses = [
        f"{k} at {(p <= 1 - SURE).sum()}" for k, p in chances.items() if (p <= 1 - SURE).any()
    ]
    verdict = f"Of {count} lead{'s' * (count > 1)}, it surely beats {', '.join(wins) or 'nothing'}."
    return verdict + f" It surely loses to {', '.join(losses)}." * bool(losses)


def roll(
    model: Any,
    recipe: Recipe,
    given: Record,
    first: int,
    refit: int | None,
    threshold: float | None,
    levels: Floats,
) -> Hindcast:
    """``model`` is a LagForecaster that has seen nothing from step ``first`` on. It is updated."""
    parts: dict[int, list[dict[str, Any]]] = defaultdict(list)
    limit = 0.0 if threshold is None else threshold
    for end in range(first, given.length, refit or given.length):
        if end > first:
            model._learn(given.before(end), model.result_)
        record = given.without_codes(model.schema_)
        for lead, fitted in zip(model.leads_, model.result_, strict=True):
            origins = np.arange(end, min(end + (refit or record.length), record.length))
            inputs, y = (
                recipe.build(record, origins, lead),
                record.at(recipe.target, origins + lead),
            )
            if not (rows := ~np.isnan(inputs).any(axis=1) & ~np.isnan(y)).any():
                continue
            origins, y, times = origins[rows], y[rows], record.clock.times(origins[rows] + lead)

            def figures(batch: slice, f: Any, y: Floats = y) -> Floats:
                above = 1 - f.cdf(np.full((len(y[batch]), 1), limit))
                crps = crps_by_row(y[batch], f.ensemble(CRPS_LEVELS))
                return np.c_[f.point(), f.quantiles(levels), above, crps]

            values = fitted.read(model._table(record, origins, inputs[rows]), figures)
            part = dict(zip(("mean", "lower", "upper", "p_above", "crps"), values.T, strict=True))
            usual = _climatology(record.before(end), recipe.target, times, y, limit)
            part |= {"time": times, "observed": y, "climatology": usual[0], "usual": usual[1]}
            parts[lead].append(part | dict(_baselines(recipe, record, end, origins, lead, y)))
    if len(parts) < len(model.leads_):
        raise ValueError("No step after `start` has all its inputs and a later reading to verify.")
    found = {
        k: {n: np.concatenate([p[n] for p in ps]) for n in ps[0]} for k, ps in sorted(parts.items())
    }
    table = [_row(lead, each, threshold) for lead, each in found.items()]
    columns = {name: np.array([row[name] for row in table]) for name in table[0]}
    formats = {name: ".2f" for name in columns if name.startswith(("skill", "p_", "cov", "brier_"))}
    result = Hindcast(columns, _verdict(columns), formats=formats)
    shown = ["time", "observed", "mean", "lower", "upper"] + ["p_above"] * (threshold is not None)
    result.forecasts = {lead: {name: each[name] for name in shown} for lead, each in found.items()}
    result.target, result.threshold, result.coverage = recipe.target, threshold, np.ptp(levels)
    return result
