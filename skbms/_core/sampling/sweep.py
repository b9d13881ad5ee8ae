"""One sweep of the hybrid sampler: every move in turn, and their tuning."""

import math

import numpy as np

from ..compiled.jit import inner, kernel
from ..compiled.kernels import N_TARGETS, forward
from ..model.likelihoods.protocol import LEVEL, misfit, move
from ..model.priors import ARD_DOF
from ..types import Floats
from .collapsed import collapsed_move
from .hamiltonian import differentiate, hamiltonian_move
from .state import (
    HAMILTONIAN_STEP,
    LEAPFROGS,
    METROPOLIS_STEP,
    PRIOR_PRECISION,
    VISITS,
    Metric,
    Particle,
    Problem,
    Workspace,
)

#: Gradient moves in a sweep.
SWEEP = 4
#: The acceptance that tuning aims at, for trajectories, which a rejection turns back, and for
#: random walks (Roberts, Gelman and Gilks, 1997).
_HAMILTONIAN_TARGET, _METROPOLIS_TARGET = 0.85, 0.25
#: What follows the particle's fields in a draw. All but the first are totals since the last draw.
MISFIT, MOVES, ACCEPTED, DIVERGED = range(-4, 0)


@inner
def draw_variances(
    rng: np.random.Generator, problem: Problem, work: Workspace, particle: Particle
) -> None:
    """Gibbs on the prior variances that are inferred."""
    groups, theta, sums = problem.groups, particle.theta, work.sums
    for g in range(sums.size):
        sums[g] = ARD_DOF * groups[g, 0]
    for i in range(theta.size):
        sums[problem.group[i]] += theta[i] * theta[i]
    for g in range(sums.size):
        if groups[g, 1] > 0:
            chi2 = 2.0 * rng.standard_gamma(0.5 * (ARD_DOF + groups[g, 2]))
            particle.variances[g] = sums[g] / chi2


@inner
def set_prior_precision(problem: Problem, work: Workspace, particle: Particle) -> None:
    for i in range(particle.theta.size):
        work.vectors[PRIOR_PRECISION, i] = 1.0 / particle.variances[problem.group[i]]


@inner
def _tune(tuning: Floats, which: int, change: float, low: float, high: float) -> None:
    tuning[which] = min(max(tuning[which] * math.exp(change), low), high)


@kernel
def advance(
    rng: np.random.Generator,
    problem: Problem,
    metric: Metric,
    work: Workspace,
    particle: Particle,
    levels: Floats,
    adapt: float,
    log_ratios: Floats,
    draws: Floats,
) -> None:
    """Make a gradient move at each of ``levels``, with the other moves between them.

    ``log_ratios`` receives the log importance ratio of each change of level. A level of 0 stands
    for the posterior, where the likelihood may move its own level. ``adapt`` is the rate of
    tuning. ``draws`` receives evenly spaced states, each row being the particle's fields and
    then `MISFIT` to `DIVERGED`, which must start at 0.
    """
    theta, state, tuning = particle.theta, particle.state, work.tuning
    observed, tape, first, lag = problem.observed, problem.tape, problem.first, problem.lag
    forward(tape, problem.blocks, theta, work.weights)
    current = misfit(observed, tape, first, lag, state) if state[LEVEL] > 0 else 0.0
    for k in range(levels.size):
        posterior = levels[k] == 0.0
        if not posterior:
            state[LEVEL] = levels[k]
        if k % SWEEP == 0:
            draw_variances(rng, problem, work, particle)
            set_prior_precision(problem, work, particle)
        before, current = current, differentiate(problem, work, theta, state)
        log_ratios[k] = before - current

        step = tuning[HAMILTONIAN_STEP] * (0.8 + 0.4 * rng.random())
        current, acceptance, diverged = hamiltonian_move(
            rng, problem, metric, work, particle, current, step, int(tuning[LEAPFROGS])
        )
        _tune(tuning, HAMILTONIAN_STEP, adapt * (acceptance - _HAMILTONIAN_TARGET), 1e-6, 1.0)

        if k % SWEEP == SWEEP - 1:
            forward(tape, problem.blocks, theta, work.weights)
            if problem.linear.size > 0:
                # Many visits go further, but few are likelier to pass the last test.
                most = 1.0 + problem.last_layer[N_TARGETS] // 4
                visits = int(tuning[VISITS] + rng.random())
                share, passed = collapsed_move(
                    rng, problem, metric, work, particle, current, visits
                )
                change = 4.0 * adapt * (share - _METROPOLIS_TARGET) if visits else 0.0
                _tune(tuning, METROPOLIS_STEP, change, 1e-6, 10.0)
                _tune(tuning, VISITS, 8.0 * adapt * (passed - 0.5), 0.5, most)
                forward(tape, problem.blocks, theta, work.weights)
            current = move(observed, rng, tape, first, lag, state, posterior)
        if draws.shape[0] > 0:  # later moves overwrite earlier ones that share a row
            row, at = draws[k * draws.shape[0] // levels.size], 0
            for field in particle:
                for i in range(field.size):
                    row[at + i] = field[i]
                at += field.size
            row[MISFIT] = current
            row[MOVES] += 1.0
            row[ACCEPTED] += acceptance
            row[DIVERGED] += diverged
