"""Bayes factors by bridging, and leave-one-out densities."""

import numpy as np
import pytest
from scipy.special import logsumexp

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, BayesianMLPRegressor, select_inputs
from skbms._core.distributions.loo import smoothed_weights
from skbms._core.sampling.bridges import bennett, cross
from skbms._data.reading.frames import read_inputs
from skbms._data.rows.design import Design
from skbms.diagnostics import leave_one_out
from skbms.search._ranking import Link, combine

from .conftest import brief, persistent, plain, quick
from .reference import brute_force_class_evidence, brute_force_evidence
from .test_evidence import x, y

LABELS = np.array([0, 1, 0, 1, 2, 2, 1, 0])


def bridged(model, target, sizes):
    columns, design = read_inputs(x[:, None]), Design.read(x[:, None])
    data = model._prepare(columns, target, design)
    models = [model._model(data, (size,)) for size in sizes]
    start = model.set_params(hidden_layer_sizes=sizes[0]).fit(x[:, None], target).result_.ends
    return np.mean([cross(data.rows, models, start, 600, seed).log_ratio for seed in range(12)])


@pytest.mark.parametrize("sizes", [(1, 2, 3, 4), (4, 3, 2, 1)])
@pytest.mark.parametrize(("noise", "activation"), [("gaussian", "tanh"), ("auto", "auto")])
def test_a_bridge_against_brute_force(sizes, noise, activation):
    bent = y * np.sign(abs(x) - 0.65)  # which one unit cannot fit
    small, large = (
        brute_force_evidence(x, bent, size, "ard", noise, activation=activation) for size in (1, 4)
    )
    model = quick(noise=noise, activation=activation)
    assert bridged(model, bent, sizes) == pytest.approx(large - small, abs=0.15)


def test_a_bridge_for_classes_against_brute_force():
    small, large = (brute_force_class_evidence(x, LABELS, size, "ard", "auto") for size in (1, 3))
    model = BayesianMLPClassifier(n_steps=200, input_transform=None, random_state=0)
    assert bridged(model, LABELS, (1, 2, 3)) == pytest.approx(large - small, abs=0.15)


def test_bennetts_ratio_and_its_error_for_normal_work():
    rng = np.random.default_rng(0)
    found = [
        bennett(rng.normal(3 - 2, 2, (40, 1)), rng.normal(3 + 2, 2, (40, 1))) for _ in range(200)
    ]
    values = np.array([crossing.log_ratio for crossing in found])
    assert values.mean() == pytest.approx(3, abs=0.07)
    assert 1 < np.mean([crossing.variance for crossing in found]) / values.var() < 2
    assert bennett(rng.normal(-50, 2, (40, 1)), rng.normal(50, 2, (40, 1))).variance == np.inf


def test_links_and_anneals_combine_as_least_squares():
    values, errors = np.array([0.0, 5.0, 4.0]), np.array([1.0, 3.0, 2.0])
    got, covariance = combine(values, errors, [Link(0, 1, 2.0, 0.5), Link(1, 2, -1.0, 0.2)])
    design = np.vstack([np.eye(3), [-1, 1, 0], [0, -1, 1]]) / np.c_[[1, 3, 2, 0.5, 0.2]]
    expected = np.linalg.lstsq(design, np.array([0, 5 / 3, 2, 4, -5]), rcond=None)[0]
    np.testing.assert_allclose(got, expected)
    np.testing.assert_allclose(covariance, np.linalg.inv(design.T @ design))


def test_a_search_states_the_smaller_error_of_a_bridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6))
    target = np.tanh(X[:, 0]) + rng.normal(size=300)
    search = BayesFactorSearchCV(quick(n_steps=300), {"hidden_layer_sizes": [6, 8]}, threshold=50)
    results = search.fit(X, target).cv_results_
    at = results["params"].index({"hidden_layer_sizes": 8})
    alone = [quick(size, n_steps=300).fit(X, target).log_evidence_se_ for size in (6, 8)]
    assert results["ln_bf_se"][at] < np.hypot(*alone) / 2


def test_smoothing_matches_arviz():
    from arviz_stats.base import array_stats

    log_ratios = np.random.default_rng(0).standard_t(8, (30, 400)) * np.c_[np.linspace(0.2, 2, 30)]
    theirs = array_stats.psislw(-log_ratios)
    for got, expected in zip(smoothed_weights(log_ratios), theirs, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-6)


@pytest.mark.parametrize("grouped", [False, True])
def test_leave_one_out_against_real_refits(grouped):
    rng = np.random.default_rng(0)
    site = np.arange(48) // 4
    X = rng.normal(size=(48, 3)) * 0.3 + rng.normal(size=(12, 3))[site]
    target = X[:, 0] + grouped * rng.normal(size=12)[site] + 0.5 * rng.normal(size=48)
    blocks, share = (site, 0.4) if grouped else (np.arange(48), None)
    model = plain(0, n_steps=600, n_draws=250, effective_n_samples=share, random_state=0)
    refits = np.empty(48)
    for rows in (blocks == block for block in np.unique(blocks)):
        refits[rows] = model.fit(X[~rows], target[~rows]).log_predictive_density(
            X[rows], target[rows]
        )
    groups = site if grouped else None  # one run's Monte Carlo error is then about 0.015
    runs = [
        leave_one_out(model.set_params(random_state=k).fit(X, target, groups=groups))
        for k in range(6)
    ]
    found = runs[0]
    in_sample = np.mean(logsumexp(found.log_likelihood, axis=0) - np.log(1000))
    assert np.mean([run.log_density for run in runs]) == pytest.approx(refits.mean(), abs=0.03)
    assert in_sample > refits.mean() + 0.06
    assert np.corrcoef(found.pointwise, refits[np.argsort(target)])[0, 1] > 0.98


def test_a_few_of_thirty_lags():
    import pandas as pd

    rng = np.random.default_rng(0)
    rain = pd.Series(persistent(rng, 0.5, 630))
    X = pd.DataFrame({f"rain_lag{k}": rain.shift(k) for k in range(30)})[30:]
    target = X["rain_lag2"] + np.tanh(2 * X["rain_lag11"]) - 0.4 * X["rain_lag25"]
    found = select_inputs(
        X, target + 0.3 * rng.normal(size=600), brief(4, n_steps=1000, n_chains=4)
    )
    assert sorted(found.keep) == ["rain_lag11", "rain_lag2", "rain_lag25"]
    assert found.verdict.startswith("Keep 3 of 30 inputs: rain_lag")
    assert found.search.score(X, target) > 0.97
    with pytest.raises(TypeError, match="must be a Bayesian"):
        select_inputs(X, target, BayesFactorSearchCV(BayesianMLPRegressor()))
