"""A forecast's figures, where each member of an ensemble of inputs has an equal chance."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from .._core.distributions.predictive import Forecast
from .._core.types import Floats, Ints
from ..metrics import CRPS_LEVELS
from ._inputs import Cases

#: Normal scores at which a member's quantiles stand for it, and the probability around each.
_SCORES = np.linspace(-4.5, 4.5, 181)
_SHARES = np.diff(np.r_[0, ndtr((_SCORES[1:] + _SCORES[:-1]) / 2), 1])
#: Forecasts are mixed in batches of about this many rows.
_BATCH = 20_000


class Figures(NamedTuple):
    """A row for each forecast."""

    mean: Floats
    quantiles: Floats
    above: Floats  # the chance of passing each limit
    ensemble: Floats  # quantiles for the CRPS, if it was wanted


def first_rows(cases: Cases) -> Ints:
    """Of each forecast, whose members follow one another."""
    return np.flatnonzero(np.diff(cases.site, prepend=-1) | np.diff(cases.origin, prepend=-1))


def mean_by_forecast(values: Any, starts: Ints) -> Floats:
    counts = np.diff(starts, append=len(values))
    return np.asarray((np.add.reduceat(1.0 * values, starts).T / counts).T)


def figures(
    model: Any, X: Any, starts: Ints, levels: Floats, limits: Floats, scored: bool = False
) -> Figures:
    """``starts`` are the `first_rows`. ``limits`` has a row for each row, and NaN for none."""
    mixed, dense = len(starts) < len(X), CRPS_LEVELS if scored else np.empty(0)
    ends, n_exact, parts = np.r_[starts, len(X)], 1 + limits.shape[1], []
    for batch in np.array_split(np.arange(len(starts)), min(1 + len(X) // _BATCH, len(starts))):
        low, high = ends[batch[0]], ends[batch[-1] + 1]

        def read(rows: slice, forecast: Forecast, limits: Floats = limits[low:high]) -> Floats:
            at = limits[rows]
            above = (
                np.where(np.isnan(at), at, 1 - forecast.cdf(np.nan_to_num(at))) if at.size else at
            )
            spread = forecast.ensemble(ndtr(_SCORES)) if mixed else forecast.quantiles(levels)
            rest = [forecast.ensemble(dense)] if scored and not mixed else []
            return np.column_stack([forecast.point(), above, spread, *rest])

        values = model.read(X.iloc[low:high], read)
        if mixed:
            quantiles = [
                np.quantile(
                    members.ravel(),
                    np.r_[levels, dense],
                    weights=np.tile(_SHARES, len(members)),
                    method="inverted_cdf",
                )
                for members in np.split(values[:, n_exact:], starts[batch[1:]] - low)
            ]
            values = np.c_[mean_by_forecast(values[:, :n_exact], starts[batch] - low), quantiles]
        parts.append(values)
    mean, above, spread, rest = np.hsplit(np.vstack(parts), [1, n_exact, n_exact + len(levels)])
    return Figures(mean[:, 0], spread, above, rest)


def values_at(model: Any, X: Any, scores: Floats) -> Floats:
    """Each row's quantiles at its own row of normal scores."""

    def read(rows: slice, forecast: Forecast) -> Floats:
        place = np.interp(scores[rows], _SCORES, np.arange(len(_SCORES)))
        known, cell = forecast.ensemble(ndtr(_SCORES)), place.astype(int).clip(max=len(_SCORES) - 2)
        low, high = (np.take_along_axis(known, cell + k, axis=1) for k in (0, 1))
        return forecast.support.snap(low + (place - cell) * (high - low)).clip(low, high)

    return np.asarray(model.read(X, read))
