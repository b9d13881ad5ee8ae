"""Forecast verification, as functions of arrays and as ``(estimator, X, y)`` scorers.

Observations come first, as in scikit-learn. For a scorer greater is better, except for
`interval_coverage`. Scorers see through pipelines and searches.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import mean_squared_error, root_mean_squared_error
from sklearn.utils import _safe_indexing, check_array, check_consistent_length

from ._base import unwrap
from ._core.kernels import Floats
from ._validation import central_levels, check_target

__all__ = [
    "coverage",
    "crps",
    "interval_coverage",
    "interval_score",
    "interval_width",
    "kge",
    "kge_score",
    "log_score",
    "make_skill_scorer",
    "neg_aic",
    "neg_bic",
    "neg_crps",
    "neg_interval_score",
    "neg_interval_width",
    "neg_rmse",
    "pit_values",
    "skill",
]

#: Evenly spread quantiles that stand for a forecast in `neg_crps`, to about 0.1%.
CRPS_LEVELS = (np.arange(50) + 0.5) / 50


def _pair(y_true: ArrayLike, y_pred: ArrayLike, name: str = "y_pred") -> tuple[Floats, Floats]:
    return check_target(y_true, name="y_true"), check_target(y_pred, y_true, name)


def _bounds(interval: ArrayLike, y_true: ArrayLike | None = None) -> tuple[Floats, Floats]:
    bounds = check_array(interval, dtype=np.float64, input_name="interval")
    check_consistent_length(bounds, y_true)
    if bounds.shape[1] != 2 or (bounds[:, 0] > bounds[:, 1]).any():
        raise ValueError("interval must be shaped (n_samples, 2), with the lower bound first.")
    return bounds[:, 0], bounds[:, 1]


def crps(y_true: ArrayLike, ensemble: ArrayLike) -> float:
    """The mean continuous ranked probability score, in the units of y. Lower is better.

    ``ensemble`` is shaped (n_samples, n_members): random draws, or evenly spread quantiles.
    """
    members = np.sort(check_array(ensemble, dtype=np.float64, input_name="ensemble"), axis=1)
    errors = members - check_target(y_true, members, "y_true")[:, None]
    levels = (np.arange(members.shape[1]) + 0.5) / members.shape[1]
    return float(2 * np.mean(errors * ((errors > 0) - levels)))


def coverage(y_true: ArrayLike, interval: ArrayLike) -> float:
    """The share of observations inside their interval."""
    y, (lower, upper) = check_target(y_true, name="y_true"), _bounds(interval, y_true)
    return float(np.mean((lower <= y) & (y <= upper)))


def interval_width(interval: ArrayLike) -> float:
    """The mean width of the intervals."""
    lower, upper = _bounds(interval)
    return float(np.mean(upper - lower))


def interval_score(y_true: ArrayLike, interval: ArrayLike, coverage: float = 0.9) -> float:
    """Winkler's score for central intervals: width plus a penalty for misses. Lower is better."""
    y, (lower, upper) = check_target(y_true, name="y_true"), _bounds(interval, y_true)
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return float(np.mean(upper - lower + miss / central_levels(coverage)[0]))


def kge(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The Kling-Gupta efficiency of 2009. 1 is perfect. A constant forecast is uncorrelated."""
    observed, forecast = _pair(y_true, y_pred)
    if not np.ptp(observed) or not observed.mean():
        raise ValueError("KGE needs observations that vary and whose mean is not zero.")
    correlation = np.corrcoef(observed, forecast)[0, 1] if np.ptp(forecast) else 0.0
    parts = [correlation, forecast.std() / observed.std(), forecast.mean() / observed.mean()]
    return float(1 - np.linalg.norm(np.subtract(parts, 1)))


def skill(y_true: ArrayLike, y_pred: ArrayLike, baseline: ArrayLike) -> float:
    """1 - MSE / the baseline forecast's MSE: 0 is no better than it, and 1 is perfect."""
    reference = mean_squared_error(*_pair(y_true, baseline, "baseline"))
    if not reference:
        raise ValueError("The baseline is perfect, so skill against it is undefined.")
    return float(1 - mean_squared_error(*_pair(y_true, y_pred)) / reference)


def _forecast(method: str, estimator: Any, X: Any, argument: Any) -> Floats:
    model, inputs = unwrap(estimator, X, method)
    return np.asarray(getattr(model, method)(inputs, argument))


def pit_values(estimator: Any, X: Any, y: ArrayLike) -> Floats:
    """Where each observation fell in its forecast distribution. Uniform if well calibrated."""
    return _forecast("predict_cdf", estimator, X, y)


def neg_aic(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Minus the model's AIC. That belongs to its training data, so X and y are not used."""
    return -float(unwrap(estimator, needs="aic_")[0].aic_)


def neg_bic(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Minus the model's BIC. That belongs to its training data, so X and y are not used."""
    return -float(unwrap(estimator, needs="bic_")[0].bic_)


def neg_rmse(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Minus the root mean squared error."""
    return -float(root_mean_squared_error(y, estimator.predict(X)))


def neg_crps(estimator: Any, X: Any, y: ArrayLike) -> float:
    """Minus `crps`, from 50 quantiles of each forecast."""
    return -crps(y, _forecast("predict_quantiles", estimator, X, CRPS_LEVELS))


def log_score(estimator: Any, X: Any, y: ArrayLike) -> float:
    """The mean log predictive density."""
    return float(_forecast("log_predictive_density", estimator, X, y).mean())


_share_covered = coverage  # the scorers below have a parameter of that name


def interval_coverage(estimator: Any, X: Any, y: ArrayLike, coverage: float = 0.9) -> float:
    """The share inside the central interval. Report it, but do not maximise it."""
    return _share_covered(y, _forecast("predict_interval", estimator, X, coverage))


def neg_interval_width(estimator: Any, X: Any, y: Any = None, coverage: float = 0.9) -> float:
    """Minus `interval_width`."""
    return -interval_width(_forecast("predict_interval", estimator, X, coverage))


def neg_interval_score(estimator: Any, X: Any, y: ArrayLike, coverage: float = 0.9) -> float:
    """Minus `interval_score`."""
    return -interval_score(y, _forecast("predict_interval", estimator, X, coverage), coverage)


def kge_score(estimator: Any, X: Any, y: ArrayLike) -> float:
    """`kge` of the estimator's predictions."""
    return kge(y, estimator.predict(X))


def _skill_score(column: str | int, estimator: Any, X: Any, y: ArrayLike) -> float:
    return skill(y, estimator.predict(X), _safe_indexing(X, column, axis=1))


def make_skill_scorer(column: str | int) -> Any:
    """A scorer of `skill` against a column of X: for persistence, the target's latest value."""
    return partial(_skill_score, column)
