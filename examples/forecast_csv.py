"""Today's forecast from a CSV of a record, verified on its latest years, with a one-page figure.

python examples/forecast_csv.py murray_daily.csv --target ec_murray_bridge --lead 1 7 14 \\
    --today 2020-08-10 \\
    --inputs ec_murray_bridge:0,7 ec_mannum ec_morgan:0,14 flow_overland_corner:0,14
"""

import argparse
from pathlib import Path

import pandas as pd

from skbms import LagForecaster, plot


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", help="a header row, then a row for each step with its time first")
    parser.add_argument("--target", required=True, help="the column to forecast")
    parser.add_argument("--lead", type=int, nargs="+", required=True, help="steps ahead")
    parser.add_argument("--threshold", type=float, help="give the chance of passing it")
    parser.add_argument("--figure", type=Path, default="demo-output/forecast.png")
    parser.add_argument("--inputs", nargs="+", required=True, metavar="COLUMN[:LAG,...]")
    parser.add_argument("--today", help="forecast from this time (default: the last row)")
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
    return table.iloc[:, 1:].set_axis(pd.DatetimeIndex(dates))


def main(options):
    specs = (spec.partition(":") for spec in options.inputs)
    lags = {name: [int(lag) for lag in (days or "0").split(",")] for name, _, days in specs}
    if not 0 < options.test_fraction < 1:
        raise ValueError("--test-fraction must be between 0 and 1.")
    record, limit = read(options).sort_index()[: options.today], options.threshold
    forecaster = LagForecaster(
        options.target, options.lead, lags, n_jobs=-1, random_state=0, verbose=1
    )
    times = forecaster.examples(record, options.lead[0])[0].index
    start = times[int(len(times) * (1 - options.test_fraction))]
    hindcast = forecaster.hindcast(record, start, threshold=limit)
    print(f"Verified from {start}:\n{hindcast}\n\nToday's forecast, with 90% intervals:")
    print(forecaster.fit(record).forecast(record, threshold=limit).to_string(float_format="%.4g"))
    options.figure.parent.mkdir(exist_ok=True)
    page = plot.OutlookDisplay.from_forecaster(forecaster, record, hindcast)
    page.figure_.savefig(options.figure)
    print(f"\nThe figure is {options.figure}")


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (ValueError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
