"""Forecasts of the inputs, on a linear reservoir whose answers are known in closed form."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from skbms import LagForecaster

from .conftest import quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

KEPT, NOISE, rng = 0.8, 0.2, np.random.default_rng(0)
days = pd.date_range("2020", periods=1300, name="time")
expected = rng.normal(5, 2, 1300)  # what the weather service knows; its error is 1
rain = expected + rng.normal(size=1300)
flow = lfilter([1], [1, -KEPT], rain + NOISE * rng.normal(size=1300))
whole = pd.DataFrame({"flow": flow, "rain": rain}, days)
record, coming = whole[:800], whole[["rain"]][800:810]


def make(leads):
    return LagForecaster("flow", leads, {"flow": [0]}, ahead={"rain": [0]}, estimator=quick(0))


@pytest.fixture(scope="module")
def fitted():
    return make([1, 2, 5]).fit(record)


def ensemble(*offsets):
    return pd.concat([(coming + offset).assign(member=k) for k, offset in enumerate(offsets)])


def archive(n_members):
    issue, lead, member = np.indices((490, 5, n_members)).reshape(3, -1)
    valid = 801 + issue + lead
    values = expected[valid] + np.random.default_rng(1).normal(size=len(valid))
    return pd.DataFrame(
        {"issued": days[800 + issue], "member": member, "rain": values}, days[valid]
    )


@pytest.mark.parametrize("day", range(5))
def test_a_storm_on_any_day_shows_at_the_last_lead(fitted, day):
    storm = coming.copy()
    storm.iloc[day] += 10
    wet, dry = (fitted.forecast(record, future=future)["mean"] for future in (storm, coming))
    assert (wet - dry).iloc[-1] == pytest.approx(10 * KEPT ** (4 - day), abs=0.4)


@pytest.mark.parametrize("stated", [[0], [0, 1], [1, 6], [0, 200]])
def test_long_leads_see_every_step_once_in_few_inputs(stated):
    X, _ = make(100).set_params(ahead={"rain": stated}).examples(record, 100)
    spans = [list(map(int, name.removeprefix("rain_ahead").split("to"))) for name in list(X)[1:]]
    steps = sorted(k for span in spans for k in range(span[0], span[-1] + 1))
    assert steps == sorted({*range(stated[0], 100), *stated})
    assert len(spans) < 17
    near, far = spans[-1]
    window = record["rain"].rolling(far - near + 1).mean().shift(near - 100)
    np.testing.assert_allclose(X.iloc[:, -1], window[X.index])


def test_an_ensemble_is_the_mixture_of_its_members(fitted):
    offsets, limit = (-1.0, 0.0, 0.2, 3.0), flow[800] + 0.1
    found = fitted.forecast(record, future=ensemble(*offsets), threshold=limit, coverage=0.8)
    each = [fitted.forecast(record, future=coming + k, threshold=limit) for k in offsets]
    for name in ("mean", "p_above"):
        np.testing.assert_allclose(found[name], np.mean([m[name] for m in each], axis=0))
    for name, level in (("lower", 0.1), ("median", 0.5), ("upper", 0.9)):
        at = fitted.forecast(record, future=ensemble(*offsets), threshold=list(found[name]))
        np.testing.assert_allclose(np.diag(at.filter(like="p_above")), 1 - level, atol=0.005)


def test_a_path_keeps_to_one_member(fitted):
    paths = fitted.sample_paths(record, 4001, 0, future=ensemble(-3, 3))
    wet = paths > flow[[800, 801, 804], None]
    assert paths.shape == (3, 4001)
    assert (wet == wet[0]).all()
    assert wet[0].mean() == pytest.approx(0.5, abs=0.001)
    assert wet[0, :200].mean() == pytest.approx(0.5, abs=0.12)


@pytest.mark.long
def test_a_hindcast_on_archived_ensembles_is_calibrated(fitted):
    found, leads = fitted.hindcast(whole, days[800], future=archive(20)), np.array([1, 2, 5])
    spread = np.sqrt((1 + NOISE**2) * (1 - KEPT ** (2 * leads)) / (1 - KEPT**2))
    assert found["n"].tolist() == [490] * 3
    np.testing.assert_allclose(found["crps"], spread / np.sqrt(np.pi), rtol=0.12)
    np.testing.assert_allclose(found["coverage"], 0.87, atol=0.05)  # twenty members are few
    np.testing.assert_allclose(found["skill_ridge"], 0, atol=0.01)
    assert "observed" not in str(found)
    assert "the future of rain was taken as observed" in str(fitted.hindcast(whole, days[800]))


def test_a_hindcast_repeats_what_forecast_would_have_said(fitted):
    issues = archive(3)[lambda table: table["issued"].dt.day_of_week == 0]
    issues = issues[(issues["member"] < 2) | (issues.index - issues["issued"] < pd.Timedelta("3D"))]
    stale = issues.assign(rain=0.0)
    issues = pd.concat([issues.assign(issued=issues["issued"] + pd.Timedelta("6h")), stale])
    found = fitted.hindcast(whole, days[800], future=pl.from_pandas(issues.reset_index()))
    assert found["n"].tolist() == [70] * 3
    today = found.forecasts[5]["time"][9] - pd.Timedelta("5D")
    said = fitted.forecast(whole[:today], future=issues[issues["member"] < 2]).iloc[-1]
    for name in ("mean", "lower", "upper"):
        assert found.forecasts[5][name][9] == pytest.approx(said[name])


def test_this_mornings_issue_counts_though_the_record_ends_yesterday(fitted):
    issues = [(coming + k).assign(issued=days[799 + k] + pd.Timedelta("6h")) for k in (0, 1)]
    later = coming[1:].assign(issued=days[801])
    found = fitted.forecast(record, future=pd.concat([*issues, later]))
    pd.testing.assert_frame_equal(found, fitted.forecast(record, future=coming + 1))


def test_inputs_that_were_guessed_are_named(fitted):
    gappy = coming.copy()
    gappy.iloc[1] = np.nan
    found = fitted.forecast(record, future=gappy)
    assert found["guessed"].tolist() == ["", "rain_ahead0", "rain_ahead3"]
    assert "guessed" not in fitted.forecast(record, future=coming)
    plain = make([1, 2, 5]).set_params(estimator=Ridge()).fit(record)
    with pytest.warns(UserWarning, match="read as a code"):
        coded = plain.forecast(record, future=gappy.fillna(-9999))
    pd.testing.assert_frame_equal(coded, plain.forecast(record, future=gappy))


@pytest.mark.parametrize(
    ("future", "message"),
    [
        (coming[:3], "no row for 2022-03-14, which the leads need"),
        (coming.drop(days[802]), "no row for 2022-03-13"),
        (ensemble(0, 1)[:-7], "no row for 2022-03-14 in some members"),
        (ensemble(0, 1).drop(columns="member"), "repeated .* `member`"),
        (coming.rename(columns=str.upper), r"`future` has no column \['rain'\]"),
        (coming.resample("h").ffill(), "irregular"),
        (coming.assign(issued="today"), "`issued` must hold a date"),
        (coming.to_numpy(), "`future` must be a DataFrame"),
    ],
)
def test_a_future_that_does_not_match(fitted, future, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted.forecast(record, future=future)


def test_a_hindcast_needs_issue_times_and_a_future_needs_ahead(fitted):
    with pytest.raises(ValueError, match="needs a column `issued`"):
        fitted.hindcast(whole, days[800], future=whole)
    with pytest.raises(ValueError, match="`ahead` names none"):
        LagForecaster("flow", estimator=quick(0)).fit(record).forecast(record, future=coming)
