"""Whether the default search finds the truth, over many data sets. Run by `make test-slow`."""

import numpy as np
import pytest

from benchmarks import records
from skbms import BayesFactorSearchCV, BayesianMLPRegressor
from skbms.datasets import make_teacher
from skbms.metrics import neg_rmse

from .conftest import plain

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def choose(X, y, grid=None, **parameters):
    model = plain(2, random_state=0, **parameters)
    return BayesFactorSearchCV(model, grid).fit(X, y).best_params_


@pytest.mark.slow
@pytest.mark.parametrize("make", [plain, BayesianMLPRegressor])
def test_teacher_sizes(make):
    """The teachers have tanh units, and a size is only true for those."""
    sizes = np.repeat([1, 2, 3, 4], 6).tolist()
    search = BayesFactorSearchCV(make(activation="tanh", random_state=0))
    chosen = [
        search.fit(*make_teacher(n_units=size, random_state=100 + k)).best_params_
        for k, size in enumerate(sizes)
    ]
    assert sum(c["hidden_layer_sizes"] == s for c, s in zip(chosen, sizes, strict=True)) >= 22


KINDS = {
    "gaussian": {"noise": "gaussian"},
    "student": {"noise": "student"},
    "heteroscedastic": {"noise": "heteroscedastic"},
    "log": {"target_transform": "log"},
    "boxcox": {"target_transform": "boxcox", "boxcox_power": 0.4},
}


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "least"), [(1, 1), pytest.param(10, 9, marks=pytest.mark.slow)])
def test_the_kind_of_noise_or_transform(kind, count, least):
    grid, right = [{key: [value] for key, value in each.items()} for each in KINDS.values()], 0
    for seed in range(count):
        (X, signal), rng = (
            make_teacher(400, noise=0, random_state=seed),
            np.random.default_rng(seed + 99),
        )
        normal = 0.25 * rng.normal(size=400)
        y = {
            "gaussian": 4 + signal + normal,
            "student": 12 + signal + 0.15 * rng.standard_t(3, 400),
            "heteroscedastic": 8 + signal + normal * np.exp(0.5 * X[:, 0]),
            "log": np.exp(signal + normal),
            "boxcox": (3.5 + signal + normal) ** 2.5,
        }[kind]
        right += choose(X, y, grid) == KINDS[kind]
    assert right >= least


@pytest.mark.long
def test_student_noise_shrugs_off_outliers():
    X, y = make_teacher(1500, noise=0.2, random_state=0)
    spiked = y[:500] + 30 * (np.arange(500) % 50 == 7)

    def error(target, noise):
        model = plain(3, noise=noise, n_steps=2000, random_state=0)
        return -neg_rmse(model.fit(X[:500], target), X[500:], y[500:])

    clean = error(y[:500], "gaussian")
    assert error(spiked, "student") < 1.1 * clean < error(spiked, "gaussian")


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_murray(seed, bare):
    found = records.murray_run.__wrapped__("search", seed, bare=bare)
    assert found["RMSE"] <= 30
    assert 0.86 <= found["90% coverage"] <= 0.98  # ridge regression covers 0.94 of these years
