"""Reading the networks that release 0.1 stored, in format 1."""

from typing import Any

import numpy as np

from .._core.distributions.units import Support, Units
from .._core.model.likelihoods.regression import NOISES
from .._core.model.network import Network
from .._core.model.posterior import Posterior
from .._data.features.encoder import Encoder
from .._data.features.numbers import Numbers
from .._fit.result import BayesianFit, GeneticFit
from .._predict.domain import Domain
from . import format_2
from .format_2 import schema


def _scalings(old: dict[str, Any]) -> tuple[Encoder, Units]:
    mean, spread, target = old["inputs"]["mean"], old["inputs"]["spread"], dict(old["target"])
    used, floor = np.flatnonzero(spread > 0), target.pop("floor")
    support = Support() if target["power"] is None else Support(floor)
    return Encoder(Numbers(used, mean[used], spread[used])), Units(**target, support=support)


def bayesian(state: dict[str, Any]) -> dict[str, Any]:
    state |= {"activation": "tanh", "input_transform": None, "target_support": None}
    state["warm_start"] = False
    if (old := state.pop("_state", None)) is None:
        return format_2.bayesian(state)
    (encoder, units), box = _scalings(old), old["domain"]
    numbers, slack = encoder.numbers, 1e-6 * (box["high"] - box["low"])
    low, high = numbers.encode(np.stack([box["low"] - slack, box["high"] + slack])).astype(float)
    domain = Domain(low, high, np.zeros(len(low)), box["factor"], box["radius"])
    noise = old["noise"]  # precision, degrees of freedom, centre, and a penalty for rounding
    parameters = np.stack([noise[..., 0], noise[..., 1], 0 * noise[..., 0], noise[..., 2]], axis=-1)
    likelihood = NOISES[("gaussian", "student", "heteroscedastic")[old["noise_kind"]]]
    network = Network(**old["network"])
    posterior = Posterior(network, likelihood, old["theta"], parameters, old["log_likelihood"])
    fit = BayesianFit(schema(encoder, state), encoder, units, domain, posterior, old["probe"])
    return format_2.bayesian(state | {"result_": fit})


def genetic(state: dict[str, Any]) -> dict[str, Any]:
    state |= {"activation": "tanh", "input_transform": None}
    if (old := state.pop("_state", None)) is None:
        return state
    (encoder, units), network = _scalings(old), Network(**old["network"])
    return state | {
        "result_": GeneticFit(
            schema(encoder, state), encoder, units, network, old["theta"], old["log"]
        )
    }
