"""One sweep of the hybrid sampler: every move in turn, and their tuning."""

import math

import numpy as np

from .collapsed import collapsed_move
from .hamiltonian import differentiate, hamiltonian_move
from .jit import TRUE, inner, kernel
from .kernels import Floats, forward
from .likelihood import DOF, PRECISION, STUDENT, misfit
from .priors import ARD_DOF, DOF_PRIOR
from .state import (
    HAMILTONIAN_STEP,
    LONGEST,
    METROPOLIS_STEP,
    PRIOR_PRECISION,
    Metric,
    Particle,
    Problem,
    Workspace,
)

#: Gradient moves in a sweep.
SWEEP = 4
#: Leapfrogs in the shortest trajectory.
SHORTEST = 2.0


@inner
def draw_variances(rng: np.random.Generator, problem: Problem, particle: Particle) -> None:
    """Gibbs on the prior variances that are inferred."""
    groups, theta = problem.groups, particle.theta
    for g in range(groups.shape[0]):
        groups[g, 3] = ARD_DOF * groups[g, 0]
    for i in range(theta.size):
        groups[problem.group[i], 3] += theta[i] * theta[i]
    for g in range(groups.shape[0]):
        if groups[g, 1] > 0:
            chi2 = 2.0 * rng.standard_gamma(0.5 * (ARD_DOF + groups[g, 2]))
            particle.variances[g] = groups[g, 3] / chi2


@inner
def set_prior_precision(problem: Problem, work: Workspace, particle: Particle) -> None:
    for i in range(particle.theta.size):
        work.vectors[PRIOR_PRECISION, i] = 1.0 / particle.variances[problem.group[i]]


@inner
def _misfit(problem: Problem, noise: Floats) -> float:
    return misfit(problem.tape, problem.rows, problem.noise, problem.power, noise, TRUE)


@inner
def noise_move(
    rng: np.random.Generator, problem: Problem, noise: Floats, free_precision: bool
) -> float:
    """Update the noise given the outputs on the tape. Returns the new misfit.

    The precision has a Gibbs step except under Student-t noise, where Metropolis steps
    move it and the degrees of freedom on a log scale.
    """
    n = problem.power * problem.rows[0]
    shape, rate = problem.precision_prior[0] + 0.5 * n, problem.precision_prior[1]
    current = _misfit(problem, noise)
    if problem.noise != STUDENT:
        if free_precision:
            slope = current / noise[PRECISION]
            noise[PRECISION] = rng.standard_gamma(shape) / (rate + slope)
            current = slope * noise[PRECISION]
        return current
    for _ in range(3):
        precision, excess = noise[PRECISION], noise[DOF] - 1.0
        width = math.exp(2.5 * rng.random()) / math.sqrt(n + 4.0)
        up = width * rng.standard_normal() if free_precision else 0.0
        across = 2.0 * width * rng.standard_normal()
        noise[PRECISION], noise[DOF] = precision * math.exp(up), 1.0 + excess * math.exp(across)
        proposed = _misfit(problem, noise)
        log_ratio = current - proposed + shape * up - rate * (noise[PRECISION] - precision)
        log_ratio += DOF_PRIOR[0] * across - DOF_PRIOR[1] * (noise[DOF] - 1.0 - excess)
        if math.log(rng.random()) < log_ratio:
            current = proposed
        else:
            noise[PRECISION], noise[DOF] = precision, 1.0 + excess
    return current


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
    precisions: Floats,
    adapt: float,
    log_ratios: Floats,
    draws: Floats,
) -> float:
    """Make a gradient move at each of ``precisions``, with the other moves between them.

    ``log_ratios`` receives the log importance ratio of each change of precision. A precision
    of 0 stands for the posterior, where the precision is sampled too. ``adapt`` is the rate
    of tuning. ``draws`` receives evenly spaced states, each row being the particle's fields
    and the misfit. Returns the final misfit.
    """
    theta, noise, tuning = particle.theta, particle.noise, work.tuning
    forward(problem.tape, problem.blocks, theta, work.weights)
    current = _misfit(problem, noise)
    for k in range(precisions.size):
        posterior = precisions[k] == 0.0
        if not posterior:
            noise[PRECISION] = precisions[k]
        if k % SWEEP == 0:
            draw_variances(rng, problem, particle)
            set_prior_precision(problem, work, particle)
        before, current = current, differentiate(problem, work, theta, noise, TRUE)
        log_ratios[k] = before - current

        # Many short trajectories refresh the misfit; a few long ones cross the slow valleys.
        length = SHORTEST * math.exp(rng.random() * math.log(tuning[LONGEST] / SHORTEST))
        step = tuning[HAMILTONIAN_STEP] * math.exp(rng.random() - 0.75)
        current, acceptance = hamiltonian_move(
            rng, problem, metric, work, particle, current, step, int(length + rng.random())
        )
        _tune(tuning, HAMILTONIAN_STEP, adapt * (acceptance - 0.75), 1e-6, 1.0)

        if k % SWEEP == SWEEP - 1:
            forward(problem.tape, problem.blocks, theta, work.weights)
            if problem.linear.size > 0:
                acceptance = collapsed_move(rng, problem, metric, work, particle)
                _tune(tuning, METROPOLIS_STEP, 4.0 * adapt * (acceptance - 0.25), 1e-6, 10.0)
                forward(problem.tape, problem.blocks, theta, work.weights)
            current = noise_move(rng, problem, noise, posterior)
        if draws.shape[0] > 0:  # later moves overwrite earlier ones that share a row
            row, at = draws[k * draws.shape[0] // precisions.size], 0
            for field in particle:
                for i in range(field.size):
                    row[at + i] = field[i]
                at += field.size
            row[at] = current
    return current
