import os

import numpy as np
import pytest
from hypothesis import settings

from benchmarks.harness import MissingData
from skbms import BayesianMLPRegressor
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


def quick(size=2, **parameters):
    """A short run, for tests that are not about accuracy."""
    defaults = {"hidden_layer_sizes": size, "n_steps": 200, "n_draws": 25, "random_state": 0}
    return BayesianMLPRegressor(**defaults | parameters)


@pytest.fixture(scope="session")
def small():
    """Synthetic, read-only, and positive so that it suits the transforms."""
    X, y = make_teacher(120, 3, 2, random_state=0)
    y = np.exp(y / 2)
    X.flags.writeable = y.flags.writeable = False
    return X, y
