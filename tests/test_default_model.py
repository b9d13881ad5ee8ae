"""The default call on skewed, recorded, wild and drifting data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_friedman3

from skbms import BayesianMLPRegressor, metrics
from skbms._core.sampling.runner import ChainRunner, Start
from skbms._core.sampling.state import METROPOLIS_STEP
from skbms._data.reading.frames import read_inputs
from skbms._data.rows.design import Design

from .conftest import brief, covered, plain, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
X = rng.normal(size=(2500, 3))
latent = X[:, 0] + 0.6 * rng.normal(size=2500)
TARGETS = {
    "zero flows": (np.maximum(np.exp(latent) - 0.8, 0), {"floor": 0}),
    "counts": (rng.poisson(np.exp(0.3 + 0.7 * X[:, 0])), {"floor": 0, "step": 1}),
    "grades": (np.round(3 + 1.3 * latent).clip(1, 5), {"floor": 1, "ceiling": 5, "step": 1}),
    "detection limit": (np.maximum(5 + latent, 4.25), {"floor": 4.25}),
    "percentages": ((60 + 35 * latent).clip(0, 100), {"floor": 0, "ceiling": 100}),
    "tenths": (np.round(latent - 20, 1).astype("f4"), {"step": 0.1}),
    "yes or no": (latent > 0.5, {"floor": 0, "ceiling": 1, "step": 1}),
    "continuous": (latent, {}),
}


@pytest.mark.long
@pytest.mark.parametrize("kind", TARGETS)
def test_forecasts_keep_to_the_support_and_are_calibrated(kind):
    y, support = TARGETS[kind]
    model = brief(6).fit(X[:500], y[:500])
    assert model.target_support_ == pytest.approx(support)
    low, high = support.get("floor", -np.inf), support.get("ceiling", np.inf)
    draws = model.sample_y(X[500:700], 2000)
    # How much doubt a fit leaves varies tenfold with its seed, so three fits are pooled.
    others = [brief(6, random_state=k).fit(X[:500], y[:500]) for k in (1, 2)]
    pooled = np.hstack([draws, *(other.sample_y(X[500:700], 2000) for other in others)])
    for values in (pooled, model.predict_quantiles(X[500:], [0.001, 0.3, 0.999])):
        assert np.mean((values < low) | (values > high)) < 1e-5  # a guess leaves some doubt
        cells = values / support.get("step", np.inf)
        np.testing.assert_allclose(cells, cells.round(), atol=1e-4)
    assert stats.kstest(metrics.pit_values(model, X[500:], y[500:]), "uniform").statistic < 0.06
    mean, std = model.predict(X[500:700], return_std=True)
    assert np.median(abs(mean - draws.mean(axis=1)) / draws.std()) < 0.02
    assert np.median(std / (draws.std(axis=1) + 1e-9)) == pytest.approx(1, abs=0.05)


def test_the_probabilities_of_counts_add_up():
    model = brief(3).fit(X[:400], TARGETS["counts"][0][:400])
    rows, counts = np.tile(X[0], (60, 1)), np.arange(60)
    chances = np.exp(model.log_predictive_density(rows, counts))
    np.testing.assert_allclose(chances.cumsum(), model.predict_cdf(rows, counts + 0.7), atol=1e-4)
    assert chances @ counts == pytest.approx(model.predict(X[:1])[0], rel=0.02)
    model.set_params(target_support=model.target_support_).fit(X[:400], TARGETS["counts"][0][:400])
    assert model.log_predictive_density(X[:1], [-1])[0] == -np.inf


def test_a_censored_fit_recovers_the_slope_that_least_squares_flattens():
    y = np.maximum(latent[:1000], 0.3)
    model = plain(0, target_support="auto", n_steps=400, random_state=0).fit(X[:1000], y)
    assert np.diff(model.predict([[1, 0, 0], [2, 0, 0]], include_noise=False))[0] == pytest.approx(
        1, abs=0.07
    )
    assert np.polyfit(X[:1000, 0], y, 1)[0] < 0.5


def test_a_stated_support_is_kept_and_checked():
    y = 97 + np.tanh(latent[:200]) * 3
    model = brief(2, target_support={"ceiling": 100}).fit(X[:200], y)
    assert model.predict_interval(5 * X, 0.999).max() == 100
    with pytest.raises(ValueError, match=r"does not fit target_support.*\d+ rows"):
        model.set_params(target_support={"floor": 96}).fit(X[:200], y)
    for bad in ({"flor": 0}, {"floor": 2, "ceiling": 1}, {"step": -1}, (0, 1)):
        with pytest.raises(ValueError, match="target_support"):
            model.set_params(target_support=bad).fit(X[:200], y)


@pytest.mark.long
@pytest.mark.parametrize("tied", [0.0, 10.0])
def test_ties_do_not_collapse_heavy_tailed_noise(tied):
    inputs = np.c_[X[:400, 0] > -0.5, X[:400, 1].clip(-2, 2), np.sign(X[:400, 2])]
    noise = 0.05 * np.random.default_rng(0).standard_t(3, 400)
    y = np.where(inputs[:, 0], 10 + inputs[:, 2] * 2 + 0.3 * inputs[:, 1] + noise, tied)
    model = brief(8, noise="student", n_steps=800).fit(inputs, y)
    assert 0.1 < np.median(np.diff(model.predict_interval(inputs[inputs[:, 0] > 0]))) < 0.5


@pytest.mark.long
@pytest.mark.parametrize("noise", ["auto", "gaussian", "student", "heteroscedastic"])
@pytest.mark.parametrize("transform", ["auto", None, "log", "boxcox"])
@pytest.mark.parametrize("skip", [False, True])
def test_the_mean_is_always_sensible(noise, transform, skip):
    y = np.exp(1.4 * latent)
    model = brief(4, noise=noise, target_transform=transform, skip_connection=skip, n_steps=200)
    mean = model.fit(X[:150], y[:150]).predict(X[150:])
    assert mean.max() < 5 * y.max()
    assert 0.4 < mean.mean() / y.mean() < 2
    assert np.isfinite(model.predict(1e30 * X[:5], return_std=True)).all()


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 3])
def test_a_long_lower_tail_does_not_plunge_below_the_data(seed):
    inputs, y = make_friedman3(2200, noise=0.1, random_state=seed)
    model = BayesianMLPRegressor(random_state=seed).fit(inputs[:200], y[:200])
    assert rmse(model.predict(inputs[200:]), y[200:]) < 0.2  # y's own spread is 0.33


def test_skewed_noise_leaves_the_mean_unbiased():
    y = X[:, 0] + np.random.default_rng(0).exponential(size=2500)
    model = brief(3, target_transform=None).fit(X[:600], y[:600])
    assert np.mean(model.predict(X) - X[:, 0]) == pytest.approx(1, abs=0.12)
    assert model.posterior_["skew"].mean() > 0.5


@pytest.mark.long
def test_the_noise_is_as_wide_as_it_should_be_in_every_draw():
    scale = 0.25 * np.exp(0.5 * X[:, 0])
    y = np.tanh(X[:, 1]) + scale * np.random.default_rng(0).normal(size=2500)
    for seed in range(4):
        model = plain(4, noise="heteroscedastic", n_steps=1000, random_state=seed)
        assert model.fit(X[:100], y[:100]).predict(X, True)[1].mean() < 1.35 * scale.mean()


@pytest.mark.long
@pytest.mark.parametrize("model", [BayesianMLPRegressor(), plain()])
def test_a_fine_pattern_is_found_or_flagged(model):
    x = np.linspace(-1, 1, 120)[np.random.default_rng(0).permutation(120), None]
    y = np.sin(13 * x[:, 0]) + 0.03 * X[:120, 0]
    fits = [clone(model).set_params(random_state=seed).fit(x, y) for seed in range(3)]
    assert sum(fit.score(x, y) > 0.9 for fit in fits) >= 2
    assert not any(fit.evidence_converged_ and fit.score(x, y) < 0.9 for fit in fits)


def test_trends_continue_and_intervals_widen_with_distance():
    inputs = np.random.default_rng(0).uniform(size=(300, 2))
    model = brief().fit(inputs, 3 * inputs[:, 0] + 0.1 * X[:300, 0])
    far = np.c_[[0.5, 2, 4, 100, -3], np.full(5, 0.5)]
    np.testing.assert_allclose(model.predict(far)[[0, 1, 2, 4]], [1.5, 6, 12, -9], rtol=0.2)
    assert (np.diff(np.diff(model.predict_interval(far))[:4, 0]) > 0.3).all()


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_a_drifting_series_is_covered_beyond_its_range(seed):
    level = np.cumsum(0.3 + np.random.default_rng(seed).normal(size=452))
    frame = pd.DataFrame(np.c_[level[1:-1], level[:-2]], pd.date_range("2020", periods=450))
    model = brief().fit(frame[:320], level[2:322])
    assert covered(model, frame[320:], level[322:]) > 0.8
    assert rmse(model.predict(frame[320:]), level[322:]) < 3.5  # the noise is 1, and the rise 40


@pytest.mark.long
@pytest.mark.parametrize(("n", "width"), [(100, 1), (100, 60), (30, 5), (1000, 20)])
@pytest.mark.parametrize("law", ["normal", "exponential", "uniform"])
def test_few_ordinary_rows_are_flagged(n, width, law):
    flagged = []
    for seed in range(4):
        inputs = getattr(np.random.default_rng(seed), law)(size=(n + 2000, width))
        model = brief(1, n_steps=5, n_draws=2, effective_n_samples=None).fit(inputs[:n], latent[:n])
        flagged.append(model.is_extrapolating(inputs[n:]).mean())
        assert model.is_extrapolating(inputs[:1] + 100 * np.eye(width)[:1]).all()
    assert np.mean(flagged) < 0.015


@pytest.mark.long
def test_six_rows_give_honest_intervals():
    shares = [
        covered(brief(random_state=k).fit(X[k : k + 6], latent[k : k + 6]), X, latent)
        for k in range(0, 180, 6)
    ]
    assert 0.85 < np.mean(shares) < 0.97


@pytest.mark.parametrize("value", [0.0, 5000.0, -3e-9])
def test_a_constant_target(value):
    got = brief(2).fit(X[:3], np.full(3, value, "f4")).predict(X[3:6])
    np.testing.assert_allclose(got, value, rtol=1e-4, atol=1e-5 * (value == 0))


def test_units_are_moved_by_metropolis_under_the_default_likelihood():
    """Its step is tuned only by that move, and it must pass the last test to be of any use."""
    y, model = np.tanh(X[:300, 0]) + 0.3 * X[:300, 1] ** 2, brief()
    y = y + 0.2 * np.random.default_rng(0).standard_t(4, 300)
    columns, design = read_inputs(X[:300]), Design.read(X[:300])
    plan = model._plan(model._prepare(columns, y, design))
    runner = ChainRunner(plan.rows, plan.model, 300, np.random.default_rng(0))
    start = Start.at(model.fit(X[:300], y).result_.ends)
    runner.draw(start, 100, 10, 2)
    assert runner.work.tuning[METROPOLIS_STEP] != 0.5
    particle, moved = start.population.particle(0), 0
    masses = runner.reweigh(start.population, [], particle.state[0])
    for _ in range(50):
        runner.work.tuning[0], before = 1e-6, particle.theta.copy()  # trajectories stand still
        runner.advance(particle, masses[0], np.zeros(4), 0.0)
        moved += abs(particle.theta - before).max() > 1e-2
    assert moved > 10


@pytest.mark.long
def test_the_papers_sampler_reads_auto_as_the_papers_model():
    y, options = TARGETS["counts"][0][:100], {"sampler": "am", "n_steps": 500, "n_draws": 5}
    fits = [make(2, random_state=0, **options) for make in (BayesianMLPRegressor, plain)]
    np.testing.assert_array_equal(*(model.fit(X[:100], y).predict(X[:9]) for model in fits))
