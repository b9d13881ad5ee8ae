"""LagForecaster, on an autoregression whose forecasts are known in closed form."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, GAMLPRegressor, LagForecaster, metrics
from skbms.datasets import make_river

from .conftest import brief, persistent, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RHO, rng = 0.8, np.random.default_rng(0)
level = persistent(rng, RHO, 2000)
record = pd.DataFrame(
    {"level": level, "twin": level + 0.3 * rng.normal(size=2000), "rain": rng.gamma(1, size=2000)},
    pd.date_range("2015-01-01 09:00", periods=2000, name="time"),
)


def make(leads=(1, 2, 5), lags=None, **parameters):
    parameters = {"estimator": quick(0, n_steps=100)} | parameters
    return LagForecaster("level", leads, lags or {"level": [0], "twin": [0]}, **parameters)


@pytest.fixture(scope="module")
def fitted():
    return make().fit(record[:1400])


def test_the_forecast_is_from_the_last_row_and_labelled_by_its_valid_time(fitted):
    today, leads = record[: level.argmax() + 1], np.array([1, 2, 5])
    found = fitted.forecast(today, threshold=level.max() * RHO)
    assert found.index.tolist() == (today.index[-1] + pd.to_timedelta(leads, "D")).tolist()
    np.testing.assert_allclose(found["mean"], level.max() * RHO**leads, atol=0.35)
    widths = 2 * 1.645 * np.sqrt(1 - RHO ** (2 * leads))
    np.testing.assert_allclose(found["upper"] - found["lower"], widths, rtol=0.1)
    assert found["p_above"].iloc[0] == pytest.approx(0.5, abs=0.1)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(fitted)).forecast(today), fitted.forecast(today)
    )


def test_paths_are_correlated_across_leads(fitted):
    paths = fitted.sample_paths(record, 20_000)
    spread = np.sqrt(1 - RHO ** (2 * np.array([1, 2, 5])))
    expected = RHO ** np.array([1, 4]) * spread[0] / spread[1:]
    np.testing.assert_allclose(np.corrcoef(paths)[0, 1:], expected, atol=0.06)
    bounds = fitted.forecast(record)[["lower", "upper"]]
    np.testing.assert_allclose(np.quantile(paths, [0.05, 0.95], axis=1).T, bounds, atol=0.05)


def test_paths_repeat_only_under_a_seed(fitted):
    first, second = (fitted.sample_paths(record)[0] for _ in range(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.15
    np.testing.assert_array_equal(*(fitted.sample_paths(record, 9, 3) for _ in range(2)))


def test_a_sensor_that_is_missing_today_widens_the_band(fitted):
    today = record[: level.argmax() + 1].copy()
    whole = fitted.forecast(today)
    today.iloc[-1, 0] = np.nan
    gappy = fitted.forecast(today)
    assert gappy.index.equals(whole.index)
    assert gappy["mean"].iloc[0] == pytest.approx(whole["mean"].iloc[0], abs=0.7)
    assert (gappy["upper"] - gappy["lower"]).iloc[0] > 1.03 * (
        whole["upper"] - whole["lower"]
    ).iloc[0]


@pytest.mark.long
@pytest.mark.parametrize(
    "form",
    [
        record[::-1],
        record.tz_localize("Australia/Adelaide"),
        record.reset_index(),
        record.to_period("D"),
        pl.from_pandas(record.reset_index()),
        pl.from_pandas(record.tz_localize("Europe/Paris").reset_index()),
        pa.Table.from_pandas(record.reset_index()),
    ],
)
def test_any_order_zone_or_library(form):
    expected, got = make(2).fit(record).forecast(record), make(2).fit(form).forecast(form)
    assert type(got) is type(form)
    np.testing.assert_allclose(np.asarray(got["upper"]), expected["upper"], atol=0.03)
    times = got.index if isinstance(got, pd.DataFrame) else got["time"].to_numpy()
    assert str(times[0]).startswith("2020-06-24")
    assert str(getattr(times, "tz", None)) == str(getattr(getattr(form, "index", None), "tz", None))


@pytest.mark.long
@pytest.mark.parametrize(
    ("step", "zone"),
    [("15min", None), ("h", "Europe/Paris"), ("W", None), ("MS", None), ("ME", None), ("QE", None)],
)
def test_any_regular_step_with_gaps(step, zone):
    times = pd.date_range("2021-03-20", periods=403, freq=step, tz=zone)
    stepped = record[:400].set_axis(times[:400]).drop(times[[7, 100, 101]])
    forecaster = make([1, 3]).fit(stepped)
    assert forecaster.forecast(stepped).index.tolist() == times[[400, 402]].tolist()
    assert forecaster.forecast(stepped[-1:]).equals(forecaster.forecast(stepped))
    assert len(forecaster.examples(stepped, 1)[1]) == 399 - 5


def test_inputs_match_pandas():
    forecaster = make(lags={"level": [3]}, means={"rain": [7]}, sums={"rain": [2]}, season=True)
    X, y = forecaster.set_params(ahead={"rain": [1]}).examples(record, 5)
    expected = {
        "level_lag3": record["level"].shift(3),
        "rain_mean7": record["rain"].rolling(7, min_periods=6).mean(),
        "rain_sum2": record["rain"].rolling(2).sum(),
        "rain_ahead1": record["rain"].shift(-4),
    }
    np.testing.assert_allclose(X[list(expected)], pd.DataFrame(expected).loc[X.index])
    np.testing.assert_array_equal(y, record["level"].shift(-5)[X.index])
    angle = 2 * np.pi * (X.index.day_of_year + 4) / 365.25
    np.testing.assert_allclose(X["season_sin"], np.sin(angle), atol=0.03)


@pytest.mark.long
def test_values_known_ahead_and_simulation():
    wet = record.assign(level=3 * record["rain"] + 0.1 * level)
    forecaster = LagForecaster("level", [0, 2], ahead={"rain": [0]}, estimator=quick(0)).fit(
        wet[:900]
    )
    found = forecaster.forecast(wet[:900].assign(level=np.nan), future=wet[["rain"]][900:])
    np.testing.assert_allclose(found["mean"], wet["level"].iloc[[899, 901]], atol=0.4)
    for future, message in ((None, "Pass `future`"), (wet[:10], "no values in the steps after")):
        with pytest.raises(ValueError, match=message):
            forecaster.forecast(wet[:900], future=future)
    assert forecaster.hindcast(wet, "2019")["skill_climatology"].min() > 0.9


@pytest.mark.long
@pytest.mark.parametrize(
    "estimator",
    [
        GAMLPRegressor(1, random_state=0),
        BayesFactorSearchCV(quick(), {"hidden_layer_sizes": [0, 1]}),
    ],
)
def test_other_regressors_and_searches(estimator):
    found = make(1, estimator=estimator).hindcast(record, "2019", refit=300)
    assert found["coverage"][0] == pytest.approx(0.9, abs=0.04)
    assert found["rmse"][0] == pytest.approx(0.6, abs=0.04)


def test_a_hindcast_against_the_closed_form(fitted):
    found = fitted.hindcast(record, "2019", threshold=0.5)
    leads = np.array([1, 2, 5])
    spread = np.sqrt(1 - RHO ** (2 * leads))
    assert found["n"].tolist() == (539 - leads).tolist()
    np.testing.assert_allclose(found["crps"], spread / np.sqrt(np.pi), rtol=0.08)
    np.testing.assert_allclose(found["skill_climatology"], 1 - spread, atol=0.07)
    np.testing.assert_allclose(
        found["skill_persistence"], 1 - np.sqrt((1 + RHO**leads) / 2), atol=0.04
    )
    np.testing.assert_allclose(found["skill_ridge"], 0, atol=0.01)
    assert found["p_climatology"][0] > 0.99
    each = found.forecasts[2]
    np.testing.assert_array_equal(each["observed"], record["level"][each["time"]])
    assert found["brier"][1] == pytest.approx(
        np.mean((each["p_above"] - (each["observed"] > 0.5)) ** 2)
    )


@pytest.mark.long
@pytest.mark.parametrize("refit", [None, 100])
def test_a_hindcast_never_sees_the_future(refit):
    spoilt = record.copy()
    spoilt.iloc[1700:] += 50
    clean, other = (
        make(3).fit(data).hindcast(data, "2019", refit=refit).forecasts[3]
        for data in (record, spoilt)
    )
    early = clean["time"] < record.index[1703].to_datetime64()
    np.testing.assert_array_equal(clean["mean"][early], other["mean"][early])
    assert not np.allclose(clean["mean"], other["mean"])


def test_a_hindcast_follows_new_parameters_and_a_forecast_the_fitted_ones():
    forecaster = make(1, estimator=Ridge()).fit(record[:1400])
    before = forecaster.forecast(record)
    forecaster.set_params(leads=[1, 7], lags={"rain": [0]})
    assert str(forecaster.hindcast(record, "2019")) == str(
        clone(forecaster).hindcast(record, "2019")
    )
    pd.testing.assert_frame_equal(forecaster.forecast(record), before)


@pytest.mark.long
@pytest.mark.parametrize("estimator", [brief(0), Ridge(), make_pipeline(StandardScaler(), Ridge())])
@pytest.mark.parametrize("since", [1370, 1700])
def test_a_new_sensor_and_gaps_cost_no_other_rows(estimator, since):
    patchy = record.assign(rain=record["rain"][since:]).drop(record.index[50:1900:100])
    forecaster = make(1, {"level": [0, 1], "rain": range(5)}, estimator=estimator)
    assert len(forecaster.examples(patchy, 1)[1]) == len(patchy) - 5
    found = forecaster.hindcast(patchy, record.index[1400])
    assert found["n"][0] == 599 - 5
    # Least squares would pay this much for five idle slopes learnt from 26 rows.
    assert found["rmse"][0] < (0.6 * np.sqrt(1 + 5 / 19) if since < 1400 else 0.63)
    assert found["coverage"][0] == pytest.approx(0.9, abs=0.05)


def test_a_plain_regressor_doubts_what_it_has_to_guess():
    modes = np.resize(["Off", "Off", "On"], 2000)
    table = record.assign(mode=modes, level=level + 3 * (np.roll(modes, 1) == "On"))
    forecaster = make(1, {"twin": [0], "mode": [0], "rain": [0]}, estimator=Ridge()).fit(table)

    def today(**cells):
        return forecaster.forecast(table[-9:].assign(**cells)).iloc[0]

    assert today(mode="on").equals(today(mode="On"))
    gappy, strange = today(twin=np.nan), today(mode="Eco")
    assert gappy["upper"] - gappy["lower"] == pytest.approx(3.29, rel=0.1)
    assert strange["upper"] - strange["lower"] == pytest.approx(
        3.29 * np.hypot(0.64, 1.41), rel=0.15
    )


def test_a_regressor_that_memorises_has_the_paths_of_its_unseen_errors():
    forest = RandomForestRegressor(10, random_state=0)
    forecaster = LagForecaster("rain", [1, 2, 3], estimator=forest).fit(record)
    np.testing.assert_allclose(forecaster.correlation_, np.eye(3), atol=0.15)


def test_a_huge_reading_spoils_only_its_own_windows():
    spoilt = record.assign(rain=record["rain"].mask(record.index == record.index[50], 3e19))
    found = [make(sums={"rain": [7]}).examples(each, 1)[0][60:] for each in (spoilt, record)]
    pd.testing.assert_frame_equal(*found)


@pytest.mark.long
def test_updating_starts_from_the_last_posterior_and_leaves_the_old_model_alone():
    forecaster = make(1, estimator=brief(4)).fit(record[:600])
    old = forecaster.estimators_[1]
    new = forecaster.update(record[:630]).estimators_[1]
    assert np.isnan(new.log_evidence_)
    assert np.isfinite(old.log_evidence_)
    fresh = clone(forecaster).fit(record[:630]).forecast(record)
    np.testing.assert_allclose(forecaster.forecast(record)["upper"], fresh["upper"], atol=0.15)


@pytest.mark.long
def test_a_seed_fixes_the_result_for_any_n_jobs(capsys):
    unseeded = quick(0, random_state=None)
    fits = [make(estimator=unseeded, random_state=1, n_jobs=k, verbose=k - 1) for k in (1, 2)]
    np.testing.assert_array_equal(*(each.fit(record).sample_paths(record, 9, 0) for each in fits))
    assert "Leads: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "parameters", "message"),
    [
        (pd.concat([record, record[5:6]]), {}, r"repeated in 1 row \(2015-01-06"),
        (
            record.rename({record.index[9]: record.index[9] + pd.Timedelta("5h")}),
            {},
            "irregular in 1",
        ),
        (record, {"lags": {"flow": [0]}}, r"no column \['flow'\]"),
        (record[:22], {}, "too short: lead 5 has 17"),
        (record.assign(twin=np.nan), {}, r"no values in \[.twin.\]"),
        (record.reset_index(drop=True), {}, "indexed by date"),
        (record.assign(level="high"), {}, "'level' must be a column of numbers"),
        (record.assign(rain="high"), {"sums": {"rain": [3]}}, "'rain' must be a column of numbers"),
        (record.assign(twin=[*record["twin"][1:], "n/a"]), {}, "text such as 'n/a' in 1 row"),
        (record, {"leads": [0, 1]}, "At lead 0"),
        (record, {"leads": [-1]}, "leads"),
        (record, {"ahead": {"level": [0]}}, "cannot be known ahead"),
    ],
)
def test_bad_records(data, parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**parameters).fit(data)


def test_a_stale_record_or_a_bad_start_is_refused(fitted):
    stale = record.assign(level=record["level"][:-9])
    with pytest.raises(ValueError, match=r"too stale.*last read at 2020-06-13"):
        fitted.forecast(stale)
    with pytest.raises(ValueError, match="the record is from 2015"):
        fitted.hindcast(record, "2030")
    with pytest.raises(ValueError, match=r"step of 7 days, but .* fitted at"):
        fitted.forecast(record[::7])


@pytest.mark.long
def test_a_small_network_is_spared_the_steps_of_an_evidence_and_forecasts_as_well():
    river = make_river(700, random_state=0)
    record = pd.DataFrame(river.data, river.dates, river.feature_names)
    network = BayesianMLPRegressor(2, random_state=0)
    forecaster = LagForecaster("salinity", 7, {"salinity": [0], "flow": [0]}, estimator=network)
    X, y = forecaster.examples(record, 7)
    brief_fit = forecaster.fit(record[:500]).estimators_[7]
    long_fit = network.fit(*forecaster.examples(record[:500], 7))
    assert brief_fit.n_steps_ < long_fit.n_steps_ / 2
    errors = [-metrics.neg_crps(fit, X[500:], y[500:]) for fit in (brief_fit, long_fit)]
    assert errors[0] < 1.1 * errors[1]
