"""Every predictive method describes one distribution, whose probability adds up to 1."""

import numpy as np
import pytest

from skbms import inspection, metrics

from . import grammar, seeds
from .grammar import network

LEVELS = np.array([0.002, 0.05, 0.3, 0.5, 0.8, 0.95, 0.998])


def fitted(kind, seed):
    case = grammar.table(seed, kind)
    X = case.X_new[:6].assign(a=[20, 12, 27, 45, -8, np.nan])  # also far out, and unknown
    return case, grammar.estimator(kind, case, seed).fit(case.X, case.y), X


def check_numbers(case, model, X):
    samples, scale = model.sample_y(X, 20_000, random_state=0), case.y.std()
    quantiles, tiny = model.predict_quantiles(X, LEVELS), 1e-4 * scale + 1e-6 * abs(case.y).max()
    assert (np.diff(quantiles) >= -tiny).all()
    np.testing.assert_allclose(model.predict_interval(X), quantiles[:, [1, 5]], atol=10 * tiny)
    for level, values in zip(LEVELS, quantiles.T, strict=True):
        below, upto = (model.predict_cdf(X, values + k * 10 * tiny) for k in (-1, 1))
        assert (below < level + 5e-3).all() and (upto > level - 5e-3).all(), (case, level)
        seen = np.mean(samples <= (values + 10 * tiny)[:, None], axis=1)
        np.testing.assert_allclose(seen, upto, atol=0.015, err_msg=repr(case))
    mean, std = model.predict(X, return_std=True)
    # Under a transform, moments count the far tails beyond the training range as nearer.
    versions = [samples]
    if network(model).result_.units.power:
        versions += [samples.clip(max=case.y.max()), samples.clip(min=case.y.min())]
    spread = samples.std(axis=1) + 1e-12
    squares = (samples - samples.mean(axis=1, keepdims=True)) ** 2
    # The samples' standard errors. That of the spread is large where a rare value makes it.
    errors = np.array([spread, squares.std(axis=1) / (2 * spread)]) / np.sqrt(samples.shape[1])
    for got, moment, slack, error in zip(
        (mean, std), (np.mean, np.std), (0.02, 0.1), errors, strict=True
    ):
        found = [moment(each, axis=1) for each in versions]
        low, high = np.min(found, axis=0), np.max(found, axis=0)
        slack = slack * spread + 0.02 * scale + 2 * error
        assert ((low - slack < got) & (got < high + slack)).all(), (case, got, low, high)
    exact = metrics.crps(case.y_new[:6], samples)
    assert -metrics.neg_crps(model, X, case.y_new[:6]) == pytest.approx(exact, rel=0.05)


def total_probability(model, row, case):
    """Of the density between far quantiles, and of the limits, where it is a probability."""
    low, high = model.predict_quantiles(row, [1e-4, 1 - 1e-4])[0]

    def density(values):
        return np.exp(model.log_predictive_density(row.iloc[[0] * len(values)], values))

    if step := network(model).target_support_.get("step"):
        return step * density(np.arange(low, high + step / 2, step)).sum()
    limits = np.array([v for v in network(model).limit_probabilities_ if low <= v <= high])
    knots = model.predict_quantiles(row, np.linspace(1e-4, 1 - 1e-4, 400))[0]
    knots = np.unique(np.r_[knots, limits])
    edges = np.interp(np.arange(0, len(knots) - 0.99, 0.05), np.arange(len(knots)), knots)
    between = density((edges[1:] + edges[:-1]) / 2) @ np.diff(edges) if len(edges) > 1 else 0
    return between + (density(limits).sum() if len(limits) else 0)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["regressor", "classifier", "search"])
@seeds(6, 90)
def test_tables(kind, seed):
    case, model, X = fitted(kind, seed)
    if case.target != "classes":
        check_numbers(case, model, X)
        for k in (0, 3, 4):
            assert total_probability(model, X.iloc[[k]], case) == pytest.approx(1, abs=0.01), case
        beyond = [case.y.min() - 3 * case.y.std(), case.y.max() + 3 * case.y.std()]
        assert np.isfinite(model.log_predictive_density(X[:2], beyond)).all()
        return
    chances, bounds = model.predict_proba(X), model.predict_proba_interval(X, 0.999)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_log_proba(X), np.log(chances))
    np.testing.assert_array_equal(model.predict(X), model.classes_[chances.argmax(axis=1)])
    assert ((bounds[..., 0] - 1e-6 <= chances) & (chances <= bounds[..., 1] + 1e-6)).all()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
@seeds(3, 40)
def test_inspection_follows_predict(kind, seed):
    case, model, _ = fitted(kind, seed)
    X = case.X[:100]

    def average(frame):
        if kind == "classifier":
            return model.predict_proba(frame)[:, 1].mean()
        return model.predict(frame).mean()

    curve = inspection.response_curve(model, X, "b", n_points=3)
    assert abs(curve["value"]).max() < 2  # no code is among them
    expected = [average(X.assign(b=value)) for value in curve["value"]]
    np.testing.assert_allclose(curve["response"], expected, rtol=1e-4, atol=1e-5)
    curve = inspection.response_curve(model, X, "site")
    expected = [average(X.assign(site=value)) for value in curve["value"]]
    np.testing.assert_allclose(curve["response"], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.long
@seeds(2, 20)
def test_the_genetic_score_is_of_its_predictions(seed):
    case, model, _ = fitted("genetic", seed)
    error = -metrics.neg_rmse(model, case.X_new, case.y_new)
    assert model.score(case.X_new, case.y_new) == pytest.approx(1 - error**2 / case.y_new.var())


@pytest.mark.long
@seeds(3, 40)
def test_records(seed):
    record = grammar.record(seed)
    model, limit = grammar.forecaster(seed).fit(record), record["q"].iloc[-1] + 0.01
    found, paths = model.forecast(record, threshold=limit), model.sample_paths(record, 20_000, 0)
    np.testing.assert_allclose((paths > limit).mean(axis=1), found["p_above"], atol=0.02)
    assert (abs(paths.mean(axis=1) - found["mean"]) < 0.06 * paths.std(axis=1) + 1e-3).all()
    for name, level in (("lower", 0.05), ("median", 0.5), ("upper", 0.95)):
        bound = found[name].to_numpy()[:, None]
        assert ((paths < bound - 1e-6).mean(axis=1) < level + 0.02).all()
        assert ((paths <= bound + 1e-6).mean(axis=1) > level - 0.02).all()
