"""The sampler of Kingston, Maier and Lambert (2008), for normal noise.

It is the adaptive Metropolis of Haario, Saksman and Tamminen (2001) on the weights, Gibbs on the
precision, and the evidence of Chib and Jeliazkov (2001).
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from ..compiled.jit import inner, kernel
from ..compiled.kernels import forward
from ..interrupt import poll, report
from ..model.likelihoods.protocol import misfit
from ..model.likelihoods.regression import PRECISION
from ..model.model import Model
from ..model.priors import ARD_DOF, UNIFORM_LIMIT
from ..model.rows import Rows
from ..optimize.genetic import Settings, evolve
from ..optimize.objective import LeastSquares
from ..types import Floats
from .chain import Chain, Draws
from .state import Population, Problem, Workspace, bind

#: Each step updates a dense factor of this order.
MAX_WEIGHTS = 1000

_JITTER = 1e-6  # the square root of Haario's epsilon
_MAX_KEPT = 20_000
_CURRENT, _PROPOSAL, _MEAN, _SCRATCH = range(4)


@inner
def _log_prior(theta: Floats, problem: Problem, sums: Floats, uniform: bool) -> float:
    """`WeightPrior.log_density` for compiled code, less its constant."""
    group, groups = problem.group, problem.groups
    for g in range(sums.size):
        sums[g] = 0.0
    for i in range(theta.size):
        if uniform and abs(theta[i]) > UNIFORM_LIMIT:
            return -np.inf
        sums[group[i]] += theta[i] * theta[i] / groups[group[i], 0]
    value = 0.0
    for g in range(0 if uniform else sums.size):
        if groups[g, 1] > 0:
            value -= 0.5 * (ARD_DOF + groups[g, 2]) * math.log1p(sums[g] / ARD_DOF)
        else:
            value -= 0.5 * sums[g]
    return value


@inner
def _add_outer(upper: Floats, x: Floats) -> None:
    """Update a Cholesky factor U so that U'U gains xx'. Destroys x."""
    for i in range(x.size):
        diagonal = math.hypot(upper[i, i], x[i])
        cosine, sine = upper[i, i] / diagonal, x[i] / diagonal
        row, rest = upper[i, i:], x[i:]
        for j in range(row.size):
            row[j], rest[j] = cosine * row[j] + sine * rest[j], cosine * rest[j] - sine * row[j]


@kernel
def walk(
    rng: np.random.Generator,
    problem: Problem,
    uniform: bool,
    work: Workspace,
    vectors: Floats,
    scatter: Floats,
    noise: Floats,
    seen: int,
    thin: int,
    adapt: bool,
    out: Floats,
) -> None:
    """Take ``thin`` steps for each row of ``out``: weights, precision, misfit per precision.

    ``scatter`` is the Cholesky factor of the scatter matrix of the ``seen`` states so far.
    """
    theta, proposal = vectors[_CURRENT], vectors[_PROPOSAL]
    mean, scratch, size = vectors[_MEAN], vectors[_SCRATCH], vectors.shape[1]
    shape = problem.observed.prior[0] + 0.5 * problem.observed.n_dense
    slope, prior = np.inf, 0.0
    for step in range(-1, out.shape[0] * thin):  # step -1 proposes the start, to evaluate it
        spread = 0.0 if step < 0 else 2.4 / math.sqrt(size)
        for i in range(size):
            proposal[i] = theta[i] + spread * _JITTER * rng.standard_normal()
        for i in range(size):
            amount = spread * rng.standard_normal() / math.sqrt(seen)
            row, rest = scatter[i, i:], proposal[i:]
            for j in range(row.size):
                rest[j] += amount * row[j]
        forward(problem.tape, problem.blocks, proposal, work.weights)
        value = misfit(problem.observed, problem.tape, problem.first, problem.lag, noise)
        new_slope = value / noise[PRECISION]
        new_prior = _log_prior(proposal, problem, work.sums, uniform)
        if math.log(rng.random()) < noise[PRECISION] * (slope - new_slope) + new_prior - prior:
            slope, prior = new_slope, new_prior
            for i in range(size):
                theta[i] = proposal[i]
        if step < 0:
            continue
        noise[PRECISION] = rng.standard_gamma(shape) / (problem.observed.prior[1] + slope)
        if adapt:
            seen += 1
            for i in range(size):
                scratch[i] = (theta[i] - mean[i]) * math.sqrt((seen - 1) / seen)
                mean[i] += (theta[i] - mean[i]) / seen
            _add_outer(scatter, scratch)
        for i in range(size):
            out[step // thin, i] = theta[i]
        out[step // thin, size], out[step // thin, size + 1] = noise[PRECISION], slope


def chib_jeliazkov(
    rng: np.random.Generator, draws: Floats, upper: Floats, log_joint: Callable[[Floats], Floats]
) -> float:
    """The log evidence from the posterior's height at its median.

    The identity holds for any proposal. This one is the adapted covariance ``upper' upper``
    without the sampler's shrinkage, which would leave few draws within reach of the median.
    """
    centre = np.median(draws, axis=0)
    height = log_joint(centre[None])[0]
    z = solve_triangular(upper, (draws - centre).T, trans="T")
    log_q = -0.5 * ((z * z).sum(axis=0) + len(centre) * math.log(2 * math.pi))
    arrivals = log_q - np.log(np.diag(upper)).sum() + np.minimum(height - log_joint(draws), 0)
    proposals = centre + rng.standard_normal(draws.shape) @ upper
    departures = np.minimum(log_joint(proposals) - height, 0)
    return float(height - np.logaddexp.reduce(arrivals) + np.logaddexp.reduce(departures))


def default_steps(model: Model, rows: Rows) -> int:
    return 100_000


def run_paper(rows: Rows, model: Model, n_steps: int, n_draws: int, seed: int) -> Chain:
    """Run one chain from the genetic algorithm's weights. The first half is burn-in."""
    rng, network, size = np.random.default_rng(seed), model.network, model.network.n_weights
    objective, uniform = LeastSquares(rows, network), model.prior.kind == "uniform"
    start = evolve(network, objective, None, Settings(n_generations=12), rng).theta
    start = start.clip(-0.99 * UNIFORM_LIMIT, 0.99 * UNIFORM_LIMIT)
    problem, work = bind(model, rows)
    n, (shape, rate) = rows.n, problem.observed.prior[:2]
    variance = float(objective.losses(start[None])[0]) + 2 * rate / n
    vectors, noise = np.tile(start, (4, 1)), np.array([1 / variance, 0, 0])
    seen = 10 * size  # the first covariance counts as this many states
    scatter = np.eye(size) * math.sqrt(seen * variance / n) / 2

    thin = -(-n_steps // (2 * _MAX_KEPT))
    states = np.empty((2 * max(n_steps // (2 * thin), n_draws), size + 2))
    per_call = max(1, int(2e9 / (thin * size * (len(rows.X) + 10 * size))))
    for first in range(0, len(states), per_call):
        poll()
        report(first / len(states))
        part = states[first : first + per_call]
        walk(rng, problem, uniform, work, vectors, scatter, noise, seen, thin, True, part)
        seen += len(part) * thin
    kept = states[len(states) // 2 :]

    def log_joint(thetas: Floats) -> Floats:
        """Of weights and data, with sigma^2 integrated out."""
        parts = np.array_split(np.ascontiguousarray(thetas), -(-len(thetas) // per_call))
        losses = np.concatenate([objective.losses(part) for part in parts])
        constant = shape * math.log(rate) - math.lgamma(shape) + math.lgamma(shape + n / 2)
        fit = -(shape + n / 2) * np.log(rate + n * losses / 2) - n / 2 * math.log(2 * math.pi)
        return constant + fit + model.prior.log_density(thetas)

    # One chain stays in one of the network's symmetric modes, so it measures only that one.
    log_evidence = chib_jeliazkov(rng, kept[:, :size], scatter / math.sqrt(seen), log_joint)
    log_evidence += network.log_symmetries
    draws = kept[np.linspace(0, len(kept) - 1, n_draws).astype(int)]
    theta, precision = draws[:, :size].copy(), draws[:, size]
    variances = np.tile(model.prior.variance, (n_draws, 1))
    population = Population(theta, variances, np.outer(precision, [1.0, 0, 0]))
    drawn = Draws(population, precision * draws[:, -1], {})
    return Chain.build(rows, model, log_evidence, 0.0, drawn)
