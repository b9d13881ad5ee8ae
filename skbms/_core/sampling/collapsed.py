"""Adaptive Metropolis on single units with the output layer integrated out, then Gibbs on it.

Given the hidden units and normal noise, the output layer is a linear regression. With it
integrated out a unit can move, or be reborn from the prior, while the others make up for it.
For any other likelihood a weighted regression stands in, and one last test corrects for that
(the surrogate transitions of Liu, 2001).
"""

import math

import numpy as np

from ..compiled.jit import ONE, ZERO, inlined, inner
from ..compiled.kernels import EVEN, N_SOURCES, N_TARGETS, SOURCE, START, combine, forward
from ..compiled.linalg import cholesky, solve_lower, solve_upper
from ..model.likelihoods.protocol import LEVEL, misfit
from ..types import Floats, Singles
from .hamiltonian import multiply
from .state import (
    FORCE,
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
#: Proposals in a visit to a unit. One of them, on average, is a rebirth.
_TRIES = 4


@inner
def _dot(problem: Problem, metric: Metric, row: int, feature: int) -> float:
    """Of a tape row and a feature of the regression, whose target follows the last feature.

    In float64: the evidence lies in small differences between these.
    """
    weight, a, value = metric.working[0], problem.tape[row], 0.0
    last = feature == problem.linear.shape[1]
    b = (
        metric.working[1]
        if last
        else problem.tape[row if feature < 0 else problem.linear[1, feature]]
    )
    for i in range(a.size):
        value += np.float64(weight[i]) * np.float64(a[i]) * np.float64(b[i])
    return value


@inner
def set_gram(problem: Problem, metric: Metric, work: Workspace) -> None:
    gram, size = work.matrices[_GRAM], problem.linear.shape[1]
    for i in range(size):
        for j in range(i, size + 1):
            gram[i, j] = gram[j, i] = _dot(problem, metric, problem.linear[1, i], j)


@inner
def _regress(problem: Problem, work: Workspace, level: float, without: int) -> None:
    """Factorise the regression, leaving one feature out, and whiten its right-hand side."""
    gram, factor = work.matrices[_GRAM], work.matrices[_FACTOR]
    whitened, size = work.matrices[_VECTORS, 0], problem.linear.shape[1]
    for i in range(size):
        for j in range(i + 1):
            factor[i, j] = 0.0 if i == without or j == without else level * gram[i, j]
        factor[i, i] += work.vectors[PRIOR_PRECISION, problem.linear[0, i]]
        whitened[i] = 0.0 if i == without else level * gram[size, i]
    cholesky(factor, size)
    solve_lower(factor, whitened, size)


@inner
def _log_gain(
    problem: Problem, work: Workspace, level: float, unit: int, products: Floats
) -> float:
    """What a feature with these dot products adds to the regression's log evidence."""
    whitened, overlap = work.matrices[_VECTORS, 0], work.matrices[_VECTORS, 1]
    size = problem.linear.shape[1]
    for i in range(size):
        overlap[i] = 0.0 if i == unit else level * products[i]
    solve_lower(work.matrices[_FACTOR], overlap, size)
    novelty, signal = level * products[unit], level * products[size]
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
    """Move a unit of the last hidden layer. Returns about the share of random walks accepted.

    The output layer is stale afterwards, until `draw_output_layer` redraws it.
    """
    tape, theta, layer = problem.tape, particle.theta, problem.last_layer
    size, spare, fan_in = problem.linear.shape[1], problem.spare, layer[N_SOURCES]
    start, level = layer[START] + unit * fan_in, particle.state[LEVEL]
    code = layer[EVEN + unit % 2]
    block = (start, layer[SOURCE], fan_in, spare, ONE, ZERO, code, code)
    gram, products = work.matrices[_GRAM], work.matrices[_VECTORS, 2]
    proposal, prior = work.vectors[POSITION], work.vectors[PRIOR_PRECISION]
    noise = work.vectors[MOMENTUM]
    _regress(problem, work, level, unit)
    gain = _log_gain(problem, work, level, unit, gram[unit])
    accepted = 0.0
    for _ in range(_TRIES):
        walk = rng.random() * _TRIES > 1.0
        step = work.tuning[METROPOLIS_STEP] * math.exp(2.0 * rng.random() - 1.0)
        for i in range(start, start + fan_in):
            noise[i] = rng.standard_normal()
        multiply(metric, ZERO, noise, work.product, start, start + fan_in)
        log_ratio = -gain
        for i in range(start, start + fan_in):
            if walk:
                proposal[i] = theta[i] + step * work.product[0, i]
                log_ratio += 0.5 * prior[i] * (theta[i] * theta[i] - proposal[i] * proposal[i])
            else:
                proposal[i] = noise[i] / math.sqrt(prior[i])
            work.weights[i] = proposal[i]
        combine(tape, work.weights, block, (fan_in, ONE), (ZERO, tape.shape[1]), ZERO)
        for i in range(size + 1):
            products[i] = _dot(problem, metric, spare, -1 if i == unit else i)
        proposed = _log_gain(problem, work, level, unit, products)
        if math.log(rng.random()) < log_ratio + proposed:
            gain = proposed
            accepted += 1.0 if walk else 0.0
            for i in range(start, start + fan_in):
                theta[i] = proposal[i]
            row = problem.linear[1, unit]
            for i in range(tape.shape[1]):
                tape[row, i] = tape[spare, i]
            for i in range(size + 1):
                gram[unit, i] = gram[i, unit] = products[i]
    return accepted / (_TRIES - 1)


@inlined
def draw_output_layer(
    rng: np.random.Generator, problem: Problem, work: Workspace, particle: Particle
) -> None:
    """Gibbs on every weight in which the regression is linear."""
    _regress(problem, work, particle.state[LEVEL], -ONE)
    draw, size = work.matrices[_VECTORS, 0], problem.linear.shape[1]
    for i in range(size):
        draw[i] += rng.standard_normal()
    solve_upper(work.matrices[_FACTOR], draw, size)
    for i in range(size):
        particle.theta[problem.linear[0, i]] = draw[i]


@inner
def _squares(working: Singles, outputs: Singles) -> float:
    value = 0.0
    for i in range(outputs.size):
        error = np.float64(outputs[i] - working[1, i])
        value += working[0, i] * error * error
    return 0.5 * value


@inlined
def collapsed_move(
    rng: np.random.Generator,
    problem: Problem,
    metric: Metric,
    work: Workspace,
    particle: Particle,
    current: float,
    n_visits: int,
) -> tuple[float, bool]:
    """Visit units and redraw the output layer. The tape and the ``current`` misfit must be fresh.

    The tape is stale afterwards. Returns about the share of random walks accepted, and whether
    the whole move was.
    """
    tape, theta, before, state = problem.tape, particle.theta, work.vectors[FORCE], particle.state
    n_units = problem.last_layer[N_TARGETS]
    for i in range(theta.size):
        before[i] = theta[i]
    log_ratio = current - state[LEVEL] * _squares(metric.working, tape[problem.first])
    set_gram(problem, metric, work)
    acceptance = 0.0
    for _ in range(n_visits):
        acceptance += unit_move(rng, problem, metric, work, particle, int(rng.random() * n_units))
    draw_output_layer(rng, problem, work, particle)
    forward(tape, problem.blocks, theta, work.weights)
    log_ratio -= misfit(problem.observed, tape, problem.first, problem.lag, state)
    log_ratio += state[LEVEL] * _squares(metric.working, tape[problem.first])
    passed = math.log(rng.random()) < log_ratio
    for i in range(0 if passed else theta.size):
        theta[i] = before[i]
    return acceptance / max(n_visits, 1), passed
