"""The approximate sampler against exact answers, and the choice between the two."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, BayesianMLPRegressor
from skbms.metrics import neg_crps

from .conftest import covered, persistent, plain, rmse


def default(**parameters):
    return BayesianMLPRegressor(**{"random_state": 0, "n_chains": 2} | parameters)


@pytest.mark.long
@pytest.mark.parametrize(
    ("n", "share", "uneven"),
    [
        (300, None, False),
        (5000, None, False),
        (5000, 0.05, False),
        (5000, None, True),
        (60_000, None, False),
    ],
)
def test_a_linear_posterior_against_its_closed_form(n, share, uneven):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 6)) + 2 * rng.normal(size=(n, 1))
    y, new = X[:, :3].sum(axis=1) + 2 * rng.normal(size=n), 2 * rng.normal(size=(200, 6))
    weight = rng.lognormal(0, 1, n) if uneven else np.ones(n)
    model = plain(0, prior="gaussian", sampler="minibatch", effective_n_samples=share)
    draws = model.set_params(random_state=0).fit(X, y, weight).predict_draws(new)

    weight = weight * model.effective_n_samples_ / weight.sum()
    A, B = (np.c_[Z - X.mean(axis=0), np.ones(len(Z))] for Z in (X, new))
    prior = np.diag(np.r_[6 * X.var(axis=0), 1]) / y.var()
    covariance = np.linalg.inv((A.T * weight) @ A / 4 + prior)
    mean = y.mean() + B @ covariance @ (A.T * weight) @ (y - y.mean()) / 4
    spread = np.sqrt(np.einsum("ni,ij,nj->n", B, covariance, B))
    assert rmse((draws.mean(axis=1) - mean) / spread, 0) < 0.3
    assert np.mean(draws.std(axis=1) / spread) == pytest.approx(1, abs=0.2)


@pytest.mark.long
def test_a_network_against_the_exact_sampler():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3500, 4))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * np.exp(X[:, 3] / 2) * rng.normal(size=3500)
    fits = [
        default(hidden_layer_sizes=(16, 16), sampler=sampler, n_chains=4).fit(X[:2500], y[:2500])
        for sampler in ("hybrid", "minibatch")
    ]
    exact, rough = (fit.predict_draws(X[2500:]) for fit in fits)
    spread = exact.std(axis=1)
    assert np.median(abs(rough.mean(axis=1) - exact.mean(axis=1)) / spread) < 0.4
    assert np.median(rough.std(axis=1) / spread) == pytest.approx(1, abs=0.25)
    widths = [np.diff(fit.predict_interval(X[2500:])) for fit in fits]
    assert np.median(abs(widths[1] / widths[0] - 1)) < 0.05


@pytest.mark.long
@pytest.mark.parametrize("noise", [0.05, 3.0])
def test_there_is_no_jump_where_the_sampler_changes(noise):
    X, y = make_friedman1(5000, 6, noise=noise, random_state=0)
    below, above = (default().fit(X[:n], y[:n]) for n in (2000, 2001))
    assert (below.sampler_, above.sampler_) == ("hybrid", "minibatch")
    scores = [neg_crps(model, X[2001:], y[2001:]) for model in (below, above)]
    assert scores[1] == pytest.approx(scores[0], rel=0.05)
    assert covered(above, X[2001:], y[2001:]) == pytest.approx(0.9, abs=0.03)


@pytest.mark.long
@pytest.mark.parametrize(
    ("n", "given", "sampler", "layers"),
    [
        (500, {}, "hybrid", (16, 16)),
        (500, {"sampler": "minibatch"}, "minibatch", (16, 16)),
        (3000, {}, "minibatch", (32, 16, 16)),
        (3000, {"sampler": "hybrid"}, "hybrid", (16, 16)),
        (3000, {"hidden_layer_sizes": 4}, "hybrid", (4,)),
        (3000, {"hidden_layer_sizes": 40}, "minibatch", (40,)),
        (21_000, {"hidden_layer_sizes": 0}, "minibatch", ()),
        (21_000, {}, "minibatch", (48, 32, 32)),
    ],
)
def test_what_auto_stands_for(n, given, sampler, layers):
    X = np.random.default_rng(0).normal(size=(n, 3))
    model = default(n_steps=10, n_chains=1, n_draws=2, **given).fit(X[:, :2], X[:, 2])
    assert (model.sampler_, model.hidden_layer_sizes_) == (sampler, layers)
    assert np.isnan(model.log_evidence_) == (sampler == "minibatch")
    assert np.isfinite(model.bic_)


@pytest.mark.long
def test_a_large_table_is_searched_by_minibatches_and_one_fold():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(21_000, 3))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=len(X))
    search = BayesFactorSearchCV(default(n_steps=200), {"hidden_layer_sizes": [0, (8, 8)]}).fit(
        X, y
    )
    assert (search.decided_by_, search.best_estimator_.sampler_) == ("held-out", "minibatch")
    entropies = np.log(2 * np.pi * np.e * 0.3**2) / 2
    assert search.cv_results_["held_out_density"][1] == pytest.approx(-entropies, abs=0.1)
    assert "over 1 fold of rows" in str(search.summary())
    assert "log evidence" not in search.summary()


@pytest.mark.long
def test_rare_events_and_heavy_rows_are_learnt():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    chance = 1 / (1 + np.exp(6.5 - 1.5 * X[:, 0]))
    happened = rng.random(20_000) < chance
    model = BayesianMLPClassifier(random_state=0).fit(X, happened)
    found = model.predict_proba(X)[:, 1]
    assert found.mean() == pytest.approx(happened.mean(), rel=0.2)
    assert np.corrcoef(np.log(found), np.log(chance))[0, 1] > 0.9
    counts = np.r_[np.full(3, 2000), np.ones(2997, dtype=int)]
    model.set_params(hidden_layer_sizes=0, sampler="minibatch", effective_n_samples=None)
    exact = BayesianMLPClassifier(**model.get_params() | {"sampler": "hybrid"})
    fits = [each.fit(X[:3000], X[:3000, 0] > X[3000:6000, 0], counts) for each in (model, exact)]
    assert rmse(*(fit.predict_proba(X) for fit in fits)) < 0.02


@pytest.mark.long
def test_a_long_record_is_discounted_and_updated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(persistent(rng, 0.98, 5000, 2), pd.date_range("2000", periods=5000))
    y = X[0] + persistent(rng, 0.8, 5000)  # tau is about 8.5
    model = default(warm_start=True).fit(X[:4000], y[:4000])
    assert model.sampler_ == "minibatch"
    assert 4000 / 14 < model.effective_n_samples_ < 4000 / 6
    assert covered(model, X[4000:], y[4000:]) > 0.84
    fresh = default().fit(X[:4100], y[:4100])
    scores = [neg_crps(m, X[4100:], y[4100:]) for m in (model.fit(X[:4100], y[:4100]), fresh)]
    assert scores[0] == pytest.approx(scores[1], rel=0.04)


@pytest.mark.long
@pytest.mark.parametrize("layers", [(70, 3), (2, 100)])
def test_layers_wider_than_a_panel(layers):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 110))
    y = X[:, 0] - X[:, -1] + 0.3 * rng.normal(size=4000)
    model = default(hidden_layer_sizes=layers, input_transform=None, skip_connection=True)
    model.set_params(n_steps=150, n_chains=1).fit(X[:3000], y[:3000])
    assert rmse(model.predict(X[3000:]), y[3000:]) < 0.36


@pytest.mark.long
def test_constant_noise_does_not_saturate_the_noise_scale():
    """Once it had, single draws could miss the fit by thousands of nats."""
    X, y = make_friedman1(40_000, noise=1.0, random_state=0)
    posterior = default(hidden_layer_sizes=(24, 16)).fit(X, y).result_.posterior
    assert abs(posterior.parameters[..., -1]).max() < 2.9  # the mean log scale, of at most 3
    assert np.ptp(posterior.log_likelihood) < 300


def test_threads_do_not_change_the_result():
    X, y = make_friedman1(300, random_state=0)
    fits = [default(sampler="minibatch", n_steps=30, n_jobs=k).fit(X, y) for k in (1, 2)]
    np.testing.assert_array_equal(*(fit.predict(X) for fit in fits))
