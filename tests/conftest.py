import os

import numpy as np
import pytest
from hypothesis import settings
from scipy.signal import lfilter

from benchmarks.harness import PLAIN, MissingData
from skbms import BayesianMLPRegressor, GAMLPRegressor
from skbms.datasets import make_teacher

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=12, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test that needs a file from the data directory skips without it."""
    try:
        return (yield)
    except MissingData as reason:
        pytest.skip(str(reason))


@pytest.fixture(autouse=True)
def _unseeded_calls_repeat():
    np.random.seed(0)  # noqa: NPY002


def plain(size=10, **parameters):
    """Tanh units and normal noise on standardised data, for which most truths are known."""
    return BayesianMLPRegressor(**{"hidden_layer_sizes": size, "n_draws": 125} | PLAIN | parameters)


def quick(size=2, **parameters):
    """A short run of that, for tests that are not about accuracy."""
    return plain(size, **{"n_steps": 200, "n_draws": 25, "random_state": 0} | parameters)


def brief(size=(16, 16), **parameters):
    """A short run of the default model."""
    defaults = {"hidden_layer_sizes": size, "n_steps": 300, "n_chains": 2, "random_state": 0}
    return BayesianMLPRegressor(**defaults | parameters)


def genetic(size=10, **parameters):
    return GAMLPRegressor(size, activation="tanh", input_transform=None, **parameters)


def covered(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2))


def persistent(rng, rho, *shape):
    """Autoregressions of unit variance, down the first axis."""
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=shape), axis=0)


@pytest.fixture(scope="session")
def small():
    """Synthetic, read-only, and positive so that it suits the transforms."""
    X, y = make_teacher(120, 3, 2, random_state=0)
    y = np.exp(y / 2)
    X.flags.writeable = y.flags.writeable = False
    return X, y
