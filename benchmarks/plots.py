"""Pictures of the studies' tables."""

import pandas as pd
from matplotlib.figure import Figure


def accuracy_against_time(rows):
    tables = pd.DataFrame(rows).dropna(subset="log density").groupby("data", sort=False)
    figure = Figure(figsize=(4.5 * len(tables), 4.2), layout="constrained")
    for ax, (name, frame) in zip(figure.subplots(1, len(tables)), tables, strict=True):
        for _, row in frame.iterrows():
            marker = "*" if row["method"].startswith("skbms") else "o"
            ax.plot(row["seconds"], row["log density"], marker, markersize=11, label=row["method"])
        ax.set(title=name, xlim=(0, None), xlabel="Seconds to fit and predict")
    figure.axes[0].set_ylabel("Held-out log density (higher is better)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


PLOTS = {"peers": accuracy_against_time}
