"""Leave-one-out densities from one fit."""

import warnings

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from sklearn.datasets import make_friedman1
from sklearn.model_selection import KFold, cross_val_score

from skbms import BayesianMLPClassifier, BayesianMLPRegressor, metrics
from skbms._core.distributions.loo import smoothed_weights
from skbms.diagnostics import leave_one_out

from .conftest import brief, plain


@pytest.mark.long
def test_smoothing_matches_arviz():
    from arviz_stats.base import array_stats

    log_ratios = np.random.default_rng(0).standard_t(8, (30, 400)) * np.c_[np.linspace(0.2, 2, 30)]
    theirs = array_stats.psislw(-log_ratios)
    for got, expected in zip(smoothed_weights(log_ratios), theirs, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-6)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Leave-one-out cannot")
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


@pytest.mark.long
@pytest.mark.parametrize(("n", "d", "noise", "reliable"), [(500, 5, 6, True), (150, 10, 1, False)])
def test_the_default_network_is_right_or_says_that_it_cannot_be(n, d, noise, reliable):
    X, y = make_friedman1(n, d, noise=noise, random_state=0)
    model = BayesianMLPRegressor(random_state=0, local_effect=False)
    refits = cross_val_score(
        model, X, y, scoring=metrics.log_score, cv=KFold(10 if reliable else 5)
    ).mean()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = leave_one_out(model.fit(X, y))
    assert found.reliable == reliable == (abs(found.log_density - refits) < 0.05)
    assert any("real folds" in str(each.message) for each in caught) != reliable


def classes(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, rng.random(n) < expit(2 * X[:, 0] + 0.8 * X[:, 1])


def loo(X, y, **given):
    model = BayesianMLPClassifier(0, n_steps=200, random_state=0)
    return leave_one_out(model.fit(X, y, **given))


@pytest.mark.long
@pytest.mark.parametrize("n", [300, 9000])
def test_rows_are_paired_by_identity(n):
    X, y = classes(n)
    base, order = loo(X, y), np.random.default_rng(1).permutation(n)
    for same in (loo(X[:, ::-1], y), loo(X[order], y[order])):
        gap, error = base.difference(same)
        assert abs(gap) < 0.003 and error < 0.002
    # Against the paired log scores of the true laws, one of which knows only a sign.
    coarse = np.sign(X[:, :1])
    chance = np.where(coarse[:, 0] > 0, y[coarse[:, 0] > 0].mean(), y[coarse[:, 0] < 0].mean())
    gains = np.log(abs(~y - expit(2 * X[:, 0] + 0.8 * X[:, 1])) / abs(~y - chance))
    gap, error = base.difference(loo(coarse, y))
    assert error == pytest.approx(gains.std() / min(n, 4000) ** 0.5, rel=0.25)
    assert gap == pytest.approx(gains.mean(), abs=1.5 * error)
    assert loo(coarse, y).difference(base) == pytest.approx((-gap, error))


@pytest.mark.long
def test_fits_to_different_data_are_refused():
    X, y = make_friedman1(300, 5, noise=3, random_state=0)
    base = leave_one_out(brief(0).fit(X, y))
    for other in ((X, 2 * y), (X[1:], y[1:]), (X[::-1, :3], y[::-1]), (X, y, 1 + (y > 14))):
        with pytest.raises(ValueError, match="different data"):
            base.difference(leave_one_out(brief(0).fit(*other)))
