"""Pictures of the studies' tables."""

import pandas as pd
from matplotlib.figure import Figure


def against_catboost(rows):
    frame = pd.DataFrame(rows).sort_values("CRPS", ascending=False)
    figure = Figure(figsize=(7, 6), layout="constrained")
    ax = figure.subplots()
    ax.plot(frame["quantile forest's CRPS"], frame["data"], "xC1", label="quantile forest")
    ax.plot(frame["CRPS"], frame["data"], "oC0", label="skbms")
    ax.axvline(1, color="k", linewidth=1, label="CatBoost")
    ax.set(xlabel="CRPS over CatBoost's (lower is better)", xlim=(0, None))
    ax.grid(axis="y", alpha=0.3)
    ax.legend(loc="lower left")
    return figure


PLOTS = {"each_table": against_catboost}
