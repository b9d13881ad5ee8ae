"""One independent run: anneal from the prior for the evidence, then draw from the posterior.

Raising the noise precision p from 0 gives an unbiased estimate of Z(p), the prior mean of
exp(-misfit), at every p on the way. The evidence is the integral over p of Z(p) times the
likelihood's constant and the prior of p, so the run goes on until that integrand has peaked
and faded.
"""

import math
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from scipy.integrate import trapezoid

from .blas import one_blas_thread
from .chain import Chain
from .interrupt import poll
from .kernels import Floats, Ints, Singles
from .likelihood import DOF, PRECISION, ROUNDING
from .mass import Mass, MassEstimator
from .priors import DOF_PRIOR
from .sampler import SHORTEST, SWEEP, advance
from .state import HAMILTONIAN_STEP, LONGEST, Model, Particle, bind

#: The work in one of the user's ``n_steps``, in gradients.
GRADIENTS_PER_STEP = 20
#: The integral is cut where its integrand is this many nats below the peak.
_FADED = 8.0
#: Longer runs are shared among up to `_MAX_PARTICLES` particles, so that good modes spread.
_STEPS_PER_PARTICLE, _MAX_PARTICLES = 8000, 16
#: The most work between two chances to interrupt: about a tenth of a second.
_CALL_COST = 4e9
#: Masses are renewed after this multiple of their cost in work, or this growth in the precision.
_REPAY, _OUTGROWN = 12, 1.5
_ADAPT = 0.03
_NO_DRAWS = np.empty((0, 0))


def gradient_cost(model: Model, n_rows: int) -> float:
    """Rough work in one gradient, in units of one weight on one row."""
    network = model.network
    return (n_rows + 100.0) * (network.n_weights + 12 * sum(network.hidden))


def default_steps(model: Model, n_rows: int) -> int:
    """About the same work for any problem, but less for tiny ones and more for huge ones.

    Where gradients are cheap a precise evidence is within reach, so those get a little more.
    """
    cost = gradient_cost(model, n_rows)
    affordable = np.clip(1.6e9 / cost * max(1, 3e5 / cost), 1500, 15_000)
    useful = max(1000, min(400 * model.network.n_weights, 30 * model.power * n_rows))
    return int(min(affordable, useful))


@dataclass(frozen=True)
class Population:
    """Particles, a row each."""

    theta: Floats
    variances: Floats
    noise: Floats

    @classmethod
    def from_prior(cls, rng: np.random.Generator, model: Model, size: int) -> "Population":
        noise = np.zeros((size, 4))
        noise[:, ROUNDING] = model.rounding
        noise[:, DOF] = 1 + rng.gamma(DOF_PRIOR[0], 1 / DOF_PRIOR[1], size)
        return cls(*model.prior.draw(rng, size), noise)

    def particle(self, index: int) -> Particle:
        return Particle(self.theta[index], self.variances[index], self.noise[index])

    def take(self, indices: Ints) -> "Population":
        return Population(self.theta[indices], self.variances[indices], self.noise[indices])


class _Run:
    def __init__(self, X: Singles, y: Singles, model: Model, n_steps: int, seed: int) -> None:
        self.model, self.n_steps = model, n_steps
        self.rng = np.random.default_rng(seed)
        self.problem, self.work = bind(model, X, y)
        self.masses = MassEstimator(model, self.problem)
        self.unweighed = 0.0  # the work done since the masses were last estimated
        self.n = model.power * len(y)
        self.gradient_cost = gradient_cost(model, len(y))
        self.n_particles = int(np.clip(n_steps // _STEPS_PER_PARTICLE, 1, _MAX_PARTICLES))

    def tune_trajectories(self) -> None:
        """Let the longest follow curved valleys well past one standard deviation, within reason."""
        tuning = self.work.tuning
        limit = 1.2 * math.sqrt(self.n_steps) if self.model.network.hidden else 0.0
        tuning[LONGEST] = 2 * SHORTEST + min(20 / tuning[HAMILTONIAN_STEP], limit)

    def gradients_per_move(self) -> float:
        """The mean trajectory as now tuned, and a few gradients' worth for the other moves."""
        longest = float(self.work.tuning[LONGEST])
        return (longest - SHORTEST) / math.log(longest / SHORTEST) + 4

    def sweeps_per_call(self) -> int:
        return max(1, int(_CALL_COST / (SWEEP * self.gradients_per_move() * self.gradient_cost)))

    def advance(
        self,
        particle: Particle,
        mass: Mass,
        precisions: Floats,
        adapt: float,
        draws: Floats = _NO_DRAWS,
    ) -> tuple[Floats, float]:
        poll()
        ratios = np.empty(len(precisions))
        state = (self.rng, self.problem, mass.metric, self.work, particle)
        self.unweighed += len(precisions) * self.gradients_per_move() * self.gradient_cost
        return ratios, advance(*state, precisions, adapt, ratios, draws)

    def reweigh(self, population: Population, masses: list[Mass], precision: float) -> list[Mass]:
        """New masses if the precision has outgrown these, or if they have repaid their cost."""
        repaid = self.unweighed > _REPAY * self.masses.cost * len(masses)
        if masses and not repaid and precision < _OUTGROWN * max(masses[0].precision, 1 / self.n):
            return masses
        self.unweighed = 0.0
        return [
            self.masses.estimate(self.rng, population.particle(m), precision, old)
            for m, old in zip_longest(range(len(population.theta)), masses)
        ]

    def schedule(self, precision: float, to_peak: float, width: float) -> Floats:
        """The next precisions, given the distance to the integrand's peak and its width."""
        # Work is spread evenly over log(1 + sqrt(precision / knee)), since little happens below
        # the knee. The budget reaches noise a fifth of the target's spread; less takes longer.
        knee = 5000 / self.n
        n_moves = self.n_steps * GRADIENTS_PER_STEP / self.gradients_per_move() / self.n_particles
        step = math.log1p(math.sqrt(25 / knee)) / n_moves
        count = SWEEP * int(np.clip(n_moves / 100 / SWEEP, 1, min(32, self.sweeps_per_call())))
        moves = np.arange(1, count + 1)
        planned = knee * np.expm1(math.log1p(math.sqrt(precision / knee)) + step * moves) ** 2
        if precision == 0:
            return np.minimum(planned, moves / count / self.n / 10)
        # Slow down near the peak, which the quadrature must resolve.
        return np.minimum(planned, precision * np.exp(max(to_peak / 2 / count, width / 2) * moves))

    def anneal(self) -> tuple[float, Population, list[Mass]]:
        """The log evidence, and one particle from near the posterior with its mass."""
        size, rng = self.n_particles, self.rng
        shape, rate = self.model.precision_prior[0] + self.n / 2, self.model.precision_prior[1]
        population, log_weights = Population.from_prior(rng, self.model, size), np.zeros(size)
        path, integrand = [], []
        precision, to_peak, peak = 0.0, math.inf, -math.inf
        masses: list[Mass] = []

        def resample(weights: Floats, count: int) -> tuple[Population, list[Mass]]:
            picks = _resample(rng, weights, count)
            return population.take(picks), [masses[m] for m in picks]

        while True:
            self.tune_trajectories()
            precisions = self.schedule(precision, to_peak, 1 / math.sqrt(shape))
            masses = self.reweigh(population, masses, precisions[-1])
            moved = [
                self.advance(population.particle(m), mass, precisions, _ADAPT)
                for m, mass in enumerate(masses)
            ]
            trail = log_weights[:, None] + np.cumsum([ratios for ratios, _ in moved], axis=1)
            log_z = np.logaddexp.reduce(trail, axis=0) - math.log(size)
            values = log_z + shape * np.log(precisions) - rate * precisions
            if not np.isfinite(values).all():
                raise FloatingPointError("The sampler met a value that is not finite.")
            path.append(precisions)
            integrand.append(values)
            log_weights, precision = trail[:, -1], float(precisions[-1])
            weights = np.exp(log_weights - log_z[-1]) / size
            to_peak = math.log(shape / (weights @ [m for _, m in moved] + rate * precision))
            if values.max() > peak:
                peak, start = float(values.max()), resample(weights, 1)
            if values[-1] < peak - _FADED and to_peak < 0:
                break
            if 1 / (weights @ weights) < 0.6 * size:
                population, masses = resample(weights, size)
                log_weights = np.full(size, log_z[-1])
        area = trapezoid(np.exp(np.concatenate(integrand) - peak), np.log(np.concatenate(path)))
        return peak + math.log(area) + self.model.log_constant(self.n), *start

    def draw(self, start: Population, masses: list[Mass], n_draws: int) -> Floats:
        """Posterior draws, after a burn-in. Tuning stops when the draws begin."""
        # Past a point, more steps serve the evidence and not the draws.
        work = min(self.n_steps, 4000) * GRADIENTS_PER_STEP / 2
        n_sweeps = work / self.gradients_per_move() / SWEEP
        particle = start.particle(0)
        for _ in range(10):
            masses = self.reweigh(start, masses, particle.noise[PRECISION])
            self.walk(particle, masses[0], 1 + int(n_sweeps / 50), _ADAPT, 0)
        self.tune_trajectories()
        # Fewer than one move a draw would repeat draws.
        n_sweeps = max(work / self.gradients_per_move(), n_draws) / SWEEP
        return self.walk(particle, masses[0], math.ceil(n_sweeps), 0.0, n_draws)

    def walk(
        self, particle: Particle, mass: Mass, n_sweeps: int, adapt: float, n_draws: int
    ) -> Floats:
        """Sweeps of the posterior, and evenly spaced states from among them."""
        draws = np.empty((n_draws, sum(len(field) for field in particle) + 1))
        n_calls = -(-n_sweeps // self.sweeps_per_call())
        for rows in np.array_split(draws, n_calls):
            self.advance(particle, mass, np.zeros(SWEEP * -(-n_sweeps // n_calls)), adapt, rows)
        return draws


def _resample(rng: np.random.Generator, weights: Floats, size: int) -> Ints:
    """Systematic resampling."""
    picks = np.searchsorted(weights.cumsum(), (rng.random() + np.arange(size)) / size)
    return np.minimum(picks, len(weights) - 1)


def run_hybrid(
    X: Singles,
    y: Singles,
    model: Model,
    n_steps: int,
    n_draws: int,
    seed: int,
) -> Chain:
    """Run one chain of the hybrid sampler."""
    run = _Run(X, y, model, n_steps, seed)
    with one_blas_thread():
        log_evidence, start, masses = run.anneal()
        draws = run.draw(start, masses, n_draws)
    ends = np.cumsum([len(field) for field in start.particle(0)])
    theta, _, noise, misfit = np.split(draws, ends, axis=1)
    return Chain.build(X, y, model, log_evidence, theta, noise, misfit[:, 0])
