"""Categories that are looked up give what multiplying their features would."""

import numpy as np
import pandas as pd
import pytest

from skbms import BayesianMLPRegressor
from skbms._core.compiled.kernels import backward
from skbms._core.model.categories import Categories
from skbms._core.model.likelihoods.regression import NOISES
from skbms._core.model.model import Model
from skbms._core.model.rows import Rows
from skbms._core.optimize.objective import Objective, misfits
from skbms._core.sampling.state import bind

from .conftest import rmse


def features(rng, n):
    """Numbers around categories, of which one is only partly marked and one is too small."""

    def marks(levels, marked):
        raised = (rng.permutation(n) % levels)[:, None] == np.arange(marked)
        return 1.4 * (raised - raised.mean(axis=0))

    parts = [marks(20, 20), rng.normal(size=(n, 2)), marks(30, 16), marks(9, 9), marks(2, 1)]
    return np.hstack(parts, dtype=np.float32)


@pytest.mark.parametrize("n", [31, 1100])
@pytest.mark.parametrize(("hidden", "skip"), [((16,), False), ((9, 3), True), ((37, 16), False)])
@pytest.mark.parametrize("end", [None, -1])
def test_the_misfit_and_its_gradient(n, hidden, skip, end):
    rng = np.random.default_rng(0)
    X, y = features(rng, n)[:, :end], rng.normal(size=n)
    model = Model.build(NOISES["auto"], np.arange(X.shape[1]), hidden, "auto", skip)
    rows, state = Rows(X, np.stack([y, y]), rng.random(n)), np.array([2.0, 0.3, 0.2])
    assert list(map(len, Categories.find(model.network, X).runs)) == [20, 16, 9]
    (problem, work), dense = bind(model, rows), Objective(rows, model.network, model.likelihood)
    for theta in model.prior.draw(rng, 2)[0]:
        value, gradient = np.empty(1), np.empty(len(theta))
        misfits(*problem[:5], state, theta[None], work.weights, value)
        backward(problem.tape, problem.blocks, problem.lag, work.weights, gradient)
        expected = dense.differentiate(theta, state)
        assert value[0] == pytest.approx(expected[0], rel=1e-4)
        np.testing.assert_allclose(gradient, expected[1], atol=1e-4 * abs(expected[1]).max())


def test_features_that_only_look_like_a_category_are_multiplied():
    rng = np.random.default_rng(0)
    network = Model.build(NOISES["auto"], np.arange(48), (16,)).network
    X = features(rng, 500)
    assert not Categories.find(network, (rng.random(X.shape) < 0.3).astype("f4")).runs
    X[-1, 10] = 0.5
    assert list(map(len, Categories.find(network, X).runs)) == [10, 9, 16, 9]


@pytest.mark.long
@pytest.mark.parametrize("sampler", ["hybrid", "minibatch"])
@pytest.mark.parametrize("layers", [12, (16, 16)])
def test_each_levels_effect_is_learnt(sampler, layers):
    rng = np.random.default_rng(0)
    levels, effects = rng.integers(25, size=(2500, 2)), rng.normal(size=(2, 25))
    X = pd.DataFrame(np.char.add("site ", levels.astype(str)), columns=["a", "b"]).assign(
        x=rng.normal(size=2500)
    )
    truth = effects[0, levels[:, 0]] + effects[1, levels[:, 1]] + X["x"]
    model = BayesianMLPRegressor(layers, sampler=sampler, n_chains=2, n_steps=200, random_state=0)
    model.fit(X[:1500], truth[:1500] + 0.5 * rng.normal(size=1500))
    assert rmse(model.predict(X[1500:]), truth[1500:]) < 0.15  # least squares would give 0.09
