"""Inputs and outputs past a size limit are refused before memory is taken."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from skbms import BayesianMLPClassifier, BayesianMLPRegressor, LagForecaster, inspection

from .conftest import brief

rng = np.random.default_rng(0)
X, y = rng.normal(size=(100_000, 2)), rng.normal(size=100_000)
record = pd.DataFrame({"y": y}, pd.date_range("2000", periods=len(y), freq="h"))
levels = pd.DataFrame(rng.integers(0, 25, (600, 900))).astype("category")

CALLS = {
    "quantiles": lambda m: m.predict_quantiles(X, np.linspace(0.01, 0.99, 100_000)),
    "samples": lambda m: m.sample_y(X, 10**6),
    "draws": lambda m: m.predict_draws(np.broadcast_to(0.0, (10**8, 2))),
    "curve": lambda m: inspection.response_curve(m, X[:50], 0, n_points=10**9),
    "levels": lambda _: BayesianMLPRegressor().fit(levels, y[:600]),
    "classes": lambda _: BayesianMLPClassifier().fit(X[:9000], np.arange(9000) % 3000),
    "identifiers": lambda _: BayesianMLPClassifier().fit(X[:900], np.arange(900)),
    "lags": lambda _: LagForecaster("y", 1, {"y": range(5000)}).fit(record),
    "leads": lambda _: LagForecaster("y", range(1, 100), {"y": range(500)}).fit(record),
}


@pytest.fixture(scope="module")
def model():
    return brief(0).fit(X[:50], y[:50])


@pytest.mark.long
@pytest.mark.parametrize("name", CALLS)
def test_too_much_is_refused(model, name):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"over the limit|an identifier|n_points"):
            CALLS[name](model)
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()
