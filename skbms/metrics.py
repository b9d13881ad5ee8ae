"""Forecast verification, as functions of arrays and as ``(estimator, X, y)`` scorers.

Observations come first, as in scikit-learn. For a scorer greater is better, except for
`interval_coverage`. Scorers see through pipelines and searches, and take any regressor whose
``predict`` has ``return_std``, as a normal forecast. Under metadata routing they request
``sample_weight``.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRequest

from ._core.distributions.predictive import Forecast
from ._core.types import Floats
from ._data.reading.arguments import read_matrix, read_numbers, read_weights
from ._estimators.predictive import read_forecasts, read_observed, schema_of
from ._utils.validation import central_levels, draw_seeds
from ._utils.wrappers import unwrap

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

Weights = ArrayLike | None

#: Evenly spread quantiles that stand for a forecast in `neg_crps`, to about 0.1%.
CRPS_LEVELS = (np.arange(50) + 0.5) / 50


def _request() -> Any:
    request = MetadataRequest(owner="skbms.metrics")
    request.score.add_request(param="sample_weight", alias=True)
    return request


def _scorer[F: Callable[..., Any]](function: F) -> F:
    """Give a function what scikit-learn looks for before it passes weights to a scorer."""
    vars(function).update(get_metadata_routing=_request, _accept_sample_weight=partial(bool, 1))
    return function


def _mean(values: Any, data: Any, sample_weight: Weights) -> float:
    weight = read_weights(sample_weight, data)
    rows = slice(None) if weight is None else weight > 0
    return float(np.average(values[rows], weights=None if weight is None else weight[rows]))


def _pair(y_true: ArrayLike, y_pred: ArrayLike, name: str = "y_pred") -> tuple[Floats, Floats]:
    return read_numbers(y_true, name="y_true"), read_numbers(y_pred, y_true, name)


def _bounds(interval: ArrayLike, y_true: ArrayLike | None = None) -> tuple[Floats, Floats]:
    bounds = read_matrix(interval, y_true, "interval")
    if bounds.shape[1] != 2 or (bounds[:, 0] > bounds[:, 1]).any():
        raise ValueError("interval must be shaped (n_samples, 2), with the lower bound first.")
    return bounds[:, 0], bounds[:, 1]


def crps_by_row(y: Floats, ordered: Floats) -> Floats:
    """From ensembles that are sorted."""
    errors, levels = ordered - y[:, None], (np.arange(ordered.shape[1]) + 0.5) / ordered.shape[1]
    return 2 * np.einsum("nm,nm->n", errors, (errors > 0) - levels) / len(levels)


def crps(y_true: ArrayLike, ensemble: ArrayLike, *, sample_weight: Weights = None) -> float:
    """The mean continuous ranked probability score, in the units of y. Lower is better.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed values.
    ensemble : array-like of shape (n_samples, n_members)
        Random draws, or evenly spread quantiles.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    y, members = read_numbers(y_true, name="y_true"), read_matrix(ensemble, y_true, "ensemble")
    return _mean(crps_by_row(y, np.sort(members, axis=1)), y_true, sample_weight)


def coverage(y_true: ArrayLike, interval: ArrayLike, *, sample_weight: Weights = None) -> float:
    """The share of observations inside their interval.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed values.
    interval : array-like of shape (n_samples, 2)
        Lower and upper bounds.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    y, (lower, upper) = read_numbers(y_true, name="y_true"), _bounds(interval, y_true)
    slack = 1e-7 * abs(y)  # a bound on a grid is the observed value, however that was stored
    return _mean((lower - slack <= y) & (y <= upper + slack), y_true, sample_weight)


def interval_width(interval: ArrayLike, *, sample_weight: Weights = None) -> float:
    """The mean width of the intervals.

    Parameters
    ----------
    interval : array-like of shape (n_samples, 2)
        Lower and upper bounds.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    lower, upper = _bounds(interval)
    return _mean(upper - lower, interval, sample_weight)


def interval_score(
    y_true: ArrayLike, interval: ArrayLike, coverage: float = 0.9, *, sample_weight: Weights = None
) -> float:
    """Winkler's score for central intervals: width plus a penalty for misses. Lower is better.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed values.
    interval : array-like of shape (n_samples, 2)
        Lower and upper bounds.
    coverage : float, default=0.9
        The probability inside each central interval.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    y, (lower, upper) = read_numbers(y_true, name="y_true"), _bounds(interval, y_true)
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return _mean(upper - lower + miss / central_levels(coverage)[0], y_true, sample_weight)


def kge(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: Weights = None) -> float:
    """The Kling-Gupta efficiency of 2009. 1 is perfect. A constant forecast is uncorrelated.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed values.
    y_pred : array-like of shape (n_samples,)
        The forecasts.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    both, weight = np.array(_pair(y_true, y_pred)), read_weights(sample_weight, y_true)
    means, covariance = np.average(both, 1, weight), np.cov(both, aweights=weight, ddof=0)
    if not np.ptp(both[0]) or not means[0]:
        raise ValueError("KGE needs observations that vary and whose mean is not zero.")
    spreads = np.sqrt(np.diag(covariance))
    correlation = covariance[0, 1] / spreads.prod() if np.ptp(both[1]) else 0.0
    parts = [correlation, spreads[1] / spreads[0], means[1] / means[0]]
    return float(1 - np.linalg.norm(np.subtract(parts, 1)))


def _mse(y_true: ArrayLike, y_pred: ArrayLike, name: str, sample_weight: Weights) -> float:
    return _mean(np.subtract(*_pair(y_true, y_pred, name)) ** 2, y_true, sample_weight)


def skill(
    y_true: ArrayLike, y_pred: ArrayLike, baseline: ArrayLike, *, sample_weight: Weights = None
) -> float:
    """1 - MSE / the baseline forecast's MSE: 0 is no better than it, and 1 is perfect.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed values.
    y_pred : array-like of shape (n_samples,)
        The forecasts.
    baseline : array-like of shape (n_samples,)
        The forecasts to beat, such as persistence.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    read_numbers(baseline, y_pred, "baseline")
    if not (reference := _mse(y_true, baseline, "baseline", sample_weight)):
        raise ValueError("The baseline is perfect, so skill against it is undefined.")
    return 1 - _mse(y_true, y_pred, "y_pred", sample_weight) / reference


def _just_below(values: Floats) -> Floats:
    """By more than single precision's rounding, which a limit allows for."""
    return values - 2e-7 * abs(values) - 1e-40


def pit_values(estimator: Any, X: Any, y: ArrayLike, random_state: Any = 0) -> Floats:
    """Where each observation fell in its forecast distribution. Uniform if well calibrated.

    A value that has a probability of its own, such as a zero flow or a count, is placed at random
    within that probability. A code for a missing value gives NaN.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the places within those probabilities.
    """
    values, known = read_observed(estimator, X, y)
    luck = np.random.default_rng(draw_seeds(random_state, 1)).random(len(values))

    def place(rows: slice, forecast: Forecast) -> Floats:
        at, step = values[rows], forecast.support.step
        below, upto = forecast.cdf(np.c_[at - step if step else _just_below(at), at]).T
        return np.asarray(below + luck[rows] * (upto - below))

    places = read_forecasts(estimator, X, place)
    return places if known is None else np.where(known, places, np.nan)


@_scorer
def neg_aic(estimator: Any, X: Any = None, y: Any = None, sample_weight: Weights = None) -> float:
    """Minus the model's AIC, which belongs to its training data.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : ignored
        Taken so that this is a scorer.
    y : ignored
        Taken so that this is a scorer.
    sample_weight : ignored
        Taken so that this is a scorer.
    """
    return -float(unwrap(estimator, needs="aic_")[0].aic_)


@_scorer
def neg_bic(estimator: Any, X: Any = None, y: Any = None, sample_weight: Weights = None) -> float:
    """Minus the model's BIC, which belongs to its training data.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : ignored
        Taken so that this is a scorer.
    y : ignored
        Taken so that this is a scorer.
    sample_weight : ignored
        Taken so that this is a scorer.
    """
    return -float(unwrap(estimator, needs="bic_")[0].bic_)


@_scorer
def neg_rmse(estimator: Any, X: Any, y: ArrayLike, sample_weight: Weights = None) -> float:
    """Minus the root mean squared error.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    return -float(np.sqrt(_mse(values, estimator.predict(X), "y_pred", sample_weight=weight)))


@_scorer
def neg_crps(estimator: Any, X: Any, y: ArrayLike, sample_weight: Weights = None) -> float:
    """Minus `crps`, from 50 quantiles of each forecast.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    scores = read_forecasts(
        estimator, X, lambda k, f: crps_by_row(values[k], f.ensemble(CRPS_LEVELS))
    )
    return -_mean(scores, X, weight)


@_scorer
def log_score(estimator: Any, X: Any, y: ArrayLike, sample_weight: Weights = None) -> float:
    """The mean log predictive density.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    return _mean(read_forecasts(estimator, X, lambda k, f: f.log_density(values[k])), X, weight)


def _interval(estimator: Any, X: Any, coverage: float) -> Floats:
    levels = central_levels(coverage)
    return read_forecasts(estimator, X, lambda _, forecast: forecast.quantiles(levels))


_share_covered = coverage  # the scorers below have a parameter of that name


@_scorer
def interval_coverage(
    estimator: Any, X: Any, y: ArrayLike, coverage: float = 0.9, sample_weight: Weights = None
) -> float:
    """The share inside the central interval. Report it, but do not maximise it.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    coverage : float, default=0.9
        The probability inside each central interval.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    return _share_covered(values, _interval(estimator, X, coverage), sample_weight=weight)


@_scorer
def neg_interval_width(
    estimator: Any, X: Any, y: Any = None, coverage: float = 0.9, sample_weight: Weights = None
) -> float:
    """Minus `interval_width`.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : ignored
        Taken so that this is a scorer.
    coverage : float, default=0.9
        The probability inside each central interval.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    weight = read_weights(sample_weight, X)
    return -interval_width(_interval(estimator, X, coverage), sample_weight=weight)


@_scorer
def neg_interval_score(
    estimator: Any, X: Any, y: ArrayLike, coverage: float = 0.9, sample_weight: Weights = None
) -> float:
    """Minus `interval_score`.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    coverage : float, default=0.9
        The probability inside each central interval.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    return -interval_score(
        values, _interval(estimator, X, coverage), coverage, sample_weight=weight
    )


@_scorer
def kge_score(estimator: Any, X: Any, y: ArrayLike, sample_weight: Weights = None) -> float:
    """`kge` of the estimator's predictions.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    y : array-like of shape (n_samples,)
        The observed values.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each row.
    """
    values, weight = read_observed(estimator, X, y, sample_weight)
    return kge(values, estimator.predict(X), sample_weight=weight)


def _skill_score(
    column: str | int, estimator: Any, X: Any, y: ArrayLike, sample_weight: Weights = None
) -> float:
    values, weight = read_observed(estimator, X, y, sample_weight)
    baseline = read_numbers(_safe_indexing(X, column, axis=1), X, "baseline", needed=False)
    schema = schema_of(estimator)
    known = np.isfinite(baseline if schema is None else schema.observed(baseline))
    weight = known * (1.0 if weight is None else weight)
    return skill(values, estimator.predict(X), np.where(known, baseline, 0), sample_weight=weight)


def make_skill_scorer(column: str | int) -> Any:
    """A scorer of `skill` against a column of X: for persistence, the target's latest value.

    Rows that lack it are left out.

    Parameters
    ----------
    column : str or int
        The name or position in X of the baseline forecast.
    """
    return _scorer(partial(_skill_score, column))
