"""A network of sites of very different sizes, whose autoregressions share their shocks."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import multivariate_normal, poisson
from sklearn.base import clone
from sklearn.linear_model import Ridge

from skbms import LagForecaster

from .conftest import brief, persistent

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RHO, SHARED, rng = 0.8, 0.8, np.random.default_rng(0)
#: Each site's mean and standard deviation. The first two share their weather.
SITES = pd.DataFrame({"creek": (1.0, 0.1), "lake": (-40.0, 3.0), "river": (9000.0, 500.0)})
days = pd.date_range("2020", periods=900, name="time")
z = persistent(rng, RHO, 900, 4)
z[:, 1] = SHARED * z[:, 0] + np.sqrt(1 - SHARED**2) * z[:, 1]
wide = pd.DataFrame(z[:, :3], days, SITES.columns) * SITES.loc[1] + SITES.loc[0]
table = wide.melt(var_name="gauge", value_name="flow", ignore_index=False)
table["salt"] = 300 - 20 * (0.7 * z[:, :3] + 0.7 * persistent(rng, RHO, 900, 3)).T.ravel()
LEADS = np.array([1, 3])
SPREADS = np.outer(SITES.loc[1], np.sqrt(1 - RHO ** (2 * LEADS)))
MEANS = SITES.loc[0].to_numpy()[:, None] + np.outer(SITES.loc[1] * z[-1, :3], RHO**LEADS)


def make(target="flow", leads=LEADS, lags=None, **parameters):
    parameters = {"site": "gauge", "estimator": brief(0), "random_state": 0} | parameters
    return LagForecaster(target, leads, lags or {"flow": [0]}, **parameters)


def until(frame, day):
    return frame[frame.index < days[day]]


@pytest.fixture(scope="module")
def fitted():
    return make().fit(until(table, 600))


def assert_right(found, sites=slice(None), tolerance=0.25):
    shape = MEANS[sites].shape
    errors = (found["mean"].to_numpy().reshape(shape) - MEANS[sites]) / SPREADS[sites]
    widths = (found["upper"] - found["lower"]).to_numpy().reshape(shape) / SPREADS[sites]
    np.testing.assert_allclose(errors, 0, atol=1.6 * tolerance)
    np.testing.assert_allclose(widths, 3.29, rtol=tolerance)


@pytest.mark.long
@pytest.mark.parametrize("estimator", [brief(0), Ridge()])
def test_each_site_is_forecast_in_its_own_units(estimator):
    forecaster = make(estimator=estimator).fit(table)
    found = forecaster.forecast(table)
    assert forecaster.sites_ == list(SITES)
    assert found.index.tolist() == [
        (k, days[-1] + pd.Timedelta(days=d)) for k in SITES for d in LEADS
    ]
    assert_right(found, tolerance=0.15)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(forecaster)).forecast(table), found)


@pytest.mark.parametrize(
    ("form", "site"),
    [
        (table.sample(frac=1, random_state=0), "gauge"),
        (table.astype({"gauge": "category"}).reset_index(), "gauge"),
        (table.reset_index().set_index(["gauge", "time"]), None),
        (table.set_index("gauge", append=True).rename_axis([None, None]), None),
        (pl.from_pandas(table.reset_index()), "gauge"),
        (pl.from_pandas(table.reset_index()).to_arrow(), "gauge"),
        (table.replace({"gauge": {"creek": 2, "lake": 10, "river": 405232}}), "gauge"),
    ],
)
def test_any_form_of_table(form, site):
    expected = make(leads=1, estimator=Ridge()).fit(table).forecast(table)
    found = make(leads=1, estimator=Ridge(), site=site).fit(form).forecast(form)
    assert type(found) is type(form)
    np.testing.assert_allclose(np.asarray(found["upper"]), expected["upper"])


def test_a_sites_forecast_depends_on_its_own_rows(fitted):
    alone = fitted.forecast(table[table["gauge"] == "lake"].tail(3))
    pd.testing.assert_frame_equal(alone, fitted.forecast(table).loc[["lake"]], rtol=1e-5)


def test_paths_go_together_as_the_errors_did(fitted):
    paths = fitted.sample_paths(table, 20_000, 0)
    sites = np.array([[1, SHARED, 0], [SHARED, 1, 0], [0, 0, 1]])
    along = RHO**2 * SPREADS[0, 0] / SPREADS[0, 1]
    expected = np.kron(sites, [[1, along], [along, 1]])
    np.testing.assert_allclose(np.corrcoef(paths.reshape(6, -1)), expected, atol=0.1)
    bounds = np.quantile(paths, [0.05, 0.95], axis=2).reshape(2, -1).T
    errors = (bounds - fitted.forecast(table)[["lower", "upper"]]) / SPREADS.reshape(-1, 1)
    np.testing.assert_allclose(errors, 0, atol=0.06)
    levels = dict(zip(SITES, MEANS[:, 1] + 1.3 * SPREADS[:, 1], strict=True))
    limits = (np.array([*levels.values()])[:, None] - MEANS) / SPREADS
    anywhere = 1 - multivariate_normal(cov=expected, seed=0).cdf(limits.ravel())
    found = fitted.chance_above(table, levels)
    assert found["site"] == [*SITES, "any"]
    assert found["chance"][-1] == pytest.approx(anywhere, abs=0.06)
    words = "any threshold at any of 2 times from 2022-06-19 to 2022-06-21"
    assert f"{words} is {found['chance'][-1]:.0%}" in str(found)


@pytest.mark.long
def test_several_targets_are_joint():
    lags = {"flow": [0], "salt": [0]}
    forecaster = make(["flow", "salt"], 1, lags).fit(table)
    paths = forecaster.sample_paths(table, 5000, 0)
    assert paths.shape == (2, 3, 1, 5000)
    assert np.corrcoef(paths[:, 2, 0])[0, 1] == pytest.approx(-0.71, abs=0.07)
    found = forecaster.forecast(table, threshold={"salt": 300})
    assert found.index.names == ["target", "gauge", "time"]
    assert found.loc["flow", "p_above"].isna().all()
    np.testing.assert_allclose(
        found.loc["salt", "p_above"], (paths[1] > 300).mean(2)[:, 0], atol=0.03
    )
    river = table[table["gauge"] == "river"]
    alone = make(["flow", "salt"], 1, lags, site=None, estimator=Ridge()).fit(river)
    assert alone.sample_paths(river, 7).shape == (2, 1, 7)
    assert list(alone.estimators_) == [("flow", 1), ("salt", 1)]
    salt = alone.hindcast(river, days[600]).select(target="salt")
    assert salt["rmse"][0] == pytest.approx(20 * 0.6, rel=0.1)


@pytest.mark.long
@pytest.mark.parametrize("fitted_on", [0, 15])
def test_a_newly_gauged_site(fitted, fitted_on):
    spring = pd.DataFrame({"gauge": "a spring", "flow": 70 + 5 * z[:, 3]}, days)[585:]
    both = pd.concat([table, spring])
    forecaster = clone(fitted).fit(until(both, 600)) if fitted_on else fitted
    found = pd.concat(
        [forecaster.forecast(until(both, day)).loc["a spring"][:1] for day in range(640, 900, 4)]
    )
    truth = spring["flow"][found.index]
    assert np.sqrt(np.mean((found["mean"] - truth) ** 2)) < 1.3 * 3
    assert truth.between(found["lower"], found["upper"]).mean() > 0.78
    place = 0 if fitted_on else 3
    assert forecaster.sample_paths(both, 99, 0)[place].mean() == pytest.approx(70, abs=12)
    assert ("guessed" in found) == (not fitted_on)


@pytest.mark.long
def test_the_gauge_upstream_is_an_input():
    noise = 0.1 * np.random.default_rng(1).normal(size=900)
    flows = {"top": z[:, 3], "middle": np.roll(z[:, 3], 1) + noise, "side": z[:, 2]}
    flows["mouth"] = np.roll(z[:, 2], 1) - noise
    chain = (10 + pd.DataFrame(flows, days)).melt(
        var_name="gauge", value_name="flow", ignore_index=False
    )
    chain["above"] = chain["gauge"].map({"middle": "top", "mouth": "side"})
    for other, helped in (("above", ["middle", "mouth"]), ("top", ["middle"])):
        lags = {"flow": [0], ("flow", other): [0]}
        forecaster = make(leads=1, lags=lags, estimator=brief(8)).fit(until(chain, 600))
        found = pd.DataFrame(forecaster.hindcast(chain, days[600])).set_index("site")["rmse"][1:]
        assert (found[helped] < 0.2).all()
        assert found.drop(helped).between(0.5, 0.72).all()
        assert "guessed" not in forecaster.forecast(chain)


@pytest.mark.long
def test_an_attribute_tells_a_new_site_how_to_behave():
    rng, parts = np.random.default_rng(0), []
    for k in range(13):
        flow = 10 + persistent(rng, [0.9, -0.9][k % 2], 150)
        parts.append(pd.DataFrame({"gauge": k, "flow": flow, "kind": None}, days[:150]))
        parts[-1].iloc[0, 2] = ["slow", "ragged"][k % 2]
    forecaster = make(leads=1, static="kind", estimator=brief(8)).fit(pd.concat(parts[:11]))
    for part, rho in zip(parts[11:], (-0.9, 0.9), strict=True):
        part.iloc[-1, 1] = 11.5
        assert forecaster.forecast(part)["mean"].iloc[0] == pytest.approx(10 + 1.5 * rho, abs=0.5)


def test_a_silent_gauge_does_not_stop_the_others(fitted):
    silent = table[(table["gauge"] != "lake") | (table.index < days[850])]
    with pytest.warns(UserWarning, match="'flow' at 'lake' was last read at 2022-04-29"):
        found = fitted.forecast(silent)
    assert_right(found.drop("lake"), [0, 2])
    assert found["guessed"].tolist() == ["", "", "flow_lag0", "flow_lag0", "", ""]
    np.testing.assert_allclose(found.loc["lake", ["lower", "upper"]], [[-45, -35]] * 2, atol=1.3)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:The record's last row")
@pytest.mark.parametrize("estimator", [brief(0), Ridge()])
def test_a_silent_gauges_paths_persist_as_its_record_does(estimator):
    forecaster = make(estimator=estimator).fit(until(table, 600))
    silent = table[(table["gauge"] != "lake") | (table.index < days[850])]
    creek, lake, _ = forecaster.sample_paths(silent, 4000, random_state=0)
    assert np.corrcoef(lake)[0, 1] == pytest.approx(RHO**2, abs=0.06)
    np.testing.assert_allclose(creek, forecaster.sample_paths(table, 4000, random_state=0)[0])


@pytest.mark.long
def test_a_creek_that_was_dry_and_now_flows():
    creek = pd.DataFrame({"gauge": "dry", "flow": (20 + 2 * z[:, 3]) * (days >= days[650])}, days)
    both = pd.concat([table, creek])
    forecaster = make(leads=1, estimator=brief(4)).fit(until(both, 600))
    assert abs(forecaster.forecast(until(both, 640)).loc["dry", "mean"].iloc[0]) < 0.1
    found = forecaster.forecast(both).loc["dry"].iloc[0]
    assert found["lower"] < 20 + 2 * RHO * z[-1, 3] < found["upper"]
    assert found["guessed"] == "gauge"


def test_a_first_reading_sets_a_new_sites_level(fitted):
    first = pd.DataFrame({"gauge": "new", "flow": [106.0]}, days[-1:])
    assert fitted.forecast(first)["mean"].iloc[0] == pytest.approx(106, rel=0.1)


@pytest.mark.long
def test_counts_stay_whole():
    rates = {"kiosk": 0.5, "shop": 2, "store": 8}
    rng, limits = np.random.default_rng(0), {"kiosk": 0, "shop": 2, "store": 8}
    sales = pd.concat(
        pd.DataFrame({"gauge": k, "flow": rng.poisson(v, 900)}, days) for k, v in rates.items()
    )
    forecaster = make(leads=1, estimator=brief(8)).fit(sales)
    found = forecaster.forecast(sales, threshold=limits)
    np.testing.assert_allclose(found["p_above"], poisson.sf([0, 2, 8], [0.5, 2, 8]), atol=0.07)
    paths = forecaster.sample_paths(sales, 4000, 0)[:, 0]
    assert not (paths % 1).any() and not (found["upper"] % 1).any()
    np.testing.assert_allclose((paths.T > [0, 2, 8]).mean(axis=0), found["p_above"], atol=0.03)


def test_one_rain_gauge_serves_all_the_sites():
    wet = table.assign(rain=np.random.default_rng(2).gamma(2, 2, len(table)))
    forecaster = make(leads=1, ahead={("rain", "lake"): [0]}, estimator=Ridge()).fit(wet)
    past, future = until(wet, 899), wet.loc[days[-1]]
    pd.testing.assert_frame_equal(
        *(forecaster.forecast(past, future=f) for f in (future, future[1:2]))
    )


def test_an_update_starts_warm(fitted):
    updated = pickle.loads(pickle.dumps(fitted)).update(until(table, 630))
    assert np.isnan(updated.estimators_[1].log_evidence_)
    assert_right(updated.forecast(table))


def test_a_code_is_judged_at_its_own_site():
    coded, blank = table.copy(), table.copy()
    coded.iloc[[50, 300], 1], blank.iloc[[50, 300], 1] = 9999, np.nan  # ordinary for the river
    found = [make(leads=1, estimator=Ridge()).fit(form).forecast(form) for form in (coded, blank)]
    pd.testing.assert_frame_equal(*found)


def test_thresholds_and_coverages_in_one_call(fitted):
    levels = pd.DataFrame({"minor": MEANS[:, 0], "major": MEANS[:, 0] + SPREADS[:, 0]}, list(SITES))
    found = fitted.forecast(table, threshold=levels[::-1], coverage=[0.5, 0.9])
    for name in levels:
        single = fitted.forecast(table, threshold=levels[name], coverage=0.5)
        np.testing.assert_allclose(found[f"p_above_{name}"], single["p_above"])
    np.testing.assert_allclose(found["lower_50"], single["lower"], rtol=1e-5)
    np.testing.assert_allclose(found.iloc[::2, -3:-1].astype(float), [[0.5, 0.16]] * 3, atol=0.1)
    listed = levels.rename_axis("gauge").reset_index()
    for form in (listed, pl.from_pandas(listed)):
        pd.testing.assert_frame_equal(
            fitted.forecast(table, threshold=form, coverage=[0.5, 0.9]), found
        )
    assert fitted.forecast(table, threshold={"low": -99})["p_above_low"].min() > 0.99
    pairs = fitted.forecast(table, threshold={k: list(v) for k, v in levels.iterrows()})
    np.testing.assert_allclose(pairs["p_above_2"], found["p_above_major"])
    assert (
        fitted.forecast(table, threshold=[0, 2.5])["p_above_2.5"].round().tolist()
        == [0] * 4 + [1] * 2
    )
    some = fitted.chance_above(table, {"creek": 0.1, "lake": None, "river": np.nan})
    assert (some["site"], some["chance"][0]) == (["creek"], 1)


def test_a_hindcast_for_all_the_sites_and_for_each(fitted):
    found = fitted.hindcast(table, days[600], threshold=SITES.loc[0], coverage=[0.5, 0.9])
    assert found["site"].tolist() == np.repeat(["all sites", *SITES], 2).tolist()
    assert found["n"].tolist() == [897, 891] + [299, 297] * 3
    np.testing.assert_allclose(found["crps"][2:], SPREADS.ravel() / np.sqrt(np.pi), rtol=0.15)
    skill = 1 - np.sqrt((1 + RHO**LEADS) / 2)
    np.testing.assert_allclose(found["skill_persistence"][:2], skill, atol=0.04)
    np.testing.assert_allclose(found["skill_ridge"], 0, atol=0.03)
    errors = [(z[600 + k :] - RHO**k * z[600:-k]) / np.sqrt(1 - RHO ** (2 * k)) for k in LEADS]
    ideal = [np.mean(abs(each[:, :3]) < 0.6745) for each in errors]
    np.testing.assert_allclose(found["coverage_50"][:2], ideal, atol=0.04)
    lake = found.select("lake")
    np.testing.assert_array_equal(lake["brier"], found["brier"][4:6])
    np.testing.assert_array_equal(lake.forecasts[3]["observed"], wide["lake"][603:])


@pytest.mark.long
@pytest.mark.parametrize("refit", [None, 100])
def test_a_hindcast_never_sees_the_future_of_any_site(refit):
    late = pd.DataFrame({"gauge": "late", "flow": 70 + 5 * z[:, 3]}, days)[650:]
    clean = pd.concat([table, late])
    spoilt = clean.assign(flow=clean["flow"].where(clean.index < days[750], 3 * clean["flow"]))
    first, second = (
        make(leads=1).hindcast(data, days[600], refit=refit) for data in (clean, spoilt)
    )
    early = first.forecasts[1]["time"] <= days[750]
    np.testing.assert_array_equal(*(each.forecasts[1]["mean"][early] for each in (first, second)))
    assert ("No forecast was verified at late" in str(first)) == (refit is None)


def test_weather_for_each_site_or_for_all():
    rain = np.random.default_rng(2).gamma(2, 2, len(table))
    wet = table.assign(
        rain=rain, flow=rain * np.repeat([1, 10, 100], 900) * (1 + 0.02 * z[:, :3].T.ravel())
    )
    forecaster = make(leads=1, ahead={"rain": [0]}, estimator=Ridge()).fit(past := until(wet, 899))
    future = wet.loc[days[-1]][::-1]
    found = forecaster.forecast(past, future=future)["mean"] / [1, 10, 100]
    np.testing.assert_allclose(found, future["rain"][::-1], atol=0.3)
    for wrong, message in (
        (future.drop(columns="gauge")[:1], "needs the column 'gauge', since .'rain'. differ"),
        (future[1:], "no row for 2022-06-18 at 'river'"),
    ):
        with pytest.raises(ValueError, match=message):
            forecaster.forecast(past, future=wrong)
    same = past.assign(rain=np.tile(rain[:899], 3))
    shared, each = future[["rain"]][:1], future.assign(rain=future["rain"].iloc[0])
    pd.testing.assert_frame_equal(*(forecaster.forecast(same, future=f) for f in (shared, each)))


@pytest.mark.parametrize(
    ("data", "parameters", "message"),
    [
        (table, {"site": None}, "several sites: pass site='gauge'"),
        (table, {"site": ["creek", "lake"]}, "site must be the name of the one column"),
        (table, {"site": "station"}, r"no column \['station'\]"),
        (table, {"target": [["flow"]]}, "target must be a column's name"),
        (table, {"static": ["salt"]}, "one value for each site, but it varies at 'creek'"),
        (table, {"lags": {("flow", "sea"): [0]}}, "'sea', which is not a site"),
        (table[:900], {"site": None, "static": "gauge"}, "need `site`"),
        (table.replace({"gauge": {"lake": None}}), {}, "'gauge' is missing in 900 rows"),
        (pd.concat([table, table[:1]]), {}, "repeated in 1 row"),
    ],
)
def test_bad_tables(data, parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**parameters).fit(data)


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        ({"creek": 1, "Lakes": 2}, r"no value for the sites \['lake', 'river'\]"),
        ("high", "threshold"),
    ],
)
def test_bad_thresholds(fitted, threshold, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted.forecast(table, threshold=threshold)
