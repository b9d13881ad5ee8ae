"""Noise with a second component or a pile, against the laws that made the data."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from skbms import BayesFactorSearchCV, BayesianMLPRegressor
from skbms._core.model.likelihoods.regression import NOISES
from skbms._core.model.likelihoods.two_components import TwoComponents
from skbms._core.model.model import Model
from skbms._core.model.rows import Rows
from skbms._core.optimize.objective import Objective

from .conftest import brief, rmse

LAWS = {
    "discount": lambda y, luck, chance: y - 60 * (luck < 0.08),
    "surcharge": lambda y, luck, chance: y + (luck < chance) * (40 + 20 * luck / chance),
    "shutdown": lambda y, luck, chance: y * (luck > 0.2),
    "shutdown in the cold": lambda y, luck, chance: y * (luck > chance),
    "list price": lambda y, luck, chance: np.where(luck < 0.3, 95.5, y),
}


def observe(law, X, rng, *repeats):
    y = 100 + 10 * X[:, 0] + 3 * rng.normal(size=(*repeats, len(X)))
    return LAWS[law](y, rng.random(y.shape), expit(2 * X[:, 1] - 2))


@cache
def fitted(law, n=600, **parameters):
    """A model, new inputs, and many outcomes for those."""
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(n, 3)), rng.normal(size=(200, 3))
    model = BayesianMLPRegressor(random_state=0, **parameters).fit(X, y := observe(law, X, rng))
    return model, X, y, new, observe(law, new, rng, 1000)


@pytest.mark.long
@pytest.mark.parametrize("law", LAWS)
def test_the_mean_the_intervals_and_the_totals_are_right(law):
    model, X, y, new, outcomes = fitted(law)
    assert abs(model.predict(X).mean() - y.mean()) < 0.025 * y.std()
    assert rmse(model.predict(new), outcomes.mean(axis=0)) < 0.14 * y.std()
    lower, upper = model.predict_interval(new).T
    assert np.mean((lower <= outcomes) & (outcomes <= upper)) > 0.87
    totals, real = model.sample_y(new, 1000, 0).sum(axis=0), outcomes.sum(axis=1)
    # The fit's own doubt about the mean adds a third to the variance of 200 rows' total.
    assert totals.std() == pytest.approx(real.std() * np.sqrt(4 / 3), rel=0.2)
    assert abs(totals.mean() - real.mean()) < 1.7 * real.std()


@pytest.mark.long
@pytest.mark.parametrize("law", LAWS)
def test_every_method_tells_the_same_story(law):
    model, X = pickle.loads(pickle.dumps(fitted(law)[0])), fitted(law)[3][:12]
    levels, samples = np.linspace(0.01, 0.99, 50), model.sample_y(X, 20_000, 0)
    for level, at in zip(levels, model.predict_quantiles(X, levels).T, strict=True):
        reached = model.predict_cdf(X, at)
        assert (reached > level - 1e-3).all()
        assert (model.predict_cdf(X, at - 1e-3) < level + 1e-3).all()
        np.testing.assert_allclose((samples <= at[:, None]).mean(axis=1), reached, atol=0.015)
    mean, std = model.predict(X, return_std=True)
    assert (abs(samples.mean(axis=1) - mean) < 0.04 * std).all()
    slope = (model.predict_cdf(X, mean + 0.1) - model.predict_cdf(X, mean - 0.1)) / 0.2
    np.testing.assert_allclose(np.exp(model.log_predictive_density(X, mean)), slope, 0.02, 1e-5)


@pytest.mark.long
@pytest.mark.parametrize(
    ("law", "value", "chance"), [("shutdown", 0, 0.2), ("list price", 95.5, 0.3)]
)
def test_a_pile_has_its_probability(law, value, chance):
    model, _, _, X, _ = fitted(law)
    found = np.exp(model.log_predictive_density(X, np.full(len(X), value))).mean()
    assert found == pytest.approx(chance, abs=0.04)
    assert np.mean(model.sample_y(X, 200, 0) == value) == pytest.approx(found, abs=0.01)


def test_the_median_follows_whichever_component_is_likelier():
    X = np.array([[0.0, -1, 0], [0.0, 2.2, 0]])
    found = fitted("shutdown in the cold")[0].predict(X, include_noise=False)
    np.testing.assert_allclose(found, [100, 0], atol=4)


@pytest.mark.long
@pytest.mark.parametrize("options", [{"sampler": "minibatch"}, {"hidden_layer_sizes": 0}])
def test_other_samplers_and_layers(options):
    model, X, y, *_ = fitted("surcharge", 1500, n_steps=300, n_chains=2, **options)
    assert abs(model.predict(X).mean() - y.mean()) < 0.025 * y.std()
    assert model.posterior_["second_bias"].shape == model.posterior_["sigma"].shape


@pytest.mark.long
def test_a_search_and_a_warm_start_keep_it():
    _, X, y, *_ = fitted("shutdown")
    warm = brief(warm_start=True).fit(X[:550], y[:550]).fit(X, y)
    assert np.isnan(warm.log_evidence_)
    for model in (warm, BayesFactorSearchCV(brief(0), {}).fit(X, y)):
        assert model.predict_cdf(X, 0).mean() == pytest.approx(np.mean(y == 0), abs=0.02)


@pytest.mark.long
@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.gamma(3), stats.laplace()])
def test_noise_with_one_mode_gets_no_second(law):
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = 2 * X[:, 0] + law.rvs(500, random_state=0)
    assert "second_bias" not in brief().fit(X, y).posterior_


def test_the_misfit_is_the_mixtures_and_the_gradient_is_its_slope():
    rng, likelihood = np.random.default_rng(0), TwoComponents(**vars(NOISES["auto"]))
    X, y = rng.normal(size=(50, 2)).astype("f4"), rng.normal(size=50)
    ends = np.stack([np.where(y < -1, -1e15, y - 0.2 * (y > 0.5)), y]).astype("f4")
    rows, state = Rows(X, ends, rng.random(50)), np.array([4.0, 0.4, 0.3, -0.8, 0.6, 0.7])
    model = Model.build(likelihood, np.arange(2), (3,), "auto")
    theta, objective = model.prior.draw(rng, 1)[0], Objective(rows, model.network, likelihood)
    value, gradient = map(np.copy, objective.differentiate(theta[0], state))
    outputs, dense = model.network.outputs(theta, X), likelihood.centring(rows)
    parameters = likelihood.parameters(rows, state[None], outputs[..., :50] @ dense / dense.sum())
    logs = likelihood.log_likelihoods(outputs, parameters, ends)[0] @ rows.weight
    assert likelihood.log_constant(rows, state[:1])[0] - value == pytest.approx(logs, abs=0.01)
    sides = [
        [objective.differentiate(theta[0] + s * d, state)[0] for s in (1, -1)]
        for d in 0.005 * np.eye(len(gradient))
    ]
    np.testing.assert_allclose(-np.diff(sides)[:, 0] / 0.01, gradient, rtol=0.02, atol=0.02)
