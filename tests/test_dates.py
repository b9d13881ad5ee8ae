"""Columns of dates as inputs."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from skbms import GAMLPRegressor, LagForecaster, compare_models, inspection

from .conftest import brief, covered, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng, days = np.random.default_rng(0), pd.date_range("2020", periods=900)
X = pd.DataFrame({"day": days, "price": rng.normal(size=900)})
season = 3 * np.sin(2 * np.pi * days.day_of_year / 365.25)
truth = np.asarray(np.arange(900) / 200 + season + 4 * (days.day_of_week > 4) - X["price"])
y = truth + 0.5 * rng.normal(size=900)


@pytest.fixture(scope="module")
def linear():
    return brief(0).fit(X[:800], y[:800])


@pytest.mark.long
def test_a_trend_and_its_cycles_go_on_under_one_name():
    model = brief().fit(X[:800], y[:800])
    assert rmse(model.predict(X[800:]), truth[800:]) < 0.5
    assert covered(model, X[800:], y[800:]) > 0.8
    assert inspection.input_relevance(model, X[:800])["input"] == ["day", "price"]
    found = inspection.explain(model, X[3:4])
    assert dict(zip(found["input"], found["value"], strict=True))["day"] == "2020-01-04"
    curve = pd.DataFrame(inspection.response_curve(model, X[:800], "day")).set_index("value")
    smooth = pd.Series(truth + X["price"].to_numpy(), days).rolling(35, center=True).mean()
    assert rmse(curve["response"], smooth[curve.index]) < 0.4  # single days would stray by 2
    genetic = GAMLPRegressor(2, random_state=0).fit(X[:800], y[:800])
    assert rmse(genetic.predict(X[:800]), truth[:800]) < 0.5


FORMS = {
    "text": X.astype({"day": str}),
    "dates": X.assign(day=days.date),
    "periods": X.assign(day=days.to_period("D")),
    "seconds": X.astype({"day": "datetime64[s]"}),
    "zoned": X.assign(day=days.tz_localize("Australia/Adelaide")),
    "offsets": X.assign(day=days.strftime("%Y-%m-%dT%H:%M+10:00")),
    "polars": pl.from_pandas(X).cast({"day": pl.Date}),
    "arrow": pa.Table.from_pandas(X.astype({"day": str})),
}


@pytest.mark.long
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_date_means_the_same(linear, name):
    form, expected = FORMS[name], linear.predict(X)
    np.testing.assert_allclose(linear.predict(form), expected, atol=1e-5)
    np.testing.assert_allclose(linear.predict(form[5:6]), expected[5], atol=1e-5)
    model = pickle.loads(pickle.dumps(brief(0).fit(form[:800], y[:800])))
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-4)


def test_hours_follow_the_fitted_zone():
    times = pd.Timestamp("2024-03-10", tz="Europe/Paris") + pd.to_timedelta(
        rng.uniform(0, 40, 500), "D"
    )
    wave, table = np.sin(np.pi * (times.hour + times.minute / 60) / 12), pd.DataFrame({"at": times})
    model = brief(0).fit(table, wave + 0.1 * rng.normal(size=500))
    assert rmse(model.predict(table.assign(at=times.tz_convert("UTC"))), wave) < 0.04


def test_missing_dates_are_guessed(linear):
    gappy = X.assign(day=days.where(np.arange(900) % 20 > 0))
    for model in (linear, brief(0).fit(gappy, y)):
        widths = np.diff(model.predict_interval(gappy[:2]))[:, 0]
        assert widths[0] > 1.5 * widths[1]
        assert np.isfinite(model.predict(gappy[:1].assign(day=None))).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (days.strftime("%d/%m/%Y"), "'day' has dates such as '01/01/2020', whose day and month"),
        (days.strftime("%m.%d.%Y %H:%M"), "could be in either order"),
        (days.strftime("%b %Y"), "dates in words, such as 'Apr 2020'"),
        ([*days.astype(str)[1:], "unknown"], "holds dates, but has 'unknown'"),
    ],
)
def test_unclear_dates_are_refused(linear, cells, message):
    for call in (linear.predict, lambda table: brief(0).fit(table, y)):
        with pytest.raises(ValueError, match=message):
            call(X.assign(day=cells))


def test_placeholders_are_missing_dates(linear):
    found = linear.predict(X[:3].assign(day=[None, "1900-01-01", "9999-12-31"], price=0.0))
    np.testing.assert_array_equal(found, found[0])


def test_text_across_a_clock_change_keeps_its_wall_clock():
    times = pd.date_range("2023-03-01", periods=600, freq="h", tz="America/New_York")
    wave = np.sin(np.pi * times.hour / 12)
    model = brief(0).fit(pd.DataFrame({"at": times.astype(str)}), wave + 0.1 * rng.normal(size=600))
    assert rmse(model.predict(pd.DataFrame({"at": times.tz_localize(None)})), wave) < 0.04


@pytest.mark.long
def test_rows_of_one_day_share_their_errors():
    rng = np.random.default_rng(6)
    spend, shock = np.repeat(rng.normal(size=(2, 80)), 10, axis=1)
    table = pd.DataFrame({"day": days[:80].repeat(10), "spend": spend})
    model = brief(0).fit(table, spend + 3 * shock + rng.normal(size=800))
    found = inspection.sensitivities(model, table)
    assert found["upper"][0] - found["lower"][0] > 0.6 * 3.29 * 3 / np.sqrt(80)


def test_a_gap_or_a_second_date_leaves_the_folds_running_forward():
    gappy = days.where(np.arange(900) > 0)
    for table in (X.assign(day=gappy), X.assign(day=gappy.astype(str), made=days[0])):
        found = compare_models(
            {"mean": DummyRegressor(), "zero": DummyRegressor(constant=0, strategy="constant")},
            table,
            y,
            cv=3,
        )
        assert "forward in time" in str(found)


def test_a_column_keeps_its_kind(linear):
    with pytest.raises(ValueError, match="holds dates, but has '0'"):
        linear.predict(X.assign(day=0))
    with pytest.raises(ValueError, match="dates where fit had none"):
        linear.predict(X.assign(price=days))
    seasons = X.assign(day=np.resize(["2011-12", "2012-13", "2013-14"], 900))
    curve = inspection.response_curve(brief(0).fit(seasons, y), seasons, "day")
    assert curve["value"] == ["2011-12", "2012-13", "2013-14"]


def test_a_record_may_have_its_times_as_text():
    found = [
        LagForecaster("price", estimator=Ridge()).fit(form).forecast(form)
        for form in (X, FORMS["text"])
    ]
    pd.testing.assert_frame_equal(*found)
