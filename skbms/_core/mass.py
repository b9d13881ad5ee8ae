"""The mass matrix of the gradient move: the prior precision plus the Fisher information.

It is block diagonal, with a dense *panel* for the weights into each unit. The information is a
running average over past states that leaves out the present one.
"""

from dataclasses import dataclass

import numpy as np

from .kernels import Floats, Ints
from .likelihood import PRECISION
from .network import Network
from .optimize import misfits
from .simd import LANES
from .state import Metric, Model, Particle, Problem

#: A unit with more inputs than this has several panels.
_WIDEST = 64
#: The weight of the newest state in the running averages.
_RATE = 0.3
#: Beyond this many rows, the information comes from a random sample of them.
_MAX_ROWS = 4096


@dataclass(frozen=True)
class Mass:
    """One particle's mass matrix, and the averages that it was made from."""

    metric: Metric
    information: list[Floats]  # per unit of precision, in stacks of panels
    prior: Floats
    precision: float


def _stacks(network: Network) -> list[Ints]:
    """The weights in each panel, as matrices with a row for each panel of one width."""
    weights = np.arange(network.n_weights)
    return [
        part
        for block in network.blocks
        if block.n_sources
        for part in np.array_split(block.of(weights), -(-block.n_sources // _WIDEST), axis=1)
    ]


class MassEstimator:
    """Makes masses for the particles of one chain. Call it with BLAS held to one thread."""

    def __init__(self, model: Model, problem: Problem) -> None:
        self.problem, network = problem, model.network
        self.stacks = _stacks(network)
        self.panels = np.array(sorted((p[0], len(p)) for stack in self.stacks for p in stack))
        self.width = int(self.panels[:, 1].max())
        # A weight's derivative on a row of data is the product of these two rows of the tape.
        self.delta, self.source, self.layer = np.empty((3, network.n_weights), dtype=np.int64)
        for k, block in enumerate(network.blocks):
            block.of(self.delta)[:] = block.target + network.lag + np.c_[: block.n_targets]
            block.of(self.source)[:] = block.source + np.r_[: block.n_sources]
            block.of(self.layer)[:] = k
        # Units change after they are measured, so no weight may be much lighter than its layer.
        self.floor = 0.003 if network.hidden else 1e-5
        per_weight = min(problem.rows[0], _MAX_ROWS) * (30 + self.width)
        #: The work in one estimate, in the units of `annealing.gradient_cost`.
        self.cost = 1e7 + network.n_weights * (per_weight + self.width * (500 + 3 * self.width))

    def _information(
        self, rng: np.random.Generator, particle: Particle, precision: float
    ) -> list[Floats]:
        """Summed outer products of the rows' gradients, rescaled as if the noise were right."""
        problem, size, noise = self.problem, len(particle.theta), particle.noise.copy()
        noise[PRECISION] = precision
        scratch = np.empty(size, dtype=np.float32), np.empty(1), np.empty(size)
        fixed = problem.tape, problem.blocks, problem.rows, problem.noise
        misfits(*fixed, noise, particle.theta[None], *scratch)
        n, mean, lag = problem.rows
        tape = problem.tape[:, rng.integers(n, size=_MAX_ROWS) if n > _MAX_ROWS else slice(n)]
        surprise = float(tape[mean + lag] @ (tape[mean] - tape[-1])) + 1e-30
        sums = [np.zeros((*stack.shape, stack.shape[1])) for stack in self.stacks]
        for rows in np.array_split(tape, -(-tape.shape[1] // max(128, 2**17 // size)), axis=1):
            for total, stack in zip(sums, self.stacks, strict=True):
                gradients = rows[self.delta[stack]]
                gradients *= rows[self.source[stack]]
                total += gradients @ gradients.swapaxes(1, 2)
        return [total * (problem.power * n / surprise / precision) for total in sums]

    def estimate(
        self, rng: np.random.Generator, particle: Particle, precision: float, old: Mass | None
    ) -> Mass:
        """The mass for a particle at this precision. It overwrites the tape's activations."""
        information = self._information(rng, particle, precision)
        prior = 1 / particle.variances[self.problem.group]
        if old is not None:
            pairs = zip(old.information, information, strict=True)
            information = [before + _RATE * (now - before) for before, now in pairs]
            prior = old.prior + _RATE * (prior - old.prior)
        used = information if old is None else old.information
        diagonal = np.empty(len(prior))
        for stack, panels in zip(self.stacks, used, strict=True):
            diagonal[stack] = np.einsum("pii->pi", panels)
        typical = np.bincount(self.layer, diagonal) / np.bincount(self.layer)
        # The last term outweighs float32 rounding, which could spoil the factorisation.
        extra = prior + precision * (self.floor * typical[self.layer] + 1e-5 * diagonal)
        roots = np.zeros((2, len(prior), -(-self.width // LANES) * LANES), dtype=np.float32)
        for stack, panels in zip(self.stacks, used, strict=True):
            mass = precision * panels
            np.einsum("pii->pi", mass)[:] += extra[stack]
            root = np.tril(np.linalg.inv(np.linalg.cholesky(mass)))
            roots[0, stack, : stack.shape[1]] = root
            roots[1, stack, : stack.shape[1]] = root.swapaxes(1, 2)
        return Mass(Metric(self.panels, roots), information, prior, precision)
