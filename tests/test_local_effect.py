"""Forecasts that use the errors of the nearest training rows, and of a row's own group."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from skbms import BayesFactorSearchCV, BayesianMLPClassifier
from skbms._predict.local import Testimony as Said

from .conftest import brief, covered, persistent, rmse


def field(rng, places, reach):
    """A Gaussian process of unit variance."""
    squares = ((places[:, None] - places) ** 2).sum(axis=2)
    covariance = np.exp(-squares / reach**2) + 1e-6 * np.eye(len(places))
    return np.linalg.cholesky(covariance) @ rng.normal(size=len(places)), covariance


@pytest.fixture(scope="module")
def terrain():
    """A trend, a field too fine for a linear model, two idle inputs, and noise of 0.3."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1600, 4))
    local, covariance = field(rng, X[:, :2], 0.08)
    y = 3 * X[:, 0] + 3 * X[:, 1] + local + 0.3 * rng.normal(size=1600)
    return brief(0).fit(X[:800], y[:800]), X, y, covariance


def test_it_comes_near_to_kriging_with_the_true_covariance(terrain):
    model, X, y, covariance = terrain
    trend = 3 * X[:, :2].sum(axis=1)
    weights = np.linalg.solve(covariance[:800, :800] + 0.09 * np.eye(800), (y - trend)[:800])
    best = rmse(trend[800:] + covariance[800:, :800] @ weights, y[800:])
    assert model.local_effect_
    assert rmse(model.predict(X[800:]), y[800:]) < 1.3 * best < 0.6 * (y - trend).std()
    assert 0.86 < covered(model, X[800:], y[800:]) < 0.95


def test_every_method_tells_the_same_story(terrain):
    model, X = terrain[0], terrain[1][800:806]
    mean, std = model.predict(X, return_std=True)
    samples, quartiles = model.sample_y(X, 20_000, 0), model.predict_quantiles(X, [0.25, 0.75])
    np.testing.assert_allclose(samples.mean(axis=1), mean, atol=0.03)
    np.testing.assert_allclose(samples.std(axis=1), std, rtol=0.04)
    np.testing.assert_allclose(model.predict_draws(X).mean(axis=1), mean, atol=0.05)
    np.testing.assert_allclose(model.predict_cdf(X, quartiles[:, 1]), 0.75, atol=1e-3)
    slope = (model.predict_cdf(X, mean + 0.01) - model.predict_cdf(X, mean - 0.01)) / 0.02
    np.testing.assert_allclose(np.exp(model.log_predictive_density(X, mean)), slope, rtol=5e-3)


def test_a_row_is_forecast_alike_alone_and_after_storage(terrain):
    model, X = terrain[0], terrain[1][800:900]
    alone = [pickle.loads(pickle.dumps(model)).predict_interval(row[None])[0] for row in X[:5]]
    np.testing.assert_allclose(alone, model.predict_interval(X)[:5], rtol=1e-5)


def test_samples_at_like_inputs_go_together(terrain):
    X = np.array([[0.5] * 4, [0.505, 0.5, 0.5, 0.5], [0.1, 0.9, 0.5, 0.5]])
    near, far = np.corrcoef(terrain[0].sample_y(X, 4000, 0))[0, 1:]
    assert near > 0.3 > 0.15 > abs(far)


def test_false_stores_no_rows_and_leaves_the_evidence_alone(terrain):
    model, X, y, _ = terrain
    without = brief(0, local_effect=False).fit(X[:800], y[:800])
    assert not without.local_effect_
    assert without.result_.errors is None
    assert without.log_evidence_ == model.log_evidence_
    with pytest.raises(ValueError, match="local_effect"):
        brief(local_effect=True).fit(X, y)


@pytest.mark.long
def test_independent_errors_seldom_get_one():
    found = []
    for rng in map(np.random.default_rng, range(12)):
        X = rng.normal(size=(300, 3))
        found.append(brief(0).fit(X, X[:, 0] + rng.normal(size=300)).local_effect_)
    assert sum(found) <= 1


@pytest.mark.long
def test_neighbours_in_time_are_no_gain():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(persistent(rng, 0.99, 1500, 4), pd.date_range("2020", periods=1500))
    y = X.sum(axis=1) + persistent(rng, 0.9, 1500)
    assert not brief(0).fit(X, y).local_effect_
    assert not brief(0).fit(X.to_numpy(), y.to_numpy()).local_effect_


def test_rows_that_recur_are_recalled_and_replicates_are_not():
    rng = np.random.default_rng(0)
    X, errors, rows = rng.normal(size=(500, 3)), rng.normal(size=500), rng.integers(400, size=600)
    seen, y = np.unique(rows), X[:, 0] + errors
    copies = brief(0).fit(X[rows], y[rows])
    assert rmse(copies.predict(X[seen]), y[seen]) < 0.2
    assert 0.85 < covered(copies, X[400:], y[400:]) < 0.96
    replicates = brief(0).fit(X[rows], X[rows, 0] + rng.normal(size=600))
    assert 0.85 < covered(replicates, X, y) < 0.95


def test_classes_gain_too():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1400, 2))
    y = 3 * field(rng, X, 0.1)[0] + rng.logistic(size=1400) > 0
    model = BayesianMLPClassifier(0, n_steps=100, random_state=0).fit(X[:700], y[:700])
    chances, (lower, upper) = model.predict_proba(X[700:]), model.predict_proba_interval(X[700:]).T
    assert log_loss(y[700:], chances) < 0.8 * log_loss(y[700:], np.full(700, y.mean()))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert ((lower <= chances.T) & (upper >= chances.T)).mean() > 0.98


def test_testimony_on_a_group_is_the_conditional_normal():
    share, errors = 0.4, np.array([0.3, 1.2, -0.1, 0.9])
    weights = np.linalg.solve(share + (1 - share) * np.eye(4), np.full(4, share))
    said = Said.of(np.array([[share]]), np.array([[4.0]]), errors.mean().reshape(1, 1, 1))
    assert said.mean[0, 0] == pytest.approx(weights @ errors)
    assert said.variance()[0] == pytest.approx(1 - share * weights.sum())


@pytest.fixture(scope="module")
def sites():
    """Sixty sites with offsets of spread 1, and noise of 0.5. Training has the first forty."""
    rng = np.random.default_rng(0)
    site, X = np.tile(np.arange(60), 30), rng.normal(size=(1800, 2))
    y = X[:, 0] + rng.normal(size=60)[site] + 0.5 * rng.normal(size=1800)
    first = np.arange(1800) < 900
    return X, y, site, first & (site < 40), ~first & (site < 40), site >= 40


@pytest.mark.parametrize("searched", [False, True])
def test_a_known_group_has_its_offset_and_a_new_one_is_wider(sites, searched):
    X, y, site, train, known, new = sites
    model = BayesFactorSearchCV(brief(0), {}) if searched else brief(0)
    model.fit(X[train], y[train], groups=site[train])
    assert rmse(model.predict(X[known], groups=site[known] * 1.0), y[known]) < 0.56
    for rows, width in ((known, 1.7), (new, 3.7)):
        lower, upper = model.predict_interval(X[rows], groups=site[rows]).T
        assert np.mean((lower < y[rows]) & (y[rows] < upper)) > 0.84
        assert np.mean(upper - lower) == pytest.approx(width, rel=0.2)
    np.testing.assert_array_equal(model.predict(X[new]), model.predict(X[new], groups=site[new]))
    samples = model.sample_y(X[:4], 4000, 0, groups=[0, 0, 50, 50])
    assert np.corrcoef(samples)[0, 1] < 0.25 < 0.7 < np.corrcoef(samples)[2, 3]


def test_a_station_in_the_index_is_known_by_its_name(sites):
    X, y, site, train, known, _ = sites
    days = pd.Timestamp("2020") + pd.to_timedelta(np.arange(1800) // 60, "D")
    frame = pd.DataFrame(X, pd.MultiIndex.from_arrays([[f"gauge {k}" for k in site], days]))
    model, some = brief(0).fit(frame[train], y[train]), known & (site > 20)
    assert rmse(model.predict(frame[some]), y[some]) < 0.58


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_is_mostly_zero_keeps_its_mean(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 3))
    y = rng.poisson(np.exp(-1.5 + 0.5 * X[:, 0]) * rng.gamma(0.5, 2, 1200))
    model = brief().fit(X, y)
    assert not model.local_effect_
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_field_that_is_mostly_under_a_floor_keeps_its_mean():
    rng = np.random.default_rng(0)
    X, frequencies = rng.random((4500, 2)), 25 * rng.normal(size=(2, 200))
    field = np.cos(X @ frequencies + rng.uniform(0, 2 * np.pi, 200)).sum(axis=1) / 10
    y = np.maximum(field - 0.8 + 0.3 * rng.normal(size=4500), 0)
    model = brief(4).fit(X[:1500], y[:1500])
    found = model.predict(X[1500:])
    assert rmse(found, y[1500:]) < 0.7 * y.std()
    assert found.mean() == pytest.approx(y[:1500].mean(), rel=0.1)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_large_offsets_of_a_few_groups_are_no_second_component(seed):
    rng = np.random.default_rng(seed)
    site, X = np.arange(1600) % 8, rng.normal(size=(1600, 2))
    y = X[:, 0] + 2 * rng.normal(size=8)[site] + 0.5 * rng.normal(size=1600)
    model = brief().fit(X[:800], y[:800], groups=site[:800])
    assert np.diff(model.predict_interval(X[800:], groups=site[800:])).mean() < 2.4
    assert rmse(model.predict_draws(X[800:], groups=site[800:]).mean(axis=1), y[800:]) < 0.7
