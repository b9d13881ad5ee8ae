"""Plots of forecasts against observations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from .._core.types import Floats
from .._data.reading.index import stations_of, times_of
from .._estimators.predictive import read_forecasts, read_observed
from .._stats.series import autocorrelation
from .._utils.validation import central_levels
from ..forecasting import Hindcast
from ..forecasting._thresholds import read_coverages
from ..metrics import pit_values
from ._display import Display, date_axis, literal, on_the_wall, say_what_was_observed


def _in_time_order(X: Any, y: Any, count: int) -> tuple[Any, Any]:
    """Positions along a horizontal axis, and the order of the rows that belongs to them."""
    times, stations = times_of(X, y), stations_of(X, y)
    if times is None:
        return np.arange(count), np.arange(count)
    if stations is not None:
        return np.arange(count), np.lexsort((times, stations.codes))
    order = np.argsort(times, kind="stable")
    return times[order], order


@dataclass
class ForecastDisplay(Display):
    """A forecast with its interval, against time if the data have a time index.

    Parameters
    ----------
    x : ndarray of shape (n_samples,)
        Times or positions, in order.
    prediction : ndarray of shape (n_samples,)
        The mean forecasts.
    interval : array-like of shape (n_samples, 2)
        Lower and upper bounds.
    observed : ndarray of shape (n_samples,), default=None
        What came to pass.
    coverage : float, default=0.9
        The probability inside each central interval.
    name : str, default="y"
        The label of the vertical axis.
    observed_ahead : list, default=()
        Inputs whose future was taken as observed, which the plot then says.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = ForecastDisplay.from_estimator(model, X[150:], y[150:])
    """

    x: Any
    prediction: Floats
    interval: Floats
    observed: Floats | None = None
    coverage: float = 0.9
    name: str = "y"
    observed_ahead: Sequence[Any] = ()

    _panel_size = (10.0, 3.8)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        coverage: float = 0.9,
        lead: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw an estimator's forecasts for the rows of ``X``.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,), default=None
            The observed values.
        coverage : float, default=0.9
            The probability inside each central interval.
        lead : int or timedelta, default=None
            Moves each row to the time that its y is for; a number is in days. A ``y`` from
            `lag_by_date` brings its own.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        levels = central_levels(coverage)
        values = read_forecasts(estimator, X, lambda _, f: np.c_[f.point(), f.quantiles(levels)])
        x, order = _in_time_order(X, y, len(values))
        lead = getattr(y, "attrs", {}).get("lead") if lead is None else lead
        if lead is not None and x.dtype.kind == "M":
            x = x + (np.timedelta64(lead, "D") if isinstance(lead, int) else np.timedelta64(lead))
        observed = None
        if y is not None:
            observed, known = read_observed(estimator, X, y)
            observed = (observed if known is None else np.where(known, observed, np.nan))[order]
        name = getattr(y, "name", None) or "y"
        return cls(x, values[order, 0], values[order, 1:], observed, coverage, name).plot(ax)

    @classmethod
    def from_hindcast(cls, hindcast: Hindcast, lead: int | None = None, *, ax: Any = None) -> Self:
        """Draw a hindcast's forecasts at one lead.

        Parameters
        ----------
        hindcast : Hindcast
            Of one site and target: see `Hindcast.select`. Its widest interval is drawn.
        lead : int, default=None
            Which lead. None is the longest.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls._of(hindcast, lead).plot(ax)

    @classmethod
    def _of(cls, hindcast: Hindcast, lead: int | None) -> Self:
        hindcast._check_single("site", "target")
        lead, found = hindcast.at(lead)
        suffix, levels = max(read_coverages(hindcast.coverage).items(), key=lambda k: k[1][1])
        interval = np.c_[found[f"lower{suffix}"], found[f"upper{suffix}"]]
        values = on_the_wall(found["time"]), found["mean"], interval, found["observed"]
        return cls(
            *values, np.ptp(levels), f"{hindcast.target} at lead {lead}", hindcast.observed_ahead
        )

    def _draw(self, *axes: Any) -> None:
        (ax,), steps = axes, np.diff(self.x)
        # Break the lines at gaps in the record, so that they do not pass for forecasts.
        gaps = 1 + np.flatnonzero(steps > 3 * np.sort(steps)[len(steps) // 2 :][:1])
        x = np.insert(self.x, gaps, self.x[gaps])
        values = np.insert(np.column_stack([self.prediction, self.interval]), gaps, np.nan, axis=0)
        label = f"{100 * self.coverage:g}% interval"
        self.band_ = ax.fill_between(x, *values.T[1:], alpha=0.3, linewidth=0, label=label)
        (self.line_,) = ax.plot(x, values[:, 0], linewidth=1, label="forecast")
        if self.observed is not None:
            ax.plot(self.x, self.observed, ".k", markersize=2, label="observed")
        ax.set(ylabel=literal(self.name), xlabel="Row" if self.x.dtype.kind == "i" else None)
        if self.x.dtype.kind == "M":
            date_axis(ax)
        say_what_was_observed(ax, self.observed_ahead)
        ax.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)


@dataclass
class CalibrationDisplay(Display):
    """The PIT histogram, which should be flat, and the coverage of central intervals.

    Parameters
    ----------
    pit : ndarray of shape (n_samples,)
        From `skbms.metrics.pit_values`.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = CalibrationDisplay.from_estimator(model, X[150:], y[150:])
    """

    pit: Floats

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        pit = pit_values(estimator, X, y)
        return cls(pit[~np.isnan(pit)]).plot(ax)

    def _n_panels(self) -> int:
        return 2

    def _draw(self, *axes: Any) -> None:
        histogram, curve = axes
        histogram.hist(self.pit, bins=10, range=(0, 1), density=True, edgecolor="w")
        histogram.axhline(1, color="k", linestyle="--")
        histogram.set(xlabel="Probability integral transform", ylabel="Density")
        levels = np.linspace(0, 1, 51)
        covered = [np.mean(abs(self.pit - 0.5) <= level / 2) for level in levels]
        (self.line_,) = curve.plot(levels, covered, label="observed")
        curve.plot([0, 1], [0, 1], "k--", label="calibrated")
        curve.set(xlabel="Level of the central interval", ylabel="Share covered")
        curve.legend()


@dataclass
class ResidualDisplay(Display):
    """The autocorrelation and normal Q-Q plot of quantile residuals.

    Those are standard normal under any noise model or transform that fits.

    Parameters
    ----------
    residuals : ndarray of shape (n_samples,)
        Normal scores of the observations, in time order.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = ResidualDisplay.from_estimator(model, X[150:], y[150:])
    """

    residuals: Floats

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        pit = pit_values(estimator, X, y).clip(1e-7, 1 - 1e-7)
        pit = pit[_in_time_order(X, y, len(pit))[1]]
        return cls(ndtri(pit[~np.isnan(pit)])).plot(ax)

    def _n_panels(self) -> int:
        return 2

    def _draw(self, *axes: Any) -> None:
        (lags, quantiles), n = axes, len(self.residuals)
        correlation = autocorrelation(self.residuals)[1:41]
        self.bars_ = lags.bar(1 + np.arange(len(correlation)), correlation)
        lags.axhspan(-2 / n**0.5, 2 / n**0.5, color="0.5", alpha=0.25, label="if independent")
        lags.set(xlabel="Lag (rows)", ylabel="Autocorrelation of residuals")
        lags.legend()
        quantiles.plot(ndtri((np.arange(n) + 0.5) / n), np.sort(self.residuals), ".", markersize=4)
        quantiles.axline((0, 0), slope=1, color="k", linestyle="--")
        quantiles.set(xlabel="Normal quantile", ylabel="Quantile residual")
