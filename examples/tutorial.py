"""From an agency's export to today's forecast of a river's salinity, for each of the next 14 days.

    python examples/tutorial.py mdba_405232C_mccoy_bridge_historical.csv

The record is of the Goulburn River at McCoy's Bridge, from the Murray-Darling Basin Authority.
docs/forecasting.md walks through this file.
"""

import sys
from pathlib import Path

import pandas as pd

from skbms import LagForecaster, plot
from skbms.inspection import input_relevance

# [read]
LEADS, LAGS = range(1, 15), {"ec": [0, 1, 7], "flow": [0, 1, 7], "temperature": [0]}
LIMIT = 150  # conductivity, in microsiemens per centimetre


def read_export(file):
    """It has four header rows and day-first dates, and leaves missing readings empty."""
    names = ["time", "level", "flow", "ec", "temperature", "oxygen"]
    table = pd.read_csv(file, skiprows=4, names=names, index_col="time")
    return table.set_axis(pd.to_datetime(table.index, format="%H:%M:%S %d/%m/%Y"))["2010":]


# [end]
def main(file, output=Path("demo-output")):
    # [fit]
    record = read_export(file)
    forecaster = LagForecaster("ec", LEADS, LAGS, n_jobs=-1, random_state=0, verbose=1)
    forecaster.fit(record[:"2018"])

    # [verify]
    hindcast = forecaster.hindcast(record, start="2019", threshold=LIMIT)
    print(hindcast)

    # [explain]
    X, _ = forecaster.examples(record[:"2018"], lead=7)
    print(input_relevance(forecaster.estimators_[7], X))

    # [today]
    forecaster.fit(record)
    print(forecaster.forecast(record, threshold=LIMIT).round(2).to_string())
    print(forecaster.chance_above(record, LIMIT))

    # [page]
    output.mkdir(exist_ok=True)
    page = plot.OutlookDisplay.from_forecaster(forecaster, record, hindcast, units="µS/cm")
    page.figure_.savefig(output / "tutorial.png")
    # [done]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
