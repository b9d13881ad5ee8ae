"""Living among scikit-learn's checks and meta-estimators."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skbms import BayesFactorSearchCV, BayesianMLPClassifier, GAMLPRegressor, InputSelector, metrics

from .conftest import brief, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = [
    quick(n_steps=60),
    brief(4, n_steps=60, n_draws=10),
    BayesianMLPClassifier(4, n_steps=60, n_chains=2, n_draws=10),
    BayesFactorSearchCV(
        BayesianMLPClassifier(n_steps=60, n_chains=2, n_draws=10, random_state=0),
        {"hidden_layer_sizes": [0, 2]},
    ),
    GAMLPRegressor(3, n_generations=6),
    InputSelector(quick(0, n_steps=20, n_draws=5, n_chains=1)),
    BayesFactorSearchCV(quick(n_steps=60), {"hidden_layer_sizes": [0, 1]}),
    BayesFactorSearchCV(
        GAMLPRegressor(n_generations=4, random_state=0), {"hidden_layer_sizes": [0, 1]}
    ),
]


@pytest.mark.long
@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.long
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_forwards_the_spread(small, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), quick()).fit(*small)
        _, std = pipeline.predict(small[0], return_std=True)
        lower, upper = pipeline.predict(small[0], quantiles=[0.1587, 0.8413]).T
    np.testing.assert_allclose((upper - lower) / 2, std, rtol=0.05)


@pytest.mark.long
def test_scorers_work_in_searches_and_cross_validation(small):
    names = [n for n in metrics.__all__ if n.startswith("neg_")]
    names += ["log_score", "kge_score", "interval_coverage"]
    scoring = {name: getattr(metrics, name) for name in names} | {
        "skill": metrics.make_skill_scorer(0)
    }
    pipeline = make_pipeline(StandardScaler(), quick())
    result = cross_validate(
        pipeline, *small, scoring=scoring, cv=2, return_estimator=True, error_score="raise"
    )
    assert all(np.isfinite(result[f"test_{name}"]).all() for name in scoring)
    assert result["test_neg_bic"][0] == -result["estimator"][0][-1].bic_
    for scorer in (metrics.neg_aic, metrics.neg_bic, metrics.neg_rmse):
        search = GridSearchCV(quick(), {"hidden_layer_sizes": [0, 2]}, scoring=scorer, cv=2)
        assert search.fit(*small).best_params_ == {"hidden_layer_sizes": 2}


@pytest.mark.long
def test_inspection_tools(small):
    X = pd.DataFrame(small[0], columns=list("abc"))
    search = BayesFactorSearchCV(quick(), {}).fit(X, np.tanh(X["b"]) + 0.05 * small[1])
    assert (
        permutation_importance(search, X, np.tanh(X["b"]), random_state=0).importances_mean.argmax()
        == 1
    )
    curve = PartialDependenceDisplay.from_estimator(search, X, ["b"]).pd_results[0]
    assert np.corrcoef(curve["average"][0], np.tanh(curve["grid_values"][0]))[0, 1] > 0.99


@pytest.mark.parametrize("model", [quick(0), GAMLPRegressor(0, random_state=0)])
def test_information_criteria_match_least_squares(small, model):
    (X, y), n = small, len(small[1])
    squares = np.linalg.lstsq(np.column_stack([X, np.ones(n)]), y, rcond=None)[1][0]
    deviance = n * (np.log(2 * np.pi * squares / n) + 1)
    assert model.fit(X, y).aic_ == pytest.approx(deviance + 2 * 5, abs=0.01)
    assert model.bic_ == pytest.approx(deviance + 5 * np.log(n), abs=0.01)
