"""Driving the compiled sweep: keeping its masses fresh, burning in, and drawing."""

import math
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..interrupt import poll, report
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats
from .chain import Draws
from .mass import Mass, MassEstimator
from .schedule import Budget
from .state import HAMILTONIAN_STEP, Particle, Population, bind, new_momentum
from .sweep import ACCEPTED, DIVERGED, MISFIT, MOVES, SWEEP, advance

#: Step sizes are tuned at this rate over the root of the number of steps.
_ADAPT = 1.5
#: The draws take this share of the tuned step, since the chain moves on from where that was tuned.
_CAUTION = 0.8
#: Masses are renewed after this multiple of their cost in work, or this growth in the level.
_REPAY, _OUTGROWN = 12, 1.5
_NO_DRAWS = np.empty((0, 0))


class Start(NamedTuple):
    """Particles, with their masses and tuning if those are known."""

    population: Population
    masses: list[Mass]
    tuning: Floats | None

    @classmethod
    def at(cls, draws: Population) -> Start:
        """A copy of the last of these."""
        return cls(draws.take([-1]), [], None)


class ChainRunner:
    """One chain's randomness, memory and tuning. Use it with BLAS held to one thread."""

    def __init__(self, rows: Rows, model: Model, n_steps: int, rng: np.random.Generator) -> None:
        self.rows, self.model, self.rng = rows, model, rng
        self.problem, self.work = bind(model, rows)
        new_momentum(rng, self.work)
        self.budget = Budget(model, len(rows.X), n_steps, self.work)
        self.masses = MassEstimator(model, rows, self.problem)
        self.spent = 0.0
        self.unweighed = 0.0  # the work done since the masses were last estimated

    def advance(
        self,
        particle: Particle,
        mass: Mass,
        levels: Floats,
        adapt: bool = True,
        draws: Floats = _NO_DRAWS,
    ) -> Floats:
        """Returns the log importance ratio of each change of level."""
        poll()
        ratios = np.empty(len(levels))
        self.unweighed += (cost := len(levels) * self.budget.move_cost)
        self.spent += cost
        report(self.spent / self.budget.expected)
        state = (self.rng, self.problem, mass.metric, self.work, particle)
        rate = adapt * min(_ADAPT / math.sqrt(self.budget.n_steps), 0.2)
        advance(*state, levels, rate, ratios, draws)
        return ratios

    def reweigh(self, population: Population, masses: list[Mass], level: float) -> list[Mass]:
        """New masses if the level has outgrown these, or if they have repaid their cost."""
        repaid = self.unweighed > _REPAY * self.masses.cost * len(masses)
        if masses and not repaid and level < _OUTGROWN * max(masses[0].level, 1 / self.rows.n):
            return masses
        self.unweighed = 0.0
        self.spent += self.masses.cost * len(population.theta)
        return [
            self.masses.estimate(self.rng, population.particle(m), level, old)
            for m, old in zip_longest(range(len(population.theta)), masses)
        ]

    def _walk(
        self, particle: Particle, mass: Mass, n_sweeps: int, adapt: bool, n_draws: int
    ) -> Floats:
        """Sweeps of the posterior, and evenly spaced states from among them."""
        draws = np.zeros((n_draws, sum(len(field) for field in particle) - MISFIT))
        n_calls = -(-n_sweeps // self.budget.sweeps_per_call)
        for rows in np.array_split(draws, n_calls):
            self.advance(particle, mass, np.zeros(SWEEP * -(-n_sweeps // n_calls)), adapt, rows)
        return draws

    def draw(self, start: Start, burn_in: float, n_steps: float, n_draws: int) -> Draws:
        """Posterior draws. Tuning stops after the steps of ``burn_in``."""
        (population, masses, tuning), budget = start, self.budget
        particle = population.particle(0)
        budget.tuning[:] = budget.tuning if tuning is None else tuning
        for _ in range(10):
            masses = self.reweigh(population, masses, particle.state[LEVEL])
            budget.tune_trajectories()
            self._walk(particle, masses[0], 1 + int(budget.moves(burn_in) / SWEEP / 10), True, 0)
        budget.tuning[HAMILTONIAN_STEP] *= _CAUTION
        # Fewer than one move a draw would repeat draws.
        n_sweeps = math.ceil(max(budget.moves(n_steps), n_draws) / SWEEP)
        draws = self._walk(particle, masses[0], n_sweeps, False, n_draws)
        ends = np.cumsum([len(field) for field in particle])
        *fields, rest = map(np.ascontiguousarray, np.split(draws, ends, axis=1))
        stats = {
            "step_size": np.full(n_draws, budget.tuning[HAMILTONIAN_STEP]),
            "acceptance_rate": rest[:, ACCEPTED] / rest[:, MOVES],
            "divergences": rest[:, DIVERGED].copy(),
        }
        return Draws(Population(*fields), rest[:, MISFIT].copy(), stats)
