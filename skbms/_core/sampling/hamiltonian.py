"""The gradient move: Hamiltonian Monte Carlo on all the weights (Neal, 1996).

Most of the momentum is kept from one trajectory to the next (Horowitz, 1991), so short trajectories
add up to long ones. It is kept whitened, so the move is exact whatever the mass matrix is, and
whatever rounding that has suffered.
"""

import math

import numpy as np

from ..compiled.jit import LANES, ONE, ZERO, inlined, inner
from ..compiled.kernels import backward, forward
from ..compiled.simd import load, splat, store
from ..model.likelihoods.protocol import misfit
from ..types import Floats, Singles
from .state import (
    DRIFTING,
    FORCE,
    GRADIENT,
    KEPT_MOMENTUM,
    MOMENTUM,
    POSITION,
    PRIOR_PRECISION,
    Metric,
    Particle,
    Problem,
    Workspace,
)

#: The momentum is forgotten over this many of the mass matrix's standard deviations, divided by
#: the step. Short steps mean narrow valleys, which are also long.
_MEMORY = 1.3
#: Each test's uniform number moves on by this much, so that rejections come in runs (Neal, 2020).
_DRIFT = 0.03
#: A trajectory has diverged when its energy has risen by this much.
_DIVERGENT = 1000.0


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


@inner
def _refresh(rng: np.random.Generator, work: Workspace, age: float) -> float:
    """Renew a little of the momentum, and all of its length. Returns the kinetic energy."""
    momentum, kept = work.vectors[MOMENTUM], work.vectors[KEPT_MOMENTUM]
    old, squares = math.exp(-age / _MEMORY), 0.0
    new = math.sqrt(1.0 - old * old)
    for i in range(kept.size):
        momentum[i] = old * kept[i] + new * rng.standard_normal()
        squares += momentum[i] * momentum[i]
    kinetic = rng.standard_gamma(0.5 * kept.size)
    scale = math.sqrt(2.0 * kinetic / squares)
    for i in range(kept.size):
        momentum[i] *= scale
        kept[i] = -momentum[i]  # a rejection turns the chain back
    return kinetic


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
) -> tuple[float, float, bool]:
    """One trajectory from a state whose misfit is ``current`` and whose gradient is ready.

    Returns the new state's misfit, the probability of acceptance, and whether it diverged.
    """
    theta, prior, position = particle.theta, work.vectors[PRIOR_PRECISION], work.vectors[POSITION]
    energy = current + _refresh(rng, work, step * step * n_leapfrogs)
    for i in range(theta.size):
        position[i] = theta[i]
        energy += 0.5 * prior[i] * theta[i] * theta[i]
    _kick(metric, work, 0.5 * step)
    proposed, error = current, 0.0
    for leap in range(1, n_leapfrogs + 1):
        multiply(metric, ZERO, work.vectors[MOMENTUM], work.product, ZERO, theta.size)
        potential = 0.0
        for i in range(theta.size):
            position[i] += step * work.product[0, i]
            potential += 0.5 * prior[i] * position[i] * position[i]
        proposed = differentiate(problem, work, position, particle.state)
        kinetic = _kick(metric, work, 0.5 * step if leap == n_leapfrogs else step)
        error = proposed + potential + kinetic - energy
        if not error < _DIVERGENT:  # or NaN
            return current, 0.0, True
    uniform = (work.tuning[DRIFTING] + _DRIFT + 1.0) % 2.0 - 1.0
    work.tuning[DRIFTING], odds = uniform, math.exp(min(-error, 700.0))
    if abs(uniform) >= odds:
        return current, odds, False
    work.tuning[DRIFTING] = uniform / odds
    for i in range(theta.size):
        theta[i], work.vectors[KEPT_MOMENTUM, i] = position[i], work.vectors[MOMENTUM, i]
    return proposed, min(odds, 1.0), False
