"""What the sampler's moves read and write."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..compiled.jit import LANES
from ..model.categories import Categories
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats, Ints, Singles

#: The output layer is integrated out up to this many columns. The cost is their number cubed.
DENSE_LIMIT = 128


class Problem(NamedTuple):
    """A model and its data, as compiled code sees them."""

    tape: Singles
    blocks: Ints
    observed: Any  # the likelihood, bound to the rows
    first: int  # the tape row of the first output
    lag: int
    spare: int  # a tape row for any use. The codes of any categories follow it
    last_layer: Ints  # the block of the last hidden layer, whole
    group: Ints  # of each weight, in the prior
    groups: Floats  # a row per group: prior variance, whether inferred, count
    linear: Ints  # a column per weight on which the first output is linear: its index, its tape row


class Particle(NamedTuple):
    """One state of a chain."""

    theta: Floats
    variances: Floats
    state: Floats  # the likelihood's


@dataclass(frozen=True)
class Population:
    """Particles, a row each."""

    theta: Floats
    variances: Floats
    state: Floats

    @classmethod
    def from_prior(cls, rng: np.random.Generator, model: Model, size: int) -> Population:
        return cls(*model.prior.draw(rng, size), model.likelihood.draw_states(rng, size))

    def particle(self, index: int) -> Particle:
        return Particle(self.theta[index], self.variances[index], self.state[index])

    def take(self, indices: Any) -> Population:
        return Population(self.theta[indices], self.variances[indices], self.state[indices])


class Metric(NamedTuple):
    """What the moves take the posterior's shape to be. They are exact whatever this is."""

    # A block-diagonal mass matrix, as the inverse of its Cholesky factor:
    panels: Ints  # a row per diagonal block, in order, that begins with its first weight and width
    roots: Singles  # each weight's row of its panel, padded with zeros; then the transpose
    # Least squares that stand in for the misfit of the first output:
    working: Singles  # each row's weight for a level of 1, then its target


class Workspace(NamedTuple):
    """A chain's tuning and scratch memory."""

    tuning: Floats  # two step sizes, the leapfrogs, the units in a visit, and a uniform on (-1, 1)
    weights: Singles
    vectors: Floats
    product: Singles  # one row, written by `hamiltonian.multiply`
    matrices: Floats  # the output layer's Gram matrix, a factor, and vectors of that length
    sums: Floats  # one for each group of the prior


HAMILTONIAN_STEP, METROPOLIS_STEP, LEAPFROGS, VISITS, DRIFTING = range(5)
GRADIENT, POSITION, MOMENTUM, FORCE, PRIOR_PRECISION, KEPT_MOMENTUM = range(6)


def new_momentum(rng: np.random.Generator, work: Workspace) -> None:
    """Draw what the gradient move carries over, for a particle that has none of its own."""
    work.vectors[KEPT_MOMENTUM] = rng.standard_normal(work.vectors.shape[1])
    work.tuning[DRIFTING] = rng.uniform(-1, 1)


def bind(
    model: Model, rows: Rows, categories: Categories | None = None
) -> tuple[Problem, Workspace]:
    """Allocate all that one chain needs. For a batch, give all the rows' ``categories``."""
    network, prior = model.network, model.prior
    linear = [
        (block.start + j, block.source + j)
        for block in network.blocks
        if block.name in ("output", "skip")
        for j in range(block.n_sources)
    ]
    if not network.hidden or len(linear) > DENSE_LIMIT:
        linear = []
    tape, blocks = (categories or Categories.find(network, rows.X)).lay_out(network, rows.X)
    problem = Problem(
        tape=tape,
        blocks=blocks,
        observed=model.likelihood.bind(rows),
        first=network.output.target,
        lag=network.lag,
        spare=network.n_tape_rows - 1,
        last_layer=network.table[len(network.hidden) - 1],
        group=prior.group,
        groups=np.column_stack([prior.variance, prior.inferred, prior.counts]),
        linear=np.array(linear, dtype=np.int64).reshape(-1, 2).T.copy(),
    )
    workspace = Workspace(
        tuning=np.array([0.3, 0.5, 8.0, 1.0, 0.5]),
        weights=np.empty(network.n_weights, dtype=np.float32),
        vectors=np.zeros((6, network.n_weights)),
        product=np.zeros((1, network.n_weights + LANES), dtype=np.float32),
        matrices=np.zeros((3, len(linear) + 2, len(linear) + 2)),
        sums=np.zeros(len(prior.variance)),
    )
    return problem, workspace
