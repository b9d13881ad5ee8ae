"""The River Murray case of Kingston, Maier and Lambert: salinity 14 days ahead from 13 inputs.

The daily record is the South Australian Department for Environment and Water's.
"""

import pandas as pd

from skbms.datasets import lag_by_date

LAGS = {
    "ec_murray_bridge": [0, 7],
    "ec_mannum": [0],
    "ec_lock1": [0],
    "ec_morgan": [0, 14],
    "ec_sunlands": [0],
    "ec_overland_corner": [0],
    "ec_lock5": [0],
    "flow_overland_corner": [0, 14],
    "level_lock1_downstream": [0],
    "level_murray_bridge": [0],
}


def load(path):
    """X and y for 2009 to 2014, which start in a drought, and then for 2015 to 2020."""
    daily = pd.read_csv(path, index_col="date", parse_dates=True)
    X, y = lag_by_date(daily, "ec_murray_bridge", 14, LAGS)
    return X[:"2014-12-17"], y[:"2014-12-17"], X["2015":], y["2015":]
