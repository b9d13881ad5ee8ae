"""A warm start reads the data afresh, so it learns whatever is new in them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, BayesianMLPRegressor, LagForecaster

from .conftest import brief, covered, persistent, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
x, noise, late = rng.uniform(0, 5, 360), 0.2 * rng.normal(size=360), np.arange(360) >= 300
coin = late & (rng.random(360) < 0.5)
sides = rng.choice(["left", "right"], 360)
NEWS = {
    "range": ({"x": x + 5 * late}, np.minimum(x + 5 * late, 5)),
    "level": ({"x": x, "side": np.where(coin, "middle", sides)}, x - 6 * coin),
    "constant": ({"x": x, "open": 1.0 * coin}, x + 6 * coin),
    "gaps": ({"x": x, "z": np.where(coin, np.nan, x % 1)}, x + 6 * coin),
}


def warm(**parameters):
    return BayesianMLPRegressor(warm_start=True, random_state=0, **parameters)


@pytest.mark.long
@pytest.mark.parametrize("news", NEWS)
def test_what_is_new_is_learnt(news):
    X, truth = pd.DataFrame(NEWS[news][0]), NEWS[news][1]
    model = warm().fit(X[~late], (truth + noise)[~late]).fit(X, truth + noise)
    assert rmse(model.predict(X[late]), truth[late]) < 0.15
    assert np.isnan(model.log_evidence_)


@pytest.mark.long
def test_many_levels_do_not_leak_the_target():
    rng = np.random.default_rng(1)
    site = rng.integers(0, 120, 2000)
    X = pd.DataFrame({"site": pd.Categorical(site), "x": rng.normal(size=2000)})
    y = rng.normal(size=120)[site] / 2 + X["x"] + rng.normal(size=2000)
    assert covered(warm().fit(X[:350], y[:350]).fit(X[:350], y[:350]), X[350:], y[350:]) > 0.86


@pytest.mark.long
@pytest.mark.parametrize("change", [{"noise": "heteroscedastic"}, {"hidden_layer_sizes": 3}])
def test_another_model_is_fitted_afresh(change):
    model = brief(2, warm_start=True).fit(x[:, None], x + noise).set_params(**change)
    fresh = brief(2).set_params(**change).fit(x[:, None], x + noise)
    assert model.fit(x[:, None], x + noise).log_evidence_ == fresh.log_evidence_


@pytest.mark.long
@pytest.mark.parametrize("cut", [300, 180, 60])
@pytest.mark.parametrize("classes", [False, True])
def test_new_rows_alone_are_refused_and_change_nothing(cut, classes):
    X, y = x[:, None], (x + noise > 2.5 if classes else x + noise)
    kind = BayesianMLPClassifier if classes else BayesianMLPRegressor
    model = kind(2, warm_start=True, n_steps=100).fit(X[:cut], y[:cut])
    before = model.predict_draws(X[:5])
    with pytest.raises(ValueError, match=rf"without most of the {cut} .*pass the earlier rows too"):
        model.fit(X[cut:], y[cut:])
    np.testing.assert_array_equal(model.predict_draws(X[:5]), before)


@pytest.mark.long
@pytest.mark.parametrize("rows", [slice(360), slice(60, 360)], ids=["grown", "window"])
def test_a_scaler_that_moves_every_input_is_no_obstacle(rows):
    model = make_pipeline(StandardScaler(), warm()).fit(x[:300, None], (x + noise)[:300])
    assert rmse(model.fit(x[rows, None], (x + noise)[rows]).predict(x[:, None]), x) < 0.1


def test_a_revised_record_is_learnt():
    record = pd.DataFrame({"flow": x}, pd.date_range("2020", periods=360))
    forecaster = LagForecaster("flow", estimator=brief(0)).fit(record[:300]).update(record + 10)
    assert forecaster.forecast(record + 10)["mean"].iloc[0] == pytest.approx(12.5, abs=0.5)


@pytest.mark.long
def test_a_search_is_updated_past_the_old_minimum():
    flow = 50 + 10 * np.exp(0.8 * persistent(np.random.default_rng(0), 0.7, 360))
    flow[340] = 45
    record = pd.DataFrame({"flow": flow}, pd.date_range("2020", periods=360))
    search = BayesFactorSearchCV(brief(0), {"hidden_layer_sizes": [0, 1]})
    forecaster = LagForecaster("flow", 1, {"flow": [0]}, estimator=search).fit(record[:300])
    fresh = LagForecaster(**forecaster.get_params(deep=False)).fit(record).forecast(record)
    columns = ["lower", "median", "upper"]
    updated = forecaster.update(record).forecast(record)
    np.testing.assert_allclose(updated[columns], fresh[columns], rtol=0.05)


@pytest.mark.long
def test_refits_of_a_few_dozen_rows_keep_their_chains_and_cover():
    X, y = make_friedman1(540, 6, noise=1.0, random_state=0)
    model, kept, held = warm().fit(X[:30], y[:30]), [], []
    for n in range(31, 41):
        kept.append(len(model.fit(X[:n], y[:n]).posterior_["sigma"]))
        held.append(covered(model, X[40:], y[40:]))
    assert np.mean(kept) > 3.5
    assert 0.8 < np.mean(held) < 0.98
