"""Plots of what each input adds to a forecast."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._data.reading.dates import as_days, parse_dates
from .._data.reading.frames import take_rows
from .._data.reading.index import n_rows
from .._utils.reports import Report
from ..inspection import Explanation, explain
from ._display import Display, literal

#: The inputs that are drawn. For one row, the rest are added together.
_MOST_INPUTS = 15
#: More rows than this are represented by an even sample.
_MOST_ROWS = 150


def of_one_class(report: Report, label: Any, output: str) -> tuple[Any, str]:
    """Its rows for one class, if it has several, and what they are of."""
    table = pd.DataFrame(report)
    if "class" not in table:
        if label is not None and not output.endswith(f" of {label}"):
            raise ValueError(
                f"This draws the {output}. `label` chooses among three or more classes."
            )
        return table, output
    if label not in (classes := list(dict.fromkeys(table["class"]))):
        raise ValueError(f"Choose the class to draw: `label` must be one of {classes}.")
    return table[table["class"] == label], f"{output} of {label}"


def _shades(values: Any) -> Any:
    """Ranks from 0 to 1 for numbers and dates, and NaN for text."""
    if not pd.api.types.is_numeric_dtype(values := pd.Series(list(values))):
        values = pd.Series(as_days(parse_dates(values), None))
    return ((values.rank() - 0.5) / values.count()).to_numpy()


@dataclass
class ExplanationDisplay(Display):
    """One row's contributions, with their intervals.

    Parameters
    ----------
    explanation : Explanation
        Of one row, from `skbms.inspection.explain`.
    label : a class, default=None
        Which to draw, among three or more.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = ExplanationDisplay.from_estimator(model, X[150:151])
    """

    explanation: Explanation
    label: Any = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        background: Any = None,
        *,
        quantile: float | None = None,
        label: Any = None,
        ax: Any = None,
    ) -> Self:
        """Explain these rows, and draw that.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            One row for `ExplanationDisplay`. `BeeswarmDisplay` draws a sample of up to 150.
        background : array or frame, default=None
            Rows to compare with, as in `skbms.inspection.explain`.
        quantile : float, default=None
            Explain this quantile of the forecast, and not its mean.
        label : a class, default=None
            Which to draw, among three or more.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        count = 1 if isinstance(X, pd.Series) else n_rows(X)
        cls._check(count)
        if count > _MOST_ROWS:
            X = take_rows(X, np.random.default_rng(0).permutation(count)[:_MOST_ROWS])
        return cls(explain(estimator, X, background, quantile=quantile), label).plot(ax)

    @classmethod
    def _check(cls, count: int) -> None:
        if count > 1:
            raise ValueError(f"This draws one row, but got {count:,}. Use BeeswarmDisplay.")

    def _new_axes(self, figure: Any) -> Any:
        figure.set_size_inches(
            7.5, 1.6 + 0.33 * min(len(self.explanation.inputs), _MOST_INPUTS + 1)
        )
        return figure.subplots()

    def _draw(self, *axes: Any) -> None:
        (ax,), found = axes, self.explanation
        self._check(len(found.forecast))
        table, what = of_one_class(found, self.label, found.output)
        which = found["class"].index(self.label) if "class" in found else ()
        table = table.sort_values("contribution", key=abs, ascending=False)
        shown, rest = table[:_MOST_INPUTS], table[_MOST_INPUTS:]
        cells = [
            "missing" if pd.isna(v) else v if isinstance(v, str) else f"{v:.5g}"
            for v in shown["value"]
        ]
        names = [literal(f"{k} = {v[:30]}") for k, v in zip(shown["input"], cells, strict=True)]
        sizes = list(shown["contribution"])
        if len(rest):
            names, sizes = [*names, f"{len(rest)} others"], [*sizes, rest["contribution"].sum()]
        colours = np.where(np.array(sizes) > 0, "C1", "C0")
        self.bars_ = ax.barh(range(len(sizes)), sizes, color=colours, alpha=0.7)
        ax.hlines(range(len(shown)), shown["lower"], shown["upper"], color="k")
        ax.axvline(0, color="k", linewidth=0.8)
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="Contribution, with its credible interval", ylim=(len(names) - 0.5, -0.5))
        own, usual = np.asarray(found.forecast[0])[which], np.asarray(found.baseline)[which]
        ax.set_title(literal(f"The {what} is {own:.4g}, against {usual:.4g} on average"), size=11)


@dataclass
class BeeswarmDisplay(ExplanationDisplay):
    """Many rows' contributions: a dot for each row and input, shaded by the input's value.

    Parameters
    ----------
    explanation : Explanation
        From `skbms.inspection.explain`.
    label : a class, default=None
        Which to draw, among three or more.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = BeeswarmDisplay.from_estimator(model, X[150:170])
    """

    @classmethod
    def _check(cls, count: int) -> None:
        """Any number of rows will do."""

    def _draw(self, *axes: Any) -> None:
        (ax,), found = axes, self.explanation
        table, what = of_one_class(found, self.label, found.output)
        sizes = table["contribution"].abs().groupby(table["input"]).mean().nlargest(_MOST_INPUTS)
        rows = [table[table["input"] == name] for name in sizes.index]
        x = np.concatenate([each["contribution"] for each in rows])
        place = np.repeat(np.arange(len(rows)), len(rows[0]))
        y = place + np.random.default_rng(0).uniform(-0.28, 0.28, len(x))
        shades = np.concatenate([_shades(each["value"]) for each in rows])
        text, style = np.isnan(shades), {"s": 12, "linewidths": 0}
        ax.scatter(x[text], y[text], color="0.5", **style)
        self.dots_ = ax.scatter(x[~text], y[~text], c=shades[~text], vmin=0, vmax=1, **style)
        label = "The input's value" + "\n(grey: text or missing)" * bool(text.any())
        ax.figure.colorbar(self.dots_, label=label).set_ticks([0, 1], labels=["low", "high"])
        ax.axvline(0, color="k", linewidth=0.8)
        ax.set_yticks(range(len(rows)), [literal(name) for name in sizes.index])
        ax.set(xlabel=literal(f"Contribution to the {what}"), ylim=(len(rows) - 0.5, -0.5))
