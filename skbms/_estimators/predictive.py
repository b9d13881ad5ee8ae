"""The predictive methods, written once for the estimator and the search."""

import zlib
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.distributions.predictive import Forecast, NormalForecast
from .._core.types import Floats
from .._data.reading.arguments import read_numbers, read_weights
from .._data.reading.index import n_rows
from .._data.reading.schema import Schema
from .._data.rows.design import Design
from .._utils.limits import check_output
from .._utils.parallel import map_threads
from .._utils.validation import central_levels, check_count, check_levels, draw_seeds
from .._utils.wrappers import innermost

#: Solving for a quantile takes as much memory as this many rows of the result.
_FEWEST_ROWS = 256

_if_classes = available_if(is_classifier)
_if_bayesian = available_if(lambda self: self._has_forecasts())


def gather(
    model: Any, X: Any, include_noise: bool, read: Callable[[slice, Any], Any], groups: Any = None
) -> Floats:
    """What ``read`` makes of each batch of rows and its forecast, joined."""
    batches, forecast = model._forecaster(X, include_noise, groups)
    parts = map_threads(lambda rows: read(rows, forecast(rows)), batches, model.n_jobs)
    return np.concatenate(parts)


def read_forecasts(estimator: Any, X: Any, read: Callable[[slice, Forecast], Floats]) -> Floats:
    """`gather` through pipelines and searches, also for any regressor with ``return_std``."""
    model, inputs = innermost(estimator, X, "predict_interval")
    if isinstance(model, ForecastMixin) and model._has_forecasts():
        return gather(model, inputs, True, read)
    if "return_std" not in signature(model.predict).parameters or isinstance(model, ForecastMixin):
        raise TypeError(
            "This needs a regressor with a predictive spread: ours with `predict_interval`, or "
            f"any whose predict takes return_std. Got {type(model).__name__}."
        )
    mean, std = map(np.ravel, model.predict(inputs, return_std=True))
    return read(slice(len(mean)), NormalForecast(mean, std))


def schema_of(estimator: Any) -> Schema | None:
    """That of our network inside any pipelines and searches. Other estimators have none."""
    model = innermost(estimator, None, "n_parameters_")[0]
    return getattr(getattr(model, "result_", None), "schema", None)


def read_observed(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Floats, Floats | None]:
    """Values to score an estimator on, and their weights. Rows with a code get none."""
    weight, schema = read_weights(sample_weight, X), schema_of(estimator)
    values = read_numbers(y, X, needed=True if weight is None else weight > 0)
    known = np.isfinite(values if schema is None else schema.observed(values))
    if not known.all() and not (weight := known * (1.0 if weight is None else weight)).any():
        raise ValueError("Every y is a code for a missing value, which leaves nothing to score.")
    return np.where(known, values, values[known][0]), weight


class ScoreMixin:
    """For a regressor whose schema knows the codes of its target."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R^2, over the rows whose y is not a code for a missing value.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.
        """
        values, weight = read_observed(self, X, y, sample_weight)
        return float(r2_score(values, self.predict(X), sample_weight=weight))  # type: ignore[attr-defined]


class ProbabilityMixin:
    """For a class whose ``_forecaster`` gives a `ClassForecast` for each batch of rows."""

    classes_: Any

    def _check_size(self, X: Any, *more: int) -> None:
        check_is_fitted(self)
        check_output("The probabilities", n_rows(X), len(self.classes_), *more)

    @_if_classes
    def predict_proba(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """The probability of each of ``classes_``, shaped (n_samples, n_classes).

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        self._check_size(X)
        return gather(self, X, True, lambda _, forecast: forecast.point(), groups)

    @_if_classes
    def predict_log_proba(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """The log of `predict_proba`.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        return np.log(self.predict_proba(X, groups=groups))

    @_if_classes
    def predict_proba_interval(
        self, X: ArrayLike, coverage: float = 0.9, *, groups: ArrayLike | None = None
    ) -> Floats:
        """A central credible interval for each probability: (n_samples, n_classes, 2).

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        coverage : float, default=0.9
            The probability inside each central interval.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        levels = central_levels(coverage)
        self._check_size(X, 2)
        return gather(self, X, True, lambda _, forecast: forecast.quantiles(levels), groups)


class ForecastMixin:
    """For a class whose ``_forecaster`` gives a `Forecast` for each batch of rows."""

    __metadata_request__predict = {  # noqa: RUF012
        "return_std": True,
        "quantiles": True,
        "include_noise": True,
        "groups": True,
    }

    n_jobs: int | None
    _forecaster: Callable[[Any, bool, Any], tuple[list[slice], Callable[[slice], Any]]]

    def _has_forecasts(self) -> bool:
        return True

    def _error_scores(self, rng: np.random.Generator, design: Design, X: Any, size: int) -> Floats:
        """Standard normal, with a row for each row, and as correlated as the errors are."""
        raise NotImplementedError

    def _quantiles(self, X: Any, quantiles: ArrayLike, include_noise: bool, groups: Any) -> Floats:
        levels = check_levels(quantiles, "quantiles")
        check_output("The quantiles", max(n_rows(X), _FEWEST_ROWS), len(levels))
        return gather(self, X, include_noise, lambda _, f: f.quantiles(levels), groups)

    def _predict_point(self, X: Any, include_noise: bool, groups: Any) -> Any:
        return gather(self, X, include_noise, lambda _, f: f.point(), groups)

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        quantiles: ArrayLike | None = None,
        include_noise: bool = True,
        groups: ArrayLike | None = None,
    ) -> Any:
        """Predict the mean.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        return_std : bool, default=False
            Also return the predictive standard deviation. Student-t noise has none, so there
            it is half the width of the central 68.3% interval.
        quantiles : array-like, default=None
            Return `predict_quantiles` instead. A Pipeline forwards only this method.
        include_noise : bool, default=True
            If False, describe the network's own uncertainty about the median, here and in the
            other methods.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.

        Returns
        -------
        ndarray of shape (n_samples,), or a pair of them with ``return_std``
        """
        if quantiles is not None:
            if return_std:
                raise ValueError("Ask for either return_std or quantiles, not both.")
            return self._quantiles(X, quantiles, include_noise, groups)
        if not return_std:
            return self._predict_point(X, include_noise, groups)
        both = gather(
            self, X, include_noise, lambda _, f: np.column_stack([f.point(), f.std()]), groups
        )
        return both[:, 0].copy(), both[:, 1].copy()

    @_if_bayesian
    def predict_quantiles(
        self,
        X: ArrayLike,
        quantiles: ArrayLike,
        *,
        include_noise: bool = True,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Predictive quantiles, shaped (n_samples, n_quantiles).

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        quantiles : array-like of shape (n_quantiles,)
            Levels between 0 and 1.
        include_noise : bool, default=True
            If False, describe only the network's own uncertainty about the median.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        return self._quantiles(X, quantiles, include_noise, groups)

    @_if_bayesian
    def predict_interval(
        self,
        X: ArrayLike,
        coverage: float = 0.9,
        *,
        include_noise: bool = True,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Central predictive intervals, shaped (n_samples, 2).

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        coverage : float, default=0.9
            The probability inside each central interval.
        include_noise : bool, default=True
            If False, describe only the network's own uncertainty about the median.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        return self._quantiles(X, central_levels(coverage), include_noise, groups)

    @_if_bayesian
    def predict_cdf(
        self, X: Any, y: Any, *, include_noise: bool = True, groups: ArrayLike | None = None
    ) -> Floats:
        """The probability of a value at most ``y``, which is one number or one for each row.

        ``1 - predict_cdf(X, threshold)`` is the chance of passing a threshold.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : float or array-like of shape (n_samples,)
            The level, or one for each row.
        include_noise : bool, default=True
            If False, describe only the network's own uncertainty about the median.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        values = read_numbers(np.full(n_rows(X), y) if np.isscalar(y) else y, X)
        return gather(
            self, X, include_noise, lambda rows, f: f.cdf(values[rows, None])[:, 0], groups
        )

    @_if_bayesian
    def log_predictive_density(
        self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None
    ) -> Floats:
        """The log density of each observed ``y``, in its own units.

        At a floor or ceiling it is a log probability. On a grid it is that of a probability over
        the step, so for counts it is a log probability too. Beyond a limit that you stated it is
        minus infinity. Where y is a code that training had for a missing value, it is NaN.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        values, schema = read_numbers(y, X), schema_of(self)
        logs = gather(self, X, True, lambda rows, f: f.log_density(values[rows]), groups)
        if schema is not None and schema.target_codes is not None:
            logs[schema.target_codes.find(values[:, None])[0][:, 0]] = np.nan
        return logs

    @_if_bayesian
    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Any = None,
        *,
        include_noise: bool = True,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Random forecasts, shaped (rows of X, n_samples). A column is one posterior draw.

        Down a column the noise is as correlated as the training errors were, between like inputs,
        near times and within ``groups``, so totals and maxima are calibrated. If the model was
        fitted on a series and X has no times, its rows are taken to follow one another.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The inputs, with any times in a pandas index.
        n_samples : int, default=1
            Forecasts for each row.
        random_state : int, RandomState, Generator or None, default=None
            Under None, separate calls are independent. A seed repeats a call on the same rows.
        include_noise : bool, default=True
            If False, give each posterior draw's median.
        groups : array-like of shape (n_rows,), default=None
            Labels as in `fit`. A group's rows share their errors, and any offset that it had.
        """
        check_count(n_samples, "n_samples")
        check_output("The samples", count := n_rows(X), n_samples)
        choice, noise = draw_seeds(random_state, 2)
        batches, forecast = self._forecaster(X, include_noise, groups)
        # The seed takes in the first forecasts, so that one seed gives other rows other noise.
        first = forecast(slice(0, min(count, 8))).point().astype(np.float32)
        stream = np.random.default_rng([noise, zlib.crc32(first.tobytes())])
        scores = self._error_scores(stream, Design.read(X, groups=groups), X, n_samples)

        def sample(rows: slice) -> Floats:
            return forecast(rows).sample(np.random.default_rng(choice), scores[rows])

        return np.concatenate(map_threads(sample, batches, self.n_jobs))
