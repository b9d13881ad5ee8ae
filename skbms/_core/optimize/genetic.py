"""A real-coded, elitist genetic algorithm for a network's weights (Kingston et al., 2008).

DEAP's own operators draw from the global `random` module, one gene at a time. These work on
a whole population and are bound to one generator, so concurrent fits cannot disturb each other.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import base, tools
from scipy.special import softmax

from ..model.network import Network
from ..model.priors import WeightPrior
from ..model.rows import Rows
from ..types import Flags, Floats, Ints
from .objective import LeastSquares

_BLEND = 0.5  # how far beyond its parents a child may fall, as a share of their distance
#: Strengths of weight decay. Each is the noise variance at which it would be the prior's own.
_DECAYS = np.geomspace(30, 0.003, 9)
#: The standard deviation of the prior on their logarithm.
_DECAY_SPREAD = 0.5
_FINAL_ITERATIONS = 100


@dataclass(frozen=True)
class Settings:
    population_size: int = 50
    n_generations: int = 24
    n_elites: int = 2
    tournament_size: int = 3
    crossover_rate: float = 0.8
    mutation_rate: float = 0.05
    mutation_scale: float = 0.1
    local_search: bool = True
    n_iter_no_change: int = 10
    tol: float = 1e-4


@dataclass(frozen=True)
class Evolution:
    theta: Floats
    logbook: Any


class _Loss(base.Fitness):
    weights = (-1.0,)


class _Champion:
    """A generation's best weights, as the hall of fame wants them."""

    def __init__(self, theta: Floats, loss: float) -> None:
        self.theta, self.fitness = theta.copy(), _Loss((loss,))

    def __deepcopy__(self, memo: Any) -> _Champion:
        return self  # it never changes, and the hall's copying would cost more than the operators


def tournament(rng: np.random.Generator, losses: Floats, count: int, size: int) -> Ints:
    """The winners of ``count`` tournaments among ``size`` individuals each."""
    entrants = rng.integers(len(losses), size=(count, size))
    return entrants[np.arange(count), losses[entrants].argmin(axis=1)]


def blend(rng: np.random.Generator, mothers: Floats, fathers: Floats, rate: float) -> Floats:
    """Eshelman and Schaffer's (1993) BLX-0.5 with probability ``rate``; otherwise the mother."""
    share = rng.random(mothers.shape, dtype=np.float32) * (1 + 2 * _BLEND) - _BLEND
    share[rng.random(len(mothers)) >= rate] = 0
    children = fathers - mothers
    children *= share
    children += mothers
    return children


def mutate(rng: np.random.Generator, children: Floats, rate: float, scale: float) -> None:
    """Add normal noise to a share ``rate`` of the genes, in place."""
    genes = rng.integers(children.size, size=rng.binomial(children.size, rate))
    children.reshape(-1)[genes] += scale * rng.standard_normal(len(genes))


def evolve(
    network: Network,
    training: LeastSquares,
    validation: LeastSquares | None,
    settings: Settings,
    rng: np.random.Generator,
) -> Evolution:
    """Minimise the training loss. Returns the best weights by validation loss, if there is one."""
    toolbox = base.Toolbox()
    toolbox.register("select", tournament, rng, size=settings.tournament_size)
    toolbox.register("mate", blend, rng, rate=settings.crossover_rate)
    toolbox.register(
        "mutate", mutate, rng, rate=settings.mutation_rate, scale=settings.mutation_scale
    )
    toolbox.register("evaluate", training.losses)
    hall = tools.HallOfFame(1, similar=lambda a, b: np.array_equal(a.theta, b.theta))
    logbook = tools.Logbook()

    n_elites, n_children = settings.n_elites, settings.population_size - settings.n_elites
    population = WeightPrior.build(network, "gaussian", 0.5).draw(rng, settings.population_size)[0]
    losses = toolbox.evaluate(population)
    target, stale = np.inf, 0
    for generation in range(settings.n_generations):
        elites = losses.argsort()[:n_elites]
        parents = toolbox.select(losses, 2 * n_children)
        children = toolbox.mate(population[parents[:n_children]], population[parents[n_children:]])
        toolbox.mutate(children)
        population = np.concatenate([population[elites], children])
        losses = np.concatenate([losses[elites], toolbox.evaluate(children)])
        if settings.local_search:
            # The best elite goes deeper, and a child explores. Searches start short, so that
            # early stopping sees the weights before they overfit.
            chosen = [0, n_elites + int(rng.integers(n_children))]
            reach = min(120, int(4 * 1.5 ** min(generation, 20)))
            for k, n_iterations in zip(chosen, (reach, min(reach, 80)), strict=True):
                population[k] = training.refine(population[k], n_iterations)
            losses[chosen] = toolbox.evaluate(population[chosen])
        best = int(losses.argmin())
        record = {"gen": generation, "min": float(losses[best]), "avg": float(losses.mean())}
        score = record["min"]
        if validation is not None:
            score = record["validation"] = float(validation.losses(population[best : best + 1])[0])
        logbook.record(**record)
        if not hall or score < hall[0].fitness.values[0]:
            hall.update([_Champion(population[best], score)])
        target, stale = (score * (1 - settings.tol), 0) if score < target else (target, stale + 1)
        if stale >= settings.n_iter_no_change:
            break
    return Evolution(hall[0].theta, logbook)


def _with_decay(
    rows: Rows, training: LeastSquares, validation: LeastSquares, prior: WeightPrior, theta: Floats
) -> Floats:
    """A local search on all the rows, with the weight decay that suits the held-out ones.

    Few rows pick a strength by luck, so it is a posterior mean: of their likelihood, and of a
    log-normal prior around twice their noise variance.
    """

    def refine(part: Rows, strength: float) -> Floats:
        decay = strength / prior.variance[prior.group] / part.n
        return LeastSquares(part, training.network, decay).refine(theta, _FINAL_ITERATIONS)

    found = np.array([refine(training.rows, strength) for strength in _DECAYS])
    errors, logs = np.log(validation.errors(found).clip(min=1e-12)), np.log(_DECAYS)
    surprise = (logs - np.log(2) - errors.min()) / _DECAY_SPREAD
    belief = softmax(-(validation.rows.n * errors + surprise**2) / 2)
    return refine(rows, np.exp(belief @ logs))


def train(
    rows: Rows,
    network: Network,
    prior: WeightPrior,
    held: Flags,
    finish_on_all: bool,
    settings: Settings,
    seed: int,
) -> tuple[Floats, dict[str, Floats]]:
    """The best weights, stopping early on any ``held`` rows, and the losses by generation."""
    training = LeastSquares(rows.take(~held), network)
    validation = LeastSquares(rows.take(held), network) if held.any() else None
    result = evolve(network, training, validation, settings, np.random.default_rng(seed))
    theta, logbook = result.theta, result.logbook
    if validation is not None and finish_on_all and settings.local_search:
        theta = _with_decay(rows, training, validation, prior, theta)
    return theta, {name: np.array(logbook.select(name)) for name in logbook[0] if name != "gen"}
