"""Plots of what a network has learnt about its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._utils.reports import Report
from ..inspection._draws import Output
from ..inspection._effects import input_relevance, response_curve, response_surface
from ._display import Display, date_axis, literal, name_ticks
from ._explanation import of_one_class


@dataclass
class RelevanceDisplay(Display):
    """`skbms.inspection.input_relevance`, with its intervals.

    Parameters
    ----------
    relevance : Report
        From `skbms.inspection.input_relevance`.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = RelevanceDisplay.from_estimator(model, X)
    """

    relevance: Report

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        features: Sequence[Any] | None = None,
        quantile: float | None = None,
        coverage: float = 0.9,
        ax: Any = None,
    ) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        features : list of str or int, default=None
            The columns to report, by name or position. None takes all.
        quantile : float, default=None
            Follow this quantile of the forecast, and not its mean.
        coverage : float, default=0.9
            The probability inside each central interval.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        display = cls(
            input_relevance(estimator, X, features=features, quantile=quantile, coverage=coverage)
        )
        display._panel_size = (6.4, 1.5 + 0.22 * len(display.relevance["input"]))
        return display.plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), table = axes, self.relevance
        rows = range(len(table["input"]))
        self.bars_ = ax.barh(rows, table["relevance"], alpha=0.6)
        ax.hlines(rows, table["lower"], table["upper"], color="k")
        ax.set_yticks(rows, [literal(name) for name in table["input"]])
        ax.set(
            xlabel="Spread that the input gives the forecast (standard deviation)",
            ylim=(len(rows) - 0.5, -0.5),
        )


@dataclass
class ResponseDisplay(Display):
    """`skbms.inspection.response_curve`, with its credible band.

    Parameters
    ----------
    curve : Report
        From `skbms.inspection.response_curve`.
    feature : str or int
        The column that was varied.
    output : str, default="mean forecast"
        What the curve follows, for the axis.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = ResponseDisplay.from_estimator(model, X, feature=0)
    """

    curve: Report
    feature: Any
    output: str = "mean forecast"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        feature: Any,
        *,
        quantile: float | None = None,
        coverage: float = 0.9,
        ax: Any = None,
    ) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        feature : str or int
            The column to vary, by name or position.
        quantile : float, default=None
            Follow this quantile of the forecast, and not its mean.
        coverage : float, default=0.9
            The probability inside each central interval.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        curve = response_curve(estimator, X, feature, quantile=quantile, coverage=coverage)
        return cls(curve, feature, Output(estimator, quantile).name).plot(ax)

    def _new_axes(self, figure: Any) -> Any:
        levels = set(self.curve["value"]) if isinstance(self.curve["value"], list) else ()
        figure.set_size_inches(6.4, max(3.8, 1 + 0.22 * len(levels)))
        return figure.subplots()

    def _draw(self, *axes: Any) -> None:
        (ax,), curve = axes, self.curve
        names, named = (
            list(dict.fromkeys(curve.get("class", [None]))),
            isinstance(curve["value"], list),
        )
        for k, name in enumerate(names):
            x, y, low, high = (
                curve[c][k :: len(names)] for c in ("value", "response", "lower", "upper")
            )
            if named:  # down the side, where long names have room
                ax.set_yticks(range(len(x)), list(map(literal, x)))
                ax.set_ylim(len(x) - 0.5, -0.5)
                x, y = y, np.arange(len(x)) + 0.1 * k
                self.band_ = ax.hlines(y, low, high, color=f"C{k}")
            else:
                self.band_ = ax.fill_between(x, low, high, alpha=0.3)
            (self.line_,) = ax.plot(x, y, "o" if named else "-", label=literal(name))
        if len(names) > 1:
            ax.legend(title="Class")
        if not named and curve["value"].dtype.kind == "M":
            date_axis(ax)
        labels = literal(self.feature), literal(f"Average {self.output}")
        ax.set(**dict(zip(("xlabel", "ylabel"), labels[:: -1 if named else 1], strict=True)))


@dataclass
class SurfaceDisplay(Display):
    """`skbms.inspection.response_surface`, beside the width of its credible interval.

    Parameters
    ----------
    surface : Report
        From `skbms.inspection.response_surface`.
    features : pair of str or int
        The columns that were varied.
    output : str, default="mean forecast"
        What the surface follows, for the title.
    label : a class, default=None
        Which to draw, among three or more.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = SurfaceDisplay.from_estimator(model, X, [0, 1])
    """

    surface: Report
    features: Sequence[Any]
    output: str = "mean forecast"
    label: Any = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Sequence[Any],
        *,
        quantile: float | None = None,
        label: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        features : pair of str or int
            The columns to vary, by name or position.
        quantile : float, default=None
            Follow this quantile of the forecast, and not its mean.
        label : a class, default=None
            Which to draw, among three or more.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        surface = response_surface(estimator, X, features, quantile=quantile)
        return cls(surface, features, Output(estimator, quantile).name, label).plot(ax)

    def _n_panels(self) -> int:
        return 2

    def _draw(self, *axes: Any) -> None:
        table, what = of_one_class(self.surface, self.label, self.output)
        xs, ys = (table[key].drop_duplicates().to_numpy() for key in ("first", "second"))
        x, y = (np.arange(len(v)) if v.dtype == object else v for v in (xs, ys))
        panels = {f"Average {what}": table["response"]}
        panels["Width of its credible interval"] = table["upper"] - table["lower"]
        self.meshes_ = []
        for ax, (title, cells), colours in zip(axes, panels.items(), (None, "Greys"), strict=True):
            values = cells.to_numpy().reshape(len(x), len(y)).T
            self.meshes_.append(ax.pcolormesh(x, y, values, shading="nearest", cmap=colours))
            ax.figure.colorbar(self.meshes_[-1])
            ax.set(xlabel=literal(self.features[0]), ylabel=literal(self.features[1]))
            ax.set_title(literal(title))
            if xs.dtype == object:
                name_ticks(ax, list(xs))
            elif xs.dtype.kind == "M":
                date_axis(ax, most=6)
            if ys.dtype == object:
                ax.set_yticks(y, list(map(literal, ys)))
