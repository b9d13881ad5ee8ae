import numpy as np
import pandas as pd
import pytest

from skbms.datasets import lag_by_date, make_river

days = pd.date_range("2020-03-25 09:00", periods=20, tz="Australia/Adelaide")  # clocks change
daily = pd.DataFrame({"flow": np.arange(20.0)}, days)


def test_lags_count_days_and_not_rows():
    X, y = lag_by_date(
        daily.drop(days[8:10]).sample(frac=1, random_state=0), "flow", 2, {"flow": [0, 3]}
    )
    assert X["flow_lag0"].tolist() == [3, 4, 5, 10, 13, 14, 15, 16, 17]
    assert (X["flow_lag3"] == X["flow_lag0"] - 3).all()
    assert (y == X["flow_lag0"] + 2).all()


@pytest.mark.parametrize(
    ("frame", "lags", "message"),
    [
        (pd.concat([daily, daily[:1]]), {"flow": [0]}, "repeated in 1 row"),
        (daily.reset_index(drop=True), {"flow": [0]}, "indexed by date"),
        (daily, {"rain": [0]}, "no column"),
        (daily, {"flow": [-1]}, "lag of 'flow'"),
        (daily, {"flow": [30]}, "No day has all"),
    ],
)
def test_bad_series(frame, lags, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lag_by_date(frame, "flow", 1, lags)


def test_the_rivers_target_is_its_salinity_a_week_later():
    river = make_river(100, random_state=0)
    np.testing.assert_array_equal(river.target[:-7], river.data[7:, 0])
