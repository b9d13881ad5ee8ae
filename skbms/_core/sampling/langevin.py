"""The minibatch move: stochastic gradient Langevin dynamics (Welling and Teh, 2011).

Each layer's gradient is turned onto the principal axes of the layer's inputs and of its units'
derivatives, where it is nearly uncorrelated (George et al., 2018). Along each axis the step follows
the gradient's own variance. The noise that is added leaves room for the noise that the batch has
already brought (Ahn, Korattikara and Welling, 2012). There is no Metropolis test.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiled.formulas import formula, maximum, minimum, sqrt
from ..compiled.jit import LANES, ONE, ZERO, inner, kernel
from ..compiled.kernels import backward, blank, combine
from ..compiled.simd import load, store
from ..model.categories import Categories
from ..model.model import Model
from ..model.rows import Rows
from ..optimize.objective import misfits
from ..types import Floats, Ints, Singles
from .batches import refill
from .hamiltonian import differentiate
from .state import GRADIENT, PRIOR_PRECISION, Particle, Problem, Workspace, bind
from .sweep import draw_variances, set_prior_precision

#: A layer is cut into panels of at most this many units and inputs, each with axes of its own.
_UNITS, _INPUTS = 64, 96
#: The newest batch's share in the velocity, and in the gradient's variance.
_FRICTION, _RECENT = 0.05, 0.03
#: A gradient counts as at least this constant plus this share of the prior precision. Without the
#: constant, the weights of rare levels and idle units wandered off between their few pulls.
_LEAST_GRADIENT = (2.5, 0.1)
#: Steps between draws of the prior variances.
_GIBBS_EVERY = 32


class Axes(NamedTuple):
    """Every panel's axes and averages, as runs of rows with a column for each unit."""

    rows: Singles  # two runs of scratch, and then the panels'
    flat: Singles  # the same memory
    # A row for each panel: its first weight, the distance between units, its units and inputs, the
    # first of its rows, and whether its inputs are their own axes. The rows hold the units' axes
    # and their transpose, the gradient's variance, its least size, and the inputs' axes in a run.
    panels: Ints
    change: Singles  # of each weight: the force on it, and then its step
    velocity: Singles
    normals: Singles  # one row. Each step takes a stretch of it, which is faster than drawing anew


@formula(2)
def _step(g: Any, variance: Any, least: Any, normal: Any, rate: Any, heat: Any) -> tuple[Any, Any]:
    """The change along an axis whose force is ``g``, and the new variance of that."""
    variance = variance + _RECENT * (g * g - variance)
    size = minimum(rate / (sqrt(variance) + least), heat / (variance + 1e-9))
    return sqrt(size * maximum(2.0 - size * variance, 0.0)) * normal - size * g, variance


@inner
def _product(
    rows: Singles, weights: Singles, block: tuple[int, int, int, int, int], *layout: int
) -> None:
    """`combine`, with no activation. The layout is its two strides, and the columns."""
    start, source, n_sources, target, n_targets = block
    whole = (start, source, n_sources, target, n_targets, ZERO, ZERO, ZERO)
    combine(rows, weights, whole, (layout[0], layout[1]), (ZERO, layout[2]), ZERO)


@inner
def _precondition(rng: np.random.Generator, axes: Axes, k: int, rate: float, heat: float) -> None:
    """Turn one panel's forces into steps."""
    rows, flat, change, panel = axes.rows, axes.flat, axes.change, axes.panels[k]
    start, stride, units, inputs, first = panel[0], panel[1], panel[2], panel[3], panel[4]
    variance, width, a = first + 2 * units, rows.shape[1], ZERO
    turned, b = not panel[5], ZERO if panel[5] else ZERO + _INPUTS
    turn = (variance + 2 * inputs) * width
    _product(rows, change, (start, first, units, a, inputs), ONE, stride, units)
    if turned:
        _product(rows, flat, (turn, a, inputs, b, inputs), ONE, inputs, units)
    at = int(rng.random() * (axes.normals.shape[1] - inputs * width))
    for d in range(inputs):
        for i in range(0, units, LANES):
            g, old = load(rows, b + d, i), load(rows, variance + d, i)
            least, normal = load(rows, variance + inputs + d, i), load(axes.normals, 0, at)
            step, new = _step(g, old, least, normal, rate, heat)
            store(rows, b + d, i, step)
            store(rows, variance + d, i, new)
            at += LANES
    if turned:
        _product(rows, flat, (turn, b, inputs, a, inputs), inputs, ONE, units)
    b = ZERO + _INPUTS
    _product(rows, flat, (a, first + units, units, b, inputs), width, ONE, units)
    for j in range(units):
        for d in range(inputs):
            change[np.uint64(start + j * stride + d)] = rows[np.uint64(b + d), np.uint64(j)]


@kernel
def diffuse(
    rng: np.random.Generator,
    problem: Problem,
    work: Workspace,
    particle: Particle,
    axes: Axes,
    runs: Singles,
    rates: Floats,
    heats: Floats,
    gibbs: bool,
) -> None:
    """A step for each of ``rates``, on a fresh batch from ``runs``.

    No step is much longer than its rate. The batch's noise alone would keep the weights at half
    of ``heats`` times the posterior's temperature, or less.
    """
    theta, gradient, prior = particle.theta, work.vectors[GRADIENT], work.vectors[PRIOR_PRECISION]
    change, velocity = axes.change, axes.velocity
    scale = runs.shape[0] * runs.shape[2] / problem.tape.shape[1]
    for k in range(rates.size):
        refill(rng, problem, runs)
        if k % _GIBBS_EVERY == 0:
            if gibbs:
                draw_variances(rng, problem, work, particle)
            set_prior_precision(problem, work, particle)
        differentiate(problem, work, theta, particle.state)
        for i in range(theta.size):
            change[i] = scale * gradient[i] + prior[i] * theta[i]
        for panel in range(axes.panels.shape[0]):
            _precondition(rng, axes, panel, rates[k], heats[k])
        for i in range(theta.size):
            velocity[i] += np.float32(_FRICTION) * (change[i] - velocity[i])
            theta[i] += velocity[i]


def _principal_axes(gram: Floats | Singles) -> Singles:
    return np.linalg.eigh(gram.astype(float))[1].astype(np.float32)


class AxesEstimator:
    """Finds the axes from a sample of the rows. Call it with BLAS held to one thread."""

    def __init__(
        self, rng: np.random.Generator, model: Model, sample: Rows, categories: Categories
    ) -> None:
        self.problem, self.work = bind(model, sample, categories)
        self.size, network = len(sample.X), model.network
        self.parts = [
            (block, units, inputs, apart)
            for block in network.blocks
            if block.n_targets
            for units in np.array_split(np.arange(block.n_targets), -(-block.n_targets // _UNITS))
            for inputs, apart in categories.cuts(block, _INPUTS)
        ]
        width = 32 if max(len(part[1]) for part in self.parts) <= 32 else _UNITS
        first, panels = 2 * _INPUTS, []
        for block, units, inputs, apart in self.parts:
            start = block.start + units[0] * block.n_sources + inputs[0]
            panels.append((start, block.n_sources, len(units), len(inputs), first, apart))
            first += 2 * (len(units) + len(inputs)) + -(-(len(inputs) ** 2) // width)
        flat, normals = (
            blank(1, first * width)[0, : first * width],
            rng.standard_normal(2**15, "f4"),
        )
        change, velocity = np.zeros((2, network.n_weights), dtype=np.float32)
        rows, normals = flat.reshape(first, width), np.r_[normals, -normals][None]
        self.axes = Axes(rows, flat, np.array(panels), change, velocity, normals)

    def renew(self, particle: Particle, n_entries: int, batch: int) -> None:
        """For batches of this size from among so many entries, of which the sample is some."""
        tape, blocks, observed, output, lag = self.problem[:5]
        theta, weights, rows = particle.theta[None], self.work.weights, self.axes.rows
        misfits(tape, blocks, observed, output, lag, particle.state, theta, weights, np.empty(1))
        backward(tape, blocks, lag, weights, self.work.vectors[GRADIENT])
        precision, whole = 1 / particle.variances[self.problem.group], n_entries / self.size
        for (block, units, inputs, apart), first in zip(
            self.parts, self.axes.panels[:, 4], strict=True
        ):
            x, slopes = tape[block.source + inputs], tape[block.target + lag + units]
            prior, n_units, n_inputs = (
                block.of(precision)[units][:, inputs],
                len(units),
                len(inputs),
            )
            q = np.eye(n_inputs, dtype=np.float32)
            if not apart:
                weighted = x * np.sqrt(whole * np.mean(slopes**2, axis=0))
                q = _principal_axes(weighted @ weighted.T + np.diag(prior.mean(axis=0)))
            u = _principal_axes(slopes @ slopes.T)
            variance = (q.T @ x) ** 2 @ ((u.T @ slopes) ** 2).T * (whole * n_entries / batch)
            least = _LEAST_GRADIENT[0] + _LEAST_GRADIENT[1] * q.T**2 @ prior.T @ u**2
            end = first + 2 * (n_units + n_inputs)
            rows[end - n_inputs : end] = 1  # so that no idle column divides by 0
            rows[first:end, :n_units] = np.vstack([u, u.T, variance, least])
            rows[end:].reshape(-1)[: q.size] = q.ravel()
