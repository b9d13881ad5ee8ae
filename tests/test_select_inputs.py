import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    InputSelector,
    select_inputs,
)

from .conftest import brief, persistent


@pytest.mark.long
def test_a_few_of_thirty_lags():
    rng = np.random.default_rng(0)
    rain = pd.Series(persistent(rng, 0.5, 630))
    X = pd.DataFrame({f"rain_lag{k}": rain.shift(k) for k in range(30)})[30:]
    target = X["rain_lag2"] + np.tanh(2 * X["rain_lag11"]) - 0.4 * X["rain_lag25"]
    found = select_inputs(
        X, target + 0.3 * rng.normal(size=600), brief(4, n_steps=1000, n_chains=4)
    )
    assert sorted(found.keep) == ["rain_lag11", "rain_lag2", "rain_lag25"]
    assert found.verdict.startswith("Keep 3 of 30 inputs: rain_lag")
    assert found["ruled out by"].index("") == 3
    assert found.search.score(X, target) > 0.97
    with pytest.raises(TypeError, match="must be a Bayesian"):
        select_inputs(X, target, BayesFactorSearchCV(BayesianMLPRegressor()))


@pytest.mark.long
def test_a_selector_hands_a_raw_frame_down_a_pipeline():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(240, 3)), pd.date_range("2020", periods=240), list("abc"))
    X["site"] = pd.Categorical(rng.choice(["up", "down"], 240))
    y = 2 * X["b"] + 3 * (X["site"] == "up") + 0.3 * rng.normal(size=240)
    X.iloc[5, 0] = np.nan
    pipeline = make_pipeline(InputSelector(brief(0)), brief(0))
    assert cross_val_score(pipeline, X, y, cv=2).min() > 0.97
    selector = pickle.loads(pickle.dumps(pipeline.fit(X, y)))[0]
    pd.testing.assert_frame_equal(selector.transform(X), X[["b", "site"]])
    assert selector.get_feature_names_out().tolist() == ["b", "site"]
    assert selector.summary().verdict.startswith("Keep 2 of 4 inputs")
    with pytest.raises(ValueError, match="same order"):
        selector.transform(X[["b", "a", "c", "site"]])


@pytest.mark.long
@pytest.mark.parametrize("classes", [False, True])
def test_noise_needs_no_input(classes):
    X, noise = np.split(np.random.default_rng(0).normal(size=(200, 4)), [3], axis=1)
    y = noise[:, 0] > 0 if classes else noise[:, 0]
    model = (BayesianMLPClassifier if classes else BayesianMLPRegressor)(0, random_state=0)
    found = select_inputs(X, y, model)
    assert found.keep == []
    assert found.verdict == "Keep 0 of 3 inputs: none was shown to help."
    assert np.ptp(found.search.predict(X) * 1.0) < 1e-6
    assert InputSelector(model).fit_transform(X, y).shape == (200, 1)
