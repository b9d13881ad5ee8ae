"""The predictive methods against SciPy and against each other."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import trapezoid

from skbms import BayesFactorSearchCV

from . import reference
from .conftest import quick

OPTIONS = [
    {},
    {"noise": "student"},
    {"noise": "heteroscedastic", "skip_connection": True},
    {"target_transform": "log", "hidden_layer_sizes": (3, 2)},
    {"target_transform": "log", "noise": "student"},
    {"target_transform": "boxcox", "noise": "heteroscedastic", "target_offset": 0.1},
    {"sampler": "am", "n_steps": 2000},
    {"noise": "auto", "activation": "auto", "target_transform": "auto", "input_transform": "auto"},
    "average",
]


@pytest.fixture(scope="module", params=OPTIONS, ids=str)
def model(request, small):
    if request.param != "average":
        return quick(**request.param).fit(*small)
    grid = {"noise": ["gaussian", "student"], "hidden_layer_sizes": [2, 3]}
    search = BayesFactorSearchCV(quick(n_steps=1000, target_transform="log"), grid, average=True)
    assert len(search.fit(*small).result_.members) > 1
    return search


def test_quantiles_invert_the_distribution_function(model, small):
    X, levels = small[0][:20], [0.001, 0.05, 0.5, 0.8, 0.999]
    for level, quantile in zip(levels, model.predict_quantiles(X, levels).T, strict=True):
        chance = model.predict_cdf(X, quantile)
        floored = quantile == 0  # where the distribution function jumps past the level
        np.testing.assert_allclose(chance[~floored], level, atol=2e-5)
        assert (chance[floored] >= level).all()
        assert (model.predict_cdf(X, -1e-9)[floored] <= level).all()


def test_the_density_integrates_to_the_distribution_function(model, small):
    grid = np.linspace(*model.predict_interval(small[0][:1], 0.98)[0], 1001)
    density = np.exp(model.log_predictive_density(np.tile(small[0][0], (1001, 1)), grid))
    assert trapezoid(density, grid) == pytest.approx(0.98, abs=1e-4)


@pytest.mark.long
@pytest.mark.parametrize("include_noise", [True, False])
def test_samples_agree_with_the_summaries(model, small, include_noise):
    X, noise = small[0][:5], {"include_noise": include_noise}
    draws, (point, std) = model.sample_y(X, 40_000, **noise), model.predict(X, True, **noise)
    lower, upper = model.predict_interval(X, 0.8, **noise).T[..., None]
    inside = ((lower <= draws) & (draws <= upper)).mean(axis=1)
    np.testing.assert_allclose(inside, 0.8, atol=0.01 if include_noise else 0.04)
    centre, spread = draws.mean(axis=1), draws.std(axis=1)
    if include_noise and getattr(model, "noise", "student") == "student":  # moments may not exist
        low, centre, high = np.quantile(draws, [0.1587, 0.5, 0.8413], axis=1)
        spread = (high - low) / 2
        if getattr(model, "target_transform", "log") is None:  # symmetric noise keeps the mean
            centre = model.sample_y(X, 40_000, include_noise=False).mean(axis=1)
    np.testing.assert_allclose(point, centre, rtol=0.01)
    np.testing.assert_allclose(std, spread, rtol=0.03 if hasattr(model, "noise") else 0.15)


@pytest.mark.long
@pytest.mark.parametrize("noise", ["gaussian", "student", "heteroscedastic", "auto"])
def test_against_scipy(small, noise):
    X, y = small
    y = np.log(y) if noise == "auto" else y  # which then needs no second component
    model = quick(noise=noise, local_effect=False).fit(X, y)
    draws = {
        name: values.reshape(-1, *values.shape[2:]) for name, values in model.posterior_.items()
    }
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    named = ({name: values[k] for name, values in draws.items()} for k in range(100))
    means, log_scales = np.transpose([reference.outputs(w, scaled) for w in named], (1, 2, 0))
    means, scale = y.mean() + y.std() * means, np.exp(log_scales - log_scales.mean(axis=0))
    if noise == "student":
        mixture = stats.t(draws["dof"], means, draws["sigma"])
    else:
        shape = {name: draws[name] for name in ("tail", "skew") if name in draws}
        mixture = reference.noise(means, scale * draws["sigma"], **shape)
    expected = mixture.mean().mean(axis=1)
    np.testing.assert_allclose(model.predict(X), expected, atol=3e-3 if noise == "auto" else 1e-5)
    np.testing.assert_allclose(
        model.predict_cdf(X, y), mixture.cdf(y[:, None]).mean(axis=1), atol=2e-5
    )
    density = np.log(mixture.pdf(y[:, None]).mean(axis=1))
    np.testing.assert_allclose(model.log_predictive_density(X, y), density, atol=1e-3)
    totals = mixture.logpdf(y[:, None]).sum(axis=0)
    np.testing.assert_allclose(draws["total_log_likelihood"], totals, atol=0.01)


@pytest.mark.long
def test_threads_do_not_change_a_prediction(small):
    X = np.tile(small[0], (40, 1))
    one, two = (quick(n_jobs=k).fit(*small) for k in (1, 2))
    np.testing.assert_array_equal(one.predict_interval(X), two.predict_interval(X))
    np.testing.assert_array_equal(one.sample_y(X, 3, 0), two.sample_y(X, 3, 0))


@pytest.mark.long
def test_a_transform_only_changes_the_scale_that_the_sampler_sees(small):
    """So the joint-distribution tests hold under transforms too."""
    X, y = small
    logged, plain = quick(target_transform="log").fit(X, y), quick().fit(X, np.log(y))
    np.testing.assert_array_equal(logged.posterior_["hidden_bias"], plain.posterior_["hidden_bias"])
    got, expected = logged.predict_interval(X), np.exp(plain.predict_interval(X))
    inside = expected <= y.max()  # beyond that the transform goes on straight
    np.testing.assert_allclose(got[inside], expected[inside])
    np.testing.assert_allclose(got[~inside], y.max() * (1 + np.log(expected[~inside] / y.max())))


def test_far_outside_the_data_everything_is_finite(model, small):
    X = np.concatenate([small[0][:4] * 1e3, small[0][:4] * 1e200])
    results = [*model.predict(X, return_std=True), model.predict_interval(X), model.sample_y(X)]
    assert all(np.isfinite(values).all() for values in results)
    assert model.is_extrapolating(X).all()
    assert not model.is_extrapolating(small[0]).any()


@pytest.mark.long
def test_an_unseen_combination_of_inputs_is_extrapolation():
    x = np.linspace(-1, 1, 100)
    model = quick(0).fit(np.column_stack([x, x + 0.05 * np.sin(50 * x)]), x)
    assert model.is_extrapolating([[0.5, 0.5], [0.5, -0.5]]).tolist() == [False, True]


def test_zero_flows_give_no_negative_forecast(small):
    X, y = small[0], np.maximum(small[1] - 0.8, 0)
    with pytest.raises(
        ValueError, match=r"fails in \d+ rows \(\d.*Set target_offset=0\.\d"
    ) as error:
        quick(target_transform="log").fit(X, y)
    offset = float(str(error.value).split("target_offset=")[1].split(",")[0])
    model = quick(target_transform="log", target_offset=offset).fit(X, y)
    assert model.predict_interval(X, 0.99).min() == 0
    assert model.log_predictive_density(X[:1], [-1e-9])[0] == -np.inf


def test_a_column_of_samples_is_one_draw_across_batches(small):
    model = quick().fit(*small)
    draws = model.sample_y(
        np.tile(small[0][0], (3 * model.result_.posterior.batch_rows, 1)), 4, include_noise=False
    )
    assert np.ptp(draws, axis=0).max() == 0
    assert np.ptp(draws) > 0


@pytest.mark.long
def test_memory_does_not_grow_with_rows_times_draws(small):
    model, X = quick(n_draws=125).fit(*small), np.tile(small[0], (250, 1))
    model.predict_interval(X[:1])
    tracemalloc.start()
    model.predict_interval(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(X) * 500 / 5


@pytest.mark.long
@pytest.mark.parametrize("level", [0, 1, 90, -0.1, np.nan])
def test_levels_outside_the_unit_interval_are_refused(small, level):
    model = quick(0).fit(*small)
    with pytest.raises(ValueError, match="coverage must lie strictly between 0 and 1"):
        model.predict_interval(small[0], level)
    with pytest.raises(ValueError, match="quantiles must lie strictly between 0 and 1"):
        model.predict(small[0], quantiles=[0.5, level])


def test_posterior_goes_into_arviz(small):
    import arviz

    model = quick(noise="student", target_transform="log", n_steps=1500, n_draws=200)
    posterior = model.fit(*small).posterior_
    assert posterior["hidden_weights"].shape == (4, 200, 2, 3)
    rhat = arviz.rhat(posterior)
    assert all(rhat[name].max() < 1.1 for name in ("sigma", "dof", "input_strength", "output_norm"))
