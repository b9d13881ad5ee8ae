"""The mass matrix of the gradient move: the prior precision plus the Fisher information.

It is block diagonal, with a dense *panel* for the weights into each unit. The information is a
running average over past states that leaves out the present one.
"""

from dataclasses import dataclass

import numpy as np

from ..compiled.jit import LANES, ZERO, kernel
from ..compiled.kernels import backward, blank, cross
from ..compiled.linalg import cholesky, solve_upper
from ..compiled.simd import load, store
from ..model.categories import Categories
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.network import Network
from ..model.rows import Rows
from ..optimize.objective import misfits
from ..types import Floats, Ints, Singles
from .state import Metric, Particle, Problem

#: A unit with more inputs than this has several panels.
_WIDEST = 64
#: Uncorrelated inputs gain nothing from sharing one, so theirs are this narrow.
_NARROW = 8
#: The weight of the newest state in the running averages.
_RATE = 0.3
#: Rows of data whose derivatives are held at once.
_CHUNK = 224


@dataclass(frozen=True)
class Mass:
    """One particle's mass matrix, and the averages that it was made from."""

    metric: Metric
    information: Floats  # for a level of 1: the panels, end to end
    working: Singles  # for the next metric
    prior: Floats
    level: float


def _panels(network: Network, categories: Categories) -> Ints:
    """A row for each: its first weight, its width, its unit's derivative and its first input."""
    parts = {
        block: [
            part
            for cut, apart in categories.cuts(block, _WIDEST)
            for part in np.array_split(cut, -(-len(cut) // _NARROW) if apart else 1)
        ]
        for block in network.blocks
    }
    return np.array(
        [
            (
                block.start + unit * block.n_sources + part[0],
                len(part),
                block.target + network.lag + unit,
                block.source + part[0],
            )
            for block in network.blocks
            for unit in range(block.n_targets)
            for part in parts[block]
        ]
    )


@kernel
def _inform(tape: Singles, panels: Ints, scratch: Singles, out: Floats) -> None:
    """Add up each panel's products of derivatives, over the rows of data."""
    for first in range(0, tape.shape[1], scratch.shape[1]):
        count, at = min(scratch.shape[1], tape.shape[1] - first), ZERO
        for k in range(panels.shape[0]):
            width, unit, source = panels[k, 1], panels[k, 2], panels[k, 3]
            for d in range(width):
                for i in range(0, count, LANES):
                    slope = load(tape, source + d, first + i) * load(tape, unit, first + i)
                    store(scratch, d, i, slope)
            cross(scratch, out, (at, ZERO, width, ZERO, width, width), (ZERO, count))
            at += width * width


@kernel
def _factorise(panels: Ints, mass: Floats, scratch: Floats, roots: Singles) -> None:
    """Fill in `Metric.roots` from the panels of a mass matrix."""
    row, at = scratch[-1], 0
    for k in range(panels.shape[0]):
        start, width = panels[k, 0], panels[k, 1]
        for i in range(width):
            for j in range(i + 1):
                scratch[i, j] = mass[at + i * width + j]
        cholesky(scratch, width)
        for i in range(width):
            for j in range(i + 1):
                row[j] = 1.0 if j == i else 0.0
            solve_upper(scratch, row, i + 1)
            for j in range(i + 1):
                roots[0, start + i, j] = roots[1, start + j, i] = row[j]
        at += width * width


class MassEstimator:
    """Makes masses for the particles of one chain. Call it with BLAS held to one thread."""

    def __init__(self, model: Model, rows: Rows, problem: Problem) -> None:
        self.likelihood, self.rows, self.problem = model.likelihood, rows, problem
        network = model.network
        self.panels, self.n_outputs = (
            _panels(network, Categories.find(network, rows.X)),
            network.n_outputs,
        )
        widths = self.panels[:, 1]
        self.width, self.size = int(widths.max()), int(widths @ widths)
        self.scratch = blank(self.width, _CHUNK)
        starts = np.cumsum(widths**2) - widths**2
        self.diagonal = np.concatenate(
            [
                start + np.arange(width) * (width + 1)
                for start, width in zip(starts, widths, strict=True)
            ]
        )
        sizes = [block.n_sources * block.n_targets for block in network.blocks]
        self.layer = np.repeat(np.arange(len(sizes)), sizes)
        # Units change after they are measured, so no weight may be much lighter than its layer.
        self.floor = 0.003 if network.hidden else 1e-5
        #: The work in one estimate, in the units of `schedule.gradient_cost`.
        self.cost = 1.5e7 + 2500 * len(rows.X) + self.size * (len(rows.X) / 2 + 10 * self.width)

    def _measure(
        self, rng: np.random.Generator, particle: Particle, level: float
    ) -> tuple[Floats, Singles]:
        """The information, and the least squares that match the misfit's slope and curvature."""
        tape, blocks, observed, first, lag = self.problem[:5]
        n, size, state = len(self.rows.X), len(particle.theta), particle.state.copy()
        state[LEVEL], weights = level, np.empty(size, dtype=np.float32)
        misfits(
            tape, blocks, observed, first, lag, state, particle.theta[None], weights, np.empty(1)
        )
        outputs = tape[first : first + self.n_outputs, :n]
        curvature = self.likelihood.curvature(self.rows, outputs, state)
        working = np.zeros((2, tape.shape[1]), dtype=np.float32)
        working[0, :n] = np.maximum(curvature[0], 1e-4 * self.rows.weight)
        working[1, :n] = outputs[0] - tape[first + lag, :n] / (level * working[0, :n])
        # With random signs, the outputs' information adds up in one pass back.
        slopes = np.sqrt(curvature) * rng.choice([-1, 1], curvature.shape)
        tape[first + lag : first + lag + len(outputs), :n] = slopes
        backward(tape, blocks, lag, weights, np.empty(size))
        information = np.zeros(self.size)
        _inform(tape, self.panels, self.scratch, information)
        return information, working

    def estimate(
        self, rng: np.random.Generator, particle: Particle, level: float, old: Mass | None
    ) -> Mass:
        """The mass for a particle at this level. It overwrites the tape's activations."""
        information, working = self._measure(rng, particle, level)
        prior = 1 / particle.variances[self.problem.group]
        if old is not None:
            information = old.information + _RATE * (information - old.information)
            prior = old.prior + _RATE * (prior - old.prior)
        used = information if old is None else old.information
        diagonal = used[self.diagonal]
        typical = np.bincount(self.layer, diagonal) / np.bincount(self.layer)
        # The last term outweighs float32 rounding, which could spoil the factorisation.
        extra = prior + level * (self.floor * typical[self.layer] + 1e-5 * diagonal)
        roots = np.zeros((2, len(prior), -(-self.width // LANES) * LANES), dtype=np.float32)
        mass = level * used
        mass[self.diagonal] += extra
        _factorise(self.panels, mass, np.empty((self.width + 1, self.width)), roots)
        metric = Metric(self.panels, roots, working if old is None else old.working)
        return Mass(metric, information, working, prior, level)
