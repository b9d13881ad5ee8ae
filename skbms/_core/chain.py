"""What one chain returns, whichever sampler ran it."""

import math
from dataclasses import dataclass

import numpy as np

from .kernels import Floats, Singles
from .likelihood import PRECISION
from .optimize import Objective
from .state import Model


@dataclass(frozen=True)
class Chain:
    """An estimate of the evidence and draws from the posterior, for standardised data."""

    log_evidence: float
    theta: Floats
    noise: Floats
    log_likelihood: Floats  # of each draw, weighted by the model's power
    best_log_likelihood: float  # after climbing from the best draw, for AIC and BIC

    @classmethod
    def build(
        cls,
        X: Singles,
        y: Singles,
        model: Model,
        log_evidence: float,
        theta: Floats,
        noise: Floats,
        misfit: Floats,
    ) -> "Chain":
        n = model.power * len(y)
        log_likelihood = n / 2 * np.log(noise[:, PRECISION] / (2 * math.pi)) - misfit
        best = int(log_likelihood.argmax())
        objective = Objective(X, y, model.network, model.noise)
        climbed = model.power * objective.maximise_likelihood(theta[best], noise[best])
        top = max(climbed, float(log_likelihood[best]))
        return cls(log_evidence, theta, noise, log_likelihood, top)
