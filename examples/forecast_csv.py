"""Size a network for a CSV of daily series, and verify it on the latest years.

python examples/forecast_csv.py murray_daily.csv --target ec_murray_bridge --lead 14 \\
    --inputs ec_murray_bridge:0,7 ec_mannum ec_morgan:0,14 flow_overland_corner:0,14
"""

import argparse

import pandas as pd

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, metrics
from skbms.datasets import lag_by_date


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", help="a header row, then a row for each day with its date first")
    parser.add_argument("--target", required=True, help="the column to forecast")
    parser.add_argument("--lead", type=int, required=True, help="days ahead")
    parser.add_argument("--inputs", nargs="+", required=True, metavar="COLUMN[:LAG,...]")
    parser.add_argument("--test-fraction", type=float, default=0.3, help="default: 0.3")
    parser.add_argument("--date-format", default="ISO8601", help="such as %%d/%%m/%%Y")
    parser.add_argument("--sep", default=",")
    parser.add_argument("--decimal", default=".")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument("--skip-rows", type=int, default=0, help="lines above the header")
    parser.add_argument("--missing", nargs="+", help="codes for a missing value, such as -9999")
    return parser.parse_args()


def read(options):
    layout = {"sep": options.sep, "decimal": options.decimal, "encoding": options.encoding}
    table = pd.read_csv(
        options.file, skiprows=options.skip_rows, na_values=options.missing, **layout
    )
    table = table.rename(columns=str.strip).dropna(how="all")
    if table.shape[1] < 2:
        raise ValueError("There is only one column. See --sep and --skip-rows.")
    text = table.iloc[:, 0].astype(str).str.strip()
    dates = pd.to_datetime(text, format=options.date_format, errors="coerce")
    if dates.isna().any():
        raise ValueError(
            f"{text[dates.isna()].iloc[0]!r} is not a date as --date-format describes."
        )
    return table.set_index(pd.DatetimeIndex(dates))


def main(options):
    specs = (spec.partition(":") for spec in options.inputs)
    lags = {name: [int(lag) for lag in (days or "0").split(",")] for name, _, days in specs}
    X, y = lag_by_date(read(options), options.target, options.lead, lags)
    if not 0 < options.test_fraction < 1:
        raise ValueError("--test-fraction must be between 0 and 1.")
    start = X.index[int(len(X) * (1 - options.test_fraction))]
    train, test = X.index < start - pd.Timedelta(days=options.lead), X.index >= start
    search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), n_jobs=-1)
    print(search.fit(X[train], y[train]).summary())
    print(f"\nOn the {test.sum()} days from {start:%Y-%m-%d}:")
    print(f"RMSE {-metrics.neg_rmse(search, X[test], y[test]):.4g}")
    print(f"90% intervals cover {metrics.interval_coverage(search, X[test], y[test]):.2f}")
    print(f"Rows outside the training data: {search.is_extrapolating(X[test]).mean():.0%}")


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (ValueError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
