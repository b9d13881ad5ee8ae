"""What one chain returns, whichever sampler ran it."""

from dataclasses import dataclass

import numpy as np

from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats
from .state import Population

#: Rows passed through all of a chain's draws together.
_BATCH_ROWS = 2048


@dataclass(frozen=True)
class Chain:
    """An estimate of the evidence and draws from the posterior, for standardised data."""

    log_evidence: float
    variance: float  # of that estimate, as far as the chain can tell by itself
    draws: Population
    parameters: Floats  # the likelihood's, for forecasts
    log_likelihood: Floats  # of each draw, with the rows weighted
    work: float = 0.0  # in the units of `schedule.gradient_cost`
    missed: float = 0.0  # how much better the draws fit than the mode that the evidence is of

    @classmethod
    def build(
        cls,
        rows: Rows,
        model: Model,
        log_evidence: float,
        variance: float,
        draws: Population,
        misfit: Floats,
        work: float = 0.0,
    ) -> "Chain":
        likelihood = model.likelihood
        weight = likelihood.centring(rows)
        means = np.zeros((len(misfit), model.network.n_outputs))
        for first in range(0, len(weight) if likelihood.scaled else 0, _BATCH_ROWS):
            part = slice(first, first + _BATCH_ROWS)
            outputs = model.network.outputs(draws.theta, rows.X[part])
            means += outputs[..., : len(weight[part])] @ weight[part] / max(weight.sum(), 1e-30)
        log_likelihood = likelihood.log_constant(rows, draws.state[:, LEVEL]) - misfit
        parameters = likelihood.parameters(rows, draws.state, means)
        return cls(log_evidence, variance, draws, parameters, log_likelihood, work)
