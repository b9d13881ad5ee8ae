"""Beyond the training rows, forecasts follow the inputs that matter and no others."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import data
from skbms import BayesianMLPRegressor

from .conftest import covered, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_an_idle_identifier_from_another_series_does_no_harm(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    X["id"] = np.r_[:300, 20_000:20_300]
    truth = 2 * X["a"] + np.sin(2 * X["b"])
    y = truth + 0.5 * rng.normal(size=600)
    model = BayesianMLPRegressor(random_state=0).fit(X[:300], y[:300])
    assert rmse(model.predict(X[300:]), truth[300:]) < 0.4
    assert covered(model, X[300:], y[300:]) > 0.83
    assert model.is_extrapolating(X[300:]).all()


@pytest.mark.long
@pytest.mark.parametrize("law", ["twin columns", "interaction"])
def test_an_input_that_only_one_test_shows_is_followed(law):
    """The network cannot tell twins apart, and an interaction has no correlation with y."""
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 400))
    if law == "twin columns":
        X, y, far, truth = np.c_[a, a + 0.01 * b], 2 * a, [[3, 3]], 6
    else:
        X, y, far, truth = np.c_[a, np.sign(b)], 2 * a * np.sign(b), [[3, -1]], -6
    model = BayesianMLPRegressor(random_state=0).fit(X, y + 0.2 * rng.normal(size=400))
    assert model.predict(far)[0] == pytest.approx(truth, rel=0.2)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_the_number_of_a_site_is_no_trend(seed):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(75), 20)
    X = np.c_[rng.normal(size=1500), site]
    y = X[:, 0] + 2 * rng.normal(size=75)[site] + 0.5 * rng.normal(size=1500)
    model = BayesianMLPRegressor(random_state=0).fit(X[:500], y[:500], groups=site[:500])
    assert rmse(model.predict(X[500:]), X[500:, 0]) < 2


@pytest.mark.long
def test_wet_years_are_covered_from_dry_ones_whose_only_high_flows_were_storms():
    X, y, *_ = data.river("nievre")
    y, year = np.asarray(y), X.index.year
    dry = (year >= 2004) & (year <= 2007)
    model = BayesianMLPRegressor(random_state=0).fit(X[dry], y[dry])
    high = (year > 2007) & (y > np.quantile(y[dry], 0.98))
    assert covered(model, X[high], y[high]) > 0.75
