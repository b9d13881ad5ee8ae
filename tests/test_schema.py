"""Kinds, levels, codes and extremes mean the same in training and afterwards."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    GAMLPRegressor,
    LagForecaster,
    compare_models,
    inspection,
    metrics,
)

from .conftest import brief, persistent, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = rng.normal(50, 10, (700, 2))
noise = rng.normal(size=700)
truth = X @ [1, 0.5]
group = rng.integers(0, 3, 700)


@pytest.mark.long
@pytest.mark.parametrize(
    "levels",
    [["007", "07", "7"], ["01", "02", "10"], [str(10**18 + k) for k in range(3)]],
    ids=["padding", "stations", "serials"],
)
@pytest.mark.filterwarnings("ignore:.*differ only in case or spelling")
def test_digits_that_a_number_would_lose_are_levels(levels):
    frame = pd.DataFrame({"site": np.array(levels)[group[:150]]})
    means = np.array([5.0, -3, 9])[group[:150]]
    model = brief(0).fit(frame, means + 0.2 * noise[:150])
    alone = [model.predict(frame[k : k + 1])[0] for k in range(8)]
    np.testing.assert_allclose(alone, means[:8], atol=0.2)
    np.testing.assert_allclose(alone, model.predict(frame)[:8], atol=1e-4)


def test_a_level_is_matched_in_another_case_unless_that_is_ambiguous():
    frame = pd.DataFrame({"side": np.array(["Left", "right", "RIGHT"])[group[:150]]})
    with pytest.warns(UserWarning, match="differ only in case.*'RIGHT', 'right'"):
        model = brief(0).fit(frame, 4.0 * group[:150] + 0.2 * noise[:150])
    got = model.predict(pd.DataFrame({"side": [" left", "LEFT", "right", "RIGHT"]}))
    np.testing.assert_allclose(got, [0, 0, 4, 8], atol=0.2)
    with pytest.warns(UserWarning, match="'Right' in column 'side' could be any of"):
        assert model.predict(pd.DataFrame({"side": ["Right"]}), True)[1][0] > 1.5


def test_column_names_that_could_not_be_checked_later_are_refused():
    with pytest.raises(TypeError, match=r"rename\(columns=str\)"):
        brief(0).fit(pd.DataFrame(X, columns=["a", 1]), truth)
    model = brief(0).fit(pd.DataFrame(X[:50]), truth[:50])
    with pytest.raises(ValueError, match="order of fit"):
        model.predict(pd.DataFrame(X, columns=[1, 0]))


@pytest.mark.long
@pytest.mark.parametrize("code", [-9999, -6999, -99.9, 9999, -32768, 9.96921e36])
@pytest.mark.parametrize("share", [0.005, 0.7])
def test_a_code_is_a_gap_however_many_rows_have_it(code, share):
    lost = np.c_[np.arange(700) % 200 < 200 * share, np.zeros(700, dtype=bool)]
    coded, blank = np.where(lost, code, X), np.where(lost, np.nan, X)
    fits = [brief(2).fit(each[:300], (truth + noise)[:300]) for each in (coded, blank)]
    np.testing.assert_array_equal(fits[0].predict(coded), fits[1].predict(blank))
    curves = [
        inspection.response_curve(*pair, 0) for pair in zip(fits, (coded, blank), strict=True)
    ]
    np.testing.assert_allclose(curves[0]["value"], curves[1]["value"])


@pytest.mark.parametrize("code", [-9999, -777, 999])
def test_a_code_that_training_never_had_is_named(code):
    model = brief(0).fit(4 * X[:100] - 200, (truth + noise)[:100])  # from about -100 to 100
    with pytest.warns(UserWarning, match=f"{code}.*code for a missing value"):
        assert model.predict([[code, 0]])[0] == pytest.approx(75, abs=4)


def test_a_conventional_value_among_the_rest_is_a_number():
    inputs = np.r_[99, 99, 99, X[3:200, 0] + 20][:, None]
    model = brief(0).fit(inputs, inputs[:, 0] + 0.1 * noise[:200])
    assert model.predict([[99]])[0] == pytest.approx(99, abs=0.3)


def test_a_count_of_days_may_reach_99():
    days = np.arange(40.0)[:, None]
    model = brief(0).fit(days, days[:, 0] + 0.1 * noise[:40])
    assert model.predict([[99]])[0] == pytest.approx(99, abs=1)


def test_a_top_price_of_99_is_a_price():
    price = np.array([15.0, 39, 99])[group[:200]]
    assert brief(2).fit(group[:200, None], price).predict([[2]])[0] == pytest.approx(99, abs=3)
    model = brief(0).fit(price[:, None], price + noise[:200])
    assert model.predict([[70]])[0] == pytest.approx(70, abs=1)


def test_labels_that_are_codes_or_twins_are_named():
    model = BayesianMLPClassifier(0, n_steps=50, random_state=0)
    with pytest.raises(ValueError, match=r"y is -999 in \d+ rows.*Drop those rows"):
        model.fit(X, np.array([0, 1, -999])[group])
    with pytest.warns(UserWarning, match="'y' has levels that differ only in case"):
        model.fit(X, np.array(["no", "yes", "Yes"])[group])


def test_codes_in_y_are_left_out_of_the_fit_and_of_every_score():
    y, lost = truth + noise, np.arange(700) % 3 == 0
    coded = np.where(lost, -999, y)
    with pytest.warns(UserWarning, match=r"y is -999 in 100 rows \(0, 3, .*code for a missing"):
        model = brief(0).fit(X[:300], coded[:300])
    assert rmse(model.predict(X), truth) < 0.3
    assert metrics.neg_rmse(model, X, coded) == pytest.approx(-1, abs=0.1)
    np.testing.assert_array_equal(np.isnan(metrics.pit_values(model, X, coded)), lost)


@pytest.mark.long
@pytest.mark.parametrize("model", [brief(), GAMLPRegressor(random_state=0)], ids=["bayes", "ga"])
def test_real_extremes_are_learnt(model):
    area = np.r_[1500, 2400, 5200, 7000, X[4:300, 0] / 10][:, None]
    y = 3 * np.log(area[:, 0])
    model = clone(model).fit(area, y + 0.1 * noise[:300])
    assert rmse(model.predict(area[:4]), y[:4]) < 4  # the rest are 20 lower
    assert rmse(model.predict(area[4:]), y[4:]) < 0.1


@pytest.mark.long
def test_floods_that_follow_the_same_line_are_forecast():
    flow = np.r_[350, 420, 500, 580, X[4:400, 0] / 20][:, None]
    load = 3 * flow[:, 0] * np.exp(0.1 * noise[:400])
    medians = (
        BayesianMLPRegressor(random_state=0).fit(flow, load).predict_quantiles(flow[:4], [0.5])
    )
    np.testing.assert_allclose(medians, 3 * flow[:4], rtol=0.25)


@pytest.mark.long
def test_extreme_targets_that_the_inputs_explain_are_kept():
    frame = pd.DataFrame({"x": X[:400, 0], "wholesale": np.arange(400) < 4})
    y = np.where(frame["wholesale"], 8000, frame["x"]) + noise[:400]
    assert brief().fit(frame, y).predict(frame[:4]).min() > 4000


@pytest.mark.long
@pytest.mark.parametrize("model", [brief(), GAMLPRegressor(random_state=0)], ids=["bayes", "ga"])
@pytest.mark.parametrize("factor", [100, -1e6])
def test_one_slip_does_no_harm(model, factor):
    inputs, y = X[:300].copy(), (truth + noise)[:300]
    inputs[7, 0] *= factor
    assert rmse(clone(model).fit(inputs, y).predict(X[300:]), truth[300:]) < 0.8
    y[7] *= factor
    with pytest.warns(UserWarning, match=r"1 row \(7\), which is wildly unlike the rest"):
        assert rmse(clone(model).fit(X[:300], y).predict(X[300:]), truth[300:]) < 0.8


@pytest.mark.filterwarnings("ignore:.*a code for a missing value")
def test_a_search_scores_without_codes_under_any_scoring():
    y = np.where(np.arange(120) % 20, (truth + noise)[:120], -9999)
    search = BayesFactorSearchCV(brief(0), {}, cv=2, scoring="neg_max_error")
    with pytest.warns(UserWarning, match="6 rows.*left out of every fold"):
        search.fit(X[:120], y)
    assert search.score(X[:120], y) == -abs(search.predict(X[:120]) - y)[y > 0].max()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*wildly unlike the rest")
@pytest.mark.parametrize("model", [brief(2), GAMLPRegressor(2)], ids=["bayes", "ga"])
def test_a_slip_in_a_record_spoils_neither_the_spread_nor_the_baselines(model):
    level = 30 + persistent(np.random.default_rng(0), 0.8, 500)
    level[270] *= 100
    record = pd.DataFrame({"level": level}, pd.date_range("2020", periods=500))
    forecaster = LagForecaster("level", estimator=model, random_state=0).fit(record[:300])
    assert forecaster.sample_paths(record, 5000).std() == pytest.approx(0.6, rel=0.25)
    assert abs(forecaster.hindcast(record, record.index[300])["skill_ridge"][0]) < 0.1


@pytest.mark.long
def test_arrow_tables_in_samples_and_folds():
    frame, y = pd.DataFrame({"a": X[:90, 0], "b": X[:90, 1]}), (truth + noise)[:90]
    table, model = pa.Table.from_pandas(frame), brief(0).fit(frame, y)
    np.testing.assert_array_equal(model.sample_y(table, 5, 0), model.sample_y(frame, 5, 0))
    models = {"line": brief(0), "mean": DummyRegressor()}
    pairs = ((frame, y), (table, pa.array(y)))
    found = [compare_models(models, *pair, cv=3, random_state=0).summary() for pair in pairs]
    assert str(found[0]) == str(found[1])
