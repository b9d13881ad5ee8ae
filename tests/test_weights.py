"""How rows and weights are counted, and criteria that compare between separate fits."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skbms import BayesianMLPClassifier, compare_models, metrics

from .conftest import brief, persistent

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.long
@pytest.mark.parametrize("trials", [50, 5_000, 500_000])
def test_a_tally_has_the_standard_error_of_its_rows(trials):
    dose = np.arange(6.0)
    chance = expit(0.8 * dose - 2)
    hits = np.rint(trials * chance)
    X, y = np.repeat(dose, 2)[:, None], np.tile([0, 1], 6)
    model = BayesianMLPClassifier(0, random_state=0)
    model.fit(X, y, sample_weight=np.c_[trials - hits, hits].ravel())
    assert model.effective_n_samples_ == pytest.approx(6 * trials, rel=1e-4)
    design, variance = np.c_[np.ones(6), dose], chance * (1 - chance)
    covariance = np.linalg.inv(trials * design.T * variance @ design)
    error = variance * np.sqrt(np.diag(design @ covariance @ design.T))  # by the delta method
    draws = model.predict_draws(dose[:, None])[..., 1]
    np.testing.assert_allclose(draws.std(axis=1), error, rtol=0.25)
    assert (abs(draws.mean(axis=1) - chance) < error).all()


def test_survey_weights_that_pass_for_counts_are_named():
    rng = np.random.default_rng(0)
    X, y, weight = rng.integers(0, 2, (200, 2)), rng.integers(0, 4, 200), rng.integers(50, 900, 200)
    with pytest.warns(UserWarning, match="read as counts.*divide them by their sum"):
        brief(0).fit(X, y, sample_weight=weight)
    ratios = brief(0).fit(X, y, sample_weight=weight / weight.sum())
    assert ratios.effective_n_samples_ == pytest.approx(weight.sum() ** 2 / (weight @ weight), 0.1)


@pytest.mark.long
def test_rows_that_follow_a_rule_count_in_full():
    bits = np.random.default_rng(0).integers(0, 2, (600, 3))
    parity = bits.sum(axis=1) % 2
    model = BayesianMLPClassifier(random_state=0).fit(bits, parity)
    assert model.effective_n_samples_ == pytest.approx(600)
    assert model.predict_proba(bits)[np.arange(600), parity].min() > 0.95


@pytest.mark.long
def test_a_class_without_weight_keeps_its_column():
    x = np.random.default_rng(0).normal(size=(150, 1))
    y = np.array(["low", "mid", "top"])[np.digitize(x[:, 0], [-0.4, 0.4])]
    model = BayesianMLPClassifier(0, random_state=0).fit(x, y, sample_weight=y != "mid")
    assert model.classes_.tolist() == ["low", "mid", "top"]
    assert model.predict_proba(x)[:, 1].mean() < 0.05
    assert model.predict([[-2], [2]]).tolist() == ["low", "top"]


def test_log_loss_on_a_fold_with_one_class():
    X = pd.DataFrame({"x": np.arange(120) % 4}, pd.date_range("2020", periods=120))
    y = (np.arange(120) % 5 == 0) & (np.arange(120) < 90)
    models = {"prior": DummyClassifier(), "coin": DummyClassifier(strategy="uniform")}
    result = compare_models(models, X, y, cv=3, scoring="neg_log_loss")
    # The last fold has no event, and is forecast from 18 in 90.
    np.testing.assert_allclose(result.scores[-1], -np.log([0.8, 0.5]))


def drifting(seed):
    rng = np.random.default_rng(seed)
    inputs = {"rain": persistent(rng, 0.7, 500), "store": persistent(rng, 0.95, 500)}
    X = pd.DataFrame(inputs, pd.date_range("2020", periods=500))
    return X, 7 * (X["rain"] + 0.5 * X["store"] + 0.3 * rng.normal(size=500))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_leaving_out_a_useful_input_is_worse_whatever_tau_it_gives(seed, scale):
    X, y = drifting(seed)
    both, rain, store = (brief(0).fit(X[k], scale * y) for k in (list(X), ["rain"], ["store"]))
    assert rain.effective_n_samples_ < both.effective_n_samples_ / 2
    for worse in (rain, store):
        assert both.log_evidence_ > worse.log_evidence_ + 20
        assert both.aic_ < worse.aic_ - 40
        assert both.bic_ < worse.bic_ - 40


@pytest.mark.long
def test_a_grid_search_by_bic_on_dated_rows():
    X, y = drifting(2)
    chooser = make_column_transformer(("passthrough", [0])).set_output(transform="pandas")
    choices = [[("keep", "passthrough", columns)] for columns in ([0], [1], [0, 1])]
    search = GridSearchCV(
        make_pipeline(chooser, brief(0)),
        {"columntransformer__transformers": choices},
        scoring=metrics.neg_bic,
        cv=[(np.arange(500), np.arange(500))],
    )
    assert search.fit(X, y).best_index_ == 2
