"""The mass matrix, against the posterior precision of a linear model."""

import numpy as np
import pytest
from numba import njit

from skbms._core.model.likelihoods.regression import Regression
from skbms._core.model.model import Model
from skbms._core.model.network import Network
from skbms._core.model.rows import Rows
from skbms._core.sampling.hamiltonian import multiply
from skbms._core.sampling.mass import MassEstimator
from skbms._core.sampling.state import Population, bind


@njit
def _multiply(*args):
    multiply(*args)


def transforms(network, X, y, theta=None, precision=4.0):
    """The matrices that `multiply` applies, and the prior precision."""
    model = Model.build(
        Regression(),
        np.arange(network.n_inputs),
        network.hidden,
        skip=network.skip,
        prior="gaussian",
    )
    rng, rows = np.random.default_rng(0), Rows(X, np.stack([y, y]), np.ones(len(y)))
    problem, work = bind(model, rows)
    particle = Population.from_prior(rng, model, 1).particle(0)
    if theta is not None:
        particle.theta[:] = theta
    mass = MassEstimator(model, rows, problem).estimate(rng, particle, precision, None)

    def column(whiten, x):
        _multiply(mass.metric, whiten, x, work.product, 0, len(x))
        return work.product[0, : len(x)].astype(float)

    identity = np.eye(network.n_weights)
    return *(np.transpose([column(whiten, x) for x in identity]) for whiten in (0, 1)), mass.prior


@pytest.mark.parametrize("n", [3000, 20_000])
@pytest.mark.parametrize("actual_noise", [0.5, 5.0])
def test_whitens_a_linear_posterior_with_correlated_inputs(n, actual_noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 1)) + 0.05 * rng.normal(size=(n, 5))
    y = X.sum(axis=1) + actual_noise * rng.normal(size=n)
    velocity, _, prior = transforms(Network(5, ()), X, y, [1, 1, 1, 1, 1, 0])
    design = np.c_[X, np.ones(n)]
    posterior = 4.0 * design.T @ design + np.diag(prior)
    assert np.linalg.cond(posterior) > 1000
    np.testing.assert_allclose(np.linalg.eigvalsh(velocity.T @ posterior @ velocity), 1, atol=0.25)


@pytest.mark.parametrize(("n_inputs", "hidden"), [(1, (1,)), (15, (16, 3)), (150, (2,))])
def test_the_two_products_are_transposes(n_inputs, hidden):
    """The leapfrog conserves energy only if they are."""
    X = np.random.default_rng(0).normal(size=(40, n_inputs))
    velocity, whitener, _ = transforms(Network(n_inputs, hidden), X, X[:, 0])
    np.testing.assert_array_equal(whitener, velocity.T)
    assert (np.diag(velocity) > 0).all()
