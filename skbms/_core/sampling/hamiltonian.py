"""The gradient move: Hamiltonian Monte Carlo on all the weights (Neal, 1996).

Momentum is kept whitened, so the move is exact whatever rounding the mass matrix has suffered.
"""

import math

import numpy as np

from ..compiled.jit import LANES, ONE, ZERO, inlined, inner
from ..compiled.kernels import backward, forward
from ..compiled.simd import load, splat, store
from ..model.likelihoods.protocol import misfit
from ..types import Floats, Singles
from .state import (
    FORCE,
    GRADIENT,
    MOMENTUM,
    POSITION,
    PRIOR_PRECISION,
    Metric,
    Particle,
    Problem,
    Workspace,
)


@inner
def differentiate(problem: Problem, work: Workspace, theta: Floats, state: Floats) -> float:
    """The misfit at ``theta``. Its gradient is left in the workspace."""
    forward(problem.tape, problem.blocks, theta, work.weights)
    value = misfit(problem.observed, problem.tape, problem.first, problem.lag, state)
    backward(problem.tape, problem.blocks, problem.lag, work.weights, work.vectors[GRADIENT])
    return value


@inner
def multiply(metric: Metric, whiten: int, x: Floats, product: Singles, low: int, high: int) -> None:
    """Turn a whitened momentum into a velocity, or with ``whiten=1``, whiten a force.

    That is for the weights from ``low`` to ``high``, which must be whole panels.
    """
    root = metric.roots[whiten]
    for k in range(metric.panels.shape[0]):
        start, width = metric.panels[k, 0], metric.panels[k, 1]
        if not low <= start < high:
            continue
        for column in range(0, width, LANES):  # the next panel overwrites any overhang
            first, last = (0, min(column + LANES, width)) if whiten else (column, width)
            value = splat(0.0)
            for i in range(start + first, start + last):
                value += x[np.uint64(i)] * load(root, i, column)
            store(product, 0, start + column, value)


@inner
def _kick(metric: Metric, work: Workspace, step: float) -> float:
    """Accelerate along the force. Returns the kinetic energy."""
    force, position, momentum = work.vectors[FORCE], work.vectors[POSITION], work.vectors[MOMENTUM]
    gradient, prior = work.vectors[GRADIENT], work.vectors[PRIOR_PRECISION]
    for i in range(force.size):
        force[i] = -step * (gradient[i] + prior[i] * position[i])
    multiply(metric, ONE, force, work.product, ZERO, force.size)
    squares = 0.0
    for i in range(force.size):
        momentum[i] += work.product[0, i]
        squares += momentum[i] * momentum[i]
    return 0.5 * squares


@inlined
def hamiltonian_move(
    rng: np.random.Generator,
    problem: Problem,
    metric: Metric,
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
    position, momentum = work.vectors[POSITION], work.vectors[MOMENTUM]
    energy = current
    for i in range(theta.size):
        position[i], momentum[i] = theta[i], rng.standard_normal()
        energy += 0.5 * (prior[i] * theta[i] * theta[i] + momentum[i] * momentum[i])
    kinetic, proposed = _kick(metric, work, 0.5 * step), current
    for leap in range(1, n_leapfrogs + 1):
        multiply(metric, ZERO, momentum, work.product, ZERO, theta.size)
        for i in range(theta.size):
            position[i] += step * work.product[0, i]
        proposed = differentiate(problem, work, position, particle.state)
        kinetic = _kick(metric, work, 0.5 * step if leap == n_leapfrogs else step)
        if not kinetic < energy + 1000.0:  # more than there was, or NaN
            return current, 0.0
    error = proposed + kinetic - energy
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
