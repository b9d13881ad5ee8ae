"""Today's forecast and its track record, on one page."""

from dataclasses import dataclass
from typing import Any, Self

from ..forecasting import Hindcast, LagForecaster
from ._display import Display
from ._forecast import ForecastDisplay
from ._record import FanDisplay, ReliabilityDisplay, SkillDisplay


@dataclass
class OutlookDisplay(Display):
    """Today's fan, past forecasts at the longest lead, skill, and any threshold's reliability.

    Parameters
    ----------
    fan : FanDisplay
        Today's forecast.
    hindcast : Hindcast
        From `LagForecaster.hindcast`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> forecaster = LagForecaster("ec", [1, 2], random_state=0).fit(record[:"2000"])
    >>> hindcast = forecaster.hindcast(record, "2001")
    >>> display = OutlookDisplay.from_forecaster(forecaster, record, hindcast)
    """

    fan: FanDisplay
    hindcast: Hindcast

    @classmethod
    def from_forecaster(
        cls,
        forecaster: LagForecaster,
        record: Any,
        hindcast: Hindcast,
        *,
        future: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw it for the forecast from a record's last row.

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
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        fan = FanDisplay._of(forecaster, record, None, hindcast.threshold, future)
        return cls(fan, hindcast).plot(ax)

    def _n_panels(self) -> int:
        return 3 if self.hindcast.threshold is None else 4

    def _new_axes(self, figure: Any) -> Any:
        figure.set_size_inches(9, 11)
        layout = "aa;bb;cd" if self._n_panels() == 4 else "a;b;c"
        return list(figure.subplot_mosaic(layout).values())

    def _draw(self, *axes: Any) -> None:
        self.fan.plot(axes[0])
        ForecastDisplay.from_hindcast(self.hindcast, ax=axes[1])
        SkillDisplay.from_hindcast(self.hindcast, ax=axes[2])
        for ax in axes[3:]:
            ReliabilityDisplay.from_hindcast(self.hindcast, ax=ax)
        for ax, title in zip(axes, ("Today's forecast", "Past forecasts"), strict=False):
            ax.set_title(title, loc="left")
