"""Driving the compiled sweep: keeping its masses fresh, burning in, and drawing."""

import math
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..interrupt import poll
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats
from .mass import Mass, MassEstimator
from .schedule import DRAWING_REACH, Budget
from .state import Particle, Population, bind
from .sweep import SWEEP, advance

#: The rate at which step sizes are tuned.
ADAPT = 0.03
#: Masses are renewed after this multiple of their cost in work, or this growth in the level.
_REPAY, _OUTGROWN = 12, 1.5
_NO_DRAWS = np.empty((0, 0))


class Start(NamedTuple):
    """Particles, with their masses and tuning if those are known."""

    population: Population
    masses: list[Mass]
    tuning: Floats | None

    @classmethod
    def at(cls, draws: Population) -> "Start":
        """A copy of the last of these."""
        return cls(draws.take([-1]), [], None)


class ChainRunner:
    """One chain's randomness, memory and tuning. Use it with BLAS held to one thread."""

    def __init__(self, rows: Rows, model: Model, n_steps: int, rng: np.random.Generator) -> None:
        self.rows, self.model, self.rng = rows, model, rng
        self.problem, self.work = bind(model, rows)
        self.budget = Budget(model, len(rows.X), n_steps, self.work)
        self.masses = MassEstimator(model, rows, self.problem)
        self.spent = 0.0
        self.unweighed = 0.0  # the work done since the masses were last estimated

    def advance(
        self,
        particle: Particle,
        mass: Mass,
        levels: Floats,
        adapt: float = ADAPT,
        draws: Floats = _NO_DRAWS,
    ) -> Floats:
        """Returns the log importance ratio of each change of level."""
        poll()
        ratios = np.empty(len(levels))
        self.unweighed += (cost := len(levels) * self.budget.move_cost)
        self.spent += cost
        state = (self.rng, self.problem, mass.metric, self.work, particle)
        advance(*state, levels, adapt, ratios, draws)
        return ratios

    def reweigh(self, population: Population, masses: list[Mass], level: float) -> list[Mass]:
        """New masses if the level has outgrown these, or if they have repaid their cost."""
        repaid = self.unweighed > _REPAY * self.masses.cost * len(masses)
        if masses and not repaid and level < _OUTGROWN * max(masses[0].level, 1 / self.rows.n):
            return masses
        self.unweighed = 0.0
        return [
            self.masses.estimate(self.rng, population.particle(m), level, old)
            for m, old in zip_longest(range(len(population.theta)), masses)
        ]

    def _walk(
        self, particle: Particle, mass: Mass, n_sweeps: int, adapt: float, n_draws: int
    ) -> Floats:
        """Sweeps of the posterior, and evenly spaced states from among them."""
        draws = np.empty((n_draws, sum(len(field) for field in particle) + 1))
        n_calls = -(-n_sweeps // self.budget.sweeps_per_call)
        for rows in np.array_split(draws, n_calls):
            self.advance(particle, mass, np.zeros(SWEEP * -(-n_sweeps // n_calls)), adapt, rows)
        return draws

    def draw(
        self, start: Start, burn_in: float, n_steps: float, n_draws: int
    ) -> tuple[Population, Floats]:
        """Posterior draws and their misfits. Tuning stops after the steps of ``burn_in``."""
        (population, masses, tuning), budget = start, self.budget
        particle = population.particle(0)
        budget.tuning[:] = budget.tuning if tuning is None else tuning
        for _ in range(10):
            masses = self.reweigh(population, masses, particle.state[LEVEL])
            budget.tune_trajectories(DRAWING_REACH)
            self._walk(particle, masses[0], 1 + int(budget.moves(burn_in) / SWEEP / 10), ADAPT, 0)
        # Fewer than one move a draw would repeat draws.
        n_sweeps = math.ceil(max(budget.moves(n_steps), n_draws) / SWEEP)
        draws = self._walk(particle, masses[0], n_sweeps, 0.0, n_draws)
        ends = np.cumsum([len(field) for field in particle])
        *fields, misfit = map(np.ascontiguousarray, np.split(draws, ends, axis=1))
        return Population(*fields), misfit[:, 0]
