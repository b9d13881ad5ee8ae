"""One independent run: anneal from the prior for the evidence, then draw from the posterior.

This is the annealed importance sampling of Neal (2001), along the likelihood's own `Path`.
"""

import math
from dataclasses import replace

import numpy as np

from ..blas import one_blas_thread
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.paths import Path
from ..model.rows import Rows
from ..types import Floats, Ints
from .chain import Chain, Draws
from .mass import Mass
from .restart import BREAKTHROUGH, errors_have_a_pattern, second_attempt
from .runner import ChainRunner, Start
from .state import Population, new_momentum
from .sweep import SWEEP

#: Longer runs are shared among up to `_MAX_PARTICLES` particles, so that good modes spread.
_STEPS_PER_PARTICLE, _MAX_PARTICLES = 8000, 16
#: Beyond this many, more steps serve the evidence and not the draws.
_DRAWING_STEPS = 4000
#: A reheated state gets this share of the steps, from this far along the path. From further along,
#: or in fewer steps, it often missed a new regime.
_REHEAT_STEPS, _REHEAT_FROM = 0.6, 0.1

#: A second attempt takes this many steps, if that is at most four times the run's own.
_SECOND_STEPS = 300
#: With fewer units, a pattern in the errors says that the network is too small.
_FEWEST_UNITS = 6


def _resample(rng: np.random.Generator, weights: Floats, size: int) -> Ints:
    """Systematic resampling."""
    picks = np.searchsorted(weights.cumsum(), (rng.random() + np.arange(size)) / size)
    return np.minimum(picks, len(weights) - 1)


def _variance(levels: Floats, log_z: Floats) -> float:
    """Of a run's log weight, from how its slope wavers between neighbouring stretches."""
    ends = np.unique(np.linspace(0, len(levels) - 1, 41).astype(int))
    widths = np.diff(levels[ends])
    if len(widths) < 10 or not widths.all():
        return 0.0
    # The first stretches are left out, since there the slope itself bends.
    bends = (np.diff(np.diff(log_z[ends]) / widths, 2) * widths[1:-1])[3:]
    return float(np.median(bends**2) / 0.455 * len(widths) / 6)  # the median of chi-square(1)


def anneal(runner: ChainRunner, path: Path, start: Population | None = None) -> tuple[float, Start]:
    """The variance of the path's log evidence, and a particle from its best level.

    It begins from the prior, unless it is given a ``start``.
    """
    rng, budget = runner.rng, runner.budget
    size = int(np.clip(budget.n_steps // _STEPS_PER_PARTICLE, 1, _MAX_PARTICLES))
    population = start or Population.from_prior(rng, runner.model, size)
    log_weights = np.zeros(size)
    masses: list[Mass] = []
    history: list[Floats] = []

    def resample(weights: Floats, count: int) -> Start:
        picks = _resample(rng, weights, count)
        return Start(population.take(picks), [masses[m] for m in picks], budget.tuning.copy())

    while not path.finished:
        budget.tune_trajectories()
        n_moves = budget.moves(budget.n_steps) / size
        count = SWEEP * int(np.clip(n_moves / 100 / SWEEP, 1, min(32, budget.sweeps_per_call)))
        levels = path.next_levels(count, 1 / n_moves)
        masses = runner.reweigh(population, masses, levels[-1])
        ratios = []
        for m in range(size):
            if size > 1:
                new_momentum(rng, runner.work)
            ratios.append(runner.advance(population.particle(m), masses[m], levels))
        trail = log_weights[:, None] + np.cumsum(ratios, axis=1)
        log_z = np.logaddexp.reduce(trail, axis=0) - math.log(size)
        if not np.isfinite(log_z).all():
            raise FloatingPointError("The sampler met a value that is not finite.")
        path.record(levels, log_z)
        history.append(np.stack([levels, log_z]))
        log_weights = trail[:, -1]
        weights = np.exp(log_weights - log_z[-1]) / size
        if path.at_best:
            best, reached = resample(weights, 1), len(history)
        if 1 / (weights @ weights) < 0.6 * size:
            population, masses, _ = resample(weights, size)
            log_weights = np.full(size, log_z[-1])
    return _variance(*np.hstack(history[:reached])), best


def run_hybrid(rows: Rows, model: Model, n_steps: int, n_draws: int, seed: int) -> Chain:
    """Run one chain of the hybrid sampler."""
    runner = ChainRunner(rows, model, n_steps, np.random.default_rng(seed))
    steps, path = min(n_steps, _DRAWING_STEPS), model.likelihood.path(rows)

    def fit(draws: Draws) -> float:
        constant = model.likelihood.log_constant(rows, draws.states.state[:, LEVEL])
        return float(np.mean(constant - draws.misfit) / rows.n)

    with one_blas_thread():
        variance, start = anneal(runner, path)
        draws, gain = runner.draw(start, steps / 10, steps / 2, n_draws), 0.0
        # The path ends at its first peak, which may only mean that a pattern was too fine to find.
        last = draws[0].particle(-1)
        able = path.open_ended and sum(model.network.hidden) >= _FEWEST_UNITS
        if able and errors_have_a_pattern(runner, last):
            runner.budget.n_steps = max(steps, min(4 * steps, _SECOND_STEPS))
            other = runner.draw(second_attempt(runner, last.state[LEVEL]), steps / 5, 0, 4)
            if fit(other) > fit(draws) + BREAKTHROUGH:
                gain = (fit(other) - fit(draws)) * rows.n
                draws = runner.draw(Start.at(other[0]), steps / 10, steps / 2, n_draws)
        chain = Chain.build(rows, model, path.log_evidence(), variance, draws)
    return replace(chain, missed=gain, work=runner.spent)


def resume(
    rows: Rows,
    model: Model,
    n_steps: int,
    n_draws: int,
    seed: int,
    start: Population,
    reheat: bool = False,
) -> Chain:
    """Draw from a state that is already near the posterior. That measures no evidence.

    If the state may have the wrong mode, ``reheat`` anneals it again, from near the prior.
    """
    runner = ChainRunner(rows, model, n_steps, np.random.default_rng(seed))
    steps, begin = min(n_steps, _DRAWING_STEPS), Start.at(start)
    with one_blas_thread():
        if reheat:
            path, runner.budget.n_steps = model.likelihood.path(rows), round(_REHEAT_STEPS * steps)
            begin.population.state[:, LEVEL] = path.skip(_REHEAT_FROM)
            begin = anneal(runner, path, begin.population)[1]
        draws = runner.draw(begin, steps / 10, steps / 2, n_draws)
        return replace(Chain.build(rows, model, math.nan, math.nan, draws), work=runner.spent)
