"""The predictive methods, written once for the estimator and the search."""

import zlib
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.distributions.predictive import Forecast, NormalForecast
from .._core.types import Floats
from .._data.reading.frames import read_numbers
from .._data.reading.index import n_rows, times_of
from .._data.rows.table import Design
from .._predict.errors import ErrorModel
from .._utils.limits import check_bytes
from .._utils.parallel import map_threads
from .._utils.validation import central_levels, check_count, check_levels, draw_seeds
from .._utils.wrappers import innermost

_if_classes = available_if(is_classifier)
_if_bayesian = available_if(lambda self: self._has_forecasts())


def gather(model: Any, X: Any, include_noise: bool, read: Callable[[slice, Any], Any]) -> Floats:
    """What ``read`` makes of each batch of rows and its forecast, joined."""
    batches, forecast = model._forecaster(X, include_noise)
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


class ProbabilityMixin:
    """For a class whose ``_forecaster`` gives a `ClassForecast` for each batch of rows."""

    @_if_classes
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of ``classes_``, shaped (n_samples, n_classes)."""
        return gather(self, X, True, lambda _, forecast: forecast.point())

    @_if_classes
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The log of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @_if_classes
    def predict_proba_interval(self, X: ArrayLike, coverage: float = 0.9) -> Floats:
        """A central credible interval for each probability: (n_samples, n_classes, 2)."""
        levels = central_levels(coverage)
        return gather(self, X, True, lambda _, forecast: forecast.quantiles(levels))


class ForecastMixin:
    """For a class whose ``_forecaster`` gives a `Forecast` for each batch of rows."""

    __metadata_request__predict = {"return_std": True, "quantiles": True, "include_noise": True}  # noqa: RUF012

    def _has_forecasts(self) -> bool:
        return True

    def _error_model(self) -> ErrorModel | None:
        raise NotImplementedError

    def _gather(
        self, X: Any, include_noise: bool, read: Callable[[slice, Forecast], Floats]
    ) -> Floats:
        return gather(self, X, include_noise, read)

    def _quantiles(self, X: Any, quantiles: ArrayLike, include_noise: bool) -> Floats:
        levels = check_levels(quantiles, "quantiles")
        return self._gather(X, include_noise, lambda _, f: f.quantiles(levels))

    def _predict_point(self, X: Any, include_noise: bool) -> Any:
        return self._gather(X, include_noise, lambda _, f: f.point())

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        quantiles: ArrayLike | None = None,
        include_noise: bool = True,
    ) -> Any:
        """Predict the mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std : bool, default=False
            Also return the predictive standard deviation. Student-t noise has none, so there
            it is half the width of the central 68.3% interval.
        quantiles : array-like, default=None
            Return `predict_quantiles` instead. A Pipeline forwards only this method.
        include_noise : bool, default=True
            If False, describe the network's own uncertainty about the median, here and in the
            other methods.

        Returns
        -------
        ndarray of shape (n_samples,), or a pair of them with ``return_std``
        """
        if quantiles is not None:
            if return_std:
                raise ValueError("Ask for either return_std or quantiles, not both.")
            return self._quantiles(X, quantiles, include_noise)
        if not return_std:
            return self._predict_point(X, include_noise)
        both = self._gather(X, include_noise, lambda _, f: np.column_stack([f.point(), f.std()]))
        return both[:, 0].copy(), both[:, 1].copy()

    @_if_bayesian
    def predict_quantiles(
        self, X: ArrayLike, quantiles: ArrayLike, *, include_noise: bool = True
    ) -> Floats:
        """Predictive quantiles, shaped (n_samples, n_quantiles)."""
        return self._quantiles(X, quantiles, include_noise)

    @_if_bayesian
    def predict_interval(
        self, X: ArrayLike, coverage: float = 0.9, *, include_noise: bool = True
    ) -> Floats:
        """Central predictive intervals, shaped (n_samples, 2)."""
        return self._quantiles(X, central_levels(coverage), include_noise)

    @_if_bayesian
    def predict_cdf(self, X: Any, y: Any, *, include_noise: bool = True) -> Floats:
        """The probability of a value at most ``y``, which is one number or one for each row.

        ``1 - predict_cdf(X, threshold)`` is the chance of passing a threshold.
        """
        values = read_numbers(np.full(n_rows(X), y) if np.isscalar(y) else y, X)
        return self._gather(X, include_noise, lambda rows, f: f.cdf(values[rows, None])[:, 0])

    @_if_bayesian
    def log_predictive_density(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The log density of each observed ``y``, in its own units.

        At a floor or ceiling it is a log probability. On a grid it is that of a probability over
        the step, so for counts it is a log probability too. Beyond a limit that you stated it is
        minus infinity. Beyond one that was only read from the data, y is scored as at the limit.
        """
        values = read_numbers(y, X)
        return self._gather(X, True, lambda rows, f: f.log_density(values[rows]))

    @_if_bayesian
    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Any = 0,
        *,
        include_noise: bool = True,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """Random forecasts, shaped (rows of X, n_samples). A column is one posterior draw.

        Down a column the noise is as correlated as the training errors were, between near times
        and within ``groups``, so totals and maxima are calibrated. If the model was fitted on a
        series and X has no times, its rows are taken to follow one another.
        """
        check_count(n_samples, "n_samples")
        count, what = n_rows(X), f"{n_samples:,} samples for each row"
        check_bytes(8 * n_samples * count, what, "Ask for fewer, or pass X in parts.")
        choice, noise = draw_seeds(random_state, 2)
        design = Design.read(X, groups=groups)
        # The seed takes in the rows, so that separate calls do not repeat the same noise.
        stream = np.random.default_rng([noise, _fingerprint(X)])
        check_is_fitted(self)
        errors = self._error_model()
        if errors is None:
            scores = stream.standard_normal((count, n_samples))
        else:
            scores = errors.scores(stream, design, n_samples)
        return self._gather(
            X, include_noise, lambda rows, f: f.sample(np.random.default_rng(choice), scores[rows])
        )


def _fingerprint(X: Any) -> int:
    """Of the first and last rows, with any times."""
    ends = _safe_indexing(
        X.tocsr() if issparse(X) else X, np.r_[: min(8, n_rows(X)), -1] % n_rows(X)
    )
    cells = np.asarray(ends.toarray() if issparse(ends) else ends, dtype=object)
    return zlib.crc32(repr((cells.tolist(), times_of(ends))).encode())
