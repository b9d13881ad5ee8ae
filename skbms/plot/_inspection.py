"""Plots of what a network has learnt about its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._utils.reports import Report
from ..inspection._effects import input_relevance, response_curve
from ._display import Display, literal, name_ticks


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
        coverage : float, default=0.9
            The probability inside each central interval.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        display = cls(input_relevance(estimator, X, features=features, coverage=coverage))
        display._panel_size = (6.4, 1.5 + 0.22 * len(display.relevance["input"]))
        return display.plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), table = axes, self.relevance
        rows = range(len(table["input"]))
        self.bars_ = ax.barh(rows, table["relevance"], alpha=0.6)
        ax.hlines(rows, table["lower"], table["upper"], color="k")
        ax.set_yticks(rows, [literal(name) for name in table["input"]])
        ax.set(
            xlabel="Change in y for one standard deviation of the input",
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

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, feature: Any, *, coverage: float = 0.9, ax: Any = None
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
        coverage : float, default=0.9
            The probability inside each central interval.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls(response_curve(estimator, X, feature, coverage=coverage), feature).plot(ax)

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
            if named:
                name_ticks(ax, x)
                x = np.arange(len(x)) + 0.1 * k
                self.band_ = ax.vlines(x, low, high, color=f"C{k}")
            else:
                self.band_ = ax.fill_between(x, low, high, alpha=0.3)
            (self.line_,) = ax.plot(x, y, "o" if named else "-", label=literal(name))
        if len(names) > 1:
            ax.legend(title="Class")
        ax.set(xlabel=literal(self.feature), ylabel="Mean response")
