"""The mass matrix of the gradient move: the prior precision plus the Fisher information.

It is block diagonal, with a dense *panel* for the weights into each unit. The information is a
running average over past states that leaves out the present one.
"""

from dataclasses import dataclass

import numpy as np

from ..compiled.jit import LANES
from ..compiled.kernels import backward
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.network import Network
from ..model.rows import Rows
from ..optimize.objective import misfits
from ..types import Floats, Ints, Singles
from .state import Metric, Particle, Problem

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
    information: list[Floats]  # for a level of 1, in stacks of panels
    working: Singles  # for the next metric
    prior: Floats
    level: float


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

    def __init__(self, model: Model, rows: Rows, problem: Problem) -> None:
        self.likelihood, self.rows, self.problem = model.likelihood, rows, problem
        network = model.network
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
        per_weight = min(len(rows.X), _MAX_ROWS) * (30 + self.width)
        #: The work in one estimate, in the units of `schedule.gradient_cost`.
        self.cost = 1e7 + network.n_weights * (per_weight + self.width * (500 + 3 * self.width))

    def _measure(
        self, rng: np.random.Generator, particle: Particle, level: float
    ) -> tuple[list[Floats], Singles]:
        """The information, and the least squares that match the misfit's slope and curvature."""
        tape, blocks, observed, first, lag = self.problem[:5]
        n, size, state = len(self.rows.X), len(particle.theta), particle.state.copy()
        state[LEVEL], weights = level, np.empty(size, dtype=np.float32)
        misfits(
            tape, blocks, observed, first, lag, state, particle.theta[None], weights, np.empty(1)
        )
        outputs = tape[first : first + self.likelihood.n_means + self.likelihood.scaled, :n]
        curvature = self.likelihood.curvature(self.rows, outputs, state)
        working = np.zeros((2, tape.shape[1]), dtype=np.float32)
        working[0, :n] = np.maximum(curvature[0], 1e-4 * self.rows.weight)
        working[1, :n] = outputs[0] - tape[first + lag, :n] / (level * working[0, :n])
        # With random signs, the outputs' information adds up in one pass back.
        slopes = np.sqrt(curvature) * rng.choice([-1, 1], curvature.shape)
        tape[first + lag : first + lag + len(outputs), :n] = slopes
        backward(tape, blocks, lag, weights, np.empty(size))
        tape = tape[:, rng.integers(n, size=_MAX_ROWS) if n > _MAX_ROWS else slice(n)]
        sums = [np.zeros((*stack.shape, stack.shape[1])) for stack in self.stacks]
        for rows in np.array_split(tape, -(-tape.shape[1] // max(128, 2**17 // size)), axis=1):
            for total, stack in zip(sums, self.stacks, strict=True):
                gradients = rows[self.delta[stack]]
                gradients *= rows[self.source[stack]]
                total += gradients @ gradients.swapaxes(1, 2)
        return [total * (n / tape.shape[1]) for total in sums], working

    def estimate(
        self, rng: np.random.Generator, particle: Particle, level: float, old: Mass | None
    ) -> Mass:
        """The mass for a particle at this level. It overwrites the tape's activations."""
        information, working = self._measure(rng, particle, level)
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
        extra = prior + level * (self.floor * typical[self.layer] + 1e-5 * diagonal)
        roots = np.zeros((2, len(prior), -(-self.width // LANES) * LANES), dtype=np.float32)
        for stack, panels in zip(self.stacks, used, strict=True):
            mass = level * panels
            np.einsum("pii->pi", mass)[:] += extra[stack]
            root = np.tril(np.linalg.inv(np.linalg.cholesky(mass)))
            roots[0, stack, : stack.shape[1]] = root
            roots[1, stack, : stack.shape[1]] = root.swapaxes(1, 2)
        metric = Metric(self.panels, roots, working if old is None else old.working)
        return Mass(metric, information, working, prior, level)
