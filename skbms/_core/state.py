"""What the sampler's moves read and write."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .kernels import Floats, Ints, Singles
from .likelihood import GAUSSIAN, STUDENT
from .network import Network
from .priors import PRECISION_PRIOR, WeightPrior

#: Moves that factorise a matrix are used up to this many columns.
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
    band: Ints  # of each weight: weights in a band share a curvature estimate
    linear: Ints  # a column per weight on which the mean is linear: its index, its tape row
    correlation: Floats  # of the inputs and the constant; empty where masses are diagonal


class Particle(NamedTuple):
    """One state of a chain."""

    theta: Floats
    variances: Floats
    noise: Floats


class Workspace(NamedTuple):
    """A chain's tuning and scratch memory."""

    tuning: Floats  # two step sizes, and the leapfrogs in the longest trajectory
    curvature: Floats  # of the misfit in each band, per unit of precision
    weights: Singles
    vectors: Floats
    factors: Floats  # a Cholesky factor and an inverse for each block's mass matrix
    matrices: Floats  # the output layer's Gram matrix, a factor, and vectors of that length


HAMILTONIAN_STEP, METROPOLIS_STEP, LONGEST = range(3)
GRADIENT, POSITION, VELOCITY, FORCE, INVERSE_MASS, PRIOR_PRECISION, SCRATCH = range(7)


def bind(model: Model, X: Singles, y: Singles) -> tuple[Problem, Workspace]:
    """Allocate all that one chain needs."""
    network, prior = model.network, model.prior
    tape = network.tape(X, y)
    n_dense = network.n_inputs + 1 if network.n_inputs < min(DENSE_LIMIT, len(y)) else 0
    inputs = tape[:n_dense, : len(y)]
    band = np.empty(network.n_weights, dtype=np.int64)
    for k, block in enumerate(network.blocks):
        band[block.span] = k
    output = network.output
    band[output.start + output.n_sources : output.span.stop] = len(network.blocks)
    linear = [
        (block.start + j, block.source + j)
        for block in network.blocks
        if block.name in ("output", "skip")
        for j in range(block.n_sources)
    ]
    if model.noise != GAUSSIAN or not network.hidden or len(linear) > DENSE_LIMIT:
        linear = []
    problem = Problem(
        tape=tape,
        blocks=network.table,
        rows=(len(y), output.target, network.lag),
        noise=model.noise,
        power=float(model.power),
        precision_prior=model.precision_prior,
        n_hidden_layers=len(network.hidden),
        group=prior.group,
        groups=np.column_stack([prior.variance, prior.inferred, prior.counts, prior.variance]),
        band=band,
        linear=np.array(linear, dtype=np.int64).reshape(-1, 2).T.copy(),
        # Not BLAS, whose rounding depends on its thread count and so on the joblib backend.
        correlation=np.einsum("in,jn->ij", inputs, inputs, dtype=np.float64) / len(y),
    )
    workspace = Workspace(
        tuning=np.array([0.3, 0.5, 8.0]),
        curvature=np.full(len(network.blocks) + 1, 0.2 * model.power * len(y)),
        weights=np.empty(network.n_weights, dtype=np.float32),
        vectors=np.zeros((7, network.n_weights)),
        factors=np.zeros((len(network.blocks), 2, n_dense, n_dense)),
        matrices=np.zeros((3, len(linear) + 2, len(linear) + 2)),
    )
    return problem, workspace
