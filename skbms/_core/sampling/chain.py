"""What one chain returns, whichever sampler ran it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.posterior import Posterior
from ..model.rows import Rows
from ..types import Floats
from .state import Population

#: Rows passed through all of a chain's draws together.
_BATCH_ROWS = 2048
#: A chain stands still if it accepts a smaller share of its moves, or has a shorter step. A healthy
#: one steps 0.03 to 1 of the mass matrix's standard deviations.
_STILL = {"acceptance_rate": 0.1, "step_size": 1e-3}


def _mean_outputs(rows: Rows, model: Model, thetas: Floats) -> Floats:
    weight = model.likelihood.centring(rows)
    means = np.zeros((len(thetas), model.network.n_outputs))
    for first in range(0, len(weight) if model.likelihood.scaled else 0, _BATCH_ROWS):
        part = slice(first, first + _BATCH_ROWS)
        outputs = model.network.outputs(thetas, rows.X[part])
        means += outputs[..., : len(weight[part])] @ weight[part] / max(weight.sum(), 1e-30)
    return means


class Draws(NamedTuple):
    """States of one chain, with their misfits and how the sampler was doing at each."""

    states: Population
    misfit: Floats
    stats: dict[str, Floats]  # by ArviZ's names


@dataclass(frozen=True)
class Chain:
    """An estimate of the evidence and draws from the posterior, for standardised data."""

    log_evidence: float
    variance: float  # of that estimate, as far as the chain can tell by itself
    draws: Population
    parameters: Floats  # the likelihood's, for forecasts
    log_likelihood: Floats  # of each draw, with the rows weighted
    stats: dict[str, Floats]
    work: float = 0.0  # in the units of `schedule.gradient_cost`; 0 where it is not counted
    missed: float = 0.0  # how much better the draws fit than the mode that the evidence is of

    @classmethod
    def build(
        cls,
        rows: Rows,
        model: Model,
        log_evidence: float,
        variance: float,
        drawn: Draws,
        means: Floats | None = None,
    ) -> Chain:
        """``means`` are the draws' mean outputs, as `Likelihood.parameters` takes them."""
        likelihood, (draws, misfit, stats) = model.likelihood, drawn
        means = _mean_outputs(rows, model, draws.theta) if means is None else means
        log_likelihood = likelihood.log_constant(rows, draws.state[:, LEVEL]) - misfit
        parameters = likelihood.parameters(rows, draws.state, means)
        return cls(log_evidence, variance, draws, parameters, log_likelihood, stats)

    @property
    def moving(self) -> bool:
        """To the end, since one may stick halfway. A sampler that tests no move always moves."""
        late = {name: values[len(values) // 2 :].mean() for name, values in self.stats.items()}
        return all(late.get(name, np.inf) > least for name, least in _STILL.items())


def pooled(model: Model, chains: Sequence[Chain], jacobian: float = 0.0) -> Posterior:
    """``jacobian`` takes the log likelihood into the user's units."""
    return Posterior(
        model.network,
        model.likelihood,
        np.stack([chain.draws.theta for chain in chains]),
        np.stack([chain.parameters for chain in chains]),
        np.stack([chain.log_likelihood for chain in chains]) + jacobian,
    )
