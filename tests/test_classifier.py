import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, compare_models, inspection
from skbms.diagnostics import check_redundancy, leave_one_out

from .conftest import persistent
from .reference import brute_force_class_evidence

rng = np.random.default_rng(0)
X = rng.normal(size=(2000, 2))
chance = expit(0.5 + 1.5 * X[:, 0])
y = rng.random(2000) < chance
ring = np.digitize(np.hypot(*X.T) + 0.15 * rng.normal(size=2000), [0.8, 1.5])


def brief(size=4, **parameters):
    return BayesianMLPClassifier(size, **{"n_steps": 300, "random_state": 0} | parameters)


@pytest.mark.long
@pytest.mark.parametrize("labels", [[0, 0, 1, 0, 1, 1, 0, 1, 1], [0, 0, 1, 0, 1, 2, 1, 2, 2]])
@pytest.mark.parametrize(
    ("size", "prior", "activation"),
    [(0, "gaussian", "tanh"), (0, "ard", "tanh"), (1, "ard", "tanh"), (2, "ard", "auto")],
)
def test_the_evidence_against_brute_force(labels, size, prior, activation):
    x, labels = np.linspace(-2, 2, 9) ** 3, np.array(labels)
    model = brief(size, prior=prior, activation=activation, n_steps=10_000, input_transform=None)
    truth = brute_force_class_evidence(x, labels, size, prior, activation)
    assert model.fit(x[:, None], labels).log_evidence_ == pytest.approx(truth, abs=0.15)


@pytest.mark.long
def test_size_zero_is_logistic_regression():
    model, peer = (
        brief(0, n_draws=200).fit(X, y),
        LogisticRegression(alpha=1e-9, tol=1e-8).fit(X, y),
    )
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=0.01)
    deviance = 2 * log_loss(y, peer.predict_proba(X), normalize=False)
    assert model.aic_ == pytest.approx(deviance + 6, abs=0.05)
    assert model.bic_ == pytest.approx(deviance + 3 * np.log(2000), abs=0.05)
    design, p = np.c_[X, np.ones(2000)], peer.predict_proba(X)[:, 1]
    covariance = np.linalg.inv(design.T @ (design * (p * (1 - p))[:, None]))
    wald = 2 * 1.645 * p * (1 - p) * np.sqrt(np.einsum("ni,ij,nj->n", design, covariance, design))
    widths = np.diff(model.predict_proba_interval(X))[:, 1, 0]
    assert np.median(widths / wald) == pytest.approx(1, abs=0.12)
    assert model.posterior_["output_weights"].shape == (6, 200, 2)


@pytest.mark.long
@pytest.mark.parametrize(
    "labels",
    [
        np.where(y, "wet", "dry"),
        pd.Series(np.where(y, "wet", "dry"), dtype="category"),
        pl.Series(np.where(y, 7, -1)),
        pd.Series(y, dtype="boolean"),
        y * 1.0,
    ],
)
def test_any_labels(labels):
    model = brief().fit(X[:200], labels[:200])
    np.testing.assert_array_equal(model.classes_, np.unique(np.array(list(labels))))
    np.testing.assert_array_equal(
        model.predict_proba(X), brief().fit(X[:200], y[:200]).predict_proba(X)
    )
    assert pickle.loads(pickle.dumps(model)).score(X, list(labels)) > 0.7


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["dry"] * 50, "only one class, 'dry'"),
        (X[:50, 0], "continuous.*BayesianMLPRegressor"),
        (["dry", "wet"] * 24 + [None, "wet"], r"no label in 1 row \(48\)"),
        (np.r_[np.nan, y[:49]], r"no label in 1 row \(0\)"),
        (np.array(["dry", 1] * 25, dtype=object), "mixes text and numbers"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        brief().fit(X[:50], labels)


@pytest.mark.long
@pytest.mark.parametrize("size", [0, (16, 16)])
def test_separable_data_and_a_lone_row_leave_room_for_doubt(size):
    for labels in (X[:100, 0] > 0, np.r_[2, X[1:100, 0] > 0]):
        chances = brief(size).fit(X[:100], labels).predict_proba(np.r_[X, 1e6 * X[:5]])
        assert 0 < chances.min() < chances.max() < 1
        np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.long
def test_dependent_rows_count_for_less():
    rng = np.random.default_rng(0)
    inputs = persistent(rng, 0.95, 1000, 2)
    labels = inputs[:, 0] + persistent(rng, 0.95, 1000) > 0
    frame = pd.DataFrame(inputs, pd.date_range("2020", periods=1000))
    assert brief(0).fit(frame, labels).effective_n_samples_ < 250
    assert brief(0).fit(X[:1000], y[:1000]).effective_n_samples_ == 1000


@pytest.mark.long
def test_the_search_is_a_classifier():
    grid = {"hidden_layer_sizes": [0, 6]}
    search = BayesFactorSearchCV(brief(n_steps=1000), grid, cv=2, scoring="neg_log_loss")
    assert is_classifier(search)
    assert not hasattr(search, "predict_interval")
    assert search.fit(X[:400], y[:400]).best_params_ == {"hidden_layer_sizes": 0}
    assert search.fit(X[:400], ring[:400]).best_params_["hidden_layer_sizes"] >= 3
    assert np.mean(search.predict(X) == ring) > 0.8
    assert search.score(X, ring) == pytest.approx(-log_loss(ring, search.predict_proba(X)))
    assert leave_one_out(search).log_density == pytest.approx(search.score(X, ring), abs=0.08)
    assert "RMSE" not in search.summary()
    mixed = BayesFactorSearchCV(brief(), {"hidden_layer_sizes": [1, 2]}, average=True)
    bounds = mixed.fit(X[:400], y[:400]).predict_proba_interval(X)
    assert np.mean((bounds[:, 1, 0] < chance) & (chance < bounds[:, 1, 1])) > 0.7


@pytest.mark.long
def test_comparison_inspection_and_redundancy():
    models = {"network": brief(6), "logistic": LogisticRegression()}
    result = compare_models(models, X[:400], ring[:400], cv=4, scoring="neg_log_loss")
    assert result.contrast("network", "logistic").p_better > 0.99
    model = brief(4, activation="tanh").fit(X, y)
    curve = inspection.response_curve(model, X, 0)
    np.testing.assert_allclose(curve["response"], expit(0.5 + 1.5 * curve["value"]), atol=0.07)
    assert inspection.input_relevance(model, X)["input"] == ["x0", "x1"]
    assert len(check_redundancy(model).units) >= 2
    rings = brief(6).fit(X[:400], ring[:400])
    assert check_redundancy(rings).n_redundant < 4
    curve = inspection.response_curve(rings, X, 0, n_points=5)
    assert curve["class"] == [0, 1, 2] * 5
    np.testing.assert_allclose(curve["response"].reshape(5, 3).sum(axis=1), 1)
