"""Geweke's test: draw parameters and data together; a right move leaves their joint law alone.

Replicates are independent, so the change in any statistic has an exact z score.
"""

from dataclasses import replace

import numpy as np
import pytest
from numba import njit
from scipy import stats

from skbms._core.model.likelihoods import protocol
from skbms._core.model.likelihoods.classes import Classes
from skbms._core.model.likelihoods.observed import SECOND_PRIOR
from skbms._core.model.likelihoods.regression import NOISES
from skbms._core.model.likelihoods.two_components import TwoComponents
from skbms._core.model.model import Model
from skbms._core.model.rows import Rows
from skbms._core.sampling import paper as recipe
from skbms._core.sampling.collapsed import collapsed_move
from skbms._core.sampling.hamiltonian import differentiate, hamiltonian_move
from skbms._core.sampling.mass import MassEstimator
from skbms._core.sampling.state import DRIFTING, KEPT_MOMENTUM, Population, bind, new_momentum
from skbms._core.sampling.sweep import advance, draw_variances, set_prior_precision

from . import reference

pytestmark = pytest.mark.xdist_group("joint")  # compile `_apply` once

VARIANCES, HAMILTONIAN, UNCORRECTED, OUTPUT_LAYER, UNITS, UNTESTED, NOISE = range(7)
REPLICATES, LIMIT = 2500, 4.0


@njit
def _apply(move, rng, problem, metric, work, particle):
    for _ in range(12 if move == UNITS else 4):
        set_prior_precision(problem, work, particle)
        current = differentiate(problem, work, particle.theta, particle.state)
        # Overstating the misfit makes every proposal look better.
        current += 100.0 * (move in (UNCORRECTED, UNTESTED))
        if move == VARIANCES:
            draw_variances(rng, problem, work, particle)
        elif move <= UNCORRECTED:
            hamiltonian_move(rng, problem, metric, work, particle, current, 0.2, np.int64(4))
        elif move <= UNTESTED:
            collapsed_move(rng, problem, metric, work, particle, current, int(move != OUTPUT_LAYER))
        else:
            where = problem.tape, problem.first, problem.lag
            protocol.move(problem.observed, rng, *where, particle.state, np.bool_(True))


def single(move, rounds=1):
    return lambda *state: [_apply(move, *state) for _ in range(rounds)]


def sweep(rng, problem, metric, work, particle):
    advance(rng, problem, metric, work, particle, np.zeros(8), 0.0, np.empty(8), np.empty((0, 0)))


def unturned(rng, problem, metric, work, particle):
    """Trajectories that keep a momentum which points downhill, and so is not normal."""
    for _ in range(3):
        work.vectors[KEPT_MOMENTUM], work.tuning[DRIFTING] = -particle.theta, 0.0
        _apply(HAMILTONIAN, rng, problem, metric, work, particle)


def paper(rng, problem, metric, work, particle):
    size = len(particle.theta)
    vectors, out = np.tile(particle.theta, (4, 1)), np.empty((1, size + 2))
    scatter = 0.3 * np.eye(size)
    recipe.walk(rng, problem, False, work, vectors, scatter, particle.state, 1, 40, False, out)
    particle.theta[:] = out[0, :size]


def exact(y):
    return np.stack([y, y], axis=1)


def rounded(y):
    return np.stack([np.floor(y), np.floor(y) + 1], axis=1)


def censored(y):
    return np.stack([np.where(y < 0, -1e15, y), np.maximum(y, 0)], axis=1)


def z_scores(move, kind="gaussian", hidden=(2,), skip=False, prior="ard", record=exact, weight=1.0):
    """``kind`` is a noise or a number of classes."""
    rng, classes = np.random.default_rng(0), isinstance(kind, int)
    two, noise = kind == "two", NOISES.get(kind, TwoComponents(**vars(NOISES["auto"])))
    kind = "auto" if two else kind
    likelihood = (
        Classes(kind) if classes else replace(noise, precision_prior=(3.0, 1.0), caution=0.0)
    )
    activation = "auto" if classes or kind == "auto" else "tanh"
    model = Model.build(likelihood, np.arange(2), hidden, activation, skip, prior)
    X, network = rng.normal(size=(6, 2)).astype(np.float32), model.network
    population = Population.from_prior(rng, model, REPLICATES)
    population.state[:, 0] = 1.0 if classes else rng.gamma(3.0, 1.0, REPLICATES)
    if two:
        state = np.c_[population.state, rng.normal(*SECOND_PRIOR, (REPLICATES, 3))]
        population = replace(population, state=state)

    def forecast():
        named = map(network.named_weights, population.theta)
        mean, log_scale = map(
            np.array, zip(*(reference.outputs(w, X, activation) for w in named), strict=True)
        )
        if classes:
            return reference.log_chances(mean.reshape(REPLICATES, 6, -1))
        precision, tail, skew = population.state.T[:3, :, None]
        shape = {"student": {"dof": tail}, "auto": {"tail": tail, "skew": skew}}.get(kind, {})
        return reference.noise(mean, reference.centred_scale(log_scale, precision), **shape)

    def statistics():
        weights, law = population.theta**2, forecast()
        standardised = weights / population.variances[:, model.prior.group]
        if classes:
            fit = 1e-3 - np.einsum("rnc,rcn->r", law, y)
        else:
            fit = np.exp(law.logpdf(y[:, 1]).clip(-20).mean(axis=1))
        positive = [weights, population.variances, abs(population.state) + 1e-9, fit]
        if move is not paper:  # which integrates the variances out
            positive.append(standardised.mean(axis=1))
        return np.log(np.column_stack(positive))

    if classes:
        drawn = (forecast() + rng.gumbel(size=(REPLICATES, 6, kind))).argmax(axis=2)
        y = np.eye(kind)[drawn].swapaxes(1, 2)
    else:
        y = record(forecast().rvs((REPLICATES, 6), random_state=rng))
    if two:
        location, logit, _ = network.outputs(population.theta, X)[..., :6].swapaxes(0, 1)
        offset, slope, sharpness = population.state.T[3:, :, None]
        second = record(rng.normal(offset + slope * location, np.exp(-sharpness)))
        y = np.where((rng.logistic(size=logit.shape) < logit)[:, None], second, y)
    before = statistics()
    # So that the metric is of the data alone.
    stranger = Population.from_prior(rng, model, 1).particle(0)
    stranger = stranger._replace(state=np.r_[stranger.state, [0.0, 1.0, 0.0] * two])
    stranger.theta[:] /= 4
    for k in range(REPLICATES):
        rows = Rows(X, y[k], np.full(6, weight))
        problem, work = bind(model, rows)
        new_momentum(rng, work)
        masses, level = MassEstimator(model, rows, problem), 1.0 if classes else 3.0
        metric = masses.estimate(rng, stranger, level, None).metric
        move(rng, problem, metric, work, population.particle(k))
    change = statistics() - before
    moved = change[:, change.any(axis=0)]
    assert (moved != 0).mean() > 0.4, "a move that stands still would pass trivially"
    return abs(moved.mean(axis=0) / moved.std(axis=0)) * np.sqrt(REPLICATES)


@pytest.mark.long
@pytest.mark.parametrize("move", [VARIANCES, HAMILTONIAN, OUTPUT_LAYER, UNITS, NOISE])
@pytest.mark.parametrize(("hidden", "skip"), [((2,), False), ((2, 2), True)])
def test_each_move(move, hidden, skip):
    assert z_scores(single(move), hidden=hidden, skip=skip).max() < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("move", [HAMILTONIAN, UNITS, NOISE])
@pytest.mark.parametrize(
    ("kind", "record"),
    [
        ("student", exact),
        ("heteroscedastic", exact),
        ("auto", exact),
        ("auto", rounded),
        ("two", exact),
        ("two", rounded),
        ("two", censored),
        ("student", censored),
        ("gaussian", censored),
    ],
)
def test_each_move_under_other_noise(move, kind, record):
    """Under two components fewer moves of a unit are accepted, so more are tried."""
    assert (
        z_scores(
            single(move, 16 if (kind, move) == ("two", UNITS) else 1), kind, record=record
        ).max()
        < LIMIT
    )


@pytest.mark.long
@pytest.mark.parametrize("move", [HAMILTONIAN, UNITS])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_move_for_classes(move, n_classes):
    assert z_scores(single(move), n_classes).max() < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("kind", [*NOISES, 2, 3])
@pytest.mark.parametrize("hidden", [(), (3,)])
def test_whole_sweep(kind, hidden):
    assert z_scores(sweep, kind, hidden, skip=True).max() < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("prior", ["gaussian", "ard"])
def test_adaptive_metropolis(prior):
    assert z_scores(paper, prior=prior).max() < LIMIT


@pytest.mark.long
@pytest.mark.parametrize(
    ("move", "options"),
    [
        (UNCORRECTED, {}),
        (UNITS, {"weight": 0.7}),
        (NOISE, {"weight": 4.0}),
        (UNTESTED, {"kind": 3}),
    ],
)
def test_a_broken_move_is_caught(move, options):
    assert z_scores(single(move), **options).max() > LIMIT


@pytest.mark.long
@pytest.mark.parametrize("kind", ["gaussian", "auto", 3])
def test_momentum_kept_over_many_trajectories(kind):
    """The momentum and the drifting uniform are part of the state, so they must keep their laws."""
    momenta, uniforms = [], []

    def many(rng, problem, metric, work, particle):
        for _ in range(5):
            _apply(HAMILTONIAN, rng, problem, metric, work, particle)
        momenta.append(work.vectors[KEPT_MOMENTUM, 0])
        uniforms.append(work.tuning[DRIFTING])

    assert z_scores(many, kind).max() < LIMIT
    assert stats.kstest(momenta, "norm").pvalue > 1e-3
    assert stats.kstest(uniforms, stats.uniform(-1, 2).cdf).pvalue > 1e-3


@pytest.mark.long
def test_a_momentum_of_the_wrong_law_is_caught():
    assert z_scores(unturned).max() > LIMIT
