"""Plots of a forecaster: today's fan, skill by lead, and the reliability of probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv
from sklearn.base import is_classifier

from .._core.types import Floats
from .._data.reading.arguments import read_classes
from .._data.reading.clock import in_zone
from .._data.reading.long_table import positions
from .._estimators.predictive import read_forecasts, read_observed
from .._stats.series import integrated_time
from .._utils.validation import check_count
from ..forecasting import Hindcast, LagForecaster
from ..forecasting._baselines import BASELINES
from ..forecasting._hindcast import SURE
from ..forecasting._today import Today
from ._display import Display, date_axis, literal, on_the_wall, say_what_was_observed

_BANDS = (0.9, 0.5)
_WARNING_COLOURS = ("C1", "C3", "C4", "C5")


def chosen(label: Any, labels: Sequence[Any], name: str) -> int:
    """The place of a site or a target, which may go unsaid if there is only one."""
    place = int(positions([label], labels)[0]) if label is not None or len(labels) > 1 else 0
    if place < 0:
        raise ValueError(f"Choose the {name} to draw, among {list(labels)[:20]}. Got {label!r}.")
    return place


def draw_thresholds(ax: Any, threshold: Any) -> None:
    """A number, or a dict of them by name."""
    levels = threshold if isinstance(threshold, Mapping) else {"threshold": threshold}
    for k, (name, level) in enumerate(levels.items()):
        if level is not None and not np.isnan(level):
            colour = _WARNING_COLOURS[k % len(_WARNING_COLOURS) if len(levels) > 1 else 1]
            label = literal(name if name == f"{level:.12g}" else f"{name} {level:g}")
            ax.axhline(level, color=colour, linestyle="--", linewidth=1, label=label)


@dataclass
class FanDisplay(Display):
    """The latest readings, and the forecast from the last of them with its 50% and 90% bands.

    Parameters
    ----------
    past_times : ndarray of datetime64
        The times of the readings.
    past : ndarray
        The readings, with NaN for a gap.
    times : ndarray of datetime64
        The times that the forecast is for.
    median : ndarray
        The forecast at each.
    bands : dict
        For each coverage, bounds shaped (n_leads, 2).
    name : str, default="y"
        The label of the vertical axis.
    threshold : float or dict, default=None
        A level to mark, or several by name.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> forecaster = LagForecaster("ec", [1, 2], random_state=0).fit(record[:"2000"])
    >>> display = FanDisplay.from_forecaster(forecaster, record, threshold=400)
    """

    past_times: Any
    past: Floats
    times: Any
    median: Floats
    bands: dict[float, Floats]
    name: str = "y"
    threshold: Any = None

    _panel_size = (8.0, 3.8)

    @classmethod
    def from_forecaster(
        cls,
        forecaster: LagForecaster,
        record: Any,
        *,
        history: int | None = None,
        threshold: Any = None,
        future: Any = None,
        site: Any = None,
        target: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw the forecast from a record's last row.

        Parameters
        ----------
        forecaster : LagForecaster
            A fitted forecaster.
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        history : int, default=None
            The number of past steps shown. None is four times the longest lead.
        threshold : float, list or dict, default=None
            Levels to mark, as in `LagForecaster.forecast`.
        future : DataFrame, default=None
            The columns in the forecaster's ``ahead``, at the times after the record's last.
        site, target : str or int, default=None
            Which to draw, if there are several.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        check_count(history, "history", optional=True)
        today = forecaster._today(record, future)
        fans = cls._of(today, chosen(target, today.recipe.targets, "target"), history, threshold)
        return fans[chosen(site, today.sites.names, "site")].plot(ax)

    @classmethod
    def _of(cls, today: Today, target: int, history: int | None, threshold: Any) -> list[Self]:
        """One for each site."""
        found = {name: values[target] for name, values in today.columns(_BANDS, None).items()}
        name, limits = today.recipe.targets[target], today.thresholds(threshold)
        recent, zone = slice(-(history or max(4 * today.leads[-1], 20)), None), today.zone
        before, after = (on_the_wall(in_zone(t, zone)) for t in (today.given.times, today.times))
        ends = {c: [found[f"{end}_{100 * c:g}"] for end in ("lower", "upper")] for c in _BANDS}
        return [
            cls(
                before[recent],
                past[recent],
                after,
                found["median"][site],
                {c: np.c_[lower[site], upper[site]] for c, (lower, upper) in ends.items()},
                str(name),
                {k[1:] or "threshold": v[target, site] for k, v in limits.items()},
            )
            for site, past in enumerate(today.observed(name))
        ]

    def _draw(self, *axes: Any) -> None:
        (ax,) = axes
        # The fan opens from today's reading, if there is one.
        joined = int(not np.isnan(self.past[-1]) and self.times[0] > self.past_times[-1])
        x, now = np.r_[self.past_times[-1:][:joined], self.times], self.past[-1:][:joined]
        ax.plot(self.past_times, self.past, ".-k", linewidth=1, markersize=3, label="observed")
        (self.line_,) = ax.plot(x, np.r_[now, self.median], ".-C0", markersize=3, label="median")
        style = {"color": "C0", "alpha": 0.25, "linewidth": 0}
        for k, (coverage, band) in enumerate(self.bands.items()):
            ax.fill_between(x, *np.vstack([np.c_[now, now], band]).T, **style)
            ax.fill_between(
                [], [], label=f"{coverage:.0%}", **style | {"alpha": 1 - 0.75 ** (k + 1)}
            )
        draw_thresholds(ax, self.threshold)
        ax.set(ylabel=literal(self.name))
        date_axis(ax)
        ax.legend(ncols=5, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)


@dataclass
class SkillDisplay(Display):
    """A hindcast's CRPS skill by lead. A marker is filled where the gain or loss is sure.

    A network's is over all its sites. For one site or target, see `Hindcast.select`.

    Parameters
    ----------
    hindcast : Hindcast
        From `LagForecaster.hindcast`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> hindcast = LagForecaster("ec", [1, 2]).hindcast(record, "2001", threshold=400)
    >>> display = SkillDisplay.from_hindcast(hindcast)
    """

    hindcast: Hindcast

    @classmethod
    def from_hindcast(cls, hindcast: Hindcast, *, ax: Any = None) -> Self:
        """Draw it for a hindcast.

        Parameters
        ----------
        hindcast : Hindcast
            From `LagForecaster.hindcast`.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls(hindcast).plot(ax)

    def _draw(self, *axes: Any) -> None:
        self.hindcast._check_single("target")
        (ax,), table, self.lines_ = axes, self.hindcast._overall(), []
        for k, name in enumerate(BASELINES):
            skill, chance = table[f"skill_{name}"], table[f"p_{name}"]
            sure = (chance >= SURE) | (chance <= 1 - SURE)
            if not np.isnan(skill).all():
                self.lines_ += ax.plot(table["lead"], skill, f"o-C{k}", mfc="w", label=name)
                ax.plot(table["lead"][sure], skill[sure], f"oC{k}")
        ax.axhline(0, color="k", linewidth=0.8)
        ax.set(xlabel="Lead (filled where sure)", ylabel="CRPS skill (above 0 is better)")
        ax.locator_params(axis="x", integer=True)
        ax.legend(title="Against")
        say_what_was_observed(ax, self.hindcast.observed_ahead)


@dataclass
class ReliabilityDisplay(Display):
    """How often an event came to pass, against the probability that it was given.

    Bars are 90% intervals, which allow for runs in the order of the rows.

    Parameters
    ----------
    probability : ndarray of shape (n_samples,)
        What each row gave the event.
    occurred : ndarray of bool
        Whether it came to pass.
    event : str, default="the event"
        Its name, for the axis.
    observed_ahead : list, default=()
        Inputs whose future was taken as observed, which the plot then says.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> hindcast = LagForecaster("ec", [1, 2]).hindcast(record, "2001", threshold=400)
    >>> display = ReliabilityDisplay.from_hindcast(hindcast, lead=2)
    """

    probability: Floats
    occurred: Any
    event: str = "the event"
    observed_ahead: Sequence[Any] = ()

    _panel_size = (5.0, 4.6)

    @classmethod
    def from_hindcast(cls, hindcast: Hindcast, lead: int | None = None, *, ax: Any = None) -> Self:
        """Draw it for passing the hindcast's first threshold, at all its sites together.

        Parameters
        ----------
        hindcast : Hindcast
            From `LagForecaster.hindcast`.
        lead : int, default=None
            Which lead. None is the longest.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        if hindcast.threshold is None:
            raise ValueError("This hindcast has no threshold. Pass one to `hindcast`.")
        hindcast._check_single("target")
        lead, found = hindcast.at(lead)
        keys = [k for k in found if k.startswith("threshold") and np.isfinite(found[k]).any()]
        if not keys:
            raise ValueError("This site or target had no threshold in the hindcast.")
        limits, rows = found[keys[0]], np.isfinite(found[keys[0]])
        limit = "its threshold" if np.ptp(limits[rows]) else f"{limits[rows][0]:g}"
        chances = found[keys[0].replace("threshold", "p_above", 1)][rows]
        event = f"{hindcast.target} > {limit} at lead {lead}"
        passed = found["observed"][rows] > limits[rows]
        return cls(chances, passed, event, hindcast.observed_ahead).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        threshold: float | None = None,
        label: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw it for a regressor's threshold, or for a classifier's label.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        threshold : float, default=None
            For a regressor, the event is a value above this.
        label : a class, default=None
            For a classifier, the class whose probability is checked. None is the last.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        if is_classifier(estimator):
            classes = np.asarray(estimator.classes_).tolist()
            if (label := classes[-1] if label is None else label) not in classes:
                raise ValueError(f"There is no class {label!r}. The classes are {classes}.")
            seen, codes = read_classes(y, X)
            chance = estimator.predict_proba(X)[:, classes.index(label)]
            return cls(chance, seen[codes] == label, f"class {label}").plot(ax)
        if threshold is None:
            raise ValueError("A regressor's reliability needs a threshold.")
        values, known = read_observed(estimator, X, y)
        below = read_forecasts(estimator, X, lambda k, f: f.cdf(0 * values[k, None] + threshold))
        rows = slice(None) if known is None else known > 0
        return cls(1 - below[rows, 0], values[rows] > threshold, f"y > {threshold:g}").plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), bins = axes, np.minimum(10 * self.probability, 9).astype(int)
        count = np.bincount(bins)
        given, seen = (
            np.bincount(bins, v)[count > 0] / count[count > 0]
            for v in (self.probability, self.occurred)
        )
        n = count[count > 0] / integrated_time(self.occurred - self.probability)
        low, high = (betaincinv(seen * n + 0.5, (1 - seen) * n + 0.5, p) for p in (0.05, 0.95))
        ax.plot([0, 1], [0, 1], "k--", linewidth=1, label="reliable")
        ax.vlines(given, low, high)
        (self.line_,) = ax.plot(given, seen, "o-", label="observed, with its count")
        for x, y, rows in zip(given, seen, count[count > 0], strict=True):
            ax.annotate(str(rows), (x, y), (5, -10), textcoords="offset points", fontsize="x-small")
        ax.set(xlabel=literal(f"Probability of {self.event}"), ylabel="Share that came to pass")
        ax.legend(loc="upper left")
        say_what_was_observed(ax, self.observed_ahead)
