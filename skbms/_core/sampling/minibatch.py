"""One chain of approximate draws for a large table, from random batches of its rows.

It starts hot, where it travels far for little work, and cools to the posterior. It measures no
evidence.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..blas import one_blas_thread
from ..interrupt import poll, report
from ..model.categories import Categories
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats
from .batches import NoiseUpdater, deal, pack
from .chain import Chain, Draws
from .langevin import AxesEstimator, diffuse
from .schedule import CALL_COST, GRADIENTS_PER_STEP, batch_size, gradient_cost
from .state import Population, bind

#: The share of the run that cools, in this many stages. The draws come from the rest.
_COOLING, _STAGES = 0.8, 40
#: The longest step in any weight, at the start and for the draws.
_RATES = (0.012, 0.005)
#: The first steps go at most this share of the way to the batch's own best weights.
_BOLDEST = 0.5
#: Rows that stand for all in finding the axes, and in following the noise while cooling.
_SAMPLES = (992, 2016)
#: A resumed chain skips this share of the run, or the second if it may have the wrong mode.
_SKIPPED = (0.6, 0.25)


def _start(rng: np.random.Generator, model: Model) -> Population:
    """Weights of the prior's usual size, but smaller beyond the first layer."""
    prior, state = model.prior, model.likelihood.draw_states(rng, 1)
    theta = rng.normal(size=(1, len(prior.group))) * np.sqrt(prior.variance[prior.group])
    theta[:, model.network.blocks[0].span.stop :] /= 2
    state[:, LEVEL] = 1.0
    return Population(theta, prior.variance[None].copy(), state)


def _schedule(done: Floats, begun: float, n_batches: float) -> tuple[Floats, Floats]:
    """The rates and heats at these shares of the run, for rows that are worth so many batches."""
    left = np.clip(1 - done / _COOLING, 0, 1)
    rates = _RATES[1] + (_RATES[0] - _RATES[1]) * np.sin(np.pi / 2 * left) ** 2
    hottest = _BOLDEST * n_batches
    return rates * np.minimum(50 * (done - begun) + 0.01, 1), np.maximum(
        hottest * left, min(hottest, 1)
    )


def run_minibatch(
    rows: Rows,
    model: Model,
    n_steps: int,
    n_draws: int,
    seed: int,
    start: Population | None = None,
    reheat: bool = False,
) -> Chain:
    """From near the prior, or from a ``start`` that ``reheat`` says may have the wrong mode."""
    rng, likelihood = np.random.default_rng(seed), model.likelihood
    entries, weight = deal(rng, rows, model)
    categories = Categories.find(model.network, rows.X)
    runs = pack(rows, model, categories, entries, weight)

    def sample(size: int) -> Rows:
        return rows.take(entries[:size])._replace(weight=weight[:size])

    problem, work = bind(model, rows.take(np.resize(entries, batch_size(rows))), categories)
    batch = problem.tape.shape[1]  # which `refill` fills to the last column
    finder = AxesEstimator(rng, model, sample(_SAMPLES[0]), categories)
    whole, some = NoiseUpdater(rows, model), sample(_SAMPLES[1])
    follower = NoiseUpdater(some.worth(min(rows.n, len(some.X))), model)
    particle = (_start(rng, model) if start is None else start.take([-1])).particle(0)
    begun = 0.0 if start is None else _SKIPPED[reheat]
    per_call = max(1, int(CALL_COST / gradient_cost(model, batch)))

    def advance(first: float, last: float) -> None:
        count = math.ceil((last - first) * n_steps * GRADIENTS_PER_STEP)
        for done in np.array_split(np.linspace(first, last, count), -(-count // per_call)):
            poll()
            schedule = _schedule(done, begun, rows.n / batch)
            # Prior variances that were drawn for the starting weights would only confirm them.
            diffuse(rng, problem, work, particle, finder.axes, runs, *schedule, first > 0.03)
            report((done[-1] - begun) / (1 - begun))
        if not np.isfinite(particle.theta).all():
            raise FloatingPointError("The sampler met a value that is not finite.")

    kept, centring = [], likelihood.centring(rows)
    centring = centring / max(centring.sum(), 1e-30)
    stages = np.linspace(begun, _COOLING, 1 + round(_STAGES * (1 - begun / _COOLING)))
    with one_blas_thread():
        for first, last in pairwise(stages):
            finder.renew(particle, len(entries), batch)
            advance(first, last)
            follower.update(rng, particle.theta, particle.state, 12)
        whole.update(rng, particle.theta, particle.state, 10)
        finder.renew(particle, len(entries), batch)
        for first, last in pairwise(np.linspace(_COOLING, 1, n_draws + 1)):
            advance(first, last)
            misfit = whole.update(rng, particle.theta, particle.state, 2)
            kept.append((*map(np.copy, particle), misfit, whole.outputs @ centring))
    *fields, misfits, means = map(np.array, zip(*kept, strict=True))
    drawn = Draws(Population(*fields), misfits, {})
    chain = Chain.build(rows, model, math.nan, math.nan, drawn, means=means)
    gradients = (1 - begun) * n_steps * GRADIENTS_PER_STEP
    return replace(chain, work=gradients * gradient_cost(model, batch))
