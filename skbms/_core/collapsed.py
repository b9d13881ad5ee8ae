"""Adaptive Metropolis on single units with the output layer integrated out, then Gibbs on it.

Given the hidden units and Gaussian noise, the output layer is a linear regression. With it
integrated out a unit can move, or be reborn from the prior, while the others make up for it.
"""

import math

import numpy as np

from .hamiltonian import multiply
from .jit import ONE, ZERO, inlined, inner
from .kernels import N_SOURCES, N_TARGETS, SOURCE, START, TANH, Floats, Singles, combine
from .likelihood import PRECISION
from .linalg import cholesky, solve_lower, solve_upper
from .state import (
    METROPOLIS_STEP,
    MOMENTUM,
    POSITION,
    PRIOR_PRECISION,
    Metric,
    Particle,
    Problem,
    Workspace,
)

_GRAM, _FACTOR, _VECTORS = range(3)
_TRIES = 4  # per visit to a unit; the last is a rebirth


@inner
def _dot(tape: Singles, a: int, b: int, n: int) -> float:
    """In float64: the evidence lies in small differences between these."""
    value = 0.0
    for i in range(n):
        value += np.float64(tape[a, i]) * np.float64(tape[b, i])
    return value


@inner
def _row(problem: Problem, feature: int) -> int:
    """The tape row of a feature of the regression. The target follows the last feature."""
    if feature < problem.linear.shape[1]:
        return int(problem.linear[1, feature])
    return problem.tape.shape[0] - 1


@inner
def set_gram(problem: Problem, work: Workspace) -> None:
    gram = work.matrices[_GRAM]
    for i in range(problem.linear.shape[1] + 1):
        for j in range(i + 1):
            value = _dot(problem.tape, _row(problem, i), _row(problem, j), problem.rows[0])
            gram[i, j] = gram[j, i] = value


@inner
def _regress(problem: Problem, work: Workspace, precision: float, without: int) -> None:
    """Factorise the regression, leaving one feature out, and whiten its right-hand side."""
    gram, factor = work.matrices[_GRAM], work.matrices[_FACTOR]
    whitened, size = work.matrices[_VECTORS, 0], problem.linear.shape[1]
    for i in range(size):
        for j in range(i + 1):
            factor[i, j] = 0.0 if i == without or j == without else precision * gram[i, j]
        factor[i, i] += work.vectors[PRIOR_PRECISION, problem.linear[0, i]]
        whitened[i] = 0.0 if i == without else precision * gram[size, i]
    cholesky(factor, size)
    solve_lower(factor, whitened, size)


@inner
def _log_gain(
    problem: Problem, work: Workspace, precision: float, unit: int, products: Floats
) -> float:
    """What a feature with these dot products adds to the regression's log evidence."""
    whitened, overlap = work.matrices[_VECTORS, 0], work.matrices[_VECTORS, 1]
    size = problem.linear.shape[1]
    for i in range(size):
        overlap[i] = 0.0 if i == unit else precision * products[i]
    solve_lower(work.matrices[_FACTOR], overlap, size)
    novelty, signal = precision * products[unit], precision * products[size]
    for i in range(size):
        novelty -= overlap[i] * overlap[i]
        signal -= overlap[i] * whitened[i]
    novelty = max(novelty, 0.0) + work.vectors[PRIOR_PRECISION, problem.linear[0, unit]]
    return 0.5 * (signal * signal / novelty - math.log(novelty))


@inlined
def unit_move(
    rng: np.random.Generator,
    problem: Problem,
    metric: Metric,
    work: Workspace,
    particle: Particle,
    unit: int,
) -> float:
    """Move a unit of the last hidden layer. Returns the share of random walks accepted.

    The output layer is stale afterwards, until `draw_output_layer` redraws it.
    """
    tape, theta, layer = problem.tape, particle.theta, problem.n_hidden_layers - 1
    n, size, spare = problem.rows[0], problem.linear.shape[1], tape.shape[0] - 2
    fan_in = problem.blocks[layer, N_SOURCES]
    start = problem.blocks[layer, START] + unit * fan_in
    block = (start, problem.blocks[layer, SOURCE], fan_in, spare, ONE, ONE * TANH, ZERO)
    precision = problem.power * particle.noise[PRECISION]
    gram, products = work.matrices[_GRAM], work.matrices[_VECTORS, 2]
    proposal, prior = work.vectors[POSITION], work.vectors[PRIOR_PRECISION]
    _regress(problem, work, precision, unit)
    gain = _log_gain(problem, work, precision, unit, gram[unit])
    accepted = 0.0
    for attempt in range(_TRIES):
        walk = attempt < _TRIES - 1
        step = work.tuning[METROPOLIS_STEP] * math.exp(2.0 * rng.random() - 1.0)
        if walk:
            for i in range(theta.size):
                work.vectors[MOMENTUM, i] = rng.standard_normal()
            multiply(metric, ZERO, work.vectors[MOMENTUM], work.product)
        log_ratio = -gain
        for i in range(start, start + fan_in):
            if walk:
                proposal[i] = theta[i] + step * work.product[0, i]
                log_ratio += 0.5 * prior[i] * (theta[i] * theta[i] - proposal[i] * proposal[i])
            else:
                proposal[i] = rng.standard_normal() / math.sqrt(prior[i])
            work.weights[i] = proposal[i]
        combine(tape, work.weights, block, (fan_in, ONE), (ZERO, tape.shape[1]), ZERO)
        for i in range(size + 1):
            products[i] = _dot(tape, spare, spare if i == unit else _row(problem, i), n)
        proposed = _log_gain(problem, work, precision, unit, products)
        if math.log(rng.random()) < log_ratio + proposed:
            gain = proposed
            accepted += 1.0 if walk else 0.0
            for i in range(start, start + fan_in):
                theta[i] = proposal[i]
            row = _row(problem, unit)
            for i in range(n):
                tape[row, i] = tape[spare, i]
            for i in range(size + 1):
                gram[unit, i] = gram[i, unit] = products[i]
    return accepted / (_TRIES - 1)


@inlined
def draw_output_layer(
    rng: np.random.Generator, problem: Problem, work: Workspace, particle: Particle
) -> None:
    """Gibbs on every weight in which the mean is linear."""
    _regress(problem, work, problem.power * particle.noise[PRECISION], -ONE)
    draw, size = work.matrices[_VECTORS, 0], problem.linear.shape[1]
    for i in range(size):
        draw[i] += rng.standard_normal()
    solve_upper(work.matrices[_FACTOR], draw, size)
    for i in range(size):
        particle.theta[problem.linear[0, i]] = draw[i]


@inlined
def collapsed_move(
    rng: np.random.Generator, problem: Problem, metric: Metric, work: Workspace, particle: Particle
) -> float:
    """Visit a few units, then redraw the output layer. The tape must be up to date."""
    n_units = problem.blocks[problem.n_hidden_layers - 1, N_TARGETS]
    n_visits = 1 + n_units // 4
    set_gram(problem, work)
    acceptance = 0.0
    for _ in range(n_visits):
        acceptance += unit_move(rng, problem, metric, work, particle, int(rng.random() * n_units))
    draw_output_layer(rng, problem, work, particle)
    return acceptance / n_visits
