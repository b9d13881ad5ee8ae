import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from deap import creator
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV

from skbms._core.optimize.genetic import blend, mutate, tournament
from skbms.datasets import make_teacher
from skbms.metrics import neg_bic

from .conftest import genetic

X, y = make_teacher(300, 4, 2, noise=0.3, random_state=0)


def test_operators_follow_their_distributions():
    rng = np.random.default_rng(0)
    winners = tournament(rng, np.arange(4.0), 40_000, 2)
    np.testing.assert_allclose(
        np.bincount(winners) / 40_000, np.array([7, 5, 3, 1]) / 16, atol=0.01
    )
    children = blend(rng, np.zeros((20_000, 2)), np.ones((20_000, 2)), 0.75)
    assert (children == 0).all(axis=1).mean() == pytest.approx(0.25, abs=0.01)
    assert (children.min(), children.max()) == pytest.approx((-0.5, 1.5), abs=0.01)
    genes = np.zeros((1000, 100))
    mutate(rng, genes, 0.05, 2.0)
    assert ((genes != 0).mean(), genes[genes != 0].std()) == pytest.approx((0.05, 2.0), rel=0.06)


@pytest.mark.parametrize(("local_search", "limit"), [(True, 0.3), (False, 0.33)])
def test_it_reaches_the_noise_and_never_goes_back(local_search, limit):
    model = genetic(2, local_search=local_search, random_state=0).fit(X, y)
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(model.loss_curve_[-1], rel=1e-4)
    assert model.loss_curve_[-1] < 1.1 * limit**2
    assert model.logbook_.select("min") == model.loss_curve_
    assert model.validation_scores_ is None


def test_early_stopping_returns_the_best_validation_weights():
    model = genetic(20, early_stopping=True, random_state=0).fit(X, y)
    held = model.validation_rows_
    assert len(held) == 60
    assert r2_score(y[held], model.predict(X[held])) == pytest.approx(
        max(model.validation_scores_), abs=1e-5
    )
    assert model.validation_scores_[-1] < max(model.validation_scores_) - 0.01


def test_by_default_a_large_network_neither_overfits_nor_wastes_rows():
    X, y = make_teacher(1300, 4, 2, noise=0.3, random_state=1)
    auto, stopped, free = (
        genetic(20, early_stopping=choice, random_state=0).fit(X[:300], y[:300])
        for choice in ("auto", True, False)
    )
    held = auto.validation_rows_
    assert auto.score(X[held], y[held]) > stopped.score(X[held], y[held])
    assert auto.score(X[300:], y[300:]) > 0.88 > free.score(X[300:], y[300:])


def test_the_last_block_is_held_out_in_time():
    model = genetic(2, early_stopping=True, shuffle=False, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.validation_rows_, np.arange(240, 300))
    backwards = pd.Series(y, pd.date_range("2020", periods=300))[::-1]
    timed = genetic(2, early_stopping=True, random_state=0).fit(X[::-1], backwards)
    np.testing.assert_array_equal(timed.predict(X), model.predict(X))


def test_a_validation_split_too_small_says_so():
    with pytest.raises(ValueError, match="leaves 1 to validate on"):
        genetic(early_stopping=True).fit(X[:5], y[:5])


@pytest.mark.long
@pytest.mark.parametrize("size", [1, 2, 3, (3, 2)])
def test_bic_recovers_the_size(size):
    data = make_teacher(n_units=size if isinstance(size, int) else 3, random_state=1)
    sizes = [1, 2, 3, 4] if isinstance(size, int) else [1, size]
    search = GridSearchCV(
        genetic(random_state=0), {"hidden_layer_sizes": sizes}, scoring=neg_bic, cv=3
    )
    assert search.fit(*data).best_params_ == {"hidden_layer_sizes": size}


def test_threads_equal_serial_and_no_global_is_touched():
    def predict(seed):
        return genetic(3, n_generations=8, random_state=seed).fit(X, y).predict(X)

    before = random.getstate(), set(vars(creator))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(predict, [0, 1, 0, 2]))
    np.testing.assert_array_equal(together, [predict(seed) for seed in (0, 1, 0, 2)])
    assert not np.array_equal(together[0], together[1])
    assert (random.getstate(), set(vars(creator))) == before


@pytest.mark.long
def test_a_pickle_loads_in_a_fresh_process():
    model = genetic(2, random_state=0).fit(X, y)
    program = "import pickle, sys; m, X = pickle.load(sys.stdin.buffer); print(m.predict(X)[0])"
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps((model, X))
    )
    assert float(output) == model.predict(X)[0]
