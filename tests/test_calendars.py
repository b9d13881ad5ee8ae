"""Records on the calendars that people keep. pandas' own ranges say what comes next."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from skbms import LagForecaster

from .conftest import brief, persistent, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

STEPS = ["10min", "h", "D", "3D", "B", "W-WED", "2W", "SMS", "SME", "MS", "ME", "BMS", "BME"]
STEPS += ["WOM-2TUE", "LWOM-FRI", "QS", "QE", "YS", pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu")]
ZONES = [None, "UTC", tz.tzutc(), tz.gettz("Europe/London"), "Australia/Adelaide", "+05:30"]


def series(times, seed=0):
    return pd.DataFrame({"q": 20 + persistent(np.random.default_rng(seed), 0.8, len(times))}, times)


def ridge(leads=1, **parameters):
    return LagForecaster("q", leads, **{"estimator": Ridge()} | parameters)


def assert_follows(times, seed=0):
    """The last three are to come, and a few before them are absent."""
    record = series(times[:-3], seed).drop(times[np.random.default_rng(seed).integers(5, 50, 3)])
    forecaster = ridge([1, 3]).fit(record.sample(frac=1, random_state=seed))
    for today in (record, record[-1:]):
        found = forecaster.forecast(today).index
        assert found.tolist() == times[[-3, -1]].tolist()
        assert str(found.tz) == str(times.tz)
    verified = forecaster.hindcast(record, times[60]).forecasts[1]
    assert list(verified["time"]) == list(times[61:-3])
    np.testing.assert_array_equal(verified["observed"], record["q"][times[61:-3]])


@pytest.mark.long
@pytest.mark.parametrize("step", STEPS, ids=str)
@settings(max_examples=3)
@given(st.sampled_from(ZONES), st.integers(0, 800), st.sampled_from([0, 9]))
def test_any_step_in_any_zone_from_any_day(step, zone, day, hour):
    start = pd.Timestamp("1990-03-24") + pd.Timedelta(days=day, hours=hour)
    assert_follows(pd.date_range(start, periods=80, freq=step, tz=zone), day)


@pytest.mark.long
@pytest.mark.parametrize("day", [1, 15, 28, 29, 30, 31])
def test_any_day_of_the_month_from_february(day):
    months = pd.date_range("2001-02-01", periods=80, freq="MS")
    assert_follows(months + pd.to_timedelta(np.minimum(day, months.days_in_month) - 1, "D"))


def test_a_sample_on_some_day_of_each_month():
    months = pd.date_range("2001-01-01", periods=80, freq="MS")
    record = series(months + pd.to_timedelta(np.random.default_rng(0).integers(3, 25, 80), "D"))
    found, stamped = (ridge().fit(r).forecast(r) for r in (record, record.set_axis(months)))
    np.testing.assert_array_equal(found, stamped)
    assert found.index.to_period("M").equals(stamped.index.to_period("M"))


@pytest.mark.parametrize("end", ["2024-09-10", "2024-09-25", "2024-11-26"])
def test_a_midnight_that_the_clock_skips(end):
    days = pd.date_range(end=end, periods=80)
    assert_follows(days.tz_localize("America/Santiago", nonexistent="shift_forward"))


@pytest.mark.long
@pytest.mark.parametrize("start", ["2024-03-28 01:00", "2024-10-23 21:00"])
def test_hours_through_a_clock_change(start):
    assert_follows(pd.date_range(start, periods=80, freq="h", tz="Europe/Paris"))
    assert_follows(pd.date_range(start[:10], periods=80, freq="6h").tz_localize("Europe/Paris"))


def test_the_daily_cycle_follows_the_fitted_wall_clock():
    hours = pd.date_range("2024-03-10", periods=900, freq="h", tz="Europe/Paris")
    noise = np.random.default_rng(0).normal(0, 0.3, 900)
    record = pd.DataFrame({"q": 8 + 3 * np.sin(np.pi * hours.hour / 12) + noise}, hours)
    forecaster = LagForecaster("q", 6, {}, season=True, estimator=quick(0)).fit(record[:450])
    assert list(forecaster.examples(record, 6)[0]) == ["hour_sin", "hour_cos", "weekday"]
    assert forecaster.hindcast(record, hours[600])["rmse"][0] < 0.35
    local, abroad = (forecaster.forecast(r) for r in (record, record.tz_convert("Asia/Tokyo")))
    pd.testing.assert_frame_equal(local.tz_convert("Asia/Tokyo"), abroad)


@pytest.mark.parametrize("estimator", [brief(0), Ridge()])
def test_weekends_and_holidays(estimator):
    rng, days = np.random.default_rng(0), pd.date_range("2021", periods=500)
    holiday = rng.choice(np.array([None, "feast", "fair"]), 500, p=[0.84, 0.08, 0.08])
    holiday[-1] = "fair"
    mean = 50 - 9 * (days.day_of_week > 4) - 20 * (holiday == "feast") + 15 * (holiday == "fair")
    record = pd.DataFrame({"q": mean + rng.normal(size=500), "holiday": holiday}, days)
    forecaster = ridge([1, 2], ahead={"holiday": [0]}, season=True, estimator=estimator)
    found = forecaster.fit(record[:-2]).forecast(record[:-2], future=record[["holiday"]][-2:])
    np.testing.assert_allclose(found["mean"], mean[-2:], atol=1.2)
    assert "guessed" not in found


def test_codes_of_a_categorical_type_stay_categories():
    rng = np.random.default_rng(0)
    mode = rng.integers(0, 4, 400)
    record = series(pd.date_range("2020", periods=400)).assign(mode=pd.Categorical(mode))
    record["q"] += np.array([0, 6, -6, 2])[mode]
    forecaster = ridge(ahead={"mode": [0]}, estimator=quick(0)).fit(record[:300])
    assert forecaster.hindcast(record, record.index[300])["rmse"][0] < 1.2
    plain = record.astype({"mode": float})
    typed, bare = (forecaster.forecast(r[:-1], future=r[-1:]) for r in (record, plain))
    pd.testing.assert_frame_equal(typed, bare)


@pytest.mark.long
def test_a_polars_record_brings_its_times_to_the_model():
    record = series(pd.date_range("2020", periods=500, name="time"))
    fits = [
        LagForecaster("q", 8, {"q": [0]}, estimator=brief(0)).fit(form).estimators_[8]
        for form in (record, pl.from_pandas(record.reset_index()))
    ]
    assert fits[0].effective_n_samples_ == fits[1].effective_n_samples_ < 300


@pytest.mark.parametrize(
    ("step", "length", "shape"),
    [
        ("MS", 120, lambda t: np.sin(t.month)),
        ("MS", 72, lambda t: np.sin(t.month)),
        ("h", 900, lambda t: np.sin(t.hour)),
        ("D", 300, lambda t: 1.0 * (t.day_of_week > 4)),
    ],
)
def test_climatology_knows_what_the_calendar_knows(step, length, shape):
    times = pd.date_range("2000", periods=length, freq=step)
    known = 20 * np.asarray(shape(times))
    noise = np.random.default_rng(0).normal(size=length)
    record = pd.DataFrame({"q": known + noise, "known": known}, times)
    found = ridge(ahead={"known": [0]}).hindcast(record, times[2 * length // 3])
    assert abs(found["skill_climatology"][0]) < 0.3  # and over 0.8 without the calendar


def test_a_start_is_read_as_iso_or_refused():
    record = series(pd.date_range("2020", periods=400))
    for start in ("20200901", "2020-09", pd.Period("2020-09"), record.index[244].date()):
        assert ridge().hindcast(record, start).forecasts[1]["time"][0] == record.index[245]
    assert ridge().hindcast(record, 2021)["n"][0] == 33
    with pytest.raises(ValueError, match="start='01/09/2020' is not a time"):
        ridge().hindcast(record, "01/09/2020")
