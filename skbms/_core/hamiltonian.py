"""The gradient move: Hamiltonian Monte Carlo on all the weights.

The mass of a weight is its prior precision plus the misfit's curvature. Weights that leave
the inputs share a dense mass matrix, so correlated inputs do not shorten the step.
"""

import math

import numpy as np

from .jit import inlined, inner
from .kernels import N_SOURCES, N_TARGETS, SOURCE, START, Floats, backward, forward
from .likelihood import PRECISION, misfit
from .linalg import cholesky, solve_lower, solve_upper
from .state import (
    FORCE,
    GRADIENT,
    INVERSE_MASS,
    POSITION,
    PRIOR_PRECISION,
    SCRATCH,
    VELOCITY,
    Particle,
    Problem,
    Workspace,
)


@inner
def differentiate(
    problem: Problem, work: Workspace, theta: Floats, noise: Floats, exact: bool
) -> float:
    """The misfit at ``theta``. Its gradient is left in the workspace."""
    forward(problem.tape, problem.blocks, theta, work.weights)
    value = misfit(problem.tape, problem.rows, problem.noise, problem.power, noise, exact)
    backward(problem.tape, problem.blocks, problem.rows[2], work.weights, work.vectors[GRADIENT])
    return value


@inner
def is_dense(problem: Problem, block: int) -> bool:
    return problem.blocks[block, SOURCE] == 0 and problem.correlation.size > 0


@inner
def set_mass(problem: Problem, work: Workspace, particle: Particle) -> None:
    """Rebuild the mass matrix from the prior variances and the noise precision."""
    precision, prior = particle.noise[PRECISION], work.vectors[PRIOR_PRECISION]
    for i in range(prior.size):
        prior[i] = 1.0 / particle.variances[problem.group[i]]
        mass = prior[i] + precision * work.curvature[problem.band[i]]
        work.vectors[INVERSE_MASS, i] = 1.0 / mass
    for k in range(problem.blocks.shape[0]):
        if is_dense(problem, k):
            size, start = problem.blocks[k, N_SOURCES], problem.blocks[k, START]
            factor, inverse = work.factors[k, 0], work.factors[k, 1]
            for i in range(size):
                for j in range(size):
                    factor[i, j] = precision * work.curvature[k] * problem.correlation[i, j]
                    inverse[i, j] = 0.0
                factor[i, i] += prior[start + i]
                inverse[i, i] = 1.0
            cholesky(factor, size)
            for i in range(size):
                solve_lower(factor, inverse[i], size)
                solve_upper(factor, inverse[i], size)


@inner
def draw_velocity(
    rng: np.random.Generator, problem: Problem, work: Workspace, block: int, unit: int
) -> None:
    """Draw one unit's velocity from a normal whose covariance is its inverse mass."""
    size = problem.blocks[block, N_SOURCES]
    start = problem.blocks[block, START] + unit * size
    velocity, scratch = work.vectors[VELOCITY], work.vectors[SCRATCH]
    for d in range(size):
        scratch[d] = rng.standard_normal()
    dense = is_dense(problem, block)
    if dense:
        solve_upper(work.factors[block, 0], scratch, size)
    for d in range(size):
        spread = 1.0 if dense else math.sqrt(work.vectors[INVERSE_MASS, start + d])
        velocity[start + d] = scratch[d] * spread


@inner
def _kick(problem: Problem, work: Workspace, step: float) -> float:
    """Accelerate along the force. Returns the kinetic energy gained."""
    force, push = work.vectors[FORCE], work.vectors[SCRATCH]
    position, velocity = work.vectors[POSITION], work.vectors[VELOCITY]
    gradient, prior = work.vectors[GRADIENT], work.vectors[PRIOR_PRECISION]
    inverse_mass = work.vectors[INVERSE_MASS]
    for i in range(force.size):
        force[i] = -step * (gradient[i] + prior[i] * position[i])
    for i in range(force.size):
        push[i] = inverse_mass[i] * force[i]
    for k in range(problem.blocks.shape[0]):
        if is_dense(problem, k):
            size, inverse = problem.blocks[k, N_SOURCES], work.factors[k, 1]
            for unit in range(problem.blocks[k, N_TARGETS]):
                start = problem.blocks[k, START] + unit * size
                for i in range(size):
                    value = 0.0
                    for j in range(size):
                        value += inverse[i, j] * force[np.uint64(start + j)]
                    push[start + i] = value
    gained = 0.0
    for i in range(force.size):
        gained += force[i] * (velocity[i] + 0.5 * push[i])
        velocity[i] += push[i]
    return gained


@inlined
def hamiltonian_move(
    rng: np.random.Generator,
    problem: Problem,
    work: Workspace,
    particle: Particle,
    current: float,
    step: float,
    n_leapfrogs: int,
) -> tuple[float, float]:
    """One trajectory from a state whose misfit is ``current`` and whose gradient is ready.

    Returns the new state's misfit and the probability of acceptance.
    """
    theta, prior = particle.theta, work.vectors[PRIOR_PRECISION]
    position, velocity = work.vectors[POSITION], work.vectors[VELOCITY]
    for k in range(problem.blocks.shape[0]):
        for unit in range(problem.blocks[k, N_TARGETS]):
            draw_velocity(rng, problem, work, k, unit)
    potential = current
    for i in range(theta.size):
        position[i] = theta[i]
        potential += 0.5 * prior[i] * theta[i] * theta[i]
    kinetic = _kick(problem, work, 0.5 * step)
    proposed = current
    for leap in range(1, n_leapfrogs + 1):
        for i in range(theta.size):
            position[i] += step * velocity[i]
        last = leap == n_leapfrogs
        proposed = differentiate(problem, work, position, particle.noise, last)
        kinetic += _kick(problem, work, 0.5 * step if last else step)
        if not kinetic < potential + 1000.0:  # more energy than there was, or NaN
            return current, 0.0
    error = proposed + kinetic - potential
    for i in range(theta.size):
        error += 0.5 * prior[i] * position[i] * position[i]
    if not error < 50.0:
        return current, 0.0
    acceptance = math.exp(min(0.0, -error))
    if rng.random() >= acceptance:
        return current, acceptance
    for i in range(theta.size):
        theta[i] = position[i]
    return proposed, acceptance
