"""Each of many levels is learnt as well as a mixed model that knows the law learns it."""

import numpy as np
import pandas as pd
import pytest

from skbms import BayesianMLPRegressor, GAMLPRegressor
from skbms._data.features.categories import count_marked
from skbms._data.reading.cells import Labels

from .conftest import covered, rmse


def sites(n_sites, n, law):
    """X, y, and the posterior mean of y given the first n rows and everything but the effects."""
    rng = np.random.default_rng(0)
    site, x = rng.integers(n_sites, size=n + 2000), rng.normal(size=n + 2000)
    carrier = x if law == "slope" else np.ones(len(x))
    y = rng.normal(size=n_sites)[site] * carrier + 0.5 * rng.normal(size=len(x))
    total, count = (np.bincount(site[:n], (carrier * v)[:n], n_sites) for v in (y, carrier))
    best = (total / (count + 0.25))[site] * carrier
    return pd.DataFrame({"x": x, "site": pd.Categorical(site)}), y + x, best + x


@pytest.mark.long
@pytest.mark.parametrize(
    ("n_sites", "law"),
    [
        (33, "slope"),
        (100, "offset"),
        (150, "slope"),
        pytest.param(500, "offset", marks=pytest.mark.slow),
        pytest.param(500, "slope", marks=pytest.mark.slow),
    ],
)
def test_against_a_mixed_model(n_sites, law):
    X, y, best = sites(n_sites, n := 18 * n_sites, law)
    model = BayesianMLPRegressor(random_state=0).fit(X[:n], y[:n])
    assert rmse(model.predict(X[n:]), y[n:]) < 1.15 * rmse(best[n:], y[n:])
    assert 0.87 < covered(model, X[n:], y[n:]) < 0.94


def test_the_commonest_levels_of_all_columns_share_the_budget():
    def column(*counts):
        return Labels(np.repeat(np.arange(len(counts)), counts), list(map(str, range(len(counts)))))

    columns = [column(*[10] * 60), column(*[20] * 25, *[2] * 50), column(599, 1)]
    found = [count_marked(columns, np.ones(600), budget) for budget in (0, 50, 1000)]
    assert found == [[16, 16, 2], [23, 25, 2], [60, 25, 2]]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_papers_methods_keep_few_weights():
    X, y, _ = sites(400, 100, "offset")
    for model in (
        GAMLPRegressor(4, n_generations=1),
        BayesianMLPRegressor(4, sampler="am", n_steps=50),
    ):
        assert model.fit(X, y).n_parameters_ < 100
