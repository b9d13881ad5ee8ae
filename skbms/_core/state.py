"""What the sampler's moves read and write."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .kernels import Floats, Ints, Singles
from .likelihood import GAUSSIAN, STUDENT
from .network import Network
from .priors import PRECISION_PRIOR, WeightPrior
from .simd import LANES

#: The output layer is integrated out up to this many columns.
DENSE_LIMIT = 128


@dataclass(frozen=True)
class Model:
    """A network with its priors and likelihood, for standardised data."""

    network: Network
    prior: WeightPrior
    noise: int = GAUSSIAN
    power: float = 1.0  # the weight of the log likelihood
    rounding: float = 0.0  # see `likelihood.rounding_variance`
    precision_prior: tuple[float, float] = PRECISION_PRIOR

    @property
    def n_parameters(self) -> int:
        """Weights, the noise variance and any degrees of freedom."""
        return self.network.n_weights + 1 + (self.noise == STUDENT)

    def log_constant(self, n: float) -> float:
        """The normalising constants of the precision's prior and of n rows of noise."""
        shape, rate = self.precision_prior
        return shape * math.log(rate) - math.lgamma(shape) - n / 2 * math.log(2 * math.pi)


class Problem(NamedTuple):
    """A model and its data, as compiled code sees them."""

    tape: Singles
    blocks: Ints
    rows: tuple[int, int, int]  # data rows, tape row of the mean, lag
    noise: int
    power: float
    precision_prior: tuple[float, float]
    n_hidden_layers: int
    group: Ints  # of each weight, in the prior
    groups: Floats  # a row per group: prior variance, whether inferred, count, scratch
    linear: Ints  # a column per weight on which the mean is linear: its index, its tape row


class Particle(NamedTuple):
    """One state of a chain."""

    theta: Floats
    variances: Floats
    noise: Floats


class Metric(NamedTuple):
    """A block-diagonal mass matrix, as the inverse of its Cholesky factor."""

    panels: Ints  # a row per diagonal block, in order: its first weight, its width
    roots: Singles  # each weight's row of its panel, padded with zeros; then the transpose


class Workspace(NamedTuple):
    """A chain's tuning and scratch memory."""

    tuning: Floats  # two step sizes, and the leapfrogs in the longest trajectory
    weights: Singles
    vectors: Floats
    product: Singles  # one row, written by `hamiltonian.multiply`
    matrices: Floats  # the output layer's Gram matrix, a factor, and vectors of that length


HAMILTONIAN_STEP, METROPOLIS_STEP, LONGEST = range(3)
GRADIENT, POSITION, MOMENTUM, FORCE, PRIOR_PRECISION = range(5)


def bind(model: Model, X: Singles, y: Singles) -> tuple[Problem, Workspace]:
    """Allocate all that one chain needs."""
    network, prior = model.network, model.prior
    linear = [
        (block.start + j, block.source + j)
        for block in network.blocks
        if block.name in ("output", "skip")
        for j in range(block.n_sources)
    ]
    if model.noise != GAUSSIAN or not network.hidden or len(linear) > DENSE_LIMIT:
        linear = []
    problem = Problem(
        tape=network.tape(X, y),
        blocks=network.table,
        rows=(len(y), network.output.target, network.lag),
        noise=model.noise,
        power=float(model.power),
        precision_prior=model.precision_prior,
        n_hidden_layers=len(network.hidden),
        group=prior.group,
        groups=np.column_stack([prior.variance, prior.inferred, prior.counts, prior.variance]),
        linear=np.array(linear, dtype=np.int64).reshape(-1, 2).T.copy(),
    )
    workspace = Workspace(
        tuning=np.array([0.3, 0.5, 8.0]),
        weights=np.empty(network.n_weights, dtype=np.float32),
        vectors=np.zeros((5, network.n_weights)),
        product=np.zeros((1, network.n_weights + LANES), dtype=np.float32),
        matrices=np.zeros((3, len(linear) + 2, len(linear) + 2)),
    )
    return problem, workspace
