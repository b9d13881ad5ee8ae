"""Explanations of a forecast, against enumeration, shap and known truths."""

import pickle
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, BayesianMLPRegressor
from skbms.inspection import (
    explain,
    input_relevance,
    response_curve,
    response_surface,
    sensitivities,
)

from .conftest import brief

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 4)), columns=["a", "b", "c", "idle"])
X["kind"] = rng.choice(["low", "high", "usual"], 600)
y = np.exp(0.4 * (X.a + X.b * X.c + (X.kind == "high") * X.a + 0.3 * rng.normal(size=600)))
X.loc[3::40, "b"] = np.nan


@pytest.fixture(scope="module")
def model():
    return brief().fit(X, y)


def enumerated(predict, row, background):
    """Shapley's own formula."""
    width, values = row.shape[1], {}
    for taken in product((False, True), repeat=width):
        cells = {name: row[name].iloc[0] for name in row.columns[list(taken)]}
        values[taken] = predict(background.assign(**cells)).mean()
    return [
        sum(
            (values[(*s[:k], True, *s[k + 1 :])] - v) / width / comb(width - 1, sum(s))
            for s, v in values.items()
            if not s[k]
        )
        for k in range(width)
    ]


@pytest.mark.long
@pytest.mark.parametrize("size", [1, 60, 600])
@pytest.mark.parametrize("row", [3, 8])
def test_contributions_match_enumeration_and_add_up(model, size, row):
    found = explain(model, X[row : row + 1], X[-size:])
    exact = enumerated(model.predict, X[row : row + 1], X[-size:])
    np.testing.assert_allclose(found.contributions[0], exact, atol=0.05 * y.std())
    gap = model.predict(X[row : row + 1])[0] - model.predict(X[-size:]).mean()
    assert found["contribution"].sum() == pytest.approx(gap, abs=1e-5)
    assert list(found) == ["input", "value", "contribution", "lower", "upper"]
    assert found["input"][0] == X.columns[abs(found.contributions[0]).argmax()]


@pytest.mark.long
def test_contributions_match_shap():
    import shap

    numbers = X[["a", "c", "idle"]].assign(b=X["b"].fillna(0)).to_numpy()
    model = brief().fit(numbers, y)
    theirs = shap.KernelExplainer(model.predict, numbers[:50]).shap_values(numbers[60:64])
    ours = explain(model, numbers[60:64], numbers[:50])
    np.testing.assert_allclose(ours.contributions, theirs, atol=0.02 * y.std())


@pytest.mark.long
def test_a_row_is_explained_alone_from_what_the_model_holds(model):
    many, alone = explain(model, X[:4]), explain(pickle.loads(pickle.dumps(model)), X.iloc[3])
    np.testing.assert_allclose(many.contributions[3], alone.contributions[0], atol=1e-6)
    np.testing.assert_allclose(
        many.baseline + many.contributions.sum(1), model.predict(X[:4]), 1e-5
    )
    assert many.baseline == pytest.approx(model.predict(X).mean(), abs=0.1 * y.std())
    assert many["row"] == np.repeat(range(4), 5).tolist()
    polars = explain(model, pl.from_pandas(X[:4]))
    np.testing.assert_allclose(polars["lower"], many["lower"])
    with pytest.raises(ValueError, match="Pass `background`"):
        explain(brief(0, local_effect=False).fit(X, y), X[:1])


def test_a_quantile_in_place_of_the_mean(model):
    def predict(table):
        return model.predict_quantiles(table, [0.9])[:, 0]

    found = explain(model, X[:1], X[-30:], quantile=0.9)
    exact = enumerated(predict, X[:1], X[-30:])
    np.testing.assert_allclose(found.contributions[0], exact, atol=0.05 * y.std())
    curve = response_curve(model, X[:50], "a", n_points=3, quantile=0.9)
    expected = [predict(X[:50].assign(a=value)).mean() for value in curve["value"]]
    np.testing.assert_allclose(curve["response"], expected, rtol=1e-4)


@pytest.mark.long
def test_pipelines_searches_classes_and_stations():
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    search = BayesFactorSearchCV(brief(0), {"hidden_layer_sizes": [0, 2]}, average=True)
    for estimator in (make_pipeline(encode, brief(2)), search):
        found = explain(estimator.fit(X[:200], y[:200]), X[:1], X[-20:])
        exact = enumerated(estimator.predict, X[:1], X[-20:])
        np.testing.assert_allclose(found.contributions[0], exact, atol=0.05 * y.std())
    classes = BayesianMLPClassifier(2, n_steps=100, random_state=0).fit(
        X, np.digitize(y, [0.8, 1.3])
    )
    found = explain(classes, X[:2])
    chances = found.baseline + found.contributions.sum(axis=1)
    np.testing.assert_allclose(chances, classes.predict_proba(X[:2]), atol=1e-6)
    index = pd.MultiIndex.from_product([range(20), pd.date_range("2020", periods=30)])
    table, shifted = X.set_axis(index), np.log(y.to_numpy()) + np.repeat(rng.normal(size=20), 30)
    found = explain(model := brief(0).fit(table, shifted), table[:1])
    assert "(station)" in found["input"]
    assert found.baseline + found["contribution"].sum() == pytest.approx(
        model.predict(table[:1])[0], abs=1e-5
    )


@pytest.mark.long
def test_claims_that_are_mostly_zero_are_explained_by_their_mean():
    rng = np.random.default_rng(1)
    risks = pd.DataFrame(rng.normal(size=(800, 3)), columns=["risk", "size", "junk"])
    claims = np.exp(7 + 0.5 * risks["size"] + 0.5 * rng.normal(size=800))
    model = brief().fit(risks, claims * (rng.random(800) < expit(risks.risk - 2)))
    some = risks[:200]
    curve = response_curve(model, some, "risk", n_points=4)
    means = [model.predict(some.assign(risk=value)).mean() for value in curve["value"]]
    np.testing.assert_allclose(curve["response"], means, rtol=1e-4)
    assert (curve["lower"] < curve["response"]).all() and (curve["upper"] > curve["response"]).all()
    assert input_relevance(model, risks)["input"] == ["risk", "size", "junk"]
    slope = np.mean(model.predict(some + np.array([0.05, 0, 0])) - model.predict(some)) / 0.05
    assert sensitivities(model, some)["slope"][0] == pytest.approx(slope, rel=0.15)


def test_a_surface_is_the_mean_forecast_at_each_pair(model):
    found = pd.DataFrame(response_surface(model, X[:40], ["a", "kind"], n_points=4))
    expected = [
        model.predict(X[:40].assign(a=a, kind=k)).mean() for a, k in found.iloc[:, :2].values
    ]
    assert len(found) == 12
    np.testing.assert_allclose(found["response"], expected, rtol=1e-4)
    with pytest.raises(ValueError, match="two different inputs"):
        response_surface(model, X, ["a", 0])


def test_intervals_match_least_squares():
    numbers = rng.normal(size=(400, 2))
    target = numbers @ [2, -1] + rng.normal(size=400)
    model = BayesianMLPRegressor(0, noise="gaussian", n_draws=200, random_state=0)
    found = explain(model.fit(numbers, target), [[2.0, -1.0]], np.zeros((1, 2)))
    np.testing.assert_allclose(found["upper"] - found["lower"], 3.29 * np.r_[2, 1] / 20, rtol=0.15)


def test_one_row_has_slopes(model):
    slope = np.diff(model.predict(X.iloc[[0, 0]].assign(a=X.a[0] + np.array([-0.05, 0.05])))) / 0.1
    assert sensitivities(model, X[:1], features="a")["slope"] == pytest.approx(slope, rel=0.05)
