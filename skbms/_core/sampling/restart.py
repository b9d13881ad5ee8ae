"""Fine patterns, which a network finds only if it is pushed well past its first good fit."""

import numpy as np

from ..model.likelihoods.protocol import LEVEL
from ..types import Floats, Ints, Singles
from .mass import Mass
from .runner import ChainRunner, Start
from .state import Particle, Population
from .sweep import SWEEP

#: A fit is of another kind if it is better by this many nats a row: its noise is 40% narrower.
BREAKTHROUGH = 0.5
#: Neighbours are sought among at most this many rows.
_MAX_ROWS = 600
#: Errors that are this correlated between neighbours, beyond chance, hold a pattern.
_PATTERNED = 0.3
#: A second attempt starts with first-layer weights this many times as large as the prior's, and
#: raises the level between these multiples of the first fit's.
_STEEPER, _LEVELS = 6.0, (3.0, 100.0)


def _neighbours(X: Singles) -> Ints:
    """For each row, a column of rows: the nearest in all the features, then the next in each."""
    squares = np.einsum("nd,nd->n", X, X)
    distances = squares - 2 * X @ X.T
    np.fill_diagonal(distances, np.inf)
    order, following = np.argsort(X, axis=0, kind="stable"), np.empty(X.shape, dtype=int)
    np.put_along_axis(following, order, np.roll(order, 1, axis=0), axis=0)
    return np.column_stack([distances.argmin(axis=1), following])


def go_together(X: Singles, errors: Floats, least: float = 0.0) -> bool:
    """Whether neighbours' errors are correlated beyond chance, and by at ``least`` this."""
    likeness = errors @ errors[_neighbours(X)] / (errors @ errors + 1e-30)
    return bool(likeness.max() > max(_PATTERNED + 2 / np.sqrt(len(X)), least))


def errors_have_a_pattern(runner: ChainRunner, particle: Particle) -> bool:
    """Whether rows with like inputs have like errors, as they would not if those were noise."""
    model, count = runner.model, len(runner.rows.X)
    rows = runner.rows.take(np.random.default_rng(0).permutation(count)[:_MAX_ROWS])
    outputs, n = model.network.outputs(particle.theta[None], rows.X), len(rows.X)
    parameters = model.likelihood.parameters(
        rows, particle.state[None], outputs[..., :n].mean(axis=2, dtype=float)
    )
    errors = np.ravel(model.likelihood.residuals(outputs, parameters, rows.y))[-n:]
    return go_together(rows.X, errors - errors.mean())


def second_attempt(runner: ChainRunner, level: float) -> Start:
    """A fit that starts from steep units and narrow noise. It measures no evidence."""
    model, budget, masses = runner.model, runner.budget, list[Mass]()
    population = Population.from_prior(runner.rng, model, 1)
    first = model.network.blocks[0]
    population.theta[:, first.span] *= _STEEPER
    population.variances[:, np.unique(model.prior.group[first.span])] *= _STEEPER**2
    population.theta[:, first.span.stop :] /= _STEEPER
    population.state[:, LEVEL] = level
    for target in level * np.geomspace(*_LEVELS, 40):
        budget.tune_trajectories()
        masses = runner.reweigh(population, masses, target)
        n_sweeps = 1 + int(budget.moves(budget.n_steps / 40) / SWEEP)
        for _ in range(-(-n_sweeps // budget.sweeps_per_call)):
            levels = np.full(SWEEP * min(n_sweeps, budget.sweeps_per_call), target)
            runner.advance(population.particle(0), masses[0], levels)
    return Start(population, masses, budget.tuning.copy())
