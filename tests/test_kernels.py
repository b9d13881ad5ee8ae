"""Compiled float32 against the float64 reference."""

import numpy as np
import pytest

from skbms._core.likelihood import HETEROSCEDASTIC, NOISE_KINDS, STUDENT
from skbms._core.network import Network
from skbms._core.optimize import Objective

from . import reference

SHAPES = [(5, 1, ()), (33, 3, (1,)), (100, 6, (7,)), (1100, 5, (4, 9)), (64, 2, (3, 2, 5))]


def test_tanh_is_accurate_everywhere():
    x = np.concatenate([np.linspace(-12, 12, 20001), [-1e12, 1e12]])
    got = Network(1, (1,)).outputs(np.array([[1.0, 0, 1, 0]]), x[:, None])[0, 0]
    np.testing.assert_allclose(got, np.tanh(x), atol=2e-6, rtol=0)


@pytest.mark.parametrize("kind", NOISE_KINDS.values())
@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(("n", "d", "hidden"), SHAPES)
def test_misfit_and_gradient(n, d, hidden, skip, kind):
    rng, network = np.random.default_rng(0), Network(d, hidden, skip, kind == HETEROSCEDASTIC)
    X, y = rng.normal(size=(n, d)), rng.normal(size=n)
    theta, precision, dof = 0.3 * rng.normal(size=network.n_weights), 2.5, 4.0

    def expected(point):
        outputs = reference.outputs(network.named_weights(point), X)
        value = reference.log_likelihood(y, *outputs, precision, dof if kind == STUDENT else None)
        return n / 2 * np.log(precision / (2 * np.pi)) - value

    gradient, noise = np.empty_like(theta), np.array([precision, dof, 0, 0])
    (value,) = Objective(X, y, network, kind)._evaluate(theta[None], noise, gradient)
    steps = 1e-5 * np.eye(len(theta))
    numeric = np.array([(expected(theta + h) - expected(theta - h)) / 2e-5 for h in steps])
    assert value == pytest.approx(expected(theta), rel=2e-5)
    np.testing.assert_allclose(gradient, numeric, atol=1e-4 * abs(numeric).max())


def test_gradient_with_the_rounding_penalty():
    rng, network = np.random.default_rng(0), Network(2, (3,), scaled=True)
    objective = Objective(rng.normal(size=(21, 2)), rng.normal(size=21), network, HETEROSCEDASTIC)
    theta, noise = 0.2 * rng.normal(size=network.n_weights), np.array([2.0, 0, 0, 0.5])
    gradient, steps = np.empty_like(theta), 1e-3 * np.eye(len(theta))
    objective._evaluate(theta[None], noise, gradient)
    up, down = (objective._evaluate(theta + h, noise, np.empty(0)) for h in (steps, -steps))
    np.testing.assert_allclose(gradient, (up - down) / 2e-3, atol=2e-3 * abs(gradient).max())
