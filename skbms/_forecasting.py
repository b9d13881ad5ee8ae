"""The predictive methods, written once for the estimator and the search."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ._core.kernels import Floats
from ._core.predictive import Forecast
from ._validation import (
    central_levels,
    check_bytes,
    check_count,
    check_levels,
    check_target,
    draw_seeds,
)

#: Rows times posterior draws in one batch, which bounds the memory of any prediction.
BATCH_CELLS = 2**17

_if_bayesian = available_if(lambda self: self._has_forecasts())


class ForecastMixin:
    """Subclasses yield a `Forecast` for each batch of rows."""

    __metadata_request__predict = {"return_std": True, "quantiles": True, "include_noise": True}  # noqa: RUF012

    def _has_forecasts(self) -> bool:
        return True

    def _forecasts(self, X: Any, include_noise: bool) -> Iterator[tuple[slice, Forecast]]:
        raise NotImplementedError

    def _gather(
        self, X: Any, include_noise: bool, read: Callable[[slice, Forecast], Floats]
    ) -> Floats:
        return np.concatenate([read(*batch) for batch in self._forecasts(X, include_noise)])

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
        """Predict the mean, or the median where Student-t noise under a transform has no mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std : bool, default=False
            Also return the predictive standard deviation. Student-t noise has none, so there
            it is half the width of the central 68.3% interval.
        quantiles : array-like, default=None
            Return `predict_quantiles` instead. A Pipeline forwards only this method.
        include_noise : bool, default=True
            If False, describe the network's output alone, here and in the other methods.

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
        values = check_target(np.full(_n_rows(X), y) if np.isscalar(y) else y, X)
        return self._gather(X, include_noise, lambda rows, f: f.cdf(values[rows, None])[:, 0])

    @_if_bayesian
    def log_predictive_density(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The log density of each observed ``y``, in its own units."""
        values = check_target(y, X)
        return self._gather(X, True, lambda rows, f: f.log_density(values[rows]))

    @_if_bayesian
    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Any = 0,
        *,
        include_noise: bool = True,
    ) -> Floats:
        """Random forecasts, shaped (rows of X, n_samples). A column is one posterior draw."""
        check_count(n_samples, "n_samples")
        what = f"{n_samples:,} samples for each row"
        check_bytes(8 * n_samples * _n_rows(X), what, "Ask for fewer, or pass X in parts.")
        choice, noise = draw_seeds(random_state, 2)
        rng = np.random.default_rng(noise)
        return self._gather(
            X, include_noise, lambda _, f: f.sample(np.random.default_rng(choice), rng, n_samples)
        )


def _n_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)
