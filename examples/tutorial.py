"""From an agency's export to a verified forecast of salinity, 14 days ahead.

    python examples/tutorial.py sa_dew_A4261162_ECRec.csv mdba_flowtosa_historical.csv

docs/forecasting.md walks through this file.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, metrics, plot
from skbms.datasets import lag_by_date
from skbms.inspection import input_relevance

LEAD, THRESHOLD = 14, 400  # days; microsiemens per centimetre


# [read]
def read_exports(salinity_file, flow_file):
    """Both have several header rows and day-first dates, and leave missing days empty."""

    def read(file, name, header_rows, date_format):
        table = pd.read_csv(file, skiprows=header_rows, names=["time", name], index_col="time")
        return table.set_axis(pd.to_datetime(table.index, format=date_format).normalize())

    salinity = read(salinity_file, "salinity", 3, "%d/%m/%Y %H:%M")
    return salinity.join(read(flow_file, "flow", 4, "%H:%M:%S %d/%m/%Y"))


# [search]
def make_search(**options):
    model = BayesianMLPRegressor(skip_connection=True, random_state=0)
    grid = {"hidden_layer_sizes": [0, 1, 2, 4], "noise": ["gaussian", "heteroscedastic"]}
    return BayesFactorSearchCV(model, grid, linear_fallback=True, n_jobs=-1, **options)


# [end]
def main(salinity_file, flow_file, output=Path("demo-output")):
    # [fit]
    daily = read_exports(salinity_file, flow_file)
    X, y = lag_by_date(daily, "salinity", LEAD, {"salinity": [0, 7, 14], "flow": [0, 14]})
    # Training stops a lead time early, so that no training target falls in the test years.
    train, test = slice(None, "2014-12-17"), slice("2015-01-01", None)
    folds = TimeSeriesSplit(3, gap=LEAD)  # rows are at least a day apart, so this is enough
    search = make_search(cv=folds, scoring=[metrics.neg_crps]).fit(X[train], y[train])
    print(search.summary())

    # [verify]
    X_new, y_new = X[test], y[test]
    forecast = search.predict(X_new)
    print(f"CRPS {-metrics.neg_crps(search, X_new, y_new):.1f}")
    print(f"KGE {metrics.kge(y_new, forecast):.2f}")
    print(f"Skill against persistence {metrics.skill(y_new, forecast, X_new['salinity_lag0']):.2f}")
    print(f"90% intervals cover {metrics.interval_coverage(search, X_new, y_new):.2f}")
    print(f"Rows outside the training data: {search.is_extrapolating(X_new).mean():.0%}")

    # [threshold]
    chance = 1 - search.predict_cdf(X_new, THRESHOLD)
    passed = (y_new > THRESHOLD).groupby(pd.cut(chance, [-0.01, 0.1, 0.5, 0.9, 1]), observed=True)
    print(
        f"Days above {THRESHOLD}, by forecast probability:", passed.agg(["size", "mean"]), sep="\n"
    )

    # [explain]
    print(input_relevance(search, X[train]))
    output.mkdir(exist_ok=True)
    for display in (plot.ForecastDisplay, plot.CalibrationDisplay, plot.ResidualDisplay):
        figure = display.from_estimator(search, X_new, y_new).figure_
        figure.savefig(output / f"tutorial-{display.__name__}.png")
    # [done]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
