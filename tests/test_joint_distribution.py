"""Geweke's test: draw parameters and data together; a right move leaves their joint law alone.

Replicates are independent, so the change in any statistic has an exact z score.
"""

import numpy as np
import pytest
from numba import njit

from skbms._core import metropolis
from skbms._core.annealing import Population
from skbms._core.collapsed import collapsed_move, draw_output_layer, set_gram
from skbms._core.hamiltonian import differentiate, hamiltonian_move
from skbms._core.likelihood import DOF, GAUSSIAN, HETEROSCEDASTIC, PRECISION, STUDENT
from skbms._core.mass import MassEstimator
from skbms._core.network import Network
from skbms._core.priors import WeightPrior
from skbms._core.sampler import advance, draw_variances, noise_move, set_prior_precision
from skbms._core.state import Model, bind

from . import reference

pytestmark = pytest.mark.xdist_group("joint")  # compile `_apply` once

VARIANCES, HAMILTONIAN, UNCORRECTED, OUTPUT_LAYER, UNITS, NOISE = range(6)
REPLICATES, LIMIT = 2500, 4.0


@njit
def _apply(move, rng, problem, metric, work, particle):
    for _ in range(4):
        set_prior_precision(problem, work, particle)
        current = differentiate(problem, work, particle.theta, particle.noise, np.bool_(True))
        if move == VARIANCES:
            draw_variances(rng, problem, particle)
        elif move <= UNCORRECTED:  # overstating the misfit makes every proposal look better
            current += 100.0 * (move == UNCORRECTED)
            hamiltonian_move(rng, problem, metric, work, particle, current, 0.2, np.int64(4))
        elif move == OUTPUT_LAYER:
            set_gram(problem, work)
            draw_output_layer(rng, problem, work, particle)
        elif move == UNITS:
            collapsed_move(rng, problem, metric, work, particle)
        else:
            noise_move(rng, problem, particle.noise, np.bool_(True))


def single(move, power=1.0):
    return lambda rng, problem, *state: _apply(move, rng, problem._replace(power=power), *state)


def sweep(rng, problem, metric, work, particle):
    advance(rng, problem, metric, work, particle, np.zeros(8), 0.0, np.empty(8), np.empty((0, 0)))


def paper(rng, problem, metric, work, particle):
    size = len(particle.theta)
    vectors, out = np.tile(particle.theta, (4, 1)), np.empty((1, size + 2))
    scatter = 0.3 * np.eye(size)
    metropolis.walk(
        rng, problem, False, work.weights, vectors, scatter, particle.noise, 1, 40, False, out
    )
    particle.theta[:] = out[0, :size]


def z_scores(move, kind=GAUSSIAN, hidden=(2,), skip=False, prior="ard"):
    rng, network = np.random.default_rng(0), Network(2, hidden, skip, kind == HETEROSCEDASTIC)
    model = Model(network, WeightPrior.build(network, prior), kind, precision_prior=(3.0, 1.0))
    X = rng.normal(size=(6, 2)).astype(np.float32)
    problem, work = bind(model, X, np.zeros(6))
    population = Population.from_prior(rng, model, REPLICATES)
    population.noise[:, PRECISION] = rng.gamma(3.0, 1.0, REPLICATES)

    def forecast():
        both = [reference.outputs(network.named_weights(theta), X) for theta in population.theta]
        mean, log_scale = np.transpose(both, (1, 0, 2))
        precision, dof = population.noise[:, [PRECISION]], population.noise[:, [DOF]]
        return mean, reference.noise_scale(log_scale, precision, dof if kind == STUDENT else None)

    def statistics():
        mean, scale = forecast()
        weights = population.theta**2
        standardised = weights / population.variances[:, model.prior.group]
        errors = (((y - mean) / scale) ** 2).mean(axis=1)
        positive = [weights, population.variances, population.noise[:, :2], errors]
        if move is not paper:  # which integrates the variances out
            positive.append(standardised.mean(axis=1))
        return np.log(np.column_stack(positive))

    mean, scale = forecast()
    dof = population.noise[:, [DOF]] if kind == STUDENT else 1e12
    y = mean + scale * rng.standard_t(dof, mean.shape)
    before = statistics()
    stranger = Population.from_prior(rng, model, 1).particle(0)  # so the metric is fixed
    metric = MassEstimator(model, problem).estimate(rng, stranger, 3.0, None).metric
    for k in range(REPLICATES):
        problem.tape[-1, :6] = y[k]
        move(rng, problem, metric, work, population.particle(k))
    change = statistics() - before
    moved = change[:, change.any(axis=0)]
    assert (moved != 0).mean() > 0.4, "a move that stands still would pass trivially"
    return abs(moved.mean(axis=0) / moved.std(axis=0)) * np.sqrt(REPLICATES)


@pytest.mark.parametrize("move", [VARIANCES, HAMILTONIAN, OUTPUT_LAYER, UNITS, NOISE])
@pytest.mark.parametrize(("hidden", "skip"), [((2,), False), ((2, 2), True)])
def test_each_move(move, hidden, skip):
    assert z_scores(single(move), hidden=hidden, skip=skip).max() < LIMIT


@pytest.mark.parametrize("move", [HAMILTONIAN, NOISE])
@pytest.mark.parametrize("kind", [STUDENT, HETEROSCEDASTIC])
def test_each_move_under_other_noise(move, kind):
    assert z_scores(single(move), kind).max() < LIMIT


@pytest.mark.parametrize("kind", [GAUSSIAN, STUDENT, HETEROSCEDASTIC])
@pytest.mark.parametrize("hidden", [(), (3,)])
def test_whole_sweep(kind, hidden):
    assert z_scores(sweep, kind, hidden, skip=True).max() < LIMIT


@pytest.mark.parametrize("prior", ["gaussian", "ard"])
def test_adaptive_metropolis(prior):
    assert z_scores(paper, prior=prior).max() < LIMIT


@pytest.mark.parametrize("broken", [single(UNCORRECTED), single(UNITS, 0.7), single(NOISE, 4.0)])
def test_a_broken_move_is_caught(broken):
    assert z_scores(broken).max() > LIMIT
