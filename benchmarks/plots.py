"""Pictures of the studies' tables."""

import pandas as pd
from matplotlib.figure import Figure

from skbms.plot import ForecastDisplay

from .records import odet_forecasts


def against_catboost(rows):
    frame = pd.DataFrame(rows).sort_values("CRPS over the best's", ascending=False)
    figure = Figure(figsize=(7, 6), layout="constrained")
    ax = figure.subplots()
    for error, style in (("RMSE", "xC1"), ("CRPS", "oC0")):
        ax.plot(frame[f"{error} over the best's"], frame["data"], style, label=error)
    ax.axvline(1, color="k", linewidth=1)
    ax.set(xlabel="skbms's error over that of CatBoost at its best", xlim=(0, None))
    ax.grid(axis="y", alpha=0.3)
    ax.legend(loc="lower left")
    return figure


def largest_flood(_):
    found, reach = odet_forecasts(), pd.Timedelta(days=60)
    peak = found["observed"].idxmax()
    days = found[peak - reach : peak + reach]
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    shown = (days[k].to_numpy() for k in ("mean", ["lower", "upper"], "observed"))
    display = ForecastDisplay(days.index.to_numpy(), *shown, name="Odet River flow (mm a day)")
    display.plot(figure.subplots())
    return figure


PLOTS = {"each_table": against_catboost, "odet": largest_flood}
