"""Today's forecast and its track record, on one page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any, Self

import numpy as np

from .._data.reading.clock import time_in_words
from .._data.reading.long_table import positions
from ..forecasting import Hindcast, LagForecaster
from ..forecasting._today import chance_in_words
from ._display import Display, date_axis, literal
from ._forecast import ForecastDisplay
from ._record import FanDisplay, ReliabilityDisplay, SkillDisplay, chosen, draw_thresholds

#: The track record shows this many of the latest forecasts.
_RECENT = 120
#: A page has at most this many rows, for the sites most likely to pass a threshold.
_MOST_SITES = 24


def _recent(hindcast: Hindcast) -> ForecastDisplay:
    past, rows = ForecastDisplay._of(hindcast, None), slice(-_RECENT, None)
    fields = ("x", "prediction", "interval", "observed")
    return replace(past, **{name: getattr(past, name)[rows] for name in fields})


def _track_record(hindcast: Hindcast) -> str:
    past = ForecastDisplay._of(hindcast, None)
    (lower, upper), observed = past.interval.T, np.asarray(past.observed)
    held = np.mean((lower <= observed) & (observed <= upper))
    return f"{held:.0%} of {len(past.x):,} fell in the {100 * past.coverage:g}% band"


@dataclass
class OutlookDisplay(Display):
    """The chance of passing a threshold, today's fan, and a recent stretch of past forecasts.

    One site's page adds its skill and reliability. A network's has a row for each site, up to the
    24 most at risk.

    Parameters
    ----------
    fan : FanDisplay or list of them
        Today's forecast, or for a network each site's.
    hindcast : Hindcast
        From `LagForecaster.hindcast`, of one target.
    headline : str, default=""
        The page's title.
    notes : str, default=""
        Smaller text beneath it.
    sites : list, default=()
        For a network, each fan's site.
    captions : list of str, default=()
        For a network, what to say of each site.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> forecaster = LagForecaster("ec", [1, 2], random_state=0).fit(record[:"2000"])
    >>> hindcast = forecaster.hindcast(record, "2001", threshold=400)
    >>> display = OutlookDisplay.from_forecaster(forecaster, record, hindcast, units="µS/cm")
    """

    fan: Any
    hindcast: Hindcast
    headline: str = ""
    notes: str = ""
    sites: Sequence[Any] = ()
    captions: Sequence[str] = ()

    @classmethod
    def from_forecaster(
        cls,
        forecaster: LagForecaster,
        record: Any,
        hindcast: Hindcast,
        *,
        future: Any = None,
        threshold: Any = None,
        units: str | None = None,
        target: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw it for the forecast from a record's last time.

        Parameters
        ----------
        forecaster : LagForecaster
            A fitted forecaster.
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        hindcast : Hindcast
            From `LagForecaster.hindcast`.
        future : DataFrame, default=None
            The columns in the forecaster's ``ahead``, at the times after the record's last.
        threshold : float, list or dict, default=None
            As in `LagForecaster.forecast`. None takes the hindcast's.
        units : str, default=None
            Of the target, such as "m³/s".
        target : str, default=None
            Which to draw, if there are several.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        today = forecaster._today(record, future)
        name = today.recipe.targets[t := chosen(target, today.recipe.targets, "target")]
        threshold = hindcast.threshold if threshold is None else threshold
        label, units = f"{name} ({units})" if units else str(name), f" {units}" if units else ""
        fans = [replace(fan, name=label) for fan in FanDisplay._of(today, t, None, threshold)]
        sites, lines, risk = today.given.sites, [], np.zeros(len(fans))
        captions, network = [""] * len(fans), len(fans) > 1
        for suffix, (limits, passed) in (
            {} if threshold is None else today.passes(threshold)
        ).items():
            if len(limited := np.flatnonzero(np.isfinite(limits[t]))):
                level = "" if suffix[1:] == f"{limits[t, limited[0]]:.12g}" else suffix[1:]
                values = [f"{limit:g}{units}" + f" ({level})" * bool(level) for limit in limits[t]]
                chances, what = passed[t].mean(axis=1), values[limited[0]]
                risk = np.maximum(risk, chances)
                for k in limited:
                    captions[k] += f"\n{chance_in_words(chances[k])} chance above {values[k]}"
                if np.ptp(limits[t, limited]):
                    what = f"its {f'{level} ' * bool(level)}threshold"
                chance = chance_in_words(passed[t].any(axis=0).mean()).capitalize()
                where = " at any site" if network else "" if sites == [None] else f" at {sites[0]}"
                lines.append(f"{chance} chance that {name}{where} passes {what} {today.period}")
        if network and "site" not in hindcast:
            raise ValueError(
                "This hindcast is of one site. Pass only that site's rows as `record`."
            )
        alone = sites[0] if "site" in hindcast and not network else None
        hindcast = hindcast.select(alone, name)
        notes = [f"Issued {time_in_words(today.issued)}.", *today.notes(), *hindcast.notes]
        shown = np.sort(np.argsort(-risk, kind="stable")[:_MOST_SITES])
        notes += [f"{len(shown)} of the {len(fans)} sites are shown."] * (len(shown) < len(fans))
        headline = "\n".join(lines) or f"Forecast of {label} {today.period}"
        drawn = [fans[k] for k in shown] if network else fans[0]
        rows = ([sites[k] for k in shown], [captions[k] for k in shown]) if network else ((), ())
        return cls(drawn, hindcast, headline, " ".join(notes), *rows).plot(ax)

    def _n_panels(self) -> int:
        if self.sites:
            return 2 * len(self.sites)
        limits = (v for k, v in self.hindcast.at(None)[1].items() if k.startswith("threshold"))
        return 4 if any(np.isfinite(values).any() for values in limits) else 3

    def _new_axes(self, figure: Any) -> Any:
        headline = "\n".join(fill(line, 80) for line in self.headline.splitlines())
        notes = fill(self.notes, 125)
        top = 0.26 * (headline.count("\n") + 1) + 0.2
        band, body = (
            top + 0.19 * (notes.count("\n") + 1),
            1 + 1.5 * len(self.sites) if self.sites else 10,
        )
        figure.set_size_inches(10, height := band + body)
        figure.get_layout_engine().set(rect=(0, 0, 1, body / height))
        figure.text(0.01, 1 - 0.1 / height, literal(headline), va="top", size=14, weight="bold")
        figure.text(0.01, 1 - top / height, literal(notes), va="top")
        if self.sites:
            return figure.subplots(len(self.sites), 2, sharex="col")
        layout = "aa;bb;cd" if self._n_panels() == 4 else "a;b;c"
        return list(figure.subplot_mosaic(layout).values())

    def _draw_past(self, ax: Any, hindcast: Hindcast, fan: FanDisplay) -> str:
        """Returns its title."""
        replace(_recent(hindcast), name=fan.name, observed_ahead=()).plot(ax)
        draw_thresholds(ax, fan.threshold)
        lead = hindcast._step.in_words(max(hindcast.forecasts))
        return f"Past forecasts, {lead} ahead: {_track_record(hindcast)}"

    def _draw(self, *axes: Any) -> None:
        if self.sites:
            return self._draw_network(axes)
        self.fan.plot(axes[0])
        axes[0].set_title("Today's forecast", loc="left")
        axes[1].set_title(self._draw_past(axes[1], self.hindcast, self.fan), loc="left", size=10)
        SkillDisplay.from_hindcast(self.hindcast, ax=axes[2])
        for ax in axes[3:]:
            ReliabilityDisplay.from_hindcast(self.hindcast, ax=ax)

    def _draw_network(self, axes: Sequence[Any]) -> None:
        verified = positions(self.sites, list(dict.fromkeys(self.hindcast.get("site", [])))) >= 0
        for k, (site, fan) in enumerate(zip(self.sites, self.fan, strict=True)):
            now, past = axes[2 * k : 2 * k + 2]
            fan.plot(now)
            title = "No past forecasts"
            if verified[k]:
                title = self._draw_past(past, self.hindcast.select(site), fan)
            caption = f"{site}: {'; '.join(self.captions[k].splitlines()[1:])}".removesuffix(": ")
            now.set_title(literal(fill(caption, 55)), loc="left", size=10, weight="bold")
            past.set_title(title, loc="left", size=9)
            past.set(ylabel=None)
            for ax in (now, past):
                date_axis(ax, most=6)
                if ax.get_legend():
                    ax.get_legend().remove()
        handles, labels = axes[0].get_legend_handles_labels()
        labels = [label.rpartition(" ")[0] or label for label in labels]  # without a site's value
        axes[0].figure.legend(handles, labels, ncols=8, loc="outside lower center", frameon=False)
